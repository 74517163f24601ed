"""Each usage error on the command line gets one message, and the quick commands load no torch."""

import io
import json
import resource
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from relzoo import Example, RelzooError, Span
from relzoo.cli import main
from relzoo.data.sample import SAMPLE_DIRECTORY
from relzoo.example import Tokens

FIT = "fit --preset fcgcn/sample --model.word_size 8 --model.lstm_size 6 --trainer.max_steps 1"
USAGE_ERRORS = {
    "fitt": "Did you mean 'fit'",
    "list --jsn": "relzoo list --help",
    "fit": "--preset fcgcn/sample",
    "fit --preset": "--preset",
    "fit --preset fcgnc/semeval": "Did you mean 'fcgcn'",
    "fit --preset fcgcn/semval": "Did you mean 'semeval'",
    "fit --preset fcgcn": "such as fcgcn/semeval",
    "fit --model fcgcn": "--preset fcgcn/sample",
    "fit --model absent.Model --data sample": "must be in this directory",
    "fit --preset fcgcn/semeval --data.root absent": "absent does not exist",
    "fit --preset fcgcn/semeval --data.root .": "has no TRAIN_FILE.TXT",
    "fit --preset fcgcn/tacred --data.root absent": "LDC",
    "fit --preset fcgcn/files --data.train absent.csv": "absent.csv",
    "fit --config absent.yaml": "absent.yaml",
    "fit --config broken.yaml": "the --config file, line 2",
    "fit --ckpt_path RUN/best.ckpt": "Resume from the run's last.ckpt",
    "fit --ckpt_path RUN/last.ckpt --model.lr 5": "the checkpoint has 0.02",
    "fit --ckpt_path RUN/last.ckpt --data.parser stanza": "--data.parser is stanza, but",
    "fit --ckpt_path RUN/last.ckpt --finetune RUN": "does not go with",
    f"{FIT} --config finetune.yaml": "Pass --finetune other on the command line",
    f"{FIT} --recipe papr": "Did you mean 'paper'",
    f"{FIT} --model.lr fast": "fast",
    f"{FIT} --model.dropuot 0.1": "dropuot",
    f"{FIT} --model.vectors absent.txt": "no such file",
    f"{FIT} --data.batch_size 0": "must be positive",
    f"{FIT} --data.parser corenlp": "unknown parser",
    f"{FIT} --trainer.epochs 3": "epochs",
    f"{FIT} --trainer.precision 12": "precision",
    f"{FIT} --trainer.accelerator abacus": "abacus",
    f"{FIT} --trainer.val_check_interval 999": "val_check_interval",
    f"{FIT} --trainer.strategy ddp_spawn": "--trainer.strategy ddp",
    f"{FIT} --seed_everything -1": "-1",
    f"{FIT} --trainer.default_root_dir notes.txt": "notes.txt",
    "test --preset fcgcn/sample": "relzoo test --ckpt_path FILE",
    "test --ckpt_path absent.ckpt": "absent.ckpt does not exist",
    "test --ckpt_path notes.txt": "notes.txt is not a relzoo checkpoint",
    "test --ckpt_path RUN --preset cnn/sample": "Drop --preset",
    "test --ckpt_path RUN --data.mask_entities true": "the checkpoint has False",
    "predict notes.txt --text '<e1>a</e1> <e2>b</e2>'": "not a relzoo checkpoint",
    "predict RUN --text 'A <e1>fire</e1> began.'": "lacks <e2>, </e2>",
    "predict RUN absent.txt": "absent.txt",
    "score absent.txt notes.txt": "absent.txt",
}


