"""Safetensors and ONNX exports give the same logits as the model that they were made from."""

import json
import random

import numpy as np
import onnx
import pytest
import torch
from models.zoo import EXAMPLES, VARIANTS, build_randomized, create_tiny_model, make_parsed_example

import relzoo
from relzoo import Predictor, RelzooError
from relzoo.data import Sample
from relzoo.models import CNN

NOT_TRACEABLE = {"tree-lstm", "mv-rnn"}


def make_unseen_batches():
    """Return batches of sizes and lengths that the export neither traces nor checks."""
    real = [
        make_parsed_example(" ".join(tokens.words), tokens.subject, tokens.object, tokens.heads)
        for tokens in (example.tokens for example in Sample().examples("test"))
    ]
    words = random.Random(0).choices([word for example in EXAMPLES for word in example.tokens.words], k=131)
    long = make_parsed_example(" ".join(words), (120, 124), (3, 4), [*range(1, 131), -1])
    nested = make_parsed_example("the steam engine room", (1, 4), (2, 3), [3, 2, 3, -1])
    return [real[:1], real[1:12], real[12:], [long], [nested, long, *real[:3]]]


def assert_same_logits(model, directory):
    exported = relzoo.load(directory)
    for examples in make_unseen_batches():
        batch = model.featurizer.encode(examples).batch()
        with torch.no_grad():
            expected = model.eval().answer(batch).numpy()
        np.testing.assert_allclose(exported.logits(examples), expected, atol=1e-4 * abs(expected).max(), rtol=0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_onnx_logits_match_on_unseen_shapes_or_the_model_is_rejected(variant, tiny_encoder, tmp_path):
    name, options = VARIANTS[variant]
    model = build_randomized(create_tiny_model(name, tiny_encoder, **options))
    if name in NOT_TRACEABLE:
        with pytest.raises(RelzooError, match=rf"^{type(model).__name__} cannot be exported to ONNX: .*safetensors$"):
            Predictor(model).export(tmp_path, "onnx")
        assert not list(tmp_path.iterdir())
    else:
        assert_same_logits(model, Predictor(model).export(tmp_path, "onnx"))


def test_onnx_contains_frozen_word_vectors(tmp_path):
    words = sorted({word for example in Sample().examples("test") for word in example.tokens.words})
    rows = np.random.default_rng(0).normal(size=(len(words), 12))
    (vectors := tmp_path / "vectors.txt").write_text(
        "\n".join(" ".join(map(str, [w, *r])) for w, r in zip(words, rows))
    )
    model = build_randomized(create_tiny_model("fcgcn", vectors=str(vectors)))
    assert len(model.embed.words.frozen) >= len(words)
    assert_same_logits(model, Predictor(model).export(tmp_path / "export", "onnx"))


@pytest.mark.parametrize("name", ["entity-markers", "c-gcn", "span-pair"])
def test_an_int8_graph_has_integer_operators_and_close_probabilities(name, tiny_encoder, tmp_path, capfd):
    predictor = Predictor(build_randomized(create_tiny_model(name, tiny_encoder)), precision="32")
    capfd.readouterr()
    exported = relzoo.load(predictor.export(tmp_path, "onnx", quantize=True))
    assert capfd.readouterr().out == ""
    assert "MatMulInteger" in {node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node}
    for examples in make_unseen_batches():
        np.testing.assert_allclose(exported.probabilities(examples), predictor.probabilities(examples), atol=0.03)


def test_an_int8_graph_that_changes_the_probabilities_is_rejected(tmp_path):
    class OffsetCNN(CNN):
        """The offset cancels in fp32, and takes up the whole range of int8."""

        def build(self):
            super().build()
            self.register_buffer("identity", torch.eye(self.num_labels))

        def forward(self, batch):
            return 10 * ((super().forward(batch) + 500) @ self.identity - 500)

    with pytest.raises(RelzooError, match=r"int8 changes the probabilities .* without --quantize"):
        Predictor(build_randomized(OffsetCNN(vectors="random", word_size=8))).export(tmp_path, "onnx", quantize=True)
    assert not list(tmp_path.iterdir())


def test_a_branch_that_the_trace_would_freeze_is_rejected(tmp_path):
    class Branching(CNN):
        def forward(self, batch):
            return super().forward(batch) * (2 if batch.lengths.max() > 20 else 1)

    with pytest.raises(RelzooError, match="Branching cannot be exported to ONNX"):
        Predictor(build_randomized(Branching(vectors="random", word_size=8))).export(tmp_path, "onnx")


@pytest.mark.parametrize("name", relzoo.presets.list_model_names())
def test_safetensors_keep_every_model_exactly(name, tiny_encoder, tmp_path):
    model = build_randomized(create_tiny_model(name, tiny_encoder))
    expected = Predictor(model, precision="32").logits(EXAMPLES)
    predictor = Predictor(model)
    predictor.predict(EXAMPLES)  # whatever prediction prepares must stay out of the export
    exported = relzoo.load(predictor.export(tmp_path), precision="32")
    np.testing.assert_array_equal(exported.logits(EXAMPLES), expected)


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_an_export_predicts_from_the_command_line(cli, trained_run, tmp_path, format):
    def predict_record(model):
        return json.loads(cli("predict", model, "--precision=32", "--text=<e1>Rain</e1> filled the <e2>well</e2>.").out)

    for _ in range(2):  # the second replaces the first
        result = cli("export", trained_run, "--out", tmp_path, "--format", format)
        assert (result.status, result.err.splitlines()[-1]) == (0, f"Wrote {tmp_path}")
    assert {file.name for file in tmp_path.iterdir()} == {"relzoo.json", "featurizer.json", f"model.{format}"}
    expected = predict_record(trained_run)
    expected["score"] = pytest.approx(expected["score"], abs=1e-4)
    assert predict_record(tmp_path) == predict_record(tmp_path / f"model.{format}") == expected


def test_an_export_records_another_parser(cli, trained_run, tmp_path):
    assert "a directory of this machine" in cli("export", trained_run, "--out", tmp_path).err
    assert cli("export", trained_run, "--out", tmp_path, "--parser=stanza:default_fast").err == f"Wrote {tmp_path}\n"
    assert relzoo.load(tmp_path).featurizer.task.annotator.parser == "stanza:default_fast"


def test_invalid_export_source_or_output_is_rejected(cli, trained_run, tmp_path):
    graph_export = Predictor(build_randomized(create_tiny_model("cnn"))).export(tmp_path / "onnx", "onnx")
    for argv, message in [
        (["export", trained_run, "--out", trained_run], "already contains best.ckpt"),
        (["export", trained_run, "--out", graph_export], "already contains model.onnx"),
        (["export", trained_run, "--out", graph_export / "model.onnx"], "model.onnx"),
        (["export", graph_export, "--out", tmp_path / "again"], "Start from the checkpoint"),
        (["test", "--ckpt_path", graph_export], "only predicts"),
    ]:
        result = cli(*argv)
        [error] = result.err.splitlines()
        assert result.status == 1
        assert message in error
