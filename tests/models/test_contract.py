import re
from fractions import Fraction

import pytest
import torch
import torch.nn.functional as F
from models.zoo import create_tiny_model
from torch import nn

from relzoo import RelationModel
from relzoo.nn import WordEmbedding, mean_pool
from relzoo.testing import check_model


def test_every_model_passes_check_model(make_model):
    check_model(make_model())


def test_an_encoder_of_another_family_passes_check_model(tiny_roberta):
    check_model(create_tiny_model("entity-markers", tiny_roberta, markers="tokens"))


class ValidModel(RelationModel):
    def __init__(self, scale=1, **kwargs):
        super().__init__(**{"word_size": 8} | kwargs)
        self.save_hyperparameters()

    def build(self):
        self.embed = WordEmbedding(self.vocab)
        self.classify = nn.Linear(2 * self.vocab.word_size, self.num_labels)

    def pool(self, x, batch):
        return [mean_pool(x, batch.subject), mean_pool(x, batch.mask)]

    def forward(self, batch):
        return self.classify(torch.cat(self.pool(self.embed(batch.words), batch), -1)) * float(self.hparams.scale)


class OneLogitTooMany(ValidModel):
    def forward(self, batch):
        return F.pad(super().forward(batch), (0, 1))


class Squeezed(ValidModel):
    def forward(self, batch):
        return super().forward(batch).squeeze()


class UnusedLayer(ValidModel):
    def build(self):
        super().build()
        self.unused = nn.Linear(2, 2)


class ZeroGradient(ValidModel):
    def pool(self, x, batch):
        return super().pool(x.detach() + 0 * x, batch)


class WrongLabels(ValidModel):
    def criterion(self, logits, labels):
        return super().criterion(logits, labels.roll(1))


class DropoutAlwaysOn(ValidModel):
    def pool(self, x, batch):
        return super().pool(F.dropout(x, 0.1), batch)


class BatchMeanSubtracted(ValidModel):
    def pool(self, x, batch):
        return [values - values.mean(0) for values in super().pool(x, batch)]


class MeanOverPadding(ValidModel):
    def pool(self, x, batch):
        return [mean_pool(x, batch.subject), x.mean(1)]


class Symmetric(ValidModel):
    def pool(self, x, batch):
        return [mean_pool(x, batch.subject | batch.object), mean_pool(x, batch.mask)]


class TreeUnread(ValidModel):
    needs = frozenset({"tree"})


class PathUnread(ValidModel):
    needs = frozenset({"path"})


class UnsavedTensor(ValidModel):
    def build(self):
        super().build()
        self.offset = 0.1 * torch.randn(self.num_labels)

    def forward(self, batch):
        return super().forward(batch) + self.offset


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (OneLogitTooMany(), ["shape"]),
        (Squeezed(), ["shape"]),
        (UnusedLayer(), ["gradients"]),
        (ZeroGradient(), ["gradients"]),
        (WrongLabels(), ["overfit"]),
        (DropoutAlwaysOn(), ["repeat", "reload"]),
        (BatchMeanSubtracted(), ["neighbours"]),
        (MeanOverPadding(), ["padding"]),
        (Symmetric(), ["direction"]),
        (TreeUnread(), ["tree"]),
        (PathUnread(), ["tree"]),
        (UnsavedTensor(), ["reload"]),
        (ValidModel(scale=Fraction(1, 2)), ["reload"]),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, ValidModel) else value[0],
)
def test_a_broken_model_fails_only_the_expected_checks(model, expected):
    with pytest.raises(AssertionError, match=type(model).__name__) as error:
        check_model(model)
    assert re.findall(r"^- (\w+):", str(error.value), re.MULTILINE) == expected


def test_a_parameter_without_a_gradient_is_named():
    with pytest.raises(AssertionError, match=r"none reaches unused\.weight, unused\.bias\."):
        check_model(UnusedLayer())


def test_checking_reads_no_vectors_and_has_no_side_effect(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model, state = ValidModel(vectors="no-such-file.txt"), torch.get_rng_state()
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        check_model(model)
    assert not model.featurizer.fitted and model.hparams.vectors == "no-such-file.txt"
    assert torch.equal(torch.get_rng_state(), state)
    assert not list(tmp_path.iterdir()) and capfd.readouterr() == ("", "")
