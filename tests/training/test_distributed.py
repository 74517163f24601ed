"""Real processes on the CPU, joined by gloo on the loopback interface."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path

import pytest
import torch
from training.processes import (
    CPU_OPTIONS,
    FIT_ARGV,
    TIMEOUT_SECONDS,
    assert_same_run,
    assert_same_weights,
    find_free_port,
    get_loopback_environment,
    run_two_ranks,
    send_signal_at_step,
)

from relzoo.data.sample import SAMPLE_DIRECTORY

RECORDER_OPTION = "--trainer.callbacks+=training.processes.RankRecorder"


def load_rank_records(directory):
    return [torch.load(directory / f"record-{rank}.pt", weights_only=True) for rank in (0, 1)]


def assert_success(results):
    assert [result.status for result in results] == [0, 0], results
    return results


def start_module(*argv):
    env = (
        os.environ
        | get_loopback_environment()
        | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])}
    )
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-m", *map(str, argv)], env=env, **output)


@pytest.fixture(scope="module")
def two_rank_run(build_shared_directory):
    """A run that launched its second rank. The output of both is in `log.txt`."""

    def create(directory):
        options = [
            "--trainer.devices=2",
            "--trainer.strategy=ddp",
            RECORDER_OPTION,
            "--trainer.default_root_dir",
            directory,
        ]
        process = start_module("relzoo", *FIT_ARGV, *options)
        (directory / "log.txt").write_text(text := process.communicate(timeout=TIMEOUT_SECONDS)[0])
        assert process.returncode == 0, text

    return build_shared_directory("pair", create)


def test_only_rank_zero_logs_and_no_rank_warns(two_rank_run):
    lines = (two_rank_run / "log.txt").read_text().splitlines()
    assert [line.split()[0] for line in lines if "Gloo" not in line] == ["FCGCN:", *["Epoch"] * 4, "Best"]


def test_batches_are_sharded_evenly_and_reshuffled_each_epoch(two_rank_run):
    first, second = (record["epochs"] for record in load_rank_records(two_rank_run))
    for epoch in range(4):
        assert len(first[epoch]) == len(second[epoch]) == 3
        assert sorted(chain(*first[epoch], *second[epoch])) == list(range(342))
    assert len({frozenset(map(frozenset, batches)) for batches in first.values()}) == 4


def test_two_nodes_under_torchrun_equal_two_processes_of_one_node(two_rank_run, tmp_path):
    launch = ["torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1", f"--master-port={find_free_port()}"]
    fit = ["-m", "relzoo", *FIT_ARGV, "--trainer.num_nodes=2", "--trainer.default_root_dir", tmp_path]
    nodes = [start_module(*launch, "--local-addr=127.0.0.1", f"--node-rank={rank}", *fit) for rank in (0, 1)]
    texts = [node.communicate(timeout=TIMEOUT_SECONDS)[0] for node in nodes]
    assert [node.returncode for node in nodes] == [0, 0], texts
    assert_same_run(tmp_path, two_rank_run)


def test_torchrun_without_the_trainers_options_is_rejected(cli, monkeypatch):
    for name, value in {"TORCHELASTIC_RUN_ID": "none", "WORLD_SIZE": "2", "RANK": "0", "LOCAL_RANK": "0"}.items():
        monkeypatch.setenv(name, value)
    assert "Set --trainer.num_nodes" in cli(*FIT_ARGV).err


def test_row_wise_updates_keep_ranks_synchronized(two_rank_run, tmp_path):
    """Each process's batch has different words, and so different rows in its sparse gradient."""
    (vectors := tmp_path / "vectors.txt").write_text("the 1 0 0\na 0 1 0\nzebra 0 0 1\n")
    common_options = [*CPU_OPTIONS, RECORDER_OPTION, "--trainer.max_epochs=2", "--data.batch_size=60"]
    commands = {
        "sgd": [*FIT_ARGV, "--recipe=paper"],
        "adadelta": [
            *FIT_ARGV,
            "--model.optimizer=adadelta",
            "--model.max_norm=1",
            "--trainer.accumulate_grad_batches=2",
        ],
        "frozen-rows": [*FIT_ARGV, "--model.vectors", vectors],
        "two-lookups": ["fit", "--preset=entity-pair-gru/sample", "--model.word_size=8", "--model.hidden_size=4"],
        "hashed": ["fit", "--preset=logistic/sample", "--model.buckets=512"],
    }
    runs = [[*argv, *common_options, "--trainer.default_root_dir", tmp_path / name] for name, argv in commands.items()]
    assert_success(run_two_ranks(tmp_path, *runs))
    for directory in (two_rank_run, *(tmp_path / name for name in commands)):
        first, second = load_rank_records(directory)
        assert_same_weights(first["last"], second["last"])
        tables = [name for name, value in first["last"].items() if name.endswith("weight") and len(value) > 2]
        largest = max(tables, key=lambda name: len(first["last"][name]))
        assert not torch.equal(first["first"][largest], first["last"][largest]), directory


