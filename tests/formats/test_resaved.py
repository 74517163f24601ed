"""A file as a spreadsheet or an editor saves it gives the pairs of the original, or an error that names the cause."""

import json
import unicodedata

import pytest

import relzoo

RBERT_ROW = "The <e1> kiln </e1> gave off a <e2> haze </e2>."
DEEPKE_HEADER = "sentence,relation,head,head_offset,tail,tail_offset\n"
WEBANNO_HEADER = "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Span|label\n#T_RL=custom.Relation|label|BT_custom.Span\n\n"
WEBANNO_ROWS = [
    ["1-1", "0-4", "kiln", "THING[1]", "_", "_"],
    ["1-2", "5-6", '"', "_", "_", "_"],
    ["1-3", "7-11", "haze", "THING[2]", "cause", "1-1[1_2]"],
]


def make_webanno(format_cell=str, rows=WEBANNO_ROWS):
    lines = [['#Text=kiln " haze'], *rows]
    return WEBANNO_HEADER + "".join("\t".join(map(format_cell, row)) + "\n" for row in lines)


def quote_cell(cell):
    return '"' + cell.replace('"', '""') + '"'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", f"{RBERT_ROW}\tcause"),
        ("a.tsv", f"cause\t\t{RBERT_ROW}\t\t"),
        ("a.tsv", f"cause\t{RBERT_ROW.replace('e1', 'E1').replace('e2', 'E2')}"),
        ("a.tsv", make_webanno()),
        ("a.tsv", make_webanno(quote_cell)),
        ("a.tsv", make_webanno(lambda cell: quote_cell(cell) if '"' in cell else cell)),
        ("a.tsv", make_webanno(lambda cell: cell if cell[0] == "#" else f" {cell} ")),
        ("a.csv", f"{DEEPKE_HEADER} The kiln gave a haze ,cause,kiln,4,haze,16"),
        ("a.csv", f"{DEEPKE_HEADER} The kiln gave a haze ,cause,kiln,5,haze,17"),
        ("a.csv", f"{DEEPKE_HEADER}The kiln gave a haze,cause,kiln,4E+00,haze,1.60E+01"),
        ("a.csv", f"{DEEPKE_HEADER}Le\u0301a kiln gave a haze,cause,kiln,4,haze,16"),
    ],
)
def test_resaved_file_gives_the_original_pair(name, content, write_file, convert_to_triples):
    assert convert_to_triples(write_file(name, content)) == [["kiln", "haze", "cause"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", f"cause\t{RBERT_ROW}\tchecked", "the label's column is unknown. Add a header row"),
        ("a.tsv", make_webanno(rows=[row[::-1] for row in WEBANNO_ROWS]), "in this order"),
        ("a.csv", f"{DEEPKE_HEADER}The kiln gave a haze,cause,kiln,4,haze,2E+01", "all its digits, not '2E+01'"),
        ("a.csv", f"{DEEPKE_HEADER}The kiln gave a haze,cause,kiln,4,haze,1.65E+01", "whole number"),
        ("a.csv", f"{DEEPKE_HEADER} The kiln gave a haze,cause,kiln,3,haze,16", "'kiln' does not match"),
        ("a.tsv", f"caus\u00e9\t{RBERT_ROW}\ncause\u0301\t{RBERT_ROW}", "differ only in Unicode form"),
    ],
)
def test_ambiguous_file_gets_an_error_with_the_cause(name, content, message, write_file, convert_expecting_error):
    assert message in convert_expecting_error(write_file(name, content))


@pytest.mark.parametrize("offset_form", ["NFC", "NFD"])
def test_doccano_text_with_decomposed_accents_keeps_its_entities(offset_form, write_file, convert_to_triples):
    annotated, *names = (
        unicodedata.normalize(offset_form, text) for text in ("Zoé runs Café Léon.", "Zoé", "Café Léon")
    )
    entities = [
        {"id": id, "start_offset": annotated.index(name), "end_offset": annotated.index(name) + len(name)}
        for id, name in enumerate(names)
    ]
    relations = [{"from_id": 0, "to_id": 1, "type": "runs"}]
    record = {"text": unicodedata.normalize("NFD", annotated), "entities": entities, "relations": relations}
    assert convert_to_triples(write_file("a.jsonl", json.dumps(record))) == [[*names, "runs"]]


def write_typed_pair(format, entity_type, write_file):
    text = "kiln haze"
    if format == "brat":
        write_file("a.txt", text)
        return write_file("a.ann", f"T1\t{entity_type} 0 4\tkiln\nT2\t{entity_type} 5 9\thaze\nR1\tr Arg1:T1 Arg2:T2\n")
    if format == "webanno":
        return write_file("a.tsv", make_webanno().replace("THING", entity_type))
    if format == "csv":
        header = "text,subject,object,subject_type,object_type"
        return write_file("a.csv", f"{header}\n{text},kiln,haze,{entity_type},{entity_type}\n")
    spans = [{"start": 0, "end": 4, "type": entity_type}, {"start": 5, "end": 9, "type": entity_type}]
    records = {
        "jsonl": {"text": text, "subject": spans[0], "object": spans[1]},
        "spert": {
            "tokens": text.split(),
            "entities": [{"start": index, "end": index + 1, "type": entity_type} for index in range(2)],
            "relations": [{"type": "r", "head": 0, "tail": 1}],
        },
    }
    return write_file("a.jsonl", json.dumps(records[format]))


@pytest.mark.parametrize("format", ["brat", "csv", "jsonl", "spert", "webanno"])
def test_an_entity_type_with_decomposed_accents_is_composed(format, write_file):
    [example] = relzoo.read(write_typed_pair(format, unicodedata.normalize("NFD", "Société"), write_file))
    assert example.subject.type == example.object.type == unicodedata.normalize("NFC", "Société")
