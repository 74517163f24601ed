"""The input that PA-LSTM introduced and the later TACRED models adopted."""

from collections.abc import Collection
from typing import Any

from torch import nn

from relzoo.features import PAD, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction
from relzoo.nn import TokenEmbedding


class TaggedInputModel(RelationModel):
    """A model whose tokens are a word vector, a POS embedding and a NER embedding.

    Args:
        pos_size: Dimension of the part-of-speech embedding. 0 omits it.
        ner_size: Dimension of the named-entity embedding. 0 omits it.
        dropout: Dropout on the embeddings and between layers.
        reference_init: Initialize tag embeddings and random word vectors as the authors' code does, about three times
            as large. Without it, the papers' plain SGD predicts a single label for many epochs.
    """

    def __init__(
        self,
        pos_size: int = 30,
        ner_size: int = 30,
        dropout: Fraction = 0.5,
        reference_init: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        tags: tuple[Need, ...] = ("pos", "ner")
        return [name for name in tags if self.hparams[f"{name}_size"]]

    def make_token_embedding(self) -> TokenEmbedding:
        """Create the input layer."""
        hp = self.hparams
        embed = TokenEmbedding(self.vocab, dropout=hp.dropout, pos=hp.pos_size, ner=hp.ner_size)
        if hp.reference_init:
            for table in embed.tags.parameters():
                nn.init.normal_(table)
            pretrained_count = 0 if self.vocab.vectors is None else len(self.vocab.vectors)
            embed.words.weight.data[PAD + 1 : len(self.vocab.words) - pretrained_count].uniform_(-1, 1)
        return embed
