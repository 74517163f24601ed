"""Annotation tools' exports, and the negative pairs that they leave out."""

import json

import pytest

from relzoo import formats

TEXT = "🎉 Ada left Brill for Cole."
BRAT = "T1\tPER 2 5\tAda\nT2\tORG 11 16\tBrill\nR1\tleft Arg1:T1 Arg2:T2\n"
LEFT = ["Ada", "Brill", "left"]


def make_task(*annotations):
    return {"data": {"body": TEXT, "year": 2020}, "annotations": list(annotations)}


def make_annotation(shift=0, direction="right", label="left", **flags):
    regions = [
        {"id": name, "type": "labels", "value": {"start": a + shift, "end": b + shift, "text": name}}
        for name, a, b in (("Ada", 2, 5), ("Brill", 11, 16))
    ]
    link = {"type": "relation", "from_id": "Ada", "to_id": "Brill", "direction": direction, "labels": [label]}
    return {"result": [*regions, link], **flags}


def make_doccano_record(spans, relations, text=TEXT):
    entities = [{"id": i, "label": "X", "start_offset": a, "end_offset": b} for i, (a, b) in enumerate(spans)]
    links = [{"from_id": a, "to_id": b, "type": label} for a, b, label in relations]
    return {"text": text, "entities": entities, "relations": links}


def test_label_studio_utf16_offsets_are_recognized_by_the_entity_text(write_file, convert_to_triples):
    assert convert_to_triples(write_file("a.json", json.dumps([make_task(make_annotation(shift=1))]))) == [LEFT]


def test_label_studio_two_way_link_gives_both_pairs(write_file, convert_to_triples):
    path = write_file("a.json", json.dumps([make_task(make_annotation(direction="bi"))]))
    assert convert_to_triples(path) == [LEFT, ["Brill", "Ada", "left"]]


def test_label_studio_uses_ground_truth_and_counts_what_it_leaves(write_file, convert):
    disputed = make_task(make_annotation(label="joined"), make_annotation(ground_truth=True))
    records = convert(
        write_file("a.json", json.dumps([make_task(), make_task(make_annotation(was_cancelled=True)), disputed]))
    )
    assert [record["label"] for record in records] == ["left"]
    assert "skipped or not annotated: 2" in convert.notices
    assert "several annotations" in convert.notices


def test_prodigy_counts_the_tasks_skipped(cases_directory, convert):
    convert(cases_directory / "faults/prodigy-answers.jsonl")
    assert "answer is not 'accept': 2" in convert.notices


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (make_doccano_record([(2, 5), (11, 16)], [(0, 1, "left")]), "must count UTF-16 units"),
        (make_doccano_record([(3, 6)], [(0, 7, "left")]), "refers to 7, which is not an entity"),
        (make_doccano_record([(3, 6), (12, 17)], []), "only texts with no relations"),
    ],
)
def test_doccano_error(write_file, convert_expecting_error, record, message):
    assert message in convert_expecting_error(write_file("a.jsonl", [record]))


def test_brat_directory_is_one_dataset(write_file, convert, tmp_path):
    for name, annotations in (("a", BRAT), ("b", ""), ("c", BRAT)):
        write_file(f"{name}.txt", TEXT)
        write_file(f"{name}.ann", annotations)
    assert [record["id"] for record in convert(tmp_path)] == ["1", "2"]


@pytest.mark.parametrize("saved", ["\n", "\r\n"])
def test_brat_pair_across_lines_gets_both_lines(write_file, convert, saved):
    write_file("a.txt", "Title\nAda left.\nBrill wept.\nEnd".replace("\n", saved))
    (record,) = convert(write_file("a.ann", "T1\tPER 7 10\tAda\nT2\tORG 18 23\tBrill\nR1\tleft Arg2:T2 Arg1:T1"))
    assert (record["text"], record["subject"]["text"]) == ("Ada left.\r\nBrill wept.", "Ada")


