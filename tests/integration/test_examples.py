"""The files in examples/, used as their docstrings and docs/subclassing.md say."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from models.zoo import build_randomized, make_parsed_example

import relzoo
from relzoo.data import Sample
from relzoo.nn import prune
from relzoo.testing import check_model, compute_logits, tiny_examples

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXT = "The <e1>fire</e1> came from a <e2>spark</e2>."
LIMITS = ["--trainer.max_epochs=1", "--trainer.limit_train_batches=3", "--trainer.default_root_dir=run"]

# Importing torch takes seconds, so one new process runs several commands.
RUN_COMMANDS = """
import json, sys
from relzoo.cli import main
for argv in json.loads(sys.argv[1]):
    status = main(argv)
    sys.stdout.flush()
    print(f"status {status}", flush=True)
"""

BARE_PARAMETER = """
import torch
from my_model import MyModel

class Shifted(MyModel):
    def build(self):
        super().build()
        self.shift = torch.nn.Parameter(torch.zeros(self.num_labels))

    def forward(self, batch):
        return super().forward(batch) + self.shift
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Run in a copy of examples/, and unload the modules that a test imports from it."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize(
    ("file", "name"), [("my_model.py", "MyModel"), ("my_fcgcn.py", "MyFCGCN"), ("edge_labels.py", "EdgeLabelFCGCN")]
)
def test_a_model_is_under_25_lines_and_passes_check_model(file, name):
    assert len(Path(file).read_text(encoding="utf-8").splitlines()) < 25
    check_model(runpy.run_path(file)[name](word_size=24, hidden_size=24))


@pytest.mark.parametrize(
    ("file", "name", "source", "commands"),
    [
        ("my_model.py", "my_file.MyModel", "--data=sample", ("test", "predict")),
        ("my_fcgcn.py", "my_file.MyFCGCN", "--preset=fcgcn/sample", ("predict", "test")),
    ],
    ids=["new", "changed"],
)
def test_a_new_process_uses_a_model_only_when_it_is_named(file, name, source, commands, cli, tiny_stanza):
    Path(file).rename("my_file.py")
    fit = cli("fit", source, "--model", name, "--model.hidden_size=16", f"--data.parser={tiny_stanza}", *LIMITS)
    assert fit.status == 0, fit.err

    argv = {"test": ["test", "--ckpt_path", "run/best.ckpt"], "predict": ["predict", "run", "--text", TEXT]}
    runs = [[*argv[command], *option] for option in ([], ["--model", name]) for command in commands]
    # -P keeps the current directory off the path, as it is for the installed `relzoo` script.
    process = subprocess.run(
        [sys.executable, "-P", "-c", RUN_COMMANDS, json.dumps(runs)], capture_output=True, text=True
    )
    lines = process.stdout.splitlines()
    assert [line != "status 0" for line in lines if line.startswith("status ")] == [True, True, False, False], process
    assert process.stderr.count(f"pass --model {name}") == 2 and "Traceback" not in process.stderr

    predictor = relzoo.load("run")
    assert type(predictor.model) is getattr(sys.modules["my_file"], name.partition(".")[2])
    [record], [expected] = [json.loads(line) for line in lines if line.startswith("{")], predictor.predict(TEXT)
    assert (record["label"], record["score"]) == (expected.label, pytest.approx(expected.score, abs=0.01))
    assert 0 <= json.loads(Path("run/test.json").read_text(encoding="utf-8"))["f1"] <= 100
    assert len(relzoo.read("run/test-predictions.jsonl")) == len(Sample().examples("test"))


def test_the_changed_fcgcn_has_different_logits():
    classes = runpy.run_path("my_fcgcn.py")
    changed, original = (
        compute_logits(build_randomized(classes[name]()), tiny_examples()) for name in ("MyFCGCN", "FCGCN")
    )
    assert not changed.allclose(original, atol=1e-3)


def test_an_edge_label_weight_scales_the_edges_that_have_the_label():
    model = build_randomized(runpy.run_path("edge_labels.py")["EdgeLabelFCGCN"](global_nodes=False, word_size=12))
    model.log_weights.data = torch.tensor([3.0 if tag == "nsubj" else 1.0 for tag in model.vocab.tags["deprels"]]).log()
    example = make_parsed_example("the mayor visited", (1, 2), (2, 3), [1, 2, -1])  # det, nsubj, and the root
    adjacency = model.adjacency(prune(model.featurizer.encode([example]).batch(), None))
    torch.testing.assert_close(adjacency[0], torch.tensor([[1.0, 1, 0], [1, 1, 3], [0, 3, 1]]))


def test_a_bare_parameter_from_build_trains_and_reloads(cli):
    Path("my_file.py").write_text(BARE_PARAMETER, encoding="utf-8")
    fit = cli("fit", "--model=my_file.Shifted", "--data=sample", "--model.hidden_size=8", *LIMITS)
    assert fit.status == 0, fit.err
    assert relzoo.load("run").model.shift.all()
    assert cli("test", "--ckpt_path=run/best.ckpt", "--model=my_file.Shifted").status == 0
    assert cli("fit", "--ckpt_path=run/last.ckpt", "--model=my_file.Shifted", "--trainer.max_epochs=2").status == 0


def test_training_from_python_learns(capfd):
    names = runpy.run_path("train.py")
    assert names["evaluation"].f1 > 30  # random guessing scores about 10
    assert capfd.readouterr().out.splitlines()[-1].split()[0] in Sample().labels()


def test_a_custom_dataset_trains_and_tests(cli):
    fit = cli("fit", "--model=pcnn", "--data=my_dataset.Firms", "--data.path=firms.txt", *LIMITS)
    assert fit.status == 0, fit.err
    test = cli("test", "--ckpt_path=run/best.ckpt", "--data=my_dataset.Firms")
    assert test.status == 0, test.err
    assert relzoo.load("run").labels == ["founded", "none", "works_for"]
    predictions = relzoo.read("run/test-predictions.jsonl")
    assert [example.text_of(example.subject) for example in predictions] == ["Uma Fisk", "Jon Vale", "Eva Stroud"]


@pytest.mark.parametrize("file", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_the_manual_shows_the_example_as_it_is(file):
    code = Path(file).read_text(encoding="utf-8").split("\n\n", 1)[1]
    assert code in (EXAMPLES.parent / "docs/subclassing.md").read_text(encoding="utf-8")
