"""The model server as the workers see it: its settings, its replicas and the models that it offers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import aiohttp
from yarl import URL

from search_o1.core.models import Completion, Model
from search_o1.core.steps import Generate
from search_o1.errors import Outage, Refusal, StepError, UserError
from search_o1.llm.backends import Offer, detect
from search_o1.llm.connection import Connection, Json, Rejected
from search_o1.llm.served import Served
from search_o1.settings import PREFIX, Settings

T = TypeVar("T")

FRESH_SECONDS = 1.0
"""How long a listing is trusted. A server can be restarted with another model between two jobs."""
HOSTED_FRESH_SECONDS = 60.0
"""A hosted API's listing is long, and may count against a rate limit."""
REST_SECONDS = 5.0
"""How long a replica that was down goes to the back of the line."""


@dataclass
class _Lookup:
    task: asyncio.Task[Served]
    expires: float = float("inf")


class ModelServer:
    def __init__(
        self, http: aiohttp.ClientSession, settings: Settings, role: Literal["reasoner", "reader"] = "reasoner"
    ) -> None:
        reader = role == "reader"
        urls = (reader and settings.reader_model_url) or settings.model_url
        if not urls:
            raise UserError(f"Set {PREFIX}MODEL_URL to a model server, such as http://127.0.0.1:8000/v1.")
        # The reasoner's key and facts belong to the reasoner's server.
        shared = _origins(urls) <= _origins(settings.model_url)
        secret = (reader and settings.reader_model_api_key) or (settings.model_api_key if shared else None)
        key = secret.get_secret_value() if secret else None
        setting = "READER_MODEL" if reader and settings.reader_model_url else "MODEL"
        self._replicas = [Connection(http, url, key, settings.redact, setting) for url in urls]
        self._name = (reader and settings.reader_model) or (settings.model if shared else None)
        self._name_setting = PREFIX + ("READER_MODEL" if reader and settings.reader_model else setting)
        self._preferred = settings.model
        self._backend = settings.model_backend if shared else "auto"
        self._context = settings.model_context if shared else None
        self._served: dict[str, Served] = {}
        self._lookups: dict[str | None, _Lookup] = {}
        self._resting: dict[Connection, float] = {}

    async def describe(self, name: str | None = None) -> Model:
        """The named model, or else the one in the settings, or else the server's only one."""
        return (await self._look_up(name or self._name)).model

    async def generate(
        self, step: Generate, *, affinity: int = 0, on_text: Callable[[str], bool] | None = None
    ) -> Completion:
        """One generation. `on_text` sees each new piece, and hangs up by returning True."""
        served = self._served.get(step.model) or await self._look_up(step.model)
        began = False

        def watch(piece: str) -> bool:
            nonlocal began
            began = True
            return on_text is not None and on_text(piece)

        try:
            return await self._on_a_replica(affinity, lambda s: served.generate(s, step, watch), lambda: not began)
        except StepError:
            # It may be restarting, and come back with another model, context size or template.
            if served.model.backend != "chat":
                self._served.pop(served.model.name, None)
                self._lookups = {name: look for name, look in self._lookups.items() if not look.task.done()}
            raise

    async def _look_up(self, name: str | None) -> Served:
        lookup = self._lookups.get(name)
        if lookup is None or lookup.expires <= time.monotonic():
            task = asyncio.create_task(self._on_a_replica(0, lambda server: self._load(server, name)))
            lookup = self._lookups[name] = _Lookup(task)
            task.add_done_callback(lambda _: self._settle(name))
        return await asyncio.shield(lookup.task)  # one cancelled job must not fail those that wait with it

    def _settle(self, name: str | None) -> None:
        if (lookup := self._lookups.get(name)) is None or not lookup.task.done():
            return
        if lookup.task.cancelled() or lookup.task.exception():
            del self._lookups[name]
        else:
            hosted = lookup.task.result().model.backend == "chat"
            lookup.expires = time.monotonic() + (HOSTED_FRESH_SECONDS if hosted else FRESH_SECONDS)

    async def _load(self, server: Connection, name: str | None) -> Served:
        listing = await _listing(server, required=name is None)
        if listing is not None and self._backend != "chat":
            # llama.cpp answers to any name, so a job must not go on with the template of a model that has gone.
            self._served = {known: served for known, served in self._served.items() if known in listing}
        entry = self._choose(server, listing, name)
        offer = Offer(
            backend=await detect(server, entry) if self._backend == "auto" else self._backend,
            name=entry["id"],
            source=entry.get("root") or "",
            context=entry.get("max_model_len") or entry.get("context_length") or entry.get("context_window"),
            parameters=(entry.get("meta") or {}).get("n_params"),
            # vLLM, SGLang and llama.cpp give the time of the request as `created`; Ollama gives that of the import.
            version=entry.get("meta") if "max_model_len" in entry or "meta" in entry else entry.get("created"),
        )
        served = self._served.get(offer.name)
        if served is None or served.offer != offer:
            served = self._served[offer.name] = await Served.load(server, offer, self._context)
        return served

    def _choose(self, server: Connection, listing: dict[str, Json] | None, name: str | None) -> Json:
        offered = listing or {}
        wanted = name or (next(iter(offered)) if len(offered) == 1 else self._preferred)
        if entry := offered.get(wanted or "") or offered.get(f"{wanted}:latest"):
            return entry
        if name and (listing is None or self._backend == "chat"):  # hosted APIs take aliases that they do not list
            return {"id": name}
        names = ", ".join(list(offered)[:20]) + (", ..." if len(offered) > 20 else "")
        problem = f"has no model named {name!r}" if name else "does not have exactly one model"
        raise Refusal(f"{server.name} {problem}. It offers: {names or 'none'}. Set {self._name_setting} to one.")

    async def _on_a_replica(
        self, affinity: int, call: Callable[[Connection], Awaitable[T]], may_move: Callable[[], bool] = lambda: True
    ) -> T:
        """A job stays on one replica, which holds its prefix cache, for as long as that one answers."""
        first, now = affinity % len(self._replicas), time.monotonic()
        line = sorted(self._replicas[first:] + self._replicas[:first], key=lambda s: self._resting.get(s, 0) > now)
        for server in line[:-1]:
            try:
                return await call(server)
            except Outage:
                self._resting[server] = time.monotonic() + REST_SECONDS
                if not may_move():
                    raise
        return await call(line[-1])


def _origins(urls: tuple[str, ...]) -> set[URL]:
    return {URL(url).origin() for url in urls}


async def _listing(server: Connection, required: bool) -> dict[str, Json] | None:
    """The models on offer by name, or None from an API that does not list them."""
    try:
        reply: Any = await server.call("models")
    except Rejected:
        if required:
            raise
        return None
    entries = reply.get("data") if isinstance(reply, dict) else reply
    return {entry["id"]: entry for entry in entries or () if isinstance(entry, dict) and "id" in entry}
