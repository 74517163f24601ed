"""Files as people write_file them, pipes, and the limits."""

import io
import json
import subprocess
import sys

import pytest
from openpyxl import Workbook

from relzoo import formats
from relzoo.errors import DataError
from relzoo.formats import json_records, source

FIRE = "The <e1>fire</e1> came from a <e2>spark</e2>."
PAIR = ["fire", "spark", "cause"]
TEXT = "The fire came from a spark."
NATIVE = {
    "text": TEXT,
    "subject": {"start": 4, "end": 8},
    "object": {"start": 21, "end": 26},
    "label": "cause",
}
TACRED = {"token": ["fire", "from", "spark"], "subj_start": 0, "subj_end": 0, "obj_start": 2, "obj_end": 2}
TOKENS = {"words": ["The", "fire", "came", "from", "a", "spark", "."], "subject": [1, 2], "object": [5, 6]}
OFFSETS = "text,subject_start,subject_end,object_start,object_end,label"

READABLE = {
    "title.csv": f"Pairs, second batch\nText\n\ntext,label\n{FIRE},cause\n",
    "excel-hint.csv": f"sep=;\nText;Label\n{FIRE};cause\n",
    "pipes.csv": f"text|label\r{FIRE}|cause\r",
    "spaced.csv": f'label, text\ncause, "{FIRE}, they say"\n',
    "trailing-separator.csv": f"text,label\n{FIRE},cause,\n",
    "short-row.csv": f"text,label,notes\n{FIRE},cause\n",
    "joined.csv": f"text,label\n{FIRE},cause\ntext,label\n",
    "floats.csv": f"{OFFSETS}\n{TEXT},4.0,8.0,21.0,26.0,cause\n",
    "whole-word.csv": "text,subject,object,label\nA fire in the fireplace from a spark,fire,spark,cause\n",
    "table.txt": f"Batch two\ntext\tlabel\n{FIRE}\tcause\n",
    "label-first.tsv": f"cause\t{FIRE}\n",
    "label-first-quoted.tsv": f'"cause"\t"{FIRE}"\n',
    "indented.json": json.dumps(NATIVE, indent=2),
    "array.json": "\ufeff\n" + json.dumps([NATIVE], indent=2),
    "predicted.jsonl": [NATIVE | {"score": 0.9, "gold": "other", "top": [], "tokens": TOKENS}],
    "tags.jsonl": [{"text": FIRE, "label": " cause"}],
    "names.jsonl": [{"text": TEXT, "subject": "fire", "object": "spark", "relation": "cause"}],
    "tacred-lines.jsonl": [TACRED | {"relation": "cause", "stanford_head": [0, 3, 1]}],
    "fewrel.json": json.dumps(
        {"cause": [{"tokens": TACRED["token"], "h": ["", "", [[0], [1]]], "t": ["", "", [[2]]]}]}, indent=1
    ),
}
REJECTED = {  # file: (content, the message after the file's name)
    "two-texts.csv": (f"text,sentence\n{FIRE},{FIRE}\n", ": the columns ['text', 'sentence'] mean the same"),
    "headless.csv": (f"{FIRE},cause\n", ": no header row"),
    "headless.txt": (f"{FIRE}\t7\n", ": the format is not recognized"),
    "open-quote.csv": (
        f'text,label\n{FIRE},a\n"{FIRE},b\n{FIRE},c\n',
        ", line 3: a quoted cell does not close",
    ),
    "cut.tsv": (f'text\tlabel\n"""A"" {FIRE}"\ta\n"""B"" {FIRE}', ", line 3: a quoted cell does not close"),
    "shifted.csv": (f"text,label\n{FIRE},a\n{FIRE}, they say,\n", ", line 3: the row has 3 cells"),
    "fraction.csv": (
        f"{OFFSETS}\n{TEXT},4.5,8,21,26,a\n",
        ", line 2: the subject_start must be a whole number",
    ),
    "swapped.csv": (
        f"text,subject,object\n{FIRE},spark,fire\n",
        ", line 2: the subject 'spark' does not match",
    ),
    "late-byte.txt": (f"{FIRE}\n".encode() * 500 + b"caf\xe9", ", line 501: the bytes are not utf-8"),
    "no-mark.txt": (FIRE.encode("utf-16-le"), ", line 1: the bytes are not utf-8"),
    "two-labels.txt": (f'1\t"{FIRE}"\ncause\neffect\n', ", line 1: 'effect' follows the label 'cause'"),
    "half-emoji.jsonl": ([NATIVE | {"label": "\ud83c"}], ", line 1: the label contains half"),
    "no-object.jsonl": ([NATIVE, {"text": TEXT, "subject": "fire"}], ", line 2: the record lacks 'object'"),
    "stale.jsonl": ([NATIVE | {"tokens": TOKENS | {"subject": [0, 1]}}], ", line 1: the tokens do not match"),
    "two-arrays.json": (json.dumps([TACRED]) * 2, ": not valid JSON: there is more text"),
    "no-bracket.json": (json.dumps([TACRED])[:-1], ", record 2: not valid JSON"),
    "empty.json": ("[ ]", ": the file has no examples"),
    "inclusive.jsonl": (
        [{"token": ["a", "b", "c"], "h": {"name": "a b", "pos": [0, 1]}, "t": {"pos": [2, 3]}}],
        ", line 1: the end of 'a b' is inclusive",
    ),
    "not-a-workbook.xlsx": ("text,label", ": this is not a readable workbook"),
    "many-tokens.txt": (f"{FIRE}\n{FIRE}{' a' * 994}", ", line 2: the text has 1,001 tokens"),
    "many-tokens.json": (
        json.dumps([TACRED | {"token": ["a"] * 1001}]),
        ", record 1: the text has 1,001 tokens",
    ),
    "long-line.txt": (f"{FIRE}\n{FIRE}{'a' * 4_000_000}", ", line 2: the record is longer than the limit"),
    "long.json": (
        json.dumps([TACRED, {"a": "a" * 13_000_000}]),
        ", record 2: the record is longer than the limit",
    ),
    "long-cell.csv": (
        f"text\n{FIRE}{'a' * 140_000}",
        ", line 2: a quote is open, or a cell is past the limit",
    ),
    "blank.txt": ("\n" * 20_000 + FIRE, ": the file starts with 10,000 blank lines"),
    "nested.json": ("[" * 200_000, ", record 1: the JSON is nested too deeply"),
    "nested.jsonl": ('{"a":' * 200_000, ", line 1: the JSON is nested too deeply"),
}


