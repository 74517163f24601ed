"""The errors that users see. Each message says what is wrong, where, and what to do."""

import difflib
import importlib
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Self


class Option(str):
    """A part of an error message that is the name of an option, such as `--encoding`."""


class RelzooError(Exception):
    """An error that the user can fix. The command line prints it without a traceback.

    The arguments are the parts of the message. A caller that exposes an `Option` under another name renames it:

        error = DataError("invalid bytes. Set ", Option("--encoding"))
        raise error.rename_options({"--encoding": "--data.encoding"})
    """

    def __str__(self) -> str:
        return "".join(map(str, self.args))

    @property
    def options(self) -> list[str]:
        """The options that the message mentions."""
        return [str(part) for part in self.args if isinstance(part, Option)]

    def rename_options(self, names: Mapping[str, str]) -> Self:
        """Return a copy in which each `Option` that is a key of `names` is replaced by its value."""
        return type(self)(*(Option(names.get(part, part)) if isinstance(part, Option) else part for part in self.args))

    def add_location(self, location: str) -> Self:
        """Return a copy whose message starts with `location`, such as a file name and a line number."""
        return type(self)(f"{location}: ", *self.args)


class DataError(RelzooError, ValueError):
    """An invalid file, record or example."""


class OptionError(RelzooError, ValueError):
    """An option with an invalid value, or incompatible options."""


def make_unknown_name_error(category: str, name: str, known: Iterable[str]) -> OptionError:
    """Return the error for a `name` that is not in `known`, with the closest valid name."""
    names = list(known)
    closest = difflib.get_close_matches(name.lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {closest[0]!r}?" if closest else ""
    return OptionError(f"unknown {category} {name!r}.{hint} Choose from: {', '.join(names)}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or raise an error that gives the command that installs its `extra`."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        command = f'pip install ".[{extra}]"'
        raise RelzooError(f"{error.name} is not installed. In a clone of relzoo, run: {command}") from error
