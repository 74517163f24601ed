import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import relzoo
from relzoo.experiments import Study, tune
from relzoo.experiments.run_result import read_curves
from relzoo.experiments.study_directory import lock_directory


def read_results(directory):
    return json.loads(Path(directory, "tuning.json").read_text())


def test_search_prunes_and_best_config_reproduces_its_score_without_the_test_split(
    cli, tiny_options, tmp_path, sample_copy, monkeypatch
):
    monkeypatch.setattr("relzoo.experiments.trials.STARTUP_TRIALS", 1)
    test_bytes = (sample_copy / "test.jsonl").read_bytes()
    (sample_copy / "test.jsonl").write_text("{ not readable")
    files = [f"--data.{split}={sample_copy / f'{split}.jsonl'}" for split in ("train", "val", "test")]
    study = Study("<b>rates</b>", preset="fcgcn/files", search={"model.lr": [0.0001, 0.03]})
    options = [*tiny_options, *files, "--trainer.max_epochs=5", "--data.batch_size=32"]
    results = tune(study, out := tmp_path / "out", trials=3, options=options, jobs=0)

    assert results == read_results(out)
    trials = {trial["options"]["model.lr"]: trial for trial in results["trials"]}
    assert (trials[0.01]["number"], trials[0.0001]["state"]) == (0, "pruned")
    assert len(read_curves(out / f"trial-{trials[0.0001]['number']}")["val_f1"]) == 3
    assert results["best"] == trials[0.03]
    assert results["best"]["val_f1"] > trials[0.01]["val_f1"]
    assert "&lt;b&gt;rates" in (out / "report.html").read_text(encoding="utf-8")
    assert str(sample_copy / "test.jsonl") in (out / "best.yaml").read_text(encoding="utf-8")
    (sample_copy / "test.jsonl").write_bytes(test_bytes)
    assert cli("fit", "--config", out / "best.yaml", "--trainer.default_root_dir", tmp_path / "final").status == 0
    assert max(f1 for _, f1 in read_curves(tmp_path / "final")["val_f1"]) == pytest.approx(results["best"]["val_f1"])


def test_validating_the_search_space_reads_the_data_once(cli, tiny_options, sample_copy, tmp_path):
    study = {"preset": "fcgcn/files", "search": {"model.lr": [0.001, 0.003, 0.03]}}
    (path := tmp_path / "study.yaml").write_text(json.dumps(study))
    options = [f"--data.train={sample_copy / 'train.jsonl'}", "--trainer.max_epochs=1", *tiny_options]
    log = cli("tune", path, "--out", tmp_path / "out", "--trials=1", "--jobs=0", *options).err
    assert log.partition("of which 0 are finished")[0].count("Held out") == 1


def test_killed_search_resumes_and_repeats_no_finished_trial(cli, tiny_options, custom_model):
    search = {"model.behavior": ["normal", "block", "raise"]}
    study = {"preset": "fcgcn/sample", "settings": {"model": "custom_models.Configurable"}, "search": search}
    Path("study.yaml").write_text(json.dumps(study))
    command = ["tune", "study.yaml", "--out=out", "--trials=3", "--trainer.max_epochs=2", *tiny_options]
    with subprocess.Popen([sys.executable, "-m", "relzoo", *command]) as process:
        try:
            while not Path("blocked").exists():
                assert process.poll() is None
                time.sleep(0.05)
            concurrent = cli(*command)
        finally:
            process.kill()
    assert "another study is training" in concurrent.err
    original_time = Path("out/trial-0/last.ckpt").stat().st_mtime_ns

    result = cli(*command, "--jobs=0")
    assert result.status == 0
    assert Path("out/trial-0/last.ckpt").stat().st_mtime_ns == original_time
    assert ("Epoch 1/2" in result.err, result.err.count("Epoch 2/2")) == (False, 1)
    trials = {trial["options"]["model.behavior"]: trial for trial in read_results("out")["trials"]}
    assert trials["block"]["val_f1"] == trials["normal"]["val_f1"]
    assert (trials["raise"]["state"], trials["raise"]["error"]) == ("failed", "KeyError: 'a bug'")
    assert "Trial 0 is the best of 3" in result.out
    assert "other settings (trainer.max_epochs 2 against 3)" in cli(*command, "--trainer.max_epochs=3").err


def test_trial_waits_for_the_lock_of_an_exiting_worker(tiny_options, tmp_path):
    (directory := tmp_path / "trial-0").mkdir()
    study = Study(preset="fcgcn/sample", search={"model.heads": [1]})
    options = [*tiny_options, "--trainer.max_epochs=1"]
    with ThreadPoolExecutor(1) as threads, lock_directory(directory):
        search = threads.submit(tune, study, tmp_path, trials=1, options=options, jobs=0)
        while not (search.done() or (tmp_path / "optuna.log").exists()):
            time.sleep(0.05)
        wait([search], timeout=0.5)
        assert not (directory / "last.ckpt").exists()
    assert search.result()["best"]["state"] == "complete"


def test_folds_are_averaged_and_omitted_from_the_best_config(tiny_options, tmp_path):
    study = Study(preset="fcgcn/sample", search={"model.heads": [1]})
    results = tune(study, tmp_path, trials=1, folds=2, options=[*tiny_options, "--trainer.max_epochs=1"], jobs=0)
    scores = [read_curves(tmp_path / f"trial-0/fold-{fold}")["val_f1"][0][1] for fold in range(2)]
    assert scores[0] != scores[1]
    assert results["best"]["val_f1"] == pytest.approx(sum(scores) / 2)
    options = relzoo.training.resolve_config(None, {"config": str(tmp_path / "best.yaml")}).to_flat_options()
    assert (options["model.word_size"], options["trainer.default_root_dir"]) == (12, None)
    assert not options["data.folds"]


def test_failure_of_the_default_recipe_stops_the_search(tiny_options, custom_model):
    settings = {"model": "custom_models.Configurable", "model.behavior": "raise"}
    study = Study(preset="fcgcn/sample", settings=settings, search={"model.heads": [1]})
    with pytest.raises(relzoo.RelzooError, match="trial 0, the default recipe, failed: KeyError"):
        tune(study, "out", options=tiny_options, jobs=0)
    assert not Path("out/trial-1").exists()


def test_missing_optuna_names_the_extra(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    (study := tmp_path / "study.yaml").write_text("{preset: fcgcn/sample, search: {model.lr: [0.1]}}")
    assert "[tune]" in cli("tune", study, "--out", tmp_path / "out").err


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("variants: {a: {}}", "", "needs a study with `search`"),
        ("search: {model.lr: 0.1}", "", "list of choices or a range"),
        ("search: {model.lr: {low: 1, hi: 2}}", "", "list of choices or a range"),
        ("search: {model.lr: {low: 0, high: 1, log: true}}", "", "0 < low < high"),
        ("search: {model.lr: {low: a, high: 1}}", "", "finite numbers"),
        ("search: {model.rate: [1]}", "", "model.rate"),
        ("search: {model.heads: {low: 1, high: 2.5}}", "", "model.heads=2.5"),
        ("search: {model.lr: [0.1]}", "--trials 0", "at least 1"),
        ("search: {model.lr: [0.1]}", "--data.refit true", "no validation split"),
    ],
)
def test_usage_error_is_one_line_and_writes_nothing(cli, tmp_path, text, arguments, message):
    (study := tmp_path / "study.yaml").write_text(f"preset: fcgcn/sample\n{text}")
    result = cli("tune", study, "--out", tmp_path / "out", *arguments.split())
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert not (tmp_path / "out").exists()
