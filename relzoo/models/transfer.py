"""Copies a trained model's weights into the same model with other labels and a larger vocabulary."""

from collections.abc import Collection, Mapping, Sequence

import torch
from torch import Tensor

from relzoo.features.vocab import RESERVED


@torch.no_grad()
def transfer_weights(
    old_weights: Mapping[str, Tensor],
    new_weights: Mapping[str, Tensor],
    label_weight_names: Collection[str],
    old_labels: Sequence[str],
    new_labels: Sequence[str],
) -> None:
    """Copy `old_weights` into `new_weights` in place. The rows of a new label, word or tag keep their initial values.

    Args:
        old_weights: The trained weights.
        new_weights: The weights of the rebuilt model.
        label_weight_names: The weights whose shape depends on the labels.
        old_labels: The labels of the trained model.
        new_labels: The labels of the rebuilt model.
    """
    shared = [(index, old_labels.index(label)) for index, label in enumerate(new_labels) if label in old_labels]
    for name, target in new_weights.items():
        source = old_weights.get(name, target)
        if name in label_weight_names:
            sizes = list(zip(source.shape, target.shape))
            if (label_counts := (len(old_labels), len(new_labels))) in sizes:
                dim = sizes.index(label_counts)
                for new_index, old_index in shared:
                    target.select(dim, new_index).copy_(source.select(dim, old_index))
        elif source.shape == target.shape:
            target.copy_(source)
        else:  # a table of words or tags, whose new rows follow the reserved ones
            first = len(RESERVED)
            target[:first], target[first + len(target) - len(source) :] = source[:first], source[first:]
