"""Corpora: their documents, candidates and skipped pairs."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from relzoo import formats
from relzoo.candidates import MAX_ENTITIES
from relzoo.cli import main
from relzoo.errors import DataError

CASES = Path(__file__).parents[1] / "cases"
SHARED_DATA = Path(__file__).parents[3] / "shared/data"
TEXT_FILES = [
    case["file"]
    for case in map(json.loads, (CASES / "corpora/cases.jsonl").read_bytes().splitlines())
    if "pairs" in case and not case["file"].endswith((".gz", ".zip", ".parquet"))
]
RELATION_COUNTS = {  # path: (annotated relations, of which skipped). KBP37 counts its negative label too.
    "conll04": (2048, 0),
    "scierc": (4648, 0),
    "kbp37/test.txt": (3405, 26),
    "crossre/music-train.json": (513, 1),
    "ddi2013/DDICorpus-2013.zip/DDICorpus/Test/Test for DDI Extraction task": (979, 3),
    "ddi2013/DDICorpus-2013-brat.zip/DDICorpusBrat/Test": (979, 3),
}
WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=dkpro.POS|PosValue
#T_SP=dkpro.NamedEntity|identifier|value
#T_RL=custom.Relation|label|BT_dkpro.NamedEntity

#Text=🎉 Ada met A_Bo.
1-1\t0-2\t🎉\tSYM\t_\t_\t_\t_
1-2\t3-6\tAda\tNNP\t*\tPER\t_\t_
1-3\t7-10\tmet\tVBD\t_\t_\t_\t_
1-4\t11-15\tA\\_Bo\tNNP\t*[1]\tORG[1]\tmet|owns\\_a\t1-2[0_1]|1-4.1[0_1]
1-4.1\t13-15\tBo\t_\t*\tPER\t_\t_
"""


@pytest.mark.parametrize("path", RELATION_COUNTS)
def test_corpus_has_its_relation_count(path):
    if not SHARED_DATA.is_dir():
        pytest.skip("the corpora are not in ../shared/data")
    parsed = formats.load(SHARED_DATA / path)
    negative = "no_relation" if parsed.format == "ddi" else None
    read_count, skipped_count = (sum(p.label != negative for p in pairs) for pairs in (parsed.examples, parsed.skipped))
    assert (read_count + skipped_count, skipped_count) == RELATION_COUNTS[path]


@pytest.mark.parametrize(("domain", "expected"), [("ai", [350, 1006, 1127]), ("politics", [502, 1616, 1831])])
def test_crossre_has_the_pair_counts_of_its_dataset_card(domain, expected):
    if not SHARED_DATA.is_dir():
        pytest.skip("the corpora are not in ../shared/data")
    splits = (formats.read(SHARED_DATA / f"crossre/{domain}-{split}.json") for split in ("train", "dev", "test"))
    assert [len({(e.document, e.subject, e.object) for e in examples}) for examples in splits] == expected


@pytest.mark.parametrize("name", TEXT_FILES)
def test_line_ends_byte_order_mark_and_blank_lines_change_nothing(name, write_file):
    original = CASES / "corpora" / name
    if name.endswith(".ann"):
        write_file(f"{original.stem}.txt", original.with_suffix(".txt").read_bytes())
    content, expected = original.read_bytes(), formats.read(original)
    for variant in (
        b"\xef\xbb\xbf" + content,
        content.replace(b"\n", b"\r\n"),
        b"\n" + content.replace(b"\n", b"\n\n"),
    ):
        assert formats.read(write_file(name, variant)) == expected


@pytest.mark.parametrize(
    "name",
    ["formats/brat.ann", "formats/doccano.jsonl", "formats/spert.json", "formats/tagged.csv", "corpora/dygie.jsonl"],
)
def test_stream_yields_the_candidates_without_the_negative_label(name):
    symmetric = [formats.read(CASES / name)[0].label]
    expected = formats.load(CASES / name).generate_candidates("none", symmetric)
    actual = list(formats.stream(CASES / name, candidates=True, symmetric=symmetric, negative="none"))
    assert actual == [replace(example, label=None) if example.label == "none" else example for example in expected]
    is_annotated = not name.endswith(".csv")
    assert {example.document is not None for example in actual} == {is_annotated}
    assert (len(actual) > len(formats.read(CASES / name))) == is_annotated


