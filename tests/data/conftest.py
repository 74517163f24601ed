import logging

import pytest


@pytest.fixture(autouse=True)
def _isolate_cache_and_capture_logs(caplog, monkeypatch, tmp_path):
    monkeypatch.setenv("RELZOO_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "relzoo")


@pytest.fixture
def write_table(tmp_path):
    """Write a CSV file with a sentence for each label. Two labels joined by + make two pairs of one sentence."""

    def write(name, labels):
        rows = ["text,subject,object,label"]
        for index, sentence_labels in enumerate(labels):
            for entities, label in zip(("Ada,Brill", "Brill,Ada"), sentence_labels.split("+")):
                rows.append(f"Ada met Brill in {name} {index},{entities},{label}")
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
        return tmp_path / f"{name}.csv"

    return write


@pytest.fixture
def fit_cnn(cli, tmp_path):
    """Fit a tiny CNN for one epoch, and return its run directory."""

    def fit(*options, dataset="files"):
        model = [f"--preset=cnn/{dataset}", "--model.vectors=random", "--model.word_size=8", "--trainer.max_epochs=1"]
        result = cli("fit", *model, *options, "--trainer.default_root_dir", tmp_path / "run")
        assert result.status == 0, result.err
        return tmp_path / "run"

    return fit
