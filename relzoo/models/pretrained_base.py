"""What the transformer models share."""

from typing import Any

from relzoo.errors import OptionError
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction
from relzoo.optim import OptimizerName, ScheduleName


class PretrainedModel(RelationModel):
    """A model that reads a Hugging Face encoder's subwords. It has no word vectors and no word dropout.

    Args:
        encoder: A Hugging Face model name or directory.
        dropout: Dropout in the classifier.
        optimizer: The optimizer.
        lr: The learning rate.
        encoder_lr: The learning rate of the encoder's weights. None is `lr`.
        clip_norm: The maximum norm of the gradient.
        schedule: How the learning rate decays.
        warmup: The fraction of the run over which the learning rate rises from zero.
        average: Validate and save a moving average of the weights, with this decay for each step. 0 disables it.
    """

    def __init__(
        self,
        encoder: str = "FacebookAI/roberta-base",
        dropout: Fraction = 0.1,
        optimizer: OptimizerName = "adamw",
        lr: float = 4e-5,
        encoder_lr: float | None = None,
        clip_norm: float | None = 1.0,
        schedule: ScheduleName = "linear",
        warmup: Fraction = 0.1,
        average: Fraction = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            encoder=encoder,
            optimizer=optimizer,
            lr=lr,
            encoder_lr=encoder_lr,
            clip_norm=clip_norm,
            schedule=schedule,
            warmup=warmup,
            average=average,
            **kwargs,
        )
        self.save_hyperparameters()
        for name in ("word_dropout", "entity_dropout", "reverse_pairs", "uncased", "word_projection"):
            if self.hparams[name]:
                raise OptionError(f"--model.{name} applies to words, and this model reads subwords. Drop the option")
