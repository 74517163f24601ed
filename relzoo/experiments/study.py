"""A study: a base preset, and the variants to train or the options to search."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from itertools import product
from pathlib import Path
from typing import Any, Self

import yaml

from relzoo import presets
from relzoo.errors import OptionError, make_unknown_name_error
from relzoo.experiments.options import format_cli_value, parse_mapping
from relzoo.experiments.search_space import parse_search_space

_BUILTIN_DIRECTORY = Path(__file__).parent / "studies"


@dataclass
class Study:
    """The keys of a study file. Options are those of `relzoo fit`, without the dashes: `{"model.lr": 0.01}`.

    Attributes:
        name: The report's title and the W&B group. By default, the file's name.
        description: The first line of the report.
        preset: `MODEL` or `MODEL/DATASET`.
        settings: Options for every run.
        variants: The options that each named variant changes.
        grid: A list of values for each option. Every combination is a variant, within each of `variants`.
        base: The variant that the others are compared with. By default, the first.
        seeds: The number of seeds, counted from 0, or a list of seeds. `tune` uses only the first.
        search: For `tune`: a list of choices, or a mapping with `low`, `high` and `log`, for each option.
    """

    name: str = "study"
    description: str = ""
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    grid: dict[str, Any] = field(default_factory=dict)
    base: str | None = None
    seeds: int | list[int] = 5
    search: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name, self.description = str(self.name), str(self.description or "")
        for key in ("settings", "grid", "search"):
            setattr(self, key, parse_mapping(getattr(self, key), key))
        if not isinstance(self.variants, Mapping):
            raise OptionError("variants must map each name to its options, as in `no-lstm: {model.lstm_size: 0}`")
        self.variants = {
            str(name): parse_mapping(options, f"variant {name}") for name, options in self.variants.items()
        }
        if not (self.variants or self.grid or self.search):
            raise OptionError("there is nothing to train. Add `variants`, a `grid` or, for `relzoo tune`, `search`")
        parse_search_space(self.search)
        if self.grid.get("preset") == "all":
            self.grid["preset"] = presets.list_model_names()
        for option, values in self.grid.items():
            if not isinstance(values, list | tuple | range) or not values:
                raise OptionError(f"grid: {option} must be a list of values, such as [1, 2], got {values!r}")
        seeds = self.list_seeds()
        if not seeds or any(type(seed) is not int or not 0 <= seed < 2**32 or seeds.count(seed) > 1 for seed in seeds):
            raise OptionError(f"seeds must be a positive count, or a list of distinct integers, got {self.seeds}")
        names = list(self.expand_variants())
        self.base = names[0] if self.base is None else str(self.base)
        if self.base not in names:
            raise make_unknown_name_error("base", self.base, names)

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """Read the YAML file at `source`, or the built-in study of that name."""
        path = Path(source).expanduser()
        if not path.is_file():
            if path.suffix or len(path.parts) > 1:
                raise OptionError(f"the study file {path} does not exist. Pass a YAML file or a built-in study")
            if not (path := _BUILTIN_DIRECTORY / f"{source}.yaml").is_file():
                raise make_unknown_name_error("study", str(source), study_names())
        try:
            content = yaml.load(path.read_bytes(), _StrictLoader)
            if not isinstance(content, dict):
                raise OptionError("expected a mapping with keys such as `preset` and `variants`")
            keys = [key.name for key in fields(cls)]
            if unknown_keys := [key for key in content if key not in keys]:
                raise make_unknown_name_error("key", str(unknown_keys[0]), keys)
            content.setdefault("name", path.stem)
            return cls(**content)
        except (OptionError, yaml.YAMLError) as error:
            mark = getattr(error, "problem_mark", None)
            problem = " ".join(str(getattr(error, "problem", error)).split())
            raise OptionError(f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}") from None

    def list_seeds(self) -> list[int]:
        """Return `seeds` as a list."""
        if isinstance(self.seeds, list | tuple | range):
            return list(self.seeds)
        return list(range(self.seeds)) if type(self.seeds) is int else []

    def expand_variants(self) -> dict[str, dict[str, Any]]:
        """Return the options of each combination of a variant and a grid point, by name."""
        points = [dict(zip(self.grid, values)) for values in product(*self.grid.values())]
        expanded: dict[str, dict[str, Any]] = {}
        directory_names = set()
        for (variant, options), point in product((self.variants or {"": {}}).items(), points):
            name = ",".join(filter(None, [variant, *(_format_grid_label(*choice) for choice in point.items())]))
            if (directory_name := make_directory_name(name).casefold()) in directory_names:
                raise OptionError(f"two variants map to the directory {directory_name}. Rename or remove {name!r}")
            directory_names.add(directory_name)
            expanded[name] = options | point
        return expanded


def study_names() -> list[str]:
    """Return the names of the built-in studies."""
    return sorted(path.stem for path in _BUILTIN_DIRECTORY.glob("*.yaml"))


def make_directory_name(variant: str) -> str:
    """Convert a variant's name to one path component that is valid on every file system."""
    return re.sub(r"[^\w=.,+-]+", "-", variant).lstrip("._-")[-100:].rstrip(".-") or "variant"


def _format_grid_label(option: str, value: Any) -> str:
    prefix = "" if option in ("preset", "model") else f"{option.rpartition('.')[2]}="
    return prefix + format_cli_value(value)


class _StrictLoader(yaml.SafeLoader):
    """Rejects duplicate keys, which PyYAML overwrites, and keeps names such as `off` and `0.10` as strings."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [key.value for key, _ in node.value]
        for index, (key, value) in enumerate(node.value):
            for name in (key, value) if key.value in ("base", "name") else (key,):
                if name.tag.endswith((":bool", ":int", ":float")):
                    name.tag = self.DEFAULT_SCALAR_TAG
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem=f"duplicate key {key.value}", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)
