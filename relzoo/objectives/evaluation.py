"""One pass over a labelled dataset."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics.utilities.distributed import gather_all_tensors

from relzoo.example import Example, make_annotation_key
from relzoo.features import DatasetMetadata
from relzoo.objectives.single_label import SingleLabelObjective
from relzoo.schema import LabelSchema
from relzoo.scoring import Scorer, make_pair_key, match_label_sets, score_predictions


class Evaluation:
    """Collects each batch's logits, and scores them at the end of the pass.

    Attributes:
        report: The scores, the confusion matrix and the loss.
        predictions: The label and its probability for each evaluated example, in the dataset's order.
        other_labels: Each example's further labels and their probabilities, if a pair can have several.
    """

    report: dict[str, Any]
    predictions: list[tuple[str, float]]
    other_labels: list[list[tuple[str, float]]]

    def __init__(self, objective: SingleLabelObjective, metadata: DatasetMetadata) -> None:
        self._objective, self._metadata = objective, metadata
        self._batches: list[tuple[Tensor, Tensor]] = []

    def update(self, logits: Tensor, index: Tensor) -> None:
        """Add the decoded `logits` (B, C) of the examples at `index` (B,)."""
        self._batches.append((logits, index))

    def finish(self, temperature: float = 1.0, fit_threshold: bool = False, with_baseline: bool = False) -> None:
        """Gather the batches of all processes and score them. A gold label that the model lacks is a miss."""
        logits, index = (_gather(torch.cat(tensors)).cpu() for tensors in zip(*self._batches))
        self._batches = []
        metadata, schema, order = self._metadata, self._objective.schema, index.argsort()
        logits, examples = logits[order], [metadata.examples[row] for row in index[order].tolist()]
        scorer = Scorer(metadata.label_names, metadata.negative, metadata.metric)
        label_ids = {label: label_id for label_id, label in enumerate(scorer.labels)}
        gold_labels, pairs = [example.label or "" for example in examples], list(map(make_pair_key, examples))
        gold = np.array([label_ids[label] for label in gold_labels])
        if fit_threshold:
            logits = self._fit_threshold(logits, gold, scorer)
        log_probabilities = (logits / temperature).log_softmax(-1)
        best, predicted = log_probabilities.max(-1)
        self.predictions = [(scorer.labels[i], score) for i, score in zip(predicted.tolist(), best.exp().tolist())]
        rows = zip(self.predictions, log_probabilities.exp().tolist())
        self.other_labels = [schema.select_other_labels(label, probabilities) for (label, _), probabilities in rows]
        keys = list(map(make_annotation_key, examples))

        def score_labels(label_sets: Sequence[Sequence[str]]) -> dict[str, Any]:
            indices, expected, actual = match_label_sets(keys, gold_labels, label_sets, metadata.negative)
            row_pairs = [pairs[index] for index in indices]
            return score_predictions(scorer, row_pairs, expected, actual, schema.symmetric, metadata.skipped_labels)

        known_rows = np.flatnonzero(gold < logits.shape[1])
        losses = -log_probabilities[known_rows, gold[known_rows]]
        losses = losses[losses < 1e3]  # a label that the candidate filter excludes has no probability
        label_sets = [[label, *dict(others)] for (label, _), others in zip(self.predictions, self.other_labels)]
        self.report = score_labels(label_sets) | {"loss": float(losses.mean().nan_to_num())}
        if with_baseline and schema.label_counts:
            baselines = _predict_baselines(schema, examples).items()
            scores = {name: score_labels([[label] for label in labels])["f1"] for name, labels in baselines}
            name = max(scores, key=scores.__getitem__)
            self.report["baseline"] = {"name": name, "f1": scores[name]}

    def get_metrics(self) -> dict[str, float]:
        """The scores to log. Training keeps the checkpoint with the highest `f1`."""
        return {"loss": self.report["loss"], **self.report["official"]}

    def _fit_threshold(self, logits: Tensor, gold: np.ndarray, scorer: Scorer) -> Tensor:
        return self._objective.fit_threshold(logits, gold, scorer)


def _gather(tensor: Tensor) -> Tensor:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.cat(gather_all_tensors(tensor)) if is_distributed else tensor


def _predict_baselines(schema: LabelSchema, examples: Sequence[Example]) -> dict[str, list[str]]:
    """The predictions of each baseline that reads only the training labels and the entity types."""
    totals: Counter[str] = Counter()
    relations: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for subject_type, object_type, label, count in schema.label_counts:
        totals[label] += count
        if label != schema.negative:
            relations[subject_type, object_type][label] += count
    [(majority_label, _)] = totals.most_common(1)
    commonest = {pair: counts.most_common(1)[0][0] for pair, counts in relations.items()}
    type_pairs = ((e.subject.type or "", e.object.type or "") for e in schema.normalize_types(examples))
    name = "the commonest relation for each type pair" if schema.entity_types else "the commonest relation"
    return {
        "the majority label": [majority_label] * len(examples),
        name: [commonest.get(pair, schema.negative or majority_label) for pair in type_pairs],
    }
