"""Scores of a system that finds the entities itself, as defined by Taillé et al. (2020).

https://aclanthology.org/2020.emnlp-main.301. All scores are micro-averaged percentages, and count every entity type.
"""

from collections.abc import Collection, Hashable, Iterable, Set
from typing import NamedTuple

from relzoo.example import Span, opposite


class Mention(NamedTuple):
    """An entity. `source` identifies the text that the offsets of `span` refer to."""

    source: Hashable
    span: Span


class Triple(NamedTuple):
    """A relation. `source` identifies the text that the offsets of both spans refer to."""

    source: Hashable
    subject: Span
    object: Span
    label: str


def score_entities(gold: Iterable[Mention], predicted: Iterable[Mention]) -> dict[str, float]:
    """Return precision, recall and F1. An entity is correct if its offsets and its type are."""
    return _score_sets(set(gold), set(predicted))


def score_triples(
    gold: Collection[Triple], predicted: Collection[Triple], symmetric: Collection[str] = (), skipped_count: int = 0
) -> dict[str, dict[str, float]]:
    """Return the `strict` scores (offsets, types and label) and the `boundaries` scores (offsets and label).

    Args:
        gold: The annotated relations, without negative pairs.
        predicted: The extracted relations, without negative pairs.
        symmetric: The labels that count once for both orders of a pair.
        skipped_count: The number of annotated relations that are missing from `gold`. Each is a false negative.
    """
    scores = {}
    for name, field_count in (("strict", 3), ("boundaries", 2)):
        gold_keys, predicted_keys = ({_make_key(t, symmetric, field_count) for t in side} for side in (gold, predicted))
        scores[name] = _score_sets(gold_keys, predicted_keys, skipped_count)
    return scores


def _make_key(triple: Triple, symmetric: Collection[str], field_count: int) -> Hashable:
    """Both orders of a pair have the same key if the label is symmetric, or has a reverse such as `(e2,e1)`."""
    source, subject, object, label = triple
    if object[:2] < subject[:2] and (label in symmetric or opposite(label)):
        subject, object, label = object, subject, opposite(label) or label
    return source, subject[:field_count], object[:field_count], label


def _score_sets(gold: Set[Hashable], predicted: Set[Hashable], skipped_count: int = 0) -> dict[str, float]:
    true_positives, gold_count = len(gold & predicted), len(gold) + skipped_count
    totals = {"precision": len(predicted), "recall": gold_count, "f1": (len(predicted) + gold_count) / 2}
    return {name: 100 * true_positives / total if total else 0.0 for name, total in totals.items()}
