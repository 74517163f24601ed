"""An HTTP server for a trained model. It needs the `serve` extra."""

from typing import TYPE_CHECKING

from relzoo.errors import import_extra

if TYPE_CHECKING:
    from fastapi import FastAPI

    from relzoo.predictor import Predictor

DEFAULT_MAX_BATCH_SIZE = 256
DEFAULT_MAX_BODY_SIZE = 1_000_000


def create_app(
    predictor: "Predictor", max_batch_size: int = DEFAULT_MAX_BATCH_SIZE, max_body_size: int = DEFAULT_MAX_BODY_SIZE
) -> "FastAPI":
    """Create the ASGI application that `relzoo serve` runs.

    Args:
        predictor: The model. The application calls it from one thread.
        max_batch_size: Pending `/predict` requests are combined up to this many inputs. 1 disables batching.
        max_body_size: A request with more bytes gets status 413.
    """
    import_extra("fastapi", "serve")
    from relzoo.integrations.server.routes import build_app

    return build_app(predictor, max_batch_size, max_body_size)
