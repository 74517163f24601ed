"""Learning-rate schedules."""

from dataclasses import dataclass
from typing import Literal

ScheduleName = Literal["constant", "linear", "exponential", "plateau"]


@dataclass
class Schedule:
    """The factor on the rate at each step. `LambdaLR` calls it, and saves its fields in checkpoints.

    Attributes:
        name: `linear` falls to zero at the last step. `exponential` decays after each epoch, and
            `plateau` after each whose validation F1 does not beat the epoch before.
        step_count: Optimiser steps in the whole run.
        warmup: The fraction of them over which the rate rises from zero.
        decay: The factor of each decay.
        delay_epochs: Epochs before the first decay.
    """

    name: ScheduleName
    step_count: float
    warmup: float
    decay: float
    delay_epochs: int
    decay_count: int = 0
    previous_f1: float = -1.0

    def __call__(self, step: int) -> float:
        progress = (step + 0.5) / self.step_count if 0 < self.step_count < float("inf") else self.warmup
        if progress < self.warmup:
            return progress / self.warmup
        if self.name == "linear":
            return max(0.0, (1 - progress) / (1 - self.warmup))
        return float(self.decay**self.decay_count)

    def end_epoch(self, epoch_count: int, f1: float | None) -> None:
        """Apply the decay that is due after `epoch_count` epochs."""
        has_plateaued = f1 is not None and f1 <= self.previous_f1
        if epoch_count > self.delay_epochs and (
            self.name == "exponential" or (self.name == "plateau" and has_plateaued)
        ):
            self.decay_count += 1
        self.previous_f1 = self.previous_f1 if f1 is None else f1
