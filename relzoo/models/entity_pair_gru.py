from typing import Any, Literal

import torch
from torch import Tensor, nn

from relzoo.features import Batch
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import (
    AttentionPool,
    BiGRU,
    Dropout,
    FeedForward,
    PositionEmbedding,
    WordEmbedding,
    max_pool,
    run_grus,
    take,
)


class EntityPairGRU(RelationModel):
    """A Bi-GRU over the sentence, steered by a second GRU that reads only the two entities.

    Qin, Xu and Guo (2017), https://doi.org/10.1155/2017/3924641

    Args:
        variant: How the entity pair's vector `u` is used. `in-concat` appends it to every input and
            `out-concat` to the max-pooled states. `eatt-sum` and `eatt-max` attend with it as the query,
            then sum or max-pool. Two controls do without it: `max`, and `att`, whose query is learned.
        position_size: Dimension of the distance to each entity.
        hidden_size: Dimension of each direction of the Bi-GRU. `u` is twice as large.
        attention_scale: A factor on the attention scores. The paper has none.
        dropout: Dropout on the embeddings.
        pair_dropout: Dropout on `u`.
        final_dropout: Dropout on the sentence vector.
    """

    def __init__(
        self,
        variant: Literal["eatt-sum", "eatt-max", "in-concat", "out-concat", "att", "max"] = "eatt-sum",
        position_size: int = 10,
        hidden_size: PositiveInt = 100,
        attention_scale: float = 1.0,
        dropout: Fraction = 0.6,
        pair_dropout: Fraction = 0.2,
        final_dropout: Fraction = 0.5,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def build(self) -> None:
        hp, size = self.hparams, 2 * self.hparams.hidden_size
        self.embed = WordEmbedding(self.vocab, hp.dropout, unknown_range=0.01)
        self.positions = nn.Sequential(PositionEmbedding(hp.position_size), Dropout(hp.dropout))
        if hp.variant not in ("att", "max"):
            self.encode_pair = EntityPairEncoder(self.vocab.word_size, size, hp.pair_dropout)
        input_size = self.vocab.word_size + 2 * hp.position_size + size * (hp.variant == "in-concat")
        self.encode = BiGRU(input_size, hp.hidden_size)
        if "att" in hp.variant:
            self.attention = AttentionPool(size, learned=hp.variant == "att", scale=hp.attention_scale)
        input_size = 2 * size if hp.variant == "out-concat" else size
        self.classify = FeedForward(input_size, self.num_labels, dropout=hp.final_dropout)

    def forward(self, batch: Batch) -> Tensor:
        variant, mask = self.hparams.variant, batch.mask
        words = self.embed(batch.words)  # (B, T, E)
        inputs = [words, self.positions(batch)]
        pair: Any = None if variant in ("att", "max") else self.encode_pair(words, batch)  # (B, H)
        if variant == "in-concat":
            inputs.append(pair[:, None].expand(-1, words.shape[1], -1))
        states = self.encode(torch.cat(inputs, -1), mask)  # (B, T, H)
        if variant in ("eatt-sum", "att"):
            sentence = self.attention(states, mask, pair)
        elif variant == "eatt-max":
            sentence = max_pool(self.attention.weights(states, mask, pair)[..., None] * states, mask)
        else:
            sentence = max_pool(states, mask)
        return self.classify(torch.cat([sentence, pair], -1) if variant == "out-concat" else sentence)


class EntityPairEncoder(nn.Module):
    """A one-way GRU over the subject's words, a learned separator and the object's words."""

    def __init__(self, word_size: int, size: int, dropout: float) -> None:
        super().__init__()
        self.separator = nn.Parameter(torch.empty(1, 1, word_size).uniform_(-0.01, 0.01))
        self.gru = nn.GRU(word_size, size)
        self.dropout = Dropout(dropout)

    def forward(self, words: Tensor, batch: Batch) -> Tensor:
        """Word vectors (B, T, E) to the last state (B, H)."""
        max_length = batch.get_max_count(lambda rows: rows.subject.sum(1) + rows.object.sum(1)) + 1
        steps = torch.arange(max_length, device=words.device)  # (P,)
        first, second = batch.subject.sum(1, keepdim=True), batch.object.sum(1, keepdim=True)
        index = steps + torch.where(steps < first, batch.subject_span[:, :1], batch.object_span[:, :1] - first - 1)
        pair = take(words, index * (steps != first) * (steps <= first + second))  # (B, P, E)
        pair = torch.where((steps == first)[..., None], self.separator.to(pair.dtype), pair)
        (states,) = run_grus([self.gru], [pair.transpose(0, 1)])
        return self.dropout(take(states.transpose(0, 1), (first + second)[:, 0]))
