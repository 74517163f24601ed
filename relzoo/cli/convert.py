"""`relzoo convert`: write a file's examples in another format."""

import argparse

from relzoo import formats
from relzoo._utils.files import check_output_is_not_input
from relzoo.cli.options import add_input_options
from relzoo.formats.detect import DATA_SUFFIXES
from relzoo.formats.labels import DEFAULT_NEGATIVE, resolve_negative_label
from relzoo.formats.source import find_archive
from relzoo.formats.writer import resolve_output_format


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    parser.add_argument("file", metavar="FILE", help="a file, directory or ZIP archive, or - for standard input")
    parser.add_argument("--to", choices=formats.WRITERS, help="the output format (default: xlsx for .xlsx, or jsonl)")
    parser.add_argument("--out", metavar="PATH", help="the file to write (default: standard output)")
    parser.add_argument("--negatives", action="store_true", help="add the pairs of entities with no relation")
    parser.add_argument(
        "--negative", metavar="LABEL", help=f"their label (default: the file's negative label, or {DEFAULT_NEGATIVE})"
    )
    add_input_options(parser)
    options = parser.parse_args(argv)
    if options.to == "xlsx" and not options.out:
        parser.error("--to xlsx needs --out")
    if options.negative is not None and not options.negatives:
        parser.error("--negative needs --negatives")
    check_output_is_not_input(options.out, options.file, find_archive(options.file), suffixes=(*DATA_SUFFIXES, ".gz"))
    output_format = resolve_output_format(options.out, options.to)
    parsed_file = formats.load(options.file, options.format, options.encoding)
    examples = parsed_file.examples
    if options.negatives:
        labels = {example.label for example in examples if example.label}
        label = options.negative or resolve_negative_label(labels, None, "--negative") or DEFAULT_NEGATIVE
        examples = parsed_file.generate_candidates(label, parsed_file.symmetric, force=True)
    formats.write(examples, options.out, output_format)
