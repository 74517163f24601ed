"""The presets of version 1. A stored study uses them, so that a retuned preset does not make its runs stale."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml


def get_v1_preset_options(model: str | None, dataset: str | None, recipe: str) -> dict[str, Any] | None:
    """Return what `get_preset_options` returned in version 1, or None if the model or the dataset was added since."""
    presets = _read_v1_presets()
    if model not in (None, *presets["models"]) or dataset not in (None, *presets["datasets"]):
        return None
    data = presets["datasets"].get(dataset, {})
    options = {"data": data["class"]} if data else {}
    if preset := presets["models"].get(model):
        options["model"] = preset["class"]
        shared = presets["tuned"] if recipe == "tuned" and preset["family"] not in ("transformer", "features") else {}
        for block in (shared, preset.get("settings", {}), preset.get(recipe, {})):
            options |= {key: value for key, value in block.items() if "." in key}
            options |= block.get(data.get("family"), {}) | block.get(dataset, {})
    return options | data.get("settings", {})


@cache
def _read_v1_presets() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_name("v1_presets.yaml").read_text(encoding="utf-8"))
