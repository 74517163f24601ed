from relzoo.cli import main

FIRE = "The <e1>fire</e1> came from a <e2>spark</e2>."
TEA = "<e1>Tea</e1> fills the <e2>cup</e2>."


def test_check_reports_counts_repeats_and_shared_sentences(write_file, capsys):
    train = write_file("train.csv", f"id,text,label\na,{FIRE},cause\nb,{FIRE},cause\nc,{TEA},in\nd,{TEA},cause\n")
    test = write_file("test.txt", "the <e2>fire</e2> came from a <e1>spark</e1> .")
    assert main(["check", str(train), str(test)]) == 0
    report = " ".join(capsys.readouterr().out.split())
    assert "4 valid examples, read as csv labels: 3 75.0% cause 1 25.0% in" in report
    assert "tokens: shortest 5, median 7, longest 7" in report
    assert "duplicate pairs: 1 (ids a = b)" in report
    assert "conflicting labels: 1 (ids c in / d cause)" in report
    assert "1 100.0% (no label)" in report
    assert f"sentences in both {train} and {test}: 1 (ids b = 1)" in report


def test_check_lists_every_error_of_every_file(write_file, capsys, tmp_path):
    rows = [f"1,{FIRE},cause", "2,No tags,x", f"3,{FIRE},a,b", f"1,{TEA},in", f"5,{TEA},Cause", f"6,{TEA},in"]
    table = write_file("a.csv", "\n".join(["id,text,label", *rows]))
    lines = write_file("b.jsonl", f'{{"text": \n{{"text": "{FIRE}"}}\n{{"text": 5}}\n')
    assert main(["check", str(write_file("empty.csv", "")), str(tmp_path / "absent.csv"), str(table), str(lines)]) == 1
    report, message = capsys.readouterr()
    locations = [f"a.csv, line {line}: " for line in (3, 4, 5, 6)] + ["b.jsonl, line 1: ", "b.jsonl, line 3: "]
    assert [
        location for location in ["empty.csv: the", "absent.csv: No such", *locations] if location not in report
    ] == []
    assert "a.csv: 2 valid examples" in report
    assert "found 8 errors" in message


def test_check_counts_entity_types(cases_directory, capsys):
    assert main(["check", str(cases_directory / "formats/spert.json")]) == 0
    assert "entity types: ORGANIZATION 7, PERSON 4, CITY 1" in capsys.readouterr().out
