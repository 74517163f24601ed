"""Named models and datasets: one YAML file each, with its citation, published scores and recipes.

Settings are written as on the command line (`model.lr: 1.0`). A model's file has `settings` for both
recipes and the blocks `tuned` and `paper`; any of the three may have a block for a dataset or its `family`.
The family `files` reads the `semeval` block first.
`tuned.yaml` has what the tuned recipes share.
"""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from relzoo.errors import make_unknown_name_error

if TYPE_CHECKING:
    from relzoo.models import RelationModel

RECIPES = ("tuned", "paper")
PRETRAINED = {"semeval-small": "A BiLSTM distilled from RoBERTa: SemEval's nine relations in English, with no parser."}
_FAMILY_BLOCKS = {"semeval": ["semeval"], "tacred": ["tacred"], "files": ["semeval", "files"]}
_DIRECTORY = Path(__file__).parent


@dataclass(frozen=True)
class ModelInfo:
    """A model of the zoo.

    Attributes:
        name: Its name in `--preset`.
        class_path: Its class.
        family: Its family, such as "graph".
        summary: What it does, in a line.
        citation: `authors`, `year`, `title` and `url`.
        published: Test F1 as printed in the literature, by dataset.
        notes: What replaces a resource of the paper, and any doubt about its scores.
    """

    name: str
    class_path: str
    family: str
    summary: str
    citation: dict[str, Any]
    published: dict[str, float]
    notes: str


def list_model_names() -> list[str]:
    """The names of the models."""
    return _list_names("models")


def list_dataset_names() -> list[str]:
    """The names of the datasets."""
    return _list_names("datasets")


def list_models() -> list[ModelInfo]:
    """Every model, with its citation and published scores."""
    presets = {name: _read_preset("models", name) for name in list_model_names()}
    return [
        ModelInfo(name, p["class"], p["family"], p["summary"], p["citation"], p["published"], p.get("notes", ""))
        for name, p in presets.items()
    ]


def list_datasets() -> dict[str, str]:
    """Every dataset's name, with a line about it."""
    return {name: _read_preset("datasets", name)["summary"] for name in list_dataset_names()}


def get_preset_options(model: str | None, dataset: str | None = None, recipe: str = "tuned") -> dict[str, Any]:
    """The options of `relzoo fit` that a preset stands for, such as `{"model": ..., "model.lr": 1.0}`."""
    if recipe not in RECIPES:
        raise make_unknown_name_error("recipe", recipe, RECIPES)
    data = {} if dataset is None else _read_preset("datasets", dataset)
    options: dict[str, Any] = {"data": data["class"]} if data else {}
    if model is not None:
        preset = _read_preset("models", model)
        options["model"] = preset["class"]
        shared = (
            _read_yaml("tuned") if recipe == "tuned" and preset["family"] not in ("transformer", "features") else {}
        )
        for block in (shared, preset.get("settings", {}), preset[recipe]):
            options |= {key: value for key, value in block.items() if "." in key}
            for name in (*_FAMILY_BLOCKS.get(data.get("family", ""), ()), dataset or ""):
                options |= block.get(name, {})
    return options | data.get("settings", {})


def create_model(name: str, recipe: str = "tuned", dataset: str | None = None, **options: Any) -> "RelationModel":
    """A new model with a recipe's settings, as `--preset` makes it. `options` override them."""
    preset_options = get_preset_options(name, dataset, recipe)
    module, _, class_name = preset_options["model"].rpartition(".")
    arguments = {key.removeprefix("model."): value for key, value in preset_options.items() if key.startswith("model.")}
    return getattr(importlib.import_module(module), class_name)(**arguments | options)


def _list_names(category: str) -> list[str]:
    return sorted(path.stem for path in (_DIRECTORY / category).glob("*.yaml"))


def _read_preset(category: str, name: str) -> dict[str, Any]:
    if name not in _list_names(category):
        raise make_unknown_name_error(category.removesuffix("s"), name, _list_names(category))
    return _read_yaml(f"{category}/{name}")


@cache
def _read_yaml(name: str) -> dict[str, Any]:
    return yaml.safe_load((_DIRECTORY / f"{name}.yaml").read_text(encoding="utf-8"))
