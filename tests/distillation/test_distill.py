"""Teacher targets, augmented copies, hints, calibration and quantized exports."""

import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import SAMPLE, SMALL_FCGCN
from hypothesis import given, settings
from hypothesis import strategies as st
from models.zoo import QUIET, RELATED_TYPE_PAIRS, build_randomized, create_tiny_model, make_typed_examples
from pytorch_lightning import Trainer
from safetensors.torch import load_file

import relzoo
from relzoo import Example, formats
from relzoo.data import Files, Sample
from relzoo.distillation import Lessons, calibrate, teach
from relzoo.distillation.augment import Augmenter, find_non_entity_words, replace_spans
from relzoo.distillation.step import capture_classifier_inputs
from relzoo.distillation.substitutes import find_substitutes
from relzoo.features import Vocab
from relzoo.nn import WordEmbedding
from relzoo.predictor import Predictor
from relzoo.serialization.quantization import dequantize_weights, quantize_weights

TRAIN = relzoo.read(SAMPLE / "train.jsonl")
STUDENT = ["--preset=cnn/sample", "--model.word_size=24", "--model.filters=32", "--lessons.copies=2"]


def has_hint_layer(state_dict):
    return any("predict_hints" in name for name in state_dict)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(TRAIN), st.data())
def test_an_edit_keeps_both_entities_on_their_words(example, data):
    spans = [example.subject[:2], example.object[:2]]
    changes = data.draw(
        st.dictionaries(st.sampled_from(spans + find_non_entity_words(example)), st.text("aé𝒳", min_size=1))
    )
    copy = replace_spans(example, changes)
    for before, after in zip((example.subject, example.object), (copy.subject, copy.object)):
        assert copy.text_of(after) == changes.get(before[:2], example.text_of(before))
    assert len(copy.text) - len(example.text) == sum(len(new) - (b - a) for (a, b), new in changes.items())


def test_nested_entities_are_moved_and_never_replaced():
    copy = replace_spans(Example.from_tagged("A <e1><e2>Leeds</e2> United</e1> fan"), {(0, 1): "Every", (2, 7): "York"})
    assert copy == Example.from_tagged("Every <e1><e2>Leeds</e2> United</e1> fan")


def test_copies_are_other_pairs_swaps_and_substitutions(tiny_encoder):
    examples = TRAIN[:60]
    substitutes = find_substitutes(examples, tiny_encoder)
    copies = Augmenter(examples, substitutes).generate_round(0)
    assert (
        copies
        == Augmenter(examples, substitutes).generate_round(0)
        != Augmenter(examples, substitutes).generate_round(1)
    )
    names = {example.text_of(span) for example in examples for span in (example.subject, example.object)}
    methods = {
        "pair"
        if copy.text == original.text
        else "swap"
        if {*map(copy.text_of, (copy.subject, copy.object))} <= names
        else "new"
        for copy, original in zip(copies, examples)
    }
    assert methods == {"pair", "swap", "new"}
    assert all(copy.label is None for copy in copies)


def test_targets_are_the_teachers_and_no_held_out_sentence_is_labelled(trained_run, tmp_path, monkeypatch):
    data, teacher = Sample(), relzoo.load(trained_run)
    held_out = [example.text for split in ("val", "test") for example in data.examples(split)]
    new = ["The spark caused fires.", "Old jars held honey."]
    (tmp_path / "more.txt").write_text("\n\n".join(held_out[::4] + new * 2), encoding="utf-8")
    lessons = Lessons(copies=1, unlabelled=[str(tmp_path / "more.txt")], temperature=1, gold=0.25)
    teach(data, str(trained_run), lessons)
    examples, targets = data.examples("train"), data.training_set.columns["targets"]
    assert {example.text for example in examples}.isdisjoint(held_out)
    assert {example.text for example in examples} & set(new)
    assert len({(e.text, e.subject, e.object) for e in examples}) == len(examples) > 1.5 * len(TRAIN)
    expected = teacher.probabilities(examples)
    gold = np.array([[label == example.label for label in teacher.labels] for example in TRAIN])
    expected[: len(TRAIN)] = 0.75 * expected[: len(TRAIN)] + 0.25 * gold
    assert targets == pytest.approx(expected, abs=0.03)

    monkeypatch.setattr(Predictor, "logits", None)  # the second time, every logit is in the cache
    teach(cached := Sample(), str(trained_run), lessons)
    assert cached.examples("train") == examples and np.array_equal(cached.training_set.columns["targets"], targets)
    assert data.checksum("train") == Sample().checksum("train")  # targets differ in their last bits between CPUs


