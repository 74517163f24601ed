"""The summary tables that `ablate` and `tune` log to Weights & Biases."""

from pathlib import Path
from typing import Any

import wandb

from relzoo.experiments.options import format_cli_value
from relzoo.integrations.wandb_logging import open_wandb_run


def log_ablation_table(project: str, directory: Path, results: dict[str, Any]) -> None:
    """Log a row for each variant of `results`. `p_holm` is empty where a side has one seed."""
    columns = ["variant", "seeds", "val_f1", "val_deviation", "test_f1", "test_deviation", "precision", "recall"]
    rows = []
    for row in results["variants"]:
        scores = [row[split][key] for split in ("val_f1", "test_f1") for key in ("mean", "deviation")]
        scores += [row["test_precision"]["mean"], row["test_recall"]["mean"]]
        test = row["against_base"]
        test_cells = [test["difference"], *test["interval"], test["p_holm"]] if test else [None] * 4
        rows.append([row["name"], len(row["folders"]), *scores, *test_cells])
    table = wandb.Table([*columns, "difference", "low", "high", "p_holm"], rows)
    _log_summary(project, directory, results["name"], {"results": table})


def log_search_tables(project: str, directory: Path, results: dict[str, Any]) -> None:
    """Log the trials, the option importances and the best score of a search."""
    columns = ["number", "state", "val_f1"]
    rows = [
        [*(trial[key] for key in columns), *map(format_cli_value, trial["options"].values())]
        for trial in results["trials"]
    ]
    content = {
        "trials": wandb.Table([*columns, *results["search"]], rows),
        "importances": wandb.Table(["option", "importance"], list(map(list, results["importances"].items()))),
        "best_val_f1": results["best"]["val_f1"],
    }
    _log_summary(project, directory, results["name"], content)


def _log_summary(project: str, directory: Path, group: str, content: dict[str, Any]) -> None:
    with open_wandb_run(project, directory, group, "summary", job_type="summary") as run:
        run.log(content)
