from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from relzoo.features import Batch
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import Convolution, FeedForward, TokenEmbedding, max_pool


class PCNN(RelationModel):
    """PCNN: a convolution pooled separately over the three segments that the entities delimit.

    Zeng et al. (2015), https://aclanthology.org/D15-1203, applied to single sentences, without its bags.

    Args:
        position_size: Dimension of the distance to each entity.
        filters: Convolution filters.
        window: Tokens under a filter.
        dropout: Dropout on the embeddings. The paper has none.
        final_dropout: Dropout on the sentence vector.
    """

    def __init__(
        self,
        position_size: int = 5,
        filters: PositiveInt = 230,
        window: PositiveInt = 3,
        dropout: Fraction = 0.5,
        final_dropout: Fraction = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        hp = self.hparams
        self.embed = TokenEmbedding(self.vocab, hp.position_size, hp.dropout)
        self.convolve = Convolution(self.embed.output_size, hp.filters, hp.window)
        self.classify = FeedForward(3 * hp.filters, self.num_labels, dropout=hp.final_dropout)

    def forward(self, batch: Batch) -> Tensor:
        states = self.convolve(self.embed(batch), batch.mask)  # (B, T, H)
        ends = batch.subject_span[:, 1], batch.object_span[:, 1]
        boundaries = torch.zeros_like(batch.lengths), torch.minimum(*ends), torch.maximum(*ends), batch.lengths
        segments = [max_pool(states, batch.between(start, end)) for start, end in pairwise(boundaries)]
        return self.classify(torch.cat(segments, -1).tanh())
