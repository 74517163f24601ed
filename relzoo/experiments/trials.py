"""The Optuna study of `tune`, and the job that trains one of its trials."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
from filelock import FileLock
from optuna.storages.journal import JournalFileBackend, JournalStorage
from pytorch_lightning import Callback, LightningModule, Trainer

from relzoo.errors import RelzooError
from relzoo.experiments.jobs import TrainingJob, train_or_resume
from relzoo.experiments.run_result import read_curves
from relzoo.experiments.study_directory import lock_directory

JOURNAL_FILENAME = "optuna.log"
STARTUP_TRIALS = 5
"""The complete trials that are needed before any trial is pruned, and before sampling stops being random."""

_MIN_EPOCHS = 3  # of a run, before it can be pruned
_STEPS_PER_FOLD = 100_000  # Optuna's step is fold * _STEPS_PER_FOLD + epoch


@contextmanager
def open_optuna_study(directory: Path) -> Iterator[optuna.Study]:
    """Create or load the Optuna study in `directory`, and suppress Optuna's log messages while it is open."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # Unlike Optuna's lock files, an operating-system lock is released when its process is killed.
    lock: Any = FileLock(directory / ".optuna.lock")
    storage = JournalStorage(JournalFileBackend(str(directory / JOURNAL_FILENAME), lock))
    pruner = optuna.pruners.MedianPruner(n_startup_trials=STARTUP_TRIALS)
    try:
        yield optuna.create_study(
            storage=storage, pruner=pruner, study_name="relzoo", direction="maximize", load_if_exists=True
        )
    finally:
        optuna.logging.set_verbosity(verbosity)


def get_trial(optuna_study: optuna.Study, number: int) -> optuna.Trial:
    """Return a running trial that any process started. In a journal with one study, a trial's id is its number."""
    return optuna.Trial(optuna_study, number)


@dataclass
class TrialJob(TrainingJob):
    """Trains trial `number` of the search in the parent of `directory`."""

    number: int

    def run(self) -> float | None:
        """Return the best validation F1, as the mean over folds, or None if the trial was pruned."""
        scores: list[float] = []
        # The search locks the parent directory, so only a killed search's exiting worker can hold this lock.
        with lock_directory(self.directory, blocking=True), open_optuna_study(self.directory.parent) as optuna_study:
            trial = get_trial(optuna_study, self.number)
            for directory, options in self.list_runs():
                with self.open_wandb_run(directory) as wandb_run:
                    try:
                        result = train_or_resume(directory, options, [_PruningCallback(trial, directory, scores)])
                    except optuna.TrialPruned:
                        if wandb_run is not None:
                            wandb_run.summary["pruned"] = True
                        return None
                if result.val_f1 is None:
                    raise RelzooError("no epoch was validated. Lower --trainer.check_val_every_n_epoch")
                scores.append(result.val_f1)
        return fmean(scores)


class _PruningCallback(Callback):
    """Reports the trial's score so far before each epoch, and raises `TrialPruned` if the pruner stops the trial.

    A run whose last epoch has ended is never pruned, because that would save no time.
    """

    def __init__(self, trial: optuna.Trial, run_directory: Path, previous_fold_scores: list[float]) -> None:
        self.trial, self.run_directory, self.previous_fold_scores = trial, run_directory, previous_fold_scores

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # metrics.csv includes the epochs before a resume.
        scores = [f1 for _, f1 in read_curves(self.run_directory)["val_f1"]]
        if scores and trainer.current_epoch >= _MIN_EPOCHS:
            step = len(self.previous_fold_scores) * _STEPS_PER_FOLD + trainer.current_epoch
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*already reported")  # a resumed run repeats one step
                self.trial.report(fmean([*self.previous_fold_scores, max(scores)]), step)
            if self.trial.number and self.trial.should_prune():  # the default recipe is always scored in full
                raise optuna.TrialPruned
