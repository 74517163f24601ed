"""Smaller weights on disk: word vectors in four bits, and everything else in half precision.

All 300 numbers of a vector in four bits lose about 1% of its variance. Half of them in eight lose far more.
"""

import torch
from torch import Tensor, nn

from relzoo.nn import WordEmbedding

_CODES, _SCALES = ":codes", ":scales"
_LEVELS = torch.arange(16) - 7.5
_LEVELS = _LEVELS * (1 + (_LEVELS / 7.5) ** 2 / 2)  # wider steps in the tails, where values are few


def quantize_weights(model: nn.Module, state: dict[str, Tensor]) -> dict[str, Tensor]:
    """The model's state, in a quarter of the space or less."""
    tables = [name for name, module in model.named_modules() if isinstance(module, WordEmbedding)]
    quantized = {}
    for name, tensor in state.items():
        if name.rpartition(".")[0] in tables and tensor.numel() and tensor.shape[1] % 2 == 0:
            quantized[name + _CODES], quantized[name + _SCALES] = _pack_rows(tensor.float())
        else:
            quantized[name] = tensor.half() if tensor.is_floating_point() else tensor
    return quantized


def dequantize_weights(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A state that `load_state_dict` takes, from one that may be quantized."""
    weights = {name: tensor for name, tensor in state.items() if not name.endswith((_CODES, _SCALES))}
    pairs = torch.cartesian_prod(_LEVELS, _LEVELS)  # what each byte decodes to
    for name in (name.removesuffix(_CODES) for name in state if name.endswith(_CODES)):
        weights[name] = nn.functional.embedding(state[name + _CODES].int(), pairs).flatten(1) * state[name + _SCALES]
    return weights


def _pack_rows(table: Tensor) -> tuple[Tensor, Tensor]:
    """Two codes in a byte, and each row's scale. The two are fitted alternately, as in k-means."""
    scales, boundaries = table.square().mean(1, keepdim=True).sqrt() / 4, (_LEVELS[1:] + _LEVELS[:-1]) / 2
    for _ in range(5):
        codes = torch.bucketize(table / scales.clamp(min=1e-12), boundaries)
        levels = _LEVELS[codes]
        scales = (table * levels).sum(1, keepdim=True) / levels.square().sum(1, keepdim=True)
    return (16 * codes[:, ::2] + codes[:, 1::2]).to(torch.uint8), scales.half()
