"""One pass over a labelled dataset, for a model that also finds the entities."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relzoo.end_to_end import Mention, Triple, score_entities, score_triples
from relzoo.example import Example, Span
from relzoo.features import DatasetMetadata
from relzoo.features.sentences import SentenceRow, get_sentence_key
from relzoo.objectives.evaluation import Evaluation
from relzoo.objectives.single_label import SingleLabelObjective
from relzoo.scoring import Scorer


class SpanEvaluation(Evaluation):
    """An `Evaluation` with gold entities, whose `report` also has `entities` and `end_to_end`."""

    _pairs: list[Example]
    _pair_logits: Tensor

    def __init__(self, objective: SingleLabelObjective, metadata: DatasetMetadata) -> None:
        super().__init__(objective, metadata)
        self._extractions: list[tuple[list[Mention], list[Mention], Sequence[Example], Tensor]] = []
        relations = objective.schema.normalize_types([e for e in metadata.examples if e.label != metadata.negative])
        self._gold_triples = [_make_triple(example, example.label or "") for example in relations]

    def add_extraction(
        self, rows: Sequence[SentenceRow], entities: Sequence[list[Span]], pairs: Sequence[Example], logits: Tensor
    ) -> None:
        """Add the predicted `entities` of each of `rows`, the `pairs` of those entities, and their decoded `logits`."""
        gold = [Mention(row.key, span) for row in rows for span in row.entities or ()]
        predicted = [Mention(row.key, span) for row, spans in zip(rows, entities) for span in spans]
        self._extractions.append((gold, predicted, pairs, logits.cpu()))

    def finish(self, temperature: float = 1.0, fit_threshold: bool = False, with_baseline: bool = False) -> None:
        metadata, schema = self._metadata, self._objective.schema
        gold_entities, entities, pair_lists, logit_batches = zip(*_gather_lists(self._extractions))
        self._extractions, self._pairs, self._pair_logits = [], list(chain(*pair_lists)), torch.cat(logit_batches)
        super().finish(temperature, fit_threshold, with_baseline)
        predicted = []
        for pair, probabilities in zip(self._pairs, (self._pair_logits / temperature).softmax(-1).tolist()):
            best = schema.labels[probabilities.index(max(probabilities))]
            labels = [best, *dict(schema.select_other_labels(best, probabilities))]
            predicted += [_make_triple(pair, label) for label in labels if label != metadata.negative]
        skipped_count = sum(label != metadata.negative for label in metadata.skipped_labels)
        self.report["entities"] = score_entities(chain(*gold_entities), chain(*entities))
        self.report["end_to_end"] = score_triples(self._gold_triples, predicted, schema.symmetric, skipped_count)

    def get_metrics(self) -> dict[str, float]:
        """`f1` is the mean of `gold_f1` and `strict_f1`, because the first peaks long before entities are learned."""
        rows = {"gold": self.report["official"], "entity": self.report["entities"], **self.report["end_to_end"]}
        scores = {f"{name}_f1": row["f1"] for name, row in rows.items()}
        scores["f1"] = (scores["gold_f1"] + scores["strict_f1"]) / 2
        threshold = self._objective.threshold
        return super().get_metrics() | scores | ({} if threshold is None else {"threshold": float(threshold)})

    def _fit_threshold(self, logits: Tensor, gold: np.ndarray, scorer: Scorer) -> Tensor:
        """Fit one threshold to the pairs of the gold entities and those of the predicted entities together."""
        negative_index = self._objective.schema.negative_index
        if negative_index is None:
            return logits
        missed = {triple[:3]: scorer.labels.index(triple.label) for triple in self._gold_triples}
        pair_gold = [missed.pop(_make_triple(pair, "")[:3], negative_index) for pair in self._pairs]
        missed_logits = 1e4 * self._objective.is_negative.cpu().expand(len(missed), -1)  # negative at any threshold
        parts = logits, self._pair_logits, missed_logits
        fitted = super()._fit_threshold(torch.cat(parts), np.array([*gold, *pair_gold, *missed.values()]), scorer)
        logits, self._pair_logits, _ = fitted.split(list(map(len, parts)))
        return logits


def _make_triple(example: Example, label: str) -> Triple:
    return Triple(get_sentence_key(example), example.subject, example.object, label)


def _gather_lists(items: list[Any]) -> list[Any]:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return items
    gathered: list[Any] = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(gathered, items)
    return [item for rank_items in gathered for item in rank_items]
