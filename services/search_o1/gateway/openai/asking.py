"""From a conversation to a job."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from fastapi import Depends
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from search_o1.core.request import JobRequest
from search_o1.core.text import clean, shorten
from search_o1.gateway.access import Submitter
from search_o1.gateway.openai import models
from search_o1.gateway.problems import Problem
from search_o1.store.keys import Caller

HISTORY_CHARS = 24_000
HISTORY_TURNS = 100


def _words(content: Any) -> Any:
    if isinstance(content, list):
        content = "\n".join(map(_part, content))
    return clean(content).strip() if isinstance(content, str) else "" if content is None else content


def _part(part: Any) -> str:
    match part:
        case {"text": str(text)} | {"refusal": str(text)}:
            return text
        case {"type": str(kind)} if "text" not in kind:
            raise ValueError(f"search-o1 reads text only, not {clean(kind[:40])}. Put files in a collection.")
    raise ValueError("each part needs a `type` and a `text`")


Words = Annotated[str, BeforeValidator(_words, json_schema_input_type=str | list[dict[str, Any]] | None)]


class Message(BaseModel):
    """Other items of a history, such as reasoning and tool calls, have no role or a tool's, and are passed over."""

    type: str | None = None
    role: Literal["system", "developer", "user", "assistant", "tool", "function"] | None = None
    content: Words = ""

    @model_validator(mode="after")
    def _can_be_honoured(self) -> Self:
        if self.type == "item_reference":
            raise ValueError("an item reference cannot be looked up. Use previous_response_id.")
        if self.role is None and self.type in (None, "message"):
            raise ValueError("a message needs a role")
        return self


class Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"] = "text"
    schema_: dict[str, Any] | None = Field(None, alias="schema")

    @model_validator(mode="before")
    @classmethod
    def _unnest(cls, value: Any) -> Any:
        match value:
            case {"json_schema": {"schema": schema}}:  # where Chat Completions keeps it
                return value | {"schema": schema}
        return value

    def answer_schema(self) -> dict[str, Any] | None:
        if self.type == "json_schema" and self.schema_ is None:
            raise Problem(400, "The format json_schema needs a schema.")
        return {"text": None, "json_object": {"type": "object"}, "json_schema": self.schema_}[self.type]


def job_request(model: str, messages: Sequence[Message], form: Format | None, **options: Any) -> JobRequest:
    """The last message is the question. Instructions and the latest turns before it are its context."""
    talk = [message for message in messages if message.role in ("user", "assistant")]
    if not talk or talk[-1].role != "user" or not talk[-1].content:
        raise Problem(400, "The last message must be the user's, and hold a question.")
    rules = "\n\n".join(m.content for m in messages if m.role in ("system", "developer") and m.content)
    context = [{"role": "system", "text": rules}] * bool(rules) + _latest(talk[:-1])
    if form and (schema := form.answer_schema()) is not None:
        options["answer_schema"] = schema
    try:
        return JobRequest.model_validate(
            {"question": talk[-1].content, "context": context, **models.choice(model), **options}
        )
    except ValidationError as error:
        raise RequestValidationError([{**fault, "loc": ("job", *fault["loc"])} for fault in error.errors()]) from None


def _latest(talk: Sequence[Message]) -> list[dict[str, Any]]:
    """Chat clients send the whole history every time, and a long chat must not stop working."""
    kept, room = [], HISTORY_CHARS
    for message in reversed(talk[-HISTORY_TURNS:]):
        if message.content and room > 100:
            kept.append({"role": message.role, "text": shorten(message.content, room)})
            room -= len(message.content)
    return kept[::-1]


async def _asker(caller: Submitter) -> Caller:
    """These calls start or stop a job and also show its reasoning."""
    if "read" not in caller.scopes:
        raise Problem(403, "This key lacks the read scope.")
    return caller


Asker = Annotated[Caller, Depends(_asker)]
