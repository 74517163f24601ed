"""`relzoo ablate`: train and test every variant of a study."""

import argparse

from relzoo.cli.study_options import add_study_options, parse_study_arguments
from relzoo.experiments import ablate, study_names, tables


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_study_options(parser, f"a YAML file, or one of: {', '.join(study_names())}")
    parser.add_argument("--seeds", metavar="N", type=int, help="train each variant with the seeds 0 to N-1")
    parser.add_argument("--share", metavar="I/N", type=_parse_shard, default=(1, 1), help="run the I-th of N shards")
    parser.add_argument("--only", metavar="VARIANT", nargs="+", default=(), help="train only these variants")
    if results := ablate(**parse_study_arguments(parser, argv)):
        print(tables.format_text(results))


def _parse_shard(text: str) -> tuple[int, int]:
    number, _, total = text.partition("/")
    if not (number.isdecimal() and total.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected I/N, such as 2/4, got {text!r}")
    return int(number), int(total)
