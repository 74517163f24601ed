"""A GRU that runs twice as fast as torch's on a CPU, where torch has a fused kernel for the LSTM alone.

Autograd would record a dozen small operations for each token, and take the weights' gradients token
by token. Here a step backwards is three operations, and everything else is done for all tokens at once.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from relzoo.nn.functional import autocast


def run_grus(layers: Sequence[nn.Module], inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """The states (T, B, H) of one-layer, one-way `nn.GRU`s of one size, each on its own input (T, B, E)."""
    if not inputs[0].is_cpu or torch.jit.is_tracing():
        return [layer(x)[0] for layer, x in zip(layers, inputs)]
    grus: Any = layers
    projected = [nn.functional.linear(x, gru.weight_ih_l0, gru.bias_ih_l0) for gru, x in zip(grus, inputs)]
    weights = autocast(torch.stack([gru.weight_hh_l0 for gru in grus]))
    biases = autocast(torch.stack([gru.bias_hh_l0 for gru in grus]))
    return _Recurrence.apply(torch.stack(projected, 1), weights, biases).unbind(1)


class _Recurrence(torch.autograd.Function):
    """D GRUs side by side: projected inputs (T, D, B, 3H), weights (D, 3H, H) and biases (D, 3H) to (T, D, B, H)."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
        size = weights.shape[2]
        states = inputs.new_zeros(len(inputs) + 1, *inputs.shape[1:3], size)
        recurrent, candidates = torch.empty_like(inputs), torch.empty_like(states[1:])
        gates = inputs.new_empty(*inputs.shape[:3], 2 * size)
        transposed, biases = weights.transpose(1, 2).contiguous(), biases[:, None]
        parts = *inputs.split(2 * size, -1), *recurrent.split(2 * size, -1), *gates.chunk(2, -1)
        steps = zip(*(t.unbind() for t in (states[:-1], states[1:], recurrent, gates, candidates, *parts)))
        for (
            before,
            after,
            hidden,
            gate_values,
            candidate,
            x_gates,
            x_candidate,
            h_gates,
            h_candidate,
            reset,
            update,
        ) in steps:
            torch.baddbmm(biases, before, transposed, out=hidden)
            torch.add(x_gates, h_gates, out=gate_values).sigmoid_()
            torch.addcmul(x_candidate, reset, h_candidate, out=candidate).tanh_()
            torch.lerp(candidate, before, update, out=after)
        ctx.save_for_backward(weights, states[:-1], recurrent[..., 2 * size :], gates, candidates)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weights, before, h_candidate, gates, candidates = ctx.saved_tensors
        reset, update = gates.chunk(2, -1)
        # The derivatives of each new state by the candidate's pre-activation, and by the three recurrent products.
        d_candidate = torch.ops.aten.tanh_backward(1 - update, candidates)
        d_reset = torch.ops.aten.sigmoid_backward(d_candidate * h_candidate, reset)
        d_update = torch.ops.aten.sigmoid_backward(before - candidates, update)
        products = torch.stack([d_reset, d_update, d_candidate * reset], -2)  # (T, D, B, 3, H)
        states = gradients[0].clone(memory_format=torch.contiguous_format)
        for t in reversed(range(len(states))):
            state = states[t]
            step = products[t].mul_(state.unsqueeze(-2))
            if t:
                states[t - 1].addcmul_(state, update[t]).baddbmm_(step.flatten(-2), weights)
        flat = products.flatten(-2).transpose(0, 1).flatten(1, 2)  # (D, TB, 3H)
        weight_gradients, bias_gradients = flat.transpose(1, 2) @ before.transpose(0, 1).flatten(1, 2), flat.sum(1)
        torch.mul(d_candidate, states, out=products[..., 2, :])  # the reset gate does not scale the input's term
        return products.flatten(-2), weight_gradients, bias_gradients
