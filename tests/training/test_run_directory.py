"""`fit`, `validate` and `test`: the run directory, the record, and the errors that stop a run."""

import json
import os
import platform
import shutil
from functools import partial

import pytest
import torch
import yaml
from filelock import FileLock
from training.processes import (
    FIT_ARGV,
    CommandProcess,
    assert_same_run,
    drop_root_capabilities,
    limit_file_size,
    load_state_dict,
)

import relzoo
from relzoo.data import Sample
from relzoo.data.sample import SAMPLE_DIRECTORY
from relzoo.training import train


def read_run_record(directory):
    return json.loads((directory / "run.json").read_text())


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.name != ".lock"}


def test_fit_prints_a_summary_its_epochs_and_the_result_and_no_warning(uninterrupted_run):
    lines = (uninterrupted_run / "log.txt").read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["FCGCN:", *["Epoch"] * 4, "Best"]
    assert set(read_files(uninterrupted_run)) == {
        "best.ckpt",
        "last.ckpt",
        "config.yaml",
        "metrics.csv",
        "run.json",
        "log.txt",
    }


def test_the_config_repeats_the_run_bit_for_bit_and_another_seed_does_not(uninterrupted_run, tmp_path, cli):
    repeat_argv = ["fit", "--config", uninterrupted_run / "config.yaml", "--trainer.default_root_dir"]
    assert cli(*repeat_argv, tmp_path / "same").status == 0
    assert_same_run(tmp_path / "same", uninterrupted_run)
    assert cli(*repeat_argv, tmp_path / "other", "--seed_everything=1").status == 0
    assert (tmp_path / "other/metrics.csv").read_text() != (uninterrupted_run / "metrics.csv").read_text()


def test_a_run_that_parses_equals_one_that_finds_the_parses_cached(tmp_path, tiny_stanza, cli, monkeypatch):
    """Starting Stanza draws random numbers."""
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "cache"))
    (train := tmp_path / "train.csv").write_text("text,label\n<e1>A</e1> b <e2>c</e2>,x\n<e1>D</e1> <e2>e</e2>,y\n")
    files = ["--preset=fcgcn/files", "--data.train", train, "--data.parser", tiny_stanza, "--model.vectors=random"]
    for name in ("cold", "warm"):
        assert (
            cli(*FIT_ARGV, *files, "--trainer.max_epochs=1", "--trainer.default_root_dir", tmp_path / name).status == 0
        )
    assert_same_run(tmp_path / "cold", tmp_path / "warm")


def test_a_run_records_what_it_read(uninterrupted_run, tmp_path, cli):
    first = read_run_record(uninterrupted_run)
    assert first["data"]["train"] == {"examples": 342, "sha256": Sample().checksum("train")}
    assert first["vectors"] == {"source": "random", "sha256": None}
    assert first["parser"]["name"] == "stanza"
    assert first["parser"]["version"].startswith("stanza 1.")
    versions = first["starts"][0]["versions"]
    assert (versions["torch"], versions["python"]) == (torch.__version__, platform.python_version())

    vectors, checksums = tmp_path / "vectors.txt", set()
    for value in (1, 2):
        vectors.write_text(f"the {value} 0 0\n")
        run = tmp_path / str(value)
        assert (
            cli(
                *FIT_ARGV, "--model.vectors", vectors, "--trainer.max_steps=1", "--trainer.default_root_dir", run
            ).status
            == 0
        )
        assert read_run_record(run)["vectors"]["source"] == str(vectors)
        checksums.add(read_run_record(run)["vectors"]["sha256"])
    assert len(checksums) == 2


def test_validate_gives_the_best_epochs_score_and_test_writes_its_files(completed_run, cli):
    best = (completed_run / "log.txt").read_text().partition("Best validation F1: ")[2].partition(",")[0]
    assert best in cli("validate", "--ckpt_path", completed_run / "best.ckpt", "--trainer.precision=32-true").out
    assert (
        cli("test", "--ckpt_path", completed_run, "--trainer.limit_test_batches=1", "--data.eval_batch_size=9").status
        == 0
    )
    assert not (completed_run / "test.json").exists()

    assert cli("test", "--ckpt_path", completed_run / "best.ckpt").status == 0
    scored = cli("score", SAMPLE_DIRECTORY / "test.jsonl", completed_run / "test-predictions.jsonl", "--json")
    f1 = json.loads((completed_run / "test.json").read_text())["f1"]
    assert f1 == pytest.approx(json.loads(scored.out)["official"]["f1"], abs=0.01)


def test_print_config_shows_the_preset_with_overrides(cli):
    config = yaml.safe_load(cli("fit", "--preset=fcgcn/tacred", "--recipe=paper", "--model.lr=7", "--print_config").out)
    assert (config["model"]["init_args"]["lr"], config["model"]["init_args"]["optimizer"]) == (7, "sgd")


