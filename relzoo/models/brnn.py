from typing import Any

from torch import Tensor

from relzoo.features import Batch
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import BiRNN, EntityMarkers, FeedForward, WordEmbedding, max_pool


class BRNN(RelationModel):
    """A plain bidirectional RNN over words and position indicators, with max pooling.

    Zhang and Wang (2015), https://arxiv.org/abs/1508.01006

    Args:
        hidden_size: Dimension of each direction. The two are added.
        dropout: Dropout on the embeddings and on the sentence vector.
    """

    def __init__(self, hidden_size: PositiveInt = 800, dropout: Fraction = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        hp = self.hparams
        self.embed = WordEmbedding(self.vocab, hp.dropout)
        self.mark = EntityMarkers(self.embed.output_size)
        self.encode = BiRNN(self.embed.output_size, hp.hidden_size, merge="sum")
        self.classify = FeedForward(hp.hidden_size, self.num_labels, dropout=hp.dropout)

    def forward(self, batch: Batch) -> Tensor:
        x, mask = self.mark(self.embed(batch.words), batch.mask, batch.subject, batch.object)  # (B, T+4, E)
        return self.classify(max_pool(self.encode(x, mask), mask))
