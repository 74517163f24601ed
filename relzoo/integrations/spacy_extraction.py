"""Relation extraction from the sentences, entities and parse of spaCy `Doc`s."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch

from relzoo.document import Document
from relzoo.errors import OptionError
from relzoo.example import Span
from relzoo.extraction import EntityFinder, Extractor, SentenceEntities, TypeOption
from relzoo.extraction.sentences import Sentence
from relzoo.predictor import Predictor

log = logging.getLogger(__name__)


class RelationComponent:
    """Stores each `Doc`'s relations in `user_data[key]`. The other arguments are those of `create_component`."""

    def __init__(
        self,
        nlp: Language,
        predictor: Predictor,
        key: str,
        threshold: float,
        types: TypeOption | None,
        use_parse: bool | None,
    ) -> None:
        self.nlp, self.predictor, self.key = nlp, predictor, key
        self.threshold, self.types = threshold, types
        is_trained_with_spacy = predictor.featurizer.task.annotator.parser.startswith("spacy:")
        self.use_parse = is_trained_with_spacy if use_parse is None else use_parse
        self._extractor: _DocExtractor | None = None

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        """Yield `docs` with their relations. The pairs of `batch_size` documents are classified together."""
        for batch in minibatch(docs, batch_size):
            extractor = self._get_extractor({entity.label_ for doc in batch for entity in doc.ents})
            entities = [{(entity.start_char, entity.end_char): entity for entity in doc.ents} for doc in batch]
            for doc in batch:
                doc.user_data[self.key] = []
            for relation in extractor.stream(batch, threshold=self.threshold) if extractor else ():
                index, prediction = int(relation.document or 0), relation.prediction
                spans = (
                    entities[index][relation.offset + span.start, relation.offset + span.end]
                    for span in (prediction.example.subject, prediction.example.object)
                )
                bounds = [(span.start, span.end, span.label_) for span in spans]
                batch[index].user_data[self.key].append((*bounds, prediction.label, prediction.score))
            yield from batch

    def _get_extractor(self, labels: set[str]) -> "_DocExtractor | None":
        """The pipeline's labels are known only when it runs: `spacy.load` restores them after creating components."""
        if labels and (self._extractor is None or not labels <= set(self._extractor.finder.get_entity_types())):
            for name, component in self.nlp.pipeline:
                if "doc.ents" in self.nlp.get_pipe_meta(name).assigns:
                    labels = labels.union(getattr(component, "labels", ()))
            known_labels = self._extractor.finder.get_entity_types() if self._extractor else self.types or ()
            finder = _PipelineEntityTypes(sorted(labels.union(known_labels)))
            self._extractor = _DocExtractor(self.predictor, finder, self.types, lambda e: log.warning("Skipped %s", e))
            self._extractor.use_parse = self.use_parse
        return self._extractor


class _PipelineEntityTypes(EntityFinder):
    """Tells `Extractor` which types to map. The pipeline has already found the entities."""

    version = "spacy"

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels

    def get_entity_types(self) -> Sequence[str]:
        return self.labels

    def find_entities(self, texts: Sequence[str], words: Sequence[Sequence[str]]) -> list[SentenceEntities]:
        raise OptionError("a spaCy component takes its entities from doc.ents")


class _DocExtractor(Extractor):
    use_parse: bool

    def generate_sentences(self, documents: Any, use_cache: bool = False) -> Iterator[Sentence]:
        for index, doc in enumerate(documents):
            source = Document(str(index), doc.text)
            for sentence in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
                entities = [entity for entity in sentence.ents if entity.text.strip()]
                if len(entities) < 2:
                    continue
                offset, tokens = sentence.start_char, [token for token in sentence if not token.is_space]
                document = Document(
                    source.id,
                    source.text[offset : sentence.end_char],
                    [Span(entity.start_char - offset, entity.end_char - offset, entity.label_) for entity in entities],
                    word_offsets=[(token.idx - offset, token.idx + len(token) - offset) for token in tokens],
                    word_columns=_get_parse(tokens) if self.use_parse else {},
                )
                yield Sentence(index, source, offset, document)


def _get_parse(tokens: Sequence[Any]) -> dict[str, Any]:
    """The `Tokens` fields that the pipeline has set. A word under a whitespace token moves up to that token's head."""
    columns: dict[str, Any] = {}
    if all(tags := [token.tag_ or token.pos_ for token in tokens]):
        columns["pos"] = tags
    if all(deprels := [token.dep_ for token in tokens]):
        indices = {token.i: index for index, token in enumerate(tokens)}
        heads = [next((indices[a.i] for a in token.ancestors if a.i in indices), -1) for token in tokens]
        columns |= {"heads": heads, "deprels": deprels}
    return columns
