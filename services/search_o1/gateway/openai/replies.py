"""Replies that take as long as a job does.

The `openai` package sends a request again after a timeout or a 5xx, with no idempotency key, which would research the
question three times. So once a job exists, every reply forbids a retry, and none stays silent for long.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from typing import Any

from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from pydantic_core import to_json

KEEP_ALIVE_SECONDS = 5
NO_RETRY = {"x-should-retry": "false"}

_HEADERS = NO_RETRY | {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


def example(value: object, stream: str | None = None) -> dict[int | str, dict[str, Any]]:
    streamed = {"text/event-stream": {"example": stream}} if stream else {}
    return {200: {"content": {"application/json": {"example": value}, **streamed}}}


def frame(data: object, event: str | None = None) -> bytes:
    return format_sse_event(data_str=to_json(data).decode(), event=event)


def stream(frames: AsyncIterator[bytes]) -> StreamingResponse:
    return StreamingResponse(_kept_alive(frames, KEEPALIVE_COMMENT), headers=_HEADERS, media_type="text/event-stream")


def eventually(document: Awaitable[object]) -> StreamingResponse:
    """The headers now, and spaces, which JSON allows, until the document is ready."""

    async def body() -> AsyncIterator[bytes]:
        yield to_json(await document)

    return StreamingResponse(_kept_alive(body(), b" "), headers=_HEADERS, media_type="application/json")


async def _kept_alive(pieces: AsyncIterator[bytes], filler: bytes) -> AsyncIterator[bytes]:
    while True:
        upcoming = asyncio.ensure_future(anext(pieces, None))
        try:
            while not (await asyncio.wait([upcoming], timeout=KEEP_ALIVE_SECONDS))[0]:
                yield filler
        finally:
            upcoming.cancel()
        if (piece := upcoming.result()) is None:
            return
        yield piece
