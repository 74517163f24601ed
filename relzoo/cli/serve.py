"""`relzoo serve`."""

import argparse
import logging
import os

from relzoo.cli.predict import add_model_options, load_model
from relzoo.errors import import_extra
from relzoo.integrations.server import DEFAULT_MAX_BATCH_SIZE, DEFAULT_MAX_BODY_SIZE, create_app


def run_command(parser: argparse.ArgumentParser, argv: list[str]) -> None:
    # In bf16, a score would depend on the other requests in its batch.
    add_model_options(parser, default_precision="32")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="0 selects a free port (default: %(default)s)")
    parser.add_argument(
        "--max-batch-size",
        type=int,
        default=DEFAULT_MAX_BATCH_SIZE,
        metavar="N",
        help="combine pending requests up to this many inputs; 1 disables batching (default: %(default)s)",
    )
    parser.add_argument(
        "--max-body-size",
        type=int,
        default=DEFAULT_MAX_BODY_SIZE,
        metavar="BYTES",
        help="a larger request gets status 413 (default: %(default)s)",
    )
    options = parser.parse_args(argv)
    if not 0 <= options.port <= 65535:
        parser.error(f"--port must be in [0, 65535], got {options.port}")
    for name, value in (("--max-batch-size", options.max_batch_size), ("--max-body-size", options.max_body_size)):
        if value < 1:
            parser.error(f"{name} must be at least 1, got {value}")
    # oneDNN caches a kernel for each batch shape. With its default of 1,024 kernels, memory grows for a long time.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "32")
    uvicorn = import_extra("uvicorn", "serve")
    app = create_app(load_model(options), options.max_batch_size, options.max_body_size)
    logging.getLogger("relzoo.extraction").setLevel(logging.WARNING)  # it logs its counts after every call
    uvicorn.run(app, host=options.host, port=options.port, access_log=False)
