"""Chat Completions: the same response, retold. A completion's id is `chatcmpl-` and its job's."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Literal
from uuid import uuid4

from fastapi import APIRouter, Header, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict

from search_o1.core.text import clean
from search_o1.gateway.desk import FrontDesk
from search_o1.gateway.jobs import IdempotencyKey
from search_o1.gateway.openai import chores, replies, responses
from search_o1.gateway.openai.asking import Asker, Format, Message, job_request
from search_o1.gateway.openai.errors import error
from search_o1.gateway.openai.transcript import Json
from search_o1.gateway.problems import Problem

SILENT_SECONDS = 50
"""How long a plain reply holds its status back, to report a failure by it. Many proxies give up at 60."""

router = APIRouter(prefix="/chat")

_CHOICE = {"index": 0, "message": {"role": "assistant", "content": "The Vistula."}, "finish_reason": "stop"}
_EXAMPLE = replies.example(
    {"id": "chatcmpl-0b9c5e1e-6f0e-4c53-9d0a-7d1f3b6a2c44", "object": "chat.completion", "choices": [_CHOICE]},
    'data: {"choices":[{"index":0,"delta":{"content":"The Vistula."}}]}\n\ndata: [DONE]',
)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Fields that are not listed are ignored."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "search-o1", "messages": [{"role": "user", "content": "Which river is Warsaw on?"}]}]
        }
    )

    model: str = "search-o1"
    messages: list[Message]
    response_format: Format | None = None
    n: Literal[1] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None


@router.post("/completions", responses=_EXAMPLE)
async def create_chat_completion(
    body: ChatRequest,
    key: IdempotencyKey,
    caller: Asker,
    desk: FrontDesk,
    x_stainless_read_timeout: Annotated[float, Header(ge=0, include_in_schema=False)] = 600,
) -> Response:
    """Research the last message, with the earlier ones as context. Open WebUI's title and tag requests start no job."""
    if not body.stream and body.messages and (content := chores.reply(body.messages[-1].content)):
        head = {"id": f"chatcmpl-{uuid4()}", "created": int(time.time()), "model": clean(body.model)}
        return JSONResponse(_completion(head, content=content))
    job = await run_in_threadpool(
        lambda: desk.submit(caller, job_request(body.model, body.messages, body.response_format), key)
    )
    head = {"id": f"chatcmpl-{job.id}", "created": int(job.created_at.timestamp()), "model": body.model}
    if body.stream:
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        return replies.stream(_chunks(head, responses.events(desk, caller, job), with_usage))

    async def completion() -> Json:
        return _retold(head, await ending)

    ending = asyncio.create_task(responses.outcome(desk, caller, job))
    await asyncio.wait([ending], timeout=min(SILENT_SECONDS, x_stainless_read_timeout / 2))
    if ending.done() and (failure := _failure(ending.result())):
        raise Problem(*failure, replies.NO_RETRY)
    return replies.eventually(completion())


def _retold(head: Json, response: Json) -> Json:
    if failure := _failure(response):
        return _completion(head, content=None, refusal=failure[1]) | error(*failure)
    reasoning = "".join(map(_reasoning, response["output"]))
    return _completion(head, **_said(response), reasoning_content=reasoning) | _totals(response)


def _completion(head: Json, **message: object) -> Json:
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": "stop"}
    return head | {"object": "chat.completion", "choices": [choice]}


async def _chunks(head: Json, events: AsyncIterator[Json], with_usage: bool) -> AsyncIterator[bytes]:
    head = head | {"object": "chat.completion.chunk"}

    def chunk(finish: str | None = None, **delta: object) -> bytes:
        return replies.frame(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk(role="assistant")
    async for event in events:
        match event:
            case {"type": "response.output_item.added", "item": {"type": "web_search_call"} as item}:
                yield chunk(reasoning_content=_reasoning(item))
            case {"type": "response.output_item.done", "item": {"type": "reasoning"} as item}:
                yield chunk(reasoning_content=_reasoning(item))
    response = event["response"]
    if failure := _failure(response):
        yield replies.frame(error(*failure))
    else:
        yield chunk(**_said(response))
        yield chunk("stop")
        if with_usage:
            yield replies.frame(head | {"choices": []} | _totals(response))
    yield b"data: [DONE]\n\n"


def _failure(response: Json) -> tuple[int, str] | None:
    """The status and cause of a job that has no answer."""
    job = response["job"]
    return {"failed": (502, job["error"]), "cancelled": (409, f"Job {job['id']} was cancelled.")}.get(job["status"])


def _reasoning(item: Json) -> str:
    match item:
        case {"type": "reasoning", "content": [{"text": text}]}:
            return f"{text}\n\n"
        case {"action": {"query": query}}:
            return f"Searching: {query}\n\n"
    return ""


def _said(response: Json) -> Json:
    [part] = response["output"][-1]["content"]
    fields = ("url", "title", "start_index", "end_index")
    nested = [{"type": a["type"], "url_citation": {field: a[field] for field in fields}} for a in part["annotations"]]
    return {"content": part["text"], "annotations": nested}


def _totals(response: Json) -> Json:
    usage = response["usage"]
    counts = {
        "prompt_tokens": usage["input_tokens"],
        "completion_tokens": usage["output_tokens"],
        "total_tokens": usage["total_tokens"],
        "prompt_tokens_details": usage["input_tokens_details"],
        "completion_tokens_details": usage["output_tokens_details"],
    }
    return {"usage": counts, "job": response["job"]}
