"""Runs each page's commands and Python blocks in order, and checks their output.

A step is either run or reported as a skip from `SKIP_REASONS`. Training commands get a reduced workload.
"""

import inspect
import io
import json
import re
import shlex
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from conftest import SMALL_FCGCN
from integration.manual import FILE_HEADER, PAGES, ROOT, parse_steps, write_input_files

import relzoo
from benchmarks import results

SKIP_REASONS = {  # a regular expression that is searched for in a step: why that step is not run
    r"^pip install ": "installs packages",
    r"^make ": "creates a virtual environment",
    r"^python -m benchmarks": "runs a benchmark",
    r"^hf upload | hf:": "needs the Hugging Face Hub; tests/serialization uses a local server",
    r"^relzoo serve |^curl ": "needs a server on a fixed port; tests/integrations starts one on a free port",
    r"^wandb ": "needs a W&B account",
    r"^pdflatex |^cd runs/temperature$": "needs LaTeX; tests/experiments compiles the table where it is installed",
    r"^torchrun |--trainer.strategy ddp": "starts several processes; tests/training/test_distributed.py runs them",
    r"\$RUN|\$HOME|\$SLURM|^else$|^fi$|shards/\*": "is part of a SLURM job",
    r"/retacred ": "downloads Re-TACRED's patch; tests/data uses a local server",
    r" --types ": "needs a named-entity recognizer; tests/extraction builds one",
    r"--data.lang de": "downloads Stanza's German model",
    r"wordnet\.txt": "needs WordNet's data files and DistilBERT",
}
EXTRA_ARGUMENTS = {  # a regular expression that is searched for in a command: arguments that make it quick and offline
    r"^(fit|distill|ablate|tune) (?!.*(--ckpt_path|--model.help))": (
        "--trainer.max_epochs=1 --trainer.limit_train_batches=2 --data.parser={parser}"
    ),
    r"^fit --ckpt_path": "--trainer.max_epochs=2",
    r"^(fit|distill|ablate) (?!.*(span-pair|--finetune)).*(/semeval|tacred|--data.train)": "--model.vectors=random",
    r"^(fit|distill) .*/semeval\b": "--data.root=.",
    r"^fit .*(--model.encoder|--preset (span-pair|fcgcn-roberta|\w+-markers))": "--model.encoder={encoder}",
    r"^fit --preset (span-pair|cnn)/files": (  # long enough for `extract` to find relations
        "--trainer.max_epochs=8 --trainer.limit_train_batches=1.0 --model.lr=1e-2 --model.hidden_size=32"
    ),
    r"^fit --preset span-pair/": "--model.encoder_lr=3e-3",
    r"^fit --preset cnn/files": "--model.word_size=24 --model.filters=32",
    r"^tune extractor": "--model.encoder={encoder} --model.hidden_size=32",
    r"^(ablate|tune) ": "--jobs=0",
    r"^ablate .*(--folds|--wandb|tacred)": "--seeds=1",
    r"^ablate .*--folds": "--folds=2",
    r"^(distill|tune) (?!extractor)": "--model.word_size=24",
    r"^(fit --preset fcgcn/|ablate (fcgcn-|study.yaml|temperature.yaml))": " ".join(SMALL_FCGCN),
    r"^ablate fcgcn-components": "--only full no-bilstm",
    r"^(extract|explain) semeval-small": "--parser={parser}",
}
REPLACEMENTS = {  # text in a step: the text that is run
    "MODEL/semeval": "cnn/semeval",
    "--trials 10": "--trials 2",
    '"semeval-small").extract': '"semeval-small", parser=TINY_PARSER).extract',
}
PRINTED_VALUE = re.compile(r"\s*print\(.*\)(?:  # (.*))?$")

STEPS_BY_PAGE = {page.name: parse_steps(page) for page in PAGES}
ALL_STEPS = [step for steps in STEPS_BY_PAGE.values() for step in steps]


