"""The student's training step, and the classifier inputs that hints are made of."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.errors import OptionError
from relzoo.features import Batch
from relzoo.objectives import StepOutput, TrainingStep

HINT_SIZE = 256


class DistillationStep(TrainingStep):
    """Cross-entropy against the field `targets` (B, C) and, with a `hint_weight`, regression on `hints`."""

    def __init__(self, model: Any, hint_weight: float) -> None:
        super().__init__(model)
        self.hint_weight = hint_weight
        self.predict_hints = nn.Linear(get_classifier_input_size(model), HINT_SIZE) if hint_weight else None

    def forward(self, model: Any, batch: Batch) -> StepOutput:
        capture: AbstractContextManager[list[Tensor]] = nullcontext([])
        if self.predict_hints:
            capture = capture_classifier_inputs(model)
        with capture as inputs:
            logits, losses = model.run_training_pass(batch)
        if self.predict_hints:
            errors = F.mse_loss(self.predict_hints(inputs[-1]).float(), batch.hints, reduction="none").mean(1)
            is_original = 1 - batch.tensors.get("is_reversed", 0 * batch.index)  # hints describe one order only
            losses["hints"] = self.hint_weight * (errors * is_original).sum() / is_original.sum()
        targets = model.objective.reverse_labels(batch.targets, batch.is_swapped > 0)
        return StepOutput(logits, {"teacher": F.cross_entropy(logits.float(), targets), **losses})


def get_classifier_input_size(model: nn.Module) -> int:
    """The input dimension of the model's `classify` layers."""
    for layer in dict(model.named_children()).get("classify", nn.Identity()).modules():
        if isinstance(layer, nn.Linear):
            return layer.in_features
    name = type(model).__name__
    raise OptionError(f"hints need linear layers named `classify`, and this {name} has none. Drop --lessons.hints")


@contextmanager
def capture_classifier_inputs(model: nn.Module) -> Iterator[list[Tensor]]:
    """A list to which each call of the model appends the input (B, size) of its `classify` layers."""
    inputs: list[Tensor] = []
    with model.get_submodule("classify").register_forward_pre_hook(lambda _, args: inputs.append(args[0])):
        yield inputs
