"""Exchanging a pair's entities reverses its prediction, whatever the order of the training pairs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from models.zoo import build_randomized, create_tiny_model

import relzoo
from relzoo import Predictor, formats
from relzoo.data import Sample
from relzoo.example import opposite
from relzoo.schema import LabelSchema, swap_roles

TRAIN, TEST = Sample().examples("train"), Sample().examples("test")
RELATED = next(example for example in TRAIN if example.label != "Other")
TRAINING_SETS = {
    "subjects first": TRAIN,
    "a label lacks its reverse": [example for example in TRAIN if example.label != opposite(RELATED.label)],
    "one object is first": [*TRAIN, swap_roles(RELATED)],
    "one object is first, with an undirected label": [*TRAIN, replace(swap_roles(RELATED), label="part of")],
}


def assert_logits_are_reversed(predictor):
    original, exchanged = np.split(predictor.logits([*TEST[:20], *map(swap_roles, TEST[:20])]), 2)
    columns = [predictor.labels.index(opposite(label) or label) for label in predictor.labels]
    assert np.allclose(exchanged, original[:, columns], atol=1e-4) and not np.allclose(exchanged, original, atol=1e-4)


@pytest.mark.parametrize("case", TRAINING_SETS)
@pytest.mark.parametrize("name", ["cnn", "fcgcn", "sdp-lstm", "svm", "entity-markers"])
def test_exchanged_pairs_have_reversed_logits(name, case, tiny_encoder):
    model = build_randomized(create_tiny_model(name, tiny_encoder), TRAINING_SETS[case])
    assert_logits_are_reversed(Predictor(model, precision="32"))


@pytest.mark.parametrize("case", list(TRAINING_SETS)[1:])
def test_exchanged_pairs_have_the_same_score(case, cli, tmp_path):
    files = {"train": TRAINING_SETS[case], "original": TEST, "exchanged": map(swap_roles, TEST)}
    for name, examples in files.items():
        formats.write([replace(example, id=None) for example in examples], tmp_path / f"{name}.jsonl")
    options = {"data.train": tmp_path / "train.jsonl", "data.refit": True, "data.batch_size": 16, "model.lr": 0.02}
    options |= {"model.vectors": "random", "model.word_size": 24, "model.filters": 32, "trainer.max_epochs": 4}
    result = relzoo.train("cnn/files", options, output_directory=tmp_path / "run")
    scores = []
    for path in (tmp_path / "original.jsonl", tmp_path / "exchanged.jsonl"):
        scores.append(relzoo.training.evaluate(result.checkpoint_path, options={"data.test": path}).f1)
        (tmp_path / "predictions.jsonl").write_text(cli("predict", result.run_directory, path).out, encoding="utf-8")
        scores.append(
            json.loads(cli("score", path, tmp_path / "predictions.jsonl", "--metric=micro", "--json").out)["f1"]
        )
    assert scores == [scores[0]] * 4 and scores[0] > 25


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_an_export_reverses_exchanged_pairs(format, tmp_path):
    model = build_randomized(create_tiny_model("cnn"), TRAINING_SETS["a label lacks its reverse"])
    assert_logits_are_reversed(relzoo.load(Predictor(model).export(tmp_path / "export", format), precision="32"))


def test_pairs_keep_their_order_if_the_roles_give_the_direction():
    role_labelled = [replace(example, label="part of") for example in TRAIN]
    both_orders = [*role_labelled, *map(swap_roles, role_labelled)]
    for examples in ([*role_labelled, *(e for e in TRAIN if e.label == "Other")], [*TRAIN, *both_orders]):
        featurizer = build_randomized(create_tiny_model("cnn"), examples).featurizer
        batch = featurizer.encode([swap_roles(RELATED)]).batch()
        assert batch.is_swapped.tolist() == [0] and batch.subject_span.tolist() == [list(RELATED.tokens.object)]


def test_symmetric_labels_are_read_in_text_order():
    examples = [replace(RELATED, label="married"), replace(RELATED, label="none")]
    assert LabelSchema.from_examples(examples, ["married", "none"], "none", ["married"]).text_order
    assert not LabelSchema.from_examples(examples, ["married", "none"], "none").text_order
