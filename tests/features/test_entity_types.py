"""Entity types reach the model, or their absence is an error."""

import json
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from models.zoo import EXAMPLES, build_randomized, create_tiny_model, make_typed_examples

import relzoo
from relzoo import Example, Predictor, presets
from relzoo.errors import DataError
from relzoo.features import PAD
from relzoo.schema import LabelSchema
from relzoo.testing import compute_logits

CASES = Path(__file__).parents[1] / "cases/defaults"
TEXT = "<e1>X0</e1> of <e2>M0</e2> was mentioned."


def set_types(example, subject_type, object_type):
    subject, object = example.subject._replace(type=subject_type), example.object._replace(type=object_type)
    return replace(example, subject=subject, object=object)


def train_on_types(preset, directory, **options):
    """In this file, only the object's type determines the label."""
    options |= {"data.train": CASES / "types-train.csv", "data.batch_size": 16, "trainer.max_epochs": 5}
    relzoo.train(preset, options, output_directory=directory)


@pytest.fixture(scope="module", params=[True, False], ids=["masked", "unmasked"])
def run_directory(request, build_shared_directory):
    options = {"model.vectors": "random", "model.word_size": 12, "model.filters": 12, "model.lr": 0.02}
    options["data.mask_entities"] = request.param
    return build_shared_directory(f"types-{request.param}", lambda path: train_on_types("cnn/files", path, **options))


@pytest.mark.parametrize("name", ["types-test.csv", "types-test-lower.csv"])
def test_the_case_of_a_type_does_not_change_the_score(name, run_directory, cli, tmp_path):
    options = [f"--data.test={CASES / name}", f"--trainer.default_root_dir={tmp_path}"]
    assert cli("test", f"--ckpt_path={run_directory / 'best.ckpt'}", *options).status == 0
    [report_path] = tmp_path.glob("test*.json")
    assert json.loads(report_path.read_text(encoding="utf-8"))["f1"] == 100
    records = map(json.loads, cli("predict", run_directory, CASES / name).out.splitlines())
    assert [record["label"] for record in records] == [example.label for example in relzoo.read(CASES / name)]


def test_an_unknown_type_is_rejected(run_directory, cli, tmp_path):
    text = (CASES / "types-test.csv").read_text(encoding="utf-8")
    (path := tmp_path / "unknown.csv").write_text(text.replace("PERSON", "PER"), encoding="utf-8")
    test = cli("test", f"--ckpt_path={run_directory / 'best.ckpt'}", f"--data.test={path}")
    for result in (test, cli("predict", run_directory, path)):
        assert result.status != 0 and "PER" in result.err and "CITY, ORG, PERSON" in result.err
    with pytest.raises(DataError, match="entity type 'PER'"):
        relzoo.load(run_directory).predict(set_types(Example.from_tagged(TEXT), "PER", "ORG"))


def test_the_types_of_a_dict_are_read(run_directory):
    records = [{"text": TEXT, "subject_type": "person", "object_type": name} for name in ("ORG", "CITY")]
    assert [prediction.label for prediction in relzoo.load(run_directory).predict(records)] == ["works_for", "lives_in"]


def test_input_without_types_is_rejected_only_if_they_are_masks(run_directory):
    predictor = relzoo.load(run_directory)
    if predictor.featurizer.task.mask_entities:
        with pytest.raises(DataError, match="no entity types"):
            predictor.predict(TEXT)
    else:
        assert predictor.predict(TEXT)[0].score < 0.9  # the text does not determine the label


def test_typed_markers_read_the_types_of_files(tiny_encoder, tmp_path):
    train_on_types("typed-markers/files", tmp_path, **{"model.encoder": tiny_encoder, "data.use_types": False})
    featurizer, example = relzoo.load(tmp_path).featurizer, Example.from_tagged(TEXT)
    typed_length = featurizer.encode([set_types(example, "PERSON", "ORG")]).batch().lengths.item()
    untyped_model = presets.create_model("typed-markers", dataset="files", encoder=tiny_encoder)
    untyped_featurizer = build_randomized(untyped_model, [set_types(e, None, None) for e in EXAMPLES]).featurizer
    assert typed_length == untyped_featurizer.encode([example]).batch().lengths.item() + len("*T*^T^")


def test_logistic_with_type_features_rejects_input_without_types():
    predictor = Predictor(build_randomized(create_tiny_model("logistic")))
    with pytest.raises(DataError, match="no entity types"):
        predictor.predict(set_types(EXAMPLES[0], None, None))


def test_logistic_with_the_type_prior_has_no_type_features():
    model = build_randomized(create_tiny_model("logistic"), use_types=True)
    assert torch.equal(*(compute_logits(model, [e]) for e in (EXAMPLES[0], set_types(EXAMPLES[0], None, None))))


def test_a_model_that_reads_no_types_accepts_any():
    predictor = Predictor(build_randomized(create_tiny_model("cnn")))
    assert len({predictor.predict(set_types(EXAMPLES[0], name, name))[0].score for name in ("THING", "X", None)}) == 1


def test_the_type_embedding_is_added_to_each_entity_by_role():
    [example, *_] = examples = make_typed_examples(2)
    model = build_randomized(create_tiny_model("cnn"), examples, negative="none", use_types=True).eval()
    model.embed.entity_types.weight.data[PAD] = 0
    pairs = [(None, None), ("ORG", None), ("ORG", "ORG"), ("RARE", None)]
    batch = model.featurizer.encode([set_types(example, *pair) for pair in pairs]).batch()
    untyped, subject_typed, both_typed, unknown = model.embed(batch).detach()
    assert torch.equal((subject_typed != untyped).any(1), batch.subject[0])
    assert torch.equal((both_typed != subject_typed).any(1), batch.object[0])
    assert not np.allclose((both_typed - untyped)[batch.subject[0]], (both_typed - untyped)[batch.object[0]])
    assert torch.equal(unknown, untyped)


@pytest.mark.parametrize("stored_form, input_form", [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_type_matches_the_stored_one_in_another_unicode_form(stored_form, input_form):
    stored_type, input_type = (unicodedata.normalize(form, "Société") for form in (stored_form, input_form))
    [example] = LabelSchema(["r"], type_pairs=[(stored_type, stored_type)]).normalize_types(
        [set_types(EXAMPLES[0], input_type, input_type)]
    )
    assert example.subject.type == example.object.type == stored_type
