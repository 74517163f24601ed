"""Lightning's own calls work on a model and its DataModule."""

import pytest
import torch
from models.zoo import QUIET, create_tiny_model
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.tuner import Tuner

import relzoo
from relzoo.data import Sample

pytestmark = pytest.mark.filterwarnings("ignore:.*LeafSpec")


def create_trainer(**options):
    return Trainer(accelerator="cpu", **QUIET, **options)


def test_predict_returns_predictions_in_the_order_of_the_test_split(trained_run):
    predictor, data, trainer = relzoo.load(trained_run, precision="32"), Sample(eval_batch_size=16), create_trainer()
    expected = predictor.predict(data.examples("test"))
    from_datamodule = trainer.predict(predictor.model, data)
    _, from_second_loader = trainer.predict(predictor.model, [data.val_dataloader(), data.test_dataloader()])
    for batches in (from_datamodule, from_second_loader, trainer.predict(predictor.model, data.test_dataloader())):
        actual = [prediction for batch in batches for prediction in batch]
        assert len(batches) > 1
        assert [(p.example, p.label) for p in actual] == [(p.example, p.label) for p in expected]
        assert [p.score for p in actual] == pytest.approx([p.score for p in expected], abs=1e-4)


@pytest.mark.parametrize("name", ["cnn", "svm"])
def test_lr_find_suggests_a_learning_rate_that_fit_then_uses(name, tmp_path):
    model, data = create_tiny_model(name, schedule="constant", warmup=0), Sample(batch_size=8)
    trainer = create_trainer(max_epochs=1, default_root_dir=tmp_path)
    suggestion = Tuner(trainer).lr_find(model, data, num_training=30, early_stop_threshold=None).suggestion()
    assert model.hparams.lr == suggestion > 0
    trainer.fit(model, data)
    assert trainer.optimizers[0].param_groups[0]["lr"] == suggestion
    assert trainer.global_step == len(data.train_dataloader())


def test_scale_batch_size_sets_the_batch_size_that_fit_then_uses(tmp_path):
    model, data = create_tiny_model("cnn"), Sample()
    trainer = create_trainer(max_epochs=1, default_root_dir=tmp_path)
    batch_size = Tuner(trainer).scale_batch_size(model, datamodule=data, init_val=8, max_trials=3)
    assert data.hparams.batch_size == batch_size > 8
    trainer.fit(model, data)
    assert trainer.global_step == -(-len(data.examples("train")) // batch_size)


def test_a_loaded_model_trains_in_training_mode(trained_run):
    modes = set()

    class ModeRecorder(Callback):
        def on_train_batch_start(self, trainer, model, *_):
            modes.update(module.training for module in model.modules())

    model = relzoo.load(trained_run).model
    before = model.classify[-1].weight.detach().clone()
    create_trainer(max_epochs=2, limit_train_batches=2, callbacks=[ModeRecorder()]).fit(model, Sample())
    assert modes == {True} and not torch.equal(model.classify[-1].weight, before)
