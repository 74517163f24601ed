"""A later `test` never replaces the run's own `test.json` and `test-predictions.jsonl`."""

import json
import shutil

import pytest
from training.processes import FIT_ARGV

from relzoo.data.sample import SAMPLE_DIRECTORY


def read_results(run):
    return [(run / name).read_text() for name in ("test.json", "test-predictions.jsonl")]


@pytest.fixture
def files_run(tmp_path, cli):
    """A run on `files` that was trained without a test file and then tested on `first.jsonl`."""
    run, test_path = tmp_path / "run", shutil.copy(SAMPLE_DIRECTORY / "test.jsonl", tmp_path / "first.jsonl")
    options = ["--preset=fcgcn/files", "--data.train", SAMPLE_DIRECTORY / "train.jsonl", "--model.vectors=random"]
    assert cli(*FIT_ARGV, *options, "--trainer.max_epochs=1", "--trainer.default_root_dir", run).status == 0
    assert cli("test", "--ckpt_path", run, "--data.test", test_path).status == 0
    return run


def test_other_file_options_or_checkpoint_are_written_under_other_names(files_run, tmp_path, cli):
    expected, first_path = read_results(files_run), tmp_path / "first.jsonl"
    for arguments in (
        [files_run, "--data.test", SAMPLE_DIRECTORY / "val.jsonl"],
        [files_run, "--data.test", first_path, "--data.metric=macro"],
        [files_run / "last.ckpt", "--data.test", first_path],
        [files_run, "--data=sample"],
    ):
        previous_paths = set(files_run.glob("test-*.json"))
        result = cli("test", "--ckpt_path", *arguments)
        assert read_results(files_run) == expected
        (path,) = set(files_run.glob("test-*.json")) - previous_paths
        assert str(path) in result.err
        scored = cli("score", path.with_name(f"{path.stem}-predictions.jsonl"), "--json")
        assert json.loads(scored.out)["official"] == json.loads(path.read_text())["official"]


def test_same_examples_replace_the_result_and_edited_ones_do_not(files_run, tmp_path, cli):
    argv = ["test", "--ckpt_path", files_run, "--data.test", test_path := tmp_path / "first.jsonl"]
    assert cli(*argv, "--data.eval_batch_size=7").status == 0
    assert not list(files_run.glob("test-*.json"))
    expected = read_results(files_run)
    test_path.write_text("".join(test_path.read_text().splitlines(keepends=True)[1:]))
    assert cli(*argv).status == 0
    assert read_results(files_run) == expected


def test_last_checkpoint_does_not_become_the_result_of_an_untested_run(completed_run, tmp_path, cli):
    argv = ["test", "--ckpt_path", completed_run / "last.ckpt"]
    assert cli(*argv).status == 0
    assert not (completed_run / "test.json").exists()
    assert cli(*argv, "--trainer.default_root_dir", tmp_path / "output").status == 0
    assert (tmp_path / "output/test.json").exists()
