"""Every error leaves as an RFC 9457 problem document."""

import logging
import math
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from search_o1.core.text import clean
from search_o1.store.database import UNAVAILABLE
from search_o1.store.submissions import KeyReused, OverLimit

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
MAX_FIELD_ERRORS = 10
DATABASE_DOWN = "The database is unavailable. Try again shortly.", {"Retry-After": "2"}


class Problem(HTTPException):
    """Raise `Problem(status, detail)` to answer with a problem document."""


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


_CONTENT = {MEDIA_TYPE: {"schema": ProblemDocument.model_json_schema()}}
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request was refused.", "content": _CONTENT},
    503: {"description": "The database is unavailable. Try again.", "content": _CONTENT},
}


def respond(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    document = ProblemDocument(title=HTTPStatus(status).phrase, status=status, detail=clean(detail))
    return JSONResponse(document.model_dump(), status, headers, MEDIA_TYPE)


def _describe(error: Mapping[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"body: not valid JSON ({error['ctx']['error']})"
    if error["loc"] == ("body",) and isinstance(error["input"], bytes):
        return "body: send JSON, with the header Content-Type: application/json"
    field = ".".join(str(part) for part in error["loc"][1:]) or error["loc"][0]
    return f"{field}: {error['msg'].removeprefix('Value error, ')}"


def install(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return respond(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return respond(422, "; ".join(map(_describe, error.errors()[:MAX_FIELD_ERRORS])))

    @app.exception_handler(KeyReused)
    async def reused(_: Request, error: KeyReused) -> JSONResponse:
        return respond(422, "Idempotency-Key: this key was first sent with another body.")

    @app.exception_handler(OverLimit)
    async def over_limit(_: Request, error: OverLimit) -> JSONResponse:
        return respond(429, error.detail, {"Retry-After": str(math.ceil(error.retry_after))})

    @app.exception_handler(Exception)
    async def broken(_: Request, error: Exception) -> JSONResponse:
        return respond(500, "The gateway failed. Its log has the details.")

    async def unavailable(_: Request, error: Exception) -> JSONResponse:
        log.warning("The database is unavailable: %s", error)
        return respond(503, *DATABASE_DOWN)

    for kind in UNAVAILABLE:
        app.add_exception_handler(kind, unavailable)