def find_skip_reason(step):
    return next((reason for pattern, reason in SKIP_REASONS.items() if re.search(pattern, step.code)), None)


def get_option(argv, name):
    return argv[argv.index(name) + 1] if name in argv else None


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def check_training(argv, output):
    if "--model.help" in argv:
        assert "--model.lr" in output
        return
    run_directory = Path(re.search(r"The run is in (.+)", output)[1])
    assert run_directory.samefile(get_option(argv, "--trainer.default_root_dir") or run_directory)
    assert {"best.ckpt", "last.ckpt", "metrics.csv", "config.yaml"} <= {path.name for path in run_directory.iterdir()}
    assert len(relzoo.load(run_directory).labels) > 1


def check_test(argv, output):
    report = read_json(Path(get_option(argv, "--ckpt_path")).with_name("test.json"))
    assert f"{report['f1']:.2f}" in output
    assert all(label in output for label in report["relations"])


def check_predictions(argv, output):
    labels = relzoo.load(argv[1]).labels
    if output_path := get_option(argv, "--out"):
        output = Path(output_path).read_text(encoding="utf-8")
        if not output_path.endswith(".jsonl"):
            assert any(label in output for label in labels)
            return
    records = [json.loads(line) for line in output.splitlines()]
    assert records
    for record in records:
        assert record["label"] in labels and 0 <= record["score"] <= 1
        assert len(record.get("top", [])) == int(get_option(argv, "--top-k") or 0)
        for entity in (record["subject"], record["object"]):
            assert record["text"][entity["start"] : entity["end"]] == entity["text"]


def check_export(argv, output):
    assert relzoo.load(get_option(argv, "--out")).labels == relzoo.load(argv[1]).labels


def check_conversion(argv, output):
    if not (output_path := get_option(argv, "--out")):
        (output_path := Path("converted.jsonl")).write_text(output, encoding="utf-8")
    expected, actual = ({(row.text, row.label) for row in relzoo.read(path)} for path in (argv[1], output_path))
    assert actual > expected if "--negatives" in argv else actual == expected


def check_study(argv, output):
    output_directory = Path(get_option(argv, "--out"))
    variants = read_json(output_directory / "results.json")["variants"]
    page = (output_directory / "report.html").read_text(encoding="utf-8")
    assert len(variants) > 1 and all(variant["name"] in page for variant in variants)


def check_search(argv, output):
    output_directory = Path(get_option(argv, "--out"))
    assert len(read_json(output_directory / "tuning.json")["trials"]) == int(get_option(argv, "--trials"))
    assert (output_directory / "best.yaml").is_file()


def make_pattern_check(pattern):
    def check_pattern(argv, output):
        assert re.search(pattern, output), output

    return check_pattern


OUTPUT_CHECKS = {
    "fit": check_training,
    "distill": check_training,
    "test": check_test,
    "predict": check_predictions,
    "extract": check_predictions,
    "explain": check_predictions,
    "export": check_export,
    "ensemble": check_export,
    "convert": check_conversion,
    "ablate": check_study,
    "tune": check_search,
    "list": make_pattern_check(r"(?s)fcgcn.*semeval-small"),
    "check": make_pattern_check(r"[1-9][\d,]* valid examples"),
    "compare": make_pattern_check(r"B - A: [+-]\d+\.\d\d, 95% interval .*, p = "),
    "score": make_pattern_check(r"F1.* \d+\.\d\d"),
}


