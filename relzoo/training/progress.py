"""A run's output on standard error: a summary, a progress bar in a terminal, and a line for each epoch."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import ProgressBar
from tqdm import tqdm

log = logging.getLogger(__name__)


@contextmanager
def enable_console_logging() -> Iterator[None]:
    """Print relzoo's INFO messages, unless the application has configured logging."""
    logger, handler = logging.getLogger("relzoo"), logging.StreamHandler()
    previous_level = logger.level
    if not logger.hasHandlers():
        logger.addHandler(handler)
        logger.setLevel(previous_level or logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)


class ProgressCallback(ProgressBar):
    """Replaces Lightning's progress bar, whose redraw at every step takes a tenth of a small model's time."""

    def __init__(self) -> None:
        super().__init__()
        self._is_enabled = True
        self._bar = tqdm(disable=True)
        self._start_time, self._epoch_label = time.perf_counter(), "Resumed epoch"

    def enable(self) -> None:
        self._is_enabled = True

    def disable(self) -> None:
        self._is_enabled = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        weight_count = sum(weight.numel() for weight in pl_module.parameters() if weight.requires_grad)
        example_count = len(getattr(trainer.train_dataloader, "dataset", ()))
        hardware = f"{trainer.world_size} x {pl_module.device.type}, {trainer.precision}"
        name = type(pl_module).__name__
        self._log_line(f"{name}: {weight_count:,} trainable weights, {example_count:,} examples, {hardware}")

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start_time = time.perf_counter()
        limit = f"/{trainer.max_epochs}" if (trainer.max_epochs or 0) > 0 else ""
        self._epoch_label = f"Epoch {trainer.current_epoch + 1}{limit}"
        disable = None if self._is_enabled else True  # None disables the bar outside a terminal
        self._bar = tqdm(desc=self._epoch_label, total=self.total_train_batches, leave=False, disable=disable)

    def on_train_batch_end(self, *_: Any) -> None:
        self._bar.update()

    def on_validation_start(self, *_: Any) -> None:
        self._bar.set_postfix_str("validating")

    def on_exception(self, *_: Any) -> None:
        self._bar.close()

    def log_epoch(self, metrics: dict[str, float]) -> None:
        """Close the bar and log the epoch's line. It is called after the epoch is saved."""
        self._bar.close()
        f1 = f"  validation F1 {metrics['val_f1']:.2f}" if "val_f1" in metrics else ""
        if "val_strict_f1" in metrics:
            f1 += f" (gold entities {metrics['val_gold_f1']:.2f}, end to end {metrics['val_strict_f1']:.2f})"
        seconds = time.perf_counter() - self._start_time
        self._log_line(f"{self._epoch_label}  loss {metrics.get('train_loss', float('nan')):.4f}{f1}  {seconds:.1f} s")

    def _log_line(self, line: str) -> None:
        if self._is_enabled:
            log.info("%s", line)
