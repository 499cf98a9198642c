"""The client of one search provider."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import monotonic
from typing import Any

import aiohttp
from redis.asyncio import Redis

from search_o1.core.domains import permits
from search_o1.core.sources import Hit
from search_o1.core.steps import Search
from search_o1.core.text import clean
from search_o1.errors import Outage, Refusal, UserError
from search_o1.http import user_agent
from search_o1.searcher.pace import Pace
from search_o1.searcher.providers import Json, MaybeBlocked, Provider
from search_o1.searcher.query import Query, phrase
from search_o1.searcher.replies import Closed, brave_limits, decode, read_hits
from search_o1.settings import PREFIX, Settings

TIMEOUT = 15.0
DDGS_TIMEOUT = 40.0
"""It tries several engines in turn."""
MAX_REPLY_BYTES = 4_000_000
REST = 300.0
"""Seconds that a closed provider is left alone. Kept in the process, so a restart with a new key works at once."""
CONTROL = Search("how long to boil an egg", block_domains=("wikipedia.org", "wikidata.org", "grokipedia.com"))
"""Has hits wherever search works. Encyclopedia engines are never blocked, so theirs prove nothing."""


class Client:
    def __init__(
        self,
        provider: Provider,
        http: aiohttp.ClientSession,
        redis: Redis | None,
        settings: Settings,
        ddgs: Callable[[], Any] | None,
    ) -> None:
        self.name = name = provider.name
        for need in provider.needs:
            if getattr(settings, f"{name}_{need}") is None:
                raise UserError(f"Set {PREFIX}{name.upper()}_{need.upper()} to search with {name}.")
        self.base: str = getattr(settings, f"{name}_url", "").rstrip("/")
        self.advice = provider.advice or f"Check {PREFIX}{name.upper()}_API_KEY and the account's credit"
        self._headers = {"User-Agent": user_agent(settings.contact), "Accept": "application/json"}
        if key := getattr(settings, f"{name}_api_key", None):
            scheme = "Bearer " if provider.key_header == "Authorization" else ""
            self._headers[provider.key_header] = scheme + key.get_secret_value()
        self._provider, self._http, self._settings, self._ddgs = provider, http, settings, ddgs
        self._pace = Pace(redis, name, settings.search_rates.get(name, provider.rate))
        self._seats = asyncio.Semaphore(provider.concurrency)
        # Threads of its own, as the loop's few also look up host names. They start on first use.
        self._threads = ThreadPoolExecutor(provider.concurrency, name)
        self._closed_until, self._closed_cause = 0.0, ""

    def covers(self, step: Search) -> bool:
        """False if the job's lists rule out all that this provider could find."""
        only = {"wikipedia": self.base, "retriever": "retriever:"}.get(self.name)
        return only is None or permits(only, step.allow_domains, step.block_domains)

    async def search(self, step: Search) -> tuple[Hit, ...]:
        """Raises `Outage` or `Refusal`, with a cause that is safe to show."""
        query = phrase(step, self._provider.dialect)
        if not query.text:
            return ()
        async with self._seats:
            self._check_open()
            await self._pace.turn()
            self._check_open()
            try:
                return await self._find(step, query)
            except TimeoutError:
                raise Outage("no reply in time") from None
            except Outage as error:
                if error.retry_after:
                    await self._pace.pause(error.retry_after)
                raise Outage(self._safe(error), error.retry_after) from None
            except Refusal as error:
                if isinstance(error, Closed):
                    self._closed_until, self._closed_cause = monotonic() + REST, self._safe(error)
                raise Refusal(self._safe(error)) from None

    async def _find(self, step: Search, query: Query) -> tuple[Hit, ...]:
        try:
            return await self._ask(step, query)
        except MaybeBlocked:
            await self._pace.turn()
            if await self._ask(CONTROL, Query(CONTROL.query, CONTROL.top_k)):
                return ()
            raise

    async def _ask(self, step: Search, query: Query) -> tuple[Hit, ...]:
        ask = self._ask_server if self._provider.route else self._ask_ddgs
        return read_hits(self._provider, await ask(self._provider.request(query)), self.base, step)

    def _check_open(self) -> None:
        if monotonic() < self._closed_until:
            raise Refusal(self._closed_cause)

    def _safe(self, error: Exception) -> str:
        # Redacted before it is cut, or half of a key could be left.
        cause = self._settings.redact(clean(str(error)))
        return " ".join(cause.split())[:300].rstrip(".")

    async def _ask_server(self, request: Json) -> Any:
        method, path = self._provider.route.split()
        # People give the whole endpoint as often as its base.
        url = self.base if self.base.endswith(path[path.rindex("/") :]) else self.base + path
        params, payload = (request, None) if method == "GET" else (None, request)
        body = bytearray()
        try:
            async with (
                asyncio.timeout(TIMEOUT),
                self._http.request(
                    method, url, params=params, json=payload, headers=self._headers, allow_redirects=False
                ) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise Outage(f"the reply is over {MAX_REPLY_BYTES:,} bytes")
        except aiohttp.ClientConnectorError as error:
            raise Outage(str(error)) from None
        except aiohttp.ClientError as error:
            # Not its message, which can hold the URL and so a password.
            raise Outage(f"the connection failed ({type(error).__name__})") from None
        if self.name == "brave" and self.name not in self._settings.search_rates:
            self._pace.rate = next(iter(brave_limits(response.headers, "Limit")), 0) or self._pace.rate
        return decode(self._provider, response.status, response.headers, bytes(body))

    async def _ask_ddgs(self, request: Json) -> list[Json]:
        async with asyncio.timeout(DDGS_TIMEOUT):
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._call_ddgs, request)

    def _call_ddgs(self, request: Json) -> list[Json]:
        from ddgs import DDGS  # Heavy, and most deployments never use it.

        try:
            return (self._ddgs or DDGS)().text(**request)
        except Exception as error:  # It scrapes, so it can fail in any way.
            if str(error) == "No results found.":
                return []
            raise Outage(f"{type(error).__name__}: {error}") from None
