"""Schedules for recursive networks, which work on a whole level of all of a batch's trees at once."""

import numpy as np
import torch
from torch import Tensor

from relzoo.features import Batch


class FlatTrees:
    """The M nodes of a batch's pruned trees, concatenated. The schedules are planned on the CPU.

    Attributes:
        tokens: (M,) each node's index among the batch's B * T tokens.
        parents: (M,) each node's parent, and itself for a root.
        roots: (B,) each tree's top node.
    """

    def __init__(self, batch: Batch, k: int | None) -> None:
        host = batch.host
        keep_mask = (host.mask if k is None else host.distances <= k).numpy()
        sentence, self._position = np.nonzero(keep_mask)
        heads = host.heads.numpy()[keep_mask]
        self._has_parent = (heads >= 0) & keep_mask[sentence, heads]
        node_indices = keep_mask.cumsum().reshape(keep_mask.shape) - 1
        self._parents = node_indices[sentence, np.where(self._has_parent, heads, self._position)]
        self._device, self._shape = batch.words.device, keep_mask.shape
        arrays = [np.flatnonzero(keep_mask), self._parents, np.flatnonzero(~self._has_parent)]
        self.tokens, self.parents, self.roots = self._move_to_device(arrays)

    def nodes(self, values: Tensor) -> Tensor:
        """Token values (B, T, ...) to node values (M, ...)."""
        return values.flatten(0, 1).index_select(0, self.tokens)

    def padded(self, states: Tensor, nodes: Tensor) -> Tensor:
        """The states (M, H) of `nodes` (M,) to (B, T, H), with zeros on pruned tokens."""
        empty = states.new_zeros(self._shape[0] * self._shape[1], states.shape[1])
        return empty.index_copy(0, self.tokens[nodes], states).view(*self._shape, -1)

    def levels(self) -> tuple[Tensor, ...]:
        """The nodes by height: all leaves, then the nodes whose children are all done, and so on."""
        pending, levels = np.ones(len(self._parents), bool), []
        while pending.any():
            levels.append(np.flatnonzero(pending & ~self._is_parent_of(pending)))
            pending[levels[-1]] = False
        return self._move_to_device(levels)

    def merges(self) -> tuple[Tensor, ...]:
        """Rounds of dependents to merge into their heads, which makes each tree binary.

        A head takes its dependents nearest first, and each only once that has taken all of its own.
        """
        offset = self._position - self._position[self._parents]
        queue = np.lexsort((offset, abs(offset), self._parents))
        pending, rounds = self._has_parent.copy(), []
        while len(queue := queue[pending[queue]]):
            nearest = queue[np.diff(self._parents[queue], prepend=-1) != 0]
            rounds.append(nearest[~self._is_parent_of(pending)[nearest]])
            pending[rounds[-1]] = False
        return self._move_to_device(rounds) if rounds else ()

    def _is_parent_of(self, nodes: np.ndarray) -> np.ndarray:
        return np.bincount(self._parents[nodes & self._has_parent], minlength=len(nodes)) > 0

    def _move_to_device(self, arrays: list[np.ndarray]) -> tuple[Tensor, ...]:
        flat = torch.from_numpy(np.concatenate(arrays)).to(self._device, non_blocking=True)
        return flat.split([len(array) for array in arrays])
