"""Pruned dependency trees as padded adjacency tensors, built on the device, and convolution over them."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from relzoo.features import Batch
from relzoo.nn.functional import max_pool, take


@dataclass
class Graph:
    """The tokens that pruning keeps, moved to the front in text order, so N is often much smaller than T.

    Attributes:
        index: (B, N) each node's token.
        mask: (B, N) true on real nodes.
        subject: (B, N) true on the subject's nodes.
        object: (B, N) true on the object's nodes.
        parents: (B, N, N) true at `[b, i, j]` where node j is the parent of node i.
        batch: The batch that the graph was built from, with all its fields.
    """

    index: Tensor
    mask: Tensor
    subject: Tensor
    object: Tensor
    parents: Tensor
    batch: Batch

    @property
    def token_mask(self) -> Tensor:
        """(B, T) true on the tokens that are nodes."""
        return ((self.index[:, :, None] == self.batch.positions) & self.mask[:, :, None]).any(1)

    def nodes(self, states: Tensor) -> Tensor:
        """Token states (B, T, H) to node states (B, N, H), or a field (B, T) to (B, N)."""
        return take(states, self.index) if states.dim() == 3 else states.gather(1, self.index)

    def adjacency(self) -> Tensor:
        """(B, N, N) undirected edges and self-loops."""
        edges = self.parents | (self.index[:, :, None] == self.index[:, None, :])
        return edges | edges.transpose(1, 2)

    def pools(self, states: Tensor) -> list[Tensor]:
        """The maxima (B, H) of the states (B, N, H) over all nodes, the subject and the object."""
        return [max_pool(states, mask) for mask in (self.mask, self.subject, self.object)]


def prune(batch: Batch, k: int | None) -> Graph:
    """Keep the path between the entities and the tokens at most `k` edges below it, or with None, all."""
    keep_mask = batch.mask if k is None else batch.distances <= k
    index = (batch.positions + batch.words.shape[1] * ~keep_mask).argsort(1)
    if k is not None:
        index = index[:, : batch.get_max_count(lambda rows: (rows.distances <= k).sum(1))]
    mask, subject, object, heads = (t.gather(1, index) for t in (keep_mask, batch.subject, batch.object, batch.heads))
    parents = (heads[:, :, None] == index[:, None, :]) & mask[:, :, None] & mask[:, None, :]
    return Graph(index, mask, subject, object, parents, batch)


class GraphConvolution(nn.Module):
    """`ReLU((Σ_j A_ij w_j W h_j + b) / d_i)`, where `d_i` is the row sum of the adjacency `A`.

    Args:
        input_size: The dimension of `h`.
        output_size: The dimension of the result.
        divide_bias: Divide the bias by the degree too, as the code of Zhang et al. (2018) does.
    """

    def __init__(self, input_size: int, output_size: int, divide_bias: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, output_size, bias=False)
        self.bias = nn.Parameter(torch.zeros(output_size))
        self.divide_bias = divide_bias

    def forward(self, states: Tensor, adjacency: Tensor, weights: Tensor | None = None) -> Tensor:
        """States (B, N, H), an adjacency (B, N, N) with self-loops, and optional node weights `w` (B, N)."""
        messages = self.linear(states)
        inverse_degree = 1 / adjacency.float().sum(-1, keepdim=True)
        edges = adjacency * inverse_degree if weights is None else adjacency * inverse_degree * weights[:, None]
        bias = self.bias.to(messages.dtype)
        bias = bias * inverse_degree.to(messages.dtype) if self.divide_bias else bias
        return (edges.to(messages.dtype) @ messages + bias).relu()
