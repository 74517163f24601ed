"""The objective of a model that gives one label to each pair."""

import math
from typing import Literal

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from relzoo.features import PAD, Batch, Featurizer
from relzoo.objectives.losses import compute_hinge_loss, compute_ranking_loss
from relzoo.scoring import Scorer

LossName = Literal["cross-entropy", "ranking", "soft-ranking", "hinge"]

_EXCLUDED_LOGIT = -1e4
_PRIOR_SMOOTHING = 2.0  # pseudo-counts from the overall label distribution
_THRESHOLD_OFFSETS = np.arange(-8, 8.01, 0.25)


class SingleLabelObjective(nn.Module):
    """The loss on a model's logits, and their conversion to the logits of a prediction.

    Attributes:
        reverse_indices: (C,) the index of each label's reverse.
        type_prior: (types, types, C) with `use_types`, how much each type pair raises each label's log-probability
            in the training data. It is zero where a type is missing.
        threshold: With `fit_threshold`, the margin by which a relation's logit must exceed the negative label's.
            Until validation fits it, it offsets the subsampling of negative pairs.
    """

    reverse_indices: Tensor
    is_negative: Tensor
    type_prior: Tensor | None
    threshold: Tensor | None

    def __init__(self, featurizer: Featurizer, loss: LossName, label_smoothing: float) -> None:
        super().__init__()
        schema = self.schema = featurizer.schema
        self.loss, self.label_smoothing = loss, label_smoothing
        is_negative = torch.tensor([label == schema.negative for label in schema.labels])
        has_threshold = featurizer.task.fit_threshold and schema.negative_index is not None
        self.register_buffer("reverse_indices", torch.tensor(schema.reverse_indices), persistent=False)
        self.register_buffer("is_negative", is_negative, persistent=False)
        self.register_buffer("type_prior", _compute_type_prior(featurizer), persistent=False)
        self.register_buffer("threshold", torch.tensor(_compute_sampling_bias(featurizer)) if has_threshold else None)

    def compute_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean loss of `logits` (B, C) against `labels` (B,)."""
        if self.loss == "cross-entropy":
            return F.cross_entropy(logits.float(), labels, label_smoothing=self.label_smoothing)
        if self.loss == "hinge":
            return compute_hinge_loss(logits.float(), labels)
        return compute_ranking_loss(logits.float(), labels, self.schema.negative_index, self.loss == "soft-ranking")

    def add_type_prior(self, logits: Tensor, batch: Batch) -> Tensor:
        """Add `type_prior` to the network's logits."""
        if self.type_prior is None:
            return logits
        return logits + self.type_prior[batch.entity_types[:, 0], batch.entity_types[:, 1]]

    def decode(self, logits: Tensor, batch: Batch) -> Tensor:
        """The fp32 logits of each pair in the order in which it was given. Their argmax is the prediction."""
        logits = self.add_type_prior(logits.float(), batch)
        if self.threshold is not None:
            logits = logits + self.threshold * self.is_negative
        if "is_candidate" in batch.tensors:
            logits = logits.masked_fill((batch.is_candidate[:, None] == 0) & ~self.is_negative, _EXCLUDED_LOGIT)
        return self.reverse_labels(logits, batch.is_swapped > 0) if self.schema.text_order else logits

    def reverse_labels(self, scores: Tensor, is_reversed: Tensor) -> Tensor:
        """Exchange each label's column of `scores` (B, C) with its reverse's, in the rows at `is_reversed` (B,)."""
        return scores[:, self.reverse_indices].where(is_reversed[:, None], scores)

    def fit_threshold(self, logits: Tensor, gold: np.ndarray, scorer: Scorer) -> Tensor:
        """Set `threshold` to maximize F1 on validation data, and return the decoded `logits` under the new value."""
        if self.threshold is None:
            return logits
        is_negative, label_count = self.is_negative.cpu(), len(scorer.labels)
        margins, relations = (logits - logits[:, is_negative]).masked_fill(is_negative, -torch.inf).max(1)
        margins = margins.numpy() + float(self.threshold)
        scores = []
        for threshold in _THRESHOLD_OFFSETS:
            predicted = np.where(margins > threshold, relations.numpy(), int(is_negative.int().argmax()))
            counts = (np.bincount(ids, minlength=label_count) for ids in (gold[predicted == gold], predicted, gold))
            scores.append(float(scorer.compute_f1(*counts)))
        # Smoothing keeps the threshold from fitting single examples, and a tie goes to the value nearest to zero.
        smoothed = np.convolve(np.pad(scores, 2, "edge"), np.array([1, 2, 3, 2, 1]) / 9, "valid")
        change = _THRESHOLD_OFFSETS[(smoothed - 1e-6 * abs(_THRESHOLD_OFFSETS)).argmax()] - float(self.threshold)
        self.threshold += change
        return logits + change * is_negative


def _compute_sampling_bias(featurizer: Featurizer) -> float:
    """How much `negative_ratio` raises the log-odds of a relation among the candidate pairs."""
    schema, task = featurizer.schema, featurizer.task
    related = set(schema.related_type_pairs)
    counts = {True: 0, False: 0}
    for subject_type, object_type, label, count in schema.label_counts:
        if not (task.filter_candidates and subject_type and object_type) or (subject_type, object_type) in related:
            counts[label == schema.negative] += count
    return math.log(max(1, counts[True] / max(1, counts[False]) / task.negative_ratio)) if task.negative_ratio else 0.0


def _compute_type_prior(featurizer: Featurizer) -> Tensor | None:
    schema, type_names = featurizer.schema, featurizer.vocab.tags.get("entity_types")
    if type_names is None:
        return None
    type_ids = {name: index for index, name in enumerate(type_names)}
    label_ids = {label: index for index, label in enumerate(schema.labels)}
    counts = np.zeros((len(type_names), len(type_names), len(schema.labels)))
    for subject_type, object_type, label, count in schema.label_counts:
        counts[type_ids.get(subject_type, PAD), type_ids.get(object_type, PAD), label_ids[label]] += count
    overall = (counts.sum((0, 1)) + 1) / (counts.sum() + len(schema.labels))
    counts[PAD] = counts[:, PAD] = 0
    conditional = (counts + _PRIOR_SMOOTHING * overall) / (counts.sum(-1, keepdims=True) + _PRIOR_SMOOTHING)
    return torch.tensor(np.log(conditional / overall), dtype=torch.float32)
