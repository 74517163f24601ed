"""Migrates the `config.yaml` of a run, so that `fit --config` repeats the run with the same settings."""

from collections.abc import Callable
from typing import Any

from relzoo.errors import DataError
from relzoo.migrations import FORMAT_VERSION, models, runs, splits


def migrate_config(options: dict[str, Any], version: int, is_accepted: Callable[[str], bool]) -> dict[str, Any]:
    """Convert the flat `options` of a config file to `FORMAT_VERSION`. An option is added only if it `is_accepted`."""
    if version > FORMAT_VERSION:
        raise DataError(f"the config file has format {version}; expected at most {FORMAT_VERSION}. Upgrade relzoo")
    if version == 1:
        migrated = migrate_v1_options(options)
        options = {key: value for key, value in migrated.items() if key in options or is_accepted(key)}
    return options


def migrate_v1_options(options: dict[str, Any]) -> dict[str, Any]:
    """Convert all flat `options` of a run from version 1 to 2. Its classes may not accept every added option."""
    files_options = {f"data.{name}": value for name, value in splits.V1_FILES_OPTIONS.items()}
    return files_options | runs.migrate_v1_options(models.migrate_v1_options(options))
