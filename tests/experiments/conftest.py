import json
import shutil
import sys
from pathlib import Path

import pytest

import relzoo
from relzoo import Example
from relzoo.cli import main
from relzoo.formats import to_record
from relzoo.scoring import Scorer, make_pair_key, score_predictions

SAMPLE_DIRECTORY = Path(relzoo.__file__).parent / "data/sample_files"

CUSTOM_MODEL = """
import os, time
from pathlib import Path
from relzoo.models import FCGCN

class Configurable(FCGCN):
    def __init__(self, behavior: str = "normal", **kwargs):
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def on_train_epoch_start(self):
        super().on_train_epoch_start()
        if self.hparams.behavior == "raise":
            raise KeyError("a bug")
        if self.hparams.behavior == "exit":
            os._exit(9)
        if self.hparams.behavior == "block" and self.current_epoch == 1 and not Path("blocked").exists():
            Path("blocked").touch()
            time.sleep(600)
"""


@pytest.fixture(scope="session")
def tiny_options():
    """Command-line options with which FCGCN trains on `sample` in a fraction of a second."""
    model = {"word_size": 12, "lstm_size": 8, "hidden_size": 16, "position_size": 4, "lr": 0.01, "vectors": "random"}
    return [*(f"--model.{name}={value}" for name, value in model.items()), "--data.batch_size=128"]


@pytest.fixture(scope="session")
def tested_run(tiny_options, tmp_path_factory):
    """A run directory that `fit` and `test` wrote."""
    directory = tmp_path_factory.mktemp("run")
    options = [*tiny_options, "--trainer.max_epochs=1", f"--trainer.default_root_dir={directory}"]
    assert main(["fit", "--preset=fcgcn/sample", *options]) == 0
    assert main(["test", f"--ckpt_path={directory / 'best.ckpt'}"]) == 0
    return directory


@pytest.fixture
def custom_model(tmp_path, monkeypatch):
    """The source file of `custom_models.Configurable`, in a new working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (path := tmp_path / "custom_models.py").write_text(CUSTOM_MODEL)
    yield path
    sys.modules.pop("custom_models", None)


@pytest.fixture
def sample_copy(tmp_path):
    """A writable copy of the three files of `sample`."""
    return shutil.copytree(SAMPLE_DIRECTORY, tmp_path / "data")


@pytest.fixture
def write_run():
    """Return a function that writes the files of a tested run. Each character is a label, and `o` is the negative."""

    def write_files(
        directory, gold, predicted, texts=None, scores=None, val_f1=(10, 30, 20), documents=None, **scoring
    ):
        directory.mkdir(parents=True)
        texts = texts or [f"The <e1>cause</e1> of <e2>effect {index}</e2>." for index in range(len(gold))]
        examples = [Example.from_tagged(text, id=str(index)) for index, text in enumerate(texts)]
        records = [
            to_record(example)
            | {"label": predicted[index], "gold": gold[index], "score": scores[index] if scores else 0.5}
            | ({"document": documents[index]} if documents else {})
            for index, example in enumerate(examples)
        ]
        scoring = records[0]["scoring"] = {"metric": "micro", "negative": "o", "symmetric": [], "skipped": []} | scoring
        (directory / "test-predictions.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
        scorer, pairs = Scorer([], "o", scoring["metric"]), [make_pair_key(example) for example in examples]
        report = score_predictions(scorer, pairs, gold, predicted, scoring["symmetric"], scoring["skipped"])
        (directory / "test.json").write_text(json.dumps(report))
        rows = [f"{epoch},{f1},{1 / (epoch + 1)}" for epoch, f1 in enumerate(val_f1)]
        (directory / "metrics.csv").write_text("\n".join(["epoch,val_f1,train_loss", *rows]))
        return directory

    return write_files
