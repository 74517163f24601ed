"""The model that ships in the package."""

import json
import shutil
from pathlib import Path

from conftest import SAMPLE

import relzoo
from relzoo.migrations import FORMAT_VERSION
from relzoo.presets import PRETRAINED
from relzoo.scoring import SEMEVAL_LABELS, Scorer
from relzoo.serialization.model_resolver import resolve_model_path

TAGGED = "The <e1>fire</e1> was started by a <e2>spark</e2>."


def test_pretrained_model_predicts_with_no_parser_and_no_cache(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path))
    result = cli("predict", "semeval-small", "--text", TAGGED)
    assert json.loads(result.out)["label"] == "Cause-Effect(e2,e1)"
    assert not result.err and not any(tmp_path.iterdir())


def test_direction_is_reversed_when_the_object_comes_first():
    [prediction] = relzoo.load("semeval-small").predict("The <e2>fire</e2> was started by a <e1>spark</e1>.")
    assert prediction.label == "Cause-Effect(e1,e2)"


def test_f1_on_unseen_sentences_exceeds_80():
    examples, scorer = relzoo.read(SAMPLE / "train.jsonl"), Scorer(SEMEVAL_LABELS, "Other", "semeval")
    predict_records = relzoo.load("semeval-small").predict(examples)
    assert (
        scorer.f1(scorer.confusion([e.label for e in examples], [prediction.label for prediction in predict_records]))
        > 80
    )


def test_each_model_is_listed_calibrated_and_small(cli):
    assert [model["name"] for model in json.loads(cli("list", "--json").out)["pretrained"]] == list(PRETRAINED)
    for name in PRETRAINED:
        assert relzoo.load(name).model.calibration != 1
        assert json.loads(resolve_model_path(name).read_text())["format"] == FORMAT_VERSION
        assert sum(file.stat().st_size for file in resolve_model_path(name).parent.iterdir()) <= 10_000_000


def test_a_local_directory_takes_precedence(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(Path(__file__).parents[1] / "stored/v1-export", "semeval-small")
    assert type(relzoo.load("semeval-small").model).__name__ == "FCGCN"


def test_fine_tuning_starts_from_the_pretrained_weights(cli, tmp_path):
    short_run = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=2", "--model.lr=1e-4"]
    result = cli(
        "fit", "--finetune=semeval-small", "--data=sample", *short_run, f"--trainer.default_root_dir={tmp_path}"
    )
    assert result.status == 0, result.err
    assert relzoo.load(tmp_path).predict(TAGGED)[0].label == "Cause-Effect(e2,e1)"
