"""The number of processes under SLURM. The tests set the variables that `sbatch` and `srun` set."""

import json

import pytest
from training.processes import FIT_ARGV, assert_same_run, find_free_port, get_loopback_environment, run_two_ranks


def set_slurm_environment(monkeypatch, **variables):
    defaults = {"JOB_NAME": "job", "JOB_ID": 1, "PROCID": 0, "LOCALID": 0, "NODEID": 0, "NNODES": 1}
    for name, value in (defaults | variables).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    for name, value in (get_loopback_environment() | {"MASTER_PORT": str(find_free_port())}).items():
        monkeypatch.setenv(name, value)


def test_job_with_one_task_trains_on_every_device(tmp_path, monkeypatch):
    set_slurm_environment(monkeypatch, NTASKS=1)
    results = run_two_ranks(tmp_path, [*FIT_ARGV, "--trainer.max_epochs=1", "--trainer.default_root_dir", tmp_path])
    assert [result.status for result in results] == [0, 0], results
    assert json.loads((tmp_path / "run.json").read_text())["starts"][0]["processes"] == 2


def test_one_device_trains_in_a_job_with_several_tasks(uninterrupted_run, tmp_path, monkeypatch, cli):
    set_slurm_environment(monkeypatch, NTASKS=4)
    assert cli(*FIT_ARGV, "--trainer.default_root_dir", tmp_path).status == 0
    assert_same_run(tmp_path, uninterrupted_run)


@pytest.mark.parametrize(
    ("variables", "option"),
    [
        ({"NTASKS": 4}, "--trainer.devices=4"),
        ({"NTASKS": 4, "NTASKS_PER_NODE": 4}, "--trainer.devices=2"),
        ({"NTASKS": 1}, "--trainer.num_nodes=2"),
    ],
)
def test_task_count_that_differs_from_the_options_is_rejected(tmp_path, monkeypatch, cli, variables, option):
    set_slurm_environment(monkeypatch, **variables)
    result = cli(*FIT_ARGV, option, "--trainer.default_root_dir", tmp_path)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "--ntasks-per-node" in result.err
