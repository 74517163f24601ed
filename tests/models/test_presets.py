import importlib
import inspect
import json

import pytest
from models.zoo import EXAMPLES, get_tiny_options
from pytorch_lightning import Trainer

import relzoo
from relzoo import presets
from relzoo.data import RelationDataModule, Sample
from relzoo.formats import tacred
from relzoo.testing import build_model, compute_logits

TEXT = "The <e1>quokka</e1> came out of a <e2>tin box</e2>."


@pytest.mark.parametrize("recipe", presets.RECIPES)
@pytest.mark.parametrize("name", presets.list_model_names())
def test_a_recipe_builds_for_every_dataset(name, recipe, tiny_encoder):
    built = []
    for dataset in presets.list_dataset_names():
        options = presets.get_preset_options(name, dataset, recipe)
        for group, target in (("data", RelationDataModule), ("trainer", Trainer)):
            option_names = {key.partition(".")[2] for key in options if key.startswith(f"{group}.")}
            assert option_names <= set(inspect.signature(target.__init__).parameters)
        assert {key.partition(".")[0] for key in options} - {"auto_epochs"} == {"model", "data", "trainer"}
        encoder = {"encoder": tiny_encoder} if presets.create_model(name).hparams.encoder else {}
        model = presets.create_model(name, recipe, dataset, **encoder)
        if model.hparams not in built:  # the datasets of a family give the same model
            built.append(dict(model.hparams))
            logits = compute_logits(build_model(model, EXAMPLES), EXAMPLES[:2])
            assert logits.shape == (2, model.num_labels) and logits.isfinite().all()


@pytest.mark.parametrize("info", presets.list_models(), ids=lambda info: info.name)
def test_a_preset_cites_the_paper_that_its_class_does(info):
    module, _, name = info.class_path.rpartition(".")
    assert set(info.citation) == {"authors", "year", "title", "url"}
    assert info.citation["url"] in getattr(importlib.import_module(module), name).__doc__
    assert set(info.published) <= set(presets.list_dataset_names())


def test_fcgcn_roberta_has_the_layers_of_fcgcn_plus():
    plus, roberta = (presets.create_model(name, dataset="semeval") for name in ("fcgcn-plus", "fcgcn-roberta"))
    names = inspect.signature(type(plus)).parameters.keys() - {"kwargs"}
    assert {name for name in names if plus.hparams[name] != roberta.hparams[name]} == {"dropout", "final_dropout"}


@pytest.fixture
def fit(cli, tiny_encoder, tmp_path):
    """Fits a tiny model for a few steps through the command line, and returns its run directory."""

    def fit_preset(name, dataset, *options):
        tiny = get_tiny_options(presets.create_model(name, dataset=dataset), tiny_encoder)
        options += tuple(f"--model.{option}={value}" for option, value in tiny.items())
        limits = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=3"]
        result = cli(
            "fit", f"--preset={name}/{dataset}", *options, *limits, f"--trainer.default_root_dir={tmp_path}/run"
        )
        assert result.status == 0, result.err
        return tmp_path / "run"

    return fit_preset


@pytest.mark.parametrize("name", presets.list_model_names())
def test_every_name_trains_reloads_and_predicts_new_text(name, fit, cli, tiny_stanza):
    run = fit(name, "sample", f"--data.parser={tiny_stanza}")
    predict = cli("predict", run, "--text", TEXT)
    assert predict.status == 0, predict.err
    record = json.loads(predict.out)
    assert record["object"]["text"] == "tin box" and record["label"] in Sample().labels()
    assert record["score"] == relzoo.load(run).predict(TEXT)[0].score > 0


@pytest.mark.parametrize("name", presets.list_model_names())
def test_every_paper_recipe_trains_and_predicts_on_typed_data(name, fit, cli, tmp_path):
    records = [tacred.dump(example) for example in EXAMPLES]
    for split in ("train", "dev", "test"):
        (tmp_path / f"{split}.json").write_text(json.dumps(records), encoding="utf-8")
    run = fit(name, "tacred", "--recipe=paper", f"--data.root={tmp_path}", "--data.batch_size=3")
    predict = cli("predict", run, tmp_path / "test.json")
    assert predict.status == 0, predict.err
    predictions = [json.loads(line) for line in predict.out.splitlines()]
    assert [prediction["id"] for prediction in predictions] == [record["id"] for record in records]
    assert all(0 < prediction["score"] <= 1 for prediction in predictions)
