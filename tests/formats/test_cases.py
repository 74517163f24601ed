"""Every file in tests/cases gives its records or its message."""

import json
import re
from pathlib import Path

import pytest

import relzoo

CASES = Path(__file__).parents[1] / "cases"
FILES = {  # file: (format, has tokens' text, has types)
    "native.jsonl": ("jsonl", False, True),
    "semeval.txt": ("semeval", False, False),
    "kbp37.txt": ("semeval", True, False),
    "tagged.csv": ("csv", False, False),
    "offsets.csv": ("csv", False, True),
    "tagged.tsv": ("tsv", False, False),
    "offsets.xlsx": ("xlsx", False, True),
    "tacred.json": ("tacred", True, True),
    "hf.jsonl": ("hf", True, True),
    "dfki.jsonl": ("dfki", True, True),
    "opennre-tokens.jsonl": ("opennre", True, False),
    "opennre-text.txt": ("opennre", False, False),
    "fewrel.json": ("fewrel", True, False),
    "spert.json": ("spert", True, True),
    "brat.ann": ("brat", False, True),
    "doccano.jsonl": ("doccano", False, True),
    "labelstudio.json": ("labelstudio", False, True),
    "prodigy.jsonl": ("prodigy", False, True),
}


def read_json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


FILE_CASES = [
    case | {"path": CASES / directory / case["file"]}
    for directory in ("faults", "corpora")
    for case in read_json_lines(CASES / directory / "cases.jsonl")
]


@pytest.mark.parametrize("named", [False, True], ids=["recognized", "named"])
@pytest.mark.parametrize("file", FILES)
def test_each_format_gives_the_expected_records(convert, file, named):
    format, tokenized, typed = FILES[file]
    expected = read_json_lines(CASES / "formats" / ("expected-tokens.jsonl" if tokenized else "expected.jsonl"))
    for record in expected if not typed else ():
        record["subject"]["type"] = record["object"]["type"] = None
    records = convert(CASES / "formats" / file, *(["--from", format] if named else []))
    assert [{key: record[key] for key in record if key != "tokens"} for record in records] == expected


@pytest.mark.parametrize("file", ["tacred.json", "hf.jsonl"])
def test_a_files_own_parse_is_kept(file):
    tokens = relzoo.read(CASES / "formats" / file)[2].tokens
    assert tokens.words[:6] == ["Fenwold", "Looms", "(", "FWL", ")", "hired"]
    assert (tokens.subject, tokens.object) == ((6, 8), (0, 2))
    assert (tokens.heads[0], tokens.heads[5]) == (1, -1)
    assert (tokens.deprels[5], tokens.pos[2], tokens.ner[6]) == ("ROOT", "-LRB-", "PERSON")


@pytest.mark.parametrize("case", [c for c in FILE_CASES if "pairs" in c], ids=lambda case: case["file"])
def test_edge_case_file_gives_its_pairs(convert, case):
    records = convert(case["path"], *case.get("options", []))
    assert [[r["subject"]["text"], r["object"]["text"], r["label"]] for r in records] == case["pairs"]
    for record in records:
        for entity in (record["subject"], record["object"]):
            assert record["text"][entity["start"] : entity["end"]] == entity["text"]


@pytest.mark.parametrize("case", [c for c in FILE_CASES if "pairs" not in c], ids=lambda case: case["file"])
def test_invalid_file_gives_its_message(convert_expecting_error, case):
    path = case["path"]
    message = convert_expecting_error(path, *case.get("options", []))
    assert str(path) in message
    assert any(words in message.replace(str(path), "").lower() for words in case["error_mentions"])
    if location := re.search(r"(line|record)s? (?:\d and )?(\d)", case["why"].lower()):
        assert f", {location[1]} {location[2]}: " in message
