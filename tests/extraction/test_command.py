"""`relzoo extract`: its inputs, output formats and errors."""

import csv
import html
import io
import json
import re

import pytest

import relzoo
from relzoo.example import MAX_TOKENS
from relzoo.extraction import MAX_ENTITIES

TEXT = (
    "  😀 Mira left Oslo on Monday.  Nobody\r\nnoticed\r\n\r\n"
    "Zoë\nHart and Mira run Tarn Glass in Oslo. Mira left Oslo."
)


@pytest.fixture
def story_path(tmp_path):
    (path := tmp_path / "story.txt").write_bytes(TEXT.encode())
    return path


def test_records_locate_their_sentence_in_the_file(run_extract, story_path):
    records = run_extract(story_path).records
    assert [record["offset"] for record in records] == [2, *[TEXT.index("Zoë")] * 2, TEXT.rindex("Mira")]
    assert {record["document"] for record in records} == {str(story_path)}
    assert len({record["id"] for record in records}) == len(records)


def test_predict_reproduces_the_records(run_extract, predictor):
    records = run_extract("--text", TEXT).records
    assert records
    for record, prediction in zip(records, predictor.predict(records), strict=True):
        assert (prediction.label, prediction.score) == (record["label"], pytest.approx(record["score"], abs=1e-5))


def test_only_trained_type_pairs_are_classified(run_extract):
    argv = ["--text", "Zoë Hart and Mira run Tarn Glass in Oslo."]
    default, mapped = run_extract(*argv), run_extract(*argv, "--types", "ORG=firm,GPE=")
    assert default.pairs == [("Zoë Hart", "Oslo"), ("Mira", "Oslo")]
    assert "No entity will get the model's types firm" in default.err
    assert "the model lacks: ORG (1)" in default.err
    assert mapped.pairs == [("Zoë Hart", "Tarn Glass"), ("Mira", "Tarn Glass")]
    assert {(r["subject"]["type"], r["object"]["type"]) for r in mapped.records} == {("person", "firm")}


def test_documents_are_read_from_lines_records_and_standard_input(run_extract, tmp_path, monkeypatch):
    def get_document_ids(*argv):
        return [record["document"] for record in run_extract(*argv).records]

    lines = "Mira left Oslo\n\nMira saw Oslo\n"
    (tmp_path / "lines.txt").write_text(lines, encoding="utf-16")
    (tmp_path / "news.jsonl").write_text('{"id": "a", "text": "Mira left Oslo"}\n{}\n{"text": "Mira saw Oslo"}\n')
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    assert get_document_ids("-") == ["-", "-"]
    assert get_document_ids(tmp_path / "lines.txt", "--from=lines", "--encoding=utf-16") == ["1", "3"]
    assert get_document_ids(tmp_path / "news.jsonl") == ["a", "3"]
    assert "news.jsonl, line 2: a document must be" in run_extract(tmp_path / "news.jsonl").err


