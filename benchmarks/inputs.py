"""The benchmark's inputs, as directories in TACRED's layout.

`python -m benchmarks.inputs DIRECTORY [SEMEVAL_ROOT]` writes SemEval as one, parsed by spaCy.
"""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from relzoo import formats
from relzoo.data import Sample, SemEval, Split
from relzoo.example import Example, Tokens
from relzoo.formats.fields import make_example_from_tokens
from relzoo.text.annotate import Annotator

FILENAMES: dict[Split, str] = {"train": "train.json", "val": "dev.json", "test": "test.json"}
_TYPES = ("ENTITY", "ENTITY")


def read_all_examples(directory: Path) -> list[Example]:
    """The examples of all three splits."""
    return [example for name in FILENAMES.values() for example in formats.read(directory / name)]


def write_examples(examples: Iterable[Example], path: Path, format: str = "tacred") -> Path:
    """Write examples, numbered again."""
    formats.write((replace(example, id=None) for example in examples), path, format)
    return path


def write_tagged(examples: Iterable[Example], path: Path) -> Path:
    """Write one sentence a line, with its `<e1>` and `<e2>` tags and nothing else."""
    lines = write_examples(examples, path, "semeval").read_text(encoding="utf-8").splitlines()[::4]
    path.write_text("".join(line.partition("\t")[2][1:-1] + "\n" for line in lines), encoding="utf-8")
    return path


def write_semeval(directory: Path, root: str | None = None) -> None:
    """SemEval with parses. Every entity has one type, and `Other` is spelled `no_relation`."""
    data, annotator = SemEval(root), Annotator("spacy:en_core_web_lg")
    for split, name in FILENAMES.items():
        examples = data.examples(split)
        rows = annotator.parse(annotator.tokenize(examples), ["heads"], use_cache=True)
        write_examples(map(_make_typed_example, rows, examples), directory / name)


def write_synthetic(directory: Path, sentences: int) -> Path:
    """As many examples as SemEval has, each of this many of the sample's sentences in a row."""
    rng, sample = random.Random(0), Sample().examples("train")
    for name, size in zip(FILENAMES.values(), (7200, 800, 2717)):
        write_examples((_join_examples(rng.sample(sample, sentences)) for _ in range(size)), directory / name)
    return directory


def make_distinct_examples(examples: Sequence[Example], size: int) -> list[Example]:
    """The examples, then their sentences with the entities moved along by one token, by two, and so on."""

    def generate_shifted() -> Iterator[Example]:
        for shift in count():
            for example in examples:
                row, types = example.tokens, (example.subject.type, example.object.type)
                if row is not None and max(row.subject[1], row.object[1]) + shift <= len(row.words):
                    subject, object = ((start + shift, end + shift) for start, end in (row.subject, row.object))
                    yield make_example_from_tokens(
                        replace(row, subject=subject, object=object), example.label, None, types
                    )
            if shift > 1000:
                raise ValueError(f"{len(examples):,} examples are too few to make {size:,} distinct ones")

    return list(islice(generate_shifted(), size))


def _make_typed_example(row: Tokens, example: Example) -> Example:
    label = "no_relation" if example.label == "Other" else example.label
    return make_example_from_tokens(replace(row, ner=["O"] * len(row.words)), label, None, _TYPES)


def _join_examples(examples: Sequence[Example]) -> Example:
    first, *others = (example.tokens for example in examples if example.tokens)
    words, heads, deprels, pos = (list(c or ()) for c in (first.words, first.heads, first.deprels, first.pos))
    for row in others:
        heads += [heads.index(-1) if head < 0 else head + len(words) for head in row.heads or ()]
        words, deprels, pos = words + row.words, deprels + (row.deprels or []), pos + (row.pos or [])
    return _make_typed_example(Tokens(words, first.subject, first.object, heads, deprels, pos), examples[0])


if __name__ == "__main__":
    write_semeval(Path(sys.argv[1]), *sys.argv[2:3])
