"""Migrates the options and callback states of training runs. It imports no torch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relzoo.migrations import FORMAT_VERSION

CONFIG_HEADER = "The options of a relzoo run"
"""The first comment of every `config.yaml`. From version 2, a `# format: N` line follows it."""


def get_run_version(run_directory: Path) -> int:
    """Return the format version of the run directory's `config.yaml`."""
    return parse_config_version((run_directory / "config.yaml").read_text(encoding="utf-8"))


def parse_config_version(text: str) -> int:
    """Return the format version of a config file. One without the header, written by a user, has the current one."""
    header = re.match(rf"# {CONFIG_HEADER}\n(?:# format: (\d+)\n)?", text)
    return int(header[1] or 1) if header else FORMAT_VERSION


def migrate_v1_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the flat options outside `model.*` and `data.*` from version 1 to 2."""
    migrated = {"auto_epochs.min_steps": None, "auto_epochs.max_steps": None, **options}
    if isinstance(migrated.get("seed_everything"), bool):  # version 1 seeded with 0 in both cases
        migrated["seed_everything"] = 0
    return migrated


def migrate_v1_checkpoint(checkpoint: dict[str, Any]) -> None:
    """Convert the states of the training callbacks from version 1 to 2, in place."""
    if state := checkpoint.get("callbacks", {}).get("RunFolder"):
        state["settings"] = migrate_v1_options(state["settings"])
    # Version 1 hashed the teacher's float outputs, which differ between processors. The resume records a new checksum.
    if (record := checkpoint.get("callbacks", {}).get("RunRecord")) and record.get("teacher"):
        del record["data"]["train"]