@pytest.mark.parametrize("removed", [[], ["last.ckpt"]])
def test_directory_of_another_run_is_not_modified(completed_run, cli, removed):
    for name in removed:
        (completed_run / name).unlink()
    before, result = read_files(completed_run), cli(*FIT_ARGV, "--trainer.default_root_dir", completed_run)
    assert result.status == 1
    assert ("resume with" in result.err) == (not removed)
    assert read_files(completed_run) == before


def test_user_config_yaml_is_not_modified(uninterrupted_run, tmp_path, cli):
    (tmp_path / "config.yaml").write_text("mine: 1")
    assert (
        "contains a config.yaml"
        in cli("fit", "--ckpt_path", shutil.copy(uninterrupted_run / "last.ckpt", tmp_path)).err
    )
    assert (tmp_path / "config.yaml").read_text() == "mine: 1"


def test_two_runs_do_not_share_a_directory(completed_run, cli):
    with FileLock(completed_run / ".lock"):
        assert "another run is training" in cli("fit", "--ckpt_path", completed_run / "last.ckpt").err


def test_fast_dev_run_leaves_the_directory_reusable(tmp_path, cli):
    for option in ("--trainer.fast_dev_run=1", "--trainer.max_steps=1"):
        assert cli(*FIT_ARGV, option, "--trainer.default_root_dir", tmp_path).status == 0


def test_a_full_disk_is_one_message_and_the_checkpoints_survive(completed_run, tmp_path, cli):
    resume = ["fit", "--ckpt_path", completed_run / "last.ckpt", "--trainer.max_epochs=5"]
    before = read_files(completed_run)
    result = CommandProcess(
        tmp_path / "log", resume, prepare=partial(limit_file_size, len(before["best.ckpt"]) // 2)
    ).wait()
    assert result.status == 1
    assert "Traceback" not in result.text
    assert result.text.endswith(".ckpt (File too large). Free some space, or choose another directory\n")
    after = read_files(completed_run)
    assert after.keys() == before.keys()
    assert (after["best.ckpt"], after["last.ckpt"]) == (before["best.ckpt"], before["last.ckpt"])
    assert cli(*resume).status == 0


@pytest.mark.parametrize("command", ["fit", "test"])
def test_a_read_only_directory_gives_one_message(completed_run, tmp_path, command):
    before = read_files(completed_run)
    completed_run.chmod(0o555)
    argv = [command, "--ckpt_path", completed_run / "last.ckpt", "--trainer.max_epochs=5"]
    result = CommandProcess(tmp_path / "log", argv, prepare=drop_root_capabilities).wait()
    completed_run.chmod(0o755)
    assert result.status == 1
    assert "Traceback" not in result.text
    assert "Make the directory writable" in result.text
    assert read_files(completed_run) == before


@pytest.mark.parametrize(("batches", "subject"), [(6, "the loss"), (1, "the model")])
def test_nan_stops_the_run_before_it_is_saved(tmp_path, cli, batches, subject):
    options = ["--model.lr=1e30", f"--data.batch_size={342 // batches}"]
    result = cli(*FIT_ARGV, *options, "--trainer.default_root_dir", tmp_path)
    assert result.status == 1
    assert f"{subject} became NaN or infinite in epoch 1" in result.err
    assert not list(tmp_path.glob("*.ckpt"))


def test_best_ckpt_alone_predicts_without_the_vectors_or_the_cache(tmp_path, cli, monkeypatch):
    (vectors := tmp_path / "vectors.txt").write_text("the 1 0 0\nzebra 0 1 0\n")
    options = ["--preset=cnn/sample", "--model.vectors", vectors, "--trainer.max_epochs=1"]
    assert cli("fit", *options, "--trainer.default_root_dir", tmp_path / "run").status == 0
    text = ["The <e1>zebra</e1> came from a <e2>spark</e2>."]
    expected = relzoo.load(tmp_path / "run").predict(text)
    moved_path = (tmp_path / "run/best.ckpt").rename(tmp_path / "alone.ckpt")
    shutil.rmtree(tmp_path / "run")
    vectors.unlink()
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "empty"))
    assert relzoo.load(moved_path).predict(text) == expected
    assert "zebra" in load_state_dict(moved_path)["_extra_state"]


def test_checkpoints_are_synced_to_disk(tmp_path, monkeypatch):
    synced_files = set()
    monkeypatch.setattr(os, "fsync", lambda fd: synced_files.add((os.fstat(fd).st_ino, os.fstat(fd).st_size)))
    train("cnn/sample", {"model.filters": 4, "model.word_size": 4, "trainer.max_epochs": 1}, output_directory=tmp_path)
    for name in ("best.ckpt", "last.ckpt"):
        assert ((tmp_path / name).stat().st_ino, (tmp_path / name).stat().st_size) in synced_files
