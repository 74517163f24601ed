"""The `files` dataset."""

import json
from pathlib import Path

import pytest

from relzoo import RelzooError
from relzoo.data import Files

FORMATS = Path(__file__).parents[1] / "cases/formats"


@pytest.fixture
def doccano_export(tmp_path):
    """doccano's export of six sentences, with 5 relations among their 20 ordered pairs."""
    records = [json.loads(line) for line in (FORMATS / "doccano.jsonl").read_bytes().splitlines()]
    records[-1]["relations"] = []
    (tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "export.jsonl"


def get_texts(data, split):
    return {example.text for example in data.examples(split)}


@pytest.mark.parametrize("seed", range(5))
def test_split_keeps_sentences_whole_and_every_label_in_training(write_table, caplog, seed):
    data = Files(write_table("train", ["met+NA"] * 100 + [f"rare{index}+NA" for index in range(40)]), split_seed=seed)
    assert len(data.examples("train")) + len(data.examples("val")) == 280
    assert not get_texts(data, "train") & get_texts(data, "val")
    assert len(data.labels()) == 42
    assert "40 of 42 labels have fewer than 5 examples" in caplog.text


def test_appending_rows_does_not_move_a_sentence_to_the_other_split(write_table):
    before = Files(write_table("train", ["met", "saw"] * 100))
    train, val = get_texts(before, "train"), get_texts(before, "val")
    after = Files(write_table("train", ["met", "saw"] * 100 + ["met"] * 7))
    assert train <= get_texts(after, "train")
    assert val <= get_texts(after, "val")


@pytest.mark.parametrize(
    ("labels", "option", "expected"),
    [
        (["met+met"] * 4 + ["met", "saw+NA", "NA+NA", "NA+NA"], None, ["met"]),
        (["met+met"] * 3 + ["met", "saw+saw"], None, []),
        (["met+met"] * 4 + ["saw"], [], []),
        (["met+met"] * 4 + ["saw"], ["saw"], ["saw"]),
    ],
)
def test_symmetric_labels_are_declared_or_detected(write_table, labels, option, expected):
    assert Files(write_table("train", labels), symmetric=option).symmetric == expected


def test_reverse_of_a_symmetric_relation_is_not_a_negative(write_table):
    path = write_table("train", ["met", "saw"])
    data = Files(path, val=path, generate_negatives=True, symmetric=["met"])
    assert [example.label for example in data.examples("train")] == ["met", "saw", "met", "no_relation"]


@pytest.mark.parametrize(
    ("labels", "option", "negative"),
    [
        (["met", "No Relation"], None, "No Relation"),
        (["met", "saw"], None, None),
        (["met", "saw"], "saw", "saw"),
        (["met", "NA"], "", None),
        (["0", "1"], "0", "0"),
        (["0", "1"], "", None),
        (["met", "NA", "Other"], "NA", "NA"),
    ],
)
def test_negative_label_is_detected_or_set_and_logged(write_table, caplog, labels, option, negative):
    assert Files(write_table("train", labels), negative=option).task().negative == negative
    assert (f"negative label is {negative}" if negative else "no negative label") in caplog.text


@pytest.mark.parametrize(
    ("options", "negative", "pairs"),
    [
        ({}, "no_relation", 20),
        ({"negative": "nothing"}, "nothing", 20),
        ({"negative": ""}, None, 5),
        ({"generate_negatives": False}, None, 5),
    ],
)
def test_positive_only_export_gets_negatives_in_every_split(doccano_export, options, negative, pairs):
    data = Files(doccano_export, val=doccano_export, test=doccano_export, **options)
    assert [len(data.examples(split)) for split in ("train", "val", "test")] == [pairs] * 3
    assert data.negative == negative


def test_files_with_negatives_or_without_entities_get_more_only_on_request(write_table):
    for path, listed, all_pairs in ((FORMATS / "brat.ann", 6, 20), (write_table("train", ["met", "saw"]), 2, 4)):
        assert len(Files(path, val=path).examples("train")) == listed
        assert len(Files(path, val=path, generate_negatives=True).examples("train")) == all_pairs


@pytest.mark.parametrize(
    ("train", "test", "options", "message"),
    [
        (None, None, {}, "there is no train file. Name one with --data.train"),
        (["met", "NA"], None, {}, "Name one with --data.test"),
        (["met", "NA", "Other"], None, {}, "Name one with --data.negative"),
        (["met", "NA"], None, {"negative": "mat"}, "Did you mean 'met'"),
        (["met", "NA"], ["Met"], {}, "test.csv and the training data: .*'Met' and 'met' differ only in letter case"),
        (["met", ""], None, {}, "train.csv, example 2: the pair has no label"),
        (["met", "NA"], None, {"encoding": "utf-32"}, "with --data.encoding"),
        (["met", "NA"], None, {"val_share": 10}, "--data.val_share must be between 0 and 1"),
        (["met", "NA"], None, {"symmetric": ["mat"]}, "--data.symmetric label 'mat'. Did you mean 'met'"),
        (["0", "1", "2"], None, {}, "class numbers.*Set --data.negative"),
        (["met", "NA"], ["0", "1"], {}, "test.csv: the labels are class numbers.*the training data has names"),
        (["LABEL_0", "LABEL_1"], None, {}, "class numbers.*Set --data.negative"),
    ],
)
def test_error_names_the_option_to_set(write_table, train, test, options, message):
    with pytest.raises(RelzooError, match=message):
        data = Files(train and write_table("train", train), test=test and write_table("test", test), **options)
        data.examples("train")
        data.examples("test")


def test_unseen_label_counts_as_a_miss(write_table, fit_cnn, cli):
    train, test = write_table("train", ["met+0"] * 20), write_table("test", ["met+0", "saw+0"])
    run = fit_cnn("--data.train", train, "--data.negative", "0")
    train.unlink()
    assert "count as misses: ['saw']" in cli("test", "--ckpt_path", run, "--data.test", test).err
    report = json.loads((run / "test.json").read_text())
    assert (report["metric"], report["negative"], report["examples"]) == ("micro", "0", 4)
    assert (report["relations"]["saw"]["gold"], report["relations"]["saw"]["recall"]) == (1, 0)


@pytest.mark.parametrize("command", ["test", "validate"])
def test_metric_and_negative_options_override_those_of_the_model(write_table, fit_cnn, cli, command):
    labels = ["met", "saw", "NA"] * 10
    run = fit_cnn(
        "--data.train", write_table("train", labels), "--data.test", write_table("test", labels), "--data.val_share=0.5"
    )
    for options, expected in [
        ([], "(micro-F1 without NA;"),
        (["--data.metric=macro", "--data.negative=saw"], "(macro-F1 without saw;"),
        (["--data.negative="], "(micro-F1;"),
    ]:
        assert expected in cli(command, "--ckpt_path", run, *options).out
    assert "Did you mean 'saw'" in cli(command, "--ckpt_path", run, "--data.negative=sow").err


@pytest.mark.parametrize("options", [{}, {"val": "val.csv"}, {"refit": True}, {"folds": 3}])
def test_unused_hold_out_option_is_reported(options, caplog):
    Files("train.csv", split_seed=1, **options)
    assert ("--data.split_seed have no effect" in caplog.text) == bool(options)
