"""Options that several commands share."""

import argparse

from relzoo.formats import FORMATS


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Add `--from` (as `format`) and `--encoding` to a command that reads users' files."""
    names = ", ".join(sorted(FORMATS))
    parser.add_argument(
        "--from", dest="format", metavar="NAME", help=f"the input's format, if it is not detected: {names}"
    )
    parser.add_argument("--encoding", metavar="NAME", help="the input's encoding, if it is not UTF-8")
