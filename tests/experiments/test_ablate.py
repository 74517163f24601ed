import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import relzoo
from relzoo import RelzooError
from relzoo.experiments import Study, ablate, compare, report
from relzoo.experiments.pool import make_worker_environment
from relzoo.experiments.run_result import read_result
from relzoo.experiments.study_directory import lock_directory
from relzoo.scoring import Scorer


@pytest.fixture
def make_command(custom_model, tiny_options):
    """Return a function that writes a study over the custom model's `behaviors`, and returns its command line."""

    def write_study(*behaviors):
        study = {
            "preset": "fcgcn/sample",
            "settings": {"model": "custom_models.Configurable"},
            "grid": {"model.behavior": behaviors},
        }
        Path("study.yaml").write_text(json.dumps(study))
        return ["ablate", "study.yaml", "--out=out", "--seeds=1", "--trainer.max_epochs=2", *tiny_options]

    return write_study


@pytest.fixture
def run_study(tiny_options):
    def run_single_variant(out, *options, **arguments):
        study = Study(preset="fcgcn/sample", variants={"only": {}}, seeds=1)
        return ablate(study, out, options=[*tiny_options, "--trainer.max_epochs=1", *options], jobs=0, **arguments)

    return run_single_variant


def get_checkpoint_times(directory):
    return {path: path.stat().st_mtime_ns for path in Path(directory).glob("*/seed-*/**/*.ckpt")}


def is_unlocked(directory):
    try:
        with lock_directory(directory):
            return True
    except RelzooError:
        return False


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_study_survives_a_worker_crash_and_resumes_after_a_kill(cli, make_command):
    command = make_command("normal", "block", "exit")
    parallel_command = [sys.executable, "-m", "relzoo", *command, "--jobs=2"]
    command += ["--jobs=0", "--only", "behavior=normal", "behavior=block"]
    with subprocess.Popen(parallel_command, stderr=subprocess.PIPE, text=True) as process:
        try:
            crash_line = next(line for line in process.stderr if line.startswith("[2/3]"))
            wait_until(Path("blocked").exists)
            concurrent = cli(*command)
        finally:
            process.kill()
    assert "behavior=exit/seed-0  failed: its process exited with status 9" in crash_line
    assert "Epoch 2/2" in Path("out/behavior=normal/seed-0/log.txt").read_text()
    assert "another study is training" in concurrent.err
    wait_until(lambda: is_unlocked(Path("out/behavior=block/seed-0")))  # the worker exits with its parent
    finished = {path: modified for path, modified in get_checkpoint_times("out").items() if "normal" in str(path)}

    result = cli(*command)
    assert result.status == 0
    assert len(finished) == 2
    assert get_checkpoint_times("out").items() >= finished.items()
    assert "Epoch 2/2" in result.err
    assert "Epoch 1/2" not in result.err
    resumed, uninterrupted = (read_result(Path(f"out/behavior={name}/seed-0")) for name in ("block", "normal"))
    assert resumed.records == uninterrupted.records


def test_failed_run_does_not_stop_the_others(cli, make_command):
    result = cli(*make_command("raise", "normal"), "--jobs=0")
    assert result.status == 1
    assert result.err.endswith("The same command retries them. behavior=raise/seed-0: KeyError: 'a bug'\n")
    results = json.loads(Path("out/results.json").read_text())
    assert (results["base"], results["missing"]) == ("behavior=normal", ["behavior=raise/seed-0"])


def test_edited_custom_class_is_retrained(cli, make_command, custom_model):
    cli(*make_command("normal"), "--jobs=0")
    custom_model.write_text(custom_model.read_text().replace("600", "60"))
    result = cli(*make_command("normal"), "--jobs=0")
    assert "the code of your class differs" in result.err
    assert "Epoch 1/2" in result.err


def test_only_runs_with_the_same_settings_are_reused(run_study, tmp_path):
    run_study(tmp_path)
    original_times = get_checkpoint_times(tmp_path)
    results = run_study(tmp_path, "--model.heads=3", seeds=2)  # the default value
    assert get_checkpoint_times(tmp_path).items() > original_times.items()
    assert len(results["variants"][0]["folders"]) == 2

    results = run_study(tmp_path, "--model.heads=2")
    assert len(results["variants"][0]["folders"]) == 1
    assert relzoo.load(tmp_path / "only/seed-0").model.hparams.heads == 2
    assert len(list(tmp_path.glob("_replaced/*/only/seed-*/best.ckpt"))) == 2


def test_edited_vectors_file_is_retrained(run_study, tmp_path):
    vectors_path, out = tmp_path / "vectors.txt", tmp_path / "out"
    for content, replaced_count in [("the 1 2", 0), ("the 1 2", 0), ("the 3 4", 1)]:
        vectors_path.write_text(content)
        run_study(out, f"--model.vectors={vectors_path}")
        assert len(list(out.glob("_replaced/*/only/seed-0"))) == replaced_count


def test_missing_option_is_not_treated_as_off(run_study, tmp_path):
    run_study(tmp_path, "--model.rdrop=0")
    content = json.loads((settings_path := tmp_path / "only/seed-0/settings.json").read_bytes())
    del content["settings"]["model.rdrop"]
    settings_path.write_text(json.dumps(content))
    run_study(tmp_path, "--model.rdrop=0")
    assert (tmp_path / "_replaced").exists()


