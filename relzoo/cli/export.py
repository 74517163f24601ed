"""`relzoo export`."""

import argparse
import logging
from pathlib import Path

from relzoo._utils.files import check_output_is_not_input
from relzoo.cli.predict import add_model_options, load_model
from relzoo.serialization.model_resolver import METADATA_FILENAME, resolve_model_path


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_model_options(parser, with_hardware=False)
    parser.add_argument("--out", metavar="DIRECTORY", type=Path, required=True, help="the directory to write")
    parser.add_argument("--format", choices=("safetensors", "onnx"), default="safetensors", help="default: safetensors")
    parser.add_argument(
        "--quantize", action="store_true", help="safetensors: smaller files. onnx: int8, which is faster"
    )
    options = parser.parse_args(argv)
    options.source = resolve_model_path(options.source)
    check_output_is_not_input(options.out.expanduser() / METADATA_FILENAME, options.source)
    directory = load_model(options).export(options.out, options.format, options.quantize)
    logging.getLogger(__name__).info("Wrote %s", directory)
