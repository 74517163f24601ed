"""`make results`: writes the tables and plots of docs/results.md and docs/performance.md from the files in results/.

`python -m benchmarks.results ROW SEED ... [-- OPTIONS]` first trains and tests those seeds of results/ROW.json on one
thread, and records them there. OPTIONS are options of `fit` that depend on the machine, such as --data.root.
`python -m benchmarks.results DIRECTORY` first records the study that `relzoo ablate` finished in that directory.
"""

import csv
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks import gpu, plots
from benchmarks.measure import format_table
from relzoo import presets
from relzoo.experiments import tables
from relzoo.experiments.comparison import summarize_scores

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "docs/results.md", ROOT / "docs/performance.md"]
_TABLE = re.compile(r"(<!-- generated: ([\w/-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SPACY_OPTIONS = ["--data.parser", "spacy:en_core_web_lg", "--model.vectors", "spacy:en_core_web_lg"]
_REFIT_OPTION = "--data.refit=true"

Table = list[list[Any]]


def read_results(directory: str = "") -> dict[str, Any]:
    """The JSON files of a directory below results/, by name."""
    paths = sorted((ROOT / "results" / directory).glob("*.json"), key=lambda path: path.stem)
    return {path.stem: _read_json(path) for path in paths}


def reproduce_run(name: str, seed: int, local_options: list[str]) -> None:
    """Train and test one seed of a row in runs/results, and record it in the row's file."""
    row, run_directory = read_results()[name], ROOT / f"runs/results/{name}/seed-{seed}"
    relzoo, environment = [sys.executable, "-m", "relzoo"], os.environ | {"OMP_NUM_THREADS": "1"}
    options = [f"--preset={row['preset']}", *_SPACY_OPTIONS, *row["options"], f"--seed_everything={seed}"]
    start_time = time.perf_counter()
    argv = [*relzoo, "fit", *options, *local_options, f"--trainer.default_root_dir={run_directory}"]
    subprocess.run(argv, env=environment, check=True)
    minutes = (time.perf_counter() - start_time) / 60
    subprocess.run([*relzoo, "test", f"--ckpt_path={run_directory / 'best.ckpt'}"], env=environment, check=True)
    start, report = _read_json(run_directory / "run.json")["starts"][0], _read_json(run_directory / "test.json")
    with (run_directory / "metrics.csv").open(encoding="utf-8") as file:
        val_scores = [round(float(epoch["val_f1"]), 2) for epoch in csv.DictReader(file) if epoch.get("val_f1")]
    row["runs"][str(seed)] = {
        "val_f1": max(val_scores, default=None),
        "test_f1": round(report["f1"], 2),
        "baseline_f1": round(report["baseline"]["f1"], 2),
        "minutes": round(minutes, 1),
        "machine": "GPU" if start["device"] != "cpu" else "fp32" if start["precision"] == "32-true" else "bf16",
    }
    if "end_to_end" in report:
        scores = {"entity": report["entities"], **report["end_to_end"]}
        row["runs"][str(seed)] |= {f"{kind}_f1": round(score["f1"], 2) for kind, score in scores.items()}
    (ROOT / f"results/{name}.json").write_text(json.dumps(row, indent=1) + "\n", encoding="utf-8")


def record_study(directory: Path) -> None:
    """Store a finished study's table, under the study's name."""
    results = json.loads((directory / "results.json").read_bytes(), parse_float=lambda text: round(float(text), 4))
    rows = [{key: row[key] for key in ("name", "val_f1", "test_f1", "against_base")} for row in results["variants"]]
    lines = ",\n".join(map(json.dumps, rows))
    (ROOT / f"results/studies/{results['name']}.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")


def update_page(page: str) -> str:
    """The page, with a regenerated table between each pair of markers."""
    return _TABLE.sub(lambda match: f"{match[1]}\n{format_table(_make_table(match[2]))}\n\n{match[3]}", page)


def _make_table(name: str) -> Table:
    category, _, key = name.partition("/")
    if category == "studies":
        return [tables.HEADER, *map(tables.format_row, read_results("studies")[key])]
    if category == "speed":
        results = read_results("speed")[key]
        return gpu.format_rows(results) if key == "gpu" else results["table"]
    rows = sorted(read_results().values(), key=lambda row: -_get_mean_f1(row))
    if category == "span-pair":
        return _make_end_to_end_table([row for row in rows if row["preset"].startswith("span-pair/")])
    rows = [row for row in rows if not row["preset"].startswith("span-pair/")]
    if category == "corpora":
        return _make_corpus_table([row for row in rows if not row["preset"].endswith("/semeval")])
    semeval_rows = [row for row in rows if row["preset"].endswith("/semeval")]
    return _make_semeval_table([row for row in semeval_rows if (_REFIT_OPTION in row["options"]) == (name == "refit")])


def _make_semeval_table(rows: list[dict[str, Any]]) -> Table:
    published = {f"{model.name}/semeval": model.published.get("semeval", "") for model in presets.list_models()}
    has_validation = any(run["val_f1"] for row in rows for run in row["runs"].values())
    table = [["`MODEL` and options", "Published", "Test F1", *["Validation F1"] * has_validation, "Seeds", "Ran on"]]
    for row in rows:
        options = [option for option in row["options"] if option != _REFIT_OPTION]
        name = row.get("title") or f"`{' '.join([row['preset'].partition('/')[0], *options])}`"
        scores = [_format_scores(row, key) for key in ("test_f1", *["val_f1"] * has_validation)]
        table.append([name, row.get("published", str(published[row["preset"]])), *scores, *_describe_runs(row)])
    return table


def _make_corpus_table(rows: list[dict[str, Any]]) -> Table:
    table: Table = [["Preset and options", "Test F1", "Baseline F1", "Published", "Comparable", "Seeds", "Ran on"]]
    for row in sorted(rows, key=lambda row: (row["preset"].partition("/")[2], row["options"])):
        name, baseline = _format_command(row), row["runs"]["0"]["baseline_f1"]
        scores = [_format_scores(row, "test_f1"), f"{baseline:.1f}", row["published"], row["comparable"]]
        table.append([name, *scores, *_describe_runs(row)])
    return table


def _make_end_to_end_table(rows: list[dict[str, Any]]) -> Table:
    columns = {
        "Entities": "entity_f1",
        "Gold entities": "test_f1",
        "Boundaries": "boundaries_f1",
        "Strict": "strict_f1",
    }
    table: Table = [["Preset and options", *columns, "Published, strict", "Seeds", "Ran on"]]
    for row in sorted(rows, key=lambda row: row["preset"]):
        scores = [_format_scores(row, key) for key in columns.values()]
        table.append([_format_command(row), *scores, row["published"], *_describe_runs(row)])
    return table


def _format_command(row: dict[str, Any]) -> str:
    return f"`{' '.join([row['preset'], *row['options']])}`"


def _format_scores(row: dict[str, Any], key: str) -> str:
    return tables.format_mean(summarize_scores([run[key] for run in row["runs"].values() if run[key] is not None]), 1)


def _describe_runs(row: dict[str, Any]) -> list[str]:
    return [str(len(row["runs"])), ", ".join(sorted({run["machine"] for run in row["runs"].values()}))]


def _get_mean_f1(row: dict[str, Any]) -> float:
    return fmean(run["test_f1"] for run in row["runs"].values())


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def main(argv: list[str]) -> None:
    end = argv.index("--") if "--" in argv else len(argv)
    if end == 1:
        record_study(Path(argv[0]))
    for seed in argv[1:end]:
        reproduce_run(argv[0], int(seed), argv[end + 1 :])
    for path in PAGES:
        path.write_text(update_page(path.read_text(encoding="utf-8")), encoding="utf-8")
    header, *rows = read_results("speed")["short"]["table"]
    speeds = {row[0].strip("`"): row[header.index("`predict`")] for row in rows}
    results = {name.removesuffix("-refit"): row for name, row in read_results().items()}
    points = [(speed, _get_mean_f1(results[name]), name) for name, speed in speeds.items() if name in results]
    plots.plot_speed(points, ROOT / "docs/images/speed.svg")
    plots.plot_studies(read_results("studies"), ROOT / "docs/images/studies.svg")


if __name__ == "__main__":
    main(sys.argv[1:])
