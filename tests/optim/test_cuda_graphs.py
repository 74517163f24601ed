"""What CUDA graphs require of a training step is checked on any machine. The capture itself needs a GPU."""

import copy
import random

import numpy as np
import pytest
import pytorch_lightning as pl
import torch

import relzoo
from relzoo.data import Sample
from relzoo.features.static_shapes import DeviceDataset
from relzoo.models import FCGCN
from relzoo.presets import create_model, list_models

RECURSIVE_MODELS = {"mv-rnn", "tree-lstm"}  # their order of computation depends on each tree
WORD_MODELS = [info.name for info in list_models() if info.family not in ("transformer", "span")]
CAPTURABLE_MODELS = sorted(set(WORD_MODELS) - RECURSIVE_MODELS)
ROWS = np.array([3, 0, 17, 8, 21])
requires_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no GPU")


def make_options(name):
    """Small layers and no dropout, so that two runs are comparable."""
    hparams = create_model(name, dataset="sample").hparams
    sizes = {key: 12 for key, value in hparams.items() if key.endswith(("_size", "filters")) and value}
    return sizes | {key: 0.0 for key in hparams if key.endswith("dropout")}


def build_model_and_dataset(name, **options):
    data, model = Sample(), create_model(name, dataset="sample", **make_options(name) | options)
    examples = data.examples("train")[:40]
    model.featurizer.fit(examples, data.task())
    model.configure_model()
    return model, model.featurizer.encode(examples)


def gather_static_batch(dataset, device, extra_length=0):
    device_dataset = DeviceDataset(dataset, torch.device(device))
    size, *lengths = device_dataset.get_shape(ROWS)
    return device_dataset.gather_batch(torch.from_numpy(ROWS).to(device), (size, *(n + extra_length for n in lengths)))


@pytest.mark.parametrize("name", CAPTURABLE_MODELS)
def test_static_padding_changes_no_loss_or_gradient(name):
    model, dataset = build_model_and_dataset(name)
    results = []
    for batch in (dataset.batch(ROWS), gather_static_batch(dataset, "cpu", extra_length=5)):
        values = model.compute_loss(batch)[1]
        results.append([values, *torch.autograd.grad(values[-1], [p for p in model.parameters() if p.requires_grad])])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("name", CAPTURABLE_MODELS)
def test_static_step_reads_no_tensor_value(name):
    """Tensors on the meta device have no values, so reading one, which would break a graph, raises."""
    model, dataset = build_model_and_dataset(name, word_dropout=0.1, rdrop=1.0)
    loss = model.to("meta").compute_loss(gather_static_batch(dataset, "meta"))[1][-1]
    assert loss.is_meta and loss.requires_grad


@pytest.mark.parametrize("name", sorted(RECURSIVE_MODELS))
def test_step_that_depends_on_the_host_batch_rejects_a_static_batch(name):
    model, dataset = build_model_and_dataset(name)
    with pytest.raises(RuntimeError, match=r"batch\.host"):
        model.compute_loss(gather_static_batch(dataset, "cpu"))


class CaptureProbe(pl.Callback):
    def on_train_epoch_end(self, trainer, pl_module):
        capture = pl_module.captured_training
        self.graph_count, self.failure = (len(capture.graphs), capture.failure) if capture else (0, None)


def fit_on_gpu(model, cuda_graphs, callbacks=(), precision="32-true"):
    pl.seed_everything(0, verbose=False)
    model, probe = copy.deepcopy(model), CaptureProbe()
    model.hparams.cuda_graphs = cuda_graphs
    options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "precision": precision}
    trainer = pl.Trainer(accelerator="cuda", devices=1, max_epochs=3, callbacks=[probe, *callbacks], **options)
    trainer.fit(model, Sample(batch_size=32))
    return probe, {name: float(trainer.callback_metrics[name]) for name in ("train_loss", "val_loss")}


def assert_matches_plain_step(model, **options):
    probe, actual = fit_on_gpu(model, True, **options)
    assert actual == pytest.approx(fit_on_gpu(model, False, **options)[1], rel=0.02)
    return probe


@requires_gpu
@pytest.mark.parametrize("name", WORD_MODELS)
def test_captured_training_matches_the_plain_step(name):
    probe = assert_matches_plain_step(create_model(name, dataset="sample", **make_options(name)))
    assert (probe.graph_count > 0) == (name in CAPTURABLE_MODELS), probe.failure


@requires_gpu
@pytest.mark.parametrize("optimizer, lr", [("sgd", 0.5), ("adadelta", 1.0), ("adam", 0.003)])
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_every_optimizer_is_captured(optimizer, lr, precision):
    model = FCGCN(**make_options("fcgcn"), optimizer=optimizer, lr=lr, schedule="linear", max_norm=1.0)
    probe = assert_matches_plain_step(model, precision=precision)
    assert probe.graph_count, probe.failure


@requires_gpu
def test_model_with_an_encoder_is_captured(tiny_encoder):
    model = FCGCN(**make_options("fcgcn"), encoder=tiny_encoder, freeze_encoder=True, reverse_pairs=True)
    probe = assert_matches_plain_step(model)
    assert probe.graph_count, probe.failure


class ReadsEpoch(FCGCN):
    def forward(self, batch):
        return super().forward(batch) * (1 + self.current_epoch)


class ReadsValue(FCGCN):
    def forward(self, batch):
        return super().forward(batch) * float(batch.lengths.min() > 0)


class DrawsRandomNumber(FCGCN):
    def forward(self, batch):
        return super().forward(batch) + random.random()


class CountsSteps(FCGCN):
    step_count = 0

    def forward(self, batch):
        self.step_count += self.training
        return super().forward(batch) * min(2, self.step_count / 10)


@requires_gpu
@pytest.mark.parametrize("model_class", [ReadsEpoch, ReadsValue, DrawsRandomNumber])
def test_step_with_python_state_runs_eagerly(model_class):
    probe = assert_matches_plain_step(model_class(**make_options("fcgcn")))
    assert probe.failure and not probe.graph_count


@requires_gpu
def test_step_that_changes_an_attribute_is_not_captured():
    assert "Python attribute" in fit_on_gpu(CountsSteps(**make_options("fcgcn")), True)[0].failure


@requires_gpu
def test_graphs_follow_a_hyperparameter_that_a_callback_changes():
    class RaiseLossWeight(pl.Callback):
        def on_train_epoch_start(self, trainer, pl_module):
            pl_module.hparams.difference_loss = 1.0 + 4 * trainer.current_epoch

    assert assert_matches_plain_step(FCGCN(**make_options("fcgcn")), callbacks=[RaiseLossWeight()]).graph_count


@requires_gpu
@pytest.mark.parametrize("accelerator", ["cuda", "cpu"])
@pytest.mark.parametrize("optimizer", ["adamw", "adadelta"])
def test_captured_run_resumes(accelerator, optimizer, tmp_path):
    options = {"trainer.max_epochs": 2, "trainer.precision": "32-true", "model.optimizer": optimizer}
    options["model.cuda_graphs"] = True
    relzoo.train("fcgcn/sample", options, output_directory=tmp_path)
    options = {"ckpt_path": tmp_path / "last.ckpt", "trainer.max_epochs": 3, "trainer.accelerator": accelerator}
    assert [row["epoch"] for row in relzoo.train(options=options).metrics] == [0, 1, 2]
