"""Corrupted input gives examples or a relzoo error, and nothing else. RELZOO_FUZZ_CASES runs more cases."""

import io
import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from relzoo import Example, RelzooError, formats

CASES = int(os.environ.get("RELZOO_FUZZ_CASES", "50"))
DIRECTORY = Path(__file__).parents[1] / "cases"
SAMPLES = sorted(
    f"{directory}/{path.name}"
    for directory in ("formats", "corpora")
    for path in (DIRECTORY / directory).iterdir()
    if not path.name.startswith(("expected", "cases"))
)
BYTES = [
    *(bytes([byte]) for byte in b'\0\t\n\r ",;:-09[]{}\\\xff'),
    b"<e1>",
    b"</e2>",
    b"\\ud83c",
    b"9" * 5000,
]
VALUES = [None, True, -1, 0, 1, 3, 10**30, 1.5, float("nan"), float("inf"), "", " ", "x", "\ud83c", "a\nb"]
VALUES += [[], {}, [0], [[]], [None], ["x", "y"], {"start": 0}]


def corrupt_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        start, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        patch = rng.choice([b"", rng.choice(BYTES), data[other : other + rng.randrange(40)]])
        data = data[:start] + patch + data[start + rng.choice([0, 0, 1, 1, 5, 40, len(data)]) :]
    return data


def corrupt_value(value, rng):
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.1:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = corrupt_value(value[key], rng)
    return value


def corrupt_archive(data, rng):
    corrupted = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(corrupted, "w") as copy:
        target_name = rng.choice(archive.namelist())
        for name in archive.namelist():
            copy.writestr(name, corrupt_bytes(archive.read(name), rng) if name == target_name else archive.read(name))
    return corrupted.getvalue()


def corrupt(data, rng):
    if data.startswith(b"PK") and rng.random() < 0.5:
        return corrupt_archive(data, rng)
    if data[0] not in b"[{" or rng.random() < 0.3:
        return corrupt_bytes(data, rng)
    lines = [data] if data.startswith(b"[") else data.splitlines()
    index = rng.randrange(len(lines))
    lines[index] = json.dumps(corrupt_value(json.loads(lines[index]), rng)).encode()
    return b"\n".join(lines)


@pytest.mark.parametrize("sample", SAMPLES)
def test_corrupted_file_gives_valid_examples_or_one_line(sample, tmp_path):
    original = DIRECTORY / sample
    for companion in original.parent.glob(f"{original.stem}.*"):
        shutil.copyfile(companion, tmp_path / companion.name)
    path = target = tmp_path / original.name
    if path.with_suffix(".ann").exists():
        path = path.with_suffix(".ann")
    data = original.read_bytes()
    for seed in range(CASES):
        rng, errors = random.Random(f"{sample} {seed}"), []
        target.write_bytes(corrupt(data, rng))
        format = rng.choice(list(formats.FORMATS)) if rng.random() < 0.1 else None
        try:
            contents = formats.load(path, format, on_error=errors.append)
            examples = contents.generate_candidates("none", force=True)
        except RelzooError as error:
            errors.append(error)
        else:
            assert examples or errors, seed
            formats.write(examples, tmp_path / "out.jsonl")  # rejects any example that does not read back
        for message in map(str, errors):
            assert message.startswith(str(tmp_path)) and "\n" not in message, seed


def test_random_tags_gives_the_tagged_text_or_an_error():
    rng, tags, read = random.Random(0), ["<e1>", "</e1>", "<e2>", "</e2>"], 0
    for _ in range(40 * CASES):
        segments = tags + rng.choices(["a", "b", " ", "\n", "é", "🎉", "<", "<e3>", "</e1>"], k=rng.randrange(12))
        rng.shuffle(segments)
        try:
            example = Example.from_tagged("".join(segments))
        except RelzooError:
            continue
        read += 1
        for span, (opening, closing) in ((example.subject, tags[:2]), (example.object, tags[2:])):
            inside = segments[segments.index(opening) : segments.index(closing)]
            assert example.text_of(span) == "".join(segment for segment in inside if segment not in tags).strip()
    assert read
