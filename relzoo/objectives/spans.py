"""The objectives of a model whose batch rows are sentences: entity spans, and all pairs of a sentence."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from relzoo.example import Span
from relzoo.features import PAD, UNKNOWN, Batch, Vocab
from relzoo.features.sentences import SentenceRow
from relzoo.features.vocab import RESERVED
from relzoo.objectives.losses import compute_symmetric_kl
from relzoo.objectives.single_label import SingleLabelObjective

_PAIR_FIELDS = ("entity_types", "is_candidate", "is_swapped")


class SentencePairObjective(SingleLabelObjective):
    """The objective for logits (B * P, C). A pair with several labels has a row for each, so they share its mass."""

    def compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The sum over each sentence's pairs, averaged over the sentences. `labels` is (B, P), and -1 is padding."""
        options = {"ignore_index": -1, "reduction": "sum", "label_smoothing": self.label_smoothing}
        return F.cross_entropy(logits.float(), labels.flatten(), **options) / len(labels)  # type: ignore[arg-type]

    def add_type_prior(self, logits: Tensor, batch: Batch) -> Tensor:
        return super().add_type_prior(logits, _flatten_pairs(batch))

    def decode(self, logits: Tensor, batch: Batch) -> Tensor:
        return super().decode(logits, _flatten_pairs(batch))


def _flatten_pairs(batch: Batch) -> Batch:
    """A batch with a row for each pair."""
    if "pair_spans" not in batch.tensors:
        return batch
    return Batch({name: batch.tensors[name].flatten(0, 1) for name in _PAIR_FIELDS if name in batch.tensors})


def make_span_targets(batch: Batch, max_width: int) -> Tensor:
    """(B, T, W) the type id of the span of each start and width, and -1 where there is no span or no annotation."""
    starts, widths = batch.positions[:, None, None], torch.arange(1, max_width + 1, device=batch.words.device)[:, None]
    start, end, type_id = batch.entities[:, None, None].unbind(-1)  # each (B, 1, 1, N)
    targets = (((start == starts) & (end == starts + widths)) * type_id).amax(-1)
    is_span = (starts + widths).squeeze(-1) <= (batch.lengths * batch.has_entities)[:, None, None]
    return targets.masked_fill(~is_span, -1)


def compute_span_loss(logits: Tensor, targets: Tensor, boundary_smoothing: float) -> Tensor:
    """The cross-entropy of `logits` (B, T, W, types), summed over each sentence and averaged over the sentences.

    `boundary_smoothing` of each entity's mass goes to the spans that differ by one word (Zhu and Li 2022).
    """
    type_ids = torch.arange(logits.shape[-1], device=logits.device)
    mass = ((targets[..., None] == type_ids) & (type_ids != PAD)).float()
    if boundary_smoothing:
        padded = F.pad(mass, (0, 0, 1, 1, 1, 1))
        neighbors = padded[:, 1:-1, 2:] + padded[:, 1:-1, :-2] + padded[:, 2:, :-2] + padded[:, :-2, 2:]
        mass = (1 - boundary_smoothing) * mass + boundary_smoothing / 4 * neighbors
    mass = mass + (1 - mass.sum(-1, keepdim=True)).clamp(min=0) * (type_ids == PAD)
    return -((mass * logits.float().log_softmax(-1)).sum(-1) * (targets >= 0)).sum() / len(targets)


def compute_span_divergence(logits: Tensor, targets: Tensor) -> Tensor:
    """The symmetric KL divergence between the two halves of a doubled batch, summed over each sentence's spans."""
    divergences = compute_symmetric_kl(*logits.float().chunk(2)) * (targets.chunk(2)[0] >= 0)
    return divergences.sum() / len(divergences)


def decode_entities(logits: Tensor, rows: Sequence[SentenceRow], vocab: Vocab) -> list[list[Span]]:
    """Select each row's entities from `logits` (B, T, W, types), in order of probability.

    Entities never cross, and one contains another only if an entity of its type does in the training data.
    """
    scores, type_ids = (tensor.cpu().numpy() for tensor in logits.float().softmax(-1).max(-1))
    type_names = [None if index == UNKNOWN else name for index, name in enumerate(vocab.tags["span_types"])]
    nested_types = {name or None for name in vocab.tags["nested_types"][len(RESERVED) :]}

    def is_compatible(first: Span, second: Span) -> bool:
        outer, inner = (first, second) if first.end - first.start > second.end - second.start else (second, first)
        is_nested = outer.start <= inner.start and inner.end <= outer.end and outer.type in nested_types
        return is_nested or first.end <= second.start or second.end <= first.start

    results = []
    for row, row_scores, row_types in zip(rows, scores, type_ids):
        offsets, entities = row.word_offsets, list[Span]()
        starts, extents = np.nonzero(row_types != PAD)
        for index in np.argsort(-row_scores[starts, extents], kind="stable"):
            start, extent = starts[index], extents[index]
            if start + extent < len(offsets):
                span = Span(offsets[start][0], offsets[start + extent][1], type_names[row_types[start, extent]])
                if all(is_compatible(span, entity) for entity in entities):
                    entities.append(span)
        results.append(sorted(entities, key=lambda span: span[:2]))
    return results
