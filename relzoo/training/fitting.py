"""`relzoo.train`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback

from relzoo.integrations.wandb_logging import log_curves, log_evaluation, open_wandb_run
from relzoo.scoring import describe_no_predictions
from relzoo.training.config import RunConfig
from relzoo.training.failures import StopOnSignalCallback, suppress_info_logs, translate_trainer_errors
from relzoo.training.progress import enable_console_logging
from relzoo.training.run import Run
from relzoo.training.run_directory import lock_run_directory
from relzoo.training.sources import resolve_config
from relzoo.training.tables import replace_tables

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainResult:
    """The outcome of `train`.

    Attributes:
        val_f1: The best validation F1 in percent, or None if the run had no validation.
        best_epoch: The epoch of `val_f1`, counted from 0.
        checkpoint_path: `best.ckpt`: the weights of `best_epoch`, or of the last epoch without validation.
        run_directory: The directory with the checkpoints, `config.yaml`, `run.json` and `metrics.csv`.
        metrics: The rows of `metrics.csv`.
        is_global_zero: Whether this process is rank 0, which writes the files.
    """

    val_f1: float | None
    best_epoch: int | None
    checkpoint_path: Path
    run_directory: Path
    metrics: list[dict[str, float]] = field(repr=False)
    is_global_zero: bool = field(default=True, repr=False)


def train(
    preset: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    output_directory: str | Path | None = None,
    recipe: str | None = None,
    callbacks: Sequence[Callback] = (),
) -> TrainResult:
    """Train a model as `relzoo fit` does, or resume a run with `{"ckpt_path": "RUN/last.ckpt"}`.

    Args:
        preset: `MODEL/DATASET`, with names from `relzoo list`.
        options: Any options of `relzoo fit` without the leading dashes, such as `{"model.lr": 1e-3}`.
            `model` and `data` also accept a class. A pandas DataFrame or a Hugging Face dataset can replace a data
            file, as in `{"data.train": frame}`. It is saved in `tables/` of `output_directory`, or of `runs/`.
        output_directory: The run directory. By default it is a new directory in `runs/`.
        recipe: The preset's recipe: `tuned` (the default) or `paper`.
        callbacks: Additional Lightning callbacks. They are not stored in the run, and their exceptions propagate.

    Raises:
        OptionError: An option is unknown or has an invalid value.
    """
    directory = {} if output_directory is None else {"trainer.default_root_dir": output_directory}
    options = replace_tables({**(options or {}), **directory})
    return run_training(resolve_config(preset, options, recipe=recipe), callbacks)


def run_training(config: RunConfig, callbacks: Sequence[Callback] = ()) -> TrainResult:
    """Train with a configuration from `resolve_config`."""
    signal_callback = StopOnSignalCallback()
    run = Run(config, [*callbacks, signal_callback])
    if (checkpoint := config.take_checkpoint()) is not None:
        run.restore_checkpoint(checkpoint)
    del checkpoint  # not needed during the fit
    trainer, state, best_path = run.trainer, run.directory_callback, run.directory / "best.ckpt"
    is_rank_zero = trainer.is_global_zero
    with ExitStack() as stack:
        stack.enter_context(enable_console_logging())
        stack.enter_context(suppress_info_logs(is_rank_zero))
        stack.enter_context(translate_trainer_errors(trainer))
        if is_rank_zero:
            stack.enter_context(lock_run_directory(run.directory, run.checkpoint_path))
        tracker = stack.enter_context(open_wandb_run(config.options.wandb if is_rank_zero else None, run.directory))
        if tracker is not None:
            stack.enter_context(log_curves(tracker, trainer, run.config.to_flat_options))
        with (
            signal_callback.handle_signals(trainer, run.directory),
            config.distillation.apply_distillation(run.model, run.datamodule, best_path if is_rank_zero else None),
        ):
            trainer.fit(run.model, run.datamodule, ckpt_path=run.checkpoint_path, weights_only=True)
        if is_rank_zero and state.best_report and (message := describe_no_predictions(state.best_report)):
            log.warning("%s", message)
        if tracker is not None:
            tracker.summary["best_val_f1"] = state.best.get("val_f1")
            if run.model.evaluation is not None:
                examples = run.datamodule.examples("val") if config.options.wandb_examples else ()
                log_evaluation(tracker, "last_val", run.model.evaluation, examples)
    best_epoch = int(state.best["epoch"]) if state.best else None
    return TrainResult(state.best.get("val_f1"), best_epoch, best_path, run.directory, state.rows, is_rank_zero)
