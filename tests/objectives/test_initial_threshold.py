"""Without validation data, the threshold offsets the subsampling of negative pairs."""

import math

import pytest
from models.zoo import create_tiny_model, make_typed_examples

from relzoo.testing import build_model


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({"negative_ratio": 0.5}, math.log(4)),  # 4 negative pairs for 2 relations, of which 1 is kept
        ({"negative_ratio": 0.5, "filter_candidates": True}, 0),  # no negative pair is a candidate
        ({"negative_ratio": 4}, 0),
        ({}, 0),
    ],
)
def test_initial_threshold_is_the_log_of_the_subsampling_factor(task, expected):
    model = build_model(create_tiny_model("cnn"), make_typed_examples(3), negative="none", fit_threshold=True, **task)
    assert float(model.objective.threshold) == pytest.approx(expected)
