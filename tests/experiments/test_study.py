from pathlib import Path

import pytest

from relzoo import presets
from relzoo.experiments import Study, ablate, study_names
from relzoo.experiments.options import parse_options
from relzoo.experiments.plan import Planner


def plan_study(study, dataset, options):
    return Planner(study, dataset, parse_options(options)).plan_variants(study.expand_variants())


def test_grid_multiplies_the_variants():
    study = Study(variants={"a": None, "b": {"model": {"lr": 1}}}, grid={"model.prune": [0, None]})
    assert study.expand_variants() == {
        "a,prune=0": {"model.prune": 0},
        "a,prune=null": {"model.prune": None},
        "b,prune=0": {"model.lr": 1, "model.prune": 0},
        "b,prune=null": {"model.lr": 1, "model.prune": None},
    }
    assert study.base == "a,prune=0"


def test_variant_overrides_command_line_which_overrides_settings():
    study = Study(preset="fcgcn/sample", settings={"model.heads": 1, "model.layers": 1}, grid={"model.prune": [None]})
    (variant,) = plan_study(study, None, ["--model.layers", "3", "--model.prune=2", "--recipe", "paper"])
    assert [variant.settings[f"model.{key}"] for key in ("heads", "layers", "prune", "lr")] == [1, 3, None, 1.0]


def test_variant_names_stay_strings(tmp_path):
    (path := tmp_path / "study.yaml").write_text("variants: {on: {}, off: {model.attention: off}, 0.10: {}}\nbase: off")
    study = Study.load(path)
    assert (study.base, study.expand_variants()) == ("off", {"on": {}, "off": {"model.attention": False}, "0.10": {}})


def test_dataset_option_replaces_a_custom_datamodule():
    (variant,) = plan_study(Study(preset="cnn", settings={"data": "absent.Data"}, variants={"a": {}}), "sample", {})
    assert variant.settings["data"].endswith(".Sample")


def test_variants_with_equal_settings_log_a_warning(caplog, tmp_path):
    study = Study(preset="fcgcn/sample", variants={"a": {}, "b": {"model.layers": 1}}, seeds=1)
    assert ablate(study, tmp_path, options={"model.layers": 1}, share=(3, 3)) == {}
    assert "a and b have the same settings" in caplog.text


@pytest.mark.parametrize("source", [*study_names(), str(Path(__file__).parents[2] / "examples/study.yaml")])
def test_every_builtin_study_has_valid_and_distinct_variants(source):
    settings = [variant.settings for variant in plan_study(Study.load(source), "sample", {})]
    duplicates = [entry.get("model.markers") for entry in settings if settings.count(entry) > 1]
    assert len(settings) > 1
    assert duplicates == ["punctuation"] * 2 * (source == "zoo")  # without entity types, typed markers are plain ones


def test_common_option_applies_to_the_models_that_have_it():
    cnn, fcgcn = plan_study(Study(grid={"preset": ["cnn", "fcgcn"]}), "sample", {"model.heads": 2})
    assert (cnn.settings.get("model.heads"), fcgcn.settings["model.heads"]) == (None, 2)


def test_zoo_study_has_every_model():
    assert list(Study.load("zoo").expand_variants()) == presets.list_model_names()


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("", "", "expected a mapping"),
        ("variants: [a", "", "line"),
        ("variant: {a: {}}", "", "Did you mean 'variants'"),
        ("variants: [a, b]", "", "map each name"),
        ("variants: {a: 3}", "", "variant a must be a mapping"),
        ("variants:\n  a: {}\n  a: {}", "", "line 4: duplicate key a"),
        ("variants: {a/b: {}, A b: {}}", "", "map to the directory"),
        ("grid: {model.lr: 0.1}", "", "list of values"),
        ("search: {model.lr: [0.1]}", "", "relzoo tune"),
        ("variants: {a: {}}", "--folds 1", "at least 2"),
        ("variants: {a: {data.fold: 1}}", "--folds 2", "--folds sets --data.fold"),
        ("variants: {a: {}}", "--folds 2 --trainer.limit_val_batches 1", "in full"),
        ("seeds: 2", "", "nothing to train"),
        ("variants: {a: {}}\nbase: b", "", "unknown base"),
        ("variants: {a: {}}\nseeds: [1, 1]", "", "distinct integers"),
        ("variants: {a: {}, b: {model.layer_count: 1}}", "", "variant b"),
        ("variants: {a: {}}", "--seeds 0", "seeds must be"),
        ("variants: {a: {}}", "--share 0/2", "1 <= I <= N"),
        ("variants: {a: {}}", "--only b", "unknown variant"),
        ("variants: {a: {}}", "--dataset tacred", "--data.root"),
        ("variants: {a: {}}", "--seed_everything 1", "Use --seeds"),
        ("variants: {a: {}}", "--model.lr", "with a value"),
        ("variants: {a: {}}", "--trainer.limit_test_batches 1", "in full"),
        ("variants: {a: {}}", "--trainer.accelerator cpu --trainer.devices 2", "one device"),
    ],
)
def test_usage_error_is_one_line_and_writes_nothing(cli, tmp_path, text, arguments, message):
    (study := tmp_path / "study.yaml").write_text(text and f"preset: fcgcn/sample\n{text}")
    result = cli("ablate", study, "--out", tmp_path / "out", *arguments.split())
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert message in result.err
    assert not (tmp_path / "out").exists()
