"""Converts between flat options, such as `{"model.lr": 0.01}`, and the nested layout of a config file."""

from collections.abc import Mapping
from typing import Any

from relzoo.errors import OptionError

_CLASS_GROUPS = ("model", "data")  # the sections that have `class_path` and `init_args`


def flatten_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the layout of a config file to dotted names. Names that are already dotted are kept."""
    flat = {}
    for key, value in options.items():
        key = str(key).replace(".init_args.", ".", 1) if str(key).startswith(_CLASS_GROUPS) else str(key)
        if "." in key or not isinstance(value, Mapping):
            flat[key] = value
            continue
        arguments = dict(value)
        if key in _CLASS_GROUPS:
            if "class_path" in arguments:
                flat[key] = arguments.pop("class_path")
            for section in ("init_args", "dict_kwargs"):
                arguments |= arguments.pop(section, None) or {}
        flat |= {f"{key}.{name}": item for name, item in arguments.items()}
    return flat


def nest_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert dotted names to the layout of a config file."""
    nested: dict[str, Any] = {
        key: {"class_path": options[key], "init_args": {}} for key in _CLASS_GROUPS if key in options
    }
    for key, value in options.items():
        group, _, name = key.partition(".")
        if group in _CLASS_GROUPS:
            if name and group in nested:
                nested[group]["init_args"][name] = value
        elif not name:
            nested[key] = value
        elif isinstance(nested.setdefault(group, {}), dict):
            nested[group][name] = value
        else:
            raise OptionError(f"unknown option {key!r}: --{group} takes a single value")
    return nested
