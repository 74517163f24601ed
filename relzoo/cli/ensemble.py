"""`relzoo ensemble`."""

import argparse
import logging


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("sources", metavar="MODEL", nargs="+", help="two or more models that have the same labels")
    parser.add_argument("--out", metavar="DIRECTORY", required=True, help="a new or empty directory")
    parser.add_argument("--model", metavar="FILE.CLASS", action="append", help="a custom model class; may be repeated")
    parser.add_argument("--parser", help="the parser of all members (default: the one that they were trained with)")
    options = parser.parse_intermixed_args(argv)

    from relzoo.ensemble import write_ensemble
    from relzoo.models import RelationModel
    from relzoo.serialization.checkpoint import import_class

    model_classes = [import_class(name, RelationModel, "--model") for name in options.model or ()]
    path = write_ensemble(options.sources, options.out, options.parser, model_classes)
    logging.getLogger(__name__).info("Wrote %s", path)
