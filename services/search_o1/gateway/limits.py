"""Refusing a request before its body is read."""

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from search_o1.gateway.problems import Problem, respond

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

        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            return await respond(413, too_large)(scope, receive, send)
        return await self._app(scope, counted, send)
