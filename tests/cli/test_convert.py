"""`convert --out` never overwrites its input, and writes what its suffix says."""

import shutil
import zipfile
from pathlib import Path

import pytest

from relzoo import formats
from relzoo.cli import main

CASES = Path(__file__).parents[1] / "cases"
NATIVE = CASES / "formats/native.jsonl"


@pytest.mark.parametrize("make_link", [None, Path.symlink_to, Path.hardlink_to])
def test_output_that_is_the_input_is_rejected(tmp_path, capsys, make_link):
    original = CASES / "defaults/two-sheets.xlsx"
    path = output_path = Path(shutil.copyfile(original, tmp_path / "a.xlsx"))
    if make_link:
        make_link(output_path := tmp_path / "link.xlsx", path)
    assert main(["convert", str(path), "--out", str(output_path)]) == 1
    assert "would overwrite the input" in capsys.readouterr().err
    assert path.read_bytes() == original.read_bytes()


@pytest.mark.parametrize(
    ("input_name", "output_name"), [("brat.ann", "brat.txt"), (".", "brat.txt"), ("a.zip/a.jsonl", "link")]
)
def test_output_that_is_part_of_the_input_is_rejected(tmp_path, capsys, input_name, output_name):
    for name in ("brat.ann", "brat.txt"):
        shutil.copyfile(CASES / "formats" / name, tmp_path / name)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(NATIVE, "a.jsonl")
    (tmp_path / "link").symlink_to("a.zip")
    assert main(["convert", str(tmp_path / input_name), "--out", str(tmp_path / output_name)]) == 1
    assert "would overwrite the input" in capsys.readouterr().err


@pytest.mark.parametrize(("name", "expected_format"), [("b.XLSX", "xlsx"), ("b.jsonl", "jsonl"), ("b", "jsonl")])
def test_output_format_follows_the_suffix(tmp_path, name, expected_format):
    assert main(["convert", str(NATIVE), "--out", str(tmp_path / name)]) == 0
    parsed = formats.load(tmp_path / name)
    assert (parsed.format, parsed.examples) == (expected_format, formats.read(NATIVE))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("b.xlsx", ["--to", "jsonl"], "contradicts"),
        ("b.txt", ["--to", "xlsx"], "contradicts"),
        ("b.jsonl", ["--to", "semeval"], "contradicts"),
        ("b.csv", [], "does not write .csv"),
    ],
)
def test_suffix_that_contradicts_the_format_is_rejected(tmp_path, capsys, name, options, message):
    assert main(["convert", str(NATIVE), "--out", str(tmp_path / name), *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / name).exists()
