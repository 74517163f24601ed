"""The `search` key of a study: the values that `relzoo tune` may give each option."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from relzoo.errors import OptionError

if TYPE_CHECKING:
    from optuna import Trial


@dataclass(frozen=True)
class Choices:
    """A list of values. Optuna stores each as JSON text, so a value may itself be a list."""

    values: list[Any]

    def get_extremes(self) -> list[Any]:
        """Return the values to validate before the search."""
        return self.values

    def to_parameter(self, value: Any) -> str | None:
        """Return Optuna's parameter for `value`, or None if `value` is not a choice."""
        return json.dumps(self.values[self.values.index(value)]) if value in self.values else None

    def suggest_value(self, trial: "Trial", name: str) -> Any:
        """Sample the option `name`, or return the value that `trial` already has."""
        return json.loads(trial.suggest_categorical(name, [json.dumps(value) for value in self.values]))


@dataclass(frozen=True)
class Range:
    """A closed interval, of integers if both bounds are integers. With `log`, it is sampled on a logarithmic scale."""

    low: float
    high: float
    log: bool = False

    def get_extremes(self) -> list[Any]:
        """Return the values to validate before the search."""
        return [self.low, self.high]

    def to_parameter(self, value: Any) -> float | None:
        """Return Optuna's parameter for `value`, or None if `value` is outside the range."""
        is_number = type(value) in (int, float) and (not self._has_integer_bounds or value == int(value))
        return value if is_number and self.low <= value <= self.high else None

    def suggest_value(self, trial: "Trial", name: str) -> Any:
        """Sample the option `name`, or return the value that `trial` already has."""
        if self._has_integer_bounds:
            return trial.suggest_int(name, int(self.low), int(self.high), log=self.log)
        return trial.suggest_float(name, self.low, self.high, log=self.log)

    @property
    def _has_integer_bounds(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)


def parse_search_space(search: Mapping[str, Any]) -> dict[str, Choices | Range]:
    """Validate a study's `search`, and return the domain of each option."""
    return {name: _parse_domain(name, domain) for name, domain in search.items()}


def _parse_domain(name: str, domain: Any) -> Choices | Range:
    if isinstance(domain, list | tuple | range) and domain:
        return Choices(json.loads(json.dumps(list(domain), default=str)))
    if not (isinstance(domain, Mapping) and {"low", "high"} <= domain.keys() <= {"low", "high", "log"}):
        raise OptionError(
            f"search: {name} must be a list of choices or a range such as {{low: 1.0e-4, high: 1.0e-2, log: true}}, "
            f"got {domain!r}"
        )
    low, high, log = _parse_bound(name, domain["low"]), _parse_bound(name, domain["high"]), domain.get("log", False)
    if not isinstance(log, bool):
        raise OptionError(f"search: log of {name} must be true or false, got {log!r}")
    if low >= high or (log and low <= 0):
        raise OptionError(f"search: {name} needs {'0 < ' * log}low < high, got low {low} and high {high}")
    return Range(low, high, log)


def _parse_bound(name: str, bound: Any) -> float:
    if isinstance(bound, str):  # YAML 1.1 parses 1e-4 as a string
        with suppress(ValueError):
            bound = float(bound)
    if type(bound) not in (int, float) or not math.isfinite(bound):
        raise OptionError(f"search: the bounds of {name} must be finite numbers, got {bound!r}")
    return bound
