"""Every use of a private or undocumented Lightning or torch API. Review this file when either is upgraded."""

import inspect
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.strategies import DDPStrategy, Strategy
from pytorch_lightning.utilities.parsing import collect_init_args
from torch import Tensor


def get_attached_trainer(module: LightningModule) -> Trainer | None:
    """Return the module's trainer, or None where `module.trainer` would raise."""
    return module._trainer


def get_callbacks(trainer: Trainer) -> list[Callback]:
    """Return all callbacks of `trainer`."""
    return trainer.callbacks  # type: ignore[attr-defined]


def collect_constructor_arguments(base_class: type) -> dict[str, Any]:
    """From the constructor of `base_class`, return the arguments of the outermost subclass constructor."""
    frame: Any = inspect.currentframe()
    return collect_init_args(frame.f_back, [], classes=(base_class,))[-1]


def exclude_from_ddp(module: LightningModule, names: list[str]) -> None:
    """Keep DDP from synchronizing the parameters and buffers with these names."""
    module._ddp_params_and_buffers_to_ignore = names  # type: ignore[assignment]


def interpolate_tensors(tensors: list[Tensor], targets: list[Tensor], weight: float) -> None:
    """Move each of `tensors` towards its target by `weight`, in place and in one kernel."""
    torch._foreach_lerp_(tensors, targets, weight)


def has_cpu_bf16() -> bool:
    """Return whether the CPU has bf16 instructions."""
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def is_subprocess_ddp(strategy: Strategy) -> bool:
    """Return whether `strategy` is DDP with one script invocation for each rank, as opposed to spawn or fork."""
    return isinstance(strategy, DDPStrategy) and strategy._start_method == "popen"


def count_training_batches(trainer: Trainer) -> float:
    """Return the number of batches in an epoch of this rank. The dataloader that it creates is reused by `fit`."""
    trainer.fit_loop.setup_data()
    return trainer.num_training_batches


def set_max_epochs(trainer: Trainer, max_epochs: int) -> None:
    """Set `trainer.max_epochs`, which has no public setter."""
    trainer.fit_loop.max_epochs = max_epochs


def complete_restored_epoch(trainer: Trainer) -> None:
    """Mark the epoch of a checkpoint saved in `on_train_epoch_end` as completed.

    With `max_steps` set, Lightning would otherwise run that epoch's end hooks a second time after a resume.
    """
    if (loop := trainer.fit_loop).restarted_on_epoch_end:
        loop.epoch_progress.increment_completed()
        loop.epoch_loop.restarting = False
        loop.epoch_loop.reset_restart_stage()
        loop.on_iteration_done()
