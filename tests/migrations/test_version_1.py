"""Files written in format version 1 give the results that were recorded with them. See tests/stored/README.md."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import relzoo
from relzoo import presets
from relzoo.cli import main
from relzoo.training import evaluate

FIXTURES = Path(__file__).parents[1] / "stored/v1"
TOLERANCE = 1e-4
FILES_RUNS = {name: f"{name}.jsonl" for name in ("pairs", "documents", "abstracts", "numbers")}
FILES_RUNS["equivalences"] = "equivalences"
RELOCATION_OPTIONS = {
    "sample": [],
    **{name: [f"--data.train={FIXTURES}/inputs/{path}"] for name, path in FILES_RUNS.items()},
}


def read_json(path):
    return json.loads(path.read_bytes())


def read_jsonl(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


EXPECTED_PREDICTIONS = {entry["path"]: entry for entry in read_jsonl(FIXTURES / "expected/predictions.jsonl")}


def read_expected_run(name):
    return read_json(FIXTURES / f"expected/resumed-{name}.json")


def read_metrics(run_directory):
    return list(csv.DictReader((run_directory / "metrics.csv").read_text(encoding="utf-8").splitlines()))


def run_cli(*argv):
    assert main([str(argument) for argument in argv]) == 0


def assert_predictions_match(source, expected):
    model, examples = relzoo.load(source, device="cpu", precision="32"), relzoo.read(FIXTURES / expected["inputs"])
    assert list(model.labels) == expected["labels"]
    np.testing.assert_allclose(model.probabilities(examples), expected["probabilities"], rtol=0, atol=TOLERANCE)
    predictions = model.predict(examples)
    assert [prediction.label for prediction in predictions] == expected["predicted"]
    expected_scores = np.max(expected["probabilities"], axis=1)
    np.testing.assert_allclose(
        [prediction.score for prediction in predictions], expected_scores, rtol=0, atol=TOLERANCE
    )


@pytest.mark.parametrize("path", EXPECTED_PREDICTIONS)
def test_stored_model_gives_recorded_predictions(path):
    assert_predictions_match(FIXTURES / path, EXPECTED_PREDICTIONS[path])


@pytest.mark.parametrize(
    ("name", "export_format"),
    [
        ("fcgcn-typed", "safetensors"),
        ("c-gcn-masked", "safetensors"),
        ("logistic-typed", "safetensors"),
        ("entity-pair-gru-projected", "safetensors"),
        ("typed-markers", "safetensors"),
        ("cnn", "onnx"),
    ],
)
def test_export_of_migrated_checkpoint_gives_recorded_predictions(name, export_format, tmp_path):
    path = f"models/{name}.ckpt"
    run_cli("export", FIXTURES / path, "--out", tmp_path / "export", "--format", export_format)
    assert_predictions_match(tmp_path / "export", EXPECTED_PREDICTIONS[path])


def test_onnx_graph_runs_in_documented_custom_session():
    directory, expected = FIXTURES / "exports/onnx", EXPECTED_PREDICTIONS["exports/onnx"]
    model = relzoo.load(directory)
    session = onnxruntime.InferenceSession(directory / "model.onnx")
    for index, example in enumerate(relzoo.read(FIXTURES / expected["inputs"])[:4]):  # those with the subject first
        batch = model.featurizer.encode([example]).batch()
        inputs = {node.name: batch.tensors[node.name].numpy() for node in session.get_inputs()}
        [logits] = session.run(["logits"], inputs)
        assert model.labels[logits[0].argmax()] == expected["predicted"][index]
        probabilities = np.exp(logits[0]) / np.exp(logits[0]).sum()
        np.testing.assert_allclose(probabilities, expected["probabilities"][index], rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("name", RELOCATION_OPTIONS)
def test_stopped_run_resumes_to_recorded_result(name, tmp_path):
    """`lr` checks the schedule's state, the losses check the weight average, and `best.ckpt` checks the best epoch."""
    run_directory, expected = shutil.copytree(FIXTURES / "runs" / name, tmp_path / name), read_expected_run(name)
    run_cli("fit", "--ckpt_path", run_directory / "last.ckpt", "--trainer.accelerator=cpu", *RELOCATION_OPTIONS[name])

    for row, expected_row in zip(read_metrics(run_directory), expected["metrics"], strict=True):
        assert {column: float(row[column]) for column in expected_row} == pytest.approx(expected_row, abs=TOLERANCE)
    for filename in ("best.ckpt", "last.ckpt"):
        assert_predictions_match(run_directory / filename, expected[filename])
    assert [start["epoch"] for start in read_json(run_directory / "run.json")["starts"]] == [0, 2]


