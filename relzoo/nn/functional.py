"""Pooling and indexing over padded sequences. Padding affects no result."""

import torch
from torch import Tensor

_MASK_VALUE = -1e4  # below any state or score, and finite in half precision


def autocast(x: Tensor) -> Tensor:
    """Convert to the autocast dtype early, so that the operations before the next layer move half the bytes."""
    device = x.device.type
    enabled = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return x.to(torch.get_autocast_dtype(device)) if enabled else x


def take(states: Tensor, index: Tensor) -> Tensor:
    """The states (B, T, H) at each sentence's `index` (B, N) or (B,), as (B, N, H) or (B, H)."""
    starts = torch.arange(states.shape[0], device=index.device) * states.shape[1]
    rows = index + (starts if index.dim() == 1 else starts[:, None])
    # Whole rows at a time: several times as fast as `gather`, which copies element by element.
    return states.flatten(0, 1).index_select(0, rows.flatten()).view(*index.shape, states.shape[2])


def compute_reversed_positions(mask: Tensor) -> Tensor:
    """(B, T) the permutation that reverses each sentence within its own length. It is its own inverse."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    return torch.where(mask, mask.sum(1, keepdim=True) - 1 - positions, positions)


def last_state(states: Tensor, mask: Tensor) -> Tensor:
    """(B, H) the state of each sentence's last token."""
    return take(states, mask.sum(1) - 1)


def max_pool(states: Tensor, mask: Tensor) -> Tensor:
    """(B, H) the maximum of the states (B, T, H) under the mask (B, T), and zeros if it is empty."""
    penalty = (~mask).to(states.dtype)[..., None] * _MASK_VALUE
    return (states + penalty).amax(1) * mask.any(1, keepdim=True)


def mean_pool(states: Tensor, mask: Tensor) -> Tensor:
    """(B, H) the mean of the states (B, T, H) under the mask (B, T), and zeros if it is empty.

    Several masks (B, K, T) give (B, K, H).
    """
    weights = (mask / mask.sum(-1, keepdim=True).clamp(min=1)).to(states.dtype)
    return weights @ states if mask.dim() == 3 else (weights[:, None] @ states).squeeze(1)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """A softmax over the last dimension that gives no weight where the mask is false."""
    return scores.float().masked_fill(~mask, -torch.inf).softmax(-1).to(scores.dtype)
