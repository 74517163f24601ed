"""The optimization loop of every model: its optimizer, schedule, loss logging and CUDA graphs."""

from collections import Counter
from typing import Any

import torch
from pytorch_lightning import Callback
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from relzoo._utils.lightning import exclude_from_ddp, get_attached_trainer, get_callbacks
from relzoo.errors import RelzooError
from relzoo.features import Batch
from relzoo.models.lazy_module import LazyModule
from relzoo.models.options import Fraction
from relzoo.nn import Embedding, WordEmbedding
from relzoo.nn.transformer import TransformerModule
from relzoo.optim import (
    CapturedTraining,
    OptimizerName,
    OptimizerStepCallback,
    Schedule,
    ScheduleName,
    WeightAverageCallback,
    make_optimizer,
)
from relzoo.optim.cuda_graphs import Losses


class TrainableModule(LazyModule):
    """Minimizes the sum of the terms that `losses` returns.

    Args:
        optimizer: The optimizer.
        lr: The learning rate.
        encoder_lr: The learning rate of a transformer encoder's weights. None is `lr`.
        freeze_encoder: Do not train the encoder.
        weight_decay: The L2 penalty on weight matrices. In AdamW, their decay.
        clip_norm: The maximum norm of the gradient.
        max_norm: The maximum norm of each row of a weight matrix.
        schedule: `linear` decays to zero, `exponential` decays after each epoch, and `plateau` after each epoch
            whose validation F1 does not exceed the previous one's.
        warmup: The fraction of the run over which the learning rate rises from zero.
        lr_decay: The factor of each decay.
        lr_grace: The number of epochs before the first decay.
        average: Validate and save a moving average of the weights, with this decay for each step. 0 disables it.
        cuda_graphs: On one GPU, capture each training step as a CUDA graph if the model allows it. Experimental.
    """

    def __init__(
        self,
        optimizer: OptimizerName = "adam",
        lr: float = 2e-3,
        encoder_lr: float | None = 3e-5,
        freeze_encoder: bool = False,
        weight_decay: float = 0.0,
        clip_norm: float | None = 5.0,
        max_norm: float | None = None,
        schedule: ScheduleName = "constant",
        warmup: Fraction = 0.0,
        lr_decay: float = 0.9,
        lr_grace: int = 5,
        average: Fraction = 0.998,
        cuda_graphs: bool = False,
    ) -> None:
        super().__init__()
        self.save_hyperparameters()
        self._validate_hyperparameters()
        self.captured_training: CapturedTraining | None = None
        self._loss_sums: dict[tuple[str, ...], Tensor] = {}
        self._step_counts: Counter[tuple[str, ...]] = Counter()
        self._schedule: Schedule | None = None

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """The terms of a training batch's loss, by name."""
        raise NotImplementedError

    def compute_loss(self, batch: Batch) -> Losses:
        """The names and values of the losses to log. The last, `loss`, is the one to minimize."""
        terms = self.losses(batch)
        values = torch.stack(list(terms.values()))
        if len(terms) == 1:
            return ("loss",), values
        return (*terms, "loss"), torch.cat([values, values.sum(0, keepdim=True)])

    def configure_model(self) -> None:
        super().configure_model()
        if self._is_fitting and not self.training:
            self.train()  # Lightning keeps the mode that it finds, and a loaded model is in evaluation mode
        self._configure_embeddings()
        # DDP would broadcast these buffers at every step.
        tables = [name for name, module in self.named_modules() if isinstance(module, WordEmbedding)]
        exclude_from_ddp(self, [f"{name}.frozen" for name in tables])

    def configure_callbacks(self) -> list[Callback]:
        hp = self.hparams
        if self.trainer.state.fn != "fit":
            return []
        averaging = [WeightAverageCallback(hp.average)] if hp.average else []
        return [OptimizerStepCallback(hp.clip_norm, hp.max_norm), *averaging]

    def get_encoder_lr(self, encoder: TransformerModule) -> float | None:
        """The learning rate of `encoder`'s weights. None is `lr`."""
        return self.hparams.encoder_lr

    def configure_optimizers(self) -> Any:
        hp, trainer = self.hparams, self.trainer
        # Lightning cannot clip or unscale the gradients of a fused optimizer under mixed precision.
        fused = not trainer.gradient_clip_val and trainer.precision != "16-mixed"
        encoder_lrs = {
            encoder.model: lr for encoder in self._get_encoders() if (lr := self.get_encoder_lr(encoder)) is not None
        }
        optimizer = make_optimizer(self, hp.optimizer, hp.lr, hp.weight_decay, fused, encoder_lrs)
        self._schedule = Schedule(hp.schedule, trainer.estimated_stepping_batches, hp.warmup, hp.lr_decay, hp.lr_grace)
        scheduler = LambdaLR(optimizer, self._schedule)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_train_start(self) -> None:
        self._configure_embeddings()  # again, because Lightning's Tuner removes the callbacks after `configure_model`
        self._loss_sums, self._step_counts = {}, Counter()
        self.captured_training = CapturedTraining.create(self) if self.hparams.cuda_graphs else None

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if self.captured_training is None:
            names, values = self.compute_loss(batch)
        else:
            names, values = self.captured_training.run_step(batch)
        self._loss_sums[names] = self._loss_sums.get(names, 0) + values.detach()  # `self.log` is slow
        self._step_counts[names] += 1
        if (values.is_cpu or self.trainer.is_last_batch) and not self._loss_sums[names].isfinite().all():
            raise RelzooError(f"the loss became NaN or infinite in epoch {self.current_epoch + 1}. Lower --model.lr")
        return values[-1]

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if self.captured_training is None:  # a captured step includes its backward pass
            super().backward(loss, *args, **kwargs)

    def on_train_epoch_end(self) -> None:
        means: dict[str, float] = {}
        for names, sums in self._loss_sums.items():
            for name, total in zip(names, sums.tolist()):
                means[f"train_{name}"] = means.get(f"train_{name}", 0) + total / self._step_counts.total()
        self.log_dict({**means, "lr": self.trainer.optimizers[0].param_groups[0]["lr"]}, sync_dist=True)
        self._loss_sums, self._step_counts = {}, Counter()
        if self._schedule is not None:
            f1 = self.trainer.callback_metrics.get("val_f1")
            self._schedule.end_epoch(self.current_epoch + 1, None if f1 is None else float(f1))

    def on_train_end(self) -> None:
        self.captured_training = None

    @property
    def _is_fitting(self) -> bool:
        trainer = get_attached_trainer(self)
        return trainer is not None and trainer.state.fn == "fit"

    def _build_modules(self) -> None:
        super()._build_modules()
        for encoder in self._get_encoders() if self.hparams.freeze_encoder else ():
            encoder.freeze()

    def _get_encoders(self) -> list[TransformerModule]:
        return [module for module in self.modules() if isinstance(module, TransformerModule)]

    def _configure_embeddings(self) -> None:
        """Use sparse gradients on a CPU, if `OptimizerStepCallback` is there to apply them."""
        trainer = get_attached_trainer(self)
        is_sparse = (
            trainer is not None
            and trainer.strategy.root_device.type == "cpu"
            and any(isinstance(callback, OptimizerStepCallback) for callback in get_callbacks(trainer))
        )
        for module in self.modules():
            if isinstance(module, Embedding):
                module.sparse = is_sparse
