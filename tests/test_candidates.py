import pytest

from relzoo import Span
from relzoo.candidates import generate_pairs, generate_unlisted_pairs
from relzoo.document import Document, Link


def make_document(*relations, text="a b. c d. e f."):
    """Three sentences with two entities each."""
    entities = [Span(start, start + 1, name) for start, name in zip((0, 2, 5, 7, 10, 12), "XYXYXX")]
    return Document("d", text, entities, [Link(*relation) for relation in relations], [(0, 4), (5, 9), (10, 14)])


def format_examples(examples):
    return [f"{e.text_of(e.subject)}{e.text_of(e.object)} {e.label}" for e in examples]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "ab ba cd dc ef fe"),
        ({"both_orders": False}, "ab cd ef"),
        ({"type_pairs": {("Y", "X")}}, "ba dc"),
        ({"both_orders": False, "sentence_distance": 1}, "ab ac ad bc bd cd ce cf de df ef"),
    ],
)
def test_pairs_follow_sentences_types_and_order(options, expected):
    document = make_document()
    assert [
        document.text[a.start] + document.text[b.start] for a, b in generate_pairs(document, **options)
    ] == expected.split()


def test_symmetry_changes_labels_and_not_pairs():
    documents = [make_document((0, 1, "near"), (2, 3, "in"), (4, 5, "Cause(e2,e1)"))]
    assert format_examples(generate_unlisted_pairs(documents, "none")) == ["ba none", "dc none"]
    assert format_examples(generate_unlisted_pairs(documents, "none", ["near"])) == ["ba near", "dc none"]


def test_pairs_cross_sentences_only_if_over_one_percent_of_the_relations_do():
    crossing = make_document((1, 2, "r"))
    others = [make_document((0, 1, "r"), text="g h. i j. k l.")] * 99
    assert "cb none" in format_examples(generate_unlisted_pairs([crossing, *others[:9]], "none"))
    assert "ae none" not in format_examples(generate_unlisted_pairs([crossing, *others[:9]], "none"))
    assert "cb none" not in format_examples(generate_unlisted_pairs([crossing, *others], "none"))


def test_a_repeated_text_gives_each_pair_once_and_no_conflicting_negative():
    examples = generate_unlisted_pairs([make_document((0, 1, "r")), make_document((2, 3, "r"))], None)
    assert format_examples(examples) == ["ba None", "dc None", "ef None", "fe None"]
