from dataclasses import replace

import pytest
import torch
from models.zoo import EXAMPLES, build_randomized, create_tiny_model, disable_text_order, make_parsed_example

from relzoo.models import SpanPair
from relzoo.testing import compute_logits

PAIRS = [  # each is used in both orders, so that the object also comes first
    ("mayor hospital", (0, 1), (1, 2), [1, -1]),
    ("the mayor hospital visited", (1, 2), (2, 3), [1, 3, 3, -1]),  # adjacent
    ("the larger ferry propellers on Tuesday", (1, 4), (2, 3), [3, 3, 3, -1, 3, 4]),  # nested
    ("ferry propellers visited", (0, 2), (0, 1), [1, 2, -1]),  # nested, with one start
    ("the ferry propellers", (1, 3), (2, 3), [2, 2, -1]),  # nested, with one end and one head
    ("mayor visited . hospital visited", (0, 1), (3, 4), [1, -1, 1, 4, -1]),  # two roots
    ("mayor" + " on" * 110 + " hospital", (0, 1), (111, 112), list(range(-1, 111))),  # beyond the position tables
]
EDGE_CASES = [make_parsed_example(text, *spans, heads) for text, a, b, heads in PAIRS for spans in ((a, b), (b, a))]


def build_with_masking(model, mask_entities):
    if mask_entities and isinstance(model, SpanPair):
        pytest.skip("a model that finds entities rejects mask_entities")
    return disable_text_order(build_randomized(model, mask_entities=mask_entities))


@pytest.mark.parametrize("mask_entities", [False, True], ids=["unmasked", "masked"])
def test_edge_cases_have_batch_independent_logits_and_finite_gradients(make_model, mask_entities):
    model = build_with_masking(make_model(), mask_entities)
    batched = compute_logits(model, EDGE_CASES)
    torch.testing.assert_close(
        batched, torch.cat([compute_logits(model, [e]) for e in EDGE_CASES]), atol=1e-4, rtol=1e-4
    )
    assert not torch.equal(batched[2], batched[3])

    for examples in (EDGE_CASES[:-2], EDGE_CASES[:1]):
        sum(model.train().losses(model.featurizer.encode(examples).batch()).values()).backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)


def test_masked_entities_hide_their_words(make_model):
    model = build_with_masking(make_model(), True)
    texts = ["the mayor visited the larger hospital", "the ferry visited the last propellers"]
    for spans in [((1, 2), (4, 6)), ((1, 6), (4, 5)), ((4, 5), (1, 6))]:
        first, second = (
            compute_logits(model, [make_parsed_example(text, *spans, [1, 2, -1, 5, 5, 2])]) for text in texts
        )
        assert torch.equal(first, second)


@pytest.mark.filterwarnings("ignore:Initializing zero-element")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("blstm", {"feature_size": 0}),
        ("pa-lstm", {"pos_size": 0, "ner_size": 0, "position_size": 0}),
        ("pcnn", {"position_size": 0}),
    ],
)
def test_a_model_without_its_tags_starts_no_parser(name, options):
    unparsed = [replace(example, tokens=None) for example in EXAMPLES]
    assert compute_logits(build_randomized(create_tiny_model(name, **options), unparsed), unparsed).isfinite().all()


def get_svm_features(example):
    return set(create_tiny_model("svm").features(example, example.tokens))


def test_the_svm_reads_between_and_around_the_entities_in_text_order():
    features = get_svm_features(
        make_parsed_example("The fire came from sparks today", (4, 5), (1, 2), [1, 2, -1, 2, 3, 2])
    )
    assert {"subject=sparks", "object=fire", "< phrase=came from", "< before=the", "< after=today"} <= features
    assert {"subject path=from", "subject path=came", "object path=came", "< distance=2"} <= features


def test_the_svm_reads_around_the_outer_of_two_nested_entities():
    features = get_svm_features(make_parsed_example("a big ferry deck sank", (1, 4), (2, 3), [3, 3, 3, 4, -1]))
    assert {"> before=a", "> after=sank", "> distance=nested", "> phrase="} <= features
