"""The difference between two runs, or two groups of seeds."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from relzoo.errors import OptionError
from relzoo.experiments.runs import Group, check_same_task, encode_runs
from relzoo.experiments.significance import Difference, estimate_difference


@dataclass(frozen=True)
class Comparison:
    """B against A on their test set, in points of the official F1.

    Attributes:
        a: The first side's `name`, the F1 of its `runs`, and their `mean` and `deviation`.
        b: The same for the second side.
        difference: B's mean minus A's.
        interval: The difference's confidence interval.
        p: The two-sided p-value of the permutation test, or None if a side has only one run.
        significant: Whether `p` is at most 1 - `confidence`, or None without `p`.
        confidence: The interval's confidence level.
        examples: The size of the test set.
    """

    a: dict[str, Any]
    b: dict[str, Any]
    difference: float
    interval: tuple[float, float]
    p: float | None
    significant: bool | None
    confidence: float
    examples: int


def compare(a: str | Path, b: str | Path, resamples: int = 2000, confidence: float = 0.95) -> Comparison:
    """Compare two tested runs, or two directories of runs that differ in their seed."""
    if resamples < 100:
        raise OptionError(f"--resamples must be at least 100, got {resamples}")
    if not 0.5 <= confidence < 1:
        raise OptionError(f"--confidence must be in [0.5, 1), got {confidence}")
    first, second = Group.find(a), Group.find(b)
    difference, low, high, p = compare_groups(first, second, resamples, confidence)
    first_scores, second_scores = (
        {"name": group.name} | summarize_scores([run.report["f1"] for run in group.runs]) for group in (first, second)
    )
    significant = None if p is None else p <= 1 - confidence
    example_count = first.runs[0].report["examples"]
    return Comparison(first_scores, second_scores, difference, (low, high), p, significant, confidence, example_count)


def compare_groups(first: Group, second: Group, resamples: int, confidence: float = 0.95) -> Difference:
    """Apply `estimate_difference` to the predictions of two groups."""
    check_same_task(runs := first.runs + second.runs)
    scorer, rows = encode_runs(runs)
    return estimate_difference(scorer, rows[: len(first.runs)], rows[len(first.runs) :], resamples, confidence)


def summarize_scores(scores: list[float]) -> dict[str, Any]:
    """Return `scores` with their mean and sample standard deviation, each None if there are too few scores."""
    return {
        "mean": fmean(scores) if scores else None,
        "deviation": stdev(scores) if len(scores) > 1 else None,
        "runs": scores,
    }
