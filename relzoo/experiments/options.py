"""Flat option mappings such as `{"model.lr": 0.01}`, which use the names of `relzoo fit` without the dashes."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from relzoo._utils.options import flatten_options
from relzoo.errors import OptionError


def parse_mapping(options: Any, location: str) -> dict[str, Any]:
    """Validate and flatten a user's mapping of options. `location` names its source in error messages."""
    if not isinstance(options, Mapping | None):
        raise OptionError(f"{location} must be a mapping of options, such as {{model.lr: 0.01}}, got {options!r}")
    return flatten_options({str(key).removeprefix("--"): value for key, value in (options or {}).items()})


def parse_options(options: Mapping[str, Any] | Sequence[str]) -> dict[str, Any]:
    """Return a flat mapping of `options`, which are a mapping or command-line arguments.

    Command-line values stay strings, because only the option's declared type determines how to parse them.
    """
    if isinstance(options, Mapping):
        return parse_mapping(options, "options")
    parsed, arguments = {}, iter(options)
    for argument in arguments:
        key, equals, inline_value = argument.partition("=")
        value = inline_value if equals else next(arguments, None)
        if not key.startswith("--") or value is None:
            raise OptionError(f"{argument} is not an option with a value, such as --trainer.max_epochs 10")
        parsed[key[2:]] = value
    return parsed


def format_cli_value(value: Any) -> str:
    """Format an option's value as it is typed on the command line."""
    return str(value) if isinstance(value, str | Path) else json.dumps(value, default=str)


def check_job_counts(process_count: int, fold_count: int | None) -> None:
    """Validate `--jobs` and `--folds`."""
    if process_count < 0:
        raise OptionError(f"--jobs must be at least 0, got {process_count}")
    if fold_count is not None and fold_count < 2:
        raise OptionError(f"--folds must be at least 2, got {fold_count}")
