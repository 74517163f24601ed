"""Reads a class's options from its constructor, and validates values against their annotations."""

import ast
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields, is_dataclass
from datetime import timedelta
from enum import Enum
from functools import cache
from numbers import Integral, Real
from pathlib import Path, PurePath
from types import NoneType, UnionType
from typing import Any, Generic, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import yaml

from relzoo.errors import OptionError, make_unknown_name_error

T = TypeVar("T")

_SCALAR_INPUT_TYPES: dict[type, Any] = {
    bool: bool,
    int: Integral,
    float: Real,
    str: str | PurePath,
    Path: str | PurePath,
}


@dataclass
class ClassConfig(Generic[T]):
    """A class and its validated constructor arguments: `class_path` and `init_args` in a config file."""

    cls: type[T]
    arguments: dict[str, Any]

    def instantiate(self) -> T:
        """Call the constructor."""
        return self.cls(**instantiate_values(self.arguments))


class _YamlLoader(yaml.SafeLoader):
    """Reads `1e-3` as a float, which YAML 1.1 does not."""


_YamlLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def parse_yaml(text: str) -> Any:
    """Parse YAML or JSON into JSON-serializable data."""
    return yaml.load(text, _YamlLoader)


@cache
def list_class_options(cls: type) -> dict[str, inspect.Parameter]:
    """Return the constructor parameters of `cls` by name, with those that `**kwargs` forwards to its base classes."""
    options: dict[str, inspect.Parameter] = {}
    fixed_names: set[str] = set()
    for constructor in (vars(owner)["__init__"] for owner in cls.__mro__[:-1] if "__init__" in vars(owner)):
        _, *parameters = inspect.signature(constructor).parameters.values()
        annotations = {}
        with suppress(NameError):  # an annotation that is imported only for type checking is not validated
            annotations = get_type_hints(constructor)
        for parameter in parameters:
            is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if is_named and parameter.name not in fixed_names:
                options.setdefault(parameter.name, parameter.replace(annotation=annotations.get(parameter.name, Any)))
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            break
        fixed_names |= _find_fixed_keywords(constructor)
    for field in fields(cls) if is_dataclass(cls) else ():
        if field.default_factory is not MISSING:
            options[field.name] = options[field.name].replace(default=field.default_factory())
    return options


def _find_fixed_keywords(constructor: Any) -> set[str]:
    """Return the keywords that `constructor` itself passes to `super().__init__`, which `**kwargs` cannot repeat."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(constructor)))
    except (OSError, TypeError, SyntaxError):  # no source, as in the interactive interpreter
        return set()
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    base_calls = (call for call in calls if isinstance(call.func, ast.Attribute) and call.func.attr == "__init__")
    return {keyword.arg for call in base_calls for keyword in call.keywords if keyword.arg}


def validate_arguments(cls: type, arguments: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return every option of `cls`, with its value from `arguments` converted to its annotation, or its default."""
    options = list_class_options(cls)
    for name in arguments:
        if name not in options:
            raise make_unknown_name_error("option", prefix + name, [prefix + option for option in options])
    values = {}
    for name, option in options.items():
        value = arguments.get(name, option.default)
        if value is option.empty:
            raise OptionError(f"{cls.__name__} requires the option --{prefix}{name}")
        try:
            is_default = value is option.default
            values[name] = value if is_default else _convert_value(value, option.annotation, prefix + name)
        except TypeError:
            expected = re.sub(r"\b(\w+\.)+(?=[A-Za-z])", "", inspect.formatannotation(option.annotation))
            raise OptionError(f"--{prefix}{name} is {value!r}; expected {expected}") from None
    return values


