"""Directories, ZIP archives, gzip and Parquet."""

import gzip
import json
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from relzoo import formats

ROW = "id,text,label\n1,<e1>a</e1> <e2>b</e2>,{}\n"
FILES = {
    "corpus/train/a.csv": ROW.format("x").encode(),
    "corpus/train/b.csv.gz": gzip.compress(ROW.format("y").encode()),
    "corpus/train/blank.txt": b"\n",
    "corpus/train/README.txt": b"About",
    "corpus/train/.DS_Store": b"\0",
    "__MACOSX/corpus/train/a.csv": b"\0",
    "corpus/train-extra/c.csv": ROW.format("z").encode(),
}


@pytest.fixture(params=["directory", "archive"])
def root(request, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in FILES.items():
            archive.writestr(name, content)
        archive.extractall(tmp_path / "a")
    return tmp_path / ("a" if request.param == "directory" else "a.zip")


def test_a_path_selects_files_and_ids_name_their_file(root):
    assert [(e.id, e.label) for e in formats.read(root / "corpus/train")] == [("a.csv:1", "x"), ("b.csv.gz:1", "y")]
    assert [(e.id, e.label) for e in formats.read(root / "corpus/train/a.csv")] == [("1", "x")]
    assert [example.label for example in formats.read(root)] == ["x", "y", "z"]


def test_a_missing_member_is_named(root, convert_expecting_error):
    assert str(root / "absent") in convert_expecting_error(root / "absent")


@pytest.mark.parametrize("name", ["native.jsonl", "tacred.json", "offsets.xlsx", "semeval.txt", "brat.ann"])
def test_any_format_is_read_from_an_archive(cases_directory, tmp_path, name):
    path = cases_directory / "formats" / name
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in path.parent.glob(f"{path.stem}.*"):
            archive.write(file, file.name)
    assert formats.read(tmp_path / "a.zip" / name) == formats.read(path)


@pytest.mark.parametrize("name", ["pairs.csv.gz", "doccano-export.zip", "train-00000.parquet"])
def test_a_truncated_download_is_rejected(cases_directory, write_file, convert_expecting_error, name):
    path = write_file(name, (cases_directory / "corpora" / name).read_bytes()[:-12])
    assert "Download" in convert_expecting_error(path)


def test_parquet_class_numbers_get_the_names_in_its_metadata(cases_directory, tmp_path):
    record = json.loads((cases_directory / "formats/hf.jsonl").read_bytes().splitlines()[0])
    record |= {"relation": 1, "subj_type": 0, "stanford_ner": [1] * len(record["token"])}
    names = {"names": ["first", "second"]}
    features = {"relation": names, "subj_type": names, "stanford_ner": {"feature": names}}
    table = pyarrow.Table.from_pylist([record], metadata={"huggingface": json.dumps({"info": {"features": features}})})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    (example,) = formats.read(tmp_path / "a.parquet")
    assert (example.label, example.subject.type, example.tokens.ner[0]) == ("second", "first", "second")