def test_study_of_format_1_keeps_its_recipe_for_new_seeds(tmp_path):
    fixtures = Path(__file__).parents[1] / "stored/v1"
    out = shutil.copytree(fixtures / "study", tmp_path / "study")
    ablate(fixtures / "study.yaml", out, jobs=0)  # rewrites study.json in the current format
    results = ablate(fixtures / "study.yaml", out, seeds=3, only=["full"], jobs=0)
    assert {path.parent.name for path in get_checkpoint_times(out)} == {"seed-2"}
    assert len(results["variants"][0]["folders"]) == 3
    assert relzoo.load(out / "full/seed-2").model.hparams.wordnet_size == 0


def test_later_commands_in_a_run_directory_do_not_change_the_report(cli, run_study, tmp_path, sample_copy):
    options = ["--data.batch_size=32", "--model.lr=0.03", "--model.schedule=constant"]
    expected = run_study(out := tmp_path / "out", *options)
    run = out / "only/seed-0"
    original_scores = (run / "test.json").read_bytes()
    assert (
        cli("test", "--ckpt_path", run / "best.ckpt", "--data=files", "--data.test", sample_copy / "val.jsonl").status
        == 0
    )
    assert cli("fit", "--ckpt_path", run / "last.ckpt", "--trainer.max_epochs=5").status == 0
    assert cli("test", "--ckpt_path", run / "best.ckpt").status == 0
    assert (run / "test.json").read_bytes() != original_scores
    assert run_study(out, *options) == report(out) == expected


def test_manual_test_of_an_unfinished_run_is_not_reported(cli, run_study, tmp_path):
    run_study(tmp_path)
    (tmp_path / "only/seed-0/result.json").unlink()
    assert (tmp_path / "only/seed-0/test.json").exists()
    assert "is finished" in cli("report", tmp_path).err


def test_data_is_identified_by_content_and_not_by_path(run_study, tmp_path, sample_copy):
    def train_on(directory):
        files = [f"--data.{split}={directory / f'{split}.jsonl'}" for split in ("train", "val", "test")]
        run_study(tmp_path / "out", *files, dataset="files")
        return get_checkpoint_times(tmp_path / "out")

    original_times, copy = train_on(sample_copy), shutil.copytree(sample_copy, tmp_path / "copy")
    assert train_on(copy) == original_times
    (copy / "train.jsonl").write_bytes(b"".join((copy / "train.jsonl").read_bytes().splitlines(True)[1:]))
    assert train_on(copy) != original_times


def test_run_without_last_checkpoint_restarts(run_study, tmp_path):
    expected = run_study(tmp_path)
    for filename in ("last.ckpt", "result.json"):
        (tmp_path / "only/seed-0" / filename).unlink()
    assert run_study(tmp_path) == expected


def test_folds_predict_each_example_once_without_validation_or_a_test_file(cli, run_study, tmp_path, sample_copy):
    files = [f"--data.{split}={sample_copy / f'{split}.jsonl'}" for split in ("train", "val")]
    out, options = tmp_path / "out", [*files, "--trainer.max_epochs=2"]
    (row,) = run_study(out, *options, dataset="files", folds=3)["variants"]

    result = read_result(run := out / "only/seed-0")
    examples = [*relzoo.read(sample_copy / "train.jsonl"), *relzoo.read(sample_copy / "val.jsonl")]
    assert sorted(record["text"] for record in result.records) == sorted(example.text for example in examples)
    gold, predicted = ([record[key] for record in result.records] for key in ("gold", "label"))
    scorer = Scorer(sorted({*gold, *predicted}), row["negative"], row["metric"])
    assert row["test_f1"]["mean"] == pytest.approx(scorer.f1(scorer.confusion(gold, predicted)))
    for fold in range(3):
        curves = read_result(run / f"fold-{fold}").curves
        assert (len(curves["train_loss"]), curves["val_f1"]) == (2, [])
    assert "Out-of-fold F1" in (out / "results.md").read_text(encoding="utf-8")
    assert compare(out / "only", run).examples == len(examples)

    original_times = get_checkpoint_times(out)
    (run / "result.json").unlink()  # as after a kill between two folds
    assert "no tested run" in cli("compare", run, run).err
    assert run_study(out, *options, dataset="files", folds=3)["variants"] == [row]
    assert get_checkpoint_times(out) == original_times


def test_shards_cover_the_study_and_merge(run_study, tmp_path):
    shards = [tmp_path / name for name in "abc"]
    for number, shard in enumerate(shards, 1):
        run_study(shard, seeds=[3, 7], share=(number, 3))
    (row,) = report(*shards)["variants"]
    assert row["folders"] == [str(tmp_path / "a/only/seed-3"), str(tmp_path / "b/only/seed-7")]
    assert row["curves"]["train_loss"][0]["low"] < row["curves"]["train_loss"][0]["high"]


def test_directory_of_another_study_is_rejected(cli, tmp_path):
    (tmp_path / "study.json").write_text('{"name": "other"}')
    assert "contains the study other" in cli("ablate", "fcgcn-masking", "--dataset=sample", "--out", tmp_path).err


@pytest.mark.parametrize(("visible", "expected"), [("4,6", ["4", "6", "4"]), ("5", ["5", "5", "5"])])
def test_workers_are_assigned_to_gpus_round_robin(monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    environments = [make_worker_environment(index, 3, len(set(expected))) for index in range(3)]
    assert [environment["CUDA_VISIBLE_DEVICES"] for environment in environments] == expected
