"""Scores from a confusion matrix: SemEval's official macro-F1 and TACRED's micro-F1.

A confusion matrix has a row for each gold label and a column for each predicted one. A further,
last column may count the examples that have no prediction. All scores are percentages.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from relzoo.scoring.matching import PairKey, merge_symmetric

Metric = Literal["semeval", "micro", "macro"]

SEMEVAL_RELATIONS = (
    "Cause-Effect",
    "Component-Whole",
    "Content-Container",
    "Entity-Destination",
    "Entity-Origin",
    "Instrument-Agency",
    "Member-Collection",
    "Message-Topic",
    "Product-Producer",
)
SEMEVAL_LABELS = (*(f"{name}({order})" for name in SEMEVAL_RELATIONS for order in ("e1,e2", "e2,e1")), "Other")

_DIRECTION = re.compile(r"\((?:e1,e2|e2,e1)\)$")


_Counts = tuple[np.ndarray, ...]  # true positives, predicted counts and gold counts, each (..., classes)


@dataclass(frozen=True)
class Scorer:
    """How a dataset is scored.

    Attributes:
        labels: The names of the confusion matrix's rows and columns.
        negative: The label that means "no relation". It is never a true positive, and averages exclude it.
        metric: The official score. `semeval` is the mean F1 of the key's relations, where a true positive needs
            the right direction too; `micro` pools all labels, as TACRED does; `macro` is the mean F1
            of the key's labels.
    """

    labels: Sequence[str]
    negative: str | None = None
    metric: Metric = "micro"

    def confusion(self, gold: Iterable[str], predicted: Iterable[str | None]) -> np.ndarray:
        """Count (gold, predicted) pairs of labels. None is a missing prediction."""
        indices: dict[str | None, int] = {label: index for index, label in enumerate([*self.labels, None])}
        size = len(self.labels)
        cells = [indices[a] * (size + 1) + indices[b] for a, b in zip(gold, predicted, strict=True)]
        return np.bincount(cells, minlength=size * (size + 1)).reshape(size, size + 1)

    def f1(self, confusion: np.ndarray) -> np.ndarray:
        """Compute the official score of a matrix, or of each in a stack of them."""
        return self.compute_f1(*self._count_labels(confusion))

    def compute_f1(self, true_positives: np.ndarray, predicted: np.ndarray, gold: np.ndarray) -> np.ndarray:
        """Compute the official score from counts for each label. The arrays (..., labels) are broadcast."""
        return _average_scores(self._merge_counts((true_positives, predicted, gold), self.metric)[1], self.metric)[2]

    def report(self, confusion: np.ndarray) -> dict[str, Any]:
        """Return the official score, the other averages and a row for each relation, as JSON-serializable data."""
        counts = self._count_labels(confusion)
        views = {"official": (self.metric, counts), "micro": ("micro", counts)}
        if self.metric == "semeval":
            relations = np.array([_DIRECTION.sub("", label) for label in self.labels])
            undirected = (confusion[:, : len(relations)] * (relations[:, None] == relations)).sum(1)
            views |= {"undirected": ("semeval", (undirected, *counts[1:])), "19-way": ("macro", counts)}
        report: dict[str, Any] = {
            name: _name_scores(_average_scores(self._merge_counts(view_counts, metric)[1], metric))
            for name, (metric, view_counts) in views.items()
        }
        names, (true_positives, predicted, gold) = self._merge_counts(counts, self.metric)
        rows = np.stack(_compute_scores(true_positives, predicted, gold), axis=1)
        example_count = int(confusion.sum())
        return report | {
            "f1": report["official"]["f1"],
            "metric": self.metric,
            "negative": self.negative,
            "accuracy": 100 * float(confusion.trace()) / max(example_count, 1),
            "examples": example_count,
            "unanswered": int(confusion[:, len(self.labels) :].sum()),
            "relations": {
                name: _name_scores(row) | {"gold": int(gold[index]), "predicted": int(predicted[index])}
                for index, (name, row) in enumerate(zip(names, rows))
                if gold[index] or predicted[index]
            },
        }

    def _count_labels(self, confusion: np.ndarray) -> _Counts:
        square = confusion[..., : len(self.labels)]
        return square.diagonal(axis1=-2, axis2=-1), square.sum(-2), confusion.sum(-1)

    def _merge_counts(self, counts: _Counts, metric: str) -> tuple[list[str], _Counts]:
        """Sum label counts into the positive classes of `metric`. Return the classes' sorted names and counts."""
        members = sorted(
            (_DIRECTION.sub("", label) if metric == "semeval" else label, index)
            for index, label in enumerate(self.labels)
            if label != self.negative
        )
        names, starts = np.unique(np.array([name for name, _ in members], dtype=object), return_index=True)
        indices = [index for _, index in members]
        return list(names), tuple(np.add.reduceat(array[..., indices], starts, -1, float) for array in counts)


def score_predictions(
    scorer: Scorer,
    pairs: Sequence[PairKey],
    gold: Sequence[str],
    predicted: Sequence[str | None],
    symmetric: Collection[str] = (),
    skipped_labels: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the report of `test` and `score`, with its confusion matrix.

    Args:
        scorer: The metric, the negative label and the label order. Labels missing from it are appended.
        pairs: The result of `make_pair_key` for each example.
        gold: Each example's label.
        predicted: Each example's predicted label, or None.
        symmetric: The labels that count once for both orders of a pair.
        skipped_labels: The labels of gold pairs that could not be represented. Each is a false negative.
    """
    gold, predicted = merge_symmetric(pairs, gold, predicted, symmetric, scorer.negative)
    gold += [label for label in skipped_labels if label != scorer.negative]
    predicted += [None] * (len(gold) - len(predicted))
    labels = [*scorer.labels, *sorted({*gold, *filter(None, predicted)} - {*scorer.labels})]
    scorer = Scorer(labels, scorer.negative, scorer.metric)
    confusion = scorer.confusion(gold, predicted)
    counts = confusion if confusion[:, -1].any() else confusion[:, :-1]
    return scorer.report(confusion) | {"confusion": {"labels": labels, "counts": counts.tolist()}}


def _average_scores(counts: _Counts, metric: str) -> tuple[np.ndarray, ...]:
    true_positives, predicted, gold = counts
    if metric == "micro":
        precision, recall, f1 = _compute_scores(true_positives.sum(-1), predicted.sum(-1), gold.sum(-1))
        return np.where(predicted.any(-1), precision, 100.0), recall, f1  # as in TACRED's scorer
    in_key = gold > 0
    return tuple((score * in_key).sum(-1) / np.maximum(in_key.sum(-1), 1) for score in _compute_scores(*counts))


def _compute_scores(true_positives: np.ndarray, predicted: np.ndarray, gold: np.ndarray) -> tuple[np.ndarray, ...]:
    """Compute precision, recall and F1. An empty denominator gives 0."""
    return tuple(100 * true_positives / np.maximum(total, 0.5) for total in (predicted, gold, (predicted + gold) / 2))


def _name_scores(scores: Iterable[Any]) -> dict[str, float]:
    return dict(zip(("precision", "recall", "f1"), map(float, scores)))
