"""How each command's time and peak memory grow with ten times the examples, and with ten times the labels.

The model is a tiny CNN, so that its arithmetic does not hide the work around it.
"""

import gc
import json
import random
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from fastapi.testclient import TestClient

import relzoo
from benchmarks.inputs import read_all_examples, write_examples
from benchmarks.measure import measure_seconds, run_isolated, run_relzoo
from relzoo import experiments
from relzoo.example import Example, Tokens
from relzoo.formats.fields import make_example_from_tokens
from relzoo.integrations.server import create_app
from relzoo.training import evaluate

HEADER = ["Command", "Seconds", "Peak MB", "10x examples: time", "memory", "10x labels: time", "memory"]
EXAMPLE_COUNT, LABEL_COUNT = 2000, 100

_PRESET = "cnn/files"
_SETTINGS = {f"data.{split}": f"../{split}.jsonl" for split in ("train", "val", "test")} | {
    "model.vectors": "random",
    "model.word_size": 8,
    "model.filters": 8,
    "model.wordnet_size": 0,
    "trainer.max_epochs": 1,
}
_FIT_OPTIONS = " ".join(f"--{name}={value}" for name, value in {"preset": _PRESET, **_SETTINGS}.items())
_STUDIES = {
    "study": {"seeds": [0], "variants": {"base": {}, "other": {"model.lr": 0.01}}},
    "search": {"search": {"model.lr": {"low": 0.001, "high": 0.01}}},
}
_COMMANDS = [  # later commands read the output of earlier ones
    "check ../train.jsonl",
    "convert ../train.jsonl --to tacred --out converted.json",
    f"fit {_FIT_OPTIONS} --trainer.default_root_dir=run",
    "test --ckpt_path run/best.ckpt",
    "predict run ../test.jsonl",
    "score ../test.jsonl run/test-predictions.jsonl",
    "explain run ../few.jsonl --out page.html",
    "extract run ../text.txt --candidates nouns --parser {parser}",
    "export run --out export",
    f"distill run {_FIT_OPTIONS} --lessons.copies=1 --trainer.default_root_dir=student",
    "ensemble run student --out ensemble",
    "ablate ../study.yaml --out study",
    "report study --out report",
    "compare study/base study/other",
    "tune ../search.yaml --trials 1 --out search",
]
_PYTHON_CALLS: dict[str, Callable[[], object]] = {
    "read": lambda: relzoo.read("../train.jsonl"),
    "train": lambda: relzoo.train(_PRESET, _SETTINGS, output_directory="python-run"),
    "evaluate": lambda: evaluate("python-run"),
    "Predictor.predict": lambda: relzoo.load("run").predict(Path("../test.jsonl")),
    "Predictor.explain": lambda: relzoo.load("run").explain(Path("../few.jsonl")),
    "compare": lambda: experiments.compare("study/base", "study/other"),
    "create_app": lambda: _post_examples(Path("../test.jsonl")),
}


def write_inputs(words: Sequence[str], directory: Path) -> list[Path]:
    """Three directories of random sentences: the base, ten times its examples, and ten times its labels."""
    sizes = [(EXAMPLE_COUNT, LABEL_COUNT), (10 * EXAMPLE_COUNT, LABEL_COUNT), (EXAMPLE_COUNT, 10 * LABEL_COUNT)]
    rng, directories = random.Random(0), [directory / f"scaling-{count}-{labels}" for count, labels in sizes]
    for path, (count, label_count) in zip(directories, sizes):
        for name, divisor in (("train", 1), ("val", 10), ("test", 1), ("few", 50)):
            examples = [_make_example(words, f"r{index % label_count}", rng) for index in range(count // divisor)]
            write_examples(examples, path / f"{name}.jsonl", "jsonl")
        (path / "text.txt").write_text(" ".join(f"{example.text}." for example in examples * 3), encoding="utf-8")
        for name, study in _STUDIES.items():
            (path / f"{name}.yaml").write_text(json.dumps({"preset": _PRESET, "settings": _SETTINGS, **study}))
    return directories


def measure_scaling(data_directory: Path, work_directory: Path, parser: str) -> Iterator[list[object]]:
    """Each command's seconds and memory on the base input, and the ratios of the two larger inputs to those."""
    words = [word for example in read_all_examples(data_directory) for word in example.text.split()]
    directories = write_inputs(words, work_directory)
    for directory in directories:
        shutil.rmtree(directory / "output", ignore_errors=True)
        (directory / "output").mkdir()
    jobs: dict[str, tuple[Any, ...]] = {
        f"`relzoo {command.split()[0]}`": (run_relzoo, *(word.format(parser=parser) for word in command.split()))
        for command in _COMMANDS
    } | {f"`{name}()`": (_call_python, name) for name in _PYTHON_CALLS}
    for name, job in jobs.items():
        base, *larger = (run_isolated(_time_in_directory, directory / "output", *job) for directory in directories)
        yield [name, *base, *(value / base_value for result in larger for value, base_value in zip(result, base))]


def _make_example(words: Sequence[str], label: str, rng: random.Random) -> Example:
    sentence = rng.choices(words, k=rng.randint(8, 30))
    subject, object = ((index, index + 1) for index in sorted(rng.sample(range(len(sentence)), 2)))
    return make_example_from_tokens(Tokens(sentence, subject, object), label)


def _post_examples(path: Path) -> None:
    """Send all examples of `path` to the server's application in one request."""
    inputs = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    with TestClient(create_app(relzoo.load("run"), max_body_size=10**9)) as client:
        client.post("/predict", json={"inputs": inputs}).raise_for_status()


def _call_python(name: str) -> None:
    _PYTHON_CALLS[name]()


def _time_in_directory(directory: Path, function: Callable[..., object], *arguments: Any) -> float:
    gc.freeze()  # otherwise a command that imports no torch would pay for collections of the preloaded modules
    with chdir(directory):
        return measure_seconds(function, *arguments)
