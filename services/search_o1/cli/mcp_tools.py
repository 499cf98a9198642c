"""The MCP server. Its docstrings are what a calling model reads."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any
from uuid import UUID

from anyio import CancelScope, get_cancelled_exc_class, to_thread
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from search_o1.cli.trace import _describe
from search_o1.client import Client
from search_o1.core.events import Asked, Found, Retried
from search_o1.core.request import Method, Task
from search_o1.core.text import shorten
from search_o1.errors import UserError
from search_o1.http import VERSION

LINE_CHARS = 600
PAGE_CHARS = 20_000

server: MCPServer[Any] = MCPServer("search-o1", version=VERSION, log_level="WARNING")


class Source(BaseModel):
    url: str
    title: str
    quote: str


class Answer(BaseModel):
    id: UUID
    answer: str
    text: str
    grounded: bool
    citations: list[Source]
    notes: list[str]


@server.tool(annotations=ToolAnnotations(destructive_hint=False, open_world_hint=True))
async def ask(
    question: Annotated[str, Field(description="Complete in itself: the researcher sees nothing else.")],
    context: Context[Any, Any],
    collection: Annotated[str | None, Field(description="Search these indexed documents, and not the web.")] = None,
    task: Task = "qa",
    method: Annotated[Method, Field(description="The others are baselines, for comparison.")] = "search-o1",
) -> Answer:
    """Research a question by reasoning and searching in turn. This can take minutes.

    Gives a short answer, the full reply and exact quotes from the pages read. If `grounded` is false, no page backs it.
    """
    with _client() as client:
        job = await to_thread.run_sync(
            partial(client.submit, question, collection=collection, task=task, method=method)
        )
        try:
            await _report(client, job.id, context)
        except get_cancelled_exc_class():
            with CancelScope(shield=True), suppress(UserError):
                await to_thread.run_sync(client.cancel, job.id)
            raise
        job = await to_thread.run_sync(client.job, job.id)
    if job.status != "succeeded":
        raise ToolError(f"Job {job.id} has no answer. {job.error or 'It was cancelled.'}")
    return Answer.model_validate(job, from_attributes=True)


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False), structured_output=False)
def trace(
    job_id: Annotated[str, Field(description="The `id` that `ask` gave.")],
    event: Annotated[int | None, Field(description="Give this event alone, with its exact prompt or pages.")] = None,
    offset: Annotated[int, Field(ge=0, description="Where to go on in a long result, in characters.")] = 0,
) -> str:
    """How a job reached its answer: a short line for each event, such as reasoning, a search or a finding."""
    with _client() as client:
        found = client.trace(job_id)
    if event is None:
        lines = [f"{e.seq} {e.kind}: {_line(*_describe(e.event(), False))}" for e in found.events]
        text = "\n".join([f"Job {found.job.id}: {found.job.status}", *lines])
    elif 1 <= event <= len(found.events):
        text = "\n".join(filter(None, _describe(found.events[event - 1].event(), True)))
    else:
        raise ToolError(f"This trace has events 1 to {len(found.events)}.")
    end = offset + PAGE_CHARS
    return text[offset:end] + f"\n[Cut at {end} of {len(text)} characters. Go on with offset={end}.]" * (
        end < len(text)
    )


async def _report(client: Client, job: UUID, context: Context[Any, Any]) -> None:
    entries = client.follow(job)
    while entry := await to_thread.run_sync(next, entries, None, abandon_on_cancel=True):
        match entry.event():
            case Asked(search, query):
                await context.report_progress(entry.seq, message=f"Search {search}: {query}")
            case Found(finding=finding):
                await context.report_progress(entry.seq, message=f"Found: {_line(finding)}")
            case Retried(cause=cause):
                await context.report_progress(entry.seq, message=f"Waiting: {cause}")


@contextmanager
def _client() -> Iterator[Client]:
    """One for each call, because a host may start this server long before the gateway."""
    try:
        with Client() as client:
            yield client
    except UserError as error:
        raise ToolError(str(error)) from None


def _line(*parts: str) -> str:
    return shorten(" ".join(" | ".join(filter(None, parts)).split()), LINE_CHARS)
