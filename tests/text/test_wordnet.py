"""WordNet features."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from models.zoo import EXAMPLES, build_randomized, create_tiny_model

import relzoo
from relzoo import Predictor
from relzoo.text import wordnet
from relzoo.text.annotate import Annotator
from relzoo.text.wordnet import SENSE_COUNT, WordNetLexicon

WORDS = ["dog", "wolf", "screwdriver", "chisel", "city", "box", "mouse", "woman", "bake", "carry", "eat"]


@pytest.fixture(scope="module")
def lexicon():
    return WordNetLexicon.fit(dict.fromkeys(WORDS, 1), "en")


def get_features(lexicon, word, pos="noun"):
    """The features of the word's most frequent sense."""
    return set(lexicon.class_features[lexicon.get_sense_classes(word)[SENSE_COUNT * (pos == "verb")]])


def test_words_with_a_common_hypernym_share_more_features(lexicon):
    dog, wolf, screwdriver, chisel = (get_features(lexicon, word) for word in ("dog", "wolf", "screwdriver", "chisel"))
    assert len(dog & wolf) > len(dog & chisel) < len(screwdriver & chisel)


@pytest.mark.parametrize(
    ("pos", "forms"),
    [
        ("noun", ["dog", "dogs", "Dog", "DOGS"]),
        ("noun", ["city", "cities"]),
        ("noun", ["box", "boxes"]),
        ("noun", ["mouse", "mice"]),
        ("noun", ["woman", "women"]),
        ("verb", ["bake", "bakes", "baked", "baking"]),
        ("verb", ["carry", "carries", "carried", "carrying"]),
        ("verb", ["eat", "ate", "eaten", "eating"]),
    ],
)
def test_an_inflected_form_has_the_features_of_its_lemma(pos, forms, lexicon):
    expected = get_features(lexicon, forms[0], pos)
    assert expected and all(get_features(lexicon, form, pos) == expected for form in forms)


def test_a_missing_sense_has_class_zero(lexicon):
    assert lexicon.class_features[0] == []
    assert all(lexicon.get_sense_classes(word) == [0] * 2 * SENSE_COUNT for word in ("the", "xqzzy", "", ","))
    assert not get_features(lexicon, "city", "verb") and not get_features(lexicon, "eat", "noun")


def test_another_language_has_no_features():
    model = build_randomized(create_tiny_model("fcgcn", wordnet_size=4), annotator=Annotator(lang="de"))
    batch = model.featurizer.encode(EXAMPLES).batch()
    assert not batch.wordnet.any() and model(batch).isfinite().all()


def test_word_dropout_hides_the_features():
    featurizer = build_randomized(create_tiny_model("fcgcn", wordnet_size=4)).featurizer
    batch = featurizer.encode(EXAMPLES).batch()
    hidden = featurizer.hide_words(batch, batch.subject).wordnet
    assert batch.wordnet[batch.subject].any() and not hidden[batch.subject].any()
    assert torch.equal(hidden[~batch.subject], batch.wordnet[~batch.subject])


def test_an_export_contains_the_lexicon_and_its_notice(tmp_path, monkeypatch):
    predictor = Predictor(build_randomized(create_tiny_model("fcgcn", wordnet_size=4)), precision="32")
    directory = predictor.export(tmp_path / "export")
    notice = json.loads((directory / "featurizer.json").read_text(encoding="utf-8"))["vocab"]["wordnet"]["notice"]
    assert "Copyright 2006 by Princeton University" in notice
    assert json.loads(predictor.model.state_dict()["_extra_state"])["vocab"]["wordnet"]["notice"] == notice

    monkeypatch.setattr(wordnet, "_read_table", None)
    loaded, tokens = relzoo.load(directory, precision="32"), EXAMPLES[0].tokens
    examples = [  # neither word is in the training data, so only WordNet distinguishes them
        replace(EXAMPLES[0], tokens=replace(tokens, words=[word] * len(tokens.words))) for word in ("wolf", "chisel")
    ]
    logits = loaded.logits(examples)
    assert np.allclose(logits, predictor.logits(examples), atol=1e-5) and not np.allclose(*logits, atol=1e-4)