@pytest.mark.parametrize("logit_error", [0, 1e-5])
def test_distilled_run_resumes_to_recorded_losses(logit_error, tmp_path):
    """A resume recomputes the teacher's logits, and `logit_error` simulates another processor's rounding.

    Rounding moves the losses by up to 1e-4 and can change a label, so F1 is not compared.
    """
    teacher = torch.load(FIXTURES / "models/cnn.ckpt", weights_only=True)
    teacher["state_dict"]["classify.1.bias"][0] += logit_error
    torch.save(teacher, teacher_path := tmp_path / "teacher.ckpt")
    run_directory = shutil.copytree(FIXTURES / "runs/distilled", tmp_path / "run")
    run_cli("fit", "--ckpt_path", run_directory / "last.ckpt", "--trainer.accelerator=cpu", "--teacher", teacher_path)

    expected = read_expected_run("distilled")
    for row, expected_row in zip(read_metrics(run_directory), expected["metrics"], strict=True):
        for column in ("step", "lr", "train_teacher", "train_hints", "train_loss", "val_loss"):
            assert float(row[column]) == pytest.approx(expected_row[column], rel=1e-3), column
    examples = relzoo.read(FIXTURES / expected["last.ckpt"]["inputs"])
    probabilities = relzoo.load(run_directory / "last.ckpt", precision="32").probabilities(examples)
    np.testing.assert_allclose(probabilities, expected["last.ckpt"]["probabilities"], rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", FILES_RUNS)
def test_run_validates_on_its_recorded_held_out_pairs(name, tmp_path, monkeypatch):
    run_directory, expected = shutil.copytree(FIXTURES / "runs" / name, tmp_path / name), read_expected_run(name)
    validated_pairs = []
    val_dataloader = relzoo.data.Files.val_dataloader

    def record_validation_pairs(data):
        loader = val_dataloader(data)
        validated_pairs[:] = [(pair.text, pair.subject[:2], pair.object[:2]) for pair in data.examples("val")]
        return loader

    monkeypatch.setattr(relzoo.data.Files, "val_dataloader", record_validation_pairs)
    run_cli("validate", "--ckpt_path", run_directory / "best.ckpt", *RELOCATION_OPTIONS[name])
    expected_pairs = [(pair["text"], tuple(pair["subject"]), tuple(pair["object"])) for pair in expected["held_out"]]
    assert sorted(validated_pairs) == sorted(expected_pairs)


def test_run_on_class_numbers_gives_recorded_test_score(tmp_path):
    options = {"data.test": FIXTURES / "inputs/numbers.jsonl", "trainer.precision": "32-true"}
    actual = evaluate(FIXTURES / "runs/numbers", "test", options, output_directory=tmp_path).f1
    assert actual == pytest.approx(read_json(FIXTURES / "expected/test-numbers.json")["f1"], abs=0.01)
    assert actual > 0


def copy_run_with_training_file(name, directory):
    """Copy a run and its training file to `directory`, and store the file's new path in `best.ckpt`."""
    run_directory = shutil.copytree(FIXTURES / "runs" / name, directory / name)
    train_path = Path(shutil.copy(FIXTURES / f"inputs/{name}.jsonl", directory))
    checkpoint = torch.load(run_directory / "best.ckpt", weights_only=True)
    checkpoint["datamodule_hyper_parameters"]["train"] = str(train_path)
    torch.save(checkpoint, run_directory / "best.ckpt")
    return run_directory, train_path


def test_finetune_on_sentences_does_not_validate_on_trained_documents(tmp_path):
    run_directory, train_path = copy_run_with_training_file("abstracts", tmp_path)
    options = ["--data=files", "--data.train", train_path, "--data.val_share=0.9", "--trainer.max_epochs=1"]
    run_cli("fit", "--finetune", run_directory, *options, "--trainer.default_root_dir", tmp_path / "tuned")
    held_out_texts = {pair["text"] for pair in read_expected_run("abstracts")["held_out"]}
    records = evaluate(tmp_path / "tuned", "val").records
    assert records
    for record in records:
        assert any(record["text"] in text and record["text"] != text for text in held_out_texts)


@pytest.mark.parametrize("name", ["pairs", "documents"])
def test_run_keeps_its_split_after_records_are_appended_and_rejects_other_edits(name, tmp_path):
    run_directory, train_path = copy_run_with_training_file(name, tmp_path)
    expected, records = evaluate(run_directory, "val").records, read_jsonl(train_path)
    appended = [record | {"id": f"new-{record['id']}", "text": f"{record['text']} Yes."} for record in records[:3]]
    train_path.write_text("\n".join(map(json.dumps, records + appended)))
    assert evaluate(run_directory, "val").records == expected
    train_path.write_text("\n".join(map(json.dumps, appended + records)))
    with pytest.raises(relzoo.RelzooError, match=r"set --data\.val"):
        evaluate(run_directory, "val")


@pytest.mark.parametrize("name", ["sample", "abstracts"])
def test_stored_config_repeats_run(name, tmp_path):
    options = ["--config", FIXTURES / f"runs/{name}/config.yaml", *RELOCATION_OPTIONS[name]]
    run_cli("fit", *options, "--trainer.accelerator=cpu", "--trainer.default_root_dir", tmp_path)
    assert_predictions_match(tmp_path / "last.ckpt", read_expected_run(name)["last.ckpt"])


@pytest.fixture
def study_directory(tmp_path):
    """A copy of the stored study without its reports."""
    return shutil.copytree(FIXTURES / "study", tmp_path / "study", ignore=shutil.ignore_patterns("results.*"))


def assert_study_results_match(study_directory):
    actual, expected = read_json(study_directory / "results.json"), read_json(FIXTURES / "study/results.json")
    assert (actual["base"], actual["missing"]) == (expected["base"], [])
    for variant, expected_variant in zip(actual["variants"], expected["variants"], strict=True):
        for key in ("name", "changes", "metric", "negative", "examples"):
            assert variant[key] == expected_variant[key]
        for score in ("val_f1", "test_f1"):
            for statistic, value in expected_variant[score].items():
                assert variant[score][statistic] == pytest.approx(value)
    difference = expected["variants"][1]["against_base"]["difference"]
    assert actual["variants"][1]["against_base"]["difference"] == pytest.approx(difference)
    assert "no-lexical" in (study_directory / "report.html").read_text(encoding="utf-8")


def test_study_reports_recorded_results(study_directory):
    run_cli("report", study_directory)
    assert_study_results_match(study_directory)


@pytest.fixture
def retuned_presets(monkeypatch):
    """Change a value that the presets of version 1 set, and one that they leave at its default."""
    get_options = presets.get_preset_options
    changes = {"model.weight_decay": 0.123, "model.label_smoothing": 0.01}
    monkeypatch.setattr(presets, "get_preset_options", lambda *arguments: get_options(*arguments) | changes)


def test_ablate_reuses_run_on_held_out_brat_lines(retuned_presets, tmp_path, monkeypatch):
    directory = shutil.copytree(FIXTURES / "files-study", tmp_path / "study")
    monkeypatch.chdir(FIXTURES)
    run_cli("ablate", "files-study.yaml", "--out", directory, "--jobs=0")
    assert not (directory / "_replaced").exists()
    assert not list(directory.rglob("*.ckpt"))
    run_cli("ablate", "files-study.yaml", "--out", directory, "--jobs=0", "--seeds=2")
    first, second = (read_json(directory / f"full/seed-{seed}/run.json")["data"] for seed in range(2))
    assert first == second
    assert len(read_json(directory / "results.json")["variants"][0]["folders"]) == 2


def test_runs_that_a_changed_study_replaces_can_be_reported(study_directory):
    options = ["--jobs=0", "--seeds=1", "--only=full", "--trainer.max_epochs=1"]
    run_cli("ablate", FIXTURES / "study.yaml", "--out", study_directory, *options)
    [archive] = (study_directory / "_replaced").iterdir()
    run_cli("report", archive)
    assert_study_results_match(archive)


def test_ablate_reuses_every_run_of_study(study_directory, retuned_presets, monkeypatch):
    for module in ("relzoo.experiments.plan", "relzoo.migrations.studies"):
        monkeypatch.setattr(f"{module}.version", lambda package: "9.0.0")
    run_cli("ablate", FIXTURES / "study.yaml", "--out", study_directory, "--jobs=0")
    assert not (study_directory / "_replaced").exists()
    assert not list(study_directory.rglob("*.ckpt"))  # the fixture has none, so any checkpoint is from new training
    assert_study_results_match(study_directory)
