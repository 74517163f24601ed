from typing import Any, Literal

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Featurizer, PieceFeaturizer
from relzoo.models.pretrained_base import PretrainedModel
from relzoo.nn import FeedForward, PretrainedEncoder, take


class EntityMarkerModel(PretrainedModel):
    """Classifies a transformer's states at the two markers that open the entities.

    Baldini Soares et al. (2019), https://aclanthology.org/P19-1279, and for the markers made of
    punctuation, Zhou and Chen (2021), https://arxiv.org/abs/2102.01373

    Args:
        markers: `tokens` are four new ones, as in the first paper. `punctuation` is `@` and `#`, and
            `typed` adds each entity's type to those. `auto` is `typed` if the training data has types, and otherwise
            `punctuation`. All but `tokens` have the second paper's hidden layer.
    """

    def __init__(
        self, markers: Literal["tokens", "punctuation", "typed", "auto"] = "punctuation", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    def make_featurizer(self) -> Featurizer:
        return PieceFeaturizer(self.hparams.encoder, self.hparams.markers, self.hparams.max_pieces)

    def build(self) -> None:
        hp = self.hparams
        self.encode = PretrainedEncoder(self.featurizer, hp.freeze_pieces)
        size, uses_new_tokens = self.encode.output_size, hp.markers == "tokens"
        self.hidden = nn.Identity() if uses_new_tokens else nn.Sequential(nn.Linear(2 * size, size), nn.ReLU())
        self.classify = FeedForward(2 * size if uses_new_tokens else size, self.num_labels, dropout=hp.dropout)

    def forward(self, batch: Batch) -> Tensor:
        openings = torch.stack([batch.subject_span[:, 0], batch.object_span[:, 0]], 1)  # (B, 2)
        return self.classify(self.hidden(take(self.encode(batch)[0], openings).flatten(1)))
