"""A bidirectional LSTM for a CPU, which computes only what its caller reads.

On a CPU an LSTM's time is that of its matrix products, so this one does fewer than oneDNN's fused kernel. It skips
padding, and each direction stops at the last token whose state is read. Without gradients, it also multiplies each
distinct input vector only once.

D is the two directions. P counts the packed tokens: every sentence's first, then every second, and so on, with the
sentences in descending order of length. A step is therefore a slice of P, and no longer than the previous step.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.nn.functional import compute_reversed_positions


def run_packed_lstms(layers: Sequence[nn.Module], x: Tensor, mask: Tensor, output_mask: Tensor) -> Sequence[Tensor]:
    """The states (B, T, H) of a forward and a backward one-layer `nn.LSTM`, which are valid at `output_mask` (B, T)."""
    lstms: Any = layers
    tokens, batch_sizes, packed_indices = _pack_tokens(mask, output_mask)
    vectors = x.flatten(0, 1)
    inputs, rows = list(tokens), None
    if not torch.is_grad_enabled():
        distinct = [index.unique(return_inverse=True) for index in _find_first_occurrences(vectors)[tokens]]
        inputs, rows = [index for index, _ in distinct], torch.stack([inverse for _, inverse in distinct])
    products = [
        F.linear(vectors.index_select(0, index), lstm.weight_ih_l0, lstm.bias_ih_l0 + lstm.bias_hh_l0)
        for lstm, index in zip(lstms, inputs)
    ]
    states = _Recurrence.apply(torch.stack([lstm.weight_hh_l0 for lstm in lstms]), batch_sizes, rows, *products)
    return [F.embedding(index, direction) for index, direction in zip(packed_indices, states)]


def _pack_tokens(mask: Tensor, output_mask: Tensor) -> tuple[Tensor, list[int], Tensor]:
    """The flat index (D, P) of each packed token, the size of each step, and each token's index into P (D, B, T)."""
    positions = torch.arange(mask.shape[1])
    steps = torch.stack([positions.expand_as(mask), compute_reversed_positions(mask)])
    lengths, order = ((steps + 1) * output_mask).amax(2).clamp(min=1).sort(descending=True, stable=True)
    is_active = positions[:, None] < lengths.amax(0)  # (T, B), the same for both directions
    step, rank = is_active.nonzero().unbind(1)
    sentences = order[:, rank]
    tokens = sentences * len(positions) + steps.flatten(1).gather(1, sentences * len(positions) + step)
    batch_sizes = is_active.sum(1)
    packed_indices = (batch_sizes.cumsum(0) - batch_sizes)[steps] + order.argsort()[..., None]
    return tokens, batch_sizes[batch_sizes > 0].tolist(), packed_indices * output_mask


def _find_first_occurrences(vectors: Tensor) -> Tensor:
    """For each row of `vectors` (N, E), the index of an equal row that most of its duplicates share."""
    indices = torch.arange(len(vectors))
    groups = (vectors @ torch.arange(vectors.shape[1], dtype=vectors.dtype).cos()).unique(return_inverse=True)[1]
    first = indices.scatter_reduce(0, groups, indices, "amin", include_self=False)[groups]
    is_equal = vectors.index_select(0, first).sub_(vectors).abs_().amax(1) == 0  # different rows can share a hash
    return first.where(is_equal, indices)


def _convert_to_tanh(sigmoid: Tensor) -> Tensor:
    """`tanh(x)`, in place, from `sigmoid(2 * x)`. torch's own `tanh` takes three times as long on AMD processors."""
    return sigmoid.mul_(2).sub_(1)


class _Recurrence(torch.autograd.Function):
    """Recurrent weights (D, 4H, H) and each direction's input products (P, 4H) to states (D, P, H).

    `rows` is None, or in inference the index (D, P) of each packed token in its direction's products.
    """

    @staticmethod
    def forward(ctx: Any, weights: Tensor, batch_sizes: list[int], rows: Tensor | None, *products: Tensor) -> Tensor:
        transposed = weights.transpose(1, 2).contiguous()
        step_rows = (torch.arange(sum(batch_sizes)).expand(2, -1) if rows is None else rows).split(batch_sizes, 1)
        states, ctx.steps = list[Tensor](), []
        cell = weights.new_zeros(2, batch_sizes[0], weights.shape[2])
        for size, indices in zip(batch_sizes, step_rows):
            gates, previous_cell = weights.new_empty(2, size, weights.shape[1]), cell[:, :size]
            for table, index, output in zip(products, indices, gates):
                torch.index_select(table, 0, index, out=output)
            if states:
                gates.baddbmm_(states[-1][:, :size], transposed)
            input_gate, forget_gate, candidate, output_gate = gates.chunk(4, 2)
            candidate.mul_(2)
            gates.sigmoid_()
            cell = (input_gate * _convert_to_tanh(candidate)).addcmul_(forget_gate, previous_cell)
            squashed_cell = _convert_to_tanh((2 * cell).sigmoid_())
            states.append(output_gate * squashed_cell)
            if rows is None:
                ctx.steps.append((input_gate, forget_gate, candidate, output_gate, previous_cell, squashed_cell))
        ctx.batch_sizes, packed_states = batch_sizes, torch.cat(states, 1)
        ctx.save_for_backward(weights, packed_states)
        return packed_states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (weights, states), sizes, aten = ctx.saved_tensors, ctx.batch_sizes, torch.ops.aten
        d_gates = states.new_empty(*states.shape[:2], weights.shape[1])
        following: tuple[Tensor, Tensor] | None = None  # the gradients of the next step's gates and previous cell
        steps = zip(ctx.steps, gradients[0].split(sizes, 1), d_gates.split(sizes, 1))
        for step, d_state, d_step in reversed(list(steps)):
            input_gate, forget_gate, candidate, output_gate, previous_cell, squashed_cell = step
            d_input, d_forget, d_candidate, d_output = d_step.chunk(4, 2)
            if following:
                d_state = d_state.clone()
                d_state[:, : following[0].shape[1]].add_(following[0] @ weights)
            d_cell = aten.tanh_backward(d_state * output_gate, squashed_cell)
            if following:
                d_cell[:, : following[1].shape[1]].add_(following[1])
            aten.sigmoid_backward(d_cell * candidate, input_gate, grad_input=d_input)
            aten.sigmoid_backward(d_cell * previous_cell, forget_gate, grad_input=d_forget)
            aten.tanh_backward(d_cell * input_gate, candidate, grad_input=d_candidate)
            aten.sigmoid_backward(d_state * squashed_cell, output_gate, grad_input=d_output)
            following = d_step, d_cell.mul_(forget_gate)
        previous_states = [step[:, :size] for step, size in zip(states.split(sizes, 1), [*sizes[1:], 0])]
        return d_gates[:, sizes[0] :].transpose(1, 2) @ torch.cat(previous_states, 1), None, None, *d_gates
