"""The longest sentence gets a small batch, and the manual states the actual limits."""

import csv
from pathlib import Path

import pytest
from pytorch_lightning import Trainer

from relzoo import Example, RelzooError, Span, candidates, document
from relzoo.data import Sample
from relzoo.example import MAX_TOKENS, Tokens
from relzoo.formats import source
from relzoo.models import FCGCN

TRAINER_OPTIONS = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_progress_bar": False,
    "num_sanity_val_steps": 0,
}


def fit_with_sentence_length(length):
    """Return the shape of each batch's words."""
    tokens = Tokens(["a"] * length, (0, 1), (1, 2), heads=[-1, *[0] * (length - 1)])
    long = Example(" ".join(tokens.words), Span(0, 1), Span(2, 3), "Other", "long", tokens)
    shapes = []

    class Data(Sample):
        def read(self, split):
            return [*super().read(split), long]

    model = FCGCN(word_size=8, lstm_size=6, hidden_size=12, position_size=4)
    model.register_forward_pre_hook(lambda _, arguments: shapes.append(tuple(arguments[0].words.shape)))
    Trainer(max_epochs=1, accelerator="cpu", **TRAINER_OPTIONS).fit(model, Data(batch_size=200))
    return shapes


def test_the_longest_sentence_goes_in_a_small_batch():
    rows = [rows for rows, length in fit_with_sentence_length(MAX_TOKENS) if length == MAX_TOKENS]
    assert len(rows) == 2  # in training and in validation
    assert max(rows) <= 4


def test_a_longer_one_is_rejected_by_name():
    with pytest.raises(RelzooError, match="example long has 1,001 tokens, and the limit is 1,000"):
        fit_with_sentence_length(MAX_TOKENS + 1)


def test_the_manual_states_each_limit():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
    for limit in (
        MAX_TOKENS,
        source.MAX_RECORD,
        csv.field_size_limit(),
        candidates.MAX_ENTITIES,
    ):
        assert f"| {limit:,} |" in page
    assert f"over {document.MAX_SENTENCE_LENGTH:,} characters" in page
