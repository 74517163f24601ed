"""The training that a study does for one variant and seed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pytorch_lightning import Callback

from relzoo.experiments.run_result import RunResult, has_result, merge_folds, read_curves, read_result, write_result
from relzoo.experiments.study_directory import lock_directory
from relzoo.integrations.wandb_logging import open_wandb_run
from relzoo.training import TrainResult, evaluate, train


@dataclass
class TrainingJob:
    """The base of a study's jobs. A job trains one run, or one run for each fold, and resumes where it stopped.

    Attributes:
        name: The job's name in log messages and in W&B.
        directory: The run directory, or the parent of the folds' run directories.
        options: The options of `relzoo.train`.
        fold_count: The number of cross-validation folds, or None.
        wandb_project: The W&B project, or None.
        wandb_group: The W&B group.
        wandb_job_type: The W&B job type.
    """

    name: str
    directory: Path
    options: dict[str, Any]
    fold_count: int | None
    wandb_project: str | None
    wandb_group: str
    wandb_job_type: str

    def list_runs(self) -> list[tuple[Path, dict[str, Any]]]:
        """Return the directory and options of each run."""
        options = self.options | {"wandb": self.wandb_project}
        if not self.fold_count:
            return [(self.directory, options)]
        return [(self.directory / f"fold-{fold}", options | {"data.fold": fold}) for fold in range(self.fold_count)]

    @contextmanager
    def open_wandb_run(self, run_directory: Path) -> Iterator[Any]:
        """Open the W&B run that `train` and `evaluate` log to. Yield None without a project."""
        name = self.name if run_directory == self.directory else f"{self.name}/{run_directory.name}"
        with open_wandb_run(self.wandb_project, run_directory, self.wandb_group, name, self.wandb_job_type) as run:
            yield run


class AblationJob(TrainingJob):
    """Trains one variant with one seed, and stores its test result or its out-of-fold result."""

    def run(self) -> float:
        """Return the F1."""
        with lock_directory(self.directory):
            if self.fold_count:
                result = merge_folds([self._run_fold(directory, options) for directory, options in self.list_runs()])
            else:
                result = self._train_and_evaluate(*self.list_runs()[0], "test")
            write_result(self.directory, result)
        return result.report["f1"]

    def _run_fold(self, directory: Path, options: dict[str, Any]) -> RunResult:
        if not has_result(directory):
            write_result(directory, self._train_and_evaluate(directory, options, "val"))
        return read_result(directory)

    def _train_and_evaluate(self, directory: Path, options: dict[str, Any], split: Literal["val", "test"]) -> RunResult:
        # A scored fold must not select the epoch, the threshold or the learning rate, so training does not validate.
        train_options = options | {"trainer.limit_val_batches": 0} if split == "val" else options
        evaluate_options = {key: value for key, value in options.items() if key != "finetune"}
        with self.open_wandb_run(directory):
            checkpoint_path = train_or_resume(directory, train_options).checkpoint_path
            evaluation = evaluate(checkpoint_path, split, evaluate_options)
        return RunResult(evaluation.report, evaluation.records, read_curves(directory))


def train_or_resume(directory: Path, options: dict[str, Any], callbacks: Sequence[Callback] = ()) -> TrainResult:
    """Train a run in `directory`, or resume it from its `last.ckpt`."""
    if (last_checkpoint := directory / "last.ckpt").exists():
        options = options | {"ckpt_path": str(last_checkpoint)}
    else:
        for filename in ("best.ckpt", "metrics.csv", "test.json"):  # left by a run that cannot be resumed
            (directory / filename).unlink(missing_ok=True)
    return train(None, options, output_directory=directory, callbacks=callbacks)
