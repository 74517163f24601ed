"""`relzoo list` and docs/models.md match the presets."""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from relzoo import presets
from relzoo.models import CNN

docs = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "docs/update_models.py")))


def test_the_manual_is_up_to_date():
    page = docs.PAGE.read_text(encoding="utf-8")
    assert page == docs.update_page(page), "docs/models.md is stale. Run: python docs/update_models.py"


def test_a_change_to_a_preset_reaches_each_table(monkeypatch):
    paper = {"model.filters": 7, "data.batch_size": 9, "tacred": {"model.filters": CNN().hparams.filters}}
    edits = {"published": {"tacred": 12.3}, "notes": "A new note.", "paper": paper, "tuned": {"data.batch_size": 8}}
    for key, value in edits.items():
        monkeypatch.setitem(presets._read_preset("models", "cnn"), key, value)
    page = docs.update_page(docs.PAGE.read_text(encoding="utf-8"))
    scores, notes, recipes = (line for line in page.splitlines() if "| `cnn` |" in line)
    assert scores.endswith("|  | 12.3 |") and notes.endswith("| A new note. |")
    on_semeval, on_tacred = recipes.split(" | ")[1:]
    assert f"`filters` 7 → {CNN().hparams.filters}" in on_semeval and "`data.batch_size` 9 → 8" in on_semeval
    assert "`filters` unchanged" in on_tacred and "batch_size" not in on_tacred


def test_list_shows_every_model_with_its_scores_and_every_dataset(cli):
    rows = {cells[0]: cells for line in cli("list").out.splitlines() if (cells := line.split())}
    assert set(rows) >= {*presets.list_model_names(), *presets.list_dataset_names()}
    assert rows["fcgcn"] == ["fcgcn", "Long", "et", "al.", "(2021)", "86.0", "67.1"]


def test_list_gives_json_without_importing_torch():
    code = "import sys; from relzoo.cli import main; main(['list', '--json']); assert 'torch' not in sys.modules"
    listed = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    assert [dataset["name"] for dataset in listed["datasets"]] == presets.list_dataset_names()
    citations = {model["name"]: model["citation"] for model in listed["models"]}
    assert list(citations) == presets.list_model_names() and citations["entity-pair-gru"]["year"] == 2017
