"""`ablate`: trains and evaluates every variant of a study, and writes its report."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relzoo.errors import OptionError, RelzooError, make_unknown_name_error
from relzoo.experiments.options import check_job_counts, parse_options
from relzoo.experiments.pool import describe_failure, run_jobs
from relzoo.experiments.reporting import report
from relzoo.experiments.run_result import has_result
from relzoo.experiments.study import Study
from relzoo.experiments.study_directory import (
    get_run_directory,
    prepare_study_directory,
    read_pinned_options,
    write_settings,
)

if TYPE_CHECKING:
    from relzoo.experiments.jobs import AblationJob

log = logging.getLogger(__name__)


def ablate(
    study: Study | str | Path,
    out: str | Path,
    *,
    dataset: str | None = None,
    seeds: int | list[int] | None = None,
    folds: int | None = None,
    options: Mapping[str, Any] | Sequence[str] = (),
    jobs: int = 1,
    share: tuple[int, int] = (1, 1),
    only: Sequence[str] = (),
    wandb: str | None = None,
) -> dict[str, Any]:
    """Train and test each variant with each seed, skipping finished runs, and write the report.

    Args:
        study: A study, its YAML file, or the name of a built-in study.
        out: The directory for the runs and the report.
        dataset: Replaces the study's dataset.
        seeds: Replaces the study's seeds.
        folds: Score by cross-validation with this many folds of the training and validation data. The test split is
            then not read.
        options: Options of `fit` for every run, as `{"model.lr": 0.01}` or as command-line arguments.
        jobs: The number of worker processes. With 0, runs train in this process.
        share: `(i, n)` selects the i-th of n shards of the runs, counted from 1.
        only: Train only these variants.
        wandb: The W&B project to log to.

    Returns:
        The contents of `results.json`, or an empty dictionary if this shard has no run.

    Raises:
        RelzooError: If a run failed, after the other runs are finished and reported.
    """
    study = study if isinstance(study, Study) else Study.load(study)
    study, output_directory = study if seeds is None else replace(study, seeds=seeds), Path(out).expanduser()
    check_job_counts(jobs, folds)
    _check_selection(study, share, only)

    from relzoo.experiments.jobs import AblationJob
    from relzoo.experiments.plan import Planner, check_importable
    from relzoo.integrations.wandb_logging import check_login

    if wandb:
        check_login()
    planner = Planner(study, dataset, parse_options(options), uses_test_split=not folds, fold_count=folds)
    variants = planner.plan_variants(study.expand_variants(), read_pinned_options(output_directory, study))
    for first, second in combinations(variants, 2):
        if first.settings == second.settings:
            log.warning("The variants %s and %s have the same settings", first.name, second.name)
    if jobs:
        check_importable(variants)
    prepare_study_directory(output_directory, study, {variant.name: variant.settings for variant in variants})

    # Ordered by seed, so that an interrupted study has results for every variant.
    selected = [variant for variant in variants if not only or variant.name in only]
    runs = [(variant, seed) for seed in study.list_seeds() for variant in selected][share[0] - 1 :: share[1]]
    pending = []
    for variant, seed in runs:
        if not has_result(directory := get_run_directory(output_directory, variant.name, seed)):
            write_settings(directory, variant.settings)
            name, run_options = f"{variant.name}/seed-{seed}", variant.options | {"seed_everything": seed}
            pending.append(AblationJob(name, directory, run_options, folds, wandb, study.name, variant.name))
    finished_count = len(runs) - len(pending)
    log.info("%s: %d runs, of which %d are finished, in %s", study.name, len(runs), finished_count, output_directory)
    failures = _run_pending_jobs(pending, jobs)

    results = report(output_directory) if len(failures) < len(runs) else {}
    if wandb and results:
        from relzoo.experiments.wandb_tables import log_ablation_table

        log_ablation_table(wandb, output_directory, results)
    if failures:
        raise RelzooError(f"{len(failures)} of {len(runs)} runs failed. The same command retries them. {failures[0]}")
    return results


def _check_selection(study: Study, share: tuple[int, int], only: Sequence[str]) -> None:
    if not (study.variants or study.grid):
        raise OptionError(f"the study {study.name} has only `search`. Use `relzoo tune`, or add `variants` or a `grid`")
    if not 1 <= share[0] <= share[1]:
        raise OptionError(f"--share must be I/N with 1 <= I <= N, got {share[0]}/{share[1]}")
    if unknown_names := [name for name in only if name not in study.expand_variants()]:
        raise make_unknown_name_error("variant", unknown_names[0], study.expand_variants())


def _run_pending_jobs(pending: list["AblationJob"], process_count: int) -> list[str]:
    """Run the jobs, and return a message for each failure."""
    failures = []
    for number, (job, outcome) in enumerate(run_jobs(pending, process_count), 1):
        if outcome.error:
            failures.append(f"{job.name}: {outcome.error}")
            status = describe_failure(job, outcome)
        else:
            status = f"{'out-of-fold' if job.fold_count else 'test'} F1 {outcome.value:.2f}"
        log.info("[%d/%d] %s  %s", number, len(pending), job.name, status)
    return failures
