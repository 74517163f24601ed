"""`tune`: searches a study's options for the best validation F1, and writes the best configuration and a report."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relzoo._utils.files import write_text
from relzoo.errors import OptionError, RelzooError, import_extra
from relzoo.experiments.options import check_job_counts, format_cli_value, parse_options
from relzoo.experiments.pool import LOG_FILENAME, describe_failure, run_jobs
from relzoo.experiments.search_space import parse_search_space
from relzoo.experiments.study import Study
from relzoo.experiments.study_directory import (
    MANIFEST_FILENAME,
    SETTINGS_FILENAME,
    describe_first_mismatch,
    lock_directory,
    read_settings,
    write_settings,
    write_versioned_json,
)
from relzoo.migrations import FORMAT_VERSION

if TYPE_CHECKING:
    from relzoo.experiments.plan import Planner, Variant
    from relzoo.experiments.search import Search

log = logging.getLogger(__name__)


def tune(
    study: Study | str | Path,
    out: str | Path,
    *,
    trials: int = 40,
    dataset: str | None = None,
    folds: int | None = None,
    options: Mapping[str, Any] | Sequence[str] = (),
    jobs: int = 1,
    wandb: str | None = None,
) -> dict[str, Any]:
    """Search the options in the study's `search`, and write `best.yaml`, `tuning.json` and `report.html`.

    The test split is never read. A repeated call continues the search, and repeats no finished trial.

    Args:
        study: A study, its YAML file, or the name of a built-in study.
        out: The directory for the trials and the report.
        trials: The total number of trials, including those of earlier calls. Trial 0 is the default recipe.
        dataset: Replaces the study's dataset.
        folds: Score each trial by its mean validation F1 over this many cross-validation folds.
        options: Options of `fit` for every trial, as `{"model.lr": 0.01}` or as command-line arguments.
        jobs: The number of worker processes. With 0, trials train in this process.
        wandb: The W&B project to log to.

    Returns:
        The contents of `tuning.json`.

    Raises:
        RelzooError: If trial 0 fails. Any other failed trial is recorded, and the search continues.
    """
    study, directory = study if isinstance(study, Study) else Study.load(study), Path(out).expanduser()
    check_job_counts(jobs, folds)
    if trials < 1:
        raise OptionError(f"--trials must be at least 1, got {trials}")
    if not study.search or study.variants or study.grid:
        raise OptionError("tune needs a study with `search`, and without `variants` or a `grid`")
    import_extra("optuna", "tune")

    from relzoo.experiments.plan import Planner, check_importable
    from relzoo.experiments.search import Search
    from relzoo.experiments.trials import TrialJob, open_optuna_study
    from relzoo.integrations.wandb_logging import check_login
    from relzoo.training import resolve_config

    if wandb:
        check_login()
    planner = Planner(study, dataset, parse_options(options), uses_test_split=False, fold_count=folds)
    default, *extremes = _plan_extremes(study, planner)
    if jobs:
        check_importable([default, *extremes])
    seed = study.list_seeds()[0]
    seed_option = {"seed_everything": seed}

    def generate_jobs(search: Search) -> Iterator[TrialJob]:
        for number, changes in search.generate_trials(trials):
            name, trial_options = f"trial-{number}", planner.merge_options(changes) | default.overrides | seed_option
            yield TrialJob(name, directory / name, trial_options, folds, wandb, study.name, "trial", number)

    directory.mkdir(parents=True, exist_ok=True)
    with lock_directory(directory):
        _check_same_search(directory, default.settings | seed_option | {"search": repr(study.search)})
        with open_optuna_study(directory) as optuna_study:
            defaults = {name: _get_default_value(default, name) for name in study.search}
            search = Search(optuna_study, parse_search_space(study.search), defaults, seed)
            finished_count = len(search.describe_trials())
            log.info("%s: %d trials, of which %d are finished, in %s", study.name, trials, finished_count, directory)
            if jobs:
                log.info("Each trial writes its progress to %s", directory / "trial-N" / LOG_FILENAME)
            for count, (job, outcome) in enumerate(run_jobs(generate_jobs(search), jobs), finished_count + 1):
                if outcome.error and not job.number:  # the setup is wrong, so trial 0 stays open for a retry
                    raise RelzooError(f"trial 0, the default recipe, {describe_failure(job, outcome)}")
                search.record_outcome(job.number, outcome.value, outcome.error)
                status = "pruned" if outcome.value is None else f"validation F1 {outcome.value:.2f}"
                status = describe_failure(job, outcome) if outcome.error else status
                log.info("[%d/%d] %s  %s", count, trials, job.name, status)
            results = _write_results(directory, study, folds, search)
        best_changes = results["best"]["options"] if results["best"]["number"] else {}
        best_config = resolve_config(None, planner.merge_options(best_changes) | seed_option)
        write_text(directory / "best.yaml", best_config.to_yaml())
    if wandb:
        from relzoo.experiments.wandb_tables import log_search_tables

        log_search_tables(wandb, directory, results)
    return results


def _plan_extremes(study: Study, planner: "Planner") -> list["Variant"]:
    """Validate the default recipe, which is returned first, and each choice and bound of the search space."""
    changes: dict[str, dict[str, Any]] = {"default": {}}
    for name, domain in parse_search_space(study.search).items():
        changes |= {f"{name}={format_cli_value(value)}": {name: value} for value in domain.get_extremes()}
    return [planner.plan_variants({name: options})[0] for name, options in changes.items()]


def _get_default_value(default: "Variant", name: str) -> Any:
    """Return the resolved value of the option `name`, which may be an entry of a nested setting."""
    group, _, key = name.partition(".")
    if isinstance(default.settings.get(group), dict):
        return default.settings[group].get(key)
    return default.settings.get(name, default.options.get(name))


def _check_same_search(directory: Path, settings: dict[str, Any]) -> None:
    """Record `settings` for a new search. Raise `OptionError` if `directory` has a search with other settings."""
    if (directory / MANIFEST_FILENAME).exists():
        raise OptionError(f"{directory} contains a study of `relzoo ablate`. Choose another --out")
    if not (directory / SETTINGS_FILENAME).exists():
        write_settings(directory, settings)
    elif mismatch := describe_first_mismatch(read_settings(directory), settings):
        raise OptionError(f"{directory} contains a search with other settings ({mismatch}). Choose another --out")


def _write_results(directory: Path, study: Study, fold_count: int | None, search: "Search") -> dict[str, Any]:
    from relzoo.experiments.page import render_search_page

    trials = search.describe_trials()
    # `max` returns the first of equal scores, so the default recipe wins a tie.
    best = max((trial for trial in trials if trial["state"] == "complete"), key=lambda trial: trial["val_f1"])
    results = {
        "format": FORMAT_VERSION,
        "name": study.name,
        "description": study.description,
        "folds": fold_count,
        "search": list(study.search),
        "best": best,
        "importances": search.estimate_importances(),
        "trials": trials,
    }
    write_versioned_json(directory / "tuning.json", results)
    write_text(directory / "report.html", render_search_page(results))
    return results