def test_student_follows_its_teacher_and_resumes_with_it(trained_run, cli, tmp_path):
    """Every label is wrong, and has no weight, so whatever the student gets right came from the teacher."""
    labels = sorted({example.label for example in TRAIN})
    wrong = [replace(example, label=labels[labels.index(example.label) - 1]) for example in TRAIN]
    formats.write(wrong, tmp_path / "wrong.jsonl")
    options = [*STUDENT, "--preset=cnn/files", f"--data.train={tmp_path / 'wrong.jsonl'}", "--lessons.gold=0"]
    options += [f"--data.val={SAMPLE / 'val.jsonl'}", "--model.vectors=random", "--model.schedule=constant"]
    options += ["--model.warmup=0", "--model.lr=0.02", "--lessons.hints=1", "--data.fit_threshold=false"]
    for name, epochs in (("uninterrupted", 4), ("resumed", 2)):
        run = [f"--trainer.max_epochs={epochs}", f"--trainer.default_root_dir={tmp_path / name}"]
        assert cli("distill", trained_run, *options, *run).status == 0
    assert cli("fit", f"--ckpt_path={tmp_path / 'resumed/last.ckpt'}", "--trainer.max_epochs=4").status == 0
    uninterrupted, resumed, teacher = (
        relzoo.load(run).logits(TRAIN) for run in (tmp_path / "uninterrupted", tmp_path / "resumed", trained_run)
    )
    assert np.array_equal(uninterrupted, resumed)
    assert (uninterrupted.argmax(1) == teacher.argmax(1)).mean() > 0.4
    assert relzoo.load(tmp_path / "uninterrupted").model.calibration != 1
    assert json.loads((tmp_path / "uninterrupted/run.json").read_text())["teacher"] == str(trained_run)


def test_hints_keep_the_order_of_the_examples_and_are_cached(trained_run, monkeypatch):
    lessons, teacher = Lessons(copies=0, hints=1), relzoo.load(trained_run)
    teach(data := Sample(), str(trained_run), lessons)
    with capture_classifier_inputs(teacher.model) as inputs:
        for example in TRAIN:
            teacher.logits([example])
    states, hints = torch.cat(inputs).double(), torch.from_numpy(data.training_set.columns["hints"]).double()
    states -= states.mean(0)
    assert (hints @ torch.linalg.lstsq(hints, states, driver="gelsd").solution - states).norm() < 0.1 * states.norm()
    assert 0.1 < hints.square().mean() <= 1.01

    monkeypatch.setattr(Predictor, "outputs", None)
    teach(cached := Sample(), str(trained_run), lessons)
    assert np.array_equal(cached.training_set.columns["hints"], data.training_set.columns["hints"])


def test_a_student_learns_its_hints_and_leaves_their_layer_out_of_exports(trained_run, cli, tmp_path):
    run, tuned = tmp_path / "run", tmp_path / "tuned"
    options = ["--lessons.hints=4", "--lessons.copies=0", "--trainer.max_epochs=4", "--model.lr=0.01"]
    assert cli("distill", trained_run, *STUDENT, *options, f"--trainer.default_root_dir={run}").status == 0
    with (run / "metrics.csv").open() as file:
        losses = [float(epoch["train_hints"]) for epoch in csv.DictReader(file)]
    assert losses[-1] < 0.9 * losses[0]
    student = relzoo.load(run)
    exported = relzoo.load(student.export(tmp_path / "export"))
    assert has_hint_layer(torch.load(run / "last.ckpt")["state_dict"])
    assert not has_hint_layer(load_file(tmp_path / "export/model.safetensors"))
    assert np.array_equal(exported.logits(TRAIN), student.logits(TRAIN))
    limits = ["--data=sample", "--trainer.max_epochs=1", f"--trainer.default_root_dir={tuned}"]
    assert cli("fit", f"--finetune={run}", *limits).status == 0
    assert not has_hint_layer(torch.load(tuned / "last.ckpt")["state_dict"])
    rejected = cli(
        "distill", trained_run, "--preset=cr-cnn/sample", *options[:2], f"--trainer.default_root_dir={tuned}2"
    )
    assert "hints need linear layers named `classify`" in rejected.err


def test_calibration_lowers_the_held_out_loss_and_changes_no_label(trained_run, tmp_path):
    shutil.copy(trained_run / "best.ckpt", path := tmp_path / "best.ckpt")
    val = Sample().examples("val")
    calibrate(path, val)
    before, after = relzoo.load(trained_run), relzoo.load(relzoo.load(path).export(tmp_path / "export"))
    gold = np.arange(len(val)), [before.labels.index(example.label) for example in val]
    assert np.log(after.probabilities(val)[gold]).mean() > np.log(before.probabilities(val)[gold]).mean()
    assert [p.label for p in after.predict(val)] == [p.label for p in before.predict(val)]


