"""Real offline W&B runs, read back from their files."""

import csv
import json
import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import pytest
import wandb
import yaml
from wandb.proto.wandb_internal_pb2 import Record

SENTENCE = b"An electron microscope allows biologists"  # of the sample's test set
BLOCK_SIZE = 32_768


pytestmark = pytest.mark.usefixtures("isolate_wandb")


def read_records(path):
    """Parse LevelDB's log format, in which a record is split into chunks that do not cross a block boundary."""
    data, offset, record = path.read_bytes(), 7, b""
    while offset < len(data):
        if (remaining := BLOCK_SIZE - offset % BLOCK_SIZE) < 7:
            offset += remaining
            continue
        _, length, chunk_type = struct.unpack_from("<IHB", data, offset)
        record, offset = record + data[offset + 7 : offset + 7 + length], offset + 7 + length
        if chunk_type in (1, 4):
            yield Record.FromString(record)
            record = b""


def read_wandb_log(directory):
    """Return everything that was logged to the W&B runs in `directory`."""
    wandb.teardown()

    def parse_items(items):
        return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}

    log = SimpleNamespace(starts=[], config={}, summary={}, history=[], tables={})
    for record in (
        record for path in sorted(directory.glob("wandb/offline-run-*/*.wandb")) for record in read_records(path)
    ):
        log.starts += [record.run] if record.HasField("run") else []
        log.config |= parse_items(record.config.update)
        log.summary |= parse_items(record.summary.update)
        log.history.append(parse_items(record.history.item))
    for path in directory.glob("wandb/offline-run-*/files/media/table/**/*.table.json"):
        table = json.loads(path.read_text())
        name = f"{path.parent.name}/{path.name.split('_')[0]}"
        log.tables[name] = [dict(zip(table["columns"], row)) for row in table["data"]]
    return log


def contains_test_sentence(directory):
    return any(SENTENCE in path.read_bytes() for path in directory.glob("wandb/offline-run-*/**/*") if path.is_file())


def test_study_logs_one_run_for_each_variant_and_seed(cli, tiny_options, tmp_path):
    options = ["--dataset=sample", "--seeds=1", "--jobs=0", "--trainer.max_epochs=2", "--wandb=demo"]
    assert cli("ablate", "fcgcn-masking", "--out", tmp_path, *options, *tiny_options).status == 0
    other, log = read_wandb_log(tmp_path / "unmasked/seed-0"), read_wandb_log(directory := tmp_path / "masked/seed-0")
    (run,) = log.starts
    assert run.run_id != other.starts[0].run_id
    assert (run.project, run.run_group, run.display_name) == ("demo", "fcgcn-masking", "masked/seed-0")
    assert log.config.items() >= {"data.mask_entities": True, "model.heads": 3, "seed_everything": 0}.items()

    epochs = list(csv.DictReader((directory / "metrics.csv").read_text().splitlines()))
    for name in ("val_f1", "train_loss"):
        logged = {row["epoch"]: row[name] for row in log.history if name in row}
        assert logged == pytest.approx({int(row["epoch"]): float(row[name]) for row in epochs})
    test = json.loads((directory / "test.json").read_text())
    assert log.summary["test_f1"] == log.tables["test/summary"][0]["f1"] == test["f1"]
    assert {row.pop("relation"): row for row in log.tables["test/relations"]} == test["relations"]
    assert [row["nPredictions"] for row in log.tables["test/confusion"]] == sum(test["confusion"]["counts"], [])  # noqa: RUF017
    expected = {"variant": "masked", "test_f1": test["f1"], "recall": test["official"]["recall"], "p_holm": None}
    assert read_wandb_log(tmp_path).tables["table/results"][1].items() >= expected.items()
    assert not contains_test_sentence(directory)


def test_search_logs_each_trial_and_a_summary(cli, tiny_options, tmp_path):
    (study := tmp_path / "rates.yaml").write_text("{preset: fcgcn/sample, search: {model.lr: [0.01, 0.03]}}")
    options = ["--trials=2", "--jobs=0", "--trainer.max_epochs=1", "--wandb=demo"]
    assert cli("tune", study, "--out", tmp_path / "out", *options, *tiny_options).status == 0
    trials = json.loads((tmp_path / "out/tuning.json").read_text())["trials"]
    log = read_wandb_log(tmp_path / "out/trial-1")
    assert (log.starts[0].run_group, log.starts[0].display_name, log.config["model.lr"]) == ("rates", "trial-1", 0.03)
    logged_scores = [row["val_f1"] for row in read_wandb_log(tmp_path / "out").tables["table/trials"]]
    assert logged_scores == [trial["val_f1"] for trial in trials]


def test_resume_and_test_continue_the_run_and_upload_sentences_on_request(cli, tiny_options, tmp_path):
    directory = tmp_path / "run"
    cli(
        "fit",
        "--preset=fcgcn/sample",
        *tiny_options,
        "--trainer.max_epochs=1",
        "--wandb=demo",
        f"--trainer.default_root_dir={directory}",
    )
    first = read_wandb_log(directory).starts[0].run_id
    shutil.rmtree(next(directory.glob("wandb/offline-run-*")))  # a kill leaves it empty
    cli("fit", "--ckpt_path", directory / "last.ckpt", "--trainer.max_epochs=2")
    assert {row["epoch"] for row in read_wandb_log(directory).history if "val_f1" in row} == {0, 1}
    cli("test", "--ckpt_path", directory / "best.ckpt", "--wandb=demo", "--wandb_examples=true")
    log = read_wandb_log(directory)
    assert {run.run_id for run in log.starts} == {first}
    predictions = map(json.loads, (directory / "test-predictions.jsonl").read_text().splitlines())
    misclassified = {record["text"] for record in predictions if record["label"] != record["gold"]}
    assert {row["text"] for row in log.tables["test/errors"]} == misclassified
    assert contains_test_sentence(directory)


def test_without_the_flag_there_is_no_wandb_run(tested_run):
    assert not (tested_run / "wandb").exists()


def test_missing_login_is_explained(cli, server, tmp_path, monkeypatch):
    for name in ("WANDB_MODE", "WANDB_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("WANDB_BASE_URL", server.url)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    result = cli("ablate", "zoo", "--out", tmp_path, "--dataset=sample", "--wandb=demo")
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "wandb login" in result.err


def test_sweep_example_logs_its_metric_to_the_agent_run(cli, tiny_options, tmp_path, monkeypatch):
    sweep = yaml.safe_load((Path(__file__).parents[2] / "examples/sweep.yaml").read_text())
    trial = {
        name: space["max"] if "max" in space else space["values"][0] for name, space in sweep["parameters"].items()
    }
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "trial1")
    argv = [argument.replace("semeval", "sample") for argument in sweep["command"] if not argument.startswith("$")]
    argv += [f"--{name}={value}" for name, value in trial.items()]
    assert cli(*argv, *tiny_options, "--trainer.max_epochs=1", "--trainer.default_root_dir", tmp_path).status == 0
    log = read_wandb_log(tmp_path)
    assert (log.starts[0].run_id, log.starts[0].sweep_id) == ("trial1", "sweep1")
    assert log.config.items() >= trial.items()
    assert [log.summary[sweep["metric"]["name"]]] == [row["val_f1"] for row in log.history if "val_f1" in row]
