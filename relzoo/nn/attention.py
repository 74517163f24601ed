"""Attention over the words of a sentence."""

import torch
from torch import Tensor, nn

from relzoo.errors import OptionError
from relzoo.nn.feedforward import FeedForward
from relzoo.nn.functional import masked_softmax, take


class WordAttention(nn.Module):
    """Converts a score for each word to weights. It is a module so that `relzoo explain` can find them."""

    def forward(self, scores: Tensor, mask: Tensor) -> Tensor:
        """(B, T) scores to (B, T) weights that sum to 1 under the mask."""
        return masked_softmax(scores, mask)


class AttentionPool(nn.Module):
    """The sum of the states `h`, weighted by `softmax(scale * tanh(h) · query)`.

    Args:
        size: The dimension of a state.
        learned: Learn one query for all sentences. Otherwise each call passes one.
        scale: A factor on the scores.
    """

    def __init__(self, size: int, learned: bool = True, scale: float = 1.0) -> None:
        super().__init__()
        self.query = nn.Parameter(torch.randn(size) * size**-0.5) if learned else None
        self.scale = scale
        self.attend = WordAttention()

    def weights(self, states: Tensor, mask: Tensor, query: Tensor | None = None) -> Tensor:
        """(B, T) weights, for a query (B, H) or the learned one."""
        query = self.query if query is None else query
        assert query is not None, "an AttentionPool that learns no query must be given one"
        return self.attend((states.tanh() @ (self.scale * query)[..., None]).squeeze(-1), mask)

    def forward(self, states: Tensor, mask: Tensor, query: Tensor | None = None) -> Tensor:
        """(B, T, H) to (B, H)."""
        return (self.weights(states, mask, query)[:, None] @ states).squeeze(1)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """(B, T, H) to (B, heads, T, H / heads)."""
    return x.view(x.shape[0], x.shape[1], heads, -1).transpose(1, 2)


def attention_matrix(queries: Tensor, keys: Tensor, mask: Tensor, heads: int) -> Tensor:
    """(B, heads, N, T) scaled dot-product attention of queries (B, N, H) to the real keys (B, T, H)."""
    queries, keys = split_heads(queries, heads), split_heads(keys, heads)
    return masked_softmax(queries @ keys.transpose(2, 3) * queries.shape[3] ** -0.5, mask[:, None, None])


class TransformerBlock(nn.Module):
    """Multi-head self-attention, then a feed-forward layer, each with a residual and LayerNorm after it.

    A dimension that the heads do not divide is rounded up inside the attention.
    """

    def __init__(self, size: int, heads: int, feedforward_size: int) -> None:
        super().__init__()
        if heads < 1:
            raise OptionError(f"attention needs at least one head, not {heads}")
        self.heads, inner = heads, -(-size // heads) * heads
        self.queries, self.values = nn.Linear(size, inner), nn.Linear(size, inner)
        self.keys = nn.Linear(size, inner, bias=False)  # a softmax would cancel it
        self.output = nn.Linear(inner, size)
        self.feedforward = FeedForward(size, feedforward_size, size)
        self.norms = nn.ModuleList([nn.LayerNorm(size), nn.LayerNorm(size)])

    def forward(self, x: Tensor, mask: Tensor, index: Tensor | None = None) -> Tensor:
        """(B, T, E) to (B, T, E). With `index` (B, N), only those tokens' outputs are computed."""
        selected = x if index is None else take(x, index)
        weights = attention_matrix(self.queries(selected), self.keys(x), mask, self.heads)
        mixed = (weights @ split_heads(self.values(x), self.heads)).transpose(1, 2).flatten(2)
        selected = self.norms[0](selected + self.output(mixed))
        return self.norms[1](selected + self.feedforward(selected))
