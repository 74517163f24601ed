"""Dependency labels in FCGCN's graph: `relzoo fit --preset fcgcn/sample --model edge_labels.EdgeLabelFCGCN`."""

import torch
from torch import Tensor, nn

from relzoo.models import FCGCN
from relzoo.nn import Graph


class EdgeLabelFCGCN(FCGCN):
    """Each edge of the tree has a learned weight, selected by its dependency label."""

    @property
    def needs(self) -> set[str]:
        return {*super().needs, "deprels"}

    def build(self) -> None:
        super().build()
        self.log_weights = nn.Parameter(torch.zeros(len(self.vocab.tags["deprels"])))

    def adjacency(self, graph: Graph) -> Tensor:
        weights = self.log_weights[graph.nodes(graph.batch.deprels)].exp()  # (B, N), of the edge to each node's parent
        change = graph.parents * (weights[:, :, None] - 1)  # (B, N, N)
        return super().adjacency(graph) + change + change.transpose(1, 2)
