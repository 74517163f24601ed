"""`relzoo fit`, `validate` and `test`."""

import argparse
import sys
from typing import cast

from relzoo.cli.lightning_cli import parse_command_line
from relzoo.scoring import format_report
from relzoo.training import RunConfig, run_evaluation, run_training
from relzoo.training.config import Command


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    config = parse_command_line(cast(Command, parser.prog.split()[-1]), argv, parser.description)
    if config.command == "fit":
        run_fit_command(config)
    else:
        _run_evaluation_command(config)


def run_fit_command(config: RunConfig) -> None:
    """Train, and print the best validation F1 and the run directory."""
    result = run_training(config)
    if result.is_global_zero:
        score = ""
        if result.best_epoch is not None:
            score = f"Best validation F1: {result.val_f1:.2f}, in epoch {result.best_epoch + 1}. "
        print(f"{score}The run is in {result.run_directory}")


def _run_evaluation_command(config: RunConfig) -> None:
    result = run_evaluation(config)
    if result.is_global_zero and result.report:
        print(format_report(result.report))
        if result.report_path and result.report_path.name != "test.json":
            message = f"This is not the run's own test (best.ckpt on its test data). Wrote {result.report_path}"
            print(message, file=sys.stderr)
