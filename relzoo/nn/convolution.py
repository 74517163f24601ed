"""A convolution over a sentence."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Convolution(nn.Module):
    """One output for each token, from a window around it. Beyond the sentence it reads zeros.

    It is a single matrix product over the windows, which is faster than `nn.Conv1d` when the
    length changes from batch to batch. An even window extends further to the right.
    """

    def __init__(self, input_size: int, filters: int, window: int) -> None:
        super().__init__()
        self.window, self.output_size = window, filters
        self.linear = nn.Linear(window * input_size, filters)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """(B, T, E) to (B, T, filters)."""
        length = x.shape[1]
        x = F.pad(x * mask[..., None].to(x.dtype), (0, 0, (self.window - 1) // 2, self.window // 2))
        return self.linear(torch.cat([x[:, shift : shift + length] for shift in range(self.window)], -1))
