"""The interface of a column encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from torch import Tensor

from relzoo.example import Example, Tokens
from relzoo.features.batch import Batch
from relzoo.features.dataset import EncodedDataset
from relzoo.features.task import Task
from relzoo.features.vocab import Vocab
from relzoo.schema import LabelSchema


@dataclass
class ColumnInputs:
    """What the column encoders read.

    Attributes:
        examples: The examples.
        rows: Each example's tokens, with a parse if a column needs one.
        words: Each example's words, after any entity masking.
        task: The dataset's settings.
        schema: The model's labels and entity types.
        vocab: The model's lookup tables, which `ColumnEncoder.fit` extends.
        encoder_context: The number of tokens that a token encoder reads on each side of the entities, or 0 for all.
    """

    examples: Sequence[Example]
    rows: Sequence[Tokens]
    words: Sequence[list[str]]
    task: Task
    schema: LabelSchema
    vocab: Vocab
    encoder_context: int = 0

    def iterate_words(self) -> Iterator[str]:
        """The words of all examples, concatenated."""
        return chain.from_iterable(self.words)

    @cached_property
    def spans(self) -> np.ndarray:
        """(examples, 4) the token spans of the subject and the object."""
        return np.fromiter(chain.from_iterable(row.subject + row.object for row in self.rows), np.int64).reshape(-1, 4)


class ColumnEncoder:
    """Computes some batch fields, and defines how the training augmentations change them.

    Attributes:
        parser_columns: The attributes of `Tokens` that a parser must provide.
    """

    parser_columns: tuple[str, ...] = ()

    def fit(self, inputs: ColumnInputs) -> None:
        """Add this column's tables to `inputs.vocab`. When fine-tuning, extend those that are there."""

    def encode(self, inputs: ColumnInputs, dataset: EncodedDataset) -> None:
        """Add this column's fields to `dataset`."""
        raise NotImplementedError

    def reads_types(self, task: Task) -> bool:
        """Whether the fields depend on entity types in a way that training cannot hide."""
        return task.mask_entities

    def swap_roles(self, batch: Batch) -> dict[str, Tensor]:
        """The fields that change when subject and object are exchanged."""
        return {}

    def hide_words(self, batch: Batch, is_hidden: Tensor, vocab: Vocab) -> dict[str, Tensor]:
        """The fields that change when word dropout hides the words at `is_hidden` (B, T)."""
        return {}