@pytest.mark.parametrize("command", USAGE_ERRORS, ids=lambda command: command.replace(FIT, "fit ..."))
def test_a_usage_error_gets_one_message(cli, trained_run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Not a checkpoint.\n")
    Path("broken.yaml").write_text("trainer: [1,\n")
    Path("finetune.yaml").write_text("finetune: other\n")
    result = cli(*(word.replace("RUN", str(trained_run)) for word in shlex.split(command)))
    assert result.status in (1, 2)
    assert (result.out, result.err.count("\n")) == ("", 1), result.err
    assert USAGE_ERRORS[command] in result.err


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: Example("a b", Span(0, 1), Span(2, 9)), "Count characters"),
        (lambda: Example("a b", Span(0, 1), Span(1, 2)), "at least one word"),
        (lambda: Example("a b c", Span(0, 3), Span(2, 5)), "Shorten one"),
        (lambda: Example("a b", Span(0, 1), Span(0, 1)), "Mark two entities"),
        (lambda: Example.from_tagged("</e1>a<e1> <e2>b</e2>"), "Swap them"),
        (lambda: Example.from_tagged("<e1>a</e1> <e1>b</e1>"), "Mark one subject"),
        (lambda: Tokens(["a", "b"], (0, 1), (2, 3)), "count tokens from 0"),
        (lambda: Tokens(["a", "b"], (0, 1), (1, 2), pos=["DT"]), "Make the lengths agree"),
        (lambda: Tokens(["a", "b"], (0, 1), (1, 2), heads=[-1, 2]), r"heads\[1\] is 2; .* Fix or omit"),
        (lambda: Tokens(["a", "b"], (0, 1), (1, 2), heads=[1, 0]), "cycle. Fix or omit"),
    ],
)
def test_a_invalid_example_has_a_remedy(make, remedy):
    with pytest.raises(RelzooError, match=remedy):
        make()


def test_quick_commands_load_no_torch():
    commands = [
        ["--help"],
        ["--version"],
        ["list"],
        ["list", "--json"],
        ["score", *[str(SAMPLE_DIRECTORY / "test.jsonl")] * 2],
    ]
    code = (
        "import sys; from relzoo.cli import main\n"
        f"print([main(argv) for argv in {commands}], {{'torch', 'stanza', 'spacy', 'wandb'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("[0, 0, 0, 0, 0] set()\n")


def test_list_names_the_models_and_datasets(cli):
    listed = json.loads(cli("list", "--json").out)
    datasets = {dataset["name"] for dataset in listed["datasets"]}
    assert datasets >= {"semeval", "tacred", "tacrev", "retacred", "conll04", "ddi2013", "files", "sample"}
    assert datasets | {model["name"] for model in listed["models"]} <= set(cli("list").out.split())


def test_fits_help_has_the_shorthands_and_lightnings_options(cli):
    result = cli("fit", "--help")
    assert result.status == 0
    assert all(option in result.out for option in ("--preset", "--ckpt_path", "--trainer.max_epochs"))
    assert "hidden_size" in cli("fit", "--model.help", "FCGCN").out
    assert "root" in cli("fit", "--data.help", "SemEval").out


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("long.txt", lambda: "<e1>a</e1> <e2>b</e2>" + " c" * 999_998, "line 1: the text has"),
        ("longer.txt", lambda: "<e1>a</e1> <e2>b</e2>" + " word" * 999_998, "line 1: the record is longer"),
        ("deep.json", lambda: "[" * 1_000_000 + "]" * 1_000_000, "nested too deeply"),
        ("deep.jsonl", lambda: '{"text":' * 400_000 + "0" + "}" * 400_000, "nested too deeply"),
    ],
)
def test_a_huge_record_is_rejected_within_4_gb(tmp_path, name, content, message):
    (tmp_path / name).write_text(content())
    cap = f"import resource; resource.setrlimit({resource.RLIMIT_AS}, (2**32, 2**32)); import relzoo.__main__"
    command = [sys.executable, "-c", cap, "convert", tmp_path / name, "--to", "jsonl"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert name in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize("command", ["check", "score"])
def test_output_is_utf8_under_a_legacy_code_page(tmp_path, monkeypatch, command):
    path = tmp_path / "a.csv"
    path.write_text("text,label\n<e1>a</e1> <e2>b</e2>,创始人\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output := io.BytesIO(), "cp1252"))
    assert main([command, str(path), str(path)]) == 0
    assert "创始人" in output.getvalue().decode()
