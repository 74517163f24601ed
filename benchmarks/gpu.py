"""`make bench-gpu`: training speed on one GPU for the baseline, the plain step and the captured step.

Usage: python -m benchmarks.gpu [--data DIRECTORY] [--encoder NAME] [--out FILE]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import pytorch_lightning as pl
import torch

import relzoo
from benchmarks.inputs import write_synthetic
from benchmarks.measure import format_table

BATCH_SIZE = 50  # the baseline's
EPOCH_COUNT = 5  # the first two include start-up and capture, and are not measured
MODELS = {  # name: (preset, recipe)
    "c-gcn": ("c-gcn/tacred", "paper"),
    "fcgcn": ("fcgcn/tacred", "paper"),
    "entity-pair-gru": ("entity-pair-gru/tacred", "tuned"),
    "span-pair": ("span-pair/tacred", "tuned"),
}


class EpochTimer(pl.Callback):
    """Records the start of each epoch and the end of the run, so that each interval includes a validation pass."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def on_train_epoch_start(self, trainer: pl.Trainer, *_: Any) -> None:
        torch.cuda.synchronize()
        self.times.append(time.perf_counter())
        self.sentence_count = len(trainer.train_dataloader.dataset)

    on_train_end = on_train_epoch_start


def measure_training(preset: str, recipe: str, options: dict[str, Any]) -> dict[str, float]:
    """Sentences a second, as the median of the last three epochs, and peak GPU memory."""
    timer = EpochTimer()
    torch.cuda.reset_peak_memory_stats()
    options = options | {"trainer.max_epochs": EPOCH_COUNT, "trainer.enable_checkpointing": False}
    with tempfile.TemporaryDirectory() as directory:
        relzoo.train(preset, options, output_directory=directory, recipe=recipe, callbacks=[timer])
    seconds = median(end - start for start, end in pairwise(timer.times[2:]))
    return {"rate": timer.sentence_count / seconds, "peak_mb": torch.cuda.max_memory_allocated() / 1e6}


def measure_models(data: Path, encoder: str, precision: str) -> dict[str, Any]:
    """The results of all models, and of the baseline in the same run."""
    argv = [sys.executable, "-m", "benchmarks.plain_cgcn", str(data), "cuda", "2"]
    results: dict[str, Any] = {"gpu": torch.cuda.get_device_name(), "torch": torch.__version__, "precision": precision}
    results["baseline"] = json.loads(subprocess.check_output(argv))["train"]
    options = {"data.root": data, "data.batch_size": BATCH_SIZE, "trainer.precision": precision}
    inputs = {name: {"model.vectors": "random"} for name in MODELS} | {"span-pair": {"model.encoder": encoder}}
    results["models"] = {
        name: {
            step: measure_training(*preset, options | inputs[name] | {"model.cuda_graphs": step == "captured"})
            for step in ("plain", "captured")
        }
        for name, preset in MODELS.items()
    }
    return results


def format_rows(results: dict[str, Any]) -> list[list[object]]:
    """The rows of the table in docs/performance.md, with its header."""
    rows: list[list[object]] = [["Model", "Plain", "Captured", "Against plain", "Against baseline", "Peak MB"]]
    for name, steps in results["models"].items():
        plain, captured = steps["plain"]["rate"], steps["captured"]["rate"]
        ratios = [f"{captured / reference:.1f}x" for reference in (plain, results["baseline"])]
        rows.append([f"`{name}`", plain, captured, *ratios, steps["captured"]["peak_mb"]])
    return [*rows, ["Baseline", results["baseline"], "", "", "", ""]]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory in TACRED's layout (default: made from the sample)")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="span-pair's encoder")
    parser.add_argument("--precision", default="bf16-mixed", help="relzoo's precision; the baseline runs in fp32")
    parser.add_argument("--out", type=Path, help="also write the results to this JSON file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        data = options.data or write_synthetic(Path(directory), 2)
        results = measure_models(data, options.encoder, options.precision)
    print(f"Training sentences a second on {results['gpu']}\n\n{format_table(format_rows(results))}")
    if options.out:
        options.out.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
