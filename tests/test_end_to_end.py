"""End-to-end scores and label sets, on cases that are small enough to count by hand."""

import pytest

from relzoo import Span
from relzoo.end_to_end import Mention, Triple, score_entities, score_triples
from relzoo.scoring import match_label_sets

ANN, ACME, YORK = Span(0, 3, "person"), Span(10, 14, "org"), Span(18, 22, "city")


def test_strict_needs_the_types_and_boundaries_does_not():
    gold = [Triple(0, ANN, ACME, "works"), Triple(0, ACME, YORK, "in"), Triple(1, ANN, ACME, "works")]
    wrong_type, wrong_end = YORK._replace(type="org"), ACME._replace(end=13)
    predicted = [gold[0], gold[0], Triple(0, ACME, wrong_type, "in"), Triple(1, ANN, wrong_end, "works")]
    predicted.append(Triple(1, ACME, ANN, "works"))
    scores = score_triples(gold, predicted, skipped_count=2)
    assert scores["strict"] == pytest.approx({"precision": 25, "recall": 20, "f1": 200 / 9})
    assert scores["boundaries"] == pytest.approx({"precision": 50, "recall": 40, "f1": 400 / 9})


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [("near", "near", 100), ("in", "in", 0), ("In(e1,e2)", "In(e2,e1)", 100), ("In(e1,e2)", "In(e1,e2)", 0)],
)
def test_reversed_pair_matches_only_a_symmetric_or_reversed_label(gold, predicted, expected):
    scores = score_triples([Triple(0, ACME, YORK, gold)], [Triple(0, YORK, ACME, predicted)], ["near"])
    assert scores["strict"]["f1"] == expected


def test_entity_needs_its_text_offsets_and_type():
    predicted = [Mention(0, ANN), Mention(1, ACME), Mention(0, YORK._replace(type="org"))]
    assert score_entities([Mention(0, span) for span in (ANN, ACME, YORK)], predicted)["f1"] == pytest.approx(100 / 3)
    assert score_entities([], []) == {"precision": 0, "recall": 0, "f1": 0}


@pytest.mark.parametrize(
    ("gold", "predicted", "expected"),
    [
        ("ab", "ba", ["aa", "bb"]),
        ("ab", "b", ["a-", "bb"]),
        ("ab", "c", ["ac", "b-"]),
        ("a", "ba", ["aa", "-b"]),
        ("-", "ab", ["-a", "-b"]),
    ],
)
def test_labels_of_a_pair_are_compared_as_sets(gold, predicted, expected):
    _, *columns = match_label_sets([1] * len(gold), gold, [predicted] * len(gold), "-")
    assert list(map("".join, zip(*columns))) == expected


def test_rows_without_a_document_are_scored_separately():
    assert match_label_sets([None, None], "ab", ["a", "a"], "-") == ([0, 1], ["a", "b"], ["a", "a"])
