"""`make bench`: measures the CPU tables of docs/performance.md. `--out results/speed` records them."""

import argparse
import json
import platform
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks import inputs, int8, models, pipeline, release, scaling
from benchmarks.measure import format_table, measure_table
from relzoo._utils.files import write_text
from relzoo._utils.hardware import get_default_device, has_fast_bf16
from relzoo.presets import list_model_names

PARTS = ("baseline", "release", "int8", "scaling", "short", "pretrained", "stages", "start")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory in TACRED's layout (default: made from the sample)")
    parser.add_argument("--vectors", default="random", help="the models' word vectors")
    parser.add_argument("--parser", default="stanza", help="the parser for raw text")
    parser.add_argument("--release-python", help="a Python with release 0.1.0 installed, for the part `release`")
    parser.add_argument("--models", nargs="+", choices=list_model_names(), default=list_model_names(), metavar="NAME")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="measure only these parts")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of this many runs (3)")
    parser.add_argument("--work-directory", type=Path, help="keep inputs and exports here, to reuse the exports")
    parser.add_argument("--out", type=Path, help="also write each table to a JSON file in this directory")
    options, device = parser.parse_args(), get_default_device()
    names = options.only or [name for name in PARTS if name != "release" or options.release_python]
    if "release" in names and not options.release_python:
        parser.error("the part `release` needs --release-python")
    precision = "bf16" if has_fast_bf16(device) else "fp32"
    machine = (
        f"{platform.machine()}, {device}, {torch.get_num_threads()} threads, {precision}, torch {torch.__version__}"
    )
    print(machine)
    with tempfile.TemporaryDirectory() as directory:
        parts = list_parts(options, (options.work_directory or Path(directory)).resolve())
        for name in names:
            table = measure_table(*parts[name], options.repeats)
            print(f"\n### {name}\n\n{format_table(table)}", flush=True)
            if options.out:
                result = {"machine": machine, "repeats": options.repeats, "table": table}
                write_text(options.out / f"{name}.json", json.dumps(result) + "\n")


def list_parts(options: argparse.Namespace, work_directory: Path) -> dict[str, tuple[list[str], Callable[[], Any]]]:
    """Each table's header, and the function that measures its rows."""
    work_directory.mkdir(parents=True, exist_ok=True)
    data = options.data.resolve() if options.data else inputs.write_synthetic(work_directory / "data", 2)
    parser, vectors = options.parser, options.vectors
    parts: dict[str, tuple[Any, ...]] = {
        "baseline": (models.BASELINE_HEADER, models.compare_with_baseline),
        "release": (release.HEADER, release.compare_with_release, options.release_python, parser, vectors),
        "int8": (int8.HEADER, int8.measure_int8),
        "scaling": (scaling.HEADER, scaling.measure_scaling, parser),
        "short": (models.ZOO_HEADER, models.measure_zoo, options.models, vectors),
        "pretrained": (models.PRETRAINED_HEADER, models.measure_pretrained),
        "stages": (pipeline.STAGES_HEADER, pipeline.measure_stages, parser),
        "start": (pipeline.START_UP_HEADER, pipeline.measure_start_up, vectors),
    }
    return {
        name: (header, partial(function, data, work_directory, *arguments))
        for name, (header, function, *arguments) in parts.items()
    }


if __name__ == "__main__":
    main()
