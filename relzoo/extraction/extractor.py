"""Generates the candidate pairs of each sentence, and classifies them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from tqdm import tqdm

from relzoo.candidates import generate_pairs
from relzoo.document import Document, Link
from relzoo.errors import DataError, OptionError, make_unknown_name_error
from relzoo.example import MAX_TOKENS, Example, Span
from relzoo.extraction.documents import Documents, convert_to_documents
from relzoo.extraction.entity_finders import Candidates, EntityFinder, NamedEntityFinder, NounPhraseFinder
from relzoo.extraction.entity_types import TypeMapping, TypeOption
from relzoo.extraction.sentences import Sentence, generate_batches, generate_sentences
from relzoo.formats.source import ErrorHandler

if TYPE_CHECKING:
    from relzoo.predictor import Prediction, Predictor

log = logging.getLogger(__name__)

_BATCH_PAIR_COUNT = 8192


@dataclass(slots=True)
class Relation:
    """A prediction for one pair in a document.

    Attributes:
        prediction: The label and its score. Its example is the sentence, with offsets into the sentence.
        document: The document's id.
        offset: The sentence's start offset in the document.
    """

    prediction: "Prediction"
    document: str | None
    offset: int

    def to_record(self) -> dict[str, Any]:
        """Return the JSON record that `relzoo extract` writes."""
        record: dict[str, Any] = self.prediction.to_record() | {"document": self.document, "offset": self.offset}
        for entity in (record["subject"], record["object"]):
            entity |= {"document_start": self.offset + entity["start"], "document_end": self.offset + entity["end"]}
        return record


class ExtractedDocument(NamedTuple):
    """A copy of an input document with its sentences, entities and relations, and the score of each relation."""

    document: Document
    scores: list[float]


class Extractor:
    """Finds the relations in plain text.

    Args:
        predictor: The relation model.
        candidates: Named `entities` or `nouns`, both from the model's parser, a `span-pair` model, or another
            `EntityFinder`. The default is the model itself if it finds entities, or else `entities` if it was trained
            with types.
        types: The model's type for each of the entity finder's, such as `{"ORG": "band"}`. From a list, a pair takes
            the first type that it was trained with. An empty list excludes a type.
        on_error: Receives the error of each sentence that exceeds a limit, and extraction continues. By default the
            error is raised, after the results of all earlier sentences.
        show_progress: Show a progress bar, if standard error is a terminal.
    """

    def __init__(
        self,
        predictor: "Predictor",
        candidates: "Candidates | EntityFinder | Predictor" = "auto",
        types: TypeOption | None = None,
        on_error: ErrorHandler | None = None,
        show_progress: bool = False,
    ) -> None:
        featurizer = predictor.featurizer
        self.predictor, self.schema, self.annotator = predictor, featurizer.schema, featurizer.task.annotator
        self.on_error, self.show_progress = on_error, show_progress
        self.ner_tags = set(featurizer.vocab.tags.get("ner", ()))
        self.finder = self._create_finder(candidates)
        finder_types = self.finder.get_entity_types()
        if not finder_types and (types or featurizer.needs_types):
            raise OptionError(
                "the candidates have no types, and the model or --types needs them. Use --candidates entities"
            )
        if types and not self.schema.type_pairs:
            raise OptionError("the model was trained without entity types, so --types has nothing to map to. Omit it")
        is_typed = finder_types and self.schema.type_pairs
        self.type_mapping = TypeMapping(finder_types, self.schema.type_pairs, types or {}) if is_typed else None

    def stream(
        self, documents: Documents, top_k: int | None = None, threshold: float = 0.0, negatives: bool = False
    ) -> Iterator[Relation]:
        """Yield the relations in `documents`, in order. The arguments are those of `Predictor.extract`."""
        for sentence, predictions in self._predict_sentences(documents, top_k, threshold, negatives):
            for prediction in predictions:
                yield Relation(prediction, sentence.source.id, sentence.offset)

    def stream_documents(self, documents: Documents, threshold: float = 0.0) -> Iterator[ExtractedDocument]:
        """Yield each document that is not blank with all its entities, related or not, and its relations."""
        results = self._predict_sentences(documents, None, threshold, False)
        for _, group in groupby(results, lambda result: result[0].source_index):
            yield self._merge_sentences(list(group))

    def generate_pairs(self, documents: Documents, use_cache: bool = False) -> Iterator[Example]:
        """Yield the examples that `stream` classifies. With `use_cache`, entities and parses are cached on disk."""
        for _, examples in self._generate_candidates(documents, use_cache):
            yield from examples

    def generate_sentences(self, documents: Documents, use_cache: bool = False) -> Iterator[Sentence]:
        """Yield each sentence with its words and entities. A subclass can override this to supply its own."""
        return generate_sentences(convert_to_documents(documents), self.finder, self.annotator, use_cache)

    def _create_finder(self, candidates: Any) -> EntityFinder:
        from relzoo.extraction.model_entities import ModelEntityFinder, can_find_entities  # imports torch

        if candidates == "auto" and can_find_entities(self.predictor):
            self.predictor = self.predictor.with_state_cache()
            return ModelEntityFinder(self.predictor)
        if not isinstance(candidates, str):
            return candidates if hasattr(candidates, "find_entities") else ModelEntityFinder(candidates)
        if candidates not in get_args(Candidates):
            raise make_unknown_name_error("--candidates value", candidates, get_args(Candidates))
        uses_entities = candidates == "entities" or (candidates == "auto" and self.schema.type_pairs)
        return NamedEntityFinder(self.annotator) if uses_entities else NounPhraseFinder(self.annotator)

    def _generate_candidates(self, documents: Documents, use_cache: bool) -> Iterator[tuple[Sentence, list[Example]]]:
        skipped_type_counts = Counter[str | None]()
        sentences = self.generate_sentences(documents, use_cache)
        for sentence in tqdm(sentences, unit=" sentences", delay=2, disable=None if self.show_progress else True):
            document = sentence.document
            document.word_columns["ner"] = self._make_ner_tags(document)
            skipped_type_counts.update(entity.type for entity in document.entities if not self._is_mapped(entity))
            document.entities = list(filter(self._is_mapped, document.entities))
            try:
                examples = self._make_examples(sentence)
            except DataError as error:
                self._report_error(sentence, error)
                examples = []
            yield sentence, examples
        if skipped_type_counts:
            counts = ", ".join(f"{name} ({count:,})" for name, count in skipped_type_counts.most_common())
            log.warning("Skipped entities whose type the model lacks: %s. --types maps them", counts)

    def _is_mapped(self, entity: Span) -> bool:
        return self.type_mapping is None or entity.type in self.type_mapping.model_types

    def _get_model_types(self, entity: Span) -> list[str]:
        return self.type_mapping.model_types.get(entity.type or "", []) if self.type_mapping else []

    def _make_ner_tags(self, document: Document) -> list[str]:
        """Return a tag for each word, using only tags of the model's training data, which may have had none."""
        tags = ["O"] * len(document.word_offsets)
        for entity in document.entities if self.ner_tags else ():
            start, end = document.find_words(entity.start, entity.end)
            names = (*self._get_model_types(entity), entity.type or "O")
            tags[start:end] = [next((name for name in names if name in self.ner_tags), "O")] * (end - start)
        return tags

    def _make_examples(self, sentence: Sentence) -> list[Example]:
        document = sentence.document
        if (token_count := len(document.word_offsets)) > MAX_TOKENS:
            raise DataError(
                f"the sentence {document.text[:30]!r}... has at least {token_count:,} tokens, and the limit is "
                f"{MAX_TOKENS:,}. Split it with a blank line"
            )
        type_pairs = self.type_mapping.pairs if self.type_mapping else None
        examples = []
        for subject, object in generate_pairs(document, type_pairs=type_pairs, both_orders=not self.schema.text_order):
            if type_pairs:
                subject_type, object_type = type_pairs[subject.type, object.type]
                subject, object = subject._replace(type=subject_type), object._replace(type=object_type)
            id = f"{document.id}:{sentence.offset + subject.start}:{sentence.offset + object.start}"
            example = document.make_example(subject, object, id=id)
            example.offset = sentence.offset
            examples.append(example)
        return examples

    def _predict_sentences(
        self, documents: Documents, top_k: int | None, threshold: float, negatives: bool
    ) -> Iterator[tuple[Sentence, list["Prediction"]]]:
        if self.schema.negative is None and not threshold:
            log.warning("The model has no negative label, so every pair gets a relation. Set a --threshold")
        counts = Counter(sentences=0, candidates=0, pairs=0, relations=0)
        candidates = self._generate_candidates(documents, use_cache=False)
        for batch in generate_batches(candidates, lambda item: max(len(item[1]), 1), _BATCH_PAIR_COUNT):
            for sentence, predictions in self._predict_batch(batch, top_k, threshold):
                counts.update(sentences=1, candidates=len(sentence.document.entities), pairs=len(predictions))
                predictions = self._remove_symmetric_duplicates(self._split_labels(predictions))
                related = [p for p in predictions if p.label not in (None, self.schema.negative)]
                counts.update(relations=len(related))
                yield sentence, predictions if negatives else related
        log.info("%s", ", ".join(f"{name}: {count:,}" for name, count in counts.items()).capitalize())

    def _predict_batch(
        self, batch: Sequence[tuple[Sentence, list[Example]]], top_k: int | None, threshold: float
    ) -> Iterator[tuple[Sentence, list["Prediction"]]]:
        """Classify the pairs of `batch`. If the model rejects one, as for too many subwords, bisect to its sentence."""
        try:
            predictions = iter(self.predictor.predict([e for _, examples in batch for e in examples], top_k, threshold))
        except DataError as error:
            if len(batch) == 1:
                self._report_error(batch[0][0], error)
                yield batch[0][0], []
            else:
                for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                    yield from self._predict_batch(half, top_k, threshold)
        else:
            for sentence, examples in batch:
                yield sentence, list(islice(predictions, len(examples)))

    def _split_labels(self, predictions: list["Prediction"]) -> Iterator["Prediction"]:
        """Yield a prediction for each label of each pair."""
        for prediction in predictions:
            yield replace(prediction, other_labels=()) if prediction.other_labels else prediction
            for label, score in prediction.other_labels:
                is_symmetric = label in self.schema.symmetric
                yield replace(prediction, label=label, score=score, is_symmetric=is_symmetric, other_labels=())

    def _remove_symmetric_duplicates(self, predictions: Iterable["Prediction"]) -> list["Prediction"]:
        """Of a symmetric label that is predicted for both orders of a pair, keep the one with the higher score."""
        best: dict[tuple[object, ...], Prediction] = {}
        for prediction in predictions:
            spans = [prediction.example.subject[:2], prediction.example.object[:2]]
            key = (prediction.label, *(sorted(spans) if prediction.label in self.schema.symmetric else spans))
            if key not in best or prediction.score > best[key].score:
                best[key] = prediction
        return list(best.values())

    def _merge_sentences(self, results: list[tuple[Sentence, list["Prediction"]]]) -> ExtractedDocument:
        source = results[0][0].source
        document, scores = Document(source.id, source.text), []
        for sentence, predictions in results:
            offset, entity_indices = sentence.offset, {}
            document.sentences.append((offset, offset + len(sentence.document.text)))
            for entity in sentence.document.entities:
                entity_indices[entity[:2]] = len(document.entities)
                entity_type = next(iter(self._get_model_types(entity)), entity.type)
                document.entities.append(Span(offset + entity.start, offset + entity.end, entity_type))
            for prediction in predictions:
                spans = prediction.example.subject, prediction.example.object
                for span in spans:  # of several mapped types, a related entity has the one that its pair used
                    document.entities[entity_indices[span[:2]]] = Span(
                        offset + span.start, offset + span.end, span.type
                    )
                subject_index, object_index = (entity_indices[span[:2]] for span in spans)
                document.relations.append(Link(subject_index, object_index, prediction.label))
                scores.append(prediction.score)
        return ExtractedDocument(document, scores)

    def _report_error(self, sentence: Sentence, error: DataError) -> None:
        error = error.add_location(f"document {sentence.source.id}, offset {sentence.offset}")
        if self.on_error is None:
            raise error from None
        self.on_error(error)
