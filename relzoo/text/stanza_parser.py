"""The Stanza backend."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any

from relzoo._utils.cache import hash_file_metadata
from relzoo.errors import OptionError, RelzooError
from relzoo.example import Span
from relzoo.text.multiword import collapse_analysis, expand_words
from relzoo.text.parser_base import NOUN_TAGS, Analysis, Parse, Parser, make_missing_recognizer_error

_ENGLISH_CONTRACTION = re.compile(r"\w(?:n['’]t|['’](?:s|re|ve|ll|d|m))$")
_PARSER_HINT = "set --data.parser (--parser outside training) to stanza:DIRECTORY or spacy:en_core_web_lg"


class StanzaParser(Parser):
    """Stanza's models for one language.

    Args:
        source: A Stanza package such as `default_fast`, or a directory of Stanza resources.
        lang: Stanza's language code, or an alias such as `zh`.
        device: A torch device. The default is the GPU if there is one.
        tags_only: Run the part-of-speech tagger but not the lemmatizer and the dependency parser.
    """

    def __init__(self, source: str, lang: str, device: str | None = None, tags_only: bool = False) -> None:
        super().__init__(source or "default", tags_only)
        self.lang = lang
        self.device = "cpu" if device and device.startswith("mps") else device  # Stanza itself never selects MPS
        directory = Path(source).expanduser()
        self.directory = directory if source and (directory / "resources.json").is_file() else None
        if self.directory is None and not self.source.replace("-", "_").isidentifier():
            raise OptionError(
                f"the parser directory {source} is missing or has no resources.json. Select another parser with "
                "--parser (--data.parser in training)"
            )

    @property
    def version(self) -> str:
        models = self.source
        if self.directory:
            models = hash_file_metadata(self.directory / self._read_resources(self.directory)[0])
        return f"stanza {metadata.version('stanza')} {self.lang} {models}"

    def analyze_sentences(self, sentences: Sequence[Sequence[str]], find_nouns: bool = True) -> Iterator[Analysis]:
        if not sentences:
            return
        expansions = self._expand_multiword_tokens(sentences)
        doc = self._parser([list(chain.from_iterable(expansion)) for expansion in expansions])
        for sentence, expansion in zip(doc.sentences, expansions):
            words = sentence.words
            tree = ([], []) if self.tags_only else ([word.head - 1 for word in words], [word.deprel for word in words])
            parse = Parse(*tree, [word.xpos or word.upos for word in words])
            yield collapse_analysis(Analysis(parse, [word.upos in NOUN_TAGS for word in words]), expansion)

    def split_sentences(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        return [
            [(sentence.tokens[0].start_char, sentence.tokens[-1].end_char) for sentence in doc.sentences]
            for doc in self._tokenizer.bulk_process(texts)
        ]

    def find_word_starts(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the start offsets of the tokens that Stanza's tokenizer finds in each text."""
        return [[token.start_char for token in doc.iter_tokens()] for doc in self._tokenizer.bulk_process(texts)]

    def find_entities(self, texts: Sequence[str]) -> list[list[Span]]:
        docs = self._recognizer.bulk_process(texts)
        return [[Span(entity.start_char, entity.end_char, entity.type) for entity in doc.ents] for doc in docs]

    def get_entity_types(self) -> list[str]:
        return list(self._recognizer.processors["ner"].get_known_tags())

    def _expand_multiword_tokens(self, sentences: Sequence[Sequence[str]]) -> list[list[list[str]]]:
        """Return the syntactic words of each word of each sentence."""
        expansions = [[[word] for word in words] for words in sentences]
        lang, resources = self._parser_resources
        # relzoo's tokenizer already splits English contractions, so English rarely needs Stanza's.
        indices = [
            i for i, words in enumerate(sentences) if lang != "en" or any(map(_ENGLISH_CONTRACTION.search, words))
        ]
        if indices and "mwt" in resources:
            for index, doc in zip(indices, self._tokenizer.bulk_process([" ".join(sentences[i]) for i in indices])):
                tokens = ((t.start_char, t.end_char, [word.text for word in t.words]) for t in doc.iter_tokens())
                expansions[index] = expand_words(sentences[index], tokens)
        return expansions

    @cached_property
    def _parser(self) -> Any:
        processors = "tokenize,pos" if self.tags_only else "tokenize,pos,lemma,depparse"
        return self._load_pipeline(processors, tokenize_pretokenized=True)

    @cached_property
    def _parser_resources(self) -> tuple[str, dict[str, Any]]:
        return self._read_resources(Path(self._parser.dir))

    @cached_property
    def _tokenizer(self) -> Any:
        return self._load_pipeline("tokenize")  # Stanza adds `mwt` if the language has it

    @cached_property
    def _recognizer(self) -> Any:
        lang, resources = self._read_resources(Path(self._tokenizer.dir))
        if "ner" in resources and (self.directory is None or (self.directory / lang / "ner").is_dir()):
            pipeline = self._load_pipeline("tokenize,ner", tokenize_no_ssplit=True)
            if "ner" in pipeline.processors:
                return pipeline
        raise make_missing_recognizer_error(f"stanza:{self.source} for the language {self.lang!r}")

    def _read_resources(self, directory: Path) -> tuple[str, dict[str, Any]]:
        """Return the canonical code of `lang`, and its entry in the directory's `resources.json`."""
        path = directory / "resources.json"
        try:
            resources = json.loads(path.read_bytes())
        except ValueError as error:
            raise OptionError(f"{path} is not valid JSON. Download Stanza's resources again") from error
        lang = self.lang.strip().lower()
        lang = resources.get(lang, {}).get("alias", lang)
        return lang, resources.get(lang, {})

    def _load_pipeline(self, processors: str, **options: Any) -> Any:
        """Load `processors`, downloading only the missing models."""
        import stanza

        if self.directory:
            options |= {"dir": str(self.directory), "download_method": None}
        else:
            options |= {"package": self.source, "download_method": "reuse_resources"}
        logging.getLogger("stanza").setLevel(logging.ERROR)
        try:
            return stanza.Pipeline(
                self.lang, processors=processors, device=self.device, logging_level="ERROR", **options
            )
        except Exception as error:  # Stanza propagates the errors of two HTTP clients and of torch.load
            detail = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
            suspect = "the directory" if self.directory else "the network"
            raise RelzooError(
                f"could not load Stanza's {self.source!r} models for {self.lang!r} ({detail}). "
                f"Check the language and {suspect}, or {_PARSER_HINT}"
            ) from error
