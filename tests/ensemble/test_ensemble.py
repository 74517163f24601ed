"""`relzoo ensemble`: the mean of its members' probabilities, as a model for any command."""

import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import SAMPLE
from models.zoo import EXAMPLES, build_randomized, create_tiny_model

import relzoo
from relzoo import Predictor, RelzooError
from relzoo.ensemble import write_ensemble
from relzoo.features import Task
from relzoo.schema import swap_roles
from relzoo.text.annotate import Annotator
from relzoo.text.parser_base import Parser

TAGGED = "The <e1>fire</e1> came from a <e2>spark</e2>."
INPUTS = [*EXAMPLES, *map(swap_roles, EXAMPLES)]


def export_member(directory, name, encoder=None, options=None, **task):
    return Predictor(build_randomized(create_tiny_model(name, encoder, **options or {}), **task)).export(directory)


def compute_probabilities(source, examples=INPUTS):
    predictor = relzoo.load(source, precision="32")
    return predictor.probabilities(examples)[:, np.argsort(predictor.labels)]


@pytest.fixture(scope="module")
def members(tmp_path_factory, tiny_encoder):
    """Models that differ in their inputs, label order and calibration."""
    directory = tmp_path_factory.mktemp("members")
    model = create_tiny_model("blstm", feature_size=0, context_words=1, word_projection=6)
    model.featurizer.fit(EXAMPLES, Task(sorted({example.label for example in EXAMPLES}, reverse=True), "Other"))
    model.configure_model()
    model.hparams.calibration = 0.5
    return [
        export_member(directory / "fcgcn", "fcgcn", use_types=True),
        export_member(directory / "bert", "r-bert", tiny_encoder),
        export_member(directory / "logistic", "logistic"),
        Predictor(model).export(directory / "blstm"),
    ]


@pytest.fixture(scope="module")
def ensemble(members, tmp_path_factory):
    return write_ensemble(members, tmp_path_factory.mktemp("ensemble"))


def test_probabilities_are_the_mean_of_the_members(members, ensemble):
    expected = np.mean(list(map(compute_probabilities, members)), 0)
    np.testing.assert_allclose(compute_probabilities(ensemble), expected, atol=1e-5)


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_an_ensemble_can_be_exported(ensemble, tmp_path, format):
    exported = relzoo.load(ensemble).export(tmp_path, format)
    np.testing.assert_allclose(compute_probabilities(exported), compute_probabilities(ensemble), atol=1e-4)


def test_a_member_that_is_an_ensemble_contributes_its_members(members, ensemble, tmp_path):
    expected = (4 * compute_probabilities(ensemble) + compute_probabilities(members[0])) / 5
    actual = compute_probabilities(write_ensemble([ensemble, members[0]], tmp_path))
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_commands_open_an_ensemble_after_its_members_are_deleted(cli, trained_run, tmp_path, monkeypatch):
    runs = [shutil.copytree(trained_run, tmp_path / name) for name in ("a", "b")]
    directory = tmp_path / "ensemble"
    assert cli("ensemble", *runs, "--out", directory).status == 0
    for run in runs:
        shutil.rmtree(run)
    result = cli("test", "--ckpt_path", directory / "best.ckpt")
    assert result.status == 0, result.err
    actual, expected = (json.loads((path / "test.json").read_text()) for path in (directory, trained_run))
    assert actual["confusion"] == expected["confusion"]
    assert cli("validate", "--ckpt_path", directory).status == 0
    assert cli("explain", directory, "--text", TAGGED, "--out", tmp_path / "page.html").status == 0
    assert cli("extract", directory, "--text", "The fire came from a spark.").status == 0
    assert "cannot be fine-tuned" in cli("fit", "--finetune", directory, "--data=sample").err

    parse, parsed_sentences = Parser.parse, []
    monkeypatch.setattr(Parser, "parse", lambda self, rows: parsed_sentences.extend(rows) or parse(self, rows))
    actual, expected = (relzoo.load(path, precision="32").predict(TAGGED)[0] for path in (directory, trained_run))
    assert (actual.label, actual.score) == (expected.label, pytest.approx(expected.score, abs=1e-5))
    assert len(parsed_sentences) == 2  # once for the ensemble, and once for the single model


def test_members_with_different_splits_record_no_dataset(cli, trained_run, tmp_path):
    export = relzoo.load(trained_run).export(tmp_path / "export")
    path = write_ensemble([trained_run, export], tmp_path / "ensemble")
    result = cli("validate", "--ckpt_path", path)
    assert result.status != 0
    assert "a dataset" in result.err
    assert cli("test", "--ckpt_path", path, "--data=files", f"--data.test={SAMPLE / 'test.jsonl'}").status == 0


def test_types_are_required_if_one_member_needs_them(members, tmp_path):
    masked = export_member(tmp_path / "masked", "cnn", mask_entities=True)
    predictor = relzoo.load(write_ensemble([members[3], masked], tmp_path / "ensemble"))
    with pytest.raises(RelzooError, match="has no entity types"):
        predictor.predict(TAGGED)
    with pytest.raises(RelzooError, match="'PLANET'; expected one of THING"):
        predictor.predict(replace(EXAMPLES[0], subject=EXAMPLES[0].subject._replace(type="PLANET")))


def test_incompatible_arguments_are_rejected(cli, members, tiny_encoder, tmp_path):
    span_pair = export_member(tmp_path / "span", "span-pair", tiny_encoder)
    other_parser = export_member(tmp_path / "gcn", "gcn", annotator=Annotator("spacy:en_core_web_lg"))
    onnx = relzoo.load(members[3]).export(tmp_path / "onnx", "onnx")
    for sources, output_directory, message in [
        (members[:1], tmp_path / "new", "at least two"),
        ([members[0], "semeval-small"], tmp_path / "new", "same labels"),
        ([members[0], other_parser], tmp_path / "new", "Select one with --parser"),
        ([members[0], onnx], tmp_path / "new", "ONNX export"),
        ([members[0], span_pair], tmp_path / "new", "finds entities"),
        (members, members[0], "is not empty"),
    ]:
        result = cli("ensemble", *sources, "--out", output_directory)
        assert (result.status, len(result.err.splitlines())) == (1, 1)
        assert message in result.err
    assert not (tmp_path / "new").exists()
    assert cli("ensemble", members[0], other_parser, "--parser=stanza", "--out", tmp_path / "new").status == 0


def test_a_members_class_is_imported_only_on_request(cli, ensemble, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "custom_member.py").write_text("import relzoo.models\nclass Net(relzoo.models.FCGCN): ...")
    checkpoint = torch.load(ensemble, weights_only=True)
    state = checkpoint["state_dict"]
    state["_extra_state"] = state["_extra_state"].replace("relzoo.models.FCGCN", "custom_member.Net")
    torch.save(checkpoint, "edited.ckpt")
    relzoo.formats.write(EXAMPLES, "examples.jsonl", "jsonl")
    assert "pass --model custom_member.Net" in cli("predict", "edited.ckpt", "examples.jsonl").err
    assert "custom_member" not in sys.modules
    result = cli("predict", "edited.ckpt", "examples.jsonl", "--model=custom_member.Net")
    sys.modules.pop("custom_member")
    assert result.out == cli("predict", ensemble, "examples.jsonl").out != ""
