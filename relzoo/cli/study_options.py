"""The command-line options that `ablate` and `tune` have in common."""

import argparse
from typing import Any

from relzoo.experiments.options import parse_options


def add_study_options(parser: argparse.ArgumentParser, study_help: str) -> None:
    """Add the study and the options that select its data, workers and outputs."""
    parser.allow_abbrev = False  # otherwise --data would match --dataset
    parser.epilog = "Any other option is passed to `relzoo fit` for every run. Put it after STUDY."
    parser.add_argument("study", metavar="STUDY", help=study_help)
    parser.add_argument("--out", metavar="DIR", required=True, help="the directory for the runs and the report")
    parser.add_argument("--dataset", metavar="NAME", help="a dataset of `relzoo list` (the study's, or semeval)")
    parser.add_argument("--folds", metavar="K", type=int, help="cross-validate on the training and validation data")
    parser.add_argument("--jobs", metavar="N", type=int, default=1, help="worker processes (1); 0 uses this process")
    parser.add_argument("--wandb", metavar="PROJECT", help="log every run to this Weights & Biases project")


def parse_study_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> dict[str, Any]:
    """Return the keyword arguments of `ablate` or `tune`. Unknown arguments become the mapping `options`."""
    known_options, fit_argv = parser.parse_known_args(argv)
    return vars(known_options) | {"options": parse_options(fit_argv)}
