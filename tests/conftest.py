"""Shared fixtures: tiny real models and a local server. None uses the network."""

import functools
import http.server
import json
import logging
import os
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from relzoo.cli import main

os.environ.update(OMP_NUM_THREADS="1", WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")

SAMPLE = Path(__file__).parents[1] / "relzoo/data/sample_files"
SMALL_FCGCN = ["--model.word_size=24", "--model.lstm_size=16", "--model.hidden_size=32", "--model.position_size=8"]


@pytest.fixture(scope="session", autouse=True)
def _isolate_cache(tmp_path_factory):
    os.environ["RELZOO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def build_shared_directory(tmp_path_factory, worker_id):
    """`build_shared_directory(name, populate)` returns a directory, which `populate` fills once for all workers."""
    base = tmp_path_factory.getbasetemp()
    root = base if worker_id == "master" else base.parent

    def get_directory(name, populate):
        directory, marker_path = root / name, root / f"{name}.marker_path"
        with FileLock(root / f"{name}.lock"):
            if not marker_path.exists():
                directory.mkdir(exist_ok=True)
                populate(directory)
                marker_path.touch()
        return directory

    return get_directory


@pytest.fixture(scope="session")
def tiny_stanza(build_shared_directory):
    """The value of `--parser` for a real Stanza pipeline."""

    def populate(directory):
        import tiny_stanza

        (scratch := directory / "corpus").mkdir(exist_ok=True)
        logging.getLogger("stanza").setLevel(logging.ERROR)
        tiny_stanza.write_corpus(scratch)
        tiny_stanza.train(directory, scratch)

    return f"stanza:{build_shared_directory('stanza', populate)}"


@pytest.fixture(scope="session")
def tiny_encoder(build_shared_directory):
    """The directory of a real, untrained, two-layer BERT whose subwords are the sample's words."""

    def populate(directory):
        import torch
        from transformers import BertConfig, BertModel, BertTokenizer

        import relzoo

        words = {word.lower() for example in relzoo.read(SAMPLE / "train.jsonl") for word in example.tokens.words}
        subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(words | set("@#$*^"))]
        BertTokenizer(vocab={subword: i for i, subword in enumerate(subwords)}).save_pretrained(directory)
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
        BertModel(BertConfig(vocab_size=len(subwords), **sizes)).save_pretrained(directory)

    return str(build_shared_directory("encoder", populate))


@pytest.fixture(scope="session")
def tiny_roberta(build_shared_directory):
    """The directory of a real, untrained RoBERTa whose subwords are bytes."""

    def populate(directory):
        import torch
        from tokenizers.pre_tokenizers import ByteLevel
        from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

        subwords = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
        RobertaTokenizer(vocab={subword: i for i, subword in enumerate(subwords)}, merges=[]).save_pretrained(directory)
        torch.manual_seed(0)
        sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
        RobertaModel(RobertaConfig(vocab_size=len(subwords), **sizes)).save_pretrained(directory)

    return str(build_shared_directory("roberta", populate))


@pytest.fixture(scope="session")
def trained_run(build_shared_directory, tiny_stanza):
    """The directory of a small FCGCN, fitted on `sample` and tested. Copy it before changing it."""

    def populate(directory):
        options = [*SMALL_FCGCN, "--model.lr=0.02", "--trainer.max_epochs=4", "--data.parser", tiny_stanza]
        options += ["--data.batch_size=16", "--model.rdrop=0"]
        assert main(["fit", "--preset=fcgcn/sample", *options, f"--trainer.default_root_dir={directory}"]) == 0
        assert main(["test", f"--ckpt_path={directory / 'best.ckpt'}"]) == 0
        records = (directory / "test-predictions.jsonl").read_text(encoding="utf-8").splitlines()
        labels = {json.loads(line)["label"] for line in records}
        assert len(labels) > 2, "tests that compare predictions need several labels"

    return build_shared_directory("run", populate)


@pytest.fixture
def cli(capfd):
    """Runs `relzoo` in this process, and returns its `status`, `out` and `err`."""

    def run_command(*argv):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in argv])
        except SystemExit as exit:
            status = exit.code
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run_command


@pytest.fixture
def server(tmp_path):
    """A local web server for the files in its `directory`, at its `url`. `requests` lists the requested paths."""
    (directory := tmp_path / "served").mkdir()
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=directory)) as httpd:
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{httpd.server_port}", directory=directory, requests=requests)
        httpd.shutdown()


@pytest.fixture
def isolate_wandb(tmp_path, monkeypatch):
    import wandb

    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "wandb-home"))
    yield
    wandb.teardown()
