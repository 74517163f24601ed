"""Resolves a study's variants to validated training options, and records everything that their results depend on."""

import hashlib
import inspect
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from relzoo import presets
from relzoo._utils.cache import hash_file_content, hash_json
from relzoo.data import RelationDataModule
from relzoo.data.base import Split
from relzoo.errors import OptionError
from relzoo.experiments.study import Study
from relzoo.experiments.study_directory import filter_run_settings
from relzoo.models import RelationModel
from relzoo.serialization.checkpoint import import_class
from relzoo.training import Run, RunConfig, list_class_options, resolve_config
from relzoo.training.sources import SOURCE_OPTIONS

_RESERVED_OPTIONS = {
    "seed_everything": "Use --seeds, or `seeds` in the study",
    "trainer.default_root_dir": "Use --out",
    "ckpt_path": "A study resumes automatically",
    "wandb": "Pass --wandb to the study's command",
}
_PATH_OPTIONS = ("data.root", "data.patches", "data.train", "data.val", "data.test")


@dataclass
class Variant:
    """One row of a study.

    Attributes:
        name: Its name.
        options: The options of `relzoo.train`, without a seed and an output directory.
        overrides: The part of `options` that selects the fold and removes the test file.
        settings: Every resolved option that affects the result, with checksums of the files that the run reads.
    """

    name: str
    options: dict[str, Any]
    overrides: dict[str, Any]
    settings: dict[str, Any]


