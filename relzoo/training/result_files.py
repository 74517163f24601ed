"""Writes the results of `test`, and keeps a test of other data or weights from replacing the run's own."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from relzoo._utils.cache import hash_json
from relzoo._utils.files import write_text
from relzoo.formats.json_records import encode_json
from relzoo.training.option_types import serialize_value
from relzoo.training.run import Run
from relzoo.training.stored_options import get_stored_arguments, has_stored_data_class

Record = dict[str, Any]

_RUN_RESULT_NAME = "test"


def write_test_results(directory: Path, name: str, report: dict[str, Any], records: Sequence[Record]) -> Path:
    """Write `NAME-predictions.jsonl` and `NAME.json`, and return the path of the latter."""
    write_text(directory / f"{name}-predictions.jsonl", "".join(f"{encode_json(record)}\n" for record in records))
    write_text(report_path := directory / f"{name}.json", json.dumps(report, indent=1) + "\n")
    return report_path


def select_result_name(run: Run, checkpoint: dict[str, Any], records: Sequence[Record]) -> str:
    """Return `test` for the run's own result, and otherwise a name that identifies the checkpoint and the data."""
    assert run.checkpoint_path is not None
    directory, best_path = run.directory, run.directory / "best.ckpt"
    is_run_directory = best_path.exists() or (directory / "config.yaml").exists()
    if run.config.trainer["default_root_dir"] and not is_run_directory:
        return _RUN_RESULT_NAME

    changes = _find_changed_data_options(run, checkpoint)
    is_best = best_path.exists() and best_path.samefile(run.checkpoint_path)
    if (directory / f"{_RUN_RESULT_NAME}.json").exists():
        is_run_result = is_best and not changes and _has_same_examples(directory, records)
    else:
        is_run_result = (is_best or not best_path.exists()) and not changes
    if is_run_result:
        return _RUN_RESULT_NAME

    test_file = run.datamodule.hparams.get("test")
    stem = Path(str(test_file)).stem if is_best and test_file else run.checkpoint_path.stem
    identity = [str(run.checkpoint_path.resolve()), checkpoint.get("global_step"), changes]
    return f"{_RUN_RESULT_NAME}-{stem[:40]}-{hash_json(identity, run.datamodule.checksum('test'))[:8]}"


def _find_changed_data_options(run: Run, checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return the data options that differ from the checkpoint's and may select other examples or another score."""
    values = serialize_value(dict(run.datamodule.hparams))
    if not has_stored_data_class(run.config, checkpoint):
        return {"class": run.config.data_class.__name__, **values}
    stored = serialize_value(get_stored_arguments(checkpoint, "data"))
    neutral_names = {"batch_size", "eval_batch_size"}
    if stored.get("test", "") is None:  # a run without a test file adopts the first one
        neutral_names |= {"test", "format", "encoding"}
    if stored.get("root", "") is None:  # a local copy of a dataset that the run downloaded
        neutral_names.add("root")
    return {
        name: values[name]
        for name, stored_value in stored.items()
        if name not in neutral_names and values.get(name, stored_value) != stored_value and not _has_moved(stored_value)
    }


def _has_moved(value: Any) -> bool:
    """Return whether `value` is an absolute path that no longer exists."""
    return isinstance(value, str) and Path(value).is_absolute() and not Path(value).exists()


def _has_same_examples(directory: Path, records: Sequence[Record]) -> bool:
    """Return whether the run's stored predictions are for the examples and gold labels of `records`."""

    def get_key(record: Record) -> list[Any]:
        return [record["text"], record["gold"], *(record[role]["text"] for role in ("subject", "object"))]

    try:
        with (directory / f"{_RUN_RESULT_NAME}-predictions.jsonl").open(encoding="utf-8") as file:
            return [get_key(json.loads(line)) for line in file] == [get_key(record) for record in records]
    except (OSError, ValueError, LookupError, TypeError):
        return False
