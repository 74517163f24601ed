"""Training steps as CUDA graphs. The models are so small that kernel launches, not arithmetic, limit an eager step."""

import logging
import pickle
import random
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor

from relzoo._utils.lightning import get_callbacks
from relzoo.features import Batch, Batches
from relzoo.features.static_shapes import DeferredBatch, DeviceDataset, Shape
from relzoo.optim.steps import OptimizerStepCallback

log = logging.getLogger(__name__)

_MAX_GRAPH_COUNT = 64
_OPTIMIZERS = (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD, torch.optim.Adadelta)
_GRADIENT_HOOKS = ("on_before_backward", "on_after_backward", "on_before_optimizer_step", "on_before_zero_grad")
_MODULE_HOOKS = ("training_step", "backward", "configure_optimizers", "optimizer_step", "configure_gradient_clipping")
_TRANSFER_HOOKS = ("on_before_batch_transfer", "transfer_batch_to_device", "on_after_batch_transfer")

Losses = tuple[tuple[str, ...], Tensor]
"""The names of a step's losses, and their values. The last is the total."""


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    rows: Tensor
    losses: Losses


class _ForbiddenTrainer:
    """Replaces `model.trainer` during capture: a value such as `current_epoch` would become a constant."""

    def __getattr__(self, name: str) -> Any:
        raise RuntimeError(f"the step reads trainer.{name}")


