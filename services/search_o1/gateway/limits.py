"""Refusing a request before its body is read."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from search_o1.gateway import access
from search_o1.gateway.problems import DATABASE_DOWN, Problem, respond
from search_o1.store.database import UNAVAILABLE

MAX_UNCHECKED_BYTES = 2**16
"""FastAPI parses a body before it looks at the key, so a larger one has its key checked here first."""
MAX_BODY_BYTES = 4 * 2**20
MAX_BATCH_BYTES = 64 * 2**20


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Uploads stream to disk under a limit of their own.
        if scope["type"] != "http" or (scope["method"] == "PUT" and scope["path"].startswith("/v1/collections/")):
            return await self._app(scope, receive, send)
        limit, received = MAX_BATCH_BYTES if scope["path"] == "/v1/batches" else MAX_BODY_BYTES, 0
        too_large = f"body: larger than the limit of {limit // 2**20} MiB."

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise Problem(413, too_large)
            return message

        request = Request(scope)
        declared = int(request.headers.get("content-length", 0))
        try:
            if declared > limit:
                raise Problem(413, too_large)
            if declared > MAX_UNCHECKED_BYTES or "transfer-encoding" in request.headers:
                await run_in_threadpool(access.identify, request.app.state.db, await access.bearer_of(request))
        except Problem as refusal:
            return await respond(refusal.status_code, refusal.detail, refusal.headers)(scope, receive, send)
        except UNAVAILABLE:
            return await respond(503, *DATABASE_DOWN)(scope, receive, send)
        return await self._app(scope, counted, send)
