"""Training steps: functions from a batch to losses, which read no value from the device.

`TrainingStep` is the innermost one. An augmentation wraps another step, and a dataset may replace the innermost.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from relzoo.features import Batch
from relzoo.objectives.losses import compute_symmetric_kl


class StepOutput(NamedTuple):
    """A step's logits (B, num_labels), and its loss terms by name."""

    logits: Tensor
    losses: dict[str, Tensor]


class TrainingStep(nn.Module):
    """One forward pass and the loss on its logits. A subclass may have parameters that only training needs."""

    def __init__(self, model: Any) -> None:
        super().__init__()

    def forward(self, model: Any, batch: Batch) -> StepOutput:
        logits, extra_losses = model.run_training_pass(batch)
        return StepOutput(logits, {"labels": model.criterion(logits, batch.labels), **extra_losses})


class DuplicatedStep(nn.Module):
    """Runs each example twice in one batch, for pair reversal and for R-Drop (Liang et al. 2021).

    Args:
        step: The step to wrap.
        reverse_pairs: In the second copy, exchange subject and object wherever the label has a distinct reverse.
            The field `is_reversed` marks those rows.
        rdrop: The weight of the symmetric KL divergence between the two copies' predictions.
    """

    def __init__(self, step: nn.Module, reverse_pairs: bool, rdrop: float) -> None:
        super().__init__()
        self.step, self.reverse_pairs, self.rdrop = step, reverse_pairs, rdrop

    def forward(self, model: Any, batch: Batch) -> StepOutput:
        doubled = batch.doubled()
        if self.reverse_pairs:
            has_reverse = model.objective.reverse_indices[batch.labels] != batch.labels
            doubled = self._reverse_rows(model, doubled, torch.cat([torch.zeros_like(has_reverse), has_reverse]))
        logits, losses = self.step(model, doubled)
        first, second = logits.float().chunk(2)
        if self.rdrop:
            second = model.objective.reverse_labels(second, has_reverse) if self.reverse_pairs else second
            losses["rdrop"] = self.rdrop * compute_symmetric_kl(first, second).mean()
        return StepOutput(first, losses)

    def _reverse_rows(self, model: Any, batch: Batch, is_reversed: Tensor) -> Batch:
        swapped = model.featurizer.swap_roles(batch) | {"labels": model.objective.reverse_indices[batch.labels]}
        fields = {}
        for name, value in swapped.items():
            original = batch.tensors[name]
            if value.shape != original.shape:  # the two paths have different lengths
                length = max(value.shape[1], original.shape[1])
                value, original = (nn.functional.pad(t, (0, length - t.shape[1]), value=-1) for t in (value, original))
            fields[name] = value.where(is_reversed.view(-1, *[1] * (value.dim() - 1)), original)
        return batch.replace(**fields, is_reversed=is_reversed.long())