def test_brat_needs_its_unedited_text(write_file, convert_expecting_error):
    path = write_file("a.ann", BRAT)
    assert "need the text in a.txt" in convert_expecting_error(path)
    write_file("a.txt", f"So {TEXT}")
    assert "a.ann, line 1: the entity T1 'Ada' does not match" in convert_expecting_error(path)


@pytest.mark.parametrize("file", ["brat.ann", "doccano.jsonl", "labelstudio.json", "prodigy.jsonl", "spert.json"])
def test_negatives_are_all_other_ordered_pairs(cases_directory, convert, file):
    path = cases_directory / "formats" / file
    listed, records = convert(path), convert(path, "--negatives")
    assert records[:6] == listed
    assert len(records) == 2 * 6 + 4 * 2  # two sentences have three entities, and four have two
    assert len({(r["text"], r["subject"]["start"], r["object"]["start"]) for r in records}) == len(records)
    assert {record["label"] for record in records[6:]} == {"no_relation"}
    assert "generated 14 negative pairs" in convert.notices


def test_negatives_of_a_table_use_its_own_negative_label(write_file, convert_to_triples):
    path = write_file("a.csv", f"text,subject,object,label\n{TEXT},Ada,Brill,left\n{TEXT},Brill,Ada,NA\n")
    assert convert_to_triples(path, "--negatives") == [LEFT, ["Brill", "Ada", "NA"]]
    path = write_file("a.csv", f"text,subject,object,label\n{TEXT},Ada,Brill,left\n{TEXT},Ada,Cole,NA\n")
    assert [label for *_, label in convert_to_triples(path, "--negatives")] == ["left", *["NA"] * 5]
    assert convert_to_triples(path, "--negatives", "--negative", "nothing")[-1] == ["Cole", "Brill", "nothing"]


def test_negatives_keep_the_parse_and_move_the_entities(cases_directory):
    contents = formats.load(cases_directory / "formats/tacred.json")
    listed, reverse = contents.examples[0].tokens, contents.generate_candidates("none", force=True)[6].tokens
    assert (reverse.subject, reverse.object, reverse.heads) == (listed.object, listed.subject, listed.heads)


def test_negatives_leave_out_crossing_entities_and_labels_with_a_direction(write_file, convert_to_triples):
    record = make_doccano_record([(0, 3), (2, 5), (6, 7)], [(0, 2, "Cause(e2,e1)")], text="a b c d")
    assert [pair[:2] for pair in convert_to_triples(write_file("a.jsonl", [record]), "--negatives")] == [
        ["a b", "d"],
        ["b c", "d"],
        ["d", "b c"],
    ]


def test_negatives_have_a_limit(write_file, convert_expecting_error):
    record = make_doccano_record([(2 * i, 2 * i + 1) for i in range(201)], [(0, 1, "next")], text="a " * 201)
    assert "has 201 entities, and the limit" in convert_expecting_error(write_file("a.jsonl", [record]), "--negatives")


def test_text_edited_after_labeling_does_not_pass_silently(
    cases_directory, write_file, convert_expecting_error, convert
):
    def write_edited_copy(name):
        return write_file(
            name, (cases_directory / "formats" / name).read_bytes().replace(b"Maren Oak", b"Dr Maren Oak", 1)
        )

    assert "line 1: the token 'Maren' does not match" in convert_expecting_error(write_edited_copy("prodigy.jsonl"))
    convert(write_edited_copy("doccano.jsonl"))
    assert "inside a word, as it does after an edit: 1" in convert.notices


def test_link_from_an_entity_to_itself_is_skipped_and_counted(write_file, convert):
    record = make_doccano_record([(3, 6), (12, 17)], [(0, 0, "is"), (0, 1, "left")])
    assert [record["label"] for record in convert(write_file("a.jsonl", [record]))] == ["left"]
    assert "links an entity to itself: 1" in convert.notices
