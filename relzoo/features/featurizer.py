"""Converts examples to the arrays that a model needs, in the same way for training data and new text."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import asdict, replace
from typing import Any, Literal, Self

import numpy as np
from torch import Tensor

from relzoo.errors import DataError, OptionError
from relzoo.example import Example, Tokens
from relzoo.features import columns
from relzoo.features.batch import Batch, DatasetMetadata
from relzoo.features.columns import ColumnInputs
from relzoo.features.dataset import EncodedDataset, RaggedArray
from relzoo.features.sentences import EntityAnnotations
from relzoo.features.task import Task
from relzoo.features.vocab import Vocab
from relzoo.features.window import crop_example
from relzoo.schema import LabelSchema, is_object_first, swap_roles
from relzoo.text.annotate import Annotator

log = logging.getLogger(__name__)

Need = Literal["tree", "path", "pos", "ner", "deprels", "wordnet", "types"]
"""What a model may request beyond words and entities. `Batch` lists the fields of each."""


class Featurizer:
    """A list of column encoders and their fitted state. A model owns it, and a checkpoint stores it as JSON.

    Args:
        needs: The model's `needs`.
        vectors: The source of word vectors, or None for the dataset's default.
        word_size: The dimension of random word vectors.
        extra_words: The number of the source's most frequent words that are added to the training words.
        freeze_vectors: Do not train pretrained vectors.
        uncased: Use a lower-case vocabulary.
        word_projection: The output dimension of a learned projection of the word vectors, or 0 for none.
        encoder: A Hugging Face encoder that replaces the word vectors.
        max_pieces: The encoder's maximum sequence length.

    Attributes:
        task: The dataset's settings.
        schema: The labels and entity types.
        vocab: The lookup tables.
        column_encoders: What computes each batch field.
        context_words: The number of words that are read on each side of the entities, or 0 for all. A parser
            needs the whole sentence, so with one this limits only the encoder's input.
    """

    task: Task
    schema: LabelSchema
    vocab: Vocab

    def __init__(
        self,
        needs: Collection[Need] = (),
        vectors: str | None = None,
        word_size: int = 300,
        extra_words: int = 100_000,
        freeze_vectors: bool = False,
        uncased: bool = False,
        word_projection: int = 0,
        encoder: str | None = None,
        max_pieces: int = 256,
    ) -> None:
        self.needs, self.vectors, self.context_words = frozenset(needs), vectors, 0
        optional_columns = {name: columns.TagColumn(name) for name in ("pos", "ner", "deprels")} | {
            "tree": columns.TreeColumn(),
            "path": columns.PathColumn(),
            "wordnet": columns.WordNetColumn(),
        }
        self.column_encoders: list[columns.ColumnEncoder] = [
            *([columns.SubwordColumn(encoder, max_pieces)] if encoder else []),
            columns.WordColumn(vectors, word_size, extra_words, freeze_vectors, uncased, word_projection),
            columns.SpanColumn(),
            columns.EntityTypeColumn(),
            *(column for need, column in optional_columns.items() if need in self.needs),
        ]
        self._initial_vocab = Vocab([])

    @property
    def fitted(self) -> bool:
        """Whether the vocabulary is known."""
        return hasattr(self, "vocab")

    def reopen(self) -> None:
        """Mark the featurizer as unfitted. The next `fit` replaces the labels and extends the words and tags."""
        self._initial_vocab = self.vocab
        del self.vocab

    def fit(self, examples: Sequence[Example], task: Task, gold_examples: Sequence[Example] | None = None) -> None:
        """Fit the vocabulary on the training `examples`, and the schema on `gold_examples`, by default the same."""
        has_encoder = any(isinstance(column, columns.SubwordColumn) for column in self.column_encoders)
        if self._encoder_context and not has_encoder:
            raise OptionError(
                "--model.context_words crops sentences, and this model reads their parse. "
                "Drop the option, or add --model.encoder to crop only the encoder's input"
            )
        self.task = task
        self.schema = LabelSchema.from_examples(gold_examples or examples, task.labels, task.negative, task.symmetric)
        examples, _ = self._normalize(examples)
        self.vocab = self.learn(examples, self.annotate(examples, use_cache=True))

    def encode(self, examples: Sequence[Example], use_cache: bool = False) -> EncodedDataset:
        """Featurize examples. A label that the model does not have gets an id after the model's labels."""
        normalized, is_swapped = self._normalize(examples)
        dataset = self.columns(normalized, self.annotate(normalized, use_cache))
        label_names = self.list_label_names(examples)
        label_ids: dict[str | None, int] = {name: index for index, name in enumerate(label_names)}
        dataset.dense_columns["labels"] = np.array([label_ids.get(example.label, -1) for example in normalized])
        dataset.dense_columns["is_swapped"] = np.array(is_swapped)
        dataset.metadata = DatasetMetadata(label_names, examples, self.task.metric, self.schema.negative)
        dataset.pairs_per_sentence = len(examples) / max(1, len({example.text for example in normalized}))
        return dataset

    def fit_entities(self, read_entities: Callable[[], EntityAnnotations]) -> None:
        """After `fit`, a featurizer that reads whole sentences also fits the training sentences' entities."""

    def encode_split(
        self, examples: Sequence[Example], read_entities: Callable[[], EntityAnnotations]
    ) -> EncodedDataset:
        """Featurize a dataset's split. Only a featurizer that reads whole sentences calls `read_entities`."""
        return self.encode(examples, use_cache=True)

    def list_label_names(self, examples: Sequence[Example]) -> list[str]:
        """The model's labels, followed by those that only `examples` have."""
        new_labels = {example.label for example in examples} - {None, *self.vocab.labels}
        return [*self.vocab.labels, *sorted(filter(None, new_labels))]

    def learn(self, examples: Sequence[Example], rows: Sequence[Tokens]) -> Vocab:
        """Fit the vocabulary on the training examples and their tokens."""
        inputs = self._make_inputs(examples, rows, replace(self._initial_vocab, labels=self.schema.labels))
        for column in self.column_encoders:
            column.fit(inputs)
        return inputs.vocab

    def columns(self, examples: Sequence[Example], rows: Sequence[Tokens]) -> EncodedDataset:
        """Compute all fields but the labels. Extend this method to add a field."""
        dataset = EncodedDataset(RaggedArray(len(row.words) for row in rows))
        inputs = self._make_inputs(examples, rows, self.vocab)
        for column in self.column_encoders:
            column.encode(inputs, dataset)
        return dataset

    def annotate(self, examples: Sequence[Example], use_cache: bool) -> list[Tokens]:
        """Tokenize the examples, and parse those that need it."""
        for example in examples if self.needs_types else ():
            self.check(example, allow_unknown_types=True)
        return self.task.annotator.parse(self.task.annotator.tokenize(examples), self.parser_columns, use_cache)

    def windows(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Each example, cropped to `context_words` unless it is to be parsed."""
        if not self.context_words or self.parser_columns:
            return examples
        return [crop_example(example, self.context_words) for example in examples]

    def words_of(self, example: Example, row: Tokens) -> list[str]:
        """The words after any entity masking. A mask replaces each token, so the parse stays aligned."""
        if not self.task.mask_entities:
            return row.words
        words = row.words.copy()
        entities = [("SUBJ", example.subject.type, row.subject), ("OBJ", example.object.type, row.object)]
        if row.object[0] <= row.subject[0] and row.subject[1] <= row.object[1]:
            entities.reverse()  # mask the inner entity last, so that both masks remain
        for role, entity_type, (start, end) in entities:
            mask = f"{role}-{entity_type}" if entity_type and self.schema.type_pairs else role
            words[start:end] = [mask] * (end - start)
        return words

    @property
    def needs_types(self) -> bool:
        """Whether every example must have entity types."""
        return "types" in self.needs or (self.schema.is_fully_typed and self._has_column_with_types)

    def check(self, example: Example, allow_unknown_types: bool = False) -> None:
        """Raise `DataError` if the model reads entity types, and the example's are missing or unknown."""
        for entity_type in (example.subject.type, example.object.type):
            if not entity_type and self.needs_types:
                raise DataError(
                    f"{example.name} has no entity types, and this model reads them. Give the subject and "
                    "the object a type each, or use a model that was trained without types or masking"
                )
            if entity_type and not allow_unknown_types and self.is_unknown_type(entity_type):
                known_types = ", ".join(self.schema.entity_types)
                raise DataError(f"{example.name} has the entity type {entity_type!r}; expected one of {known_types}")

    def check_type_counts(self, counts: Counter[str], source: str, max_fraction: float = 0.1) -> None:
        """Log the unknown entity types of `source`, such as "the test split". `counts` has each type's entity count.

        A rare type may be absent from the training data. If `max_fraction` of the entities have an unknown type, the
        files use different type names, and this raises `DataError`.
        """
        unknown = {name: count for name, count in sorted(counts.items()) if self.is_unknown_type(name)}
        if not unknown:
            return
        message = f"{source} has entity types that the training data did not: {', '.join(unknown)}"
        if sum(unknown.values()) >= max_fraction * counts.total():
            raise DataError(f"{message}; expected {', '.join(self.schema.entity_types)}")
        log.warning("%s%s (%d of %d entities)", message[0].upper(), message[1:], sum(unknown.values()), counts.total())

    def is_unknown_type(self, entity_type: str) -> bool:
        """Whether the model reads entity types and was not trained with this one."""
        if not self.schema.entity_types or self.schema.find_entity_type(entity_type):
            return False
        return self.task.use_types or self.task.filter_candidates or self._has_column_with_types

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        """The fields, other than `labels`, that change when subject and object are exchanged."""
        if type(self).columns is not Featurizer.columns:
            name = type(self).__name__
            raise OptionError(
                f"the fields of {name} may depend on the entities' roles. Set --model.reverse_pairs false"
            )
        fields = {name: value for column in self.column_encoders for name, value in column.swap_roles(batch).items()}
        return fields | {"is_swapped": 1 - batch.is_swapped}

    def hide_words(self, batch: Batch, is_hidden: Tensor) -> Batch:
        """The batch with the words at `is_hidden` (B, T) replaced by the unknown word, in every field."""
        for column in self.column_encoders:
            batch = batch.replace(**column.hide_words(batch, is_hidden, self.vocab))
        return batch

    def with_annotator(self, annotator: Annotator) -> Self:
        """A copy that uses another tokenizer or parser, and shares everything else."""
        featurizer = copy(self)
        featurizer.task = replace(self.task, annotator=annotator)
        return featurizer

    def to_json(self) -> str:
        """The fitted state."""
        state = {"task": asdict(self.task), "schema": asdict(self.schema), "vocab": self.vocab.get_state()}
        return json.dumps(state, sort_keys=True, ensure_ascii=False)

    def load_json(self, text: str) -> None:
        """Restore the state that `to_json` returned."""
        state = json.loads(text)
        self.task = Task(**state["task"] | {"annotator": Annotator(**state["task"]["annotator"])})
        self.schema, self.vocab = LabelSchema(**state["schema"]), Vocab.from_state(state["vocab"])

    @property
    def parser_columns(self) -> list[str]:
        """The attributes of `Tokens` that a parser must provide."""
        return sorted({name for column in self.column_encoders for name in column.parser_columns})

    @property
    def _encoder_context(self) -> int:
        return self.context_words if self.parser_columns else 0

    @property
    def _has_column_with_types(self) -> bool:
        return "types" in self.needs or any(column.reads_types(self.task) for column in self.column_encoders)

    def _make_inputs(self, examples: Sequence[Example], rows: Sequence[Tokens], vocab: Vocab) -> ColumnInputs:
        words = list(map(self.words_of, examples, rows))
        return ColumnInputs(examples, rows, words, self.task, self.schema, vocab, self._encoder_context)

    def _normalize(self, examples: Sequence[Example]) -> tuple[list[Example], list[bool]]:
        """The examples as the model reads them: cropped, in text order, and with the schema's spelling of types."""
        examples = self.schema.normalize_types(self.windows(examples))
        is_swapped = list(map(is_object_first, examples)) if self.schema.text_order else [False] * len(examples)
        return [swap_roles(example) if swap else example for example, swap in zip(examples, is_swapped)], is_swapped


class HashedFeaturizer(Featurizer):
    """A `Featurizer` with a `HashedFeatureColumn`, whose arguments come first."""

    def __init__(
        self, extract: columns.FeatureExtractor, buckets: int, has_type_features: bool = False, **options: Any
    ) -> None:
        super().__init__(**options)
        self.column_encoders.append(columns.HashedFeatureColumn(extract, buckets, has_type_features))


class PieceFeaturizer(Featurizer):
    """The featurizer of a `PretrainedModel`. The arguments are those of `MarkedTextColumn`."""

    def __init__(self, encoder: str, markers: columns.Markers, max_pieces: int) -> None:
        super().__init__(needs=["types"] if markers == "typed" else [])
        self.markers = markers
        self.column_encoders = [columns.MarkedTextColumn(encoder, markers, max_pieces), columns.EntityTypeColumn()]
