"""Option types with declared ranges, and the check that a model's constructor runs."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Annotated, Any, Literal, get_args, get_origin

from relzoo.errors import OptionError, make_unknown_name_error


@dataclass(frozen=True)
class Range:
    """The interval [low, high) of an `Annotated` option."""

    low: float
    high: float = inf

    def __str__(self) -> str:
        return f"at least {self.low}" if self.high == inf else f"in [{self.low}, {self.high})"


Fraction = Annotated[float, Range(0, 1)]
PositiveInt = Annotated[int, Range(1)]


def check_options(model_class: type, options: Mapping[str, Any]) -> None:
    """Raise `OptionError` for a value outside its `Literal` choices or its `Range`.

    Each option is checked as the nearest class declares it. relzoo's own numbers are at least 0 by default.
    """
    declarations = {}
    for owner in reversed(model_class.__mro__):
        if "__init__" in vars(owner) and owner is not object:
            default_ranges = [Range(0)] if owner.__module__.startswith("relzoo.") else []
            for name, parameter in inspect.signature(vars(owner)["__init__"]).parameters.items():
                annotation = parameter.annotation
                ranges = [item for item in getattr(annotation, "__metadata__", ()) if isinstance(item, Range)]
                declarations[name] = annotation, ranges or default_ranges
    for name, (annotation, ranges) in declarations.items():
        value = options.get(name)
        if name in options and get_origin(annotation) is Literal and value not in get_args(annotation):
            raise make_unknown_name_error(name, str(value), map(str, get_args(annotation)))
        for expected in ranges:
            if isinstance(value, int | float) and not expected.low <= value < expected.high:
                raise OptionError(f"--model.{name} must be {expected}, got {value}")
