"""An exponential moving average of the weights. Validation and checkpoints use the average."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from relzoo._utils.lightning import interpolate_tensors

_UPDATE_INTERVAL = 4  # steps between updates: the average changes slowly, and a word table is large


class WeightAverageCallback(Callback):
    """During an epoch the model has the raw weights and this callback the average. Between epochs they are swapped.

    Lightning's `EMAWeightAveraging` copies the whole module, and every buffer at every step, which is too slow
    with 100,000 frozen word vectors. It also leaves the raw weights in weights-only checkpoints.

    Args:
        decay: The average's decay for each step. It is lower in the first steps, so the initial weights vanish.
    """

    def __init__(self, decay: float) -> None:
        self.decay = decay
        self._shadow_weights: list[Tensor] = []
        self._is_average_loaded = False

    @property
    def state_key(self) -> str:
        return "weight_average"

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._weights: list[Tensor] = [p for p in pl_module.parameters() if p.requires_grad]
        initial_weights = self._shadow_weights or self._weights
        self._shadow_weights = [weight.detach().to(pl_module.device, copy=True) for weight in initial_weights]

    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        self._swap_weights(load_average=False)

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        step = trainer.global_step
        if step % _UPDATE_INTERVAL == 0 or step < _UPDATE_INTERVAL:
            decay = min(self.decay, step / (step + 9)) ** _UPDATE_INTERVAL
            interpolate_tensors(self._shadow_weights, self._weights, 1 - decay)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._swap_weights(load_average=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._swap_weights(load_average=True)

    def state_dict(self) -> dict[str, Any]:
        return {"shadow_weights": self._shadow_weights, "is_average_loaded": self._is_average_loaded}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._shadow_weights, self._is_average_loaded = state_dict["shadow_weights"], state_dict["is_average_loaded"]

    def _swap_weights(self, load_average: bool) -> None:
        if load_average != self._is_average_loaded:
            self._is_average_loaded = load_average
            for weight, shadow in zip(self._weights, self._shadow_weights):
                previous = weight.detach().clone()
                weight.detach().copy_(shadow)
                shadow.copy_(previous)
