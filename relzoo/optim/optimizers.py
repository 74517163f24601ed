"""The optimizers of the papers."""

from collections.abc import Mapping
from typing import Literal

from torch import nn, optim

OptimizerName = Literal["adam", "adamw", "sgd", "adadelta"]


def get_weight_matrices(model: nn.Module) -> list[nn.Parameter]:
    """The parameters that weight decay and max-norm apply to: neither embeddings nor biases."""
    tables = {id(module.weight) for module in model.modules() if isinstance(module, nn.Embedding)}
    return [p for p in model.parameters() if p.requires_grad and p.dim() > 1 and id(p) not in tables]


def make_optimizer(
    model: nn.Module,
    name: OptimizerName,
    lr: float,
    weight_decay: float,
    fused: bool,
    module_lrs: Mapping[nn.Module, float] | None = None,
) -> optim.Optimizer:
    """Create an optimizer. `module_lrs` overrides `lr` for submodules.

    `weight_decay` is an L2 penalty, except in AdamW, which decays the weights directly.
    """
    matrix_ids = set(map(id, get_weight_matrices(model)))
    lr_by_id = {id(p): module_lr for module, module_lr in (module_lrs or {}).items() for p in module.parameters()}
    parameters = [p for p in model.parameters() if p.requires_grad]
    groups = [
        {
            "params": [p for p in parameters if lr_by_id.get(id(p)) == group_lr and (id(p) in matrix_ids) == decays],
            "lr": lr if group_lr is None else group_lr,
            "weight_decay": weight_decay if decays else 0.0,
        }
        for group_lr in dict.fromkeys([None, *lr_by_id.values()])
        for decays in (True, False)
    ]
    if name == "adadelta":
        return optim.Adadelta(groups, lr, rho=0.95, eps=1e-6)
    return {"adam": optim.Adam, "adamw": optim.AdamW, "sgd": optim.SGD}[name](groups, lr, fused=fused)
