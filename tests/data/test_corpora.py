"""CoNLL04, SciERC, CrossRE, DDI-2013 and KBP37."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from relzoo.data import DDI2013, KBP37, CoNLL04, CrossRE, SciERC
from relzoo.errors import RelzooError

CORPORA = Path(__file__).parents[3] / "shared/data"
FORMATS = Path(__file__).parents[1] / "cases/formats"

requires_corpora = pytest.mark.skipif(not CORPORA.is_dir(), reason="needs the corpora in ../shared/data")


def count_relations(data, split):
    labels = [example.label for example in data.get_parsed_file(split).examples] + data.get_skipped_labels(split)
    return len(labels) - labels.count(data.negative)


@requires_corpora
@pytest.mark.parametrize(
    ("dataset_class", "directory", "expected"),
    [(CoNLL04, "conll04", 422), (SciERC, "scierc", 974), (DDI2013, "ddi2013", 979)],
)
def test_test_split_has_the_published_relation_count(dataset_class, directory, expected):
    assert count_relations(dataset_class(CORPORA / directory), "test") == expected


@requires_corpora
def test_kbp37_has_its_published_size_and_no_generated_pair():
    data = KBP37(CORPORA / "kbp37")
    assert [len([*data.examples(split), *data.get_skipped_labels(split)]) for split in ("val", "test")] == [1724, 3405]


@requires_corpora
def test_crossre_keeps_every_label_of_a_pair():
    lines = (CORPORA / "crossre/ai-train.json").read_bytes().splitlines()
    relations = [relation for line in lines for relation in json.loads(line)["relations"]]
    examples = CrossRE("ai", root=CORPORA).examples("train")
    assert sum(example.label != "no_relation" for example in examples) == len(relations)
    assert len({(example.text, example.subject, example.object) for example in examples}) < len(examples)


@requires_corpora
def test_ddi2013_holds_out_whole_documents():
    data = DDI2013(CORPORA / "ddi2013/DDICorpus-2013.zip")
    train, val = ({e.document for e in data.examples(split)} for split in ("train", "val"))
    assert not train & val
    assert 0.07 < len(val) / len(train | val) < 0.13
    assert not {e.text for e in data.examples("train")} & {e.text for e in data.examples("val")}
    assert len(data.read_train_and_val()) > len(data.examples("train")) + len(data.examples("val"))


@pytest.mark.parametrize("dataset_class", [CoNLL04, KBP37])
def test_download_is_verified_and_equals_a_local_copy(dataset_class, server, monkeypatch):
    if dataset_class is CoNLL04:
        path = server.directory / "conll04.json"
        path.write_text(json.dumps({"dev": json.loads((FORMATS / "spert.json").read_bytes())}))
    else:
        path = shutil.copy(FORMATS / "kbp37.txt", server.directory / "dev.txt")
    monkeypatch.setattr(dataset_class, "base_url", server.url)
    with pytest.raises(RelzooError, match=r"--data\.root"):
        dataset_class().examples("val")
    monkeypatch.setattr(dataset_class, "checksums", {path.name: hashlib.sha256(path.read_bytes()).hexdigest()})
    assert dataset_class().examples("val") == dataset_class(server.directory).examples("val")


@pytest.mark.parametrize("dataset_class", [CoNLL04, SciERC, CrossRE, DDI2013, KBP37])
def test_wrong_root_names_the_missing_file(dataset_class, tmp_path):
    with pytest.raises(RelzooError, match=r"has no .*[Tt]rain.*--data.root"):
        dataset_class(root=tmp_path).examples("train")


@requires_corpora
@pytest.mark.parametrize(("dataset", "record_count"), [("conll04", 150), ("scierc", 6)])
def test_predict_then_score_equals_test(dataset, record_count, fit_cnn, cli, tmp_path):
    for name in ("train.json", "dev.json", "test.json"):
        text = (CORPORA / dataset / name).read_text()
        subset = json.dumps(json.loads(text)[:record_count]) if dataset == "conll04" else None
        (tmp_path / name).write_text(subset or "\n".join(text.splitlines()[:record_count]))
    run = fit_cnn("--data.root", tmp_path, "--data.negative_ratio=1", "--trainer.max_epochs=3", dataset=dataset)
    assert cli("test", "--ckpt_path", run).status == 0
    expected = json.loads((run / "test.json").read_text())
    key, answers, stored = tmp_path / "test.json", tmp_path / "answers.jsonl", run / "test-predictions.jsonl"
    answers.write_text(cli("predict", run, key).out, encoding="utf-8")
    assert 0 < expected["f1"] < 100
    for paths in ([key, answers], [key, stored], [stored]):
        actual = json.loads(cli("score", *paths, "--json").out)
        assert (actual["official"], actual["examples"]) == (pytest.approx(expected["official"]), expected["examples"])