@pytest.mark.parametrize("name", READABLE)
def test_variant_gives_the_same_pair(write_file, convert_to_triples, name):
    assert convert_to_triples(write_file(name, READABLE[name])) == [PAIR]


@pytest.mark.parametrize("name", REJECTED)
def test_error_is_named_with_its_location(write_file, convert_expecting_error, name):
    content, message = REJECTED[name]
    assert name + message in convert_expecting_error(write_file(name, content))


def test_wrong_options_and_paths_are_named(write_file, convert_expecting_error, tmp_path):
    path = write_file("a.txt", FIRE)
    assert "Did you mean 'tacred'?" in convert_expecting_error(path, "--from", "tacrd")
    assert "unknown --encoding 'ansi-1'" in convert_expecting_error(path, "--encoding", "ansi-1")
    assert "absent.csv: No such file" in convert_expecting_error(tmp_path / "absent.csv")
    (tmp_path / "empty").mkdir()
    assert "no data file in this directory" in convert_expecting_error(tmp_path / "empty")


def test_from_settles_whether_token_ends_are_inclusive(cases_directory, convert_to_triples):
    path = cases_directory / "faults/token-ends.jsonl"
    assert convert_to_triples(path, "--from", "hf")[0][0] == "Odile Varnhagen"
    assert convert_to_triples(path, "--from", "tacred")[0][0] == "Odile Varnhagen chairs"


def test_longest_sentence_is_read(write_file):
    assert len(formats.read(write_file("a.txt", FIRE + " a" * 993))) == 1


def test_tagged_lines_are_numbered_and_may_start_with_a_bracket(write_file):
    examples = formats.read(write_file("a.txt", f"[News] {FIRE}\n\n{FIRE}\r\n"))
    assert [(e.id, e.text) for e in examples] == [("1", f"[News] {TEXT}"), ("2", TEXT)]


