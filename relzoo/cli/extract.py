"""`relzoo extract`."""

import argparse
import logging
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import get_args

from relzoo._utils.files import atomic_write, check_output_is_not_input
from relzoo.cli.predict import add_decision_options, add_model_options, load_model
from relzoo.errors import DataError
from relzoo.extraction import DOCUMENT_FORMATS, Candidates, Extractor, read_documents
from relzoo.extraction.documents import DOCUMENT_SUFFIXES, Documents
from relzoo.extraction.page import write_html
from relzoo.extraction.writers import write_brat, write_csv, write_jsonl

log = logging.getLogger(__name__)

_OUTPUT_FORMATS = ("jsonl", "csv", "brat", "html")
_FORMAT_BY_SUFFIX = {"": "jsonl", ".jsonl": "jsonl", ".csv": "csv", ".html": "html", ".htm": "html"}


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    options = _parse_arguments(parser, argv)
    inputs = *options.paths, options.source, options.entities
    check_output_is_not_input(options.out, *inputs, suffixes=(*DOCUMENT_SUFFIXES, ".ckpt"))
    error_count = 0

    def report_error(error: DataError) -> None:
        nonlocal error_count
        error_count += 1
        log.error("Skipped %s", error)

    documents = options.text or read_documents(options.paths, options.format, options.encoding, report_error)
    show_progress = options.out is not None or not sys.stdout.isatty()
    candidates = options.candidates
    if options.entities:
        candidates = load_model(argparse.Namespace(**vars(options) | {"source": options.entities, "model": None}))
    extractor = Extractor(load_model(options), candidates, options.types, report_error, show_progress)
    _write_output(extractor, documents, options)
    if error_count:
        raise DataError(f"skipped {error_count:,} of the sentences, records or files. All other results were written")


def _write_output(extractor: Extractor, documents: Documents, options: argparse.Namespace) -> None:
    if options.to == "brat":
        write_brat(extractor.stream_documents(documents, options.threshold), options.out)
        return
    with nullcontext(sys.stdout.buffer) if options.out is None else atomic_write(options.out) as file:
        if options.to == "html":
            write_html(extractor.stream_documents(documents, options.threshold), file)
            return
        relations = extractor.stream(documents, options.top_k, options.threshold, options.negatives)
        if options.to == "csv":
            write_csv(relations, file, include_top=bool(options.top_k))
        else:
            write_jsonl(relations, file)


def _parse_arguments(parser: argparse.ArgumentParser, argv: list[str]) -> argparse.Namespace:
    add_model_options(parser)
    add_decision_options(parser)
    parser.add_argument("paths", metavar="PATH", nargs="*", help="text files or directories, or - for standard input")
    parser.add_argument("--text", action="append", help="a document; may be repeated")
    entity_sources = parser.add_mutually_exclusive_group()
    entity_sources.add_argument("--entities", metavar="MODEL", help="a span-pair model that finds the entities")
    entity_sources.add_argument(
        "--candidates",
        choices=get_args(Candidates),
        default="auto",
        help="auto is a span-pair model's own entities, named entities for a model with types, or else noun phrases",
    )
    parser.add_argument(
        "--types",
        type=_parse_type_mapping,
        metavar="FOUND=TRAINED,...",
        help="the model's name for each of the entity recognizer's types, such as ORG=band,GPE=country",
    )
    parser.add_argument("--negatives", action="store_true", help="also write the pairs that have no relation")
    parser.add_argument(
        "--from",
        dest="format",
        choices=DOCUMENT_FORMATS,
        help="one document per file, one per line, or JSON records with text and id (default: by the suffix)",
    )
    parser.add_argument("--encoding", metavar="NAME", help="the input's encoding, if it is not UTF-8")
    parser.add_argument("--out", type=Path, help="the output file, or a directory for brat (default: standard output)")
    parser.add_argument(
        "--to", choices=_OUTPUT_FORMATS, help="the output format (default: by --out's suffix, or jsonl)"
    )
    options = parser.parse_intermixed_args(argv)

    if options.text and (options.paths or options.format or options.encoding):
        parser.error("--text cannot be combined with a PATH, --from or --encoding")
    if not (options.paths or options.text):
        if sys.stdin.isatty():
            parser.error("pass a PATH, - or --text")
        options.paths = ["-"]
    options.to = options.to or _FORMAT_BY_SUFFIX.get(options.out.suffix.lower() if options.out else "")
    if options.to is None:
        parser.error(f"the suffix of --out {options.out} is not .jsonl, .csv or .html. Change it, or set --to")
    if options.to in ("brat", "html") and (options.top_k or options.negatives):
        parser.error(f"--top-k and --negatives apply to jsonl and csv output, not to {options.to}")
    if options.to == "brat" and (options.out is None or (options.out.exists() and any(options.out.iterdir()))):
        parser.error("--to brat needs a new or empty directory as --out")
    return options


def _parse_type_mapping(text: str) -> dict[str, list[str]]:
    types: dict[str, list[str]] = {}
    for item in text.split(","):
        finder_type, separator, model_type = item.partition("=")
        if not separator:
            raise argparse.ArgumentTypeError(f"{item!r} is not FOUND=TRAINED, such as ORG=band")
        types.setdefault(finder_type.strip(), []).append(model_type.strip())
    return types
