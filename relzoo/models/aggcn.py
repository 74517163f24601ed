from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.errors import OptionError
from relzoo.models.gcn import GCN
from relzoo.models.options import Fraction, PositiveInt
from relzoo.nn import BiLSTM, Dropout, Graph, GraphConvolution, attention_matrix

_SUBLAYERS = (2, 4)  # of the two dense layers in each block


class AGGCN(GCN):
    """AGGCN and C-AGGCN: densely connected graph layers, first over the tree and then over self-attention.

    Guo, Zhang and Lu (2019), https://aclanthology.org/P19-1024. Input, pooling and classifier are `GCN`'s,
    and its `layers` here counts blocks of two dense layers.

    Args:
        hidden_size: Dimension of the blocks. It must be divisible by 4 and by `heads`.
        heads: Attention heads. Each is a graph with weights of its own.
        attention_dropout: Dropout on the attention graphs.
        prune: Keep the tokens at most this far below the path between the entities. The paper keeps all.
        classifier_layers: Hidden layers of the classifier.
        pool_penalty: Weight of the sentence vector's squared norm in the loss.
    """

    def __init__(
        self,
        hidden_size: PositiveInt = 300,
        heads: PositiveInt = 3,
        attention_dropout: Fraction = 0.1,
        prune: int | None = None,
        classifier_layers: PositiveInt = 1,
        pool_penalty: float = 0.002,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            hidden_size=hidden_size,
            prune=prune,
            classifier_layers=classifier_layers,
            pool_penalty=pool_penalty,
            **kwargs,
        )
        self.save_hyperparameters()
        if hidden_size % heads or hidden_size % max(_SUBLAYERS):
            raise OptionError(f"--model.hidden_size must be divisible by 4 and by {heads} heads, got {hidden_size}")

    def build_encoder(self, input_size: int) -> None:
        hp, size = self.hparams, self.hparams.hidden_size
        self.before_lstm = nn.Linear(input_size, hp.lstm_size) if hp.lstm_size else nn.Identity()
        self.lstm = BiLSTM(hp.lstm_size, hp.lstm_size, dropout=hp.dropout) if hp.lstm_size else None
        self.project = nn.Linear(2 * hp.lstm_size or input_size, size)
        graphs = [1] + [hp.heads] * (hp.layers - 1)  # the tree, then one graph for each head
        self.dense = nn.ModuleList(DenseLayer(size, n, g, hp.graph_dropout) for g in graphs for n in _SUBLAYERS)
        if hp.layers > 1:
            self.queries, self.keys = nn.Linear(size, size), nn.Linear(size, size, bias=False)
        self.attention_dropout = Dropout(hp.attention_dropout)
        self.aggregate = nn.Linear(len(self.dense) * size, size)

    def encode(self, x: Tensor, mask: Tensor, graph: Graph) -> Tensor:
        states = self.project(graph.nodes(self.lstm(self.before_lstm(x), mask) if self.lstm else x))  # (B, N, H)
        graphs: Sequence[Tensor] = [graph.adjacency()]
        self_loops = graph.index[:, None, :, None] == graph.index[:, None, None, :]
        outputs = []
        for depth, layer in enumerate(self.dense):
            if depth >= len(_SUBLAYERS):
                attention = attention_matrix(self.queries(states), self.keys(states), graph.mask, self.hparams.heads)
                graphs = (self.attention_dropout(attention) + self_loops).unbind(1)  # (B, N, N) each
            states = layer(states, graphs)
            outputs.append(states)
        return self.aggregate(torch.cat(outputs, -1))


class DenseLayer(nn.Module):
    """For each graph, sublayers that read the layer's input and every previous sublayer's output."""

    def __init__(self, size: int, sublayers: int, graphs: int, dropout: float) -> None:
        super().__init__()
        self.sublayers, step = sublayers, size // sublayers
        inputs = [size + step * i for _ in range(graphs) for i in range(sublayers)]
        self.convolutions = nn.ModuleList(GraphConvolution(input_size, step) for input_size in inputs)
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(graphs * size, size)

    def forward(self, states: Tensor, graphs: Sequence[Tensor]) -> Tensor:
        """States (B, N, H) and adjacencies (B, N, N) to (B, N, H)."""
        results = []
        for graph_index, adjacency in enumerate(graphs):
            outputs: list[Tensor] = []
            for i in range(self.sublayers):
                inputs = torch.cat([states, *outputs], -1) if outputs else states
                outputs.append(self.convolutions[graph_index * self.sublayers + i](inputs, adjacency))
            results.append(self.dropout(torch.cat(outputs, -1)) + states)
        return self.output(torch.cat(results, -1))