class Planner:
    """Resolves variants. A variant's options override `options`, which override the study's settings.

    Args:
        study: The study.
        dataset: Replaces the study's dataset.
        options: Options for every run.
        uses_test_split: Whether runs are scored on the test split. Otherwise that split is never read.
        fold_count: The number of cross-validation folds, or None. Variants are resolved for the first fold.
    """

    def __init__(
        self,
        study: Study,
        dataset: str | None,
        options: Mapping[str, Any],
        uses_test_split: bool = True,
        fold_count: int | None = None,
    ) -> None:
        settings = {key: value for key, value in study.settings.items() if not (dataset and key == "data")}
        self._layers = [{"preset": study.preset} if study.preset else {}, settings, options]
        self._dataset = dataset
        self._splits: list[Split] = ["train", "val", "test"] if uses_test_split else ["train", "val"]
        self._fold_options = {"data.folds": fold_count, "data.fold": 0} if fold_count else {}
        self._checksums: dict[str, str] = {}

    def plan_variants(
        self, variants: Mapping[str, Mapping[str, Any]], pinned_options: Mapping[str, dict[str, Any]] | None = None
    ) -> list[Variant]:
        """Validate and resolve `variants`. A common `model.*` option applies only to the models that have it.

        `pinned_options`, by variant, override only the presets. A variant without an entry uses the first entry.
        """
        merged = {name: self.merge_options(changes) for name, changes in variants.items()}
        supported = {name: _list_model_options(options) for name, options in merged.items()}
        planned = []
        for name, options in merged.items():
            unsupported = set().union(*supported.values()) - supported[name] - variants[name].keys()
            options = {key: value for key, value in options.items() if not (supported[name] and key in unsupported)}
            try:
                if pinned_options:
                    options = _pin_options(options, pinned_options.get(name, next(iter(pinned_options.values()))))
                overrides = self._make_overrides(options)
                planned.append(
                    Variant(name, options | overrides, overrides, self._resolve_settings(options | overrides))
                )
            except OptionError as error:
                raise error.add_location(f"variant {name}") from None
        return planned

    def merge_options(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return the options of the variant that has `changes`, in order of increasing precedence."""
        layers = [*self._layers, changes]
        merged: dict[str, Any] = {}
        for key, value in (item for layer in layers for item in layer.items()):
            if key in _RESERVED_OPTIONS:
                raise OptionError(f"a study sets --{key} for each run. {_RESERVED_OPTIONS[key]}")
            if key in self._fold_options:
                raise OptionError(f"--folds sets --{key} for each run. Remove one of them")
            # A later config file adds to an earlier one, and its position determines its precedence.
            previous = merged.pop(key, None)
            merged[key] = [*_to_list(previous), *_to_list(value)] if key == "config" else value
        preset_parts = [str(layer["preset"]).partition("/") for layer in layers if "preset" in layer]
        dataset = self._dataset or next((name for _, _, name in reversed(preset_parts) if name), "semeval")
        if merged.pop("preset", None) is None:
            return {"data": dataset} | merged
        return {"preset": f"{preset_parts[-1][0]}/{dataset}"} | merged

    def _make_overrides(self, options: dict[str, Any]) -> dict[str, Any]:
        # `fit` opens a test file to check it for training sentences.
        removes_test_file = "test" not in self._splits and resolve_config(None, options).to_flat_options().get(
            "data.test"
        )
        return self._fold_options | ({"data.test": None} if removes_test_file else {})

    def _resolve_settings(self, options: dict[str, Any]) -> dict[str, Any]:
        config = resolve_config(None, options)
        settings, run = filter_run_settings(config.to_flat_options()), Run(config)
        if run.trainer.num_devices * run.trainer.num_nodes > 1:
            raise OptionError("each run of a study uses one device. Use --jobs to train on several")
        if settings["trainer.enable_checkpointing"] is False:
            raise OptionError("a study needs checkpoints. Remove --trainer.enable_checkpointing")
        limit_option = f"trainer.limit_{self._splits[-1]}_batches"
        if (limit := settings[limit_option]) is not None and (limit != 1 or isinstance(limit, int)):  # 1 is one batch
            raise OptionError(f"a study evaluates each run in full. Remove --{limit_option}")
        # The checksum replaces the data's paths, which differ between machines.
        return {key: value for key, value in settings.items() if key not in _PATH_OPTIONS} | {
            "examples": self._hash_examples(run.datamodule, settings),
            "code": _hash_custom_code(run.model, run.datamodule),
            "resources": _hash_resources(config),
            "relzoo": version("relzoo"),
        }

    def _hash_examples(self, datamodule: RelationDataModule, settings: dict[str, Any]) -> str:
        """Hash the splits that a run reads. Variants with equal `data.*` options read the files only once."""
        key = repr({name: value for name, value in settings.items() if name.partition(".")[0] == "data"})
        if key not in self._checksums:
            if self._splits[-1] == "val" and not datamodule.validates:
                raise OptionError(
                    "there is no validation split to score. Set --data.refit false, or add validation data"
                )
            self._checksums[key] = hash_json([datamodule.checksum(split) for split in self._splits])[:12]
        return self._checksums[key]


def check_importable(variants: Sequence[Variant]) -> None:
    """Raise `OptionError` if a worker process could not import a class of `variants`."""
    if any(str(variant.settings[key]).startswith("__main__.") for variant in variants for key in ("model", "data")):
        raise OptionError("worker processes cannot import a class of __main__. Move it to a module, or pass jobs=0")


def _pin_options(options: dict[str, Any], pinned: dict[str, Any]) -> dict[str, Any]:
    """Put before `options` those of `pinned` that the selected classes have and that `options` do not set."""
    supported = {*resolve_config(None, options).to_flat_options(), *SOURCE_OPTIONS} - options.keys()
    return {key: value for key, value in pinned.items() if key in supported} | options


def _to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _list_model_options(options: dict[str, Any]) -> set[str]:
    """Return the `model.*` options of the class that `options` select, or nothing if only a config file names it."""
    model = options.get("model") or options.get("preset", "").partition("/")[0]
    model = presets.get_preset_options(model)["model"] if model in presets.list_model_names() else model
    with suppress(OptionError):  # `resolve_config` reports the error with more context
        model_class = model if isinstance(model, type) else import_class(model, RelationModel, "--model")
        return {f"model.{name}" for name in list_class_options(model_class)}
    return set()


def _hash_resources(config: RunConfig) -> str:
    """Hash the local vectors, encoder, parser and trained models that `config` names."""
    names = [config.model.arguments.get("vectors"), config.model.arguments.get("encoder")]
    names += [config.data.arguments.get("parser"), config.options.finetune, *config.distillation.list_input_names()]
    names = [name for name in names if name not in (None, "random", "stanza")]
    paths = [Path(re.sub(r"^(spacy|stanza|torchtext):", "", str(name))).expanduser() for name in names]
    # Later commands add files to a run directory, so only its checkpoint is hashed.
    paths = [path / "best.ckpt" if (path / "best.ckpt").exists() else path for path in paths]
    return hash_json([hash_file_content(path) for path in paths if path.exists()])[:12]


def _hash_custom_code(*instances: object) -> str:
    """Hash the source files that define the custom model and DataModule classes of `instances`."""
    checksum = hashlib.sha256()
    for owner in (owner for instance in instances for owner in type(instance).__mro__):
        if issubclass(owner, RelationModel | RelationDataModule) and not owner.__module__.startswith("relzoo."):
            with suppress(OSError, TypeError):  # a class defined in a notebook has no file
                checksum.update(Path(inspect.getfile(owner)).read_bytes())
    return checksum.hexdigest()[:12]
