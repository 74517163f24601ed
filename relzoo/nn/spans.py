"""Representations of word ranges and of pairs of them. A range is a start and an exclusive end, each (B, N)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.nn.functional import take

_LEVEL_COUNT = 7  # `RangeMax` is exact for ranges of up to 2 ** _LEVEL_COUNT words
_DISTANCE_BOUNDARIES = (0, 1, 2, 3, 4, 5, 7, 10, 15, 24, 40)
_REGION_COUNT = 5  # before, subject, between, object, after


class RangeMax:
    """Max-pools any range of `states` (B, T, H) with two lookups in a sparse table.

    A range of more than 128 words is represented by its first and last 64.
    """

    def __init__(self, states: Tensor, max_width: int = 2**_LEVEL_COUNT) -> None:
        levels = [states]  # level k has the maximum of the 2 ** k words from each position
        while 2 ** len(levels) < max_width and len(levels) < _LEVEL_COUNT:
            shift = 2 ** (len(levels) - 1)
            levels.append(torch.maximum(levels[-1], F.pad(levels[-1], (0, 0, 0, shift))[:, shift:]))
        self.length, self.level_count, self.table = states.shape[1], len(levels), torch.cat(levels, 1)

    def __call__(self, start: Tensor, end: Tensor) -> Tensor:
        """(B, N, H), which is zero for an empty range."""
        width, level, size = end - start, torch.zeros_like(start), torch.ones_like(start)
        for index in range(1, self.level_count):
            level, size = level + (width >= 2**index), size.masked_fill(width >= 2**index, 2**index)
        first, last = ((level * self.length + index) * (width > 0) for index in (start, end - size))
        return torch.maximum(take(self.table, first), take(self.table, last)) * (width > 0)[..., None]


class SpanEmbedding(nn.Module):
    """The sum of projections of a range's first word, last word and max-pool, and an embedding of its width.

    Args:
        input_size: The dimension of the word states.
        output_size: The dimension of the result.
        max_width: Wider ranges share one width embedding.
    """

    def __init__(self, input_size: int, output_size: int, max_width: int) -> None:
        super().__init__()
        self.max_width = max_width
        self.project = nn.Linear(input_size, 3 * output_size)
        self.widths = nn.Embedding(max_width + 1, output_size)
        nn.init.normal_(self.widths.weight, std=0.1)

    def forward(self, states: Tensor, start: Tensor, end: Tensor) -> Tensor:
        """(B, N, output_size)."""
        first, last, inside = self.project(states).chunk(3, -1)
        boundaries = take(first, start) + take(last, (end - 1).clamp(min=0))
        pooled = RangeMax(inside, self.max_width)(start, end)
        return boundaries + pooled + self.widths((end - start).clamp(0, self.max_width))


class DistanceEmbedding(nn.Module):
    """An embedding of the order of two ranges, and of the number of words between them."""

    boundaries: Tensor

    def __init__(self, output_size: int) -> None:
        super().__init__()
        self.register_buffer("boundaries", torch.tensor(_DISTANCE_BOUNDARIES), persistent=False)
        self.table = nn.Embedding(2 * (len(_DISTANCE_BOUNDARIES) + 1), output_size)
        nn.init.normal_(self.table.weight, std=0.1)

    def forward(self, distance: Tensor, is_object_first: Tensor) -> Tensor:
        """(B, P, output_size). `distance` (B, P) is negative for nested ranges."""
        return self.table(2 * (distance[..., None] >= self.boundaries).sum(-1) + is_object_first)


class PairAttention(nn.Module):
    """Multi-head attention from each pair to the words, with a learned bias for a word's position around the pair.

    Args:
        input_size: The dimension of the word states.
        size: The dimension of a query and of the result.
        head_count: The number of heads, which must divide `size`.
    """

    def __init__(self, input_size: int, size: int, head_count: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.keys, self.values = nn.Linear(input_size, size, bias=False), nn.Linear(input_size, size)
        self.region_bias = nn.Embedding(_REGION_COUNT, head_count)

    def forward(self, queries: Tensor, states: Tensor, mask: Tensor, spans: Tensor) -> Tensor:
        """(B, P, size), from `queries` (B, P, size), `states` (B, T, E), `mask` (B, T) and `spans` (B, P, 4)."""
        positions = torch.arange(states.shape[1], device=states.device)
        regions = (positions[:, None] >= spans[:, :, None, :]).sum(-1)  # (B, P, T)
        bias = self.region_bias(regions).permute(0, 3, 1, 2).masked_fill(~mask[:, None, None, :], -1e4)
        query, key, value = (
            x.reshape(x.shape[0], x.shape[1], self.head_count, -1).transpose(1, 2)
            for x in (queries, self.keys(states), self.values(states))
        )
        scores = query @ key.transpose(2, 3) * (self.keys.out_features // self.head_count) ** -0.5 + bias
        return (scores.softmax(-1).to(value.dtype) @ value).transpose(1, 2).flatten(2)
