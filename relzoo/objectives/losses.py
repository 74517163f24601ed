"""Losses on logits (B, C)."""

import torch
import torch.nn.functional as F
from torch import Tensor


def compute_ranking_loss(logits: Tensor, labels: Tensor, negative: int | None, soft: bool = False) -> Tensor:
    """The pairwise ranking loss of dos Santos et al. (2015), with their margins 2.5 and 0.5 and scale 2.

    A label's score is its logit less the negative label's. So the negative label wins exactly when
    every score is below zero, as in the paper, and the highest logit is still the prediction.
    With `soft`, a log-sum-exp over the wrong labels replaces their maximum.
    """
    scores = logits if negative is None else logits - logits[:, negative, None]
    indices = torch.arange(logits.shape[1], device=logits.device)
    positive = indices != (-1 if negative is None else negative)
    gold = indices == labels[:, None]
    gold_loss = (F.softplus(2 * (2.5 - scores)) * (gold & positive)).sum(1)
    wrong_scores = 2 * (0.5 + scores.masked_fill(gold | ~positive, -1e4))
    return (gold_loss + F.softplus(wrong_scores.logsumexp(1) if soft else wrong_scores.amax(1))).mean()


def compute_hinge_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The multi-class hinge loss of Crammer and Singer: the gold label must lead every other by 1."""
    gold = torch.arange(logits.shape[1], device=logits.device) == labels[:, None]
    return ((logits + ~gold).amax(1) - (logits * gold).sum(1)).mean()


def compute_symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """For each row, the mean of KL(p, q) and KL(q, p). R-Drop (Liang et al. 2021) puts it between two passes."""
    p, q = first.log_softmax(-1), second.log_softmax(-1)
    return ((p.exp() - q.exp()) * (p - q)).sum(-1) / 2
