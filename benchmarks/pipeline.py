"""How fast everything around the models is: reading, parsing, featurizing, scoring and starting."""

import csv
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import relzoo
from benchmarks.inputs import FILENAMES, write_examples, write_tagged
from benchmarks.measure import measure_seconds, run_isolated, run_relzoo
from relzoo import Example, formats
from relzoo.features import Featurizer, Task
from relzoo.text.annotate import Annotator
from relzoo.text.parsers import get_parser

FORMATS = [
    "brat",
    "csv",
    "dfki",
    "doccano",
    "fewrel",
    "hf",
    "jsonl",
    "labelstudio",
    "opennre",
    "prodigy",
    "semeval",
    "spert",
    "tacred",
    "tagged",
    "tsv",
    "xlsx",
]
STAGES_HEADER = ["Stage", "Examples a second"]
START_UP_HEADER = ["Command", "Seconds"]


def measure_stages(directory: Path, work_directory: Path, parser: str) -> Iterator[list[object]]:
    """Each stage's examples a second."""
    examples = relzoo.read(directory / FILENAMES["test"])
    for format in FORMATS:
        path = _write_format(examples, work_directory / f"stage-{format}", format)
        yield [f"Read `{format}`", len(examples) / run_isolated(measure_seconds, _read_file, path, format)[0]]
    path = work_directory / "stage-jsonl"
    steps: dict[str, Callable[..., float]] = {"Tokenize": _time_tokenizer, "Featurize, with trees": _time_featurizer}
    for name, step in (steps | {"`relzoo score`": _time_scoring}).items():
        yield [name, len(examples) / run_isolated(step, path)[0]]
    yield [f"Parse with `{parser}`", run_isolated(_measure_parser, path, parser)[0]]


def measure_start_up(directory: Path, work_directory: Path, vectors: str) -> Iterator[list[object]]:
    """The seconds of whole commands that have almost no work to do, with warm caches."""
    key = work_directory / "key.txt"
    key.write_text("".join(f"{i}\t{label}\n" for i, label in enumerate(["Other", "Cause-Effect(e1,e2)"] * 1359)))
    fit_options = [
        "--preset=fcgcn/files",
        f"--data.train={directory / FILENAMES['train']}",
        f"--model.vectors={vectors}",
    ]
    commands: dict[str, list[Any]] = {
        "`relzoo --help`": ["--help"],
        "`relzoo list`": ["list"],
        "`relzoo score`, 2,718 labels": ["score", key, key],
        "`relzoo predict semeval-small`, one sentence": ["predict", "semeval-small", "--text=<e1>A</e1> <e2>b</e2>"],
        "`relzoo fit` of `fcgcn`, one step": ["fit", *fit_options, "--trainer.fast_dev_run=1"],
    }
    run_command = partial(subprocess.run, capture_output=True, check=True, cwd=work_directory)
    for name, argv in commands.items():
        yield [name, measure_seconds(run_command, [sys.executable, "-m", "relzoo", *argv])]


def _read_file(path: Path, format: str) -> None:
    relzoo.read(path, format)


def _time_tokenizer(path: Path) -> float:
    return measure_seconds(Annotator().tokenize, [replace(example, tokens=None) for example in relzoo.read(path)])


def _time_featurizer(path: Path) -> float:
    examples, featurizer = relzoo.read(path), Featurizer({"tree", "pos", "ner"}, "random")
    featurizer.fit(examples, Task(sorted({example.label or "" for example in examples})))
    return measure_seconds(featurizer.encode, examples)


def _time_scoring(path: Path) -> float:
    return measure_seconds(run_relzoo, "score", path, path, "--metric=micro")


def _measure_parser(path: Path, name: str) -> float:
    sentences = list({tuple(example.text.split()): None for example in relzoo.read(path)})
    parser = get_parser(name, "en")
    parser.parse(sentences[:1], False)
    return len(sentences) / measure_seconds(parser.parse, sentences, False)


def _write_format(examples: Sequence[Example], path: Path, format: str) -> Path:
    """The examples in one of `FORMATS`."""
    if format in formats.WRITERS:
        return write_examples(examples, path, format)
    if format in ("csv", "tsv"):
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = ([e.text, e.label, *e.subject[:2], *e.object[:2]] for e in examples)
            header = ["text", "label", "subject_start", "subject_end", "object_start", "object_end"]
            csv.writer(file, delimiter="," if format == "csv" else "\t").writerows([header, *rows])
    elif format == "brat":
        _write_brat(examples, path)
    elif format == "tagged":
        write_tagged(examples, path)
    elif format == "fewrel":
        path.write_text(json.dumps({"P1": [_make_records(example)[format] for example in examples]}))
    else:
        path.write_text("".join(json.dumps(_make_records(example)[format]) + "\n" for example in examples))
    return path


def _write_brat(examples: Sequence[Example], directory: Path) -> None:
    directory.mkdir(exist_ok=True)
    for first in range(0, len(examples), 50):
        text, lines = "", []
        for i, example in enumerate(examples[first : first + 50]):
            for number, span in enumerate((example.subject, example.object), 2 * i + 1):
                lines.append(f"T{number}\tE {len(text) + span.start} {len(text) + span.end}\t{example.text_of(span)}")
            lines.append(f"R{i + 1}\trelated Arg1:T{2 * i + 1} Arg2:T{2 * i + 2}")
            text += example.text + "\n"
        (directory / f"{first}.txt").write_text(text, encoding="utf-8")
        (directory / f"{first}.ann").write_text("\n".join(lines), encoding="utf-8")


def _make_records(example: Example) -> dict[str, Any]:
    """The example as each JSON format has it."""
    assert example.tokens is not None
    text, label, words = example.text, example.label, example.tokens.words
    ranges, spans = (example.tokens.subject, example.tokens.object), (example.subject, example.object)
    marked = [{"start": a, "end": b, "label": "E"} for a, b, _ in spans]
    regions = [{"id": f"r{i}", "type": "labels", "value": m | {"labels": ["E"]}} for i, m in enumerate(marked)]
    link = {"type": "relation", "from_id": "r0", "to_id": "r1", "direction": "right", "labels": [label]}
    ends = dict(zip(("subj_start", "subj_end", "obj_start", "obj_end"), (*ranges[0], *ranges[1])))
    return {
        "hf": {"token": words, "relation": label, **ends},
        "dfki": {"tokens": words, "label": label, "entities": ranges},
        "fewrel": {"tokens": words, **{key: ["", "", [list(range(*r))]] for key, r in zip("ht", ranges)}},
        "spert": {
            "tokens": words,
            "entities": [{"type": "E", "start": a, "end": b} for a, b in ranges],
            "relations": [{"type": label, "head": 0, "tail": 1}],
        },
        "doccano": {
            "text": text,
            "entities": [
                {"id": i, "label": "E", "start_offset": s.start, "end_offset": s.end} for i, s in enumerate(spans)
            ],
            "relations": [{"id": 0, "from_id": 0, "to_id": 1, "type": label}],
        },
        "labelstudio": {"data": {"text": text}, "annotations": [{"result": [*regions, link]}]},
        "prodigy": {
            "text": text,
            "answer": "accept",
            "spans": marked,
            "relations": [{"head_span": marked[0], "child_span": marked[1], "label": label}],
        },
    }
