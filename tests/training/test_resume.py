"""A run that is interrupted and resumed ends with the same weights and metrics as an uninterrupted one."""

import csv
import json
import shutil
import signal
from functools import partial

import pytest
import torch
from training.processes import FIT_ARGV, CommandProcess, assert_same_run, kill_before_rename, send_signal_at_step

from relzoo.data.sample import SAMPLE_DIRECTORY

STEPS_PER_EPOCH = 6  # with FIT_ARGV


def read_metrics(directory):
    return list(csv.DictReader((directory / "metrics.csv").read_text().splitlines()))


def run_until_stopped(tmp_path, prepare, *options):
    run = tmp_path / "run"
    return run, CommandProcess(
        tmp_path / "log", [*FIT_ARGV, *options, f"--trainer.default_root_dir={run}"], prepare=prepare
    ).wait()


def test_kills_within_an_epoch_and_within_a_save_lose_no_epoch(tmp_path, uninterrupted_run, cli):
    run, result = run_until_stopped(tmp_path, partial(send_signal_at_step, STEPS_PER_EPOCH + 2, signal.SIGKILL))
    assert result.status == -signal.SIGKILL
    assert torch.load(run / "last.ckpt", weights_only=True)["epoch"] == 0

    resume = ["fit", "--ckpt_path", run / "last.ckpt"]
    result = CommandProcess(tmp_path / "log", resume, prepare=partial(kill_before_rename, "last.ckpt", 2)).wait()
    assert result.status == -signal.SIGKILL
    assert torch.load(run / "last.ckpt", weights_only=True)["epoch"] == 1
    assert len(list(run.glob(".*.partial"))) == 1

    assert cli(*resume).status == 0
    assert_same_run(run, uninterrupted_run)
    assert not list(run.glob(".*.partial"))
    assert [start["epoch"] for start in json.loads((run / "run.json").read_text())["starts"]] == [0, 1, 2]


def test_a_run_killed_before_its_first_last_ckpt_starts_again_in_its_directory(tmp_path, uninterrupted_run, cli):
    run, _ = run_until_stopped(tmp_path, partial(kill_before_rename, "last.ckpt", 1))
    assert (run / "best.ckpt").exists()
    assert not (run / "last.ckpt").exists()
    assert cli(*FIT_ARGV, "--trainer.default_root_dir", run).status == 0
    assert_same_run(run, uninterrupted_run)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_logs_the_resume_command(tmp_path, uninterrupted_run, cli, signal_number):
    run, result = run_until_stopped(tmp_path, partial(send_signal_at_step, 2 * STEPS_PER_EPOCH + 3, signal_number))
    assert result.status == 128 + signal_number
    assert "Traceback" not in result.text
    assert cli(*result.text.partition("To resume: relzoo ")[2].split()).status == 0
    assert_same_run(run, uninterrupted_run)


def test_a_signal_in_the_first_epoch_says_to_start_again(tmp_path):
    _, result = run_until_stopped(tmp_path, partial(send_signal_at_step, 1, signal.SIGTERM))
    assert result.text.endswith("run the same command\n")


@pytest.mark.parametrize(
    "options",
    [
        "--recipe=paper --model.lr_grace=0 --trainer.check_val_every_n_epoch=2",
        "--model.schedule=linear --trainer.max_steps=22 --trainer.precision=bf16-mixed",
        "--trainer.accumulate_grad_batches=2 --trainer.val_check_interval=0.5 --trainer.max_epochs=5",
    ],
)
def test_other_schedules_resume_exactly(tmp_path, cli, options):
    run, result = run_until_stopped(tmp_path, partial(kill_before_rename, "metrics.csv", 3), *options.split())
    assert result.status == -signal.SIGKILL
    assert cli("fit", "--ckpt_path", run / "last.ckpt").status == 0
    assert cli(*FIT_ARGV, *options.split(), "--trainer.default_root_dir", tmp_path / "uninterrupted").status == 0
    assert_same_run(run, tmp_path / "uninterrupted")


def test_completed_run_resumes_without_training_and_can_be_extended(completed_run, uninterrupted_run, cli):
    assert cli("test", "--ckpt_path", completed_run).status == 0
    assert cli("fit", "--ckpt_path", completed_run / "last.ckpt").status == 0
    assert_same_run(completed_run, uninterrupted_run)
    assert (completed_run / "test.json").exists()

    (completed_run / "best.ckpt").unlink()
    assert cli("fit", "--ckpt_path", completed_run / "last.ckpt", "--trainer.max_epochs=5").status == 0
    assert read_metrics(completed_run)[:-1] == read_metrics(uninterrupted_run)
    assert torch.load(completed_run / "best.ckpt", weights_only=True)["epoch"] == 4
    assert not (completed_run / "test.json").exists()  # it scored the previous best.ckpt


def test_a_run_that_stopped_early_stays_stopped(tmp_path, cli):
    early_stopping = {
        "class_path": "EarlyStopping",
        "init_args": {"monitor": "val_f1", "patience": 1, "min_delta": 101},
    }
    assert (
        cli(
            *FIT_ARGV, "--trainer.callbacks", json.dumps([early_stopping]), "--trainer.default_root_dir", tmp_path
        ).status
        == 0
    )
    assert cli("fit", "--ckpt_path", tmp_path / "last.ckpt").status == 0
    assert len(read_metrics(tmp_path)) == 2


def test_edited_data_is_not_resumed(tmp_path, cli):
    train, run = shutil.copy(SAMPLE_DIRECTORY / "val.jsonl", tmp_path / "train.jsonl"), tmp_path / "run"
    options = ["--preset=fcgcn/files", f"--data.train={train}", "--model.vectors=random", "--trainer.max_epochs=1"]
    assert cli(*FIT_ARGV, *options, "--trainer.default_root_dir", run).status == 0
    train.write_text("".join(train.read_text().splitlines(keepends=True)[1:]))
    result = cli("fit", "--ckpt_path", run / "last.ckpt", "--trainer.max_epochs=2")
    assert result.status == 1
    assert "not those that the run began with" in result.err
    assert len(read_metrics(run)) == 1


def test_a_checkpoint_does_not_select_the_output_directory(completed_run, tmp_path, cli):
    checkpoint = torch.load(completed_run / "last.ckpt", weights_only=True)
    checkpoint["callbacks"]["RunFolder"]["settings"]["trainer.default_root_dir"] = str(tmp_path / "elsewhere")
    torch.save(checkpoint, completed_run / "last.ckpt")
    assert cli("fit", "--ckpt_path", completed_run / "last.ckpt").status == 0
    assert not (tmp_path / "elsewhere").exists()
