"""The interface of a parser backend, and the on-disk cache of its parses."""

import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tqdm import tqdm

from relzoo._utils.cache import hash_json, read_or_create_json
from relzoo.errors import OptionError
from relzoo.example import Span

Sentence = tuple[str, ...]

NOUN_TAGS = ("NOUN", "PROPN")
_SHARD_COUNT = 16  # editing one sentence, or interrupting a run, invalidates only one shard


class Parse(NamedTuple):
    """One entry for each word. Heads count from 0, and the root's is -1. A tags-only parse has no heads or deprels."""

    heads: list[int]
    deprels: list[str]
    pos: list[str]


class Analysis(NamedTuple):
    """A parse and, if requested, whether each word is a noun."""

    parse: Parse
    noun_mask: list[bool]


class Parser(ABC):
    """A parser backend. It loads each of its models on first use.

    Args:
        source: The backend's package name or directory.
        tags_only: Run the part-of-speech tagger but not the dependency parser.
    """

    def __init__(self, source: str, tags_only: bool = False) -> None:
        self.source, self.tags_only = source, tags_only

    @property
    @abstractmethod
    def version(self) -> str:
        """A string that changes whenever the backend or its models do."""

    @abstractmethod
    def analyze_sentences(self, sentences: Sequence[Sequence[str]], find_nouns: bool = True) -> Iterator[Analysis]:
        """Parse each sentence as a single tree over its words. Without `find_nouns`, `noun_mask` may be empty."""

    @abstractmethod
    def split_sentences(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Return the start and end offset of each sentence of each text, without parsing."""

    @abstractmethod
    def find_entities(self, texts: Sequence[str]) -> list[list[Span]]:
        """Return the named entities of each sentence. The recognizer uses the tokenizer that it was trained with."""

    @abstractmethod
    def get_entity_types(self) -> list[str]:
        """Return the recognizer's entity types, or raise `OptionError` if there is no recognizer."""

    def run(self, sentences: Sequence[Sentence]) -> Iterator[Parse]:
        """Parse each sentence, without deduplication or caching."""
        return (analysis.parse for analysis in self.analyze_sentences(sentences, find_nouns=False))

    def parse(self, sentences: Sequence[Sentence], use_cache: bool = False) -> list[Parse]:
        """Parse each distinct sentence once. With `use_cache`, read and write the on-disk cache."""
        distinct = sorted(set(sentences), key=lambda sentence: (len(sentence), sentence))
        parses = self._parse_with_cache(distinct) if use_cache else dict(zip(distinct, self.run(distinct)))
        return [parses[sentence] for sentence in sentences]

    def _parse_with_cache(self, sentences: list[Sentence]) -> dict[Sentence, Parse]:
        shards = defaultdict(list)
        for sentence in sentences:
            shards[zlib.crc32(ascii(sentence).encode()) % _SHARD_COUNT].append(sentence)

        def parse_shard(shard: list[Sentence]) -> list[Parse]:
            return list(self.run(shard))

        parses: dict[Sentence, Parse] = {}
        version = self.version
        with tqdm(desc="Parsing", total=len(sentences), unit="sentence", delay=1, disable=None) as progress_bar:
            for shard in shards.values():
                entry_name = f"parses/{hash_json(version, self.tags_only, shard)}"
                rows = read_or_create_json(entry_name, partial(parse_shard, shard))
                parses.update(zip(shard, map(Parse._make, rows)))
                progress_bar.update(len(shard))
        return parses


def make_missing_recognizer_error(pipeline_name: str) -> OptionError:
    """Return the error for a pipeline that cannot find named entities."""
    return OptionError(f"{pipeline_name} has no named-entity recognizer. Use another --parser, or --candidates nouns")
