from collections.abc import Collection
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.features import Batch, Need
from relzoo.models.base import RelationModel
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import Dropout, FeedForward, WordEmbedding, WordNetEmbedding, max_pool, take


class SDPLSTM(RelationModel):
    """SDP-LSTM: one LSTM for each feature channel along the two halves of the shortest dependency path.

    Xu et al. (2015), https://aclanthology.org/D15-1206.

    Args:
        pos_size: Dimension of the part-of-speech channel. 0 omits it.
        deprel_size: Dimension of the dependency-label channel. 0 omits it.
        hidden_size: Dimension of the layer before the output.
        dropout: Dropout on the embeddings.
        wordnet_size: Dimension of the WordNet channel. 0 omits it.
    """

    def __init__(
        self,
        pos_size: int = 50,
        deprel_size: int = 50,
        hidden_size: PositiveInt = 100,
        dropout: Fraction = 0.5,
        wordnet_size: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        needs: list[Need] = ["path", "pos", "deprels"]
        return [*needs, "wordnet"] if self.hparams.wordnet_size else needs

    def build(self) -> None:
        hp = self.hparams
        tags = {name: size for name, size in (("pos", hp.pos_size), ("deprels", hp.deprel_size)) if size}
        sizes = {"words": self.vocab.word_size, **tags}
        self.embed = nn.ModuleDict({name: nn.Embedding(len(self.vocab.tags[name]), sizes[name]) for name in tags})
        self.embed["words"] = WordEmbedding(self.vocab)
        if hp.wordnet_size:
            sizes["wordnet"], self.embed["wordnet"] = hp.wordnet_size, WordNetEmbedding(self.vocab, hp.wordnet_size)
        self.dropout = Dropout(hp.dropout)
        self.lstms = nn.ModuleDict({name: nn.LSTM(size, size, batch_first=True) for name, size in sizes.items()})
        self.classify = FeedForward(2 * sum(sizes.values()), hp.hidden_size, self.num_labels, activation=nn.Tanh)

    def forward(self, batch: Batch) -> Tensor:
        inputs = {
            name: embed(batch if name == "wordnet" else getattr(batch, name)) for name, embed in self.embed.items()
        }
        pools = []
        for path in (batch.subject_path, batch.object_path):  # (B, P), from an entity upwards
            nodes = path >= 0
            edges = F.pad(path[:, 1:], (0, 1), value=-1) >= 0  # the top node's edge leads off the path
            for name, lstm in self.lstms.items():
                x = self.dropout(take(inputs[name], path * nodes))  # (B, P, E)
                pools.append(max_pool(lstm(x)[0], edges if name == "deprels" else nodes))
        return self.classify(torch.cat(pools, -1))
