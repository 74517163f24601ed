"""A dataset as flat arrays, from which a batch is gathered in a few array operations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Self

import numpy as np
import torch

from relzoo.features.batch import Batch, DatasetMetadata


class RaggedArray:
    """Rows of different lengths, concatenated. All of its columns have the same row lengths."""

    def __init__(self, lengths: Iterable[int]) -> None:
        self.lengths = np.fromiter(lengths, np.int64)
        self.starts = self.lengths.cumsum() - self.lengths
        self.size = int(self.lengths.sum())
        self.columns: dict[str, np.ndarray] = {}

    @classmethod
    def from_rows(cls, name: str, rows: Sequence[Sequence[int]], padding: int = 0) -> Self:
        """An array with one column."""
        ragged = cls(map(len, rows))
        ragged.add(name, chain.from_iterable(rows), padding)
        return ragged

    def add(self, name: str, values: Iterable[int] | np.ndarray, padding: int = 0) -> None:
        """Add a column. `padding` is stored as one more element, at index `size`."""
        flat = values if isinstance(values, np.ndarray) else np.fromiter(values, np.int32, self.size)
        self.columns[name] = np.concatenate([flat, np.full((1, *flat.shape[1:]), padding)]).astype(np.int32)

    def pad_rows(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """These rows of each column, padded to the longest of them."""
        lengths = self.lengths[rows, None]
        positions = np.arange(lengths.max())
        index = np.where(positions < lengths, self.starts[rows, None] + positions, self.size)
        return {name: column[index] for name, column in self.columns.items()}


@dataclass
class EncodedDataset:
    """Featurized examples.

    Attributes:
        tokens: The columns that have a value for each token.
        dense_columns: The columns that have the same size for every example.
        ragged_columns: Further columns, with row lengths of their own.
        metadata: What all batches share.
        pairs_per_sentence: The mean number of examples that have the same text.
    """

    tokens: RaggedArray
    dense_columns: dict[str, np.ndarray] = field(default_factory=dict)
    ragged_columns: list[RaggedArray] = field(default_factory=list)
    metadata: DatasetMetadata = field(default_factory=DatasetMetadata)
    pairs_per_sentence: float = 1.0

    def __len__(self) -> int:
        return len(self.tokens.lengths)

    def get_sequence_lengths(self) -> np.ndarray:
        """Each example's token count, or its subword count if there is an encoder, which takes most of the time.

        Where the encoder reads only a part of a sentence, half the token count is a lower bound, to limit memory.
        """
        subword_counts = [ragged.lengths for ragged in self.ragged_columns if "subwords" in ragged.columns]
        return np.maximum(subword_counts[0], self.tokens.lengths // 2) if subword_counts else self.tokens.lengths

    def batch(self, rows: Sequence[int] | np.ndarray | None = None) -> Batch:
        """The examples at `rows`, or all examples, as one batch."""
        index = np.arange(len(self)) if rows is None else np.asarray(rows)
        arrays = {"index": index, "lengths": self.tokens.lengths[index]}
        arrays |= {name: values[index] for name, values in self.dense_columns.items()}
        for ragged in (self.tokens, *self.ragged_columns):
            arrays |= ragged.pad_rows(index)
        return Batch({name: convert_to_field(array) for name, array in arrays.items()}, self.metadata)


def convert_to_field(array: np.ndarray) -> torch.Tensor:
    """A float32 or int64 tensor."""
    return torch.from_numpy(array.astype(np.float32 if array.dtype.kind == "f" else np.int64))
