"""What surrounds an optimizer step: row-wise updates, gradient clipping and max-norm."""

from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor, nn
from torch.optim import Optimizer

from relzoo.optim.optimizers import get_weight_matrices


class OptimizerStepCallback(Callback):
    """Clips gradients, limits the weights' norms, and lets any optimizer accept sparse gradients.

    During a step, a table with a sparse gradient is replaced by the rows that the batch
    used, and so is the optimizer's state for it. Other rows and their moments stay as they are, as
    in `torch.optim.SparseAdam`. For plain SGD that is exactly the dense update.

    Args:
        clip_norm: The limit on the norm of all gradients together.
        max_norm: The limit on the norm of each row of a weight matrix.
    """

    def __init__(self, clip_norm: float | None, max_norm: float | None) -> None:
        self.clip_norm, self.max_norm = clip_norm, max_norm
        self._sliced_tables: list[tuple[Tensor, Tensor, Tensor, dict[str, Tensor]]] = []

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._matrices = get_weight_matrices(pl_module) if self.max_norm else []
        for optimizer in trainer.optimizers:
            optimizer.register_step_post_hook(self._finish_step)

    def on_before_optimizer_step(self, trainer: Trainer, pl_module: LightningModule, optimizer: Optimizer) -> None:
        parameters = [p for group in optimizer.param_groups for p in group["params"] if p.grad is not None]
        for table in (p for p in parameters if p.grad.is_sparse):
            gradient, state = table.grad.coalesce(), optimizer.state[table]
            rows, full_state = gradient.indices()[0], _get_row_state(state, table)
            self._sliced_tables.append((table, table.data, rows, full_state))
            state.update({name: moments.index_select(0, rows) for name, moments in full_state.items()})
            table.grad, table.data = None, table.data.index_select(0, rows)
            table.grad = gradient.values()
        if self.clip_norm:
            nn.utils.clip_grad_norm_(parameters, self.clip_norm, foreach=True)

    @torch.no_grad()
    def _finish_step(self, optimizer: Optimizer, *_: Any) -> None:
        while self._sliced_tables:
            table, weights, rows, full_state = self._sliced_tables.pop()
            state = optimizer.state[table]
            for name, moments in _get_row_state(state, table).items():
                state[name] = (full_state[name] if full_state else torch.zeros_like(weights)).index_copy_(
                    0, rows, moments
                )
            table.grad, table.data = None, weights.index_copy_(0, rows, table.data)
        for matrix in self._matrices:
            matrix.mul_((self.max_norm / matrix.norm(dim=-1, keepdim=True)).clamp_(max=1))


def _get_row_state(state: dict[str, Any], table: Tensor) -> dict[str, Tensor]:
    return {name: value for name, value in state.items() if torch.is_tensor(value) and value.shape == table.shape}
