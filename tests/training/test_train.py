"""`relzoo.train`, `evaluate` and `resolve_config`."""

import importlib
import json
import subprocess
import sys
from pathlib import Path

import pandas
import pytest
import yaml
from pytorch_lightning import Callback
from pytorch_lightning.callbacks import EarlyStopping
from training.processes import FIT_ARGV, assert_same_run

from relzoo.data.sample import SAMPLE_DIRECTORY
from relzoo.errors import OptionError
from relzoo.models import CNN, FCGCN
from relzoo.training import Run, evaluate, resolve_config, train

OPTIONS = dict(argument[2:].split("=") for argument in FIT_ARGV[2:])


class PrunedError(Exception):
    pass


class PruningCallback(Callback):
    def on_train_epoch_start(self, trainer, pl_module):
        if trainer.current_epoch == 2:
            raise PrunedError


class FixedFiltersCNN(CNN):
    def __init__(self, scale: float = 1.0, **kwargs):
        super().__init__(filters=4, **kwargs)
        self.save_hyperparameters()


def test_interrupted_train_resumes_to_the_run_of_the_command_line(uninterrupted_run, tmp_path):
    with pytest.raises(PrunedError):
        train("fcgcn/sample", OPTIONS, output_directory=tmp_path, callbacks=[PruningCallback()])
    result = train(options={"ckpt_path": tmp_path / "last.ckpt"})
    assert_same_run(tmp_path, uninterrupted_run)
    assert result.checkpoint_path == tmp_path / "best.ckpt"
    assert result.val_f1 == max(row["val_f1"] for row in result.metrics) == result.metrics[result.best_epoch]["val_f1"]
    assert evaluate(result.checkpoint_path, "val", {"trainer.precision": 32}).f1 == pytest.approx(
        result.val_f1, abs=0.01
    )
    configs = [yaml.safe_load((run / "config.yaml").read_text()) for run in (tmp_path, uninterrupted_run)]
    for config in configs:
        del config["trainer"]["default_root_dir"]
    assert configs[0] == configs[1]


