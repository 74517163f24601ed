"""The options that a checkpoint stores: which ones it may set, and which ones a later command may change."""

from collections.abc import Collection
from typing import Any

from relzoo._utils.options import flatten_options
from relzoo.distillation.options import DistillationOptions
from relzoo.errors import OptionError
from relzoo.training.config import RunConfig
from relzoo.training.option_types import serialize_value
from relzoo.training.run_directory import RunDirectoryCallback

ANNOTATOR_OPTIONS = ("parser", "lang", "tokenizer")

_RESUMABLE_OPTIONS = ("seed_everything", "wandb", "wandb_examples", "auto_epochs")
# These Trainer options can name a class, so a checkpoint may give them only the values below.
_CODE_OPTIONS = ("accelerator", "strategy", "logger", "callbacks", "profiler", "plugins")
_SAFE_CALLBACKS = ("EarlyStopping", "GradientAccumulationScheduler", "LearningRateMonitor", "Timer")
_SAFE_NAMES = ("auto", "cpu", "gpu", "cuda", "mps", "ddp", "ddp_find_unused_parameters_true", "simple", "advanced")

# Data options that the trained model or its split depends on. With `ckpt_path`, another value could not take effect.
_FIXED_DATA_OPTIONS = (
    *("mask_entities", "use_types", "filter_candidates", "fit_threshold", "negative_ratio"),
    *("refit", "val_share", "split_seed", "fold", "folds"),
)
_FIXED_DATA_OPTIONS_IN_FIT = (*ANNOTATOR_OPTIONS, "metric", "negative", "symmetric", "reader_version")
# A fine-tuned model keeps its word table or transformer.
_FIXED_MODEL_OPTIONS_IN_FINETUNING = ("vectors", "word_size", "extra_words", "uncased", "encoder")


def select_resume_options(config: RunConfig) -> dict[str, Any]:
    """Return the options that `last.ckpt` stores beside the model's and the DataModule's hyperparameters."""
    flat = config.to_flat_options()
    options = {key: value for key, value in flat.items() if key.partition(".")[0] in ("trainer", *_RESUMABLE_OPTIONS)}
    del options["trainer.default_root_dir"]
    return options | serialize_value(config.distillation.get_resume_options())


def get_resume_options(checkpoint: dict[str, Any], path: str, user_options: Collection[str]) -> dict[str, Any]:
    """Return the stored options of the run. One that names code must be among the `user_options`."""
    if "optimizer_states" not in checkpoint:
        raise OptionError(f"{path} contains only weights. Resume from the run's last.ckpt, or use --finetune")
    state = checkpoint.get("callbacks", {}).get(RunDirectoryCallback.STATE_KEY)  # absent under a user's Trainer
    options = {}
    for key, value in flatten_options(state["settings"] if state else {}).items():
        group, _, name = key.partition(".")
        if key == "trainer.default_root_dir":  # a checkpoint must not select the output directory
            continue
        is_safe_trainer_option = group == "trainer" and name.isidentifier() and _is_safe_value(name, value)
        if is_safe_trainer_option or group in (*_RESUMABLE_OPTIONS, *DistillationOptions.RESUMABLE_OPTIONS):
            options[key] = value
        elif not any(option.startswith(key) for option in user_options):
            raise OptionError(
                f"the run set --{key}, and relzoo runs no code that a checkpoint names. Pass that option "
                "again, or --config with the run's config.yaml"
            )
    return options


def _is_safe_value(name: str, value: Any) -> bool:
    if name == "callbacks" and isinstance(value, list):
        safe_paths = [f"pytorch_lightning.callbacks.{callback}" for callback in _SAFE_CALLBACKS]
        return all(isinstance(entry, dict) and entry.get("class_path") in safe_paths for entry in value)
    return name not in _CODE_OPTIONS or value in (None, True, False, *_SAFE_NAMES)


def get_stored_arguments(checkpoint: dict[str, Any], group: str) -> dict[str, Any]:
    """Return the hyperparameters of the checkpoint's `model` or `data`, as they were passed to the constructor."""
    if group == "model":
        return checkpoint["hyper_parameters"] | checkpoint["relzoo"]["arguments"]
    return checkpoint.get("datamodule_hyper_parameters", {})  # an export has none


def get_stored_options(checkpoint: dict[str, Any], group: str) -> dict[str, Any]:
    """Return `get_stored_arguments` under their dotted names."""
    return {f"{group}.{name}": value for name, value in get_stored_arguments(checkpoint, group).items()}


def has_stored_data_class(config: RunConfig, checkpoint: dict[str, Any]) -> bool:
    """Return whether `config` selects the DataModule class that the checkpoint was trained with."""
    return checkpoint["relzoo"].get("data", "").rpartition(".")[2] == config.data_class.__name__


def check_unchanged_options(config: RunConfig, checkpoint: dict[str, Any]) -> None:
    """Raise `OptionError` for a model or data option that contradicts the checkpoint."""
    fixed_names: dict[str, Collection[str]]
    if config.options.finetune:
        fixed_names = {"model": _FIXED_MODEL_OPTIONS_IN_FINETUNING}
    else:
        data_names = _FIXED_DATA_OPTIONS if has_stored_data_class(config, checkpoint) else ("mask_entities",)
        fit_names = _FIXED_DATA_OPTIONS_IN_FIT if config.command == "fit" else ()
        fixed_names = {"model": config.model.arguments, "data": (*data_names, *fit_names)}
    for group, names in fixed_names.items():
        values, stored = getattr(config, group).arguments, get_stored_arguments(checkpoint, group)
        for name in (name for name in names if name in values and name in stored):
            if serialize_value(values[name]) != serialize_value(stored[name]):
                raise OptionError(
                    f"--{group}.{name} is {values[name]}, but the checkpoint has {stored[name]}. Drop the option"
                )
