from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import Convolution, FeedForward, TokenEmbedding, WordNetEmbedding, max_pool, mean_pool


class CNN(RelationModel):
    """A convolution over words and position features, beside the entities' own word vectors.

    Zeng et al. (2014), https://aclanthology.org/C14-1220

    Args:
        position_size: Dimension of the distance to each entity.
        filters: Convolution filters.
        window: Tokens under a filter.
        hidden_size: Dimension of the sentence vector.
        lexical: Add the vectors of both entities and their neighbours.
        dropout: Dropout on the embeddings.
        final_dropout: Dropout before the output layer.
        wordnet_size: Dimension of each entity's WordNet features. 0 omits them.
    """

    def __init__(
        self,
        position_size: int = 5,
        filters: PositiveInt = 200,
        window: PositiveInt = 3,
        hidden_size: PositiveInt = 100,
        lexical: bool = True,
        dropout: Fraction = 0.5,
        final_dropout: Fraction = 0.5,
        wordnet_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        return ["wordnet"] if self.hparams.wordnet_size else []

    def build(self) -> None:
        hp = self.hparams
        self.embed = TokenEmbedding(self.vocab, hp.position_size, hp.dropout)
        self.convolve = Convolution(self.embed.output_size, hp.filters, hp.window)
        self.hidden = nn.Linear(hp.filters, hp.hidden_size)
        self.wordnet = WordNetEmbedding(self.vocab, hp.wordnet_size) if hp.wordnet_size else None
        input_size = hp.hidden_size + 6 * self.vocab.word_size * hp.lexical + 2 * hp.wordnet_size
        self.classify = FeedForward(input_size, self.num_labels, dropout=hp.final_dropout)

    def forward(self, batch: Batch) -> Tensor:
        x = self.embed(batch)  # (B, T, E)
        features = [self.hidden(max_pool(self.convolve(x, batch.mask), batch.mask)).tanh()]  # (B, H)
        if self.hparams.lexical:
            masks = [batch.subject, batch.object]
            for span in (batch.subject_span, batch.object_span):  # a neighbour beyond the sentence is zeros
                masks += [batch.positions == span[:, :1] - 1, (batch.positions == span[:, 1:]) & batch.mask]
            features.append(mean_pool(x, torch.stack(masks, 1))[..., : self.vocab.word_size].flatten(1))
        if self.wordnet:
            features.append(mean_pool(self.wordnet(batch), torch.stack([batch.subject, batch.object], 1)).flatten(1))
        return self.classify(torch.cat(features, -1))
