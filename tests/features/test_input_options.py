"""The options that make a model small and quick: `context_words`, `uncased` and `word_projection`."""

import random
from dataclasses import replace

import numpy as np
import pytest
from models.zoo import EXAMPLES, build_randomized, create_encoder_model, create_tiny_model, make_parsed_example

import relzoo
from relzoo import Example, Predictor, Span
from relzoo.errors import OptionError
from relzoo.features import UNKNOWN
from relzoo.features.window import crop_example
from relzoo.text.tokenizer import tokenize

LONG = make_parsed_example("So they say the old spark caused a fire here in the barn", (5, 6), (8, 9), [-1, *[0] * 12])


@pytest.mark.parametrize(
    ("context", "expected"),
    [(1, "old spark caused a fire here"), (2, "the old spark caused a fire here in"), (5, LONG.text)],
)
def test_a_window_keeps_the_words_around_the_pair(context, expected):
    cropped = crop_example(LONG, context)
    assert cropped.text.split() == cropped.tokens.words == expected.split()
    assert (cropped.text_of(cropped.subject), cropped.text_of(cropped.object), cropped.subject.type) == (
        "spark",
        "fire",
        "THING",
    )


def test_a_window_is_the_same_from_text_and_from_tokens_and_when_cropped_again():
    rng = random.Random(0)
    for _ in range(500):
        text = "".join(rng.choices(["ab", "c", "n't", ",", " ", " ", "\n", "\u00a0"], k=30))
        letters = rng.sample([i for i, character in enumerate(text) if not character.isspace()], 2)
        example, context = Example(text, *(Span(i, i + 1) for i in letters)), rng.randint(1, 4)
        cropped = crop_example(example, context)
        assert crop_example(cropped, context) == cropped
        assert crop_example(replace(example, tokens=tokenize(example)), context).tokens == tokenize(cropped)


@pytest.mark.parametrize("name", ["cnn", "att-blstm", "entity-markers"])
def test_words_outside_the_context_have_no_effect_and_no_weight(name, tiny_encoder):
    model = Predictor(
        build_randomized(create_tiny_model(name, tiny_encoder, context_words=1), [LONG, *EXAMPLES]), precision="32"
    )
    inner = "old <e1>spark</e1> caused a <e2>fire</e2> here"
    texts = [inner, f"the {inner} in the barn", inner.replace("old", "the")]
    alone, within, changed = model.logits([Example.from_tagged(text) for text in texts])
    assert np.allclose(alone, within, atol=1e-5) and not np.allclose(alone, changed, atol=1e-5)
    full, cropped = model.explain([LONG, inner]).explanations
    assert any(cropped.weights) and full.weights == pytest.approx([0] * 4 + cropped.weights + [0] * 3, abs=1e-5)


def test_a_model_that_reads_a_parse_and_has_no_encoder_rejects_a_context():
    with pytest.raises(OptionError, match="reads their parse"):
        build_randomized(create_tiny_model("gcn", context_words=2))


@pytest.mark.parametrize(
    ("subject", "object", "context", "expected"),
    [
        ((5, 6), (8, 9), 1, range(4, 10)),
        ((8, 9), (5, 6), 2, range(3, 11)),
        ((1, 2), (3, 4), 3, range(7)),
        ((6, 12), (8, 9), 2, range(4, 13)),
    ],
)
def test_with_a_parse_the_context_limits_only_the_encoder(subject, object, context, expected, tiny_encoder):
    example = make_parsed_example(LONG.text, subject, object, LONG.tokens.heads)
    model = build_randomized(create_encoder_model("fcgcn", tiny_encoder, context_words=context)).eval()
    batch = model.featurizer.encode([example]).batch()
    assert model.token_encoder(batch)[0].any(1).nonzero().flatten().tolist() == list(expected)
    assert batch.heads[0].tolist() == LONG.tokens.heads


def test_the_encoder_context_is_restored_from_a_checkpoint(tiny_encoder, tmp_path):
    options = {"model.encoder": tiny_encoder, "model.context_words": 1, "trainer.max_steps": 1}
    predictor = relzoo.load(relzoo.train("fcgcn/sample", options, output_directory=tmp_path).checkpoint_path)
    texts = [LONG.text, LONG.text.replace("say", "the"), LONG.text.replace("old", "the")]
    original, outside, inside = predictor.logits(
        [make_parsed_example(text, (5, 6), (8, 9), LONG.tokens.heads) for text in texts]
    )
    assert np.allclose(original, outside, atol=1e-6) and not np.allclose(original, inside, atol=1e-6)


def test_an_uncased_vocabulary_has_one_entry_for_all_spellings(tmp_path):
    words = ["the", "The", "Paris", "paris", "NASA", "1990", "kiln"]
    (vectors := tmp_path / "vectors.txt").write_text("".join(f"{word} {i} 1\n" for i, word in enumerate(words)))
    vocab = build_randomized(create_tiny_model("cnn", vectors=str(vectors), uncased=True)).vocab
    assert set(vocab.words) & set(words) == {"the", "paris", "kiln"}
    assert list(vocab.get_word_ids(["KILN", "NASA"])) == [vocab.words.index("kiln"), UNKNOWN]


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_an_export_contains_the_projected_vectors_and_gives_the_same_logits(format, tmp_path):
    words = sorted({word for example in EXAMPLES for word in example.tokens.words})[::2]
    rows = np.random.default_rng(0).normal(size=(len(words), 40))
    (vectors := tmp_path / "vectors.txt").write_text(
        "".join(f"{w} {' '.join(map(str, r))}\n" for w, r in zip(words, rows))
    )
    model = Predictor(
        build_randomized(create_tiny_model("cnn", vectors=str(vectors), word_projection=6)), precision="32"
    )
    expected = model.logits(EXAMPLES)
    exported = relzoo.load(model.export(tmp_path / "export", format), precision="32")
    assert np.allclose(exported.logits(EXAMPLES), expected, atol=2e-3)
    assert np.array_equal(model.logits(EXAMPLES), expected)
    if format == "safetensors":
        assert [predictor.model.embed.words.frozen.shape[1] for predictor in (model, exported)] == [40, 6]
