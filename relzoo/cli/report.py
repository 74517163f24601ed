"""`relzoo report`: write the page and the tables of a study."""

import argparse

from relzoo.experiments import report, tables


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("directories", metavar="DIR", nargs="+", help="a study or its shards; or runs, one row each")
    parser.add_argument("--out", metavar="DIR", help="the output directory (the first DIR)")
    parser.add_argument("--base", metavar="NAME", help="the row to compare the others with")
    options = parser.parse_args(argv)
    print(tables.format_text(report(*options.directories, out=options.out, base=options.base)))
