"""The server's routes and error responses."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from relzoo.errors import DataError, OptionError, RelzooError
from relzoo.extraction.documents import convert_to_documents
from relzoo.inference.inputs import convert_inputs
from relzoo.integrations.server import schemas
from relzoo.integrations.server.batching import DynamicBatcher
from relzoo.predictor import Predictor

_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'"
}
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    413: {"description": "The body exceeds the server's size limit."},
    422: {"description": "An input or an option is invalid.", "model": schemas.ErrorResponse},
}


def build_app(predictor: Predictor, max_batch_size: int, max_body_size: int) -> FastAPI:
    """Implement `create_app`."""
    app = FastAPI(title="relzoo", summary="Relation classification and extraction", version="1", redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=max_body_size)
    app.exception_handler(RelzooError)(_handle_relzoo_error)
    app.exception_handler(RequestValidationError)(_handle_validation_error)
    schema = predictor.featurizer.schema
    executor = ThreadPoolExecutor(1, "relzoo-model")  # parsers are not thread-safe
    batcher = DynamicBatcher(predictor.predict, executor, max_batch_size)

    @app.post("/predict", response_model=schemas.PredictResponse, responses=_ERROR_RESPONSES)
    async def predict(request: schemas.PredictRequest) -> Response:
        """Predict the relation between the marked entities of each input."""
        examples = list(convert_inputs(request.inputs, schema))
        predictions = await batcher.submit_inputs(examples, request.top_k, request.threshold)
        return _make_response({"predictions": [prediction.to_record() for prediction in predictions]})

    @app.post("/extract", response_model=schemas.ExtractResponse, responses=_ERROR_RESPONSES)
    async def extract(request: schemas.ExtractRequest) -> Response:
        """Find the entities in each text, and the relations between them."""
        documents = list(convert_to_documents(request.inputs))
        options = request.model_dump(exclude={"inputs"})
        relations = await asyncio.wrap_future(executor.submit(predictor.extract, documents, **options))
        return _make_response({"relations": [relation.to_record() for relation in relations]})

    @app.get("/health")
    async def get_health() -> schemas.HealthResponse:
        """Report that the model is loaded."""
        name = type(predictor.model).__name__
        return schemas.HealthResponse(status="ok", model=name, labels=schema.labels, negative=schema.negative)

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return FileResponse(Path(__file__).with_name("page.html"), headers=_PAGE_HEADERS)

    @app.get("/page.js", include_in_schema=False)
    async def get_script() -> Response:
        return FileResponse(Path(__file__).with_name("page.js"), media_type="text/javascript")

    return app


def _make_response(content: dict[str, Any], status_code: int = 200) -> Response:
    """The body is ASCII, so that an error message can quote an unpaired surrogate from the request."""
    return Response(json.dumps(content), status_code, media_type="application/json")


async def _handle_relzoo_error(_: Request, error: RelzooError) -> Response:
    return _make_response({"detail": str(error)}, 422 if isinstance(error, DataError | OptionError) else 500)


async def _handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):  # FastAPI parses only a body that is declared as JSON
        return _make_response({"detail": "the request needs the header Content-Type: application/json"}, 422)
    messages = (f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:10])
    return _make_response({"detail": "; ".join(messages)}, 422)
