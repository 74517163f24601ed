"""A training step never waits for its device. `make test-gpu` runs the checks that need a real GPU."""

import math
import subprocess
import sys

import pytest
import pytorch_lightning as pl
import torch

import relzoo
from relzoo.cli import main
from relzoo.data import Sample
from relzoo.presets import create_model, list_models

NAMES = [model.name for model in list_models() if model.family != "transformer"]
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="this machine has no GPU")


def model_and_batch(name):
    data, model = Sample(), create_model(name, dataset="sample", word_size=12, word_dropout=0.1, rdrop=1.0)
    examples = data.examples("train")[:8]
    model.featurizer.fit(examples, data.task())
    model.configure_model()
    return model, model.featurizer.encode(examples).batch()


def assert_same_on_both(source):
    examples = Sample().examples("test")
    on_gpu, on_cpu = (relzoo.load(source, device=d, precision="32") for d in ("cuda", "cpu"))
    assert on_gpu.logits(examples) == pytest.approx(on_cpu.logits(examples), abs=1e-2)


@pytest.mark.parametrize("name", NAMES)
def test_a_step_reads_no_value_from_the_device(name):
    """Tensors on the meta device have shapes and no values, so whatever would wait for a GPU raises."""
    model, batch = model_and_batch(name)
    loss = sum(model.to("meta").losses(batch.to("meta")).values())
    assert loss.is_meta and loss.requires_grad


@gpu
@pytest.mark.parametrize("name", NAMES)
def test_gpu_agrees_with_the_cpu_and_never_synchronises(name):
    model, batch = model_and_batch(name)
    expected, batch = model.eval()(batch), batch.to("cuda")
    torch.testing.assert_close(model.cuda()(batch).cpu(), expected, atol=1e-2, rtol=1e-2)
    torch.cuda.set_sync_debug_mode("error")
    try:
        sum(model.train().losses(batch).values()).backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not any(weight.grad.is_sparse for weight in model.parameters() if weight.grad is not None)


@gpu
@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
def test_gpu_trains_a_model_that_predicts_on_the_cpu(precision, tmp_path):
    trainer = pl.Trainer(accelerator="cuda", devices=1, precision=precision, max_epochs=2, default_root_dir=tmp_path)
    trainer.fit(create_model("entity-pair-gru", dataset="sample"), Sample())
    assert math.isfinite(trainer.callback_metrics["train_loss"])
    trainer.save_checkpoint(tmp_path / "model.ckpt")
    assert_same_on_both(tmp_path / "model.ckpt")


@gpu
@pytest.mark.parametrize("name", ["entity-markers", "r-bert"])
def test_gpu_trains_a_transformer_that_predicts_on_the_cpu(name, tiny_encoder, tmp_path):
    options = [f"--preset={name}/sample", f"--model.encoder={tiny_encoder}", "--trainer.max_epochs=2"]
    assert not main(["fit", *options, "--trainer.accelerator=cuda", f"--trainer.default_root_dir={tmp_path}"])
    assert_same_on_both(tmp_path)


@gpu
def test_nccl_reduces_the_gradients_of_trainable_words(tmp_path):
    options = ["--preset=fcgcn/sample", "--trainer.max_epochs=2", "--trainer.strategy=ddp"]
    options += [f"--trainer.devices={torch.cuda.device_count()}", f"--trainer.default_root_dir={tmp_path}"]
    subprocess.run([sys.executable, "-m", "relzoo", "fit", *options], check=True)
    assert_same_on_both(tmp_path)