def test_usage_errors_have_specific_messages(trained_run, cli, tmp_path):
    assert "name the teacher first" in cli("distill", "--preset=cnn/sample").err
    output_option = f"--trainer.default_root_dir={tmp_path}"
    assert "is for a run with a teacher" in cli("fit", *STUDENT, output_option).err
    assert (
        "--lessons.copies must be at least 0, got -1"
        in cli("distill", trained_run, *STUDENT, "--lessons.copies=-1", output_option).err
    )
    formats.write([replace(example, label=example.label[:3]) for example in TRAIN], tmp_path / "other.jsonl")
    with pytest.raises(relzoo.errors.OptionError, match="the teacher lacks the labels Cau"):
        teach(Files(tmp_path / "other.jsonl"), str(trained_run))


def test_four_bit_vectors_keep_nearly_all_their_variance():
    torch.manual_seed(0)
    model = torch.nn.Sequential(WordEmbedding(Vocab([], ["w"] * 50, 50, 10, 300)))
    model[0].frozen.normal_().mul_(torch.logspace(-2, 1, 40)[:, None])
    state = quantize_weights(model, model.state_dict())
    restored = dequantize_weights(state)
    assert sum(tensor.nbytes for tensor in state.values()) == 50 * 152
    assert not restored["0.weight"][0].any()
    errors = (restored["0.frozen"] - model[0].frozen).square().sum(1) / model[0].frozen.float().square().sum(1)
    assert errors.mean() < 0.011 and errors.max() < 0.02


def test_quantized_export_is_smaller_and_has_similar_probabilities(trained_run, cli, tmp_path):
    for name, options in (("unquantized", []), ("quantized", ["--quantize"])):
        assert cli("export", trained_run, "--out", tmp_path / name, *options).status == 0
    unquantized, quantized = (
        relzoo.load(tmp_path / name).probabilities(TRAIN) for name in ("unquantized", "quantized")
    )
    assert np.abs(unquantized - quantized).mean() < 0.01
    sizes = [(tmp_path / name / "model.safetensors").stat().st_size for name in ("unquantized", "quantized")]
    assert sizes[1] < 0.4 * sizes[0]


def test_hints_work_with_pair_reversal_and_rdrop(trained_run, cli, tmp_path):
    options = ["--preset=fcgcn/sample", *SMALL_FCGCN, "--lessons.hints=4", "--lessons.copies=0"]
    result = cli("distill", trained_run, *options, "--trainer.max_epochs=2", f"--trainer.default_root_dir={tmp_path}")
    assert result.status == 0, result.err
    hparams = relzoo.load(tmp_path).model.hparams
    assert hparams.reverse_pairs and hparams.rdrop
    with (tmp_path / "metrics.csv").open() as file:
        first, second = (float(epoch["train_hints"]) for epoch in csv.DictReader(file))
    assert 0 < second < first


def test_a_student_can_be_fitted_again_without_a_teacher(trained_run):
    teach(data := Sample(), str(trained_run), Lessons(copies=0, hints=1))
    model = create_tiny_model("cnn")
    for datamodule, expected in ((data, {"teacher", "hints"}), (Sample(), set())):
        trainer = Trainer(accelerator="cpu", max_epochs=1, limit_train_batches=1, limit_val_batches=0, **QUIET)
        trainer.fit(model, datamodule)
        assert {name.removeprefix("train_") for name in trainer.callback_metrics} & {"teacher", "hints"} == expected


@pytest.mark.parametrize("filter_candidates", [True, False])
def test_copies_follow_the_teachers_candidate_filter_and_do_not_change_the_students(filter_candidates, tmp_path):
    formats.write(train := make_typed_examples(20), path := tmp_path / "train.jsonl")
    formats.write(make_typed_examples(2, first_index=20), val_path := tmp_path / "val.jsonl")
    teacher = build_randomized(create_tiny_model("cnn"), train, negative="none", filter_candidates=filter_candidates)
    teacher.classify[-1].bias.data[teacher.negative_index] = -10  # so only the filter predicts the negative label
    teach(data := Files(path, val_path), str(Predictor(teacher).export(tmp_path / "teacher")), Lessons(copies=4))
    copies, targets = data.examples("train")[len(train) :], data.training_set.columns["targets"][len(train) :]
    is_excluded = np.array([(e.subject.type, e.object.type) not in RELATED_TYPE_PAIRS for e in copies])
    is_negative = is_excluded & filter_candidates
    assert 0 < is_excluded.sum() < len(copies) and targets.sum(1) == pytest.approx(1)
    assert [copy.label == "none" for copy in copies] == is_negative.tolist()
    assert (targets[is_negative, teacher.negative_index] == 1).all()

    student = create_tiny_model("cnn")
    Trainer(accelerator="cpu", max_steps=2, **QUIET).fit(student, data)
    assert student.featurizer.schema == teacher.featurizer.schema
