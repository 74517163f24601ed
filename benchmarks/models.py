"""How fast the models train and predict."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytorch_lightning as pl

import relzoo
import relzoo.cli.train
from benchmarks.inputs import FILENAMES, make_distinct_examples, read_all_examples, write_examples, write_tagged
from benchmarks.measure import measure_seconds, run_isolated, run_relzoo
from relzoo import presets

BASELINE_HEADER = ["Sentences a second", "Baseline", "relzoo", "Ratio", "Peak MB"]
ZOO_HEADER = ["Model", "`fit`", "`predict`", "`fit` MB", "`predict` MB"]
PRETRAINED_HEADER = ["Model", "Examples", "Peak MB", "Sentences a second"]

_TIMESTAMPS: dict[str, list[float]] = {"epoch": [], "step": []}


class Timer(pl.Callback):
    """Records when each epoch starts, when the run ends, and when each step ends."""

    def on_train_epoch_start(self, *_: Any) -> None:
        _TIMESTAMPS["epoch"].append(time.perf_counter())

    def on_train_end(self, *_: Any) -> None:
        _TIMESTAMPS["epoch"].append(time.perf_counter())

    def on_train_batch_end(self, *_: Any) -> None:
        _TIMESTAMPS["step"].append(time.perf_counter())


@dataclass
class Job:
    """A preset on a directory. `files` gives it its SemEval settings, and `tacred` its TACRED ones."""

    model: str
    dataset: str
    directory: Path
    options: dict[str, str]
    recipe: str = "tuned"
    epochs: int = 2

    @property
    def run_directory(self) -> Path:
        return self.directory / "run"

    @property
    def paths(self) -> dict[str, Any]:
        files = {split: self.directory / FILENAMES[split] for split in ("train", "val")}
        return {"root": self.directory} if self.dataset == "tacred" else {**files}


def fit_by_command(job: Job) -> dict[str, list[float]]:
    shutil.rmtree(job.run_directory, ignore_errors=True)
    options = [f"--model.{name}={value}" for name, value in job.options.items()]
    options += [f"--data.{name}={path}" for name, path in job.paths.items()]
    options += [f"--trainer.max_epochs={job.epochs}", f"--trainer.callbacks={__name__}.Timer"]
    preset = f"{job.model}/{job.dataset}"
    run_relzoo(
        "fit", "--preset", preset, "--recipe", job.recipe, *options, f"--trainer.default_root_dir={job.run_directory}"
    )
    return _TIMESTAMPS


def predict_by_command(run: Path | str, path: Path, single_path: Path) -> float:
    """Seconds from the file to the last JSON line, less those for a file of one example."""
    run_relzoo("predict", run, single_path)
    return measure_seconds(run_relzoo, "predict", run, path) - measure_seconds(run_relzoo, "predict", run, single_path)


def predict_by_python(run: Path, path: Path, single_path: Path, precision: str = "auto") -> float:
    """Seconds from the file to the predictions."""
    model = relzoo.load(run, precision=precision)
    model.predict(relzoo.read(single_path))
    return measure_seconds(lambda: model.predict(relzoo.formats.stream(path)))


def measure_zoo(directory: Path, work_directory: Path, names: Sequence[str], vectors: str) -> Iterator[list[object]]:
    """For each model: the training steps of a second epoch, prediction, and peak memory."""
    train, test = (relzoo.read(directory / FILENAMES[split]) for split in ("train", "test"))
    for info in (info for info in presets.list_models() if info.name in names):
        is_large = info.family == "transformer"
        train_subset, test_subset = (train[:16], test[:48]) if is_large else (train[::14], test)
        job = Job(info.name, "files", work_directory / "zoo", {} if is_large else {"vectors": vectors})
        write_examples(train_subset, job.directory / FILENAMES["train"])
        write_examples(train_subset[:8], job.directory / FILENAMES["val"])
        files = [write_examples(subset, job.directory / f"{len(subset)}.json") for subset in (test_subset, test[:1])]
        timestamps, fit_memory = run_isolated(fit_by_command, job)
        fit_rate = len(train_subset) / (timestamps["step"][-1] - timestamps["epoch"][-2])
        seconds, predict_memory = run_isolated(predict_by_python, job.run_directory, *files)
        yield [f"`{info.name}`", fit_rate, len(test_subset) / seconds, fit_memory, predict_memory]


def compare_with_baseline(directory: Path, work_directory: Path) -> Iterator[list[object]]:
    """C-GCN at its TACRED sizes beside `plain_cgcn`: whole epochs, and prediction of all three splits."""
    job = Job("c-gcn", "tacred", work_directory / "baseline", {"vectors": "random"}, "paper")
    train, val = (relzoo.read(directory / FILENAMES[split]) for split in ("train", "val"))
    examples = read_all_examples(directory)
    splits = zip((train, val, examples), FILENAMES.values())
    *_, path = (write_examples(split, job.directory / name) for split, name in splits)
    single_path = write_examples(examples[:1], job.directory / "1.json")
    baseline = json.loads(subprocess.check_output([sys.executable, "-m", "benchmarks.plain_cgcn", job.directory]))

    def make_row(name: str, task: str, rate: float, memory: float) -> list[object]:
        return [name, baseline[task], rate, rate / baseline[task], memory]

    timestamps, memory = run_isolated(fit_by_command, job)
    rate = job.epochs * len(train) / (timestamps["epoch"][-1] - timestamps["epoch"][0])
    yield make_row("`relzoo fit`, with validation and checkpoints", "train", rate, memory)
    export = job.directory / "int8"
    run_isolated(run_relzoo, "export", job.run_directory, "--format=onnx", "--quantize", "--out", export)
    for name, predict, source in (
        ("`relzoo predict`", predict_by_command, job.run_directory),
        ("`Predictor.predict()`", predict_by_python, job.run_directory),
        ("`Predictor.predict()`, int8 export", predict_by_python, export),
    ):
        seconds, memory = run_isolated(predict, source, path, single_path)
        yield make_row(name, "predict", len(examples) / seconds, memory)


def measure_pretrained(directory: Path, work_directory: Path) -> Iterator[list[object]]:
    """`relzoo predict` with the shipped model, on a small and a large file of tagged lines."""
    examples = make_distinct_examples(read_all_examples(directory), 50_000)
    for size in (5000, len(examples)):
        files = (write_tagged(examples[:: len(examples) // n], work_directory / f"tagged-{n}.txt") for n in (size, 1))
        seconds, memory = run_isolated(predict_by_command, "semeval-small", *files)
        yield ["`semeval-small`", size, memory, size / seconds]
