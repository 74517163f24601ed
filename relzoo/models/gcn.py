from collections.abc import Collection
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.features import Batch, Need
from relzoo.models.options import Fraction, PositiveInt
from relzoo.models.tagged_input import TaggedInputModel
from relzoo.nn import BiLSTM, Dropout, FeedForward, Graph, GraphConvolution, prune


class GCN(TaggedInputModel):
    """GCN and C-GCN: graph convolution over the pruned dependency tree, after a BiLSTM in C-GCN.

    Zhang, Qi and Manning (2018), https://aclanthology.org/D18-1244

    Args:
        lstm_size: Dimension of each direction of the BiLSTM that makes it C-GCN. 0 omits it.
        hidden_size: Dimension of the graph layers and of the classifier's hidden layers.
        layers: Graph layers.
        prune: Keep the tokens at most this far below the path between the entities. None keeps all.
        classifier_layers: Hidden layers of the classifier.
        graph_dropout: Dropout between graph layers.
        pool_penalty: Weight of the sentence vector's squared norm in the loss.
    """

    def __init__(
        self,
        lstm_size: int = 0,
        hidden_size: PositiveInt = 200,
        layers: PositiveInt = 2,
        prune: int | None = 1,
        classifier_layers: PositiveInt = 2,
        graph_dropout: Fraction = 0.5,
        pool_penalty: float = 0.003,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.save_hyperparameters()

    @property
    def needs(self) -> Collection[Need]:
        return ("tree", *super().needs)

    def build(self) -> None:
        hp, size = self.hparams, self.hparams.hidden_size
        self.embed = self.make_token_embedding()
        self.build_encoder(self.embed.output_size)
        self.classify = FeedForward(3 * size, *[size] * hp.classifier_layers, self.num_labels)

    def build_encoder(self, input_size: int) -> None:
        """Create the layers of `encode`, for token vectors of this dimension."""
        hp = self.hparams
        self.lstm = BiLSTM(input_size, hp.lstm_size) if hp.lstm_size else None
        inputs = [2 * hp.lstm_size or input_size] + [hp.hidden_size] * (hp.layers - 1)
        self.convolutions = nn.ModuleList(GraphConvolution(n, hp.hidden_size) for n in inputs)
        self.dropout, self.graph_dropout = Dropout(hp.dropout), Dropout(hp.graph_dropout)

    def encode(self, x: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        """Token vectors (B, T, E) to node states (B, N, H). The BiLSTM reads the whole sentence."""
        states = self.dropout(graph.nodes(self.lstm(x, mask, graph.token_mask))) if self.lstm else graph.nodes(x)
        adjacency = graph.adjacency()
        for depth, convolve in enumerate(self.convolutions):
            states = convolve(self.graph_dropout(states) if depth else states, adjacency)
        return states

    def forward(self, batch: Batch) -> Tensor:
        graph = prune(batch, self.hparams.prune)
        pools = graph.pools(self.encode(self.embed(batch), batch.mask, graph))  # 3 times (B, H)
        if self.training:
            self.add_loss("pool_penalty", self.hparams.pool_penalty * pools[0].float().square().sum(1).mean())
        return self.classify(torch.cat(pools, -1))
