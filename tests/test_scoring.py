"""`relzoo score` against the official scorer's output, and against small cases with known counts."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from relzoo.cli import main
from relzoo.scoring import SEMEVAL_LABELS, Scorer, format_report, score_predictions

CASES = Path(__file__).parent / "cases"
RELEASE = Path(__file__).parents[2] / "shared/data/semeval/SemEval2010_task8_all_data"
VIEWS = ("19-way", "undirected", "official")
CAUSE, EFFECT = "Cause-Effect(e1,e2)", "Cause-Effect(e2,e1)"


@pytest.fixture
def score(tmp_path, capsys):
    """Run the command on paths, texts or dictionaries. Return its JSON, or its error message."""

    def write_file(name, content):
        if isinstance(content, Path):
            return str(content)
        if isinstance(content, dict):
            content = "".join(f"{id}\t{label}\n" for id, label in content.items())
        (tmp_path / name).write_bytes(content.encode())
        return str(tmp_path / name)

    def score(key, answers, *options):
        status = main(["score", write_file("key.txt", key), write_file("answers.txt", answers), "--json", *options])
        output, message = capsys.readouterr()
        return message if status else json.loads(output)

    return score


def get_scores(report, *views):
    return [report[view][name] for view in views for name in ("precision", "recall", "f1")]


def test_agrees_with_the_perl_scorer_on_generated_cases(score):
    cases = [json.loads(line) for line in (CASES / "scorer-cases.jsonl").read_bytes().splitlines()]
    assert len(cases) == 100
    for case in cases:
        expected = [value for view in VIEWS for value in case["macro_prf"][view]]
        assert get_scores(score(case["key"], case["answers"]), *VIEWS) == pytest.approx(expected, abs=0.01)


@pytest.mark.skipif(not RELEASE.is_dir(), reason="needs the SemEval release in ../shared/data/semeval")
@pytest.mark.parametrize("number", [1, 2, 3, 5])
def test_agrees_with_the_perl_scorers_sample_results(score, number):
    directory = RELEASE / "SemEval2010_task8_scorer-v1.2"
    lines = re.findall(r"MACRO-averaged.*\n(.*)", (directory / f"result_scores{number}.txt").read_text())
    expected = [float(value) for value in re.findall(r"([\d.]+)%", " ".join(lines))]
    report = score(directory / f"answer_key{number}.txt", directory / f"proposed_answer{number}.txt")
    assert get_scores(report, *VIEWS) == pytest.approx(expected, abs=0.01)


KEY = {1: "born", 2: "born", 3: "born", 4: "died", 5: "NA", 6: "NA"}
ANSWERS = {1: "born", 2: "born", 4: "NA", 5: "died", 6: "NA"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], [200 / 3, 50, 400 / 7]),
        (["--metric", "macro"], [50, 100 / 3, 40]),
        (["--negative", ""], [60, 50, 600 / 11]),
        (["--negative", "died"], [75, 60, 200 / 3]),
    ],
)
def test_other_labels_get_micro_f1_and_a_missing_answer_costs_recall(score, options, expected):
    report = score(KEY, ANSWERS, *options)
    assert get_scores(report, "official") == pytest.approx(expected)
    assert report["unanswered"] == 1


def test_lists_may_have_a_header_a_bom_and_windows_line_ends(score):
    assert score(f"\ufeffid\tlabel\r\n1\t{CAUSE} \r\n\r\n", {1: CAUSE})["f1"] == 100


@pytest.mark.parametrize("key", ["tacred.json", "tagged.tsv", "offsets.xlsx", "semeval.txt", "brat.ann"])
def test_any_labelled_format_scores_predictions(score, key):
    records = [json.loads(line) for line in (CASES / "formats/native.jsonl").read_bytes().splitlines()]
    records[0]["label"] = None
    report = score(CASES / "formats" / key, "".join(json.dumps(r | {"score": 0.9}) + "\n" for r in records))
    assert (get_scores(report, "official")[:2], report["negative"]) == ([100, 80], "no_relation")


def test_table_ends_with_the_official_score(capsys):
    assert main(["score", str(CASES / "formats/tagged.csv"), str(CASES / "formats/native.jsonl")]) == 0
    assert capsys.readouterr().out.endswith("Official F1: 100.00 (micro-F1 without no_relation; 6 examples)\n")


@pytest.mark.parametrize(
    ("key", "answers", "message"),
    [
        ({1: CAUSE}, {1: "Cause-Effect(e1, e2)"}, f"is not a SemEval label. Did you mean {CAUSE}?"),
        ({1: CAUSE, 2: "Cause-Efect(e2,e1)"}, {1: CAUSE}, "key.txt, line 2: 'Cause-Efect(e2,e1)' is not"),
        ({1: "Cause-Effect", 2: "Other"}, {1: EFFECT}, "Use TEST_FILE_FULL.TXT"),
        ({1: CAUSE}, f"1\t{CAUSE}\n1\tOther\n", "answers.txt, line 2: the id '1' is repeated"),
        ({1: CAUSE}, {1: CAUSE, 9: CAUSE}, "answers.txt, line 2: the id '9' is not in the key"),
        ({1: CAUSE}, f"1\t{CAUSE}\n2 Other\n", "answers.txt, line 2: expected an id, a tab and a label"),
        ({1: "0", 2: "7"}, {1: "0", 2: "0"}, "Set --negative to it"),
        ({1: "NA", 2: "born"}, {1: "0", 2: "0"}, "answers.txt, line 1: the labels are class numbers"),
        ({1: "0", 2: "7"}, {1: "NA", 2: "born"}, "but the key has class numbers"),
        ({1: "born"}, '{"text": "<e1>a</e1> <e2>b</e2>", "label": "x", "score": 1}\n[]', "line 2: invalid"),
        ({1: "born"}, {1: "Born"}, "differ only in letter case"),
        ({1: "NA", 2: "Other", 3: "born"}, {1: "NA"}, "Name one with --negative"),
        ("<e1>a</e1> <e2>b</e2>", {1: "born"}, "key.txt, example 1: the key gives no label"),
        ({1: "born"}, "<e1>a</e1> <e2>b</e2>", "no answer has a label"),
        ('1\t"<e1>a</e1> <e2>b</e2>"\nx', '1\t"<e1>c</e1> <e2>b</e2>"\nx', "the key has other entities"),
    ],
)
def test_error_message_is_one_line(score, key, answers, message):
    error = score(key, answers)
    assert message in error
    assert error.count("\n") == 1


def test_mistyped_negative_label_gets_a_suggestion(score):
    assert "Did you mean 'died'?" in score(KEY, ANSWERS, "--negative", "dies")


def test_class_numbers_of_hugging_face_tacred_need_the_negative_label(score):
    records = [json.loads(line) for line in (CASES / "formats/hf.jsonl").read_bytes().splitlines()]
    key = "".join(json.dumps(record | {"relation": number}) + "\n" for record, number in zip(records, [0] * 5 + [7]))
    negatives, relations = ({record["id"]: number for record in records} for number in (0, 7))
    assert "Set --negative to it (0 in TACRED" in score(key, negatives)
    assert score(key, negatives, "--negative=0")["f1"] == 0
    assert score(key, relations, "--negative=0")["official"]["precision"] == pytest.approx(100 / 6)


def make_prediction(id, subject, object, label, **extra):
    record = {"id": id, "text": "Ada met Brill and Cole", "subject": subject, "object": object, "label": label}
    return json.dumps(record | {"score": 1} | extra) + "\n"


ANNOTATED_KEY = json.dumps(
    [
        {
            "tokens": ["Ada", "met", "Brill", "and", "Cole"],
            "entities": [{"type": "Person", "start": start, "end": start + 1} for start in (0, 2, 4)],
            "relations": [{"type": "met", "head": 0, "tail": 1}],
        }
    ]
)


@pytest.mark.parametrize(("subject", "object"), [("Ada", "Cole"), ("met", "Cole")])
def test_predicted_pair_that_an_annotated_key_does_not_list_is_a_false_positive(score, subject, object):
    answers = make_prediction("1", "Ada", "Brill", "met") + make_prediction("x", subject, object, "met")
    assert get_scores(score(ANNOTATED_KEY, answers), "official")[:2] == [50, 100]


def test_symmetric_label_comes_from_the_option_or_the_predictions(score):
    answers = make_prediction("x", "Brill", "Ada", "met")
    assert score(ANNOTATED_KEY, answers)["f1"] == 0
    assert score(ANNOTATED_KEY, answers, "--symmetric", "met")["f1"] == 100
    assert score(ANNOTATED_KEY, make_prediction("x", "Brill", "Ada", "met", symmetric=True))["f1"] == 100


def test_skipped_pair_of_the_key_is_a_miss(score):
    [document] = json.loads(ANNOTATED_KEY)
    document["relations"].append({"type": "met", "head": 2, "tail": 2})
    report = score(json.dumps([document]), make_prediction("1", "Ada", "Brill", "met"))
    assert get_scores(report, "official")[:2] == [100, 50]


@pytest.mark.parametrize("seed", range(5))
def test_symmetric_scores_equal_those_of_relation_sets(seed):
    pairs = [(text, a, b) for text in range(500) for a, b in ("xy", "yx")]
    gold, predicted = np.random.default_rng(seed).choice(["NA", "met", "wed", "saw"], (2, len(pairs))).tolist()
    expected, actual = (
        {(label, text, a if label == "saw" else None) for (text, a, _), label in zip(pairs, labels) if label != "NA"}
        for labels in (gold, predicted)
    )
    report = score_predictions(Scorer(["NA"], "NA"), pairs, gold, predicted, ["met", "wed"], ["saw", "NA"])
    correct = 100 * len(expected & actual)
    assert get_scores(report, "official")[:2] == pytest.approx([correct / len(actual), correct / (len(expected) + 1)])


@pytest.mark.parametrize("metric", ["micro", "macro", "semeval"])
def test_f1_from_stacked_label_counts_equals_each_report(metric):
    scorer = Scorer(SEMEVAL_LABELS, "Other", metric)
    matrices = np.random.default_rng(0).integers(0, 3, (4, 19, 19))
    actual = scorer.compute_f1(matrices.diagonal(axis1=1, axis2=2), matrices.sum(1), matrices.sum(2))
    assert actual == pytest.approx([scorer.report(matrix)["f1"] for matrix in matrices])


def test_report_explains_missing_relations_and_prints_the_baseline_and_skipped_pairs():
    scorer, pairs = Scorer(["NA", "met"], "NA"), [("text", 0, 1)]
    report = score_predictions(scorer, pairs, ["met"], ["NA"], skipped_labels=["met"])
    text = format_report(report | {"baseline": {"name": "majority label", "f1": 12.5}})
    assert "No relation was predicted: every prediction is NA, but 2 of 2 pairs have a relation" in text
    assert "Baseline F1: 12.50 (majority label)" in text
    assert "Skipped or unanswered pairs: 1." in text
    assert "No relation" not in format_report(score_predictions(scorer, pairs, ["NA"], ["met"]))
