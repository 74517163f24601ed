"""FCGCN from tagged lines, with its parser, beside an earlier release of relzoo."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import FILENAMES, read_all_examples, write_tagged
from benchmarks.measure import measure_seconds

HEADER = ["Sentences a second", "Release 0.1.0", "Current", "Ratio"]


def compare_with_release(
    directory: Path, work_directory: Path, release_python: str, parser: str, vectors: str
) -> Iterator[list[object]]:
    """Both versions predict with one checkpoint, which the release trains briefly."""

    def run_command(python: str, *argv: object) -> None:
        subprocess.run([python, "-m", "relzoo", *map(str, argv)], capture_output=True, check=True, cwd=work_directory)

    if not (run := work_directory / "release-run").exists():
        options = [f"--data.train={directory / FILENAMES['val']}", f"--data.parser={parser}"]
        options += [f"--model.vectors={vectors}", "--trainer.max_epochs=1", f"--trainer.default_root_dir={run}"]
        run_command(release_python, "fit", "--preset=fcgcn/files", *options)
    examples = read_all_examples(directory)
    files = [write_tagged(examples[:size], work_directory / f"release-{size}.txt") for size in (len(examples), 1)]
    seconds = [
        [measure_seconds(run_command, python, "predict", run, path) for path in files]
        for python in (release_python, sys.executable)
    ]
    for name, start_up_weight in (("The whole command", 0), ("Without start-up", 1)):
        release, current = (len(examples) / (total - start_up_weight * start_up) for total, start_up in seconds)
        yield [name, release, current, current / release]
