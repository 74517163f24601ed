"""`auto_epochs`: the number of epochs follows the size of the data."""

import pytest
import yaml
from training.processes import assert_same_run
from training.test_train import OPTIONS, PrunedError, PruningCallback

from relzoo import presets
from relzoo.training import resolve_config, train
from relzoo.training.run_length import AutoEpochs


@pytest.fixture
def _preset_with_bounds(monkeypatch):
    """Every preset has 2 epochs and at least 20 steps."""
    get_preset_options, added = presets.get_preset_options, {"trainer.max_epochs": 2, "auto_epochs.min_steps": 20}
    monkeypatch.setattr(presets, "get_preset_options", lambda *names: get_preset_options(*names) | added)


@pytest.mark.parametrize(("steps_per_epoch", "expected"), [(1, 100), (7, 43), (30, 10), (100, 10), (300, 3), (5000, 1)])
def test_epochs_are_adjusted_to_the_bounds(steps_per_epoch, expected):
    assert AutoEpochs(min_steps=300, max_steps=1000).compute_epochs(10, steps_per_epoch) == expected


@pytest.mark.usefixtures("_preset_with_bounds")
def test_resolved_epochs_are_trained_stored_and_resumed(uninterrupted_run, tmp_path):
    """An epoch has 6 steps, so 20 steps take the 4 epochs of `uninterrupted_run`, with the same schedule."""
    options = {key: value for key, value in OPTIONS.items() if key != "trainer.max_epochs"}
    with pytest.raises(PrunedError):
        train("fcgcn/sample", options, output_directory=tmp_path, callbacks=[PruningCallback()])
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (config["trainer"]["max_epochs"], config["auto_epochs"]["min_steps"]) == (4, None)
    train("fcgcn/sample", options | {"ckpt_path": tmp_path / "last.ckpt"})
    assert_same_run(tmp_path, uninterrupted_run)


def test_steps_are_counted_after_gradient_accumulation(tmp_path):
    options = OPTIONS | {"trainer.accumulate_grad_batches": 3, "auto_epochs.min_steps": 99, "auto_epochs.max_steps": 5}
    assert [row["step"] for row in train("fcgcn/sample", options, output_directory=tmp_path).metrics] == [2, 4]


@pytest.mark.usefixtures("_preset_with_bounds")
def test_explicit_run_length_disables_the_bounds_of_a_preset_or_config(tmp_path, cli):
    def get_min_steps(*argv):
        return yaml.safe_load(cli("fit", *argv, "--print_config").out)["auto_epochs"]["min_steps"]

    (printed_path := tmp_path / "printed.yaml").write_text(resolve_config("cnn/sample").to_yaml())
    (epochs_path := tmp_path / "epochs.yaml").write_text("trainer: {max_epochs: 2}")
    assert get_min_steps("--preset=cnn/sample") == get_min_steps("--config", printed_path) == 20
    assert get_min_steps("--preset=cnn/sample", "--trainer.max_epochs=2") is None
    assert get_min_steps("--preset=cnn/sample", "--trainer.max_steps=9") is None
    assert get_min_steps("--preset=cnn/sample", "--config", epochs_path) is None
    assert get_min_steps("--config", printed_path, "--trainer.max_epochs=2") is None
    assert get_min_steps("--preset=cnn/sample", "--auto_epochs.min_steps=7", "--trainer.max_epochs=2") == 7
