"""Held-out sentences, folds, and the split that a checkpoint records."""

import json
import random
import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest
import torch

from relzoo.data import Files
from relzoo.data.splits import SplitRecord, get_split_state, hash_sentences, select_held_out, split_fold
from relzoo.document import Document
from relzoo.errors import DataError, OptionError
from relzoo.example import Example, Span


def make_examples(labels):
    """Make two pairs of a new sentence for each label: one with the label, and one negative."""
    first, second = Span(0, 3), Span(8, 13)
    return [
        Example(f"Ada met Brill {index}", *spans, label)
        for index, positive in enumerate(labels)
        for spans, label in (((first, second), positive), ((second, first), "NA"))
    ]


def get_texts(examples):
    return {example.text for example in examples}


@pytest.mark.parametrize("seed", range(5))
def test_held_out_sentences_do_not_depend_on_the_other_rows(seed):
    examples = make_examples(["met", "saw"] * 500)
    held_out = get_texts(select_held_out(examples, 0.1, seed))
    subset = random.Random(seed).sample(examples, 700)
    assert get_texts(select_held_out(subset, 0.1, seed)) == held_out & get_texts(subset)
    assert 70 < len(held_out) < 130
    assert held_out < get_texts(select_held_out(examples, 0.3, seed))
    assert held_out != get_texts(select_held_out(examples, 0.1, seed + 1))


def test_folds_are_disjoint_grouped_stratified_and_independent_of_row_order():
    examples = make_examples(["met"] * 80 + ["saw"] * 15 + ["left"] * 5)
    folds = [split_fold(examples, index, 5, 0) for index in range(5)]
    assert set().union(*(get_texts(val) for _, val in folds)) == get_texts(examples)
    for train, val in folds:
        assert Counter(example.label for example in val) == {"NA": 20, "met": 16, "saw": 3, "left": 1}
        assert train == [example for example in examples if example.text not in get_texts(val)]
    assert get_texts(split_fold(examples[::-1], 0, 5, 0)[1]) == get_texts(folds[0][1])
    assert get_texts(split_fold(examples, 0, 5, 1)[1]) != get_texts(folds[0][1])


@pytest.mark.parametrize("seed", range(3))
def test_pair_across_sentences_shares_no_sentence_with_the_other_split(seed):
    examples = []
    for index in range(100):
        sentences = [f"Ada met Brill {index} in {city}." for city in ("Oslo", "Lima", "Pune", "Graz")]
        ranges = [(start := " ".join(sentences).index(text), start + len(text)) for text in sentences]
        document = Document(str(index), " ".join(sentences), sentences=ranges)
        for first, second in [(0, 0), (1, 1), (2, 2), (3, 3), (0, 1), (1, 2)]:
            subject, object = ranges[first][0], ranges[second][0] + 8
            examples.append(document.make_example(Span(subject, subject + 3), Span(object, object + 5), "met"))
    for val in (select_held_out(examples, 0.2, seed), split_fold(examples, 0, 5, seed)[1]):
        val_sentences, train_sentences = (
            {sentence for text in texts for sentence in re.findall(r"Ada.*?\.", text)}
            for texts in (get_texts(val), get_texts(examples) - get_texts(val))
        )
        assert 40 < len(val_sentences) < 120
        assert not val_sentences & train_sentences


def make_overlapping_examples():
    """Make 100 times two sentences with a pair each, and their joined text with a pair across them."""
    examples = []
    for index in range(100):
        first, second = (f"Ada met Brill {index} in {city}." for city in ("Oslo", "Lima"))
        examples += [Example(text, Span(0, 3), Span(8, 13), "met") for text in (first, second)]
        examples.append(Example(f"{first} {second}", Span(0, 3), Span(len(first) + 9, len(first) + 14), "met"))
    return examples


def get_sentences(examples):
    return {sentence for text in get_texts(examples) for sentence in re.findall(r"Ada.*?\.", text)}


@pytest.mark.parametrize("seed", range(3))
def test_sentence_repeated_outside_its_document_stays_in_one_split(seed):
    examples = make_overlapping_examples()
    for val in (select_held_out(examples, 0.2, seed), split_fold(examples, 0, 5, seed)[1]):
        assert 30 <= len(val) <= 90
        assert not get_sentences(val) & get_sentences([example for example in examples if example not in val])


@pytest.mark.parametrize(("trained_index", "new_index"), [(2, 0), (1, 2)])
def test_record_detects_a_trained_sentence_inside_a_longer_text(trained_index, new_index, caplog):
    examples, record = make_overlapping_examples(), SplitRecord()
    record.update(examples[trained_index:30:3], [])
    new_examples = examples[new_index::3]
    assert record.partition(new_examples, new_examples) == (new_examples[:10], new_examples[10:])
    record.log_overlap("test", new_examples)
    assert "10 of 100 test sentences" in caplog.text


