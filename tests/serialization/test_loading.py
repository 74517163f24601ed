"""Loading a model from each kind of source, without running code from its files."""

import hashlib
import http.server
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch
from models.zoo import EXAMPLES, build_randomized, create_tiny_model

import relzoo
from relzoo import Predictor, RelzooError
from relzoo.migrations import FORMAT_VERSION

STORED = Path(__file__).parents[1] / "stored"
PARSED_EXAMPLES = STORED / "v1-answers.jsonl"  # these start no parser
TAGGED = "The <e1>fire</e1> came from a <e2>spark</e2>."
COMMIT = "1" * 40


def predict_records(source):
    return [prediction.to_record() for prediction in relzoo.load(source, precision="32").predict(EXAMPLES)]


@pytest.fixture
def export(tmp_path):
    return shutil.copytree(STORED / "v1-export", tmp_path / "export")


@pytest.fixture
def edit_checkpoint(tmp_path):
    """`edit_checkpoint(change)` writes a copy of the stored checkpoint, after `change(contents)`."""

    def write_copy(change):
        change(checkpoint := torch.load(STORED / "v1.ckpt", weights_only=True))
        torch.save(checkpoint, path := tmp_path / "edited.ckpt")
        return path

    return write_copy


@pytest.fixture
def import_marker(tmp_path, monkeypatch):
    """A file that appears if the module `untrusted`, in the current directory, is imported."""
    source = f"open({str(tmp_path / 'ran')!r}, 'w').close()\nimport relzoo.models\nclass Net(relzoo.models.FCGCN): ..."
    (tmp_path / "untrusted.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "ran"
    sys.modules.pop("untrusted", None)


@pytest.mark.parametrize("name", ["v1.ckpt", "v1-export"])
def test_files_of_format_version_1_give_their_recorded_predictions(name):
    expected = list(map(json.loads, PARSED_EXAMPLES.read_text(encoding="utf-8").splitlines()))
    actual = relzoo.load(STORED / name, precision="32").predict(expected)
    assert len({record["label"] for record in expected}) > 1
    assert [prediction.label for prediction in actual] == [record["label"] for record in expected]
    assert [prediction.score for prediction in actual] == pytest.approx(
        [record["score"] for record in expected], abs=1e-4
    )


def test_a_newer_format_is_rejected_by_its_version(edit_checkpoint, export):
    metadata = json.loads((export / "relzoo.json").read_text())
    (export / "relzoo.json").write_text(json.dumps(metadata | {"format": FORMAT_VERSION + 1, "weights": "new"}))
    for path in (export, edit_checkpoint(lambda checkpoint: checkpoint["relzoo"].update(format=FORMAT_VERSION + 1))):
        with pytest.raises(RelzooError, match=f"{path.name}.* has format version {FORMAT_VERSION + 1}, and this"):
            relzoo.load(path)


@pytest.mark.parametrize("model", ["cnn", "entity-markers"])
def test_a_checkpoint_copied_alone_predicts(cli, model, tiny_encoder, tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.setenv("RELZOO_CACHE", str(work / "cache"))
    relzoo.formats.write(EXAMPLES, work / "train.jsonl", "jsonl")
    (work / "vectors.txt").write_text("the 1 0 0\nfire 0 1 0\nspark 0 0 1\n")
    source = f"vectors={work}/vectors.txt" if model == "cnn" else f"encoder={shutil.copytree(tiny_encoder, work / 'e')}"
    options = [f"--model.{source}", f"--data.train={work}/train.jsonl", f"--trainer.default_root_dir={work}/run"]
    assert cli("fit", f"--preset={model}/files", *options, "--trainer.max_epochs=1").status == 0
    before = cli("predict", work / "run", "--text", TAGGED)
    shutil.copy(work / "run/best.ckpt", tmp_path / "alone.ckpt")
    shutil.rmtree(work)
    after = cli("predict", tmp_path / "alone.ckpt", "--text", TAGGED)
    assert (after.status, after.out, after.err) == (0, before.out, "")
    assert not work.exists()


def test_a_url_is_downloaded_once(server, caplog):
    os.utime(shutil.copy(STORED / "v1.ckpt", server.directory), (1e9, 1e9))
    caplog.set_level("INFO", "relzoo")
    url = f"{server.url}/v1.ckpt?signature={'x' * 300}"
    assert predict_records(url) == predict_records(url) == predict_records(STORED / "v1.ckpt")
    assert len(server.requests) == 2  # the second request only revalidates
    assert caplog.messages.count("Downloading the checkpoint") == 1


@pytest.mark.parametrize("name", ["absent.ckpt", "page.html"])
def test_a_url_without_a_checkpoint_is_rejected(server, name):
    (server.directory / "page.html").write_text("<p>Sign in</p>")
    with pytest.raises(RelzooError, match=f"could not download the checkpoint from .*{name}"):
        relzoo.load(f"{server.url}/{name}")


def test_only_export_files_are_downloaded_from_the_hub(export, tmp_path):
    (export / "model.py").write_text("raise SystemExit")
    downloaded = []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            directory, _, name = self.path.partition("?")[0].rpartition("/")
            known = directory in (f"/owner/repo/resolve/{revision}" for revision in ("main", "v1", COMMIT))
            self.content = (export / name).read_bytes() if known else b""
            self.send_response(200 if known else 404)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(self.content).hexdigest())
            self.send_header("Content-Length", str(len(self.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)
            downloaded.extend([self.path.rpartition("/")[2]] if self.content else [])

    relzoo.formats.write(EXAMPLES, examples := tmp_path / "examples.jsonl", "jsonl")
    # A process of its own, because the Hub's client reads HF_ENDPOINT when it is imported.
    script = "import sys, relzoo.cli as c\nfor m in sys.argv[2:]: c.main(['predict', m, sys.argv[1], '--precision=32'])"
    sources = ["hf:owner/repo", "hf:owner/repo@v1", "hf:owner/absent", "hf:repo"]
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path / "hub")}
        command = [sys.executable, "-c", script, examples, *sources]
        result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        hub.shutdown()
    assert list(map(json.loads, result.stdout.splitlines())) == 2 * predict_records(export), result.stderr
    assert downloaded == ["relzoo.json", "featurizer.json", "model.safetensors"]
    absent, malformed = result.stderr.splitlines()[-2:]
    assert "could not download relzoo.json from hf:owner/absent" in absent
    assert "Write hf:OWNER/REPO" in malformed


def test_a_pickled_call_is_not_executed(edit_checkpoint, server, tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = edit_checkpoint(lambda checkpoint: checkpoint.update(extra=Call()))
    shutil.copy(path, server.directory)
    for source in (path, f"{server.url}/{path.name}"):
        with pytest.raises(RelzooError, match="is not a relzoo checkpoint"):
            relzoo.load(source)
    assert not (tmp_path / "ran").exists()


CLASS = {"class_path": "untrusted.Net"}
MODULE_NAME_EDITS = {
    "model": lambda c: c["relzoo"].update(model="untrusted.Net"),
    "function": lambda c: c["relzoo"].update(model="runpy.run_path", arguments={"path_name": "untrusted.py"}),
    "data": lambda c: c["relzoo"].update(data="untrusted.Net"),
    "argument": lambda c: c["relzoo"]["arguments"].update(vectors=CLASS, extra=CLASS),
    "vectors": lambda c: [
        t.update(vectors="spacy:untrusted") for t in (c["relzoo"]["arguments"], c["hyper_parameters"])
    ],
    "instantiator": lambda c: c["hyper_parameters"].update(_instantiator="untrusted.Net", _class_path="untrusted.Net"),
    "data option": lambda c: c["datamodule_hyper_parameters"].update(_class_path="untrusted.Net", parser=CLASS),
}


@pytest.mark.parametrize("location", MODULE_NAME_EDITS)
def test_no_module_that_a_checkpoint_names_is_imported(cli, edit_checkpoint, import_marker, location):
    path = edit_checkpoint(MODULE_NAME_EDITS[location])
    assert {cli("predict", path, PARSED_EXAMPLES).status, cli("validate", "--ckpt_path", path).status} <= {0, 1}
    assert not import_marker.exists()


def test_a_parser_name_imports_no_module(cli, export, import_marker):
    state = json.loads((export / "featurizer.json").read_text(encoding="utf-8"))
    state["task"]["annotator"]["parser"] = "spacy:untrusted"
    (export / "featurizer.json").write_text(json.dumps(state))
    assert "the spaCy pipeline 'untrusted' is not installed" in cli("predict", export, "--text", TAGGED).err
    assert not import_marker.exists()


def test_an_encoders_settings_import_nothing(tiny_encoder, import_marker, tmp_path):
    directory = Predictor(build_randomized(create_tiny_model("r-bert", tiny_encoder))).export(tmp_path / "export")
    expected, state = predict_records(directory), json.loads((directory / "featurizer.json").read_text())
    state["vocab"]["transformer"]["config"] |= {
        "auto_map": {"AutoModel": "untrusted.Net"},
        "_name_or_path": str(tmp_path),
    }
    (directory / "featurizer.json").write_text(json.dumps(state))
    assert predict_records(directory) == expected
    assert not import_marker.exists()


def test_the_user_can_name_the_class(cli, edit_checkpoint, import_marker):
    path = edit_checkpoint(MODULE_NAME_EDITS["model"])
    relzoo.formats.write(EXAMPLES, "examples.jsonl", "jsonl")
    assert "pass --model untrusted.Net" in cli("predict", path, "examples.jsonl").err
    assert not import_marker.exists()
    result = cli("predict", path, "examples.jsonl", "--model=untrusted.Net", "--precision=32")
    assert (
        list(map(json.loads, result.out.splitlines())) == predict_records(path) == predict_records(STORED / "v1.ckpt")
    )


@pytest.mark.parametrize("name", ["relzoo.json", "featurizer.json", "model.safetensors"])
@pytest.mark.parametrize("content", [None, b"", b"{}", b"[1]", b"\xff{"])
def test_a_corrupt_export_gets_one_message(cli, export, name, content):
    (export / name).unlink() if content is None else (export / name).write_bytes(content)
    result = cli("predict", export, PARSED_EXAMPLES)
    [error] = result.err.splitlines()
    assert result.status == 1
    assert str(export) in error


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c.pop("relzoo"),
        lambda c: c.pop("state_dict"),
        lambda c: c["relzoo"].pop("format"),
        lambda c: c["relzoo"].pop("arguments"),
        lambda c: c["state_dict"].popitem(),
        lambda c: c["state_dict"].pop("_extra_state"),
        lambda c: c["hyper_parameters"].update(hidden_size=-1),
    ],
)
def test_a_corrupt_checkpoint_gets_one_message(cli, edit_checkpoint, change):
    result = cli("predict", edit_checkpoint(change), PARSED_EXAMPLES)
    [error] = result.err.splitlines()
    assert result.status == 1
    assert "edited.ckpt" in error


def test_a_path_without_a_model_is_rejected(tmp_path):
    (tmp_path / "truncated.ckpt").write_bytes((STORED / "v1.ckpt").read_bytes()[:5000])
    for name, message in [("truncated.ckpt", "is corrupt"), ("absent", "does not exist"), ("", "has no best.ckpt")]:
        with pytest.raises(RelzooError, match=message):
            relzoo.load(tmp_path / name)