def _convert_value(value: Any, annotation: Any, name: str) -> Any:
    """Convert `value` to `annotation` or raise `TypeError`. A string may spell a value of another type in YAML."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    candidates = [value]
    if isinstance(value, str):
        with suppress(yaml.YAMLError):
            parsed = parse_yaml(value)
            if not isinstance(parsed, str) and (parsed is not None or value == "null"):
                candidates.insert(0, parsed)
    for candidate in candidates:
        if type(candidate) in members:
            return candidate
        # Classes come last, so that a string is a class name only if it can be nothing else.
        for member in sorted(members, key=_is_configurable_class):
            with suppress(TypeError):
                return _convert_member(candidate, member, name)
    raise TypeError


def _convert_member(value: Any, annotation: Any, name: str) -> Any:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Literal:
        if any(type(value) is type(choice) and value == choice for choice in arguments):
            return value
    elif origin in _SCALAR_INPUT_TYPES:
        if isinstance(value, _SCALAR_INPUT_TYPES[origin]) and isinstance(value, bool) == (origin is bool):
            return origin(value)
    elif origin in (list, tuple, set, Sequence, Iterable):
        if isinstance(value, list | tuple | set):
            is_fixed_length = origin is tuple and arguments and arguments[-1] is not ...
            item_types = arguments if is_fixed_length else (arguments or (Any,))[:1] * len(value)
            if len(item_types) == len(value):
                items = [_convert_value(item, item_type, name) for item, item_type in zip(value, item_types)]
                return origin(items) if origin in (tuple, set) else items
    elif origin in (dict, Mapping):
        if isinstance(value, Mapping):
            key_type, item_type = arguments or (Any, Any)
            return {_convert_value(k, key_type, name): _convert_value(v, item_type, name) for k, v in value.items()}
    elif origin is Any or not isinstance(origin, type) or isinstance(value, origin):
        return value
    elif origin is type and isinstance(value, str):
        return _import_subclass(value, object, name)
    elif issubclass(origin, Enum):
        if value in list(origin.__members__):
            return origin[value]
    elif is_dataclass(origin) and isinstance(value, Mapping):
        return origin(**validate_arguments(origin, value, f"{name}."))
    elif _is_configurable_class(origin):
        spec: Any = {"class_path": value} if isinstance(value, str) else value
        if isinstance(spec, Mapping) and isinstance(spec.get("class_path"), str):
            cls = _import_subclass(spec["class_path"], origin, name)
            init_args = spec.get("init_args") or {}
            values = validate_arguments(cls, init_args, f"{name}.")
            return ClassConfig(cls, {key: values[key] for key in init_args} | (spec.get("dict_kwargs") or {}))
    raise TypeError


def _is_configurable_class(annotation: Any) -> bool:
    return isinstance(annotation, type) and annotation not in (NoneType, timedelta, *_SCALAR_INPUT_TYPES)


def _import_subclass(class_path: str, base: type, name: str) -> type:
    """Import `module.Class`, or find a bare class name among the imported subclasses of `base`."""
    module, _, class_name = class_path.rpartition(".")
    if module:
        try:
            cls = getattr(importlib.import_module(module), class_name, None)
        except ImportError as error:
            raise OptionError(f"--{name} {class_path}: {error}") from error
    else:
        cls = next((cls for cls in _walk_subclasses(base) if cls.__name__ == class_name), None)
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise TypeError
    return cls


def _walk_subclasses(cls: type) -> Iterator[type]:
    yield cls
    subclasses: list[type] = type.__subclasses__(cls)
    for subclass in subclasses:
        yield from _walk_subclasses(subclass)


def get_class_path(cls: type) -> str:
    """Return the shortest `module.Class` that exposes `cls` below its top-level package."""
    parts = cls.__module__.split(".")
    modules = (".".join(parts[:count]) for count in range(2, len(parts)))
    exporters = (module for module in modules if getattr(sys.modules.get(module), cls.__name__, None) is cls)
    return f"{next(exporters, cls.__module__)}.{cls.__name__}"


def instantiate_values(value: Any) -> Any:
    """Replace each `ClassConfig` in nested lists and dicts with an instance."""
    if isinstance(value, ClassConfig):
        return value.instantiate()
    if isinstance(value, dict):
        return {key: instantiate_values(item) for key, item in value.items()}
    return [instantiate_values(item) for item in value] if isinstance(value, list) else value


def serialize_value(value: Any) -> Any:
    """Make a validated value JSON-serializable. An arbitrary object becomes a placeholder that fails validation."""
    if isinstance(value, ClassConfig):
        return {"class_path": get_class_path(value.cls), "init_args": serialize_value(value.arguments)}
    if isinstance(value, type):
        return get_class_path(value)
    if is_dataclass(value):
        return serialize_value(vars(value))
    if isinstance(value, Mapping):
        return {key: serialize_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [serialize_value(item) for item in value]
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, timedelta):
        return {"seconds": round(value.total_seconds())}
    return value if isinstance(value, bool | int | float | str | None) else f"<{type(value).__name__} object>"
