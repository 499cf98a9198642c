"""Problem documents that OpenAI's clients can read."""

import json
from typing import Any

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from search_o1.gateway.problems import MEDIA_TYPE

PATHS = ("/v1/responses", "/v1/chat/", "/v1/models")


def error(status: int, message: str) -> dict[str, Any]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


class ErrorsForOpenAI:
    """Those clients show only `error.message`, and expect 400 for a bad field. RFC 9457 allows the extra member."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(PATHS):
            return await self._app(scope, receive, send)
        start: Message = {}

        async def translated(message: Message) -> None:
            if Headers(raw=message.get("headers", [])).get("content-type") == MEDIA_TYPE:
                return start.update(message)
            if start:
                problem = json.loads(message["body"])
                if problem["status"] == 422:
                    problem |= {"status": 400, "title": "Bad Request"}
                message["body"] = json.dumps(problem | error(problem["status"], problem["detail"])).encode()
                headers = [(name, value) for name, value in start["headers"] if name != b"content-length"]
                await send({**start, "status": problem["status"], "headers": headers})
            return await send(message)

        return await self._app(scope, receive, translated)
