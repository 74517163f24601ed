from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import Convolution, Dropout, TokenEmbedding, max_pool
from relzoo.objectives import LossName


class CRCNN(RelationModel):
    """CR-CNN: a convolution trained by ranking, with no embedding for the negative label.

    dos Santos, Xiang and Zhou (2015), https://aclanthology.org/P15-1061

    Args:
        position_size: Dimension of the distance to each entity.
        filters: Convolution filters.
        window: Tokens under a filter.
        dropout: Dropout on the embeddings and on the sentence vector.
        loss: The loss on the logits.
    """

    def __init__(
        self,
        position_size: int = 70,
        filters: PositiveInt = 1000,
        window: PositiveInt = 3,
        dropout: Fraction = 0.5,
        loss: LossName = "ranking",
        **kwargs: Any,
    ) -> None:
        super().__init__(loss=loss, **kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        hp = self.hparams
        self.embed = TokenEmbedding(self.vocab, hp.position_size, hp.dropout)
        self.convolve = Convolution(self.embed.output_size, hp.filters, hp.window)
        self.dropout = Dropout(hp.dropout)
        self.classes = nn.Linear(hp.filters, self.num_labels - (self.negative_index is not None), bias=False)
        nn.init.xavier_uniform_(self.classes.weight)

    def forward(self, batch: Batch) -> Tensor:
        sentence = max_pool(self.convolve(self.embed(batch), batch.mask), batch.mask).tanh()  # (B, H)
        scores = self.classes(self.dropout(sentence))
        if (negative := self.negative_index) is None:
            return scores
        # The negative label scores 0, so it wins when every relation scores below that.
        return torch.cat([scores[:, :negative], torch.zeros_like(sentence[:, :1]), scores[:, negative:]], -1)
