"""`relzoo predict` and `Predictor.predict`: their inputs and their output."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from models.zoo import EXAMPLES, build_randomized, create_tiny_model

import relzoo
from relzoo import Example, Predictor, RelzooError, Span
from relzoo.example import MAX_TOKENS

FORMATS = Path(__file__).parents[1] / "cases/formats"
SAMPLE = Path(relzoo.__file__).parent / "data/sample_files/test.jsonl"
TEXT = "The fire came from a spark."
TAGGED = "The <e1>fire</e1> came from a <e2>spark</e2>."


@pytest.fixture(scope="module")
def predictor(trained_run):
    return relzoo.load(trained_run, precision="32")


@pytest.fixture
def predict(cli, trained_run):
    def run_predict(*argv):
        result = cli("predict", trained_run, "--precision=32", *argv)
        result.records = [json.loads(line) for line in result.out.splitlines()]
        return result

    return run_predict


def test_a_tagged_sentence_gives_one_record(predict, predictor):
    result = predict("--text", TAGGED)
    [record] = result.records
    assert (result.status, result.err) == (0, "")
    assert record.pop("label") in predictor.labels
    assert 1 / len(predictor.labels) <= record.pop("score") <= 1
    assert record == {
        "id": "1",
        "text": TEXT,
        "subject": {"start": 4, "end": 8, "text": "fire", "type": None},
        "object": {"start": 21, "end": 26, "text": "spark", "type": None},
    }


@pytest.mark.parametrize(
    "value",
    [
        [TAGGED],
        Example(TEXT, Span(4, 8), Span(21, 26)),
        (TEXT, "fire", "spark"),
        (TEXT, (4, 8), (21, 26)),
        (TEXT, np.array([4, 8]), (np.int64(21), np.int64(26))),
        [[TEXT, [4, 8], [21, 26, None]]],
        (TEXT, Span(4, 8), {"text": "spark"}),
        {"text": TAGGED},
        {"text": TEXT, "subject": "fire", "object": {"start": 21, "end": 26}},
    ],
)
def test_every_input_form_gives_the_same_prediction(predictor, value):
    [actual], [expected] = predictor.predict(value), predictor.predict(TAGGED)
    assert actual.to_record() | {"id": "1"} == expected.to_record()


def test_inputs_may_be_any_iterable(predictor):
    assert [prediction.example.id for prediction in predictor.predict((TAGGED, TAGGED, TAGGED))] == ["1", "2", "3"]
    assert len(predictor.predict(TAGGED for _ in range(2))) == 2
    assert predictor.predict([]) == []


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (("The fire fed the fire and a spark.", "fire", "spark"), "'fire' occurs more than once"),
        ((TEXT, "smoke", "spark"), "'smoke'"),
        ((TEXT, (4, 8), (21, 99)), "outside the text"),
        ((TEXT, 4, "spark"), "the subject must be its text"),
        ((TEXT, ("a", "b"), "spark"), "'a'"),
        ({"text": TEXT, "subject": "fire"}, "is not a tagged sentence"),
        (
            {"text": TEXT, "subject": "fire", "object": "spark", "tokens": {}},
            "does not have the structure that relzoo writes",
        ),
        (TEXT, "lacks <e1>"),
        (None, "is not a tagged sentence"),
    ],
)
def test_an_error_names_the_invalid_input(predictor, value, message):
    with pytest.raises(RelzooError, match=f"^input 2: .*{message}"):
        predictor.predict([TAGGED, value])


@pytest.mark.parametrize("path", [p for p in sorted(FORMATS.iterdir()) if p.name != "brat.txt"], ids=lambda p: p.name)
def test_every_format_is_predicted_in_order(predict, predictor, path):
    expected = [prediction.to_record() for prediction in predictor.predict(path)]
    assert [record["id"] for record in expected[:6]] == [example.id for example in relzoo.read(path)]
    assert all(record["id"].startswith("n") for record in expected[6:])  # the unrelated pairs of a document
    assert predict(path).records == expected


@pytest.mark.parametrize("argv", [["-"], [], ["-", "--from=tagged"]])
def test_standard_input_takes_tagged_lines(predict, monkeypatch, argv):
    lines = f"{TAGGED}\n\n😀 <e2>Zoë</e2> made <e1>bread</e1>.\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))
    first, second = predict(*argv).records
    assert first["text"] == TEXT
    assert second["object"] == {"start": 2, "end": 5, "text": "Zoë", "type": None}


def test_the_output_can_be_read_back(predict, tmp_path):
    first = predict("--text", TAGGED, "--text", "<e2>Zoë</e2> made <e1>bread</e1>.", "--top-k=2")
    (tmp_path / "answers.jsonl").write_text(first.out, encoding="utf-16")
    assert len(first.records) == 2
    assert predict(tmp_path / "answers.jsonl", "--top-k=2", "--encoding=utf-16").records == first.records


def test_predict_agrees_with_test(cli, trained_run):
    def parse_labels(lines):
        return [json.loads(line)["label"] for line in lines.splitlines()]

    actual = parse_labels(cli("predict", trained_run, SAMPLE).out)
    expected = parse_labels((trained_run / "test-predictions.jsonl").read_text(encoding="utf-8"))
    assert len(set(expected)) > 1
    assert sum(a != b for a, b in zip(actual, expected, strict=True)) <= 3  # bf16 can change the label of a near tie


def test_top_k_lists_the_most_probable_labels(predict, predictor):
    [three], [every] = (predict("--text", TAGGED, "--top-k", k).records for k in (3, 1000))
    scores = [item["score"] for item in every["top"]]
    assert three["top"] == every["top"][:3]
    assert every["top"][0] == {"label": every["label"], "score": every["score"]}
    assert sorted(item["label"] for item in every["top"]) == sorted(predictor.labels)
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) == pytest.approx(1, abs=1e-4)


def test_a_relation_under_the_threshold_becomes_the_negative_label(predict):
    unthresholded = predict(SAMPLE, "--top-k=100").records
    scores = sorted(record["score"] for record in unthresholded if record["label"] != "Other")
    threshold = (scores[0] + scores[-1]) / 2
    assert scores[0] < threshold < scores[-1]
    for before, after in zip(unthresholded, predict(SAMPLE, "--threshold", threshold).records, strict=True):
        assert after["label"] == (before["label"] if before["score"] >= threshold else "Other")
        assert {"label": after["label"], "score": after["score"]} in before["top"]


def test_prediction_disables_dropout_and_restores_each_modules_mode():
    model = build_randomized(create_tiny_model("cnn", dropout=0.5)).eval()
    expected = Predictor(model, precision="32").logits(EXAMPLES)
    for child in model.children():
        child.train()
    modes = [module.training for module in model.modules()]
    np.testing.assert_array_equal(Predictor(model, precision="32").logits(EXAMPLES), expected)
    assert [module.training for module in model.modules()] == modes


@pytest.mark.parametrize("max_tokens", [1, 25, 60])
def test_batches_respect_the_token_budget_and_keep_the_order(max_tokens):
    model, shapes = build_randomized(create_tiny_model("cnn")), []
    expected = Predictor(model, precision="32").logits(EXAMPLES)
    model.register_forward_pre_hook(lambda _, args: shapes.append(args[0].words.shape))
    actual = Predictor(model, precision="32", max_tokens=max_tokens).logits(EXAMPLES)
    np.testing.assert_allclose(actual, expected, atol=1e-5)
    assert len(shapes) > 1
    assert all(rows == 1 or rows * length <= max_tokens for rows, length in shapes)


def test_without_a_negative_label_the_threshold_leaves_no_label():
    [actual] = Predictor(build_randomized(create_tiny_model("cnn"), negative=None)).predict(TAGGED, threshold=1)
    assert actual.label is None


@pytest.mark.parametrize(
    ("line", "message"),
    [("No <e1>object</e1> here.", "lacks <e2>"), (TAGGED + " word" * MAX_TOKENS, "the limit is 1,000")],
    ids=["tags", "length"],
)
def test_the_lines_before_an_invalid_record_are_predicted(predict, tmp_path, line, message):
    (path := tmp_path / "lines.txt").write_text("\n".join([TAGGED, TAGGED, line, TAGGED]))
    result = predict(path)
    [error] = result.err.splitlines()
    assert (result.status, [record["id"] for record in result.records]) == (1, ["1", "2"])
    assert "lines.txt, line 3" in error
    assert message in error


def test_an_encoding_error_is_raised_after_preceding_predictions(predictor):
    stream = predictor.stream([TAGGED] * 3 + [TAGGED + " word" * MAX_TOKENS, TAGGED])
    assert [next(stream).example.id for _ in range(3)] == ["1", "2", "3"]
    with pytest.raises(RelzooError, match="example 4 has 1,007 tokens"):
        next(stream)


def test_a_stream_yields_before_its_input_ends(predictor):
    inputs = iter([TAGGED] * 50)
    assert next(predictor.stream(inputs, chunk_size=4)).example.id == "1"
    assert list(inputs)


def test_a_model_that_reads_types_rejects_untyped_input():
    predictor = Predictor(build_randomized(create_tiny_model("cnn"), EXAMPLES, mask_entities=True))
    [typed] = predictor.predict((TEXT, (4, 8, "THING"), (21, 26, "THING")))
    assert typed.to_record()["subject"]["type"] == "THING"
    with pytest.raises(RelzooError, match="example 1 has no entity types"):
        predictor.predict(TAGGED)


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["--text", TEXT], "lacks <e1>"),
        (["--text", TAGGED, "--top-k=0"], "at least 1"),
        (["--text", TAGGED, "--threshold=50"], "must be in [0, 1], got 50"),
        (["--text", TAGGED, "--parser=corenlp"], "unknown parser"),
        (["--text", TAGGED, "--device=abacus"], "no device 'abacus'"),
        (["--text", TAGGED, SAMPLE], "not both"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_a_usage_error_gets_one_message(predict, argv, message):
    result = predict(*argv)
    [error] = result.err.splitlines()
    assert result.status in (1, 2)
    assert message in error
