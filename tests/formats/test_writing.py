"""Each writer keeps what its format can store, and rejects what it would corrupt."""

from dataclasses import replace

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from relzoo import Example, Span, formats
from relzoo.cli import main
from relzoo.errors import DataError
from relzoo.text.tokenizer import tokenize

EDGE_CASES = [*'"\t\r\n \0\x0b\x85\u2028\ufeff=[{🎉', "<e1>", "</e2>", "-LRB-", "_x000D_", "Comment:", "#N/A"]
ORDINARY = st.sampled_from(["a", "b ", " c", "é", "(", '"', "=", "火"])
ANY = st.one_of(ORDINARY, ORDINARY, st.sampled_from(EDGE_CASES), st.characters(codec="utf-8"))
quick_settings = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@st.composite
def draw_example(draw, segments):
    def draw_text(max_size):
        return "".join(draw(st.lists(segments, max_size=max_size)))

    def draw_name():
        return draw_text(2).strip() or None

    before, first, between, second = draw_text(2), f"{draw_text(1)}x", draw_text(2), f"y{draw_text(1)}"
    start = len(before + first + between)
    end = start + len(second)
    outer_end = draw(st.sampled_from([len(before + first), end]))  # the second entity may lie in the first
    spans = draw(st.permutations([Span(len(before), outer_end, draw_name()), Span(start, end, draw_name())]))
    example = Example(before + first + between + second + draw_text(2), *spans, draw_name(), draw_name() or "1")
    if draw(st.booleans()):
        tokens = tokenize(example)
        heads = [draw(st.integers(-1, index - 1)) for index in range(len(tokens.words))]
        example.tokens = replace(tokens, heads=heads, pos=[word.upper() for word in tokens.words])
    return example


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    def round_trip(example, format):
        path = directory / f"out.{format}"
        formats.write([example], path, format)
        (actual,) = formats.read(path)
        return actual

    directory = tmp_path_factory.mktemp("written")
    return round_trip


def assert_preserved(example, actual, format):
    assert (actual.id, actual.label) == (example.id, example.label)
    if format == "semeval":
        assert (actual.text, actual.subject[:2], actual.object[:2]) == (
            example.text,
            example.subject[:2],
            example.object[:2],
        )
    elif actual.tokens is None:
        assert actual == replace(example, tokens=None)
    else:
        tokens = example.tokens or tokenize(example)
        assert actual.tokens == (tokens if format == "tacred" else replace(tokens, heads=None, pos=None))
        assert (actual.subject.type, actual.object.type) == (example.subject.type, example.object.type)
        for span, (start, end) in ((actual.subject, tokens.subject), (actual.object, tokens.object)):
            assert actual.text_of(span) == " ".join(tokens.words[start:end])


@quick_settings
@given(draw_example(ANY))
def test_native_form_keeps_any_example_whole(round_trip, example):
    assert round_trip(example, "jsonl") == example


@pytest.mark.parametrize("format", ["semeval", "tacred", "opennre", "xlsx"])
@quick_settings
@given(example=draw_example(ANY))
def test_writer_keeps_an_example_or_rejects_it(round_trip, format, example):
    try:
        actual = round_trip(example, format)
    except DataError as error:
        assert "would be corrupted" in str(error)
    else:
        assert_preserved(example, actual, format)


@pytest.mark.parametrize("format", ["semeval", "tacred", "opennre", "xlsx"])
@settings(quick_settings, max_examples=25)
@given(example=draw_example(ORDINARY))
def test_writer_accepts_ordinary_text(round_trip, format, example):
    segments = [example.text, example.text_of(example.subject), example.text_of(example.object)]
    assume(format != "semeval" or all(segment == segment.strip() for segment in segments))
    assert_preserved(example, round_trip(example, format), format)


@pytest.mark.parametrize("start", ["=", "+", "-", "@", "=SUM(A1) "])
def test_text_that_looks_like_a_formula_stays_text(tmp_path, start):
    example = Example.from_tagged(f"<e1>{start}1</e1> and <e2>2</e2>", label=f"{start}x", id=f"{start}7")
    formats.write([example], tmp_path / "a.xlsx", "xlsx")
    row = load_workbook(tmp_path / "a.xlsx").active[2]
    assert [cell.data_type for cell in row if str(cell.value).startswith(start)] == ["s"] * 4
    assert formats.read(tmp_path / "a.xlsx") == [example]


def test_rejection_keeps_the_existing_file(cases_directory, write_file, convert_expecting_error):
    out = write_file("out.txt", "existing")
    message = convert_expecting_error(
        cases_directory / "faults/newline-in-cell.csv", "--to", "semeval", "--out", str(out)
    )
    assert "example '1' would be corrupted: the semeval format cannot store line breaks" in message
    assert [path.read_text() for path in out.parent.iterdir()] == ["existing"]


def test_semeval_output_has_the_official_layout(cases_directory, capsys):
    assert main(["convert", str(cases_directory / "formats/native.jsonl"), "--to", "semeval"]) == 0
    official = (cases_directory / "formats/semeval.txt").read_text(encoding="utf-8")
    assert capsys.readouterr().out == official.replace(" not <e1>Veltrano</e1> at the start", "")


def test_writer_numbers_examples_without_ids_and_rejects_repeats(tmp_path):
    example = Example.from_tagged("<e1>a</e1> <e2>b</e2>")
    formats.write([example, example], tmp_path / "a.jsonl")
    assert [actual.id for actual in formats.read(tmp_path / "a.jsonl")] == ["1", "2"]
    with pytest.raises(DataError, match="the id '1' is already used"):
        formats.write([example, replace(example, id="1")], tmp_path / "a.jsonl")
