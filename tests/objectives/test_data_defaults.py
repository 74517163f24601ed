"""The defaults for annotated data: type prior, type dropout, candidate filter, sampling, threshold and baseline."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from models.zoo import QUIET, RELATED_TYPE_PAIRS, build_randomized, create_tiny_model, make_typed_examples
from pytorch_lightning import Trainer, seed_everything

import relzoo
from relzoo import Predictor, formats
from relzoo.data import Files, RelationDataModule, Sample
from relzoo.errors import DataError, OptionError
from relzoo.features import PAD
from relzoo.scoring import Scorer

pytestmark = pytest.mark.filterwarnings("ignore:.*LeafSpec")

TRAIN, VAL, TEST = make_typed_examples(40), make_typed_examples(5, 40), make_typed_examples(5, 45)
DEFAULTS = {"use_types": True, "filter_candidates": True, "fit_threshold": True}


class MemoryData(RelationDataModule):
    negative = "none"

    def __init__(self, **kwargs):
        super().__init__(**{"batch_size": 16} | kwargs)
        self.splits, self.skipped_labels = {"train": TRAIN, "val": VAL, "test": TEST}, []

    def read(self, split):
        return self.splits[split]

    def get_skipped_labels(self, split):
        return self.skipped_labels

    def default_vectors(self):
        return "random"


def remove_types(examples):
    return [replace(e, subject=e.subject._replace(type=None), object=e.object._replace(type=None)) for e in examples]


def create_trainer(**options):
    return Trainer(accelerator="cpu", num_sanity_val_steps=0, **QUIET, **options)


def fit_model(data, model=None, **options):
    seed_everything(0, verbose=False)
    model = model or create_tiny_model("cnn", lr=0.02, rdrop=0)
    (trainer := create_trainer(**options or {"max_steps": 1})).fit(model, data)
    return model, trainer


def build_typed_model(**task):
    return build_randomized(create_tiny_model("cnn"), TRAIN, negative="none", **task)


@pytest.fixture(scope="module")
def trained_model():
    return fit_model(MemoryData(**DEFAULTS), max_epochs=20)[0]


def test_files_enables_the_defaults_and_sample_does_not():
    assert all(Files().hparams[name] for name in (*DEFAULTS, "negative_ratio"))
    assert not any(Sample().hparams[name] for name in (*DEFAULTS, "negative_ratio"))


def test_the_type_prior_is_the_smoothed_log_ratio_of_label_frequencies():
    model, [example, *_] = build_typed_model(use_types=True), TRAIN
    batch = model.featurizer.encode([example, *remove_types([example])]).batch()
    typed, untyped = model.objective.decode(torch.zeros(2, 3), batch).tolist()
    assert model.vocab.labels == ["lives_in", "none", "works_for"] and example.label == "works_for"
    overall = 41 / 243  # 40 of 240 examples, plus one for each label
    assert typed == pytest.approx([math.log(2 / 42)] * 2 + [math.log((40 + 2 * overall) / 42 / overall)], abs=1e-5)
    assert untyped == pytest.approx([0] * 3, abs=1e-6)


def test_type_dropout_hides_its_fraction_and_every_non_candidate():
    model = build_typed_model(**DEFAULTS)
    batch = model.featurizer.encode(TRAIN * 20).batch()
    is_hidden = (model.hide_words(batch).entity_types == PAD).float()
    assert torch.equal(*is_hidden.T) and is_hidden[batch.is_candidate == 0].all()
    assert is_hidden[batch.is_candidate == 1].mean() == pytest.approx(model.hparams.type_dropout, abs=0.03)


def test_input_without_types_gets_the_right_labels(trained_model):
    for examples in (TEST, remove_types(TEST)):
        assert [p.label for p in Predictor(trained_model).predict(examples)] == [example.label for example in TEST]


def test_a_type_pair_that_is_never_related_gets_the_negative_label():
    model = build_typed_model(filter_candidates=True)
    model.classify[-1].bias.data[model.negative_index] = -50
    typed, untyped = (Predictor(model).predict(examples) for examples in (TEST, remove_types(TEST)))
    assert [p.label != "none" for p in typed] == [(e.subject.type, e.object.type) in RELATED_TYPE_PAIRS for e in TEST]
    assert "none" not in {prediction.label for prediction in untyped}


def test_filtered_and_skipped_relations_are_misses(trained_model):
    data = MemoryData()
    data.splits["test"] = [replace(e, label="lives_in") if e.subject.type == "ORG" else e for e in TEST]
    data.skipped_labels = ["works_for"] * 20 + ["none"]
    [scores] = create_trainer().test(trained_model, data, verbose=False)
    assert (scores["test_precision"], scores["test_recall"]) == pytest.approx((100, 100 * 10 / (10 + 10 + 20)))
    assert 0 < scores["test_loss"] < 5


def test_the_baseline_is_the_better_of_two_and_is_not_computed_during_fit():
    model, trainer = fit_model(data := MemoryData(), max_epochs=1)
    assert "baseline" not in model.evaluation.report
    data.skipped_labels = ["works_for"] * 10
    trainer.test(model, data, verbose=False)
    expected = {"name": "the commonest relation for each type pair", "f1": pytest.approx(100 * 2 / 3)}
    assert model.evaluation.report["baseline"] == expected

    data = MemoryData()
    data.negative, data.splits = None, {split: remove_types(examples) for split, examples in data.splits.items()}
    model, trainer = fit_model(data)
    trainer.test(model, data, verbose=False)
    assert model.evaluation.report["baseline"] == {"name": "the majority label", "f1": pytest.approx(100 * 4 / 6)}


@pytest.mark.parametrize(
    ("options", "negative_count"),
    [({}, 160), ({"negative_ratio": 0.5}, 40), ({"negative_ratio": 9}, 160), ({"filter_candidates": True}, 24)],
)
def test_each_epoch_has_every_positive_and_a_new_sample_of_negatives(options, negative_count):
    fit_model(data := MemoryData(**options))
    batches, samples = data.train_dataloader(), set()
    for epoch in range(3):
        batches.set_epoch(epoch)
        samples.add(rows := frozenset(np.concatenate(batches.get_rows())))
        assert Counter(TRAIN[row].label for row in rows) == {"lives_in": 40, "works_for": 40, "none": negative_count}
        assert len(batches) == math.ceil(len(rows) / 16)
    assert len(samples) == (1 if negative_count == 160 else 3)
    assert sum(map(len, data.val_dataloader())) == len(VAL)


@pytest.mark.parametrize("margin", [-2.0, 2.0])
def test_the_threshold_separates_validation_examples_and_is_idempotent(margin):
    model = build_typed_model(fit_threshold=True)
    logits = torch.tensor([[-9, 0, margin + 1], [-9, 0, margin - 1]])
    gold, scorer = np.array([2, 1]), Scorer(model.vocab.labels, "none")
    adjusted = model.objective.fit_threshold(logits, gold, scorer)
    threshold = model.objective.threshold.item()
    assert abs(threshold - margin) < 1 and adjusted.argmax(1).tolist() == [2, 1]
    assert torch.equal(model.objective.decode(logits, model.featurizer.encode(TEST[:2]).batch()), adjusted)
    assert torch.equal(model.objective.fit_threshold(adjusted, gold, scorer), adjusted)
    assert model.objective.threshold == threshold


def test_the_threshold_is_fitted_only_in_fit_and_is_stored(tmp_path):
    """After one epoch at a low learning rate, the negative label still wins, so a negative threshold raises F1."""
    for name, examples in (("train", TRAIN), ("val", VAL)):
        formats.write(remove_types(examples), tmp_path / f"{name}.jsonl")
    options = {f"data.{name}": tmp_path / f"{name}.jsonl" for name in ("train", "val")}
    options |= {"model.vectors": "random", "model.word_size": 12, "model.filters": 12, "trainer.max_epochs": 1}
    result = relzoo.train("cnn/files", options | {"data.batch_size": 8}, output_directory=tmp_path / "run")
    predictor = relzoo.load(result.checkpoint_path, precision="32")
    objective, expected = predictor.model.objective, predictor.logits(VAL)
    assert objective.threshold < 0 < result.val_f1
    assert relzoo.training.evaluate(result.checkpoint_path, "val").f1 == pytest.approx(result.val_f1, abs=1e-3)
    for format in ("safetensors", "onnx"):
        exported = relzoo.load(predictor.export(tmp_path / format, format), precision="32")
        assert np.allclose(exported.logits(VAL), expected, atol=2e-3)

    objective.threshold.fill_(4)
    for evaluate in (create_trainer().validate, create_trainer().test):
        evaluate(predictor.model, MemoryData(fit_threshold=True), verbose=False)
        assert objective.threshold == 4 and predictor.model.evaluation.report["f1"] == 0


@pytest.mark.parametrize("format", ["safetensors", "onnx"])
def test_an_export_keeps_the_type_prior_and_the_candidate_filter(format, trained_model, tmp_path):
    predictor, examples = Predictor(trained_model, precision="32"), [*TEST, *remove_types(TEST)]
    exported = relzoo.load(predictor.export(tmp_path / "export", format), precision="32")
    assert np.allclose(exported.logits(examples), predictor.logits(examples), atol=2e-3)


def test_a_rare_unknown_type_is_logged_and_a_frequent_one_is_rejected(trained_model, caplog):
    data = MemoryData()
    unknown = [replace(e, subject=e.subject._replace(type="PER")) for e in TEST]
    data.splits |= {"val": [*VAL, unknown[0]], "test": unknown}
    create_trainer().validate(trained_model, data, verbose=False)
    assert "PER (1 of 62 entities)" in caplog.text
    with pytest.raises(DataError, match="PER; expected CITY, ORG, PERSON"):
        create_trainer().test(trained_model, data, verbose=False)


@pytest.mark.parametrize("data_class", [MemoryData, Sample])
def test_refit_and_folds_use_the_training_and_validation_splits(data_class):
    pool = [*data_class().examples("train"), *data_class().examples("val")]
    model, trainer = fit_model(data := data_class(refit=True), max_epochs=1)
    assert data.examples("train") == pool and model.evaluation is None and "val_f1" not in trainer.callback_metrics
    with pytest.raises(OptionError, match="none is left to validate on"):
        data.examples("val")

    folds = [data_class(folds=3, fold=index) for index in range(3)]
    assert sorted(e.text for data in folds for e in data.examples("val")) == sorted(e.text for e in pool)
    for data in folds:
        train, val = data.examples("train"), data.examples("val")
        assert len(train) + len(val) == len(pool) and {e.text for e in train}.isdisjoint(e.text for e in val)
    assert len(fit_model(data, max_epochs=1)[0].evaluation.predictions) == len(val)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 3, "refit": True}, "cannot be combined"),
        ({"fold": 1}, "--data.folds, which is not set"),
        ({"folds": 3, "fold": 3}, "--data.fold must be from 0 to 2"),
        ({"negative_ratio": 0}, "--data.negative_ratio must be positive"),
    ],
)
def test_invalid_split_and_sampling_options_are_rejected(options, message):
    with pytest.raises(OptionError, match=message):
        MemoryData(**options).examples("train")


@pytest.mark.parametrize("source", ["typed", "untyped"])
@pytest.mark.parametrize("target", ["typed", "untyped", "types unused", "new type"])
def test_fine_tuning_takes_its_entity_types_from_the_new_data(source, target, tmp_path):
    def create_data(case):
        data = MemoryData(use_types=case != "types unused", filter_candidates=case != "types unused")
        if case == "untyped":
            data.splits = {split: remove_types(examples) for split, examples in data.splits.items()}
        elif case == "new type":
            data.splits["train"] = [*TRAIN, replace(TRAIN[0], object=TRAIN[0].object._replace(type="BAND"))]
        return data

    model, _ = fit_model(create_data(source), max_epochs=1)
    before = [Predictor(model).logits(examples) for examples in (remove_types(TEST), TEST)]
    model.relabel()
    model.hparams.lr = 0
    _, trainer = fit_model(create_data(target), model)
    trainer.save_checkpoint(tmp_path / "model.ckpt")
    predictor = relzoo.load(tmp_path / "model.ckpt")
    after = [predictor.logits(examples) for examples in (remove_types(TEST), TEST)]
    assert np.allclose(after[0], before[0], atol=1e-5)
    assert np.allclose(*after) == (target in ("untyped", "types unused"))
    if source == "typed" and target in ("typed", "new type"):  # the known types keep their embeddings
        assert np.allclose(after[1], before[1], atol=0.05)
