from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import BiLSTM, Dropout, FeedForward, TokenEmbedding, max_pool, mean_pool


class BLSTM(RelationModel):
    """A BiLSTM over words and linguistic features, pooled over two overlapping parts of the sentence.

    Zhang et al. (2015), https://aclanthology.org/Y15-1009.

    Args:
        position_size: Dimension of the distance to each entity.
        feature_size: Dimension of each of POS, NER and the dependency features. 0 omits them and the parser.
        hidden_size: Dimension of each LSTM direction.
        classifier_size: Dimension of the layer before the output.
        dropout: Dropout on the embeddings and on the classifier's input.
        wordnet_size: Dimension of the WordNet features. 0 omits them.
    """

    def __init__(
        self,
        position_size: int = 5,
        feature_size: int = 20,
        hidden_size: PositiveInt = 400,
        classifier_size: PositiveInt = 1000,
        dropout: Fraction = 0.5,
        wordnet_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        needs: list[Need] = ["pos", "ner", "deprels", "tree"] if self.hparams.feature_size else []
        return [*needs, "wordnet"] if self.hparams.wordnet_size else needs

    def build(self) -> None:
        hp, size = self.hparams, self.hparams.feature_size
        self.embed = TokenEmbedding(
            self.vocab, hp.position_size, 0.0, hp.wordnet_size, pos=size, ner=size, deprels=size
        )
        self.kinship = nn.Embedding(3 * 3, size) if size else None
        self.dropout = Dropout(hp.dropout)
        input_size = self.embed.output_size + 3 * size
        self.encode = BiLSTM(input_size, hp.hidden_size)
        sizes = 2 * input_size + 4 * self.encode.output_size, hp.classifier_size, self.num_labels
        self.classify = FeedForward(*sizes, dropout=hp.dropout, activation=nn.Tanh)

    def forward(self, batch: Batch) -> Tensor:
        x = self.embed(batch)
        if self.kinship:
            x = torch.cat([x, self.kinship(_compute_dependency_features(batch)).flatten(2).to(x.dtype)], -1)
        x = self.dropout(x)  # (B, T, E)
        states = self.encode(x, batch.mask)  # (B, T, H)
        # The middle part contains both entities, so that neither pool is empty.
        start = torch.minimum(batch.subject_span[:, 0], batch.object_span[:, 0])
        end = torch.maximum(batch.subject_span[:, 1], batch.object_span[:, 1])
        parts = [batch.positions < end[:, None], batch.between(start, batch.lengths)]
        entities = torch.stack([batch.subject, batch.object], 1)  # (B, 2, T)
        lexical = [mean_pool(values, entities).flatten(1) for values in (x, states)]
        return self.classify(torch.cat([*lexical, *(max_pool(states, part) for part in parts)], -1))


def _compute_dependency_features(batch: Batch) -> Tensor:
    """(B, T, 3) whether a token is the root, its child or neither, and the same for each entity."""
    root = batch.mask & (batch.heads < 0)
    ids = []
    for index, target in enumerate((root, batch.subject, batch.object)):
        child = target.gather(1, batch.heads.clamp(min=0)) & (batch.heads >= 0)
        ids.append(3 * index + torch.where(target, 2, child.long()))
    return torch.stack(ids, -1)
