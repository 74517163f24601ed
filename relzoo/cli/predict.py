"""`relzoo predict`, and the options of every command that uses a trained model."""

import argparse
import gc
import logging
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tqdm import tqdm

from relzoo.cli.options import add_input_options
from relzoo.example import collector_paused
from relzoo.formats.json_records import encode_json
from relzoo.inference.inputs import stream_pairs

if TYPE_CHECKING:
    from relzoo.predictor import Prediction, Predictor


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    add_model_options(parser)
    add_decision_options(parser)
    options = parse_with_input(parser, argv)
    predictor = load_model(options)
    check_parser_is_used(options, predictor)
    inputs = options.text or stream_pairs(options.file, predictor.featurizer.schema, options.format, options.encoding)
    is_interactive = options.file == "-" and sys.stdin.isatty()
    chunking = {"chunk_size": 1} if is_interactive else {}
    gc.freeze()  # otherwise every full collection traverses all of torch's objects
    try:
        _print_records(predictor.stream(inputs, options.top_k, options.threshold, **chunking), is_interactive)
    finally:
        gc.unfreeze()


def parse_with_input(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    """Add FILE, its options and `--text`, and parse `argv`. Without either, FILE is standard input."""
    parser.add_argument("file", metavar="FILE", nargs="?", help="examples in any format, or - for standard input")
    parser.add_argument("--text", action="append", help="a sentence with <e1> and <e2> tags; may be repeated")
    add_input_options(parser)
    options = parser.parse_intermixed_args(argv)
    if options.text and (options.format or options.encoding):
        parser.error("--from and --encoding apply to a FILE, not to --text")
    if options.file and options.text:
        parser.error("give a FILE or --text, not both")
    if not (options.file or options.text):
        if sys.stdin.isatty():
            parser.error("give a FILE, - or --text")
        options.file = "-"
    return options


def add_model_options(
    parser: argparse.ArgumentParser, with_hardware: bool = True, default_precision: str = "auto"
) -> None:
    """Add MODEL and the options that `load_model` reads. Unless `with_hardware`, the model stays on the CPU."""
    parser.add_argument(
        "source", metavar="MODEL", help="a checkpoint, run directory, export, pretrained name or hf:A/B"
    )
    parser.add_argument("--model", metavar="FILE.CLASS", help="the class of a model of your own")
    parser.add_argument("--parser", help="use this parser, not the one that the model was trained with")
    if not with_hardware:
        parser.set_defaults(device="cpu", precision="32")
        return
    parser.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the GPU if there is one)")
    parser.add_argument(
        "--precision",
        choices=("auto", "32", "bf16"),
        default=default_precision,
        help="auto is bf16 where it is fast (default: %(default)s)",
    )


def add_decision_options(parser: argparse.ArgumentParser) -> None:
    """Add `--top-k` and `--threshold`."""
    parser.add_argument("--top-k", type=int, metavar="K", help="also list the K most probable labels")
    parser.add_argument("--threshold", type=float, default=0.0, help="the minimum probability that a relation needs")


def load_model(options: argparse.Namespace) -> "Predictor":
    """Load the model that the options name. torch is imported only now, after they have been checked."""
    with collector_paused():  # the imports create many objects and no garbage
        from relzoo.models import RelationModel
        from relzoo.predictor import load
        from relzoo.serialization.checkpoint import import_class

        model_class = import_class(options.model, RelationModel, "--model") if options.model else None
        return load(
            options.source, model_class, parser=options.parser, device=options.device, precision=options.precision
        )


def check_parser_is_used(options: argparse.Namespace, predictor: "Predictor") -> None:
    """Log a warning if `--parser` is set, and the model needs neither a parse nor Stanza's tokens."""
    annotator = predictor.featurizer.task.annotator
    may_tokenize = annotator.tokenizer == "stanza" or (annotator.tokenizer == "auto" and annotator.lang != "en")
    if options.parser and not (predictor.featurizer.parser_columns or may_tokenize):
        logging.getLogger(__name__).warning("--parser has no effect, because this model reads no parse")


def _print_records(predictions: Iterable["Prediction"], flush: bool) -> None:
    """Write JSON lines in UTF-8 on standard output, and progress on standard error."""
    output = sys.stdout.buffer
    for prediction in tqdm(predictions, unit=" examples", delay=2, disable=sys.stdout.isatty() or None):
        output.write(f"{encode_json(prediction.to_record())}\n".encode())
        if flush:
            output.flush()
