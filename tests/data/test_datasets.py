"""SemEval and the three TACREDs, on synthetic files in their layouts, and the Python API."""

import hashlib
import json
import zipfile
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Trainer, seed_everything

import relzoo
from relzoo.data import ReTacred, Sample, SemEval, Tacred, TacRev, semeval
from relzoo.errors import RelzooError
from relzoo.models import FCGCN

TINY = {"word_size": 8, "lstm_size": 6, "hidden_size": 12, "position_size": 4}
OPTIONS = [*(f"--model.{name}={size}" for name, size in TINY.items()), "--model.vectors=random"]
RELEASE = {
    "SemEval2010_task8_training/TRAIN_FILE.TXT": range(1, 41),
    "SemEval2010_task8_testing_keys/TEST_FILE_FULL.TXT": range(8001, 8008),
}


def hash_file(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def format_semeval(ids):
    templates = [("came from", "Cause-Effect(e2,e1)"), ("lay near", "Other")]
    line = '{}\t"The <e1>fire</e1> {} {} <e2>sparks</e2>."\r\n{}\r\nComment:\r\n\r\n'
    return "".join(line.format(id, templates[id % 2][0], id, templates[id % 2][1]) for id in ids)


@pytest.fixture
def release(server, monkeypatch):
    """The archive that the second of two URLs serves, instead of SemEval's."""
    with zipfile.ZipFile(path := server.directory / "semeval.zip", "w") as archive:
        for name, ids in RELEASE.items():
            archive.writestr(f"SemEval2010_task8_all_data/{name}", format_semeval(ids))
    monkeypatch.setattr(semeval, "URLS", [f"{server.url}/missing.zip", f"{server.url}/semeval.zip"])
    monkeypatch.setattr(semeval, "SHA256", hash_file(path))
    return path


def get_ids(data, split):
    return [example.id for example in data.examples(split)]


def get_labels(data, split):
    return {example.id: example.label for example in data.examples(split)}


def test_semeval_is_the_same_downloaded_zipped_and_unpacked(release, server, tmp_path):
    with zipfile.ZipFile(release) as archive:
        archive.extractall(tmp_path / "unpacked")
    for split in ("train", "val", "test"):
        assert len({SemEval(root).checksum(split) for root in (None, release, tmp_path / "unpacked")}) == 1
    assert server.requests == ["/missing.zip", "/semeval.zip"]


def test_semeval_holds_out_a_fixed_random_tenth(release):
    data = SemEval(release)
    assert sorted(map(int, get_ids(data, "train") + get_ids(data, "val"))) == list(range(1, 41))
    assert len(get_ids(data, "val")) == 4
    assert (
        get_ids(data, "val") == get_ids(SemEval(release), "val") not in (["1", "2", "3", "4"], ["37", "38", "39", "40"])
    )
    assert (len(data.labels()), len(get_ids(data, "test"))) == (19, 7)


def test_a_refit_trains_on_every_sentence_and_gives_no_validation_score(release, cli, tmp_path):
    run = tmp_path / "run"
    fit = ["fit", "--preset=att-blstm/semeval", "--model.vectors=random", "--data.refit=true", "--trainer.max_epochs=2"]
    assert cli(*fit, "--trainer.default_root_dir", run).status == 0
    assert {split: row["examples"] for split, row in json.loads((run / "run.json").read_text())["data"].items()} == {
        "train": 40
    }
    assert "val_f1" not in (run / "metrics.csv").read_text()
    assert torch.load(run / "best.ckpt")["epoch"] == 1
    assert cli("test", "--ckpt_path", run).status == 0
    assert cli("fit", "--ckpt_path", run / "last.ckpt", "--trainer.max_epochs=3").status == 0
    assert "none is left to validate on" in cli("validate", "--ckpt_path", run).err
    assert "the checkpoint has True" in cli("validate", "--ckpt_path", run, "--data.refit=false").err


def test_a_refit_keeps_the_order_of_the_training_file(release):
    assert get_ids(SemEval(release, refit=True), "train") == [str(id) for id in range(1, 41)]


def test_a_changed_semeval_archive_is_rejected(release, cli, tmp_path):
    release.write_bytes(release.read_bytes().replace(b"fire", b"wire"))
    result = cli("fit", "--preset=fcgcn/semeval", "--trainer.default_root_dir", tmp_path / "run")
    assert result.status == 1
    assert all(text in result.err for text in ("SemEval-2010 Task 8", "wrong sha256", "--data.root"))
    with pytest.raises(RelzooError, match="is corrupt"):
        SemEval(release).examples("train")


def test_the_real_semeval_has_its_published_sizes():
    if not (root := Path(__file__).parents[3] / "shared/data/semeval").is_dir():
        pytest.skip("SemEval is not distributed with relzoo, and there is no copy beside the checkout")
    data = SemEval(root)
    assert [len(data.examples(split)) for split in ("train", "val", "test")] == [7200, 800, 2717]


@pytest.mark.filterwarnings("ignore")
def test_a_plain_trainer_needs_no_extra_setup(release, tiny_stanza, tmp_path):
    seed_everything(0)
    trainer = Trainer(max_epochs=20, default_root_dir=tmp_path, accelerator="cpu", enable_progress_bar=False)
    trainer.fit(FCGCN(lr=0.01, vectors="random", **TINY), SemEval(parser=tiny_stanza, batch_size=6))
    path = trainer.checkpoint_callback.best_model_path
    [scores] = trainer.test(FCGCN(vectors="random", **TINY), SemEval(), ckpt_path=path, weights_only=True)
    assert scores["test_f1"] == 100
    texts = [f"The <e1>fire</e1> {verb} 99 <e2>sparks</e2>." for verb in ("came from", "lay near")]
    assert [prediction.label for prediction in relzoo.load(path).predict(texts)] == ["Cause-Effect(e2,e1)", "Other"]
    assert "fcgcn" in [model.name for model in relzoo.list_models()]


def test_a_run_finds_its_data_and_parser_from_another_directory(release, tiny_stanza, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(release.parent)
    Path("parser").symlink_to(tiny_stanza.partition(":")[2])
    options = [*OPTIONS, "--data.root=semeval.zip", "--data.parser=stanza:parser", "--trainer.max_epochs=1"]
    assert cli("fit", "--preset=fcgcn/semeval", *options, "--trainer.default_root_dir", tmp_path / "run").status == 0
    monkeypatch.chdir(tmp_path)
    assert cli("test", "--ckpt_path=run").status == 0
    assert "'absent' is not installed" in cli("test", "--ckpt_path=run", "--data.parser=spacy:absent").err


def make_tacred_record(id, relation):
    return {
        "id": id,
        "relation": relation,
        "token": ["Pellwick", "hired", "Odile", "Varnhagen", "-LRB-", "today", "-RRB-"],
        "subj_start": 2,
        "subj_end": 3,
        "subj_type": "PERSON",
        "obj_start": 0,
        "obj_end": 0,
        "obj_type": "ORGANIZATION",
        "stanford_head": [2, 0, 4, 2, 6, 2, 6],
        "stanford_deprel": ["nsubj", "ROOT", "compound", "dobj", "punct", "tmod", "punct"],
        "stanford_pos": ["NNP", "VBD", "NNP", "NNP", "-LRB-", "NN", "-RRB-"],
        "stanford_ner": ["ORGANIZATION", "O", "PERSON", "PERSON", "O", "DATE", "O"],
    }


@pytest.fixture
def tacred(tmp_path):
    """Synthetic files, laid out as in the LDC's release."""
    (directory := tmp_path / "ldc/data/json").mkdir(parents=True)
    for name in ("train", "dev", "test"):
        relations = ["per:employee_of", "no_relation", "no_relation"]
        records = [make_tacred_record(f"{name}{number}", relation) for number, relation in enumerate(relations)]
        (directory / f"{name}.json").write_text(json.dumps(records))
    return tmp_path / "ldc"


@pytest.fixture
def patches(server, monkeypatch):
    """A directory of patches, which the server also offers instead of the real ones."""
    for dataset_class in (TacRev, ReTacred):
        files = {}
        for split, (name, _) in dataset_class.files.items():
            prefix = name.partition("_")[0]
            tacrev = [{"id": f"{prefix}1", "relation": "per:employee_of"}]
            retacred = {f"{prefix}0": "no_relation", f"{prefix}2": "per:identity"}
            (server.directory / name).write_text(json.dumps(tacrev if dataset_class is TacRev else retacred))
            files[split] = name, hash_file(server.directory / name)
        monkeypatch.setattr(dataset_class, "files", files)
        monkeypatch.setattr(dataset_class, "base_url", server.url)
    return server.directory


@pytest.mark.parametrize("downloaded", [True, False])
def test_tacrev_keeps_unlisted_examples_and_retacred_drops_them(tacred, patches, server, downloaded):
    tacrev, retacred = (
        dataset_class(root=tacred, patches=None if downloaded else patches) for dataset_class in (TacRev, ReTacred)
    )
    assert get_labels(tacrev, "train") == get_labels(Tacred(tacred), "train")
    assert get_labels(tacrev, "val") == {"dev0": "per:employee_of", "dev1": "per:employee_of", "dev2": "no_relation"}
    assert get_labels(retacred, "test") == {"test0": "no_relation", "test2": "per:identity"}
    assert retacred.labels() == ["no_relation", "per:identity"]
    assert len(server.requests) == 3 * downloaded


@pytest.mark.parametrize(
    ("dataset", "options", "words"),
    [
        ("tacred", [], ["OBJ-ORGANIZATION", "hired", "SUBJ-PERSON", "SUBJ-PERSON"]),
        ("tacrev", ["--data.mask_entities=false"], ["Pellwick", "hired", "Odile", "Varnhagen"]),
        ("retacred", [], ["OBJ-ORGANIZATION", "hired", "SUBJ-PERSON", "SUBJ-PERSON"]),
    ],
)
def test_each_tacred_trains_and_tests_without_a_parser(tacred, patches, cli, tmp_path, dataset, options, words):
    options = [*OPTIONS, *options, "--data.root", tacred, "--data.parser=spacy:absent", "--trainer.max_epochs=1"]
    assert cli("fit", f"--preset=fcgcn/{dataset}", *options, "--trainer.default_root_dir", tmp_path).status == 0
    assert cli("test", "--ckpt_path", tmp_path).status == 0
    report = json.loads((tmp_path / "test.json").read_text())
    assert report["f1"] == report["micro"]["f1"]
    assert sum(map(sum, report["confusion"]["counts"])) == (2 if dataset == "retacred" else 3)

    featurizer = relzoo.load(tmp_path).model.featurizer
    batch = featurizer.encode(Tacred(tacred).examples("test")).batch()
    assert [featurizer.vocab.words[word] for word in batch.words[0, :4]] == words
    assert batch.heads[0].tolist() == [1, -1, 3, 1, 5, 1, 5]


@pytest.mark.parametrize("root", [None, "no/such/directory"])
def test_a_missing_tacred_names_its_source(root):
    with pytest.raises(RelzooError, match=r"LDC2018T24.*--data.root"):
        ReTacred(root=root).examples("train")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has no dev_patch.json"),
        ("<html>", "is not a patch"),
        ("[]", "is not a patch"),
        ('{"dev0": 3}', "is not a patch"),
        ('{"other": "no_relation"}', "are missing from .*, such as other"),
    ],
)
def test_a_wrong_patch_is_rejected(tacred, tmp_path, content, message):
    if content:
        (tmp_path / "dev_patch.json").write_text(content)
    with pytest.raises(RelzooError, match=message):
        TacRev(tmp_path, root=tacred).examples("val")


def test_a_changed_patch_is_not_downloaded(tacred, patches):
    (patches / "dev_patch.json").write_text('[{"id": "dev0", "relation": "no_relation"}]')
    with pytest.raises(RelzooError, match=r"dev_patch.json .*wrong sha256.*--data.patches"):
        TacRev(root=tacred).examples("val")


def test_the_checksum_changes_with_a_label_or_a_parse(tacred):
    path, checksums = tacred / "data/json/dev.json", {Tacred(tacred).checksum("val")}
    for old, new in [("per:employee_of", "per:title"), ("6, 2, 6]", "2, 2, 2]")]:
        path.write_text(path.read_text().replace(old, new))
        checksums.add(Tacred(tacred).checksum("val"))
    assert len(checksums) == 3


def test_the_samples_splits_are_parsed_and_share_no_sentence():
    examples = [example for split in ("train", "val", "test") for example in Sample().examples(split)]
    assert len({example.text for example in examples}) == 480
    assert all(example.tokens.heads for example in examples)
