"""Adapts the number of epochs to the size of the training data."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from pytorch_lightning import Callback, LightningModule, Trainer

from relzoo._utils.lightning import count_training_batches, set_max_epochs
from relzoo.errors import OptionError

MAX_RAISED_EPOCHS = 100


@dataclass
class AutoEpochs:
    """Bounds on a run's optimizer steps, which adjust `trainer.max_epochs`.

    Args:
        min_steps: Raise the number of epochs, up to 100, until the run has this many steps.
        max_steps: Lower the number of epochs, down to 1, until the run has at most this many steps.
            It takes precedence over `min_steps`.
    """

    min_steps: int | None = None
    max_steps: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and value < 1:
                raise OptionError(f"--auto_epochs.{name} must be at least 1, got {value}")

    def compute_epochs(self, epochs: int, steps_per_epoch: int) -> int:
        """Return `epochs` adjusted to the bounds."""
        if self.min_steps:
            epochs = max(epochs, min(math.ceil(self.min_steps / steps_per_epoch), MAX_RAISED_EPOCHS))
        if self.max_steps:
            epochs = min(epochs, max(self.max_steps // steps_per_epoch, 1))
        return epochs


class AutoEpochsCallback(Callback):
    """Sets `trainer.max_epochs` after the data is read and before the learning-rate schedule is created.

    Args:
        bounds: The bounds on the optimizer steps.
        on_resolved: Receives the resolved number of epochs.
    """

    def __init__(self, bounds: AutoEpochs, on_resolved: Callable[[int], None]) -> None:
        self.bounds, self.on_resolved = bounds, on_resolved

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if self.bounds == AutoEpochs() or trainer.fast_dev_run:  # type: ignore[attr-defined]
            return
        if (epochs := trainer.max_epochs or -1) < 1:
            raise OptionError("--auto_epochs adjusts --trainer.max_epochs, which must be at least 1")
        steps_per_epoch = math.ceil(count_training_batches(trainer) / trainer.accumulate_grad_batches)
        epochs = self.bounds.compute_epochs(epochs, max(steps_per_epoch, 1))
        set_max_epochs(trainer, epochs)
        self.on_resolved(epochs)
