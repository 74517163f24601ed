"""Entity finders: the components that find the candidate entities in a batch of sentences."""

from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple, Protocol

from relzoo.document import Range, split_sentences
from relzoo.example import Span
from relzoo.text.annotate import Annotator
from relzoo.text.parser_base import Analysis, Parse
from relzoo.text.tokenizer import compute_word_offsets

Candidates = Literal["auto", "entities", "nouns"]

_COMPOUND_DEPRELS = ("compound", "flat", "nn")


class SentenceEntities(NamedTuple):
    """The entities of one sentence.

    Attributes:
        entities: Character spans in the sentence. They may nest, and may start or end inside a word.
        parse: The parse of the sentence's words, if the finder computed it, so that it is not computed again.
    """

    entities: list[Span]
    parse: Parse | None = None


class EntityFinder(Protocol):
    """What `Extractor` needs to find entities. A subclass inherits a sentence splitter that needs no parser."""

    @property
    def version(self) -> str:
        """A cache key that changes whenever the results may."""

    def get_entity_types(self) -> Sequence[str]:
        """Return the types that `find_entities` assigns. The result is empty if its entities have no types."""

    def find_entities(self, texts: Sequence[str], words: Sequence[Sequence[str]]) -> list[SentenceEntities]:
        """Return the entities of each sentence in `texts`. `words` is the relation model's tokenization of them."""

    def split_sentences(self, texts: Sequence[str]) -> list[list[Range]]:
        """Return the range of each sentence of each paragraph in `texts`."""
        return [split_sentences(text) for text in texts]


class _ParserEntityFinder(EntityFinder):
    def __init__(self, annotator: Annotator) -> None:
        self.parser = annotator.get_parser()

    @property
    def version(self) -> str:
        return f"{type(self).__name__} {self.parser.version}"

    def split_sentences(self, texts: Sequence[str]) -> list[list[Range]]:
        return self.parser.split_sentences(texts)


class NamedEntityFinder(_ParserEntityFinder):
    """The named-entity recognizer of the annotator's Stanza or spaCy pipeline."""

    def get_entity_types(self) -> Sequence[str]:
        return self.parser.get_entity_types()

    def find_entities(self, texts: Sequence[str], words: Sequence[Sequence[str]]) -> list[SentenceEntities]:
        return [SentenceEntities(entities) for entities in self.parser.find_entities(texts)]


class NounPhraseFinder(_ParserEntityFinder):
    """Untyped noun phrases, from the annotator's dependency parser."""

    def get_entity_types(self) -> Sequence[str]:
        return ()

    def find_entities(self, texts: Sequence[str], words: Sequence[Sequence[str]]) -> list[SentenceEntities]:
        results = []
        for offsets, analysis in zip(map(compute_word_offsets, texts, words), self.parser.analyze_sentences(words)):
            entities = [Span(offsets[start][0], offsets[end - 1][1]) for start, end in find_noun_phrases(analysis)]
            results.append(SentenceEntities(entities, analysis.parse))
        return results


def find_noun_phrases(analysis: Analysis) -> list[Range]:
    """Return the word range of each noun with its compound or name parts: `steam engine` in `an old steam engine`."""
    (heads, deprels, _), noun_mask = analysis

    def find_phrase_head(index: int) -> int:
        while heads[index] >= 0 and deprels[index].partition(":")[0] in _COMPOUND_DEPRELS and noun_mask[heads[index]]:
            index = heads[index]
        return index

    groups = ((head, list(indices)) for head, indices in groupby(range(len(heads)), find_phrase_head))
    return [(indices[0], indices[-1] + 1) for head, indices in groups if noun_mask[head] and head in indices]