class CapturedTraining:
    """Runs whole steps: gathering the batch, forward, backward, clipping and the optimizer update.

    The first batch of each static shape runs eagerly, the second is captured, and later ones are replayed. If the
    step synchronizes with the GPU or depends on Python state, capture fails and all steps run eagerly.
    """

    def __init__(self, model: Any, batches: Batches, step_callback: OptimizerStepCallback) -> None:
        self.model, self.trainer, self.step_callback = model, model.trainer, step_callback
        self.optimizer = self.trainer.optimizers[0]
        self.batches, self.dataset = batches, DeviceDataset(batches.dataset, model.device)
        batches.collate = partial(DeferredBatch, batches.dataset, model.device)
        self.graphs: dict[Shape, _Graph] = {}
        self.failure: str | None = None
        self._warm_shapes: set[Shape] = set()
        self._stream, self._pool = torch.cuda.Stream(model.device), torch.cuda.graph_pool_handle()
        self._lrs = torch.zeros(len(self.optimizer.param_groups), device=model.device)
        self._epoch, self._python_state = self.trainer.current_epoch, self._get_python_state()
        for state in self.optimizer.state.values():  # a resumed step counter may be on the CPU
            state.update({name: value.to(model.device) for name, value in state.items() if torch.is_tensor(value)})

    @classmethod
    def create(cls, model: LightningModule) -> Self | None:
        """Set up capture for the running `fit`, or return None if a feature of the run needs Lightning's own step."""
        trainer = model.trainer
        callbacks = get_callbacks(trainer)
        step_callbacks = [callback for callback in callbacks if isinstance(callback, OptimizerStepCallback)]
        is_supported = (
            model.device.type == "cuda"
            and model.automatic_optimization
            and trainer.strategy.launcher is None
            and trainer.world_size == 1
            and trainer.precision in ("32-true", "bf16-mixed")
            and not trainer.gradient_clip_val
            and not _accumulates_gradients(trainer)
            and isinstance(trainer.train_dataloader, Batches)
            and len(step_callbacks) == 1
            and type(trainer.optimizers[0]) in _OPTIMIZERS
            and not _has_custom_hook(model, _MODULE_HOOKS + _GRADIENT_HOOKS + _TRANSFER_HOOKS)
            and not _has_custom_hook(getattr(trainer, "datamodule", None), _TRANSFER_HOOKS)
            and not any(_has_custom_hook(callback, _GRADIENT_HOOKS) for callback in callbacks)
        )
        return cls(model, trainer.train_dataloader, step_callbacks[0]) if is_supported else None  # type: ignore[arg-type]

    def _discard_stale_graphs(self) -> None:
        """At the start of an epoch, a callback may have changed something that the graphs contain as a constant."""
        if (state := self._get_python_state()) != self._python_state:
            self.graphs, self._warm_shapes, self._python_state = {}, set(), state
            self._pool = torch.cuda.graph_pool_handle()

    def run_step(self, batch: Batch) -> Losses:
        """Train on one batch. No gradient remains, so the optimizer step that Lightning then makes changes nothing."""
        if self._epoch != self.trainer.current_epoch:
            self._epoch = self.trainer.current_epoch
            self._discard_stale_graphs()
        rows = batch.rows if isinstance(batch, DeferredBatch) else batch.host.index.numpy()
        shape = self.dataset.get_shape(rows)
        lrs = torch.tensor([group["lr"] for group in self.optimizer.param_groups])
        self._lrs.copy_(lrs, non_blocking=True)
        if shape not in self.graphs and shape in self._warm_shapes and len(self.graphs) < _MAX_GRAPH_COUNT:
            self._capture(shape)
        if captured := self.graphs.get(shape):
            captured.rows.copy_(torch.from_numpy(rows), non_blocking=True)
            captured.graph.replay()
            return captured.losses
        with self._use_capture_stream():
            if self.failure is None:
                try:
                    device_rows = torch.from_numpy(rows).to(self.model.device)
                    losses = self._compute_gradients(self.dataset.gather_batch(device_rows, shape))
                    self._warm_shapes.add(shape)
                    return self._update_weights(losses)
                except RuntimeError as error:  # an error that is not due to the static batch is raised again below
                    self._disable(error)
            return self._update_weights(self._compute_gradients(batch))

    def _capture(self, shape: Shape) -> None:
        graph, rows = torch.cuda.CUDAGraph(), torch.zeros(shape[0], dtype=torch.long, device=self.model.device)
        state, sync_mode = (self._get_python_state(), _get_random_state()), torch.cuda.get_sync_debug_mode()
        try:
            with self._use_capture_stream(), warnings.catch_warnings(action="ignore"):
                graph.capture_begin(self._pool, capture_error_mode="thread_local")
                try:
                    torch.cuda.set_sync_debug_mode("error")  # raises before the call that would invalidate the stream
                    self.model.trainer = _ForbiddenTrainer()
                    losses = self._update_weights(self._compute_gradients(self.dataset.gather_batch(rows, shape)))
                finally:
                    self.model.trainer = self.trainer
                    torch.cuda.set_sync_debug_mode(sync_mode)
                    graph.capture_end()
            if state != (self._get_python_state(), _get_random_state()):
                raise RuntimeError("the step changes a Python attribute or draws a random number on the CPU")
            self.graphs[shape] = _Graph(graph, rows, losses)
        except RuntimeError as error:
            self._disable(error)

    def _disable(self, error: RuntimeError) -> None:
        self.failure, self.graphs, self._warm_shapes = str(error).partition("\n")[0], {}, set()
        self.optimizer.zero_grad()
        log.info("Training without CUDA graphs: %s", self.failure)

    def _compute_gradients(self, batch: Batch) -> Losses:
        with torch.autocast("cuda", torch.bfloat16, self.trainer.precision == "bf16-mixed", cache_enabled=False):
            names, values = self.model.compute_loss(batch)
        with torch.autocast("cuda", enabled=False):
            values[-1].backward()
        return names, values.detach()

    @torch.autocast("cuda", enabled=False)
    def _update_weights(self, losses: Losses) -> Losses:
        groups = self.optimizer.param_groups
        settings = [{name: group[name] for name in ("lr", "capturable") if name in group} for group in groups]
        for group, lr in zip(groups, self._lrs):  # only for this step, so that checkpoints also resume on a CPU
            group.update({"lr": lr} | ({"capturable": True} if "capturable" in group else {}))
        try:
            self.step_callback.on_before_optimizer_step(self.trainer, self.model, self.optimizer)
            with warnings.catch_warnings(action="ignore"):  # about a capturable optimizer outside a capture
                self.optimizer.step()
        finally:
            for group, group_settings in zip(groups, settings):
                group.update(group_settings)
            self.optimizer.zero_grad()
        return losses

    @contextmanager
    def _use_capture_stream(self) -> Iterator[None]:
        """Eager steps run on this stream too, because they initialize its workspaces."""
        main_stream = torch.cuda.current_stream()
        self._stream.wait_stream(main_stream)
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            main_stream.wait_stream(self._stream)

    def _get_python_state(self) -> list[Any]:
        attributes = [self.model.hparams, *map(vars, self.model.modules())]
        attributes += [group | {"lr": 0} for group in self.optimizer.param_groups]
        items = (item for mapping in attributes for item in mapping.items())
        scalars = [item for item in items if type(item[1]) in (bool, int, float)]
        return [scalars, [(p.requires_grad, p.data_ptr()) for p in self.model.parameters()]]


def _get_random_state() -> bytes:
    return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()])


def _accumulates_gradients(trainer: Trainer) -> bool:
    callbacks = get_callbacks(trainer)
    return trainer.accumulate_grad_batches > 1 or any(hasattr(c, "get_accumulate_grad_batches") for c in callbacks)


def _has_custom_hook(instance: object, names: tuple[str, ...]) -> bool:
    """Whether a class outside relzoo and Lightning's base classes defines one of these hooks."""
    base_modules = ("relzoo.", "pytorch_lightning.core.", "pytorch_lightning.callbacks.callback")
    hooks = [getattr(type(instance), name, None) for name in names]
    return any(hook is not None and not hook.__module__.startswith(base_modules) for hook in hooks)
