"""The typed configuration of a run, and its conversion to and from flat options and config files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import yaml
from pytorch_lightning import Trainer

from relzoo._utils.options import flatten_options, nest_options
from relzoo.data import RelationDataModule
from relzoo.distillation.options import DistillationOptions
from relzoo.errors import OptionError, make_unknown_name_error
from relzoo.migrations import FORMAT_VERSION
from relzoo.migrations.runs import CONFIG_HEADER, parse_config_version
from relzoo.models import RelationModel
from relzoo.serialization.checkpoint import read_checkpoint
from relzoo.training.option_types import (
    ClassConfig,
    list_class_options,
    parse_yaml,
    serialize_value,
    validate_arguments,
)
from relzoo.training.run_length import AutoEpochs

Command = Literal["fit", "validate", "test"]

BASE_CLASSES: dict[str, type] = {"model": RelationModel, "data": RelationDataModule}
VERSION_KEY = "# format"
TRAINER_DEFAULTS = {
    "max_epochs": 20,
    "devices": 1,
    "logger": False,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}


@dataclass
class RunOptions:
    """The options that belong to neither the model, the data nor the Trainer.

    Args:
        seed_everything: The seed of the weights, the batch order and dropout. `true` draws one, which the run records.
        ckpt_path: The checkpoint to validate or test, or the last.ckpt to resume from.
        finetune: A trained model to start from. It takes the labels of the new data.
        wandb: The Weights & Biases project to log to.
        wandb_examples: Also upload misclassified sentences.
        auto_epochs: Bounds that adapt the number of epochs to the size of the data.
    """

    seed_everything: bool | int = 0
    ckpt_path: str | None = None
    finetune: str | None = None
    wandb: str | None = None
    wandb_examples: bool = False
    auto_epochs: AutoEpochs = field(default_factory=AutoEpochs)


@dataclass
class RunConfig:
    """Every option of one `fit`, `validate` or `test`, validated.

    Attributes:
        command: The command that the options are for.
        model: The model's class and constructor arguments.
        data: The DataModule's class and constructor arguments.
        trainer: The arguments of the `Trainer`.
        options: The top-level options.
        distillation: The options of `relzoo distill`.
        checkpoint: The contents of `ckpt_path` or `finetune`, until `take_checkpoint` releases them.
    """

    command: Command
    model: ClassConfig[RelationModel]
    data: ClassConfig[RelationDataModule]
    trainer: dict[str, Any]
    options: RunOptions
    distillation: DistillationOptions
    checkpoint: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_options(
        cls, command: Command, options: Mapping[str, Any], checkpoint: dict[str, Any] | None = None
    ) -> "RunConfig":
        """Validate flat `options`, whose `model` and `data` are classes."""
        if not BASE_CLASSES.keys() <= options.keys():
            raise OptionError("name a model and a dataset, as in --preset fcgcn/sample")
        nested = nest_options(options)
        classes = {
            group: ClassConfig(options[group], validate_arguments(options[group], spec["init_args"], f"{group}."))
            for group, spec in ((group, nested.pop(group)) for group in BASE_CLASSES)
        }
        trainer = validate_arguments(Trainer, TRAINER_DEFAULTS | nested.pop("trainer", {}), "trainer.")
        groups: list[Any] = []
        for group in (RunOptions, DistillationOptions):
            arguments = {name: nested.pop(name) for name in list_class_options(group) if name in nested}
            groups.append(group(**validate_arguments(group, arguments)))
        if nested:
            known = [*BASE_CLASSES, "trainer", "config", *(name for group in groups for name in vars(group))]
            raise make_unknown_name_error("option", next(iter(nested)), known)
        return cls(command, classes["model"], classes["data"], trainer, groups[0], groups[1], checkpoint)

    @property
    def model_class(self) -> type[RelationModel]:
        """The model's class."""
        return self.model.cls

    @property
    def data_class(self) -> type[RelationDataModule]:
        """The DataModule's class."""
        return self.data.cls

    def take_checkpoint(self) -> dict[str, Any] | None:
        """Return the contents of `ckpt_path` or `finetune`, and release the cached copy, which can be gigabytes."""
        checkpoint, self.checkpoint = self.checkpoint, None
        path = self.options.ckpt_path or self.options.finetune
        return checkpoint or (read_checkpoint(path) if path else None)

    def to_dict(self) -> dict[str, Any]:
        """Return JSON-serializable data in the layout of `config.yaml`."""
        seed = {"seed_everything": self.options.seed_everything}
        groups = {"trainer": self.trainer, "model": self.model, "data": self.data}
        return serialize_value(seed | groups | vars(self.options) | vars(self.distillation))

    def to_flat_options(self) -> dict[str, Any]:
        """Return every option's JSON-serializable value under its command-line name."""
        nested = self.to_dict()
        distillation = {name: nested.pop(name) for name in vars(self.distillation)}
        return flatten_options(nested) | distillation

    def to_yaml(self) -> str:
        """Return a config file that starts the same run from its beginning."""
        nested = self.to_dict()
        del nested["ckpt_path"]
        body = yaml.safe_dump(nested, sort_keys=False, allow_unicode=True)
        return f"# {CONFIG_HEADER}\n# format: {FORMAT_VERSION}\n{body}"


def read_config(source: str | Path, group: str | None = None) -> dict[str, Any]:
    """Return the flat options of a YAML file or of inline JSON, and its format version under `VERSION_KEY`.

    With `group`, the file contains only that section.
    """
    is_inline = str(source).lstrip().startswith("{")
    try:
        text = str(source) if is_inline else Path(source).expanduser().read_text(encoding="utf-8")
        content = parse_yaml(text) or {}
    except (OSError, UnicodeDecodeError) as error:
        raise OptionError(f"cannot read the --config file {source}: {error}") from error
    except yaml.YAMLError as error:
        detail = " ".join(str(error).split()).replace('"<unicode string>"', "the --config file")
        raise OptionError(f"{source} is not valid YAML: {detail[:300]}") from error
    if not isinstance(content, dict):
        raise OptionError(f"the --config file {source} must map option names to values")
    options = flatten_options({group: content} if group else content)
    options = {key: value for key, value in options.items() if value is not None or key not in BASE_CLASSES}
    return options | {VERSION_KEY: parse_config_version(text)}
