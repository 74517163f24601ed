"""pandas DataFrames and Hugging Face datasets as input, and predictions as a DataFrame."""

import json
import sys
from pathlib import Path

import datasets
import pandas as pd
import pytest

import relzoo
from relzoo import RelzooError
from relzoo.inference.tables import load_table, save_table

FORMATS = Path(__file__).parents[1] / "cases/formats"
TAGGED = ["The <e1>fire</e1> came from a <e2>spark</e2>.", "The <e1>key</e1> was in a <e2>box</e2>."]


@pytest.fixture(scope="module")
def predictor():
    return relzoo.load("semeval-small", precision="32")


def read_table(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, sep=None, engine="python", keep_default_na=False, encoding="utf-8-sig")
    return pd.DataFrame(json.loads(path.read_bytes())) if path.suffix == ".json" else pd.read_json(path, lines=True)


@pytest.mark.parametrize("convert", [pd.DataFrame, datasets.Dataset.from_pandas], ids=["pandas", "datasets"])
@pytest.mark.parametrize("name", ["tagged.csv", "offsets.csv", "native.jsonl", "hf.jsonl", "spert.json"])
def test_a_table_gives_the_predictions_of_its_file(predictor, name, convert):
    actual, expected = (predictor.predict(inputs) for inputs in (convert(read_table(FORMATS / name)), FORMATS / name))
    assert len(expected) >= 6
    assert [p.to_record() for p in actual] == [p.to_record() for p in expected]


def test_class_numbers_of_a_dataset_become_names():
    labels = datasets.ClassLabel(names=["Other", "Cause"])
    dataset = datasets.Dataset.from_dict({"sentence": TAGGED, "relation": [1, 0]}).cast_column("relation", labels)
    assert [example.label for example in load_table(dataset.select([1, 0])).examples] == ["Other", "Cause"]


def test_a_dataframe_of_predictions_keeps_the_index_and_can_be_read_back(predictor):
    frame = pd.DataFrame({"text": TAGGED, "subject_type": ["EVENT", None], "year": [1, 2]}, index=[7, 3])
    result = predictor.predict_dataframe(frame, top_k=2)
    assert result["label"].to_dict() == {7: "Cause-Effect(e2,e1)", 3: "Content-Container(e1,e2)"}
    assert list(result["score"]) == [prediction.score for prediction in predictor.predict(TAGGED)]
    assert list(result.loc[7, "subject":"subject_type"]) == ["fire", 4, 8, "EVENT"]
    assert list(map(len, result["top"])) == [2, 2]
    result = result.drop(columns="top")
    pd.testing.assert_frame_equal(predictor.predict_dataframe(result), result)
    assert list(predictor.predict_dataframe([]).columns) == list(result.columns)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"text": [TAGGED[0], "No tags."]}, "^DataFrame, row 2: the sentence lacks <e1>"),
        ({"text": [TAGGED[0], None], "id": [1, 2]}, "^DataFrame, row 2: the text cell is empty"),
        ({"text": [TAGGED[0], None]}, "has blank rows"),
        ({"body": TAGGED}, "^DataFrame, row 1: the keys fit no known format"),
        ({"text": [TAGGED[0], 3]}, "Give each column one type"),
    ],
)
def test_an_error_names_the_invalid_row(predictor, columns, message):
    with pytest.raises(RelzooError, match=message):
        predictor.predict(pd.DataFrame(columns))


def test_a_saved_table_is_a_data_file(tmp_path):
    path = save_table(read_table(FORMATS / "offsets.csv"), tmp_path)
    assert relzoo.read(path) == relzoo.read(FORMATS / "offsets.csv")


def test_missing_pandas_gives_the_extra(predictor, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(RelzooError, match=r"\[pandas\]"):
        predictor.predict_dataframe(TAGGED)
