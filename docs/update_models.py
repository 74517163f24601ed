"""Writes the tables of docs/models.md from the presets: `python docs/update_models.py`."""

import inspect
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pytorch_lightning import Trainer

from relzoo import presets

PAGE = Path(__file__).with_name("models.md")
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def update_page(page: str) -> str:
    """The page, with a fresh table between each pair of markers."""
    tables = {"models": make_models_table, "notes": make_notes_table, "recipes": make_recipes_table}
    return _GENERATED.sub(lambda match: f"{match[1]}\n{tables[match[2]]()}\n{match[3]}", page)


def make_models_table() -> str:
    rows = []
    for model in _sort_by_family():
        paper = '[{authors} ({year})]({url} "{title}")'.format(**model.citation)
        scores = [model.published.get(dataset, "") for dataset in ("semeval", "tacred")]
        class_name = model.class_path.rpartition(".")[2]
        rows.append([model.family, f"`{model.name}`", f"`{class_name}`", model.summary, paper, *scores])
    return _format_table(["Family", "Name", "Class", "What it is", "Paper", "SemEval", "TACRED"], rows)


def make_notes_table() -> str:
    return _format_table(
        ["Name", "Notes"], ([f"`{model.name}`", model.notes] for model in _sort_by_family() if model.notes)
    )


def make_recipes_table() -> str:
    rows = []
    for model in _sort_by_family():
        semeval, tacred = list_changes(model.name, "semeval"), list_changes(model.name, "tacred")
        others = {key: tacred.get(key, "unchanged") for key in tacred | semeval if tacred.get(key) != semeval.get(key)}
        cells = (
            ", ".join(f"`{key}` {change}" for key, change in differences.items()) for differences in (semeval, others)
        )
        rows.append([f"`{model.name}`", *cells])
    return _format_table(["Name", "`paper` → `tuned`", "Instead, on TACRED"], rows)


def list_changes(name: str, dataset: str) -> dict[str, str]:
    """Each option on which the recipes differ. A model's options lose their prefix."""
    paper, tuned = (_resolve_options(name, dataset, recipe) for recipe in ("paper", "tuned"))
    return {
        key.removeprefix("model."): " → ".join(json.dumps(side[key]).strip('"') for side in (paper, tuned))
        for key in paper
        if paper[key] != tuned[key]
    }


def _resolve_options(name: str, dataset: str, recipe: str) -> dict[str, Any]:
    """A recipe's settings over the defaults, because one recipe often leaves out what the other sets."""
    settings = presets.get_preset_options(name, dataset, recipe)
    defaults = {
        "model": presets.create_model(name, recipe, dataset).hparams,
        "data": resolve_name(settings["data"])().hparams,
        "trainer": {key: parameter.default for key, parameter in inspect.signature(Trainer).parameters.items()},
    }
    return {f"{group}.{key}": values[key] for group, values in defaults.items() for key in sorted(values)} | settings


def _sort_by_family() -> list[presets.ModelInfo]:
    return sorted(presets.list_models(), key=lambda model: (model.family, model.citation["year"]))


def _format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


if __name__ == "__main__":
    PAGE.write_text(update_page(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