def test_an_odd_test_set_scores_the_same_with_one_and_two_processes(completed_run, tmp_path, cli):
    test = [
        "test",
        "--ckpt_path",
        completed_run,
        *CPU_OPTIONS,
        "--data.eval_batch_size=17",
        "--trainer.default_root_dir",
    ]
    assert cli(*test, tmp_path / "one").status == 0
    assert_success(run_two_ranks(tmp_path, [*test, tmp_path / "two"]))
    one, two = (json.loads((tmp_path / name / "test.json").read_text()) for name in ("one", "two"))
    assert one.pop("loss") == pytest.approx(two.pop("loss"), rel=1e-5)
    assert one == two
    assert sum(chain(*two["confusion"]["counts"])) == 69
    one, two = ((tmp_path / name / "test-predictions.jsonl").read_text().splitlines() for name in ("one", "two"))
    for expected, actual in zip(map(json.loads, one), map(json.loads, two), strict=True):
        assert actual == expected | {"score": pytest.approx(expected["score"], abs=1e-5)}


def stop_rank(rank, signal_number):
    if os.environ["LOCAL_RANK"] == rank:
        send_signal_at_step(8, signal_number)


@pytest.mark.parametrize(("rank", "signal_number"), [("0", signal.SIGTERM), ("1", signal.SIGKILL)])
def test_run_that_loses_a_rank_stops_and_resumes_exactly(two_rank_run, tmp_path, rank, signal_number):
    run = tmp_path / "run"
    results = run_two_ranks(
        tmp_path, [*FIT_ARGV, "--trainer.default_root_dir", run], prepare=partial(stop_rank, rank, signal_number)
    )
    survivor = results[1 - int(rank)]
    assert survivor.status == 1
    assert "lost its connection to another rank" in survivor.text
    assert not any("Traceback" in result.text for result in results)
    assert_success(run_two_ranks(tmp_path, ["fit", "--ckpt_path", run / "last.ckpt"]))
    assert_same_run(run, two_rank_run)


def test_processes_with_different_files_are_rejected(tmp_path):
    lines = (SAMPLE_DIRECTORY / "val.jsonl").read_text().splitlines(keepends=True)
    for rank, rows in enumerate((lines, lines[::-1])):
        (tmp_path / f"{rank}.jsonl").write_text("".join(rows))
    files = ["--preset=fcgcn/files", "--data.train", tmp_path / "{rank}.jsonl", "--model.vectors=random"]
    for result in run_two_ranks(tmp_path, [*FIT_ARGV, *files, "--trainer.default_root_dir", tmp_path / "run"]):
        assert result.status == 1
        assert "Give every node the same files" in result.text


def print_parsed_sentences():
    from relzoo.text.parsers import Parser

    def run(self, sentences, run=Parser.run):
        print(*(f"parsed {' '.join(argv)}" for argv in sentences), sep="\n", flush=True)
        return run(self, sentences)

    Parser.run = run


def test_one_process_parses_while_the_other_waits(tmp_path, tiny_stanza, monkeypatch):
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "cache"))
    rows = [f"The <e1>cat</e1> saw {n} <e2>birds</e2>.,{'ab'[n % 2]}\n" for n in range(20)]
    (train := tmp_path / "train.csv").write_text("".join(["text,label\n", *rows]))
    files = ["--preset=fcgcn/files", "--data.train", train, "--data.val", train, "--data.parser", tiny_stanza]
    fit = [
        *FIT_ARGV,
        *files,
        "--model.vectors=random",
        "--trainer.max_epochs=1",
        "--trainer.default_root_dir",
        tmp_path,
    ]
    results = assert_success(run_two_ranks(tmp_path, fit, prepare=print_parsed_sentences))
    parsed = [Counter(line for line in result.text.splitlines() if line.startswith("parsed ")) for result in results]
    assert sorted(list(counts.values()) for counts in parsed) == [[], [1] * 20]
