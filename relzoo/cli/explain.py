"""`relzoo explain`."""

import argparse
import logging
from pathlib import Path

from relzoo._utils.files import check_output_is_not_input
from relzoo.cli.predict import add_model_options, check_parser_is_used, load_model, parse_with_input
from relzoo.formats import read
from relzoo.formats.detect import DATA_SUFFIXES

_INPUT_SUFFIXES = (*DATA_SUFFIXES, ".ckpt", ".onnx", ".safetensors")


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_model_options(parser, with_hardware=False)
    parser.add_argument("--out", metavar="PAGE.html", type=Path, required=True, help="the page to write")
    parser.add_argument(
        "--method", choices=("auto", "attention", "occlusion"), default="auto", help="auto is attention if it has any"
    )
    options = parse_with_input(parser, argv)
    check_output_is_not_input(options.out, options.file, options.source, suffixes=_INPUT_SUFFIXES)
    from relzoo.inference.explanation.page import check_html_suffix

    check_html_suffix(options.out)
    inputs = options.text or read(options.file, options.format, options.encoding)
    predictor = load_model(options)
    check_parser_is_used(options, predictor)
    predictor.explain(inputs, options.method).save(options.out)
    logging.getLogger(__name__).info("Wrote %s", options.out)
