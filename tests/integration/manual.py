"""Splits the manual's pages into executable steps, and writes the input files that the steps name."""

import json
import re
import shutil
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import relzoo
from relzoo import formats
from relzoo.data.sample import SAMPLE_DIRECTORY

ROOT = Path(__file__).parents[2]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.ipynb")])
FENCED_BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
FILE_HEADER = re.compile(r"# ([\w-]+\.\w+)\n")
BLOCK_LANGUAGES = ("sh", "console", "python", "json", "text", "yaml")


class Step(NamedTuple):
    page_name: str
    kind: str  # "sh" for one command line, "python" for a block, or "file" for a block that starts with `# name.ext`
    code: str


def parse_steps(page):
    """The steps of a Markdown page or a notebook, in order."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        return [Step(page.name, "python", "".join(cell["source"])) for cell in cells if cell["cell_type"] == "code"]
    steps = []
    for indent, language, code in FENCED_BLOCK.findall(text):
        code = re.sub(f"^{indent}", "", code, flags=re.MULTILINE)
        assert language in BLOCK_LANGUAGES, f"{page.name} has a block in language {language!r}"
        if language in ("sh", "console"):
            lines = [" ".join(line.split()) for line in code.replace("\\\n", " ").splitlines()]
            if language == "console":  # a line without a prompt is output
                lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
            steps += [Step(page.name, "sh", line) for line in lines if line and not line.startswith("#")]
            continue
        if FILE_HEADER.match(code):
            steps.append(Step(page.name, "file", code))
        if language == "python":
            steps.append(Step(page.name, "python", code))
    return steps


def write_input_files(trained_run):
    """Fill the current directory with examples/, a copy of `trained_run` as RUN, and small data files."""
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(trained_run, "RUN")
    train, test = (relzoo.read(SAMPLE_DIRECTORY / f"{split}.jsonl") for split in ("train", "test"))
    for name, examples in {"train": train, "other": train[::2], "test": test, "pairs": test}.items():
        write_csv(examples, Path(f"{name}.csv"))
    for name, examples in {"TRAIN_FILE.TXT": train, "TEST_FILE.txt": test, "TEST_FILE_FULL.TXT": test}.items():
        formats.write([replace(example, id=None) for example in examples], name, "semeval")
    write_tacred(train[:100], Path("TACRED_DIRECTORY"))
    write_doccano_export(Path("export.jsonl"))
    Path("tagged-lines.txt").write_text("The <e1>fire</e1> came from a <e2>spark</e2>.\n", encoding="utf-8")
    article = "The spark caused fires. A baker made bread. Mira founded Arden in Oslo.\n"
    Path("article.txt").write_text(article, encoding="utf-8")


def write_csv(examples, path):
    rows = ["text,subject_start,subject_end,object_start,object_end,label"]
    for example in examples:
        offsets = ",".join(map(str, (*example.subject[:2], *example.object[:2])))
        text = example.text.replace('"', '""')
        rows.append(f'"{text}",{offsets},"{example.label}"')
    path.write_text("\n".join(rows) + "\n", encoding="utf-8")


def write_tacred(examples, directory):
    """Write `examples` in TACRED's layout, with its types and two of its labels."""
    directory.mkdir()
    relabelled = [
        replace(
            example,
            subject=example.subject._replace(type="PERSON"),
            object=example.object._replace(type="TITLE"),
            label="no_relation" if example.label == "Other" else "per:title",
        )
        for example in examples
    ]
    for index, name in enumerate(("train", "dev", "test")):
        formats.write(relabelled[index::3], directory / f"{name}.json", "tacred")


def write_doccano_export(path):
    """Write sentences of the form `PERSON founded FIRM in CITY.`, with three entities and two relations each."""
    records = []
    for names in product(("Mira", "Jon", "Uma", "Eva"), ("Arden", "Corvo", "Tarn", "Vela"), ("Oslo", "Lima", "Bern")):
        text = "{} founded {} in {}.".format(*names)
        entities = [
            {"id": index, "label": label, "start_offset": text.index(name), "end_offset": text.index(name) + len(name)}
            for index, (name, label) in enumerate(zip(names, ("person", "firm", "city")))
        ]
        relations = [{"from_id": 0, "to_id": 1, "type": "founded"}, {"from_id": 1, "to_id": 2, "type": "based_in"}]
        records.append({"id": len(records) + 1, "text": text, "entities": entities, "relations": relations})
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), encoding="utf-8")
