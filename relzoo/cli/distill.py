"""`relzoo distill MODEL`: `relzoo fit` with the predictions of a trained model as its targets."""

import argparse

from relzoo.cli.lightning_cli import parse_command_line
from relzoo.cli.train import run_fit_command
from relzoo.distillation.options import DistillationOptions


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    option = DistillationOptions.SOURCE_OPTION
    if not {"-h", "--help"} & set(argv):
        if not argv or argv[0].startswith("-"):
            parser.error(f"name the {option} first, as in: relzoo distill RUN --preset blstm/semeval")
        argv = [f"--{option}", *argv]
    run_fit_command(parse_command_line("fit", argv, parser.description))
