from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.errors import OptionError
from relzoo.features import Batch
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import Convolution, FeedForward, TokenEmbedding, max_pool


class MultiCNN(RelationModel):
    """Convolutions of several window sizes, each pooled over the sentence.

    Nguyen and Grishman (2015), https://aclanthology.org/W15-1506

    Args:
        position_size: Dimension of the distance to each entity.
        filters: Filters for each window size.
        windows: The window sizes.
        dropout: Dropout on the embeddings. The paper has none.
        final_dropout: Dropout on the sentence vector.
    """

    def __init__(
        self,
        position_size: int = 50,
        filters: PositiveInt = 150,
        windows: Sequence[int] = (2, 3, 4, 5),
        dropout: Fraction = 0.5,
        final_dropout: Fraction = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()
        if min(windows, default=0) < 1:
            raise OptionError(f"--model.windows must list sizes of at least 1, such as [2,3], got {list(windows)}")

    def build(self) -> None:
        hp = self.hparams
        self.embed = TokenEmbedding(self.vocab, hp.position_size, hp.dropout)
        self.convolutions = nn.ModuleList(Convolution(self.embed.output_size, hp.filters, n) for n in hp.windows)
        self.classify = FeedForward(hp.filters * len(hp.windows), self.num_labels, dropout=hp.final_dropout)

    def forward(self, batch: Batch) -> Tensor:
        x = self.embed(batch)  # (B, T, E)
        states = torch.cat([convolve(x, batch.mask) for convolve in self.convolutions], -1)  # (B, T, H)
        return self.classify(max_pool(states, batch.mask).tanh())  # tanh keeps order, so it can come last
