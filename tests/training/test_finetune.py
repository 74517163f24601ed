"""Starting from a trained model with a new label set."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import relzoo
from relzoo import formats
from relzoo.data.sample import SAMPLE_DIRECTORY
from relzoo.features import Task
from relzoo.presets import create_model, list_model_names

TRAIN = relzoo.read(SAMPLE_DIRECTORY / "train.jsonl")
LABELS = sorted({example.label for example in TRAIN})


def build_model(model, examples, labels, negative="Other"):
    model.featurizer.fit(examples, Task(labels, negative))
    model.configure_model()
    return model


def compute_logits(model, examples):
    with torch.no_grad():
        return model.eval()(model.featurizer.encode(examples).batch())


@pytest.mark.parametrize("name", [name for name in list_model_names() if name != "cr-cnn"])
def test_shared_labels_keep_their_logits_on_known_words(name, tiny_encoder):
    options = {"encoder": tiny_encoder} if create_model(name).hparams.encoder else {"word_size": 12}
    options |= {"buckets": 64} if name in ("svm", "logistic") else {}
    model = build_model(create_model(name, dataset="sample", **options), TRAIN[:40], LABELS)
    for weight in model.parameters():  # some are initialized to zero
        weight.data += 0.02 * torch.randn_like(weight)
    expected, word_count = compute_logits(model, TRAIN[:8]), len(model.vocab.words)
    old_labels = model.vocab.labels
    model.relabel()
    new_labels = ["new" if label == "Other" else label for label in reversed(old_labels)]  # the same count
    build_model(model, TRAIN[40:], new_labels, negative="new")
    actual = compute_logits(model, TRAIN[:8])
    for index, label in enumerate(model.vocab.labels):
        old_logits = expected[:, old_labels.index("Other" if label == "new" else label)]
        assert torch.allclose(actual[:, index], old_logits, atol=1e-5) == (label != "new"), label
    assert len(model.vocab.words) > word_count or "encoder" in options


def test_finetuning_takes_new_labels_and_options(trained_run, cli, tmp_path):
    coarse = [replace(example, label=example.label.partition("-")[0]) for example in TRAIN]
    formats.write(coarse, tmp_path / "coarse.jsonl", "jsonl")
    options = ["--data=files", f"--data.train={tmp_path / 'coarse.jsonl'}", "--trainer.max_epochs=1", "--model.lr=1e-5"]
    assert cli("fit", "--finetune", trained_run, *options, f"--trainer.default_root_dir={tmp_path / 'run'}").status == 0
    old, new = relzoo.load(trained_run), relzoo.load(tmp_path / "run")
    assert new.labels == sorted({example.label for example in coarse})
    assert new.model.hparams.lr == 1e-5
    weights = [p.model.encode.forwards.weight_ih_l0.detach().cpu().numpy() for p in (old, new)]
    assert 0 < np.abs(weights[0] - weights[1]).max() < 1e-3
