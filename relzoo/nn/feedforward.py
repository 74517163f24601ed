"""Hidden layers and an output layer."""

from itertools import pairwise

from torch import nn

from relzoo.nn.dropout import Dropout


class FeedForward(nn.Sequential):
    """Linear layers through `sizes`, with an activation after each but the last.

    Args:
        sizes: The input size, any hidden sizes, and the output size.
        dropout: Dropout on the input.
        activation: The hidden layers' activation.
    """

    def __init__(self, *sizes: int, dropout: float = 0.0, activation: type[nn.Module] = nn.ReLU) -> None:
        layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), activation())]
        super().__init__(Dropout(dropout), *layers[:-1])
