"""`search-o1 doctor`. Each check returns what it saw, or raises an error that says what to do."""

import asyncio
import sys
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

import aiohttp
import click
from pydantic import ValidationError

from search_o1 import http
from search_o1.cli.database import opened
from search_o1.cli.output import inert, json_option, print_json
from search_o1.cli.serve import WORKERS
from search_o1.client import ApiError, Client
from search_o1.core import method
from search_o1.core.events import Reasoned
from search_o1.core.models import Message
from search_o1.core.parsing import Lookout
from search_o1.core.request import JobRequest, Limits
from search_o1.core.steps import Generate, Reason, Search
from search_o1.errors import StepError, UserError
from search_o1.llm import ModelServer
from search_o1.reasoner.service import begin
from search_o1.searcher.web import WebSearch, configured
from search_o1.settings import ProviderName, Settings
from search_o1.worker import broker

# The firm is invented, so no model knows the answer.
UNKNOWABLE = JobRequest(question="Who founded the Ostrevale Clock Company?", limits=Limits(tokens=2_048))


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


@click.command()
@json_option
def command(as_json: bool) -> None:
    """Check each part of the stack, and say how to fix what fails. Each provider gets one real search."""
    checks = asyncio.run(_report(Settings.attach(), as_json))
    if as_json:
        print_json(checks)
    sys.exit(not all(check.ok for check in checks))


async def _report(settings: Settings, quietly: bool) -> list[Check]:
    checks = []
    async with http.session() as session:
        async for check in _examine(settings, session):
            checks.append(check)
            if not quietly:
                mark = click.style("ok  ", fg="green") if check.ok else click.style("FAIL", fg="red", bold=True)
                click.echo(f"{mark} {check.name:<13} {check.detail}")
    return checks


async def _examine(settings: Settings, session: aiohttp.ClientSession) -> AsyncIterator[Check]:
    """A check that depends on a failed one is left out, so that each cause is told once."""

    async def run(name: str, check: Awaitable[str]) -> Check:
        try:
            ok, detail = True, await check
        except (UserError, StepError) as error:
            ok, detail = False, str(error)
        return Check(name, ok, " ".join(inert(settings.redact(detail)).split()))

    yield await run("database", asyncio.to_thread(_database, settings))
    yield (redis := await run("redis", asyncio.to_thread(_redis, settings)))
    yield await run("gateway", asyncio.to_thread(_gateway))
    for worker in WORKERS if redis.ok else ():
        yield await run(worker, asyncio.to_thread(_worker, settings, worker))
    for provider in configured(settings):
        yield await run(provider, _provider(settings, session, provider))
    yield (model := await run("model", _model(settings, session, "reasoner")))
    if settings.reader_model or settings.reader_model_url:
        yield await run("reader model", _model(settings, session, "reader"))
    if model.ok:
        yield await run("protocol", _protocol(settings, session))


def _database(settings: Settings) -> str:
    with opened(settings):
        return "It answers, and is up to date."


def _redis(settings: Settings) -> str:
    with _connected(settings) as queues:
        queues.redis.ping()
    return "It answers."


def _worker(settings: Settings, name: str) -> str:
    with _connected(settings) as queues:
        if not queues.is_served(WORKERS[name]):
            raise UserError(f"None is running. Start one with `search-o1 serve {name}`, or read its log.")
    return "Running."


@contextmanager
def _connected(settings: Settings) -> Iterator[broker.Broker]:
    try:
        yield broker.Broker(settings.require("redis_url"))
    except broker.UNAVAILABLE as error:
        raise UserError(f"Cannot use Redis ({error}). Start it, or check SEARCH_O1_REDIS_URL.") from None


def _gateway() -> str:
    with Client() as client:
        try:
            list(client.jobs(batch=uuid4()))
        except ApiError as error:
            advice = "Set SEARCH_O1_API_KEY to one from `search-o1 keys create`." * (error.status in (401, 403))
            raise UserError(f"{error} {advice}") from None
        except ValidationError:
            raise UserError(f"Something else answers at {client.url}. Set SEARCH_O1_URL to the gateway.") from None
        return f"{client.url} accepts the key."


async def _provider(settings: Settings, session: aiohttp.ClientSession, name: ProviderName) -> str:
    alone = WebSearch(session, None, settings.model_copy(update={"search": (name,)}))
    if not await alone.probe(name):
        raise UserError("A common query found nothing. Check its engines, or take it out of SEARCH_O1_SEARCH.")
    return "A search finds pages."


async def _model(settings: Settings, session: aiohttp.ClientSession, role: Literal["reasoner", "reader"]) -> str:
    server = ModelServer(session, settings, role)
    model = await server.describe()
    await server.generate(Generate(model.name, (Message("user", "Say hello."),), model.sampling, 16, thinking=False))
    return f"{model.name} on {model.backend}, with a context of {model.context_tokens:,} tokens."


async def _protocol(settings: Settings, session: aiohttp.ClientSession) -> str:
    """Run the method as far as its first search."""
    server = ModelServer(session, settings)
    started = await begin(settings, server, server)
    after, guided = method.advance(UNKNOWABLE, started), started.guided
    while isinstance(step := after.step, Reason):
        completion = await server.generate(step, on_text=Lookout(step.markers))
        after = method.advance(after.state, Reasoned(completion, step.messages_hash))
    if not isinstance(step, Search):
        advice = "Use a stronger model." if guided else "Set SEARCH_O1_GUIDANCE=on, and restart the reasoner."
        raise UserError(f"Asked what it cannot know, the model wrote no search. {advice}")
    return f"The model searched for “{step.query}”{', with guidance' * guided}."
