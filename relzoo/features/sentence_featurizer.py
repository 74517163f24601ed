"""The featurizer of a model that finds the entities of a sentence and classifies all its pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, combinations

import numpy as np

from relzoo.errors import OptionError
from relzoo.example import Example, Span
from relzoo.features.batch import DatasetMetadata
from relzoo.features.columns import ColumnInputs, EntityTypeColumn, SubwordColumn
from relzoo.features.dataset import EncodedDataset, RaggedArray
from relzoo.features.featurizer import Featurizer
from relzoo.features.sentences import EntityAnnotations, SentenceRow, collect_entities, make_rows
from relzoo.features.task import Task
from relzoo.features.vocab import UNKNOWN

SHAPE_COUNT = 5


@dataclass
class SentenceMetadata(DatasetMetadata):
    """`DatasetMetadata` with the sentence that each `Batch.index` refers to."""

    rows: Sequence[SentenceRow] = field(default_factory=list)


class SentenceFeaturizer(Featurizer):
    """Makes a batch row of each sentence, with its P pairs and N entities. Word ranges have an exclusive end.

    Besides the fields of `SubwordColumn`, without markers, a batch has:

    - `pair_indices` (B, P): the example of each pair, and -1 for padding.
    - `pair_spans` (B, P, 4): the word ranges of the subject and the object.
    - `labels`, `is_swapped`, `entity_types`, `is_candidate`: as in `Batch`, but with shape (B, P, ...).
    - `entities` (B, N, 3): each entity's word range, and its id in `vocab.tags["span_types"]`. The id of an entity
      without a type is `UNKNOWN`, and `PAD` means no entity.
    - `has_entities` (B,): 1 if `entities` is complete, so that every other span is known not to be an entity.
    - `words` (B, T): each word's `get_shape_id`, which an uncased encoder cannot see.

    `vocab.tags["nested_types"]` lists the entity types that contain another entity in the training data.

    Args:
        encoder: A Hugging Face model name or directory.
        max_pieces: The encoder's maximum sequence length.
    """

    def __init__(self, encoder: str, max_pieces: int) -> None:
        super().__init__()
        self.max_pieces, self._type_column = max_pieces, EntityTypeColumn()
        self.column_encoders = [SubwordColumn(encoder, max_pieces), self._type_column]

    def fit(self, examples: Sequence[Example], task: Task, gold_examples: Sequence[Example] | None = None) -> None:
        if task.mask_entities:
            raise OptionError("--data.mask_entities would hide the entities that this model must find. Set it to false")
        annotator = replace(task.annotator, tokenizer="regex")  # `split_word_parts` needs no Stanza in any language
        super().fit(examples, replace(task, annotator=annotator, negative_ratio=None), gold_examples)
        self.fit_entities(lambda: collect_entities(examples))

    def fit_entities(self, read_entities: Callable[[], EntityAnnotations]) -> None:
        sentences = read_entities().values()
        self.vocab.add_tags("span_types", {span.type for spans in sentences for span in spans if span.type})
        pairs = (pair for spans in sentences for pair in combinations(sorted(spans, key=_get_outer_first_key), 2))
        nested_types = {outer.type or "" for outer, inner in pairs if inner.end <= outer.end and inner[:2] != outer[:2]}
        self.vocab.add_tags("nested_types", nested_types)

    def encode(self, examples: Sequence[Example], use_cache: bool = False) -> EncodedDataset:
        return self.encode_split(examples, dict)

    def encode_split(
        self, examples: Sequence[Example], read_entities: Callable[[], EntityAnnotations]
    ) -> EncodedDataset:
        """Featurize the sentences of `examples` and of `read_entities`. By default the entities are the pairs'."""
        spec = self.vocab.transformer
        assert spec is not None
        prefix, suffix = spec.special_ids

        def tokenize_words(words: list[str]) -> list[list[int]]:
            return [ids or [spec.unknown_id] for ids in spec.tokenize(words)]

        max_length = self.max_pieces - len(prefix) - len(suffix)
        rows = make_rows(examples, read_entities() or collect_entities(examples), tokenize_words, max_length)
        dataset = EncodedDataset(RaggedArray(len(row.subwords) for row in rows))
        dataset.tokens.add("words", (get_shape_id(row.key[2][a:b]) for row in rows for a, b in row.word_offsets))
        dataset.dense_columns["has_entities"] = np.array([row.entities is not None for row in rows])
        dataset.ragged_columns = [self._encode_subwords(rows), self._encode_entities(rows)]
        dataset.ragged_columns.append(self.encode_pairs(rows, examples))
        label_names = self.list_label_names(examples)
        dataset.metadata = SentenceMetadata(label_names, examples, self.task.metric, self.schema.negative, rows=rows)
        return dataset

    def encode_pairs(self, rows: Sequence[SentenceRow], examples: Sequence[Example]) -> RaggedArray:
        """Compute the pair fields of `rows`, whose `pair_indices` refer to `examples`."""
        indices = [index for row in rows for index in row.pair_indices]
        pairs, is_swapped = self._normalize([examples[index] for index in indices])
        pair_rows = (row for row in rows for _ in row.pair_indices)
        spans = [row.find_words(pair.subject) + row.find_words(pair.object) for row, pair in zip(pair_rows, pairs)]
        label_ids: dict[str | None, int] = {name: index for index, name in enumerate(self.list_label_names(examples))}
        ragged = _make_ragged_array([len(row.pair_indices) for row in rows])
        type_fields = EncodedDataset(ragged)
        self._type_column.encode(ColumnInputs(pairs, (), (), self.task, self.schema, self.vocab), type_fields)
        _add_column(ragged, rows, "pair_indices", np.array(indices), -1)
        _add_column(ragged, rows, "labels", np.array([label_ids.get(pair.label, -1) for pair in pairs]), -1)
        fields = {"pair_spans": np.array(spans).reshape(-1, 4), "is_swapped": np.array(is_swapped)}
        for name, values in (fields | type_fields.dense_columns).items():
            _add_column(ragged, rows, name, values)
        return ragged

    def _encode_subwords(self, rows: Sequence[SentenceRow]) -> RaggedArray:
        spec = self.vocab.transformer
        assert spec is not None
        prefix, suffix = spec.special_ids
        sequences = [[*prefix, *chain.from_iterable(row.subwords), *suffix] for row in rows]
        ragged = RaggedArray.from_rows("subwords", sequences, spec.padding_id)
        word_indices = (
            [-1] * len(prefix) + [index for index, ids in enumerate(row.subwords) for _ in ids] + [-1] * len(suffix)
            for row in rows
        )
        ragged.add("subword_words", chain.from_iterable(word_indices), -1)
        ragged.add("subword_kinds", np.full(ragged.size, SubwordColumn.TEXT))
        return ragged

    def _encode_entities(self, rows: Sequence[SentenceRow]) -> RaggedArray:
        type_ids: dict[str | None, int] = {name: index for index, name in enumerate(self.vocab.tags["span_types"])}
        entities = []
        for row in rows:
            ranges = {row.find_words(span): span.type for span in row.entities or () if row.contains(span)}
            entities.append([(*words, type_ids.get(name, UNKNOWN)) for words, name in ranges.items()] or [(0, 0, 0)])
        ragged = RaggedArray(map(len, entities))
        ragged.add("entities", np.array(list(chain.from_iterable(entities))).reshape(-1, 3))
        return ragged


def get_shape_id(word: str) -> int:
    """An id below `SHAPE_COUNT` for the word's letter case: none or lower, capitalized, upper, one capital, mixed."""
    if word.lower() == word:
        return 0
    return 3 if len(word) == 1 else 1 if word.istitle() else 2 if word.isupper() else 4


def _get_outer_first_key(span: Span) -> tuple[int, int]:
    return span.start, -span.end


def _make_ragged_array(pair_counts: list[int]) -> RaggedArray:
    """A row without pairs has one padding pair, so that no tensor is empty."""
    return RaggedArray(max(count, 1) for count in pair_counts)


def _add_column(
    ragged: RaggedArray, rows: Sequence[SentenceRow], name: str, values: np.ndarray, padding: int = 0
) -> None:
    column = np.full((ragged.size, *values.shape[1:]), padding)
    column[np.repeat([bool(row.pair_indices) for row in rows], ragged.lengths)] = values
    ragged.add(name, column, padding)
