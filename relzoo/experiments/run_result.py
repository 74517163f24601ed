"""The result of one run: its scores, predictions and learning curves.

A study stores each result in `result.json`, which no other command writes. So a later `relzoo test` or `relzoo fit` in
the run directory cannot change the study's report. Any other run's result is the output of `relzoo test`.
"""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from relzoo.errors import DataError
from relzoo.experiments.study_directory import SETTINGS_FILENAME, read_json, write_versioned_json
from relzoo.migrations.studies import migrate_predictions, predates_result_file
from relzoo.scoring import PairKey, Scorer, match_label_sets, score_predictions

RESULT_FILENAME = "result.json"
CURVE_NAMES = ("train_loss", "val_f1")

Curves = dict[str, list[tuple[int, float]]]
"""The (epoch, value) points of each of `CURVE_NAMES`. Epochs count from 1."""


class RunResult(NamedTuple):
    """A run's evaluation.

    Attributes:
        report: The scores, as in `test.json`. For cross-validation it also has `folds`.
        records: The predictions, as in `test-predictions.jsonl`. The first has the key `scoring`.
        curves: The learning curves.
    """

    report: dict[str, Any]
    records: list[dict[str, Any]]
    curves: Curves


def has_result(directory: Path) -> bool:
    """Return whether `directory` contains a finished run."""
    if (directory / RESULT_FILENAME).exists():
        return True
    settings_path = directory / SETTINGS_FILENAME
    if settings_path.exists() and not predates_result_file(read_json(settings_path)):
        return False  # an unfinished run of a study, whose test.json would be from an intermediate checkpoint
    return (directory / "test.json").exists()


def read_result(directory: Path) -> RunResult:
    """Read the result of the finished run in `directory`."""
    if (directory / RESULT_FILENAME).exists():
        content = read_json(directory / RESULT_FILENAME)
        return RunResult(*(content[key] for key in RunResult._fields))
    report = read_json(directory / "test.json")
    lines = (directory / "test-predictions.jsonl").read_bytes().splitlines()
    records = migrate_predictions(json.loads(b"[%b]" % b",".join(lines)), report)
    return RunResult(report, records, read_curves(directory))


def write_result(directory: Path, result: RunResult) -> None:
    """Store `result`, which marks the run in `directory` as finished."""
    write_versioned_json(directory / RESULT_FILENAME, result._asdict(), indent=None)


def read_curves(directory: Path) -> Curves:
    """Read the learning curves from `metrics.csv`. They are empty if the file does not exist."""
    path = directory / "metrics.csv"
    rows = list(csv.DictReader(path.read_text(encoding="utf-8").splitlines())) if path.exists() else []
    try:
        return {
            name: [(int(row["epoch"]) + 1, float(row[name])) for row in rows if row.get(name)] for name in CURVE_NAMES
        }
    except (ValueError, LookupError):
        raise DataError(f"{path} is corrupt. Delete it to report the run without its curves") from None


def group_by_epoch(curves: Sequence[Curves], name: str) -> dict[int, list[float]]:
    """Return the values of the curve `name` in each epoch, for the runs that reached that epoch."""
    values: dict[int, list[float]] = {}
    for epoch, value in sorted((epoch, value) for run_curves in curves for epoch, value in run_curves[name]):
        values.setdefault(epoch, []).append(value)
    return values


def make_record_key(record: dict[str, Any]) -> PairKey:
    """Identify the pair of a prediction record, as `scoring.make_pair_key` does for an example."""
    subject, object = ((record[role]["start"], record[role]["end"]) for role in ("subject", "object"))
    return record["text"], subject, object


def match_record_labels(
    records: Sequence[dict[str, Any]], negative: str | None
) -> tuple[list[int], list[str], list[str | None]]:
    """Apply `scoring.match_label_sets` to prediction records."""
    keys = [
        (r["document"], r.get("offset"), make_record_key(r)) if r.get("document") is not None else None for r in records
    ]
    label_sets = [[r["label"], *(item["label"] for item in r.get("other_labels", ()))] for r in records]
    return match_label_sets(keys, [record["gold"] for record in records], label_sets, negative)


def merge_folds(folds: Sequence[RunResult]) -> RunResult:
    """Score the out-of-fold predictions of all `folds` together, and average their curves."""
    records = [{key: record[key] for key in record if key != "scoring"} for fold in folds for record in fold.records]
    scorings = [fold.records[0]["scoring"] for fold in folds]
    scoring = scorings[0] | {
        "symmetric": sorted({label for fold in scorings for label in fold["symmetric"]}),
        "skipped": [label for fold in scorings for label in fold["skipped"]],
    }
    records[0]["scoring"] = scoring
    indices, gold, predicted = match_record_labels(records, scoring["negative"])
    report = score_predictions(
        Scorer([], scoring["negative"], scoring["metric"]),
        [make_record_key(records[index]) for index in indices],
        gold,
        predicted,
        scoring["symmetric"],
        scoring["skipped"],
    )
    fold_curves = [fold.curves for fold in folds]
    curves = {
        name: [(epoch, fmean(values)) for epoch, values in group_by_epoch(fold_curves, name).items()]
        for name in CURVE_NAMES
    }
    return RunResult(report | {"folds": len(folds)}, records, curves)
