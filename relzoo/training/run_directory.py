"""The run directory: its lock, checkpoints and `metrics.csv`. Every file is written atomically."""

import csv
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint, EarlyStopping
from pytorch_lightning.plugins import TorchCheckpointIO

from relzoo._utils.files import atomic_write, remove_temporary_files, translate_write_errors, write_text
from relzoo._utils.lightning import complete_restored_epoch
from relzoo.errors import OptionError, RelzooError
from relzoo.migrations.runs import CONFIG_HEADER
from relzoo.serialization.checkpoint import read_checkpoint
from relzoo.training.progress import ProgressCallback

_TEST_FILENAMES = ("test.json", "test-predictions.jsonl")
_FIRST_EPOCH_MARKER = ".first-epoch"  # while it exists, the directory has no completed epoch and may be reused


@contextmanager
def lock_run_directory(directory: Path, resume_path: Path | None) -> Iterator[None]:
    """Hold the directory's lock. Raise `OptionError` if it is held, or if the directory contains another run."""
    config_path = directory / "config.yaml"
    if config_path.exists() and CONFIG_HEADER.encode() not in config_path.read_bytes():
        raise OptionError(f"{directory} already contains a config.yaml. Choose another --trainer.default_root_dir")
    try:
        with translate_write_errors(config_path):
            directory.mkdir(parents=True, exist_ok=True)
            lock = FileLock(directory / ".lock").acquire(timeout=0)
    except Timeout:
        raise OptionError(f"another run is training in {directory}. Choose another directory") from None
    with lock:
        with translate_write_errors(config_path):
            if resume_path is None or resume_path.parent.resolve() != directory.resolve():
                _prepare_new_run(directory)
            remove_temporary_files(directory)
        yield


def _prepare_new_run(directory: Path) -> None:
    """Delete the files of an incomplete first epoch, and reject a directory with a completed one."""
    last_path = directory / "last.ckpt"
    output_paths = [path for name in ("best.ckpt", "metrics.csv", "test.json") if (path := directory / name).exists()]
    if last_path.exists() or (output_paths and not (directory / _FIRST_EPOCH_MARKER).exists()):
        hint = f", or resume with --ckpt_path {last_path}" if last_path.exists() else ""
        raise OptionError(f"{directory} already contains a run. Choose another --trainer.default_root_dir{hint}")
    (directory / _FIRST_EPOCH_MARKER).touch()
    for path in output_paths:
        path.unlink()


class AtomicCheckpointIO(TorchCheckpointIO):
    """Saves through `atomic_write`, which syncs before it renames, and loads through `read_checkpoint`."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_write(Path(path)) as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # after a failed or interrupted write, torch raises again on closing
                raise error.__context__ or error from None

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return read_checkpoint(path)


class RunDirectoryCallback(Checkpoint):
    """Writes `best.ckpt` when validation F1 improves, and `metrics.csv` and `last.ckpt` after each epoch.

    The metrics are stored in `last.ckpt`, so a resumed run continues them exactly.

    Args:
        directory: The run directory.
        get_resume_options: Returns the options that a resumed run restores.
        saves_checkpoints: Whether to write the two checkpoints.

    Attributes:
        best: The `epoch` and `val_f1` of `best.ckpt`. It is empty until the first validation.
        best_report: The validation report of `best.ckpt`, if this process computed it.
        rows: The rows of `metrics.csv`.
    """

    STATE_KEY = "RunFolder"  # part of the checkpoint format

    def __init__(
        self, directory: Path, get_resume_options: Callable[[], dict[str, Any]], saves_checkpoints: bool = True
    ) -> None:
        self.directory, self.get_resume_options = directory, get_resume_options
        self.saves_checkpoints = saves_checkpoints
        self.best: dict[str, float] = {}
        self.best_report: dict[str, Any] | None = None
        self.rows: list[dict[str, float]] = []

    @property
    def state_key(self) -> str:
        return self.STATE_KEY

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.best and not trainer.strategy.broadcast((self.directory / "best.ckpt").exists()):
            self.best = {}  # resumed without that file, so the best epoch is selected from the remaining ones
        stoppers = [callback for callback in trainer.early_stopping_callbacks if isinstance(callback, EarlyStopping)]
        trainer.should_stop = any(stopper.stopped_epoch for stopper in stoppers)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        complete_restored_epoch(trainer)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for name in [name for name in trainer.callback_metrics if name.startswith("val_")]:
            del trainer.callback_metrics[name]  # otherwise an epoch without validation would report them

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            _check_finite_weights(trainer)
            f1 = float(trainer.callback_metrics["val_f1"])
            if f1 > self.best.get("val_f1", -1):
                self.best = {"epoch": trainer.current_epoch, "val_f1": f1}
                self.best_report = pl_module.evaluation.report if pl_module.evaluation else None
                self._save_best_checkpoint(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if "val_f1" not in trainer.callback_metrics:
            _check_finite_weights(trainer)
        metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}
        self.rows.append({"epoch": trainer.current_epoch, "step": trainer.global_step, **metrics})
        if trainer.is_global_zero:
            table = io.StringIO()
            writer = csv.DictWriter(table, list({name: None for row in self.rows for name in row}))
            writer.writeheader()
            writer.writerows(self.rows)
            write_text(self.directory / "metrics.csv", table.getvalue())
        if not self.best:  # without validation, `best.ckpt` is the latest epoch
            self._save_best_checkpoint(trainer)
        if self.saves_checkpoints:
            trainer.save_checkpoint(self.directory / "last.ckpt", weights_only=False)
        if trainer.is_global_zero and not trainer.fast_dev_run:  # type: ignore[attr-defined]
            (self.directory / _FIRST_EPOCH_MARKER).unlink(missing_ok=True)
        if isinstance(progress := trainer.progress_bar_callback, ProgressCallback):
            progress.log_epoch(metrics)

    def _save_best_checkpoint(self, trainer: Trainer) -> None:
        if self.saves_checkpoints:
            for name in _TEST_FILENAMES if trainer.is_global_zero else ():  # they score the previous `best.ckpt`
                (self.directory / name).unlink(missing_ok=True)
            trainer.save_checkpoint(self.directory / "best.ckpt", weights_only=True)

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "rows": self.rows, "settings": self.get_resume_options()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best, self.rows = state_dict["best"], state_dict["rows"]


def _check_finite_weights(trainer: Trainer) -> None:
    """Raise before a diverged model is saved. The loss would reveal it only at the next step."""
    model: Any = trainer.lightning_module
    sums = [weight.detach().sum().float() for weight in model.parameters() if weight.requires_grad]
    scores = sum(score for _, score in model.evaluation.predictions) if model.evaluation else 0
    if not math.isfinite(float(torch.stack(sums).sum()) + scores):
        raise RelzooError(f"the model became NaN or infinite in epoch {trainer.current_epoch + 1}. Lower --model.lr")
