"""Parses the command line of `fit`, `validate`, `test` and `distill` into a `RunConfig`."""

import json
import logging
from collections.abc import Iterator
from typing import Any

import yaml
from jsonargparse import ArgumentError
from pytorch_lightning.cli import LightningArgumentParser, LightningCLI

from relzoo._utils.options import flatten_options, nest_options
from relzoo.data import RelationDataModule
from relzoo.distillation.options import DistillationOptions
from relzoo.errors import OptionError
from relzoo.models import RelationModel
from relzoo.training.config import (
    BASE_CLASSES,
    TRAINER_DEFAULTS,
    Command,
    RunConfig,
    RunOptions,
)
from relzoo.training.failures import raise_option_error, suppress_info_logs
from relzoo.training.option_types import list_class_options, serialize_value
from relzoo.training.sources import SOURCE_OPTIONS, collect_sources

log = logging.getLogger(__name__)

_SHORT_OPTIONS = {"-h": "--help", "-c": "--config"}
_FIT_ONLY_OPTIONS = (
    *("recipe", "auto_epochs", "data.batch_size", *list_class_options(DistillationOptions)),
    *("trainer.max_", "trainer.min_", "trainer.limit_train_batches", "trainer.gradient_clip_"),
    *("trainer.val_check_interval", "trainer.check_val_every_n_epoch", "trainer.num_sanity_val_steps"),
    *("trainer.accumulate_grad_batches", "trainer.enable_checkpointing", "trainer.reload_dataloaders_"),
)
_UNUSED_OPTION_PREFIXES = {
    "fit": ("trainer.limit_test_batches",),
    "validate": (*_FIT_ONLY_OPTIONS, "trainer.limit_test_batches"),
    "test": (*_FIT_ONLY_OPTIONS, "trainer.limit_val_batches"),
}


class RelzooCLI(LightningCLI):
    """A `LightningCLI` that only parses `argv` into the flat `options`. `relzoo.training` creates the objects."""

    def __init__(self, argv: list[str], prog: str, description: str | None = None) -> None:
        super().__init__(
            RelationModel,
            RelationDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            trainer_defaults=TRAINER_DEFAULTS,
            parser_kwargs={"prog": prog, "description": description, "exit_on_error": False, "allow_abbrev": False},
            args=argv,
            run=False,
            seed_everything_default=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--preset", metavar="MODEL/DATASET", help="A model and a dataset of `relzoo list`.")
        parser.add_argument("--recipe", help="The preset's settings: tuned (the default) or paper.")
        parser.add_class_arguments(RunOptions, instantiate=False)
        parser.add_class_arguments(DistillationOptions, instantiate=False)

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        parsed = parser.parse_args(args)
        self.options = flatten_options(yaml.safe_load(parser.dump(parsed, skip_unset=False, skip_validation=True)))
        self.config = {"seed_everything": False}  # all that `LightningCLI.__init__` reads after parsing

    def instantiate_classes(self) -> None:
        """Create nothing."""


def parse_command_line(command: Command, argv: list[str], description: str | None = None) -> RunConfig:
    """Return the configuration that `argv` describes. `--help` and `--print_config` print and exit."""
    all_items = list(_split_arguments(argv))
    items = [(key, value) for key, value in all_items if key != "print_config"]
    sources = collect_sources(command, items)
    classes = {group: sources.selection[group] for group in BASE_CLASSES if group in sources.selection}
    if len(classes) < len(BASE_CLASSES) and not any(key.rpartition(".")[2] == "help" for key, _ in items):
        sources.build_config()  # raises the error for a missing model or dataset

    def format_layer(layer: dict[str, Any]) -> str:
        return f"--config={json.dumps(serialize_value(nest_options(classes | layer)), ensure_ascii=False)}"

    expanded_argv = [format_layer(sources.base_layer)]
    for (key, value), layer in zip(items, sources.user_layers):
        if key not in ("config", *BASE_CLASSES, *SOURCE_OPTIONS):
            expanded_argv.append(f"--{key}" if value is None else f"--{key}={value}")
        elif layer:
            expanded_argv.append(format_layer(layer))
    try:
        with suppress_info_logs():
            options = RelzooCLI(expanded_argv, f"relzoo {command}", description).options
    except (ArgumentError, ValueError) as error:
        raise_option_error(error)
    config = sources.build_config([{key: value for key, value in options.items() if key not in SOURCE_OPTIONS}])
    if len(items) < len(all_items):
        print(config.to_yaml(), end="")
        raise SystemExit(0)
    for key in dict(items):
        if key.startswith(_UNUSED_OPTION_PREFIXES[command]):
            log.warning("--%s has no effect on %s", key, command)
    if "wandb_examples" in dict(items) and config.options.wandb_examples and not config.options.wandb:
        raise OptionError("--wandb_examples requires --wandb PROJECT")
    return config


def _split_arguments(argv: list[str]) -> Iterator[tuple[str, str | None]]:
    """Yield the (name, value) of each `--name value`, `--name=value` and `--name`."""
    pending = [_SHORT_OPTIONS.get(argument, argument) for argument in reversed(argv)]
    while pending:
        if not (argument := pending.pop()).startswith("--"):
            raise OptionError(f"unexpected argument {argument!r}. Options have the form --NAME VALUE")
        key, separator, value = argument[2:].partition("=")
        if separator:
            yield key, value
        elif pending and not pending[-1].startswith("--") and key != "help":
            yield key, pending.pop()
        elif key in ("config", *BASE_CLASSES, *SOURCE_OPTIONS):
            raise OptionError(f"--{key} requires a value")
        else:
            yield key, None