@pytest.mark.parametrize("library", ["pandas", "datasets"])
def test_table_trains_resumes_and_is_tested_like_its_file(library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pandas.DataFrame(
        {"sentence": f"<e1>Ada</e1> {verb} <e2>Brill</e2> on day {day}.", "label": verb}
        for day in range(30)
        for verb in ("met", "saw", "NA")
    )
    table.to_csv("pairs.csv", index=False)
    table = table if library == "pandas" else importlib.import_module(library).Dataset.from_pandas(table)
    options = {"model.vectors": "random", "model.word_size": 4, "model.filters": 4, "trainer.max_epochs": 3}
    expected = train("cnn/files", options | {"data.train": "pairs.csv"}, output_directory="file")
    directory = "table" if library == "pandas" else None
    with pytest.raises(PrunedError):
        train("cnn/files", options | {"data.train": table}, output_directory=directory, callbacks=[PruningCallback()])
    [last_path] = Path().glob("table/last.ckpt" if directory else "runs/*/last.ckpt")
    actual = train(options={"ckpt_path": last_path})
    assert actual.metrics == expected.metrics
    expected_report = evaluate("file", options={"data.test": "pairs.csv"}).report
    assert evaluate(actual.checkpoint_path, options={"data": {"test": table}}).report == expected_report


SCRIPT = """
import sys
from relzoo.models import CNN
from relzoo.training import evaluate, train

class MyModel(CNN):
    pass

options = {"model": MyModel, "model.word_size": 8, "model.filters": 4, "trainer.max_epochs": 1}
result = train("cnn/sample", options, output_directory=sys.argv[1])
result = train(options={"ckpt_path": result.run_directory / "last.ckpt", "trainer.max_epochs": 2})
print(len(result.metrics), evaluate(result.checkpoint_path).report_path.name)
print("jsonargparse" in sys.modules)
"""


def test_class_in_main_trains_resumes_and_is_tested_without_jsonargparse(tmp_path):
    result = subprocess.run([sys.executable, "-c", SCRIPT, tmp_path], capture_output=True, text=True)
    assert result.stdout == "2 test.json\nFalse\n", result.stderr
    assert "Epoch 2/2" in result.stderr


def test_subclass_takes_the_preset_options_that_it_accepts(tmp_path, cli):
    options = {"model": FixedFiltersCNN, "model.scale": 2, "model.word_size": 8, "trainer.max_steps": 1}
    flat = resolve_config("cnn/sample", options).to_flat_options()
    assert "model.filters" not in flat
    assert flat["model.lr"] == resolve_config("cnn/sample").to_flat_options()["model.lr"]
    train("cnn/sample", options, output_directory=tmp_path / "python")
    assert cli("fit", "-c", tmp_path / "python/config.yaml", "--trainer.default_root_dir", tmp_path / "cli").status == 0
    assert_same_run(tmp_path / "python", tmp_path / "cli")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model.dropuot": 0.1}, "unknown option 'model.dropuot'. Did you mean 'model.dropout'"),
        ({"trainer.epochs": 3}, "unknown option 'trainer.epochs'"),
        ({"seed": 1}, "unknown option 'seed'"),
        ({"wandb.project": "x"}, "--wandb is"),
        ({"auto_epochs.steps": 1}, "unknown option 'auto_epochs.steps'"),
        ({"model.lr": "fast"}, "--model.lr is 'fast'; expected float"),
        ({"model.layers": 1.5}, "--model.layers is 1.5; expected int"),
        ({"model.layers": True}, "--model.layers is True; expected int"),
        ({"model.attention": 1}, "expected bool"),
        ({"model.optimizer": "lion"}, "'adamw'"),
        ({"trainer.callbacks": ["Absent"]}, "--trainer.callbacks is"),
        ({"model": dict}, "subclass of RelationModel, got dict"),
        ({"model": FCGCN()}, "got an instance of FCGCN"),
        ({"auto_epochs.min_steps": 0}, "must be at least 1, got 0"),
        ({"trainer.overfit_batches": 2}, "--trainer.overfit_batches is not supported"),
        ({"trainer.use_distributed_sampler": False}, "not supported"),
        ({"trainer.plugins": ["pytorch_lightning.plugins.TorchCheckpointIO"]}, "cannot have a CheckpointIO"),
    ],
)
def test_invalid_option_is_rejected_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(OptionError, match=message):
        train("fcgcn/sample", options, output_directory=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_strings_are_converted_by_the_annotation():
    strings = {"model.lr": "1e-3", "model.clip_norm": "null", "model.attention": "false", "data.negative": "0"}
    flat = resolve_config("fcgcn/files", strings | {"data.train": Path("a.csv"), "model.rdrop": 1}).to_flat_options()
    assert [flat[key] for key in (*strings, "data.train")] == [0.001, None, False, "0", "a.csv"]
    assert type(flat["model.rdrop"]) is float
    assert json.loads(json.dumps(flat)) == flat


@pytest.mark.parametrize("preset", ["fcgcn/semeval", "logistic/files", "r-bert/tacred", "multi-cnn/sample"])
def test_command_line_and_python_resolve_the_same_config(cli, preset):
    printed = cli("fit", "--preset", preset, "--model.lr", "1e-3", "--print_config").out
    assert printed == resolve_config(preset, {"model.lr": 1e-3}).to_yaml()


def test_option_sources_apply_in_order_of_precedence(tmp_path):
    (path := tmp_path / "config.yaml").write_text(resolve_config("cnn/semeval", {"model.lr": 0.5}).to_yaml())
    assert resolve_config(options={"model.lr": 0.1, "config": path}).model.arguments["lr"] == 0.5
    config = resolve_config(options={"config": path, "model.lr": 0.1, "data": "sample"})
    assert (config.model.arguments["lr"], config.data_class.__name__) == (0.1, "Sample")


def test_version_1_config_keeps_the_new_data_options_off():
    path = Path(__file__).parents[1] / "stored/v1/runs/pairs/config.yaml"
    assert resolve_config("cnn/files").data.arguments["use_types"] is True
    assert resolve_config(options={"config": path}).data.arguments["use_types"] is False


def test_callback_instance_in_options_must_be_passed_again_to_resume(tmp_path):
    options = OPTIONS | {"trainer.max_epochs": 1, "trainer.callbacks": [EarlyStopping("val_f1", mode="max")]}
    train("fcgcn/sample", options, output_directory=tmp_path)
    with pytest.raises(OptionError, match=r"the run set --trainer\.callbacks"):
        train(options={"ckpt_path": tmp_path / "last.ckpt"})
    assert len(train(options=options | {"ckpt_path": tmp_path / "last.ckpt", "trainer.max_epochs": 2}).metrics) == 2


def test_runs_started_in_the_same_second_get_different_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.strftime", lambda *_: "now")
    Path("runs/cnn-sample-now").mkdir(parents=True)
    assert Run(resolve_config("cnn/sample")).directory == Path("runs/cnn-sample-now-2")


def test_boolean_seed_draws_a_seed_and_records_it():
    configs = [Run(resolve_config("cnn/sample", {"seed_everything": True})).config for _ in range(2)]
    assert configs[0].to_flat_options()["seed_everything"] != configs[1].to_flat_options()["seed_everything"]


def test_fit_explains_that_no_relation_was_predicted(tmp_path, cli):
    rows = [f"<e1>a</e1> {'b' * index} <e2>c</e2>,{'no_relation' if index % 10 else 'x'}\n" for index in range(40)]
    (path := tmp_path / "train.csv").write_text("".join(["text,label\n", *rows]))
    argv = ["fit", "--preset=cnn/files", "--data.train", path, "--data.val", path, "--data.fit_threshold=false"]
    argv += ["--model.vectors=random", "--model.word_size=4", "--model.word_dropout=0.99", "--model.average=0"]
    argv += ["--model.lr=0.1", "--data.negative_ratio=null", "--trainer.max_epochs=3", "--data.batch_size=8"]
    result = cli(*argv, "--trainer.check_val_every_n_epoch=3", "--trainer.default_root_dir", tmp_path / "run")
    assert "No relation was predicted" in result.err


def test_options_that_a_checkpoint_fixes_are_rejected(uninterrupted_run, cli):
    for argv in (
        ["test", "--ckpt_path", uninterrupted_run, "--data.use_types=true"],
        ["validate", "--ckpt_path", uninterrupted_run, "--data.folds=3"],
        ["fit", "--finetune", uninterrupted_run, "--data=sample", "--model.vectors=glove.6B.50d"],
    ):
        assert "but the checkpoint has" in cli(*argv).err


def test_option_of_another_command_is_reported(uninterrupted_run, cli):
    result = cli("validate", "--ckpt_path", uninterrupted_run, "--trainer.max_epochs=9")
    assert (result.status, result.err) == (0, "--trainer.max_epochs has no effect on validate\n")
    assert "requires --wandb" in cli(*FIT_ARGV, "--wandb_examples=true").err


def test_validate_keeps_the_split_after_the_training_file_grows(tmp_path):
    lines = (SAMPLE_DIRECTORY / "train.jsonl").read_text().splitlines(keepends=True)
    (path := tmp_path / "train.jsonl").write_text("".join(lines[:200]))
    options = OPTIONS | {"data.train": path, "model.vectors": "random", "trainer.max_epochs": 1}
    result = train("fcgcn/files", options, output_directory=tmp_path / "run")
    expected = [record["text"] for record in evaluate(result.checkpoint_path, "val").records]
    path.write_text("".join(lines[:250]))
    trained_texts = {json.loads(line)["text"] for line in lines[:200]} - set(expected)
    actual = {record["text"] for record in evaluate(result.checkpoint_path, "val").records}
    assert set(expected) <= actual
    assert not actual & trained_texts


def test_distillation_with_refit_trains_without_calibration(uninterrupted_run, tmp_path, cli):
    argv = ["distill", uninterrupted_run, *FIT_ARGV[1:], "--lessons.copies=0", "--data.refit=true"]
    result = cli(*argv, "--trainer.max_epochs=1", "--trainer.default_root_dir", tmp_path)
    assert result.status == 0, result.err
    assert "411 examples" in result.err
    assert len(evaluate(tmp_path).records) == 69
