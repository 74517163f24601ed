"""The logs of real offline W&B runs across a resume and a test."""

import json

import pytest
import wandb
from training.processes import FIT_ARGV

from relzoo.integrations.wandb_logging import read_log_records

pytestmark = pytest.mark.usefixtures("isolate_wandb")


def list_logs(run):
    wandb.teardown()  # flushes the logs
    return sorted(run.glob("wandb/offline-run-*/*.wandb"), key=lambda path: path.stat().st_mtime_ns)


def read_records(run):
    return [record for path in list_logs(run) for record in read_log_records(path)]


def parse_items(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def list_logged_epochs(run, metric):
    rows = (parse_items(record.history.item) for record in read_records(run))
    return sorted(row["epoch"] for row in rows if metric in row)


def test_each_epoch_is_logged_once_and_later_commands_append(tmp_path, cli):
    run = tmp_path / "run"
    assert cli(*FIT_ARGV, "--trainer.max_epochs=2", "--wandb=demo", "--trainer.default_root_dir", run).status == 0
    (path,) = list_logs(run)
    # A killed process leaves a log that ends inside a record: here, the first record of the second epoch.
    payloads = [record.history.SerializeToString() for record in read_log_records(path) if record.history.item]
    path.write_bytes(path.read_bytes().partition(payloads[2])[0])
    assert list_logged_epochs(run, "val_f1") == [0]

    assert cli("fit", "--ckpt_path", run / "last.ckpt", "--trainer.max_epochs=3").status == 0
    for checkpoint in ("best.ckpt", "last.ckpt"):
        assert cli("test", "--ckpt_path", run / checkpoint, "--wandb=demo").status == 0
    assert list_logged_epochs(run, "val_f1") == list_logged_epochs(run, "train_loss") == [0, 1, 2]
    records = read_records(run)
    # `wandb sync` appends a log whose run record has `resume`, and replaces the history with any other.
    assert [record.run.resume for record in records if record.HasField("run")] == [False, True, True, True]
    summaries = [parse_items(record.summary.update) for record in records]
    expected_f1 = json.loads((run / "test.json").read_text())["f1"]
    assert [summary["test_f1"] for summary in summaries if "test_f1" in summary] == [expected_f1]
