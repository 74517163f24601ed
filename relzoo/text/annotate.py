"""Adds tokens and parses to examples whose files did not provide them."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, Self

from relzoo._utils.cache import hash_json, lock_cache_entry
from relzoo.errors import DataError
from relzoo.example import MAX_TOKENS, Example, Tokens, collector_paused
from relzoo.text.parser_base import Parse, Parser, Sentence
from relzoo.text.parsers import create_parser, get_parser
from relzoo.text.stanza_parser import StanzaParser
from relzoo.text.tokenizer import split_words, tokenize

_LANGUAGES_WITHOUT_SPACES = {"zh", "zh-hans", "zh-hant", "lzh", "ja", "th", "my", "km", "lo", "bo"}


@dataclass(frozen=True)
class Annotator:
    """The tokenizer and parser settings. A checkpoint stores them, so that new text is processed like training text.

    Attributes:
        parser: `stanza`, `stanza:PACKAGE`, `stanza:DIRECTORY` or `spacy:PIPELINE`.
        lang: Stanza's language code.
        tokenizer: `regex`, `stanza`, or `auto`, which selects Stanza's for a language written without spaces.
        device: Stanza's torch device. The default is the GPU if there is one. Checkpoints do not store it.
    """

    parser: str = "stanza"
    lang: str = "en"
    tokenizer: Literal["auto", "regex", "stanza"] = "auto"
    if TYPE_CHECKING:
        device: str | None = None
    else:  # an attribute but not a field, so that `asdict` omits it and `replace` keeps it
        device: InitVar[str | None] = None

        def __post_init__(self, device: str | None) -> None:
            object.__setattr__(self, "device", device)

    def override(self, parser: str | None = None, device: object = None) -> Self:
        """Return a copy that uses `parser` on `device`. None keeps the current value."""
        if parser is not None:
            create_parser(parser)  # validates the name
        return replace(self, parser=parser or self.parser, device=str(device) if device else self.device)

    def get_parser(self) -> Parser:
        """Return the shared parser backend."""
        return get_parser(self.parser, self.lang, self.device)

    def tokenize(self, examples: Sequence[Example]) -> list[Tokens]:
        """Return each example's `tokens`, tokenizing the examples that have none."""
        word_starts = self._find_word_starts([example.text for example in examples if example.tokens is None])
        with collector_paused():
            rows = [example.tokens or tokenize(example, word_starts.get(example.text)) for example in examples]
        for example, row in zip(examples, rows):
            if len(row.words) > MAX_TOKENS:
                raise DataError(
                    f"{example.name} has {len(row.words):,} tokens, and the limit is {MAX_TOKENS:,}. "
                    "Shorten the text to the sentence that contains the entities"
                )
        return rows

    def split_texts(self, texts: Sequence[str]) -> list[list[str]]:
        """Return the words of each text."""
        if not (word_starts := self._find_word_starts(texts)):
            return list(map(split_words, texts))
        return [
            [word for start, end in pairwise([0, *word_starts[text], len(text)]) for word in text[start:end].split()]
            for text in texts
        ]

    def parse(self, rows: Sequence[Tokens], columns: Sequence[str], use_cache: bool = False) -> list[Tokens]:
        """Parse the rows that are missing any of `columns` (`heads`, `deprels`, `pos`). Existing columns are kept."""
        rows = list(rows)
        missing = {column: [i for i, row in enumerate(rows) if getattr(row, column) is None] for column in columns}
        if not (indices := sorted(set().union(*missing.values()))):
            return rows
        tags_only = not (missing.get("heads") or missing.get("deprels"))
        for index, parse in zip(
            indices, self._run_parser([tuple(rows[i].words) for i in indices], tags_only, use_cache)
        ):
            row = rows[index]
            keep_tree = tags_only or (row.heads is not None and (row.deprels is not None or "deprels" not in columns))
            heads, deprels = (row.heads, row.deprels) if keep_tree else (parse.heads, parse.deprels)
            rows[index] = replace(row, heads=heads, deprels=deprels, pos=row.pos or parse.pos)
        return rows

    def _run_parser(self, sentences: list[Sentence], tags_only: bool, use_cache: bool) -> list[Parse]:
        if not use_cache:
            return get_parser(self.parser, self.lang, self.device, tags_only).parse(sentences)
        # The lock lets only the first of several processes load a parser. That is a new instance, so that its models
        # match its `version` and Stanza's memory is released before training.
        with lock_cache_entry(f"parses/{hash_json(self.parser, sentences[0], len(sentences))}"):
            return create_parser(self.parser, self.lang, self.device, tags_only).parse(sentences, use_cache=True)

    def _find_word_starts(self, texts: Sequence[str]) -> dict[str, list[int]]:
        """Map each text to the start offsets of Stanza's tokens. The result is empty for the regex tokenizer."""
        uses_stanza = self.lang in _LANGUAGES_WITHOUT_SPACES if self.tokenizer == "auto" else self.tokenizer == "stanza"
        if not (texts and uses_stanza):
            return {}
        parser = get_parser(self.parser if self.parser.startswith("stanza") else "stanza", self.lang, self.device)
        assert isinstance(parser, StanzaParser)
        distinct_texts = list(dict.fromkeys(texts))
        return dict(zip(distinct_texts, parser.find_word_starts(distinct_texts)))
