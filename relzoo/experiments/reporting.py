"""Collects runs from directories, and writes their report."""

import logging
from pathlib import Path
from typing import Any

from relzoo._utils.files import write_text
from relzoo.errors import DataError, OptionError, make_unknown_name_error
from relzoo.experiments import tables
from relzoo.experiments.results import summarize_groups
from relzoo.experiments.runs import Group, list_finished_runs
from relzoo.experiments.study import make_directory_name
from relzoo.experiments.study_directory import (
    MANIFEST_FILENAME,
    describe_first_mismatch,
    read_manifest,
    write_versioned_json,
)
from relzoo.migrations import FORMAT_VERSION

log = logging.getLogger(__name__)


def report(*directories: str | Path, out: str | Path | None = None, base: str | None = None) -> dict[str, Any]:
    """Write `report.html`, `results.json`, `results.md` and `results.tex`, and return the results.

    Args:
        directories: A study directory, or those of its shards. Otherwise runs or directories of seeds, one row each.
        out: The output directory. By default, the first of `directories`.
        base: The row that the others are compared with. By default, the study's base or the first row.
    """
    from relzoo.experiments.page import render_report_page

    paths = list(dict.fromkeys(Path(directory).expanduser() for directory in directories))
    if not paths:
        raise OptionError("pass the directory of a study or of a run")
    if all((path / MANIFEST_FILENAME).exists() for path in paths):
        metadata, groups = _read_study(paths)
    else:
        groups = [Group.find(path) for path in paths]
        metadata = {"name": "Runs", "description": "", "base": groups[0].name, "missing": []}
    groups_by_name = {group.name: group for group in groups}
    if base is not None and base not in groups_by_name:
        raise make_unknown_name_error("base", base, groups_by_name)
    base_group = groups_by_name.get(base or metadata["base"], groups[0])
    variants = summarize_groups(groups, base_group)
    results = {"format": FORMAT_VERSION, **metadata, "base": base_group.name, "variants": variants}

    output_directory = Path(out).expanduser() if out else paths[0] if paths[0].is_dir() else paths[0].parent
    write_versioned_json(output_directory / "results.json", results)
    write_text(output_directory / "results.md", tables.format_markdown(results))
    write_text(output_directory / "results.tex", tables.format_latex(results))
    write_text(output_directory / "report.html", render_report_page(results))
    log.info("The report is %s", output_directory / "report.html")
    return results


def _read_study(paths: list[Path]) -> tuple[dict[str, Any], list[Group]]:
    """Merge the shards of a study. A seed that is in several shards is taken from the first."""
    manifests = [read_manifest(path) for path in paths]
    for path, manifest in zip(paths, manifests):
        if manifest["name"] != manifests[0]["name"]:
            raise DataError(f"{paths[0]} and {path} contain different studies. Report each separately")
        for name, settings in manifest["settings"].items():
            if mismatch := describe_first_mismatch(manifests[0]["settings"].get(name, settings), settings):
                raise DataError(f"{paths[0]} and {path} ran {name} differently: {mismatch}. Use the same options")
    variants = {name: changes for manifest in manifests for name, changes in manifest["variants"].items()}
    seeds = sorted({seed for manifest in manifests for seed in manifest["seeds"]})
    groups, missing = [], []
    for name, changes in variants.items():
        directories = [run for path in paths for run in list_finished_runs(path / make_directory_name(name))]
        seed_names = [directory.name for directory in directories]
        missing += [f"{name}/seed-{seed}" for seed in seeds if f"seed-{seed}" not in seed_names]
        if directories:
            runs = Group.read(name, directories).runs
            groups.append(Group(name, [runs[seed_names.index(seed)] for seed in dict.fromkeys(seed_names)], changes))
    if not groups:
        raise DataError(f"no run in {paths[0]} is finished. Run `relzoo ablate` again to continue")
    return {key: manifests[0][key] for key in ("name", "description", "base")} | {"missing": missing}, groups
