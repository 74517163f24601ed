"""`relzoo tune`: search for the options with the best validation F1."""

import argparse
import shlex
from pathlib import Path

from relzoo.cli.study_options import add_study_options, parse_study_arguments
from relzoo.experiments import tables, tune

_PRINTED_TRIALS = 10


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_study_options(parser, "a YAML file with `preset` and `search`")
    parser.add_argument("--trials", metavar="N", type=int, default=40, help="the total number of trials (40)")
    keywords = parse_study_arguments(parser, argv)
    results, directory = tune(**keywords), Path(keywords["out"])
    print(tables.format_columns(tables.build_trial_table(results)[: _PRINTED_TRIALS + 1]), end="\n\n")
    print(tables.format_search_summary(results))
    if importances := results["importances"]:
        print("Importance:", ", ".join(f"{name} {importance:.0%}" for name, importance in importances.items()))
    print(f"The report is {directory / 'report.html'}")
    print(f"To train with the best options: relzoo fit --config {shlex.quote(str(directory / 'best.yaml'))}")