def test_directories_are_searched_and_an_invalid_file_is_skipped(run_extract, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus/nested").mkdir(parents=True)
    for name in ("first.md", "corpus/b.txt", "corpus/nested/c.txt", "corpus/.hidden.txt", "corpus/b.ann"):
        (tmp_path / name).write_text("Mira left Oslo.")
    (tmp_path / "corpus/a.txt").write_bytes(b"caf\xe9")
    (tmp_path / "corpus/d.jsonl").write_text('{"text": "Mira left Oslo."}\n')
    result = run_extract("first.md", "corpus", "corpus/b.txt")
    expected_ids = ["first.md", "corpus/b.txt", "corpus/d.jsonl:1", "corpus/nested/c.txt"]
    assert (result.status, [record["document"] for record in result.records]) == (1, expected_ids)
    assert "Skipped corpus/a.txt" in result.err


@pytest.mark.parametrize(
    ("sentence", "message"),
    [
        ("Mira " * (MAX_ENTITIES + 1), f"has {MAX_ENTITIES + 1} entities, and the limit"),
        ("on " * (MAX_TOKENS + 1), "has at least 1,001 tokens, and the limit is 1,000"),
    ],
    ids=["entities", "tokens"],
)
def test_sentence_over_a_limit_is_reported_and_the_rest_is_written(run_extract, tmp_path, sentence, message):
    output_path = tmp_path / "relations.jsonl"
    result = run_extract("--text", f"Mira left Oslo.\n\n{sentence}\n\nMira saw Oslo.", "--out", output_path)
    texts = [json.loads(line)["text"] for line in output_path.read_text().splitlines()]
    assert (result.status, texts) == (1, ["Mira left Oslo.", "Mira saw Oslo."])
    assert re.search(f"document 1, offset 17: .*{message}", result.err)
    assert "skipped 1 of" in result.err.splitlines()[-1]


def test_csv_has_the_records_and_escapes_formulas(run_extract, tmp_path):
    argv = ["--text", '=1+1, "Mira" left Oslo.', "--text", "Zoë Hart left Oslo.", "--top-k=2"]
    records = run_extract(*argv).records
    assert run_extract(*argv, "--out", tmp_path / "out.csv").status == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == ['\'=1+1, "Mira" left Oslo.', "Zoë Hart left Oslo."]
    for row, record in zip(rows, records, strict=True):
        assert (row["subject"], row["label"]) == (record["subject"]["text"], record["label"])
        assert int(row["object_document_start"]) == record["object"]["document_start"]
        assert json.loads(row["top"]) == record["top"]


def test_brat_output_reads_back_as_the_same_relations(run_extract, story_path, tmp_path):
    (other_path := tmp_path / "Story.jsonl").write_text('{"id": "../STORY", "text": "Mira saw Oslo."}\n')
    assert run_extract(story_path, other_path, "--to=brat", "--out", tmp_path / "brat").status == 0
    names = sorted(path.name for path in (tmp_path / "brat").iterdir())
    assert names == ["STORY-2.ann", "STORY-2.txt", "story.ann", "story.txt"]
    assert (tmp_path / "brat/story.txt").read_bytes() == story_path.read_bytes()
    examples = relzoo.read(tmp_path / "brat/story.ann")
    assert [(e.text_of(e.subject), e.subject.type, e.text_of(e.object), e.label) for e in examples] == [
        (r["subject"]["text"], r["subject"]["type"], r["object"]["text"], r["label"])
        for r in run_extract(story_path).records
    ]


def test_page_shows_the_whole_text_escaped_with_entities_and_relations(run_extract):
    text = "<script>x</script> Mira left Oslo. Nobody & co saw Zoë Hart."
    [record] = run_extract("--text", text).records
    page = run_extract("--text", text, "--to=html").out
    assert "<script" not in page
    assert re.findall(r"<mark[^>]*>([^<]*)", page) == ["Mira", "Oslo", "Zoë Hart"]
    assert re.findall(r"<li>.*?>(\w+)</a> <b>(\w+)</b>.*?>(\w+)</a>", page, re.S) == [("Mira", record["label"], "Oslo")]
    paragraphs = " ".join(re.findall(r"<p .*?</p>", page, re.S))
    assert html.unescape(re.sub(r"<small>.*?</small>|<.*?>", "", paragraphs)) == text


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["story.txt", "--types=ORG"], "is not FOUND=TRAINED"),
        (["story.txt", "--types=ORG=frim"], "Did you mean 'firm'?"),
        (["story.txt", "--types=COMPANY=firm"], "Choose from: DATE, GPE, ORG, PERSON"),
        (["story.txt", "--types=PERSON="], "make no pair of the model's"),
        (["story.txt", "--types=ORG=firm", "--candidates=nouns"], "the candidates have no types"),
        (["story.txt", "absent.txt"], "absent.txt: No such file"),
        (["story.txt", "--out=out.xlsx"], "is not .jsonl, .csv or .html"),
        (["story.txt", "--to=html", "--negatives"], "apply to jsonl and csv"),
        (["story.txt", "--to=brat", "--out=."], "new or empty directory"),
        (["story.txt", "--to=csv", "--out=story.txt"], "would overwrite the input"),
        ([".", "--to=csv", "--out=story.txt"], "would overwrite the input"),
        (["--text=Mira", "--from=lines"], "cannot be combined"),
    ],
)
def test_usage_error_is_one_line_and_writes_nothing(run_extract, story_path, monkeypatch, argv, message):
    monkeypatch.chdir(story_path.parent)
    result = run_extract(*argv)
    [error] = result.err.splitlines()
    assert result.status in (1, 2)
    assert message in error
    assert [path.read_bytes() for path in story_path.parent.iterdir()] == [TEXT.encode()]
