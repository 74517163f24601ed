"""The rows of `results.json`: each variant's scores, its difference from the base, and its error analysis."""

from collections import Counter, defaultdict
from statistics import fmean
from typing import Any

import numpy as np

from relzoo.experiments.comparison import compare_groups, summarize_scores
from relzoo.experiments.run_result import CURVE_NAMES, group_by_epoch, read_result
from relzoo.experiments.runs import Group, Run, encode_runs
from relzoo.experiments.significance import ScoredRows, adjust_p_values
from relzoo.scoring import Scorer
from relzoo.text.tokenizer import split_words

DISTANCE_BUCKETS = {"0–1": 0, "2–3": 2, "4–6": 4, "7–10": 7, "11–20": 11, "21+": 21}
"""The minimum number of words between the entities in each bucket."""

_MAX_ERRORS = 12
_MAX_CONFUSION_LABELS = 100


def summarize_groups(groups: list[Group], base: Group) -> list[dict[str, Any]]:
    """Return a row for each group. A group with the test set and metric of `base` is compared with `base`."""
    rows, tests = [], []
    resamples = max(2000, 40 * len(groups))  # the smallest possible p-value must pass Holm's correction
    for group in groups:
        rows.append(row := _summarize_group(group))
        if group is not base and group.runs[0].task_hash == base.runs[0].task_hash:
            difference, low, high, p = compare_groups(base, group, resamples)
            test = {"difference": difference, "interval": [low, high], "p": p, "p_holm": None, "significant": None}
            row["against_base"] = test
            if p is not None:
                tests.append((test, p))
    for (test, _), adjusted in zip(tests, adjust_p_values([p for _, p in tests])):
        test |= {"p_holm": adjusted, "significant": adjusted <= 0.05}
    return rows


def _summarize_group(group: Group) -> dict[str, Any]:
    runs, first_report = group.runs, group.runs[0].report
    records = read_result(runs[0].directory).records
    scorer, rows = encode_runs(runs)
    val_curves = [run.curves["val_f1"] for run in runs if run.curves["val_f1"]]
    return {
        "name": group.name,
        "changes": group.changes,
        "folders": [str(run.directory) for run in runs],
        **{key: first_report[key] for key in ("metric", "negative", "examples")},
        "folds": first_report.get("folds"),
        "val_f1": summarize_scores([max(f1 for _, f1 in curve) for curve in val_curves]),
        **{
            f"test_{name}": summarize_scores([run.report["official"][name] for run in runs])
            for name in ("precision", "recall", "f1")
        },
        "against_base": None,
        "curves": {name: _summarize_curve(runs, name) for name in CURVE_NAMES},
        "relations": {
            relation: {"examples": scores["gold"]}
            | {
                name: fmean(run.report["relations"][relation][name] for run in runs)
                for name in ("precision", "recall", "f1")
            }
            for relation, scores in first_report["relations"].items()
            if scores["gold"]
        },
        "distances": _score_by_distance(scorer, runs, rows, records),
        "confusion": _sum_confusion(scorer, rows),
        "errors": _select_errors(runs, records, scorer.negative),
    }


def _summarize_curve(runs: list[Run], name: str) -> list[dict[str, float]]:
    """Return the mean and range of each epoch, over the seeds that reached it."""
    return [
        {"epoch": epoch, "mean": fmean(values), "low": min(values), "high": max(values)}
        for epoch, values in group_by_epoch([run.curves for run in runs], name).items()
    ]


def _score_by_distance(
    scorer: Scorer, runs: list[Run], rows: list[ScoredRows], records: list[dict[str, Any]]
) -> dict[str, dict[str, float]]:
    """Return the mean F1 of each distance bucket with a gold relation. Skipped pairs are in no bucket."""
    buckets = np.digitize([_measure_distance(record) for record in records], list(DISTANCE_BUCKETS.values())) - 1
    is_relation = np.array([record["gold"] != scorer.negative for record in records])
    scores = {}
    for bucket, name in enumerate(DISTANCE_BUCKETS):
        if is_relation[members := np.flatnonzero(buckets == bucket)].any():
            masks = [np.isin(run.record_indices, members) for run in runs]
            f1 = fmean(_compute_f1(scorer, row.gold[mask], row.predicted[mask]) for row, mask in zip(rows, masks))
            scores[name] = {"examples": len(members), "f1": f1}
    return scores


def _compute_f1(scorer: Scorer, gold: np.ndarray, predicted: np.ndarray) -> float:
    counts = (
        np.bincount(labels, minlength=len(scorer.labels)) for labels in (gold[gold == predicted], predicted, gold)
    )
    return float(scorer.compute_f1(*counts))


def _measure_distance(record: dict[str, Any]) -> int:
    spans = record["subject"], record["object"]
    return len(split_words(record["text"][min(span["end"] for span in spans) : max(span["start"] for span in spans)]))


def _sum_confusion(scorer: Scorer, rows: list[ScoredRows]) -> dict[str, Any]:
    """Return the confusion matrix of the most frequent gold labels, summed over seeds and without skipped pairs."""
    gold, predicted = np.concatenate([row.gold for row in rows]), np.concatenate([row.predicted for row in rows])
    frequencies = np.bincount(gold, minlength=len(scorer.labels))
    selected = np.sort(np.argsort(-frequencies, kind="stable")[:_MAX_CONFUSION_LABELS])
    mask = np.isin(gold, selected) & np.isin(predicted, selected)
    counts = np.zeros((len(selected), len(selected)), int)
    np.add.at(counts, (selected.searchsorted(gold[mask]), selected.searchsorted(predicted[mask])), 1)
    labels = [scorer.labels[index] for index in selected]
    return {"labels": labels, "counts": counts.tolist(), "omitted_labels": len(scorer.labels) - len(labels)}


def _select_errors(runs: list[Run], records: list[dict[str, Any]], negative: str | None) -> list[dict[str, Any]]:
    """Return the most confident errors, taken equally from false positives, false negatives and wrong relations.

    The confidence of an error is the probability of its predicted label, summed over the seeds that predict it.
    """
    probabilities = defaultdict(list)
    for run in runs:
        for index, gold, predicted in zip(run.record_indices.tolist(), run.gold, run.predicted):
            if predicted is not None and predicted != gold:
                probabilities[index, gold, predicted].append(run.probabilities[index])
    ranked: list[tuple[int, dict[str, Any]]] = []
    type_counts: Counter[str] = Counter()
    used_indices = set()
    for (index, gold, label), values in sorted(probabilities.items(), key=lambda item: -sum(item[1])):
        error_type = (
            "false positive" if gold == negative else "false negative" if label == negative else "wrong relation"
        )
        if index not in used_indices and type_counts[error_type] < _MAX_ERRORS:
            used_indices.add(index)
            type_counts[error_type] += 1
            error = {key: value for key, value in records[index].items() if key not in ("scoring", "symmetric")}
            error |= {"label": label, "score": fmean(values), "seeds": len(values), "error_type": error_type}
            ranked.append((type_counts[error_type], error))
    selected = [error for _, error in sorted(ranked, key=lambda item: item[0])[:_MAX_ERRORS]]
    return sorted(selected, key=lambda error: error["error_type"])
