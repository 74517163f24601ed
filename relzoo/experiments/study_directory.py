"""A study directory: `study.json`, and a run directory `VARIANT/seed-N` with `settings.json` for each run."""

import json
import logging
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from relzoo._utils.files import write_text
from relzoo.errors import DataError, OptionError
from relzoo.experiments.study import Study, make_directory_name
from relzoo.migrations import FORMAT_VERSION
from relzoo.migrations.studies import migrate_manifest, migrate_settings

log = logging.getLogger(__name__)

MANIFEST_FILENAME = "study.json"
SETTINGS_FILENAME = "settings.json"

_MANIFEST_KEYS = {"name", "description", "base", "seeds", "variants", "settings"}
_PER_RUN_OPTIONS = (  # may differ between the seeds of a variant
    *("seed_everything", "ckpt_path", "wandb", "wandb_examples"),
    *("trainer.default_root_dir", "trainer.accelerator", "trainer.enable_progress_bar"),
)
_CHECKSUM_MESSAGES = {
    "examples": "the data differs",
    "code": "the code of your class differs",
    "resources": "a file of the vectors, encoder, parser or a trained model differs",
}


def get_run_directory(study_directory: Path, variant: str, seed: int) -> Path:
    """Return the directory of one variant and seed."""
    return study_directory / make_directory_name(variant) / f"seed-{seed}"


def prepare_study_directory(directory: Path, study: Study, settings: dict[str, dict[str, Any]]) -> None:
    """Write the manifest, and move each run whose settings differ from `settings[variant]` to `_replaced`."""
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / ".lock"):  # shards of the study may start concurrently
        pinned = read_pinned_options(directory, study)
        archive = directory / "_replaced" / time.strftime("%Y%m%d-%H%M%S")
        for variant, expected in settings.items():
            for run_directory in sorted((directory / make_directory_name(variant)).glob("seed-*")):
                _archive_stale_run(run_directory, archive / run_directory.relative_to(directory), expected)
        if archive.exists() and (directory / MANIFEST_FILENAME).exists():
            shutil.copy(directory / MANIFEST_FILENAME, archive)
            log.info("To report the moved runs: relzoo report %s", archive)
        manifest = {key: getattr(study, key) for key in ("name", "description", "base")}
        manifest |= {"seeds": study.list_seeds(), "variants": study.expand_variants(), "settings": settings}
        write_versioned_json(directory / MANIFEST_FILENAME, manifest | ({"pinned_options": pinned} if pinned else {}))


def read_pinned_options(directory: Path, study: Study) -> dict[str, dict[str, Any]]:
    """Return, by variant, the values that override the presets in `directory`, which must be new or that of `study`."""
    if not (directory / MANIFEST_FILENAME).exists():
        return {}
    if (name := read_json(directory / MANIFEST_FILENAME).get("name")) != study.name:
        raise OptionError(f"{directory} contains the study {name}. Choose another --out")
    return read_manifest(directory).get("pinned_options", {})


def read_manifest(directory: Path) -> dict[str, Any]:
    """Read the `study.json` of `directory`, migrated to the current format."""
    manifest = read_json(directory / MANIFEST_FILENAME)
    if not manifest.keys() >= _MANIFEST_KEYS:
        raise DataError(f"{directory / MANIFEST_FILENAME} is not a study manifest. Delete it, and rerun `ablate`")
    return migrate_manifest(manifest)


def read_settings(run_directory: Path) -> dict[str, Any]:
    """Read the settings of a study's run, migrated to the current format."""
    return migrate_settings(read_json(run_directory / SETTINGS_FILENAME))["settings"]


def write_settings(run_directory: Path, settings: dict[str, Any]) -> None:
    """Record the settings that the run in `run_directory` trains with."""
    write_versioned_json(run_directory / SETTINGS_FILENAME, {"settings": settings})


def filter_run_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that must be equal for all seeds of a variant."""
    return {key: value for key, value in options.items() if key not in _PER_RUN_OPTIONS}


def describe_first_mismatch(first: dict[str, Any], second: dict[str, Any]) -> str | None:
    """Describe the first setting that has different values, or return None.

    Only common keys are compared. A checksum of None is unknown, and matches any other.
    """
    for key in first:
        is_unknown = key in _CHECKSUM_MESSAGES and None in (first[key], second.get(key))
        if key in second and first[key] != second[key] and not is_unknown:
            return _CHECKSUM_MESSAGES.get(key, f"{key} {first[key]} against {second[key]}")
    return None


@contextmanager
def lock_directory(directory: Path, blocking: bool = False) -> Iterator[None]:
    """Hold an inter-process lock on `directory`. If it is held, wait if `blocking`, or else raise `OptionError`."""
    try:
        lock = FileLock(directory / ".study.lock").acquire(blocking=blocking)
    except Timeout:
        raise OptionError(f"another study is training in {directory}. Wait for it, or choose another --out") from None
    with lock:
        yield


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON object that relzoo wrote."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError):
        raise DataError(f"{path} is corrupt. Delete it, and repeat the command that wrote it") from None


def write_versioned_json(path: Path, content: dict[str, Any], indent: int | None = 1) -> None:
    """Write `content` and the format version atomically."""
    write_text(path, json.dumps({"format": FORMAT_VERSION} | content, indent=indent, default=str) + "\n")


def _archive_stale_run(run_directory: Path, target: Path, expected: dict[str, Any]) -> None:
    if not any(run_directory.glob("[!.]*")):
        return
    actual = read_settings(run_directory) if (run_directory / SETTINGS_FILENAME).exists() else {}
    if mismatch := describe_first_mismatch(dict.fromkeys(expected, "unset") | actual, expected):
        with lock_directory(run_directory):
            target.parent.mkdir(parents=True, exist_ok=True)
        run_directory.rename(target)
        log.info("%s has other settings (%s), so it moves to %s", run_directory, mismatch, target)
