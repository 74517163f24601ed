"""Combines the sources of a run's options: the preset, then the checkpoint, then the user's options in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relzoo import presets
from relzoo._utils.options import flatten_options
from relzoo.errors import OptionError
from relzoo.migrations import FORMAT_VERSION
from relzoo.migrations.configs import migrate_config
from relzoo.migrations.presets import get_v1_preset_options
from relzoo.serialization.checkpoint import import_class, read_checkpoint, resolve_stored_class
from relzoo.training.config import BASE_CLASSES, VERSION_KEY, Command, RunConfig, read_config
from relzoo.training.option_types import get_class_path, list_class_options
from relzoo.training.stored_options import check_unchanged_options, get_resume_options, get_stored_options

SOURCE_OPTIONS = ("preset", "recipe", "preset_version", "ckpt_path", "finetune")
"""The options that select a source of other options. A config file cannot set them."""

Layer = dict[str, Any]


@dataclass
class OptionSources:
    """A command's options before validation. A later layer overrides an earlier one.

    Attributes:
        command: The command.
        selection: The `model` and `data` classes, `ckpt_path` and `finetune`.
        base_layer: The options of the preset and the checkpoint.
        user_layers: One layer for each of the user's options. That of `config` has the file's options.
        checkpoint: The contents of `ckpt_path` or `finetune`.
    """

    command: Command
    selection: Layer
    base_layer: Layer
    user_layers: list[Layer]
    checkpoint: dict[str, Any] | None

    def build_config(self, layers: Sequence[Layer] | None = None) -> RunConfig:
        """Merge and validate the layers. A command-line parser passes its own result as `layers`."""
        options = _merge_layers([self.base_layer, *self.user_layers] if layers is None else layers)
        config = RunConfig.from_options(self.command, options | self.selection, self.checkpoint)
        if self.checkpoint is not None:
            check_unchanged_options(config, self.checkpoint)
        elif self.command != "fit":
            raise OptionError(f"name the checkpoint on the command line: relzoo {self.command} --ckpt_path FILE")
        return config


def resolve_config(
    preset: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    recipe: str | None = None,
    command: Command = "fit",
) -> RunConfig:
    """Validate the arguments of `train` and return every option's value. No data is read and nothing is written."""
    items: list[tuple[str, Any]] = [("preset", preset), ("recipe", recipe)]
    flat = flatten_options(options or {})
    if flat.get("ckpt_path") and command == "fit":  # a run is resumed with the options that started it
        flat.pop("finetune", None)
    for key, value in flat.items():
        items += [(key, item) for item in (value if key == "config" and isinstance(value, list | tuple) else [value])]
    return collect_sources(command, items).build_config()


def collect_sources(command: Command, items: Sequence[tuple[str, Any]]) -> OptionSources:
    """Read the preset, the checkpoint and the config files that the user's (name, value) `items` refer to."""
    sources = {key: str(value) for key, value in items if key in SOURCE_OPTIONS and value not in (None, "null")}
    if "finetune" in sources and ("ckpt_path" in sources or command != "fit"):
        raise OptionError("--finetune starts a new run of fit, so it does not go with --ckpt_path")
    layers = [_read_layer(key, value, sources) for key, value in items]
    base_layer, classes = _load_preset(sources, layers)

    checkpoint = None
    if path := sources.get("ckpt_path") or sources.get("finetune"):
        checkpoint = read_checkpoint(path)
        base_layer = _apply_checkpoint(base_layer, classes, checkpoint, restore_data="ckpt_path" in sources)
        if command == "fit" and "ckpt_path" in sources:
            base_layer |= get_resume_options(checkpoint, path, _merge_layers(layers))
    for group, base_class in BASE_CLASSES.items():
        if group not in classes and group in base_layer:
            classes[group] = import_class(base_layer[group], base_class, f"--{group}")

    # An explicit run length disables the `auto_epochs` of the preset, and of a config file that it overrides.
    length_options = {"trainer.max_epochs", "trainer.max_steps"}
    for index, layer in enumerate([base_layer, *layers]):
        if len(layer) > 1 and any(length_options & later_layer.keys() for later_layer in layers[index:]):
            layer.update({key: None for key in layer if key.startswith("auto_epochs.")})

    base_layer = {key: value for key, value in base_layer.items() if _is_accepted(key, classes)}
    layers = [_adapt_layer(layer, classes) for layer in layers]
    paths = {key: sources.get(key) for key in ("ckpt_path", "finetune")}
    return OptionSources(command, classes | paths, base_layer, layers, checkpoint)


def _merge_layers(layers: Sequence[Layer]) -> Layer:
    return {key: value for layer in layers for key, value in layer.items()}