def test_quotes_of_an_unquoted_tsv_do_not_join_rows(write_file, convert_to_triples):
    path = write_file("a.tsv", f'text\tlabel\n"{FIRE}\tcause\n{FIRE}"\tcause\n')
    assert convert_to_triples(path) == [PAIR, PAIR]


def test_offsets_may_cut_a_script_without_spaces(write_file, convert_to_triples):
    assert convert_to_triples(write_file("a.csv", f"{OFFSETS}\n火花引起了火灾,5,7,0,2,cause\n")) == [
        ["火灾", "火花", "cause"]
    ]


@pytest.mark.parametrize(("number", "expected"), [(0, "0"), (28, "28"), (-1, None)])
def test_class_numbers_get_no_guessed_name(number, expected, write_file):
    """Class 28 is per:date_of_birth in TACRED, and per:identity in Re-TACRED."""
    record = TACRED | {"subj_end": 1, "obj_end": 3, "stanford_head": [-1, 2, 0]}
    (example,) = formats.read(
        write_file("a.jsonl", [record | {"id": 0, "relation": number, "stanford_ner": [0, 1, 0]}])
    )
    assert (example.id, example.label, example.tokens.ner) == ("0", expected, ["0", "1", "0"])


def test_workbook_is_read_from_the_sheet_with_a_header(tmp_path, convert_to_triples, convert_expecting_error):
    book, path = Workbook(), tmp_path / "a.xlsx"
    book.active.append(["How to label"])
    sheet = book.create_sheet()
    for row in (["Text", "Label"], [], [FIRE, "cause", "a note in the margin"]):
        sheet.append(row)
    book.save(path)
    assert convert_to_triples(path) == [PAIR]
    sheet.append([FIRE, "#N/A"])
    book.save(path)
    assert "a.xlsx, row 4: the label cell contains the error #N/A" in convert_expecting_error(path)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("window", range(200, 230, 3))
def test_array_is_the_same_wherever_its_chunks_end(write_file, monkeypatch, window, indent):
    monkeypatch.setattr(source, "MAX_RECORD", window)
    monkeypatch.setattr(json_records, "MAX_RECORD", window)
    path = write_file("a.json", json.dumps([TACRED | {"id": "x" * size} for size in range(1, 40)], indent=indent))
    assert [len(example.id) for example in formats.read(path)] == list(range(1, 40))


class Pipe(io.RawIOBase):
    """Gives one line at each read, and keeps those not asked for yet."""

    def __init__(self, lines):
        self.pending = [f"{line}\n".encode() for line in lines]

    def readable(self):
        return True

    def readinto(self, buffer):
        line = self.pending.pop(0) if self.pending else b""
        buffer[: len(line)] = line
        return len(line)


@pytest.mark.parametrize("line", [FIRE, json.dumps(NATIVE)])
def test_stream_gives_each_line_of_a_pipe_as_it_arrives(monkeypatch, line):
    pipe = Pipe([line, line, "no entities"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(pipe)))
    examples = formats.stream("-")
    assert (next(examples).id, len(pipe.pending)) == ("1", 2)
    assert (next(examples).id, len(pipe.pending)) == ("2", 1)
    with pytest.raises(DataError, match="standard input, line 3: "):
        next(examples)


def test_file_commands_load_neither_torch_nor_openpyxl():
    imports = "import sys, relzoo.cli.convert, relzoo.cli.check, relzoo.cli.score"
    code = f"{imports}; sys.exit(any(name in sys.modules for name in ('torch', 'openpyxl')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("record", [{"text": FIRE}, NATIVE, {"text": TEXT, "subject": "fire", "object": "spark"}])
def test_type_keys_apply_to_tags_offsets_and_names(write_file, record):
    (example,) = formats.read(write_file("a.jsonl", [record | {"subject_type": "EVENT", "object_type": "THING"}]))
    assert (example.subject.type, example.object.type) == ("EVENT", "THING")


def test_conflicting_types_are_rejected(write_file, convert_expecting_error):
    record = NATIVE | {"subject": NATIVE["subject"] | {"type": "A"}, "subject_type": "B"}
    assert "subject_type is 'B', but" in convert_expecting_error(write_file("a.jsonl", [record]))
