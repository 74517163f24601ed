"""Batches that are gathered on the device and padded to a few static shapes, as CUDA graphs require."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relzoo.features.batch import Batch, DatasetMetadata
from relzoo.features.dataset import EncodedDataset, convert_to_field

Shape = tuple[int, ...]
"""The batch size, then the padded length of the tokens and of each further ragged column."""


class StaticBatch(Batch):
    """A batch whose sizes depend only on its shape, so that one captured step is valid for all batches of the shape.

    Args:
        tensors: The fields.
        metadata: The dataset's metadata.
        get_bucket: Returns all examples of the dataset that fit the shape, as one batch on the CPU.
    """

    def __init__(self, tensors: dict[str, Tensor], metadata: DatasetMetadata, get_bucket: Callable[[], Batch]) -> None:
        super().__init__(tensors, metadata)
        self._get_bucket = get_bucket

    @property
    def host(self) -> Batch:
        raise RuntimeError("the step reads batch.host, which differs between batches of the same shape")

    def get_max_count(self, count_rows: Callable[[Batch], Tensor]) -> int:
        return int(count_rows(self._get_bucket()).max())

    def _make_copy(self, tensors: dict[str, Tensor], host: Batch | None) -> Batch:
        return StaticBatch(tensors, self.metadata, self._get_bucket)


class DeferredBatch(Batch):
    """A batch that is gathered only if one of its fields is read. A captured step reads only `rows`."""

    def __init__(self, dataset: EncodedDataset, device: torch.device, rows: np.ndarray) -> None:
        self.rows, self.metadata, self._dataset, self._device = rows, dataset.metadata, dataset, device

    @cached_property
    def _host(self) -> Batch:  # type: ignore[override]
        return self._dataset.batch(self.rows)

    @cached_property
    def tensors(self) -> dict[str, Tensor]:  # type: ignore[override]
        return self._host.to(self._device).tensors

    def to(self, device: torch.device | str, **options: Any) -> Batch:
        return self if torch.device(device) == self._device else self._host.to(device, **options)


class DeviceDataset:
    """A copy of an `EncodedDataset` on a device."""

    def __init__(self, dataset: EncodedDataset, device: torch.device) -> None:
        def move_columns(columns: dict[str, np.ndarray]) -> dict[str, Tensor]:
            return {name: convert_to_field(array).to(device) for name, array in columns.items()}

        self.dataset = dataset
        arrays = [dataset.tokens, *dataset.ragged_columns]
        self._lengths = np.stack([array.lengths for array in arrays], 1)
        self._dense_columns = move_columns(dataset.dense_columns | {"lengths": dataset.tokens.lengths})
        self._ragged_columns = [
            (array.size, move_columns({"starts": array.starts, "lengths": array.lengths}), move_columns(array.columns))
            for array in arrays
        ]

    def get_shape(self, rows: np.ndarray) -> Shape:
        """The smallest static shape that the examples at `rows` fit."""
        return len(rows), *map(_round_length, self._lengths[rows].max(0).tolist())

    def gather_batch(self, rows: Tensor, shape: Shape) -> StaticBatch:
        """The examples at `rows` (B,), padded to `shape`."""
        tensors = {"index": rows} | {name: column[rows] for name, column in self._dense_columns.items()}
        for length, (padding_index, layout, columns) in zip(shape[1:], self._ragged_columns):
            positions = torch.arange(length, device=rows.device)
            index = layout["starts"][rows, None] + positions
            index = index.masked_fill(positions >= layout["lengths"][rows, None], padding_index)
            tensors |= {name: column[index] for name, column in columns.items()}
        return StaticBatch(tensors, self.dataset.metadata, partial(self._make_bucket, shape))

    def _make_bucket(self, shape: Shape) -> Batch:
        return self.dataset.batch(np.flatnonzero((self._lengths <= shape[1:]).all(1)))


def _round_length(length: int) -> int:
    """The next of 8, 12, 16, 24, 32, 48 and so on."""
    power = 1 << max(3, (length - 1).bit_length())
    return 3 * power // 4 if power > 8 and length <= 3 * power // 4 else power
