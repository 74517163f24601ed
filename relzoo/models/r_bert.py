from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Featurizer, PieceFeaturizer
from relzoo.models.pretrained_base import PretrainedModel
from relzoo.nn import Dropout, FeedForward, PretrainedEncoder, mean_pool


class RBERT(PretrainedModel):
    """R-BERT: the sentence's first token and the mean of each entity, marked by `$` and `#`.

    Wu and He (2019), https://arxiv.org/abs/1905.08284

    Args:
        encoder: A Hugging Face name or directory.
    """

    def __init__(self, encoder: str = "google-bert/bert-base-uncased", **kwargs: Any) -> None:
        super().__init__(encoder=encoder, **kwargs)
        self.save_hyperparameters()

    def make_featurizer(self) -> Featurizer:
        return PieceFeaturizer(self.hparams.encoder, "r-bert", self.hparams.max_pieces)

    def build(self) -> None:
        hp = self.hparams
        self.encode = PretrainedEncoder(self.featurizer, hp.freeze_pieces, pooler=True)
        size = self.encode.output_size
        self.sentence = nn.Sequential(Dropout(hp.dropout), nn.Tanh(), nn.Linear(size, size))
        self.entity = nn.Sequential(Dropout(hp.dropout), nn.Tanh(), nn.Linear(size, size))  # shared by both
        self.classify = FeedForward(3 * size, self.num_labels, dropout=hp.dropout)

    def forward(self, batch: Batch) -> Tensor:
        states, first = self.encode(batch)  # (B, T, H) and (B, H)
        entities = mean_pool(states, torch.stack([batch.subject, batch.object], 1))  # (B, 2, H), with markers
        return self.classify(torch.cat([self.sentence(first), self.entity(entities).flatten(1)], -1))