def test_entities_of_a_held_out_pair_across_sentences_are_not_trained(tmp_path):
    records = []
    for index in range(10, 70):
        text = f"Ada met Brill {index}. Ada left early {index}. Cole stayed late {index}."
        starts = [0, 8, text.index("Ada left"), text.index("Cole")]
        entities = [
            {"id": id, "label": "person", "start_offset": start, "end_offset": text.index(" ", start)}
            for id, start in enumerate(starts)
        ]
        relations = [{"from_id": 0, "to_id": 1, "type": "met"}, {"from_id": 2, "to_id": 3, "type": "met"}]
        records.append(json.dumps({"text": text, "entities": entities, "relations": relations}))
    (path := tmp_path / "export.jsonl").write_text("\n".join(records))
    data = Files(path, val_share=0.3, generate_negatives=False)
    for split, other_split in (("train", "val"), ("val", "train")):
        sentences = [text for _, _, text in data.read_entities(split)]
        assert any("Cole" in sentence for sentence in sentences)
        assert not any(sentence in text for sentence in sentences for text in get_texts(data.examples(other_split)))


@pytest.mark.parametrize(
    ("train_name", "test_name"),
    [("Train/a.csv", "Test/b.csv"), ("data/ai-train.csv", "data/ai-test.csv"), ("training/a.csv", "test/a.csv")],
)
def test_directory_with_training_and_test_data_is_rejected(train_name, test_name, write_table, tmp_path):
    for name in (train_name, test_name):
        (path := tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        write_table("rows", ["met", "NA"]).rename(path)
    for corpus in (tmp_path / "corpus", shutil.make_archive(tmp_path / "corpus", "zip", tmp_path / "corpus")):
        with pytest.raises(DataError, match=r"(?i)Set --data.train to \S+train\S* The test data is in \S+test"):
            Files(corpus).examples("train")


def test_directory_with_unrelated_train_and_test_names_is_read(write_table, tmp_path):
    for name in ("train_delays", "blood_test"):
        write_table(name, ["met", "NA"])
    assert len(Files(tmp_path, refit=True).examples("train")) == 4


def test_repeated_document_id_does_not_group_sentences():
    examples = make_examples(["met"] * 50)[20:]  # the texts have equal lengths, so none is a prefix of another
    with_id = [replace(example, document="1") for example in examples]
    assert get_texts(select_held_out(with_id, 0.2, 0)) == get_texts(select_held_out(examples, 0.2, 0)) != set()


@pytest.mark.parametrize(("index", "count", "option"), [(0, 1, "folds"), (0, 4, "folds"), (3, 3, "fold")])
def test_invalid_fold_names_its_option(index, count, option):
    with pytest.raises(OptionError, match=f"--data.{option} must"):
        split_fold(make_examples(["met"] * 3), index, count, 0)


def test_record_excludes_trained_sentences_from_any_proposed_split():
    examples = make_examples(["met"] * 10)
    train, val = SplitRecord(trained=hash_sentences(examples[:4])).partition(examples, examples[2:8])
    assert (train, val) == (examples[:4] + examples[8:], examples[4:8])


@pytest.mark.parametrize("options", [[], ["--data.folds=4", "--data.fold=1"]])
def test_run_keeps_its_split_after_rows_are_appended(write_table, fit_cnn, cli, options):
    run = fit_cnn("--data.train", write_table("train", ["met", "saw", "NA"] * 30), *options)
    report = cli("validate", "--ckpt_path", run).out
    state = get_split_state(torch.load(run / "best.ckpt"))
    assert sum(map(len, state.values())) == 90
    write_table("train", ["met", "saw", "NA"] * 60)
    assert "Official F1" in report
    assert cli("validate", "--ckpt_path", run).out == report


def test_finetune_never_validates_on_trained_sentences(write_table, fit_cnn, cli, tmp_path):
    run = fit_cnn("--data.train", write_table("train", ["met", "saw", "NA"] * 30))
    train = write_table("train", ["met", "saw", "NA"] * 60)
    options = ["--data=files", "--data.train", train, "--data.split_seed=1", "--trainer.max_epochs=1"]
    assert cli("fit", "--finetune", run, *options, "--trainer.default_root_dir", tmp_path / "tuned").status == 0
    first, second = (
        SplitRecord.from_state(get_split_state(torch.load(path / "best.ckpt"))) for path in (run, tmp_path / "tuned")
    )
    assert hash_sentences(Files(train, split_seed=1).examples("val")) & first.trained
    assert second.held_out
    assert first.trained < second.trained
    assert not second.held_out & second.trained


def test_test_reports_trained_sentences_without_the_training_file(write_table, fit_cnn, cli, tmp_path):
    train = write_table("train", ["met", "NA"] * 10)
    run = fit_cnn("--data.train", train, "--data.val", write_table("val", ["met", "NA"]))
    result = cli("test", "--ckpt_path", run, "--data.test", train.rename(tmp_path / "copy.csv"))
    assert "20 of 20 test sentences are also in the training data" in result.err
    assert "also in" not in cli("test", "--ckpt_path", run, "--data.test", write_table("test", ["met"])).err


def test_tiny_file_trains_on_every_row_and_reports_no_validation_score(write_table, fit_cnn, cli):
    run = fit_cnn("--data.train", write_table("train", ["met", "saw", "left"]))
    assert json.loads((run / "run.json").read_text())["data"]["train"]["examples"] == 3
    assert "val_f1" not in (run / "metrics.csv").read_text()
    assert "--data.val" in cli("validate", "--ckpt_path", run).err
