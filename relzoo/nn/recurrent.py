"""Bidirectional recurrent layers without packed sequences.

Each direction is a one-way layer, and the backward one reads each sentence reversed within its own
length. Padding then comes last in both, so it affects no real state. The result is that of a packed
bidirectional layer, but it has static shapes and exports to ONNX. On a CPU, `gru.py` and `lstm.py` compute it faster.
"""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from relzoo.nn.dropout import Dropout
from relzoo.nn.functional import compute_reversed_positions, take
from relzoo.nn.gru import run_grus
from relzoo.nn.lstm import run_packed_lstms


class BiRNN(nn.Module):
    """A plain tanh RNN in each direction. States at padding are finite but meaningless.

    Args:
        input_size: The dimension of a token's vector.
        hidden_size: The dimension of each direction.
        merge: Concatenate the two directions, or add them.
        dropout: Dropout on the output.
    """

    layer: ClassVar[type[nn.RNN | nn.LSTM | nn.GRU]] = nn.RNN

    def __init__(
        self, input_size: int, hidden_size: int, merge: Literal["concat", "sum"] = "concat", dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.forwards = self.layer(input_size, hidden_size)
        self.backwards = self.layer(input_size, hidden_size)
        self.merge = merge
        self.dropout = Dropout(dropout)
        self.output_size = 2 * hidden_size if merge == "concat" else hidden_size

    def forward(self, x: Tensor, mask: Tensor, output_mask: Tensor | None = None) -> Tensor:
        """(B, T, E) to (B, T, output_size). With `output_mask` (B, T), only the states under it are valid."""
        states = self._compute_states(x, mask, mask if output_mask is None else output_mask)
        return self.dropout(torch.cat(list(states), -1) if self.merge == "concat" else states[0] + states[1])

    def run_directions(self, x: Tensor, reversed_x: Tensor) -> Sequence[Tensor]:
        """Each direction's states (T, B, H) for its input (T, B, E)."""
        return self.forwards(x)[0], self.backwards(reversed_x)[0]

    def _compute_states(self, x: Tensor, mask: Tensor, output_mask: Tensor) -> Sequence[Tensor]:
        reverse = compute_reversed_positions(mask)
        forward_states, backward_states = self.run_directions(x.transpose(0, 1), take(x, reverse).transpose(0, 1))
        return forward_states.transpose(0, 1), take(backward_states.transpose(0, 1), reverse)


class BiLSTM(BiRNN):
    """An LSTM in each direction."""

    layer = nn.LSTM

    def _compute_states(self, x: Tensor, mask: Tensor, output_mask: Tensor) -> Sequence[Tensor]:
        is_eager_cpu = x.is_cpu and not (torch.jit.is_tracing() or torch.compiler.is_compiling())
        # oneDNN's kernel divides a training step among several threads better than the packed loop does.
        if (
            not is_eager_cpu
            or torch.is_autocast_enabled("cpu")
            or (torch.is_grad_enabled() and torch.get_num_threads() > 1)
        ):
            return super()._compute_states(x, mask, output_mask)
        return run_packed_lstms([self.forwards, self.backwards], x, mask, output_mask)


class BiGRU(BiRNN):
    """A GRU in each direction."""

    layer = nn.GRU

    def run_directions(self, x: Tensor, reversed_x: Tensor) -> Sequence[Tensor]:
        return run_grus([self.forwards, self.backwards], [x, reversed_x])