@pytest.fixture
def run_command_line(cli, tiny_stanza, tiny_encoder, monkeypatch):
    """Runs a line of the form `[NAME=VALUE] [cat FILE |] relzoo ARGUMENTS [> FILE]`, and checks its output."""

    def run_line(line):
        argv, output_path = shlex.split(line, comments=True), None
        if "=" in argv[0]:
            monkeypatch.setenv(*argv.pop(0).split("=", 1))
        if argv[0] == "cat":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path(argv[1]).read_bytes())))
            argv = argv[3:]
        if ">" in argv:
            *argv, _, output_path = argv
        assert argv.pop(0) == "relzoo", "only relzoo commands can be run. Add this line to SKIP_REASONS"
        if get_option(argv, "--trainer.default_root_dir") == "RUN":
            shutil.rmtree("RUN")
        extra_arguments = [
            argument.format(parser=tiny_stanza, encoder=tiny_encoder)
            for pattern, arguments in EXTRA_ARGUMENTS.items()
            if re.search(pattern, " ".join(argv))
            for argument in arguments.split()
        ]
        result = cli(*argv, *extra_arguments)
        assert not result.status, result.err
        OUTPUT_CHECKS[argv[0]](argv, result.out)
        if output_path:
            Path(output_path).write_text(result.out, encoding="utf-8")

    return run_line


def run_python_block(code, namespace):
    """Run `code` and its test functions. Each `print` must run, and its output must equal any trailing comment."""
    printed_by_line = defaultdict(io.StringIO)
    namespace["print"] = lambda *values: print(*values, file=printed_by_line[inspect.currentframe().f_back.f_lineno])
    exec(code, namespace)
    for name in re.findall(r"^def (test_\w+)", code, re.MULTILINE):
        namespace[name]()
    for line_number, line in enumerate(code.splitlines(), 1):
        if match := PRINTED_VALUE.match(line):
            printed = printed_by_line[line_number].getvalue().strip()
            assert printed, f"{line} printed nothing"
            assert match[1] in (None, printed), f"{line} printed {printed}"


@pytest.fixture
def working_directory(trained_run, tmp_path, monkeypatch):
    """A current directory with the manual's input files. Modules imported from it are unloaded afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    write_input_files(trained_run)
    yield
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.usefixtures("working_directory")
@pytest.mark.parametrize("page_name", sorted({step.page_name for step in ALL_STEPS if not find_skip_reason(step)}))
def test_page_runs_with_the_documented_output(page_name, run_command_line, tiny_stanza):
    namespace = {"__name__": "snippet", "TINY_PARSER": tiny_stanza}
    for step in STEPS_BY_PAGE[page_name]:
        if find_skip_reason(step):
            continue
        code = step.code
        for text, replacement in REPLACEMENTS.items():
            code = code.replace(text, replacement)
        try:
            if step.kind == "file":
                Path(FILE_HEADER.match(code)[1]).write_text(code, encoding="utf-8")
            elif step.kind == "python":
                run_python_block(code, namespace)
            else:
                run_command_line(code)
        except Exception as error:
            error.add_note(f"In {page_name}:\n{step.code}")
            raise


@pytest.mark.parametrize(
    "step", list(filter(find_skip_reason, ALL_STEPS)), ids=lambda step: f"{step.page_name}: {step.code[:60]}"
)
def test_skipped_step_is_reported(step):
    pytest.skip(f"the manual's step {find_skip_reason(step)}")


def test_every_skip_pattern_matches_a_step():
    assert [pattern for pattern in SKIP_REASONS if not any(re.search(pattern, step.code) for step in ALL_STEPS)] == []


@pytest.mark.parametrize("code", ["print(1 + 1)  # 3", "for value in []:\n    print(value)"])
def test_python_block_with_other_output_fails(code):
    with pytest.raises(AssertionError, match="printed"):
        run_python_block(code, {})


def test_readme_links_to_every_page_and_to_no_missing_file():
    targets = set(re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8")))
    assert [target for target in targets if not (ROOT / target).exists()] == []
    assert {page.relative_to(ROOT).as_posix() for page in PAGES} - targets == {"README.md", "docs/index.md"}


@pytest.mark.parametrize("path", results.PAGES, ids=lambda path: path.name)
def test_generated_tables_are_up_to_date(path):
    text = path.read_text(encoding="utf-8")
    assert text == results.update_page(text), f"{path.name} is stale. Run: make results"
