"""Migrates study directories and the run files that reports read. This module imports no torch.

Files are migrated in memory, so that `report` works on a read-only directory.
"""

from importlib.metadata import version
from pathlib import Path
from typing import Any

from relzoo.errors import DataError
from relzoo.migrations import FORMAT_VERSION, runs
from relzoo.migrations.configs import migrate_v1_options

_V1_DEFAULTS = {"preset_version": 1, "data.metric": "micro"}


def migrate_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of `study.json` in the current format.

    `pinned_options` select the presets and defaults of version 1, so that the study's variants keep their meaning.
    """
    if _get_version(manifest) > 1:
        return manifest
    settings = {variant: _migrate_v1_settings(settings) for variant, settings in manifest["settings"].items()}
    pinned_options = {
        variant: _V1_DEFAULTS | {key: value for key, value in settings[variant].items() if key not in original}
        for variant, original in manifest["settings"].items()
    }
    return manifest | {"format": FORMAT_VERSION, "settings": settings, "pinned_options": pinned_options}


def migrate_settings(content: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a run's `settings.json` in the current format. Version 1 is the bare settings."""
    if _get_version(content) > 1:
        return content
    return {"format": FORMAT_VERSION, "settings": _migrate_v1_settings(content)}


def migrate_config_options(options: dict[str, Any], run_directory: Path) -> dict[str, Any]:
    """Return the flat `options` of the `config.yaml` in `run_directory` in the current format."""
    return options if runs.get_run_version(run_directory) > 1 else migrate_v1_options(options)


def migrate_predictions(records: list[dict[str, Any]], report: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records of `test-predictions.jsonl` in the current format. Version 1 has no `scoring` key."""
    scoring = {"metric": report["metric"], "negative": report["negative"], "symmetric": [], "skipped": []}
    return [{"scoring": scoring} | records[0], *records[1:]]


def predates_result_file(settings_content: dict[str, Any]) -> bool:
    """Return whether a study's run with this `settings.json` has its result in `test.json`, as in version 1."""
    return _get_version(settings_content) == 1


def _get_version(content: dict[str, Any]) -> int:
    format_version = content.get("format", 1)
    if format_version not in range(1, FORMAT_VERSION + 1):
        raise DataError(f"the study has format {format_version}; expected 1 to {FORMAT_VERSION}. Upgrade relzoo")
    return format_version


def _migrate_v1_settings(settings: dict[str, Any]) -> dict[str, Any]:
    # The migrated options describe the same run in this release, so the stored release must not make it stale.
    return migrate_v1_options(settings) | {"relzoo": version("relzoo"), "resources": None}