def _read_layer(key: str, value: Any, sources: Mapping[str, str]) -> Layer:
    """Return the options that one of the user's options stands for."""
    if key in SOURCE_OPTIONS or (value is None and key in ("config", *BASE_CLASSES)):
        return {}
    is_section_file = isinstance(value, str | Path) and (
        str(value).startswith("{") or str(value).endswith((".yaml", ".yml", ".json"))
    )
    if not (key == "config" or (key in BASE_CLASSES and is_section_file)):
        return {key: value}
    layer = read_config(value, None if key == "config" else key)
    for name in SOURCE_OPTIONS:
        # The `config.yaml` of a fine-tuned run has `finetune`, and is valid beside a checkpoint.
        is_overridden = name in ("ckpt_path", "finetune") and sources.keys() & {"ckpt_path", "finetune"}
        if (stored_value := layer.pop(name, None)) and not is_overridden:
            raise OptionError(f"a config file cannot set {name}. Pass --{name} {stored_value} on the command line")
    return layer


def _load_preset(sources: Mapping[str, str], layers: Sequence[Layer]) -> tuple[Layer, dict[str, type]]:
    """Return the preset's options, and the classes that the user selects in place of the preset's."""
    model_name, _, dataset_name = sources.get("preset", "").partition("/")
    names = {"model": model_name or None, "data": dataset_name or None}
    class_values: dict[str, Any] = {}
    for group, value in ((group, layer[group]) for layer in layers for group in BASE_CLASSES if group in layer):
        if isinstance(value, str) and "." not in value:
            names[group] = _normalize_preset_name(group, value)
            class_values.pop(group, None)
        else:
            class_values[group] = value
    if model_name and not (names["data"] or "data" in class_values):
        presets.get_preset_options(model_name)  # a misspelled name is reported first
        raise OptionError(f"--preset is MODEL/DATASET, such as {model_name}/semeval")
    if "recipe" in sources and not names["model"]:
        raise OptionError("--recipe chooses among a preset's settings, so it needs --preset")
    selection = names["model"], names["data"], sources.get("recipe", "tuned")
    options = presets.get_preset_options(*selection)
    if sources.get("preset_version") == "1":  # set by the migration of a study
        options = get_v1_preset_options(*selection) or options
    return dict(options), {group: _resolve_class(group, value) for group, value in class_values.items()}


def _normalize_preset_name(group: str, name: str) -> str:
    """Accept a class name such as `AttBLSTM` for the preset `att-blstm`, as `LightningCLI` does."""
    known_names = presets.list_model_names() if group == "model" else presets.list_dataset_names()
    return {known.replace("-", ""): known for known in known_names}.get(name.lower(), name)


def _resolve_class(group: str, value: Any) -> type:
    base_class = BASE_CLASSES[group]
    if isinstance(value, str):
        return import_class(value, base_class, f"--{group}")
    if not (isinstance(value, type) and issubclass(value, base_class)):
        actual = value.__name__ if isinstance(value, type) else f"an instance of {type(value).__name__}"
        raise OptionError(f"--{group} must be a name or a subclass of {base_class.__name__}, got {actual}")
    return value


def _apply_checkpoint(preset: Layer, classes: dict[str, type], checkpoint: dict[str, Any], restore_data: bool) -> Layer:
    """Replace the preset's model with the checkpoint's, and add the stored classes to `classes`.

    With `restore_data` the dataset is the checkpoint's too, unless the user selects another class.
    """
    metadata = checkpoint["relzoo"]
    if "model" not in classes and preset.get("model", metadata["model"]) != metadata["model"]:
        raise OptionError(f"the checkpoint contains a {metadata['model']}, not a {preset['model']}. Drop --preset")
    classes["model"] = resolve_stored_class(metadata["model"], BASE_CLASSES["model"], "--model", classes.get("model"))
    options = {key: value for key, value in preset.items() if not key.startswith("model")}
    options |= {"model": metadata["model"]} | get_stored_options(checkpoint, "model")

    stored_path, data_options = metadata.get("data", ""), get_stored_options(checkpoint, "data")
    selected_path = get_class_path(classes["data"]) if "data" in classes else preset.get("data", stored_path)
    if restore_data and stored_path and selected_path.rpartition(".")[2] == stored_path.rpartition(".")[2]:
        classes["data"] = resolve_stored_class(stored_path, BASE_CLASSES["data"], "--data", classes.get("data"))
        return options | {"data": stored_path} | data_options
    inherited = ("data.parser", "data.lang", "data.tokenizer", "data.mask_entities")
    return options | {key: data_options[key] for key in inherited if key in data_options}


def _is_accepted(key: str, classes: Mapping[str, type]) -> bool:
    """Return False for `model`, `data`, and any of their options that the selected class does not have."""
    group, _, name = key.partition(".")
    return group not in classes or name in list_class_options(classes[group])


def _adapt_layer(layer: Layer, classes: Mapping[str, type]) -> Layer:
    """Migrate a user's layer, and remove its class names with the options that only a replaced class has."""
    version = layer.pop(VERSION_KEY, FORMAT_VERSION)
    layer = migrate_config(layer, version, lambda key: _is_accepted(key, classes))
    replaced = [
        f"{group}." for group, cls in classes.items() if layer.get(group) not in (None, cls, get_class_path(cls))
    ]
    return {
        key: value
        for key, value in layer.items()
        if key not in classes and (_is_accepted(key, classes) or not key.startswith(tuple(replaced)))
    }
