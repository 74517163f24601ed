"""The input of a `PretrainedModel`, decoded to text."""

from dataclasses import replace

import pytest
from models.zoo import EXAMPLES, build_randomized, create_tiny_model
from transformers import AutoTokenizer

from relzoo import Example
from relzoo.errors import DataError, OptionError
from relzoo.features import PieceFeaturizer, Task
from relzoo.testing import compute_logits

SHORT = "The <e1>mayor</e1> visited the <e2>hospital</e2>."
LONG = "the " * 300 + "on <e1>larger ferry</e1> was" + " a" * 300 + " with <e2>propellers</e2> ." + " the" * 300


def make_typed_example(text):
    example = Example.from_tagged(text)
    subject, object = example.subject._replace(type="MAYOR"), example.object._replace(type="LARGER_FERRY")
    return replace(example, subject=subject, object=object)


def decode_input(encoder, text, markers="punctuation", max_pieces=128, **task):
    """The subwords of the sentence, of the subject and of the object."""
    featurizer = PieceFeaturizer(encoder, markers, max_pieces)
    featurizer.fit([replace(example, label="part of") for example in EXAMPLES], Task(["part of"], **task))
    batch, tokenizer = featurizer.encode([make_typed_example(text)]).batch(), AutoTokenizer.from_pretrained(encoder)
    names = [*tokenizer.convert_ids_to_tokens(list(range(len(tokenizer)))), "[E1]", "[/E1]", "[E2]", "[/E2]"]
    return [" ".join(names[i] for i in batch.words[mask]) for mask in (batch.mask, batch.subject, batch.object)]


@pytest.mark.parametrize(
    ("markers", "subject", "object", "end"),
    [
        ("tokens", "[E1] mayor [/E1]", "[E2] hospital [/E2]", " [SEP]"),
        ("punctuation", "@ mayor @", "# hospital #", " [SEP]"),
        ("typed", "@ * mayor * mayor @", "# ^ larger ferry ^ hospital #", " [SEP]"),
        ("r-bert", "$ mayor $", "# hospital #", ""),
    ],
)
def test_each_marker_style_matches_its_paper(tiny_encoder, markers, subject, object, end):
    assert decode_input(tiny_encoder, SHORT, markers) == [
        f"[CLS] the {subject} visited the {object} .{end}",
        subject,
        object,
    ]


@pytest.mark.parametrize(
    ("text", "unmasked", "masked"),
    [
        ("<e2>mayor</e2> <e1>ferry</e1>", "# mayor # @ ferry @", "# {o} # @ {s} @"),
        ("<e1>mayor</e1><e2>ferry</e2>", "@ mayor @ # ferry #", "@ {s} @ # {o} #"),
        ("<e1>a <e2>ferry</e2> mayor</e1> .", "@ a # ferry # mayor @ .", "@ {s} # {o} # @ ."),
        ("<e2><e1>ferry</e1> mayor</e2>", "# @ ferry @ mayor #", "# {o} @ {s} @ #"),
        ("<e1>ferry <e2>mayor</e2></e1>", "@ ferry # mayor # @", "@ {s} # {o} # @"),
    ],
)
def test_markers_nest_as_the_entities_do(tiny_encoder, text, unmasked, masked):
    assert decode_input(tiny_encoder, text)[0] == f"[CLS] {unmasked} [SEP]"
    masked = masked.format(
        s="[UNK] mayor", o="[UNK] larger ferry"
    )  # the tiny vocabulary does not contain the roles' names
    assert decode_input(tiny_encoder, text, mask_entities=True)[0] == f"[CLS] {masked} [SEP]"


def test_marker_characters_in_a_sentence_are_not_read_as_markers(tiny_encoder):
    text = "$ a $ # <e1>$ mayor</e1> # the # <e2>ferry</e2> $"
    expected = ["[CLS] $ a $ # $ $ mayor $ # the # # ferry # $", "$ $ mayor $", "# ferry #"]
    assert decode_input(tiny_encoder, text, "r-bert") == expected


def test_special_tokens_in_a_sentence_are_text(tiny_encoder, tiny_roberta):
    subwords = decode_input(tiny_encoder, "[CLS] <e1>mayor</e1> [SEP] [PAD] [E2] <e2>ferry</e2>", "tokens")[0].split()
    assert [subwords.count(name) for name in ("[CLS]", "[SEP]", "[PAD]", "[E2]")] == [1, 1, 0, 1]
    assert decode_input(tiny_roberta, "<e1>a</e1> </s> <e2>b</e2>")[0] == "<s> Ġ @ Ġ a Ġ @ Ġ < / s > Ġ # Ġ b Ġ # </s>"


def test_a_long_sentence_is_truncated_around_its_entities(tiny_encoder):
    expected = "[CLS] the on @ larger ferry @ was a a with # propellers # . the [SEP]"
    assert decode_input(tiny_encoder, LONG, max_pieces=17) == [expected, "@ larger ferry @", "# propellers #"]
    assert decode_input(tiny_encoder, LONG, max_pieces=9)[0] == "[CLS] @ larger ferry @ # propellers # [SEP]"


@pytest.mark.parametrize("name", ["r-bert", "entity-markers", "typed-markers"])
def test_a_sentence_longer_than_the_encoder_predicts(name, tiny_encoder):
    model = build_randomized(create_tiny_model(name, tiny_encoder, max_pieces=512))
    assert model.featurizer.encode([make_typed_example(LONG)]).batch().lengths.tolist() == [512]
    assert compute_logits(model, [make_typed_example(LONG)]).isfinite().all()


def test_max_pieces_outside_the_valid_range_is_rejected(tiny_encoder):
    with pytest.raises(DataError, match=r"Raise --model\.max_pieces"):
        decode_input(tiny_encoder, LONG, max_pieces=8)
    with pytest.raises(OptionError, match="at most 512"):
        decode_input(tiny_encoder, SHORT, max_pieces=513)


def test_typed_markers_reject_an_untyped_example(tiny_encoder):
    model = build_randomized(create_tiny_model("typed-markers", tiny_encoder))
    with pytest.raises(DataError, match="no entity types"):
        compute_logits(model, [Example.from_tagged(SHORT)])