def test_a_file_with_negative_pairs_gets_no_more(write_file):
    xml = (CASES / "corpora/ddi.xml").read_text().replace('ddi="true" type="mechanism"', 'ddi="false"')
    path = write_file("a.xml", xml)
    parsed = formats.load(path)
    assert [example.label for example in parsed.generate_candidates("no_relation")] == ["no_relation"]
    assert len(list(formats.stream(path, candidates=True))) == 1
    assert len(parsed.generate_candidates("no_relation", force=True)) == 2


@pytest.mark.parametrize("name", ["dygie.jsonl", "crossre.json", "ubiai.json", "bilou-tags.json"])
def test_entities_without_relations_are_candidates(name, write_file):
    record = json.loads((CASES / "corpora" / name).read_bytes())
    record = record[0] if isinstance(record, list) else record
    del record["relations"]
    path = write_file("a.jsonl", [record])
    expected = formats.load(CASES / "corpora" / name).generate_candidates(None)
    actual = list(formats.stream(path, candidates=True))
    assert sorted((e.text, e.subject, e.object) for e in actual) == sorted(
        (e.text, e.subject, e.object) for e in expected
    )
    assert {example.label for example in actual} == {None}
    with pytest.raises(DataError, match="only texts with no relations"):
        formats.read(path)


def test_a_document_without_candidates_is_valid_input(write_file, caplog):
    path = write_file("a.jsonl", [{"tokens": ["Ada", "left"], "entities": [{"start": 0, "end": 1}]}])
    assert list(formats.stream(path, candidates=True)) == []
    assert "no sentence has two entities" in caplog.text


def test_a_tokenized_document_keeps_its_sentences_and_tokens():
    example = formats.read(CASES / "corpora/dygie.jsonl")[1]
    assert (example.text, example.document, example.offset) == ("Ombrelle Dairy is based in Tarnwick .", "d1", 40)
    assert (example.tokens.words, example.tokens.subject, example.tokens.object) == (
        example.text.split(),
        (0, 2),
        (5, 6),
    )


@pytest.mark.parametrize(
    ("name", "expected_line"),
    [
        ("kbp37-empty-subject.txt", "line 4: per:employee_of(e1,e2): an entity is empty"),
        ("brat-crossing-pair.ann", "line 5: manages: its entities overlap"),
    ],
)
def test_check_lists_skipped_pairs_and_convert_counts_them(name, expected_line, convert, capsys):
    assert main(["check", str(CASES / "corpora" / name)]) == 0
    assert f"{name}, {expected_line}" in capsys.readouterr().out
    convert(CASES / "corpora" / name)
    assert "pairs skipped because" in convert.notices


def test_a_pair_beyond_the_token_limit_is_skipped(write_file):
    text = (CASES / "corpora/brat-long-line.txt").read_bytes()
    write_file("a.txt", text)
    annotations = (CASES / "corpora/brat-long-line.ann").read_text() + "R3\tfar Arg1:T1 Arg2:T4\n"
    parsed = formats.load(write_file("a.ann", annotations))
    assert [(pair.label, "1,000 tokens" in pair.reason) for pair in parsed.skipped] == [("far", True)]


def test_declared_symmetric_labels_are_reported():
    assert formats.load(CASES / "corpora/brat-equivalence.ann").symmetric == ["Alias"]
    assert formats.load(CASES / "corpora/ddi.xml").symmetric == ["mechanism"]


def test_webanno_has_several_layers_subtokens_escapes_and_utf16_offsets(write_file, convert_to_triples):
    assert convert_to_triples(write_file("a.tsv", WEBANNO)) == [["Ada", "A_Bo", "met"], ["Bo", "A_Bo", "owns_a"]]


def test_a_text_without_punctuation_gives_short_candidates():
    examples = formats.load(CASES / "defaults/entities200-one-text.jsonl").generate_candidates("none")
    assert len(examples) < MAX_ENTITIES**2 / 2
    assert max(len(example.text.split()) for example in examples) < 400
