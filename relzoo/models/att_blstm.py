from typing import Any

from torch import Tensor

from relzoo.features import Batch
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import AttentionPool, BiLSTM, EntityMarkers, FeedForward, WordEmbedding


class AttBLSTM(RelationModel):
    """Att-BLSTM: a bidirectional LSTM pooled by word-level attention.

    Zhou et al. (2016), https://aclanthology.org/P16-2034. The paper's LSTM has peepholes; this one has none.

    Args:
        hidden_size: Dimension of each LSTM direction. The two are added.
        dropout: Dropout on the embeddings and on the LSTM output.
        final_dropout: Dropout on the sentence vector.
    """

    def __init__(
        self, hidden_size: PositiveInt = 100, dropout: Fraction = 0.3, final_dropout: Fraction = 0.5, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        hp = self.hparams
        self.embed = WordEmbedding(self.vocab, hp.dropout)
        self.mark = EntityMarkers(self.embed.output_size)  # the paper's four position indicators
        self.encode = BiLSTM(self.embed.output_size, hp.hidden_size, merge="sum", dropout=hp.dropout)
        self.pool = AttentionPool(hp.hidden_size)
        self.classify = FeedForward(hp.hidden_size, self.num_labels, dropout=hp.final_dropout)

    def forward(self, batch: Batch) -> Tensor:
        x, mask = self.mark(self.embed(batch.words), batch.mask, batch.subject, batch.object)  # (B, T+4, E)
        states = self.encode(x, mask)  # (B, T+4, H)
        return self.classify(self.pool(states, mask).tanh())
