"""The Responses API. A response's id is `resp_` and its job's."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator

from search_o1.core.events import Submitted
from search_o1.core.job import Job
from search_o1.core.ledger import Entry
from search_o1.gateway.access import Reader
from search_o1.gateway.desk import Desk, FrontDesk
from search_o1.gateway.jobs import IdempotencyKey, get_trace
from search_o1.gateway.openai import replies
from search_o1.gateway.openai.asking import Asker, Format, Message, Words, job_request
from search_o1.gateway.openai.transcript import Json, Transcript
from search_o1.gateway.problems import Problem
from search_o1.store import database
from search_o1.store.keys import Caller

router = APIRouter(prefix="/responses")

_ID = "resp_0b9c5e1e-6f0e-4c53-9d0a-7d1f3b6a2c44"
_CITATION = {"type": "url_citation", "url": "https://example.org", "title": "Warsaw", "start_index": 0, "end_index": 12}
_SEARCH = {"type": "web_search_call", "status": "completed", "action": {"type": "search", "query": "river in Warsaw"}}
_MESSAGE = {"type": "message", "content": [{"type": "output_text", "text": "The Vistula.", "annotations": [_CITATION]}]}
_RESPONSE = {
    "id": _ID,
    "object": "response",
    "model": "search-o1",
    "status": "completed",
    "output": [_SEARCH, _MESSAGE],
}
_EXAMPLE = replies.example(_RESPONSE, 'event: response.created\ndata: {"type":"response.created","sequence_number":0}')

ResponseId = Annotated[str, Path(examples=[_ID])]


def _as_messages(value: Any) -> Any:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


class TextOptions(BaseModel):
    format: Format | None = None


class Filters(BaseModel):
    allowed_domains: list[str] | None = None


class Tool(BaseModel):
    """Only `web_search`'s filters matter."""

    type: str = ""
    filters: Filters | None = None


class ResponseRequest(BaseModel):
    """Fields that are not listed are ignored."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"model": "search-o1", "input": "Which river runs through Warsaw?"}]}
    )

    model: str = "search-o1"
    input: Annotated[list[Message], BeforeValidator(_as_messages, json_schema_input_type=str | list[Message])]
    instructions: Words = ""
    previous_response_id: str | None = None
    conversation: None = None
    text: TextOptions | None = None
    tools: list[Tool] | None = None
    background: bool | None = None
    stream: bool | None = None

    @field_validator("conversation", mode="before")
    @classmethod
    def _is_absent(cls, value: object) -> None:
        if value is not None:
            raise ValueError("conversations are not kept. Use previous_response_id.")


@router.post("", responses=_EXAMPLE)
def create_response(body: ResponseRequest, key: IdempotencyKey, caller: Asker, desk: FrontDesk) -> Response:
    """Research the last message. A job that fails gives a response whose status is `failed`."""
    earlier = _turns_of(desk, caller, body.previous_response_id) if body.previous_response_id else []
    messages = [Message(role="system", content=body.instructions), *earlier, *body.input]
    domains = [domain for tool in body.tools or () if tool.filters for domain in tool.filters.allowed_domains or ()]
    request = job_request(body.model, messages, body.text.format if body.text else None, allow_domains=domains)
    job = desk.submit(caller, request, key)
    if body.stream:
        return replies.stream(_frames(desk, caller, job))
    return JSONResponse(_as_it_is(desk, job)) if body.background else replies.eventually(outcome(desk, caller, job))


@router.get("/{response_id}", responses=_EXAMPLE)
def get_response(
    response_id: ResponseId,
    caller: Reader,
    desk: FrontDesk,
    stream: bool = False,
    starting_after: Annotated[int, Query(description="With `stream`, the last sequence number that you saw.")] = -1,
) -> Response:
    job = desk.get(caller, _job_id(response_id))
    return replies.stream(_frames(desk, caller, job, starting_after)) if stream else JSONResponse(_as_it_is(desk, job))


@router.post("/{response_id}/cancel", responses=replies.example(_RESPONSE | {"status": "cancelled", "output": []}))
def cancel_response(response_id: ResponseId, caller: Asker, desk: FrontDesk) -> Json:
    """A response that has already ended stays as it is."""
    return _as_it_is(desk, desk.cancel(caller, _job_id(response_id)))


async def events(desk: Desk, caller: Caller, job: Job) -> AsyncIterator[Json]:
    """The whole stream. It waits out the database, as the job does, and its last event holds the response."""
    transcript, after = Transcript(job), 0
    while True:
        try:
            async for item in desk.follow(caller, job.id, after):
                if isinstance(item, Entry):
                    after = item.seq
                    for event in transcript.add(item.event()):
                        yield event
                elif isinstance(item, Job):
                    yield transcript.end(item)
            return
        except Problem as erased:
            yield transcript.end(job.model_copy(update={"status": "failed", "error": erased.detail}))
            return
        except database.UNAVAILABLE:
            await asyncio.sleep(1)


async def outcome(desk: Desk, caller: Caller, job: Job) -> Json:
    response: Json = [event async for event in events(desk, caller, job)][-1]["response"]
    return response


async def _frames(desk: Desk, caller: Caller, job: Job, after: int = -1) -> AsyncIterator[bytes]:
    async for event in events(desk, caller, job):
        if event["sequence_number"] > after:
            yield replies.frame(event, event["type"])


def _as_it_is(desk: Desk, job: Job) -> Json:
    transcript = Transcript(job)
    for entry in get_trace(job, desk.db).events:
        transcript.add(entry.event())
    return transcript.response(job)


def _turns_of(desk: Desk, caller: Caller, response_id: str) -> list[Message]:
    """An earlier response's conversation. As with OpenAI, its instructions do not carry over."""
    job = desk.get(caller, _job_id(response_id))
    if job.status != "succeeded":
        raise Problem(400, f"previous_response_id: that response has no answer; its job is {job.status}.")
    submitted = get_trace(job, desk.db).events[0].event()
    assert isinstance(submitted, Submitted)
    reply = job.text if submitted.request.answer_schema is None else job.answer
    turns = [Message(role=turn.role, content=turn.text) for turn in submitted.request.context if turn.role != "system"]
    return [*turns, Message(role="user", content=job.question), Message(role="assistant", content=reply or "")]


def _job_id(response_id: str) -> UUID:
    try:
        return UUID(response_id.removeprefix("resp_"))
    except ValueError:
        raise Problem(404, f"There is no response {response_id[:100]!r}.") from None
