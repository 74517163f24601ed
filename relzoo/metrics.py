"""The official scores as torchmetrics."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torchmetrics import Metric

from relzoo import scoring


class RelationF1(Metric):
    """A dataset's official F1 in percent, from one confusion matrix summed over processes.

    The arguments are those of `relzoo.scoring.Scorer`. `update` takes label indices or logits.
    """

    higher_is_better = True
    full_state_update = False
    confusion: Tensor

    def __init__(
        self, labels: Sequence[str], negative: str | None = None, metric: scoring.Metric = "micro", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.scorer = scoring.Scorer(labels, negative, metric)
        self.add_state("confusion", torch.zeros(len(labels), len(labels), dtype=torch.long), dist_reduce_fx="sum")

    def update(self, predicted: Tensor, gold: Tensor) -> None:
        predicted = predicted.argmax(-1) if predicted.is_floating_point() else predicted
        self.confusion.view(-1).index_add_(0, gold * len(self.confusion) + predicted, torch.ones_like(gold))

    def compute(self) -> Tensor:
        return torch.tensor(float(self.scorer.f1(self.confusion.cpu().numpy())), device=self.confusion.device)

    def report(self) -> dict[str, Any]:
        """All averages, the per-relation table and the confusion matrix. Every process must call it."""
        with self.sync_context(dist_sync_fn=self.dist_sync_fn):
            confusion = self.confusion.cpu().numpy()
        matrix = {"labels": list(self.scorer.labels), "counts": confusion.tolist()}
        return self.scorer.report(confusion) | {"confusion": matrix}


class SemEvalF1(RelationF1):
    """SemEval-2010 Task 8's official macro-F1."""

    def __init__(self, labels: Sequence[str] = scoring.SEMEVAL_LABELS, **kwargs: Any) -> None:
        super().__init__(labels, "Other", "semeval", **kwargs)


class TacredF1(RelationF1):
    """TACRED's micro-F1 without `no_relation`."""

    def __init__(self, labels: Sequence[str], **kwargs: Any) -> None:
        super().__init__(labels, "no_relation", "micro", **kwargs)
