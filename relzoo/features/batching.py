"""Length bucketing: sentences of similar length share a batch, which leaves little padding."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace

import numpy as np

from relzoo.errors import DataError
from relzoo.features.batch import Batch
from relzoo.features.dataset import EncodedDataset

_MAX_ELEMENTS = 2**22  # of a batch's (B, T, T) tensors, so long sentences come in smaller batches
_LENGTH_NOISE = 1.5  # tokens of noise in the sort key, so the batches differ between epochs


class Batches:
    """The batches of one process for one epoch.

    It replaces a `DataLoader`: gathering a batch takes microseconds, so worker processes would be slower, and
    under DDP Lightning pads a `DataLoader`'s evaluation data with duplicates.

    Args:
        dataset: The featurized examples.
        batch_size: The maximum number of examples in a batch.
        seed: Shuffle by this seed and the epoch, and give all processes the same number of batches.
            With None, the order is fixed and each example goes to exactly one process.
        rank: This process's rank.
        world_size: The number of processes.
        keep_probabilities: With a `seed`, the probability that an epoch includes each example. By default 1.
        max_tokens: The maximum number of tokens in a batch, including padding, as `get_sequence_lengths` counts them.
            A longer example is a batch by itself.

    Attributes:
        collate: Makes a batch from row indices.
    """

    def __init__(
        self,
        dataset: EncodedDataset,
        batch_size: int,
        seed: int | None = None,
        rank: int = 0,
        world_size: int = 1,
        keep_probabilities: np.ndarray | None = None,
        max_tokens: int | None = None,
    ) -> None:
        if len(dataset) < world_size:
            raise DataError(f"{len(dataset)} examples cannot be divided among {world_size} processes. Use fewer")
        self.dataset, self.batch_size, self.seed, self.max_tokens = dataset, batch_size, seed, max_tokens
        self.rank, self.world_size, self.keep_probabilities = rank, world_size, keep_probabilities
        self.collate: Callable[[np.ndarray], Batch] = dataset.batch
        self.epoch = 0
        self.batch_sampler = SimpleNamespace(sampler=self)  # Lightning calls `batch_sampler.sampler.set_epoch`
        if seed is None:
            lengths = dataset.get_sequence_lengths()
            order = np.argsort(lengths, kind="stable")[rank::world_size]
            boundaries = compute_batch_boundaries(lengths[order], batch_size, max_tokens)
            self._fixed_rows = np.split(order, boundaries)
            self._batch_count = len(self._fixed_rows)
        else:
            self._batch_count = -(-len(self._make_buckets(np.random.default_rng(seed))) // world_size)

    def set_epoch(self, epoch: int) -> None:
        """Select the epoch's shuffle."""
        self.epoch = epoch

    def __len__(self) -> int:
        return self._batch_count

    def __iter__(self) -> Iterator[Batch]:
        for rows in self.get_rows():
            yield self.collate(rows)

    def get_rows(self) -> list[np.ndarray]:
        """The row indices of each batch."""
        if self.seed is None:
            return self._fixed_rows
        rng = np.random.default_rng([self.seed, self.epoch])
        buckets = self._make_buckets(rng)
        # DDP ranks synchronize at every step. Assign them adjacent length buckets to balance step time.
        return [buckets[(step * self.world_size + self.rank) % len(buckets)] for step in rng.permutation(len(self))]

    def _make_buckets(self, rng: np.random.Generator) -> list[np.ndarray]:
        rows = self._sample_rows(rng)
        lengths = self.dataset.get_sequence_lengths()[rows]
        order = rows[np.argsort(lengths + rng.uniform(0, _LENGTH_NOISE, len(rows)))]
        # The pairs of a sentence have one length. Without a wider shuffle, a batch would contain few sentences.
        if shuffle_window := self.batch_size * int(self.dataset.pairs_per_sentence - 0.5):
            short = np.arange((lengths**2 * self.batch_size <= _MAX_ELEMENTS).sum())
            order[short] = order[np.argsort(short + rng.uniform(0, shuffle_window, len(short)))]
        return np.split(order, compute_batch_boundaries(np.sort(lengths), self.batch_size, self.max_tokens))

    def _sample_rows(self, rng: np.random.Generator) -> np.ndarray:
        """Systematic sampling over a random permutation, which gives the same row count in every epoch."""
        if self.keep_probabilities is None:
            return np.arange(len(self.dataset))
        order = rng.permutation(len(self.dataset))
        scale = 2**20  # in integers, because rounding errors could drop a row of probability 1
        totals = (self.keep_probabilities[order] * scale).astype(np.int64).cumsum()
        return order[np.diff((totals + scale // 2) // scale, prepend=0) > 0]


def compute_batch_boundaries(lengths: np.ndarray, batch_size: int, max_tokens: int | None = None) -> list[int]:
    """The indices at which ascending `lengths` are split into batches. A partial batch gets the shortest."""
    boundaries, end = [], len(lengths)
    while end > 0:
        boundaries.append(end)
        length = int(lengths[end - 1])
        end -= max(1, min(batch_size, _MAX_ELEMENTS // length**2, (max_tokens or _MAX_ELEMENTS) // length))
    return boundaries[:0:-1]
