"""Confidence intervals and p-values for a difference in F1, from test-set sampling and from seed variance.

The interval is a paired bootstrap and the p-value a paired permutation test. Both resample clusters (sentences or
documents), because errors in one cluster are correlated. With several seeds, both add a Student-t term for the
between-seed variance that test-set sampling does not explain.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relzoo.scoring import Scorer

MIN_SEEDS = 2
"""The runs that each side needs for a p-value. One run gives no estimate of the between-seed variance."""

_CHUNK_ELEMENTS = 2**20  # bounds the arrays of one chunk of resamples


class ScoredRows(NamedTuple):
    """The rows that the scorer counts for one run, as integer arrays of equal length.

    Attributes:
        clusters: The index of each row's cluster.
        gold: The index of its gold label.
        predicted: The index of its predicted label, or -1 without a prediction.
    """

    clusters: np.ndarray
    gold: np.ndarray
    predicted: np.ndarray


class Difference(NamedTuple):
    """The second group's mean F1 minus the first's, its interval, and the two-sided p-value if there is one."""

    difference: float
    low: float
    high: float
    p: float | None


def estimate_difference(
    scorer: Scorer,
    first: Sequence[ScoredRows],
    second: Sequence[ScoredRows],
    resamples: int = 2000,
    confidence: float = 0.95,
    seed: int = 0,
) -> Difference:
    """Compare two groups of runs on the same clusters. `p` is None if a group has fewer than `MIN_SEEDS` runs."""
    rng, split = np.random.default_rng(seed), len(first)
    patterns = _ClusterPatterns(scorer, [*first, *second])
    totals = patterns.count_labels(patterns.frequencies[None])  # (3, runs, 1, labels)
    scores = scorer.compute_f1(*totals)[:, 0]

    cluster_count, chunks = patterns.frequencies.sum(), []
    for size in patterns.split_resamples(resamples):
        weights = rng.multinomial(cluster_count, patterns.frequencies / cluster_count, size)
        chunks.append(scorer.compute_f1(*patterns.count_labels(weights)).T)
    bootstrap = np.concatenate(chunks)  # (resamples, runs)
    seed_noise = _sample_seed_noise(scores, bootstrap, split, rng)
    differences = bootstrap[:, split:].mean(1) - bootstrap[:, :split].mean(1) + seed_noise
    low, high = np.quantile(differences, [(1 - confidence) / 2, (1 + confidence) / 2])
    difference = Difference(float(scores[split:].mean() - scores[:split].mean()), float(low), float(high), None)
    if min(len(first), len(second)) < MIN_SEEDS:
        return difference

    first_mean, second_mean = totals[:, :split].mean(1), totals[:, split:].mean(1)
    chunks = []
    for size in patterns.split_resamples(resamples):
        # The counts of the clusters whose predictions the two groups exchange.
        swapped = patterns.count_labels(rng.binomial(patterns.frequencies, 0.5, (size, len(patterns.frequencies))))
        shift = swapped[:, split:].mean(1) - swapped[:, :split].mean(1)
        chunks.append(scorer.compute_f1(*second_mean - shift) - scorer.compute_f1(*first_mean + shift))
    observed = abs(scorer.compute_f1(*second_mean) - scorer.compute_f1(*first_mean))
    extreme_count = np.count_nonzero(abs(np.concatenate(chunks) + seed_noise) >= observed - 1e-9)
    return difference._replace(p=(int(extreme_count) + 1) / (resamples + 1))


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's (1979) correction, which bounds the family-wise error rate."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[order.argsort()].tolist()


def _sample_seed_noise(scores: np.ndarray, bootstrap: np.ndarray, split: int, rng: np.random.Generator) -> np.ndarray:
    """Sample the change in the difference that other seeds would cause, once for each row of `bootstrap`."""
    degrees_of_freedom = len(scores) - 2
    if not degrees_of_freedom:
        return np.zeros(len(bootstrap))

    def compute_pooled_variance(values: np.ndarray) -> float:
        groups = np.split(values, [split], axis=-1)
        return float(np.mean(sum(group.var(-1) * group.shape[-1] for group in groups))) / degrees_of_freedom

    # Equally good models also differ on a finite test set. The bootstrap already includes that variance.
    unexplained = max(compute_pooled_variance(scores) - compute_pooled_variance(bootstrap - bootstrap.mean(0)), 0)
    standard_error = np.sqrt(unexplained * (1 / split + 1 / (len(scores) - split)))
    return standard_error * rng.standard_t(degrees_of_freedom, len(bootstrap))


class _ClusterPatterns:
    """A sparse matrix of per-label counts, with a row for each distinct cluster.

    Clusters with equal counts in every run are interchangeable, so only their frequency is resampled. The cost of a
    resample is linear in the number of rows and in the number of labels.
    """

    def __init__(self, scorer: Scorer, runs: Sequence[ScoredRows]) -> None:
        self.shape = (3, len(runs), len(scorer.labels))  # true positives, predicted and gold
        # No metric reads the negative label's counts. The last entry is for the index -1.
        is_counted = np.array([label != scorer.negative for label in scorer.labels] + [False])
        cells_by_cluster: dict[int, list[int]] = {cluster: [] for cluster in np.unique(runs[0].clusters).tolist()}
        for run_index, (clusters, gold, predicted) in enumerate(runs):
            for statistic, labels in enumerate((np.where(gold == predicted, gold, -1), predicted, gold)):
                mask = is_counted[labels]
                cells = np.ravel_multi_index((statistic, run_index, labels[mask]), self.shape)
                for cluster, cell in zip(clusters[mask].tolist(), cells.tolist()):
                    cells_by_cluster[cluster].append(cell)
        frequencies: dict[tuple[int, ...], int] = defaultdict(int)
        for cluster_cells in cells_by_cluster.values():
            frequencies[tuple(sorted(cluster_cells))] += 1
        self.frequencies = np.array(list(frequencies.values()))
        cells = np.array([cell for pattern in frequencies for cell in pattern], int)
        order = cells.argsort(kind="stable")
        self.pattern_indices = np.repeat(np.arange(len(frequencies)), list(map(len, frequencies)))[order]
        self.cells, self.cell_starts = np.unique(cells[order], return_index=True)

    def split_resamples(self, resamples: int) -> list[int]:
        """Return the chunk sizes for `resamples` draws."""
        size = max(_CHUNK_ELEMENTS // (len(self.pattern_indices) + int(np.prod(self.shape))), 16)
        return [min(size, resamples - start) for start in range(0, resamples, size)]

    def count_labels(self, weights: np.ndarray) -> np.ndarray:
        """Return the counts (3, runs, R, labels) with each pattern repeated `weights` (R, patterns) times."""
        counts = np.zeros((len(weights), np.prod(self.shape)))
        entries = weights.astype(np.int32).take(self.pattern_indices, axis=1)
        counts[:, self.cells] = np.add.reduceat(entries, self.cell_starts, axis=1, dtype=np.int32)
        return counts.reshape(-1, *self.shape).transpose(1, 2, 0, 3)
