"""Finished runs, alone and in groups of seeds, in the form that the statistics need."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from relzoo._utils.cache import hash_json
from relzoo.errors import DataError
from relzoo.experiments.options import parse_mapping
from relzoo.experiments.run_result import has_result, make_record_key, match_record_labels, read_result
from relzoo.experiments.significance import ScoredRows
from relzoo.experiments.study_directory import (
    MANIFEST_FILENAME,
    SETTINGS_FILENAME,
    describe_first_mismatch,
    filter_run_settings,
    read_settings,
)
from relzoo.formats.fields import make_sentence_key
from relzoo.migrations.studies import migrate_config_options
from relzoo.scoring import PairKey, Scorer, merge_symmetric

MIN_DOCUMENTS = 10
"""With fewer documents, a bootstrap over them is degenerate, so sentences are resampled."""


class Run:
    """A finished run. It keeps no text, because all runs of a study have the same sentences.

    A scored row is a prediction after `merge_symmetric`, or a skipped gold pair, which has no prediction.

    Attributes:
        directory: The run directory.
        report: Its scores, as in `test.json`.
        curves: Its learning curves.
        probabilities: The probability of each record's predicted label.
        record_indices: Each scored row's record. The indices of skipped pairs follow those of the records.
        gold: Each scored row's gold label.
        predicted: Each scored row's predicted label, or None.
        clusters: Each scored row's sentence or document, as an index.
        task_hash: Equal for runs with the same test examples and the same metric.
    """

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        try:
            self.report, records, self.curves = read_result(directory)
            self._index_records(records)
            is_valid = len(self.gold) == self.report["examples"]
        except DataError:
            raise
        except (ValueError, LookupError, TypeError):
            is_valid = False
        if not is_valid:
            raise DataError(f"the test results in {directory} are corrupt. Delete them, and test the run again")

    def _index_records(self, records: list[dict[str, Any]]) -> None:
        scoring, pairs = records[0]["scoring"], [make_record_key(record) for record in records]
        gold = [record["gold"] for record in records]
        skipped = sorted(label for label in scoring["skipped"] if label != self.report["negative"])
        self.task_hash = hash_json(pairs, gold, skipped, self.report["metric"], self.report["negative"])
        self.probabilities = np.array([record["score"] for record in records])
        indices, gold, labels = match_record_labels(records, self.report["negative"])
        gold, predicted = list(map(sys.intern, gold)), [sys.intern(label) for label in labels]  # type: ignore[arg-type]
        rows = _merge_rows([pairs[i] for i in indices], gold, predicted, scoring["symmetric"], self.report["negative"])
        rows = [(indices[row], *labels) for row, *labels in rows]  # type: ignore[misc]
        rows += [(index, label, None) for index, label in enumerate(skipped, len(records))]
        record_indices, self.gold, self.predicted = zip(*rows)
        self.record_indices = np.array(record_indices)
        # The sentence of a skipped pair is not recorded, so each is a cluster.
        clusters = [*_assign_clusters(records), *range(len(records), len(records) + len(skipped))]
        self.clusters = np.array(clusters)[self.record_indices]


@dataclass
class Group:
    """Runs that differ only in their seed. `changes` are the options of their variant in a study."""

    name: str
    runs: list[Run]
    changes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, name: str, directories: Sequence[Path]) -> Self:
        """Read the runs in `directories`, which must have the same test set and settings."""
        runs = [Run(directory) for directory in directories]
        if len(runs) > 1:
            _check_same_settings(directories)
            check_same_task(runs)
        return cls(name, runs)

    @classmethod
    def find(cls, path: str | Path) -> Self:
        """Read `path`: a run directory, a checkpoint in one, or a directory of runs."""
        path = Path(path).expanduser()
        if not path.exists():
            raise DataError(f"{path} does not exist. Pass a run directory, or a directory of runs")
        path = path if path.is_dir() else path.parent
        if (path / MANIFEST_FILENAME).exists():
            raise DataError(f"{path} is a whole study. Pass the directory of a variant in it, or use `relzoo report`")
        if not (directories := [path] if has_result(path) else list_finished_runs(path)):
            raise DataError(f"{path} contains no tested run. Run `relzoo test --ckpt_path RUN/best.ckpt` first")
        return cls.read(str(path), directories)


def list_finished_runs(directory: Path) -> list[Path]:
    """List the finished runs directly in `directory`, with `seed-2` before `seed-10`."""
    if (directory / SETTINGS_FILENAME).exists():  # a run of a study, whose subdirectories are folds
        return []
    return sorted(filter(has_result, directory.glob("*/")), key=lambda path: (len(path.name), path.name))


def check_same_task(runs: Sequence[Run]) -> None:
    """Raise `DataError` unless all `runs` have the same test examples and metric."""
    if other := next((run for run in runs if run.task_hash != runs[0].task_hash), None):
        raise DataError(
            f"{runs[0].directory} and {other.directory} differ in their test examples or their metric. "
            "Test them on the same data"
        )


def encode_runs(runs: Sequence[Run]) -> tuple[Scorer, list[ScoredRows]]:
    """Return the scorer of runs on one task, and each run's rows as indices into the scorer's labels."""
    report = runs[0].report
    used_labels = {label for run in runs for label in {*run.gold, *run.predicted} if label is not None}
    labels = sorted(used_labels, key=lambda label: (label == report["negative"], label))
    indices = {None: -1} | {label: index for index, label in enumerate(labels)}
    # The records of some runs may not name their document, so the first run's clusters are used for all.
    clusters = np.zeros(runs[0].record_indices.max() + 1, int)
    clusters[runs[0].record_indices] = runs[0].clusters
    return Scorer(labels, report["negative"], report["metric"]), [
        ScoredRows(
            clusters[run.record_indices],
            np.array([indices[label] for label in run.gold]),
            np.array([indices[label] for label in run.predicted]),
        )
        for run in runs
    ]


def _merge_rows(
    pairs: list[PairKey], gold: list[str], predicted: list[str], symmetric: list[str], negative: str | None
) -> list[tuple[int, str, str | None]]:
    """Apply `merge_symmetric` to each unordered pair. Return the (record index, gold, predicted) rows."""
    if not symmetric:
        return list(zip(range(len(pairs)), gold, predicted))
    groups = defaultdict(list)
    for index, (text, subject, object) in enumerate(pairs):
        groups[text, frozenset((subject, object))].append(index)
    rows: list[tuple[int, str, str | None]] = []
    for indices in groups.values():
        columns: list[Any] = [[column[index] for index in indices] for column in (pairs, gold, predicted)]
        merged_gold, merged_predicted = merge_symmetric(columns[0], columns[1], columns[2], symmetric, negative)
        rows += zip(indices + indices[:1] * (len(merged_gold) - len(indices)), merged_gold, merged_predicted)
    return rows


def _assign_clusters(records: list[dict[str, Any]]) -> list[int]:
    """Number each record's document if the records name at least `MIN_DOCUMENTS`, and otherwise its sentence."""
    keys = [record.get("document") for record in records]
    if None in keys or len(set(keys)) < MIN_DOCUMENTS:
        sentence_keys = {text: make_sentence_key(text) for text in {record["text"] for record in records}}
        keys = [sentence_keys[record["text"]] for record in records]
    indices: dict[Any, int] = {}
    return [indices.setdefault(key, len(indices)) for key in keys]


def _check_same_settings(directories: Sequence[Path]) -> None:
    if all((directory / SETTINGS_FILENAME).exists() for directory in directories):
        settings = [(directory, read_settings(directory)) for directory in directories]
    else:
        config_paths = [path for directory in directories for path in directory.glob("config.yaml")]
        settings = [(path.parent, _read_config_settings(path)) for path in config_paths]
    for directory, actual in settings[1:]:
        if mismatch := describe_first_mismatch(settings[0][1], actual):
            raise DataError(
                f"{settings[0][0]} and {directory} are not seeds of one variant: {mismatch}. Pass each separately"
            )


def _read_config_settings(path: Path) -> dict[str, Any]:
    """Read the options in a run's `config.yaml` that its variant's seeds have in common."""
    try:
        options = parse_mapping(yaml.safe_load(path.read_bytes()), str(path))
    except yaml.YAMLError:
        raise DataError(f"{path} is corrupt. Delete it to use the run without a check of its settings") from None
    return filter_run_settings(migrate_config_options(options, path.parent))
