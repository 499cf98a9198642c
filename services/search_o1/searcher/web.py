"""Web search: the configured providers in failover order, behind a cache."""

from collections.abc import Callable
from functools import partial
from typing import Any

import aiohttp
from redis.asyncio import Redis

from search_o1.cache import Cache
from search_o1.core.events import Searched
from search_o1.core.sources import Hit
from search_o1.core.steps import Search
from search_o1.errors import Outage, Refusal
from search_o1.searcher.client import Client
from search_o1.searcher.providers import PROVIDERS
from search_o1.settings import ProviderName, Settings


def configured(settings: Settings) -> tuple[ProviderName, ...]:
    """The providers to use, in order."""
    changed = settings.model_dump(exclude_defaults=True)
    given = tuple(name for name in PROVIDERS if f"{name}_url" in changed or f"{name}_api_key" in changed)
    return settings.search or given or ("ddgs", "wikipedia")


class WebSearch:
    def __init__(
        self,
        http: aiohttp.ClientSession,
        redis: Redis | None,
        settings: Settings,
        ddgs: Callable[[], Any] | None = None,
    ) -> None:
        """Raises `UserError` if a provider lacks its URL or key. `ddgs` stands in for the library's DDGS class."""
        self._clients = {name: Client(PROVIDERS[name], http, redis, settings, ddgs) for name in configured(settings)}
        self._cache = Cache(redis, "search-o1:hits", settings.search_cache_seconds, tuple[Hit, ...])

    async def search(self, step: Search) -> Searched:
        """The first provider's answer, even if it has no hits. If all fail: `Outage` if any may recover."""
        failures: list[tuple[Client, Outage | Refusal]] = []
        for client in self._clients.values():
            if not client.covers(step):
                failures.append((client, _RuledOut("the job's domain lists rule it out")))
                continue
            # Cached for each provider, so a fallback's hits are not served once the first choice is back.
            key = repr((client.name, client.base, step.query, step.top_k, step.allow_domains, step.block_domains))
            try:
                hits, cached = await self._cache.get(key, partial(client.search, step))
            except (Outage, Refusal) as error:
                failures.append((client, error))
            else:
                failovers = tuple(f"{failed.name}: {error}" for failed, error in failures)
                return Searched(step.query, client.name, hits, cached, failovers)
        message = "No search provider answered. " + " ".join(_explain(*failure) for failure in failures)
        if waits := [error.retry_after or 0 for _, error in failures if isinstance(error, Outage)]:
            raise Outage(message, min(waits) or None)
        raise Refusal(message)

    async def probe(self, name: ProviderName, query: str = "Marie Curie") -> tuple[Hit, ...]:
        """One real search on one provider, with no cache or failover. Its error says what to do."""
        client = self._clients[name]
        try:
            return await client.search(Search(query, top_k=3))
        except (Outage, Refusal) as error:
            error.args = (_explain(client, error),)
            raise


class _RuledOut(Refusal):
    pass


def _explain(client: Client, error: Outage | Refusal) -> str:
    if isinstance(error, _RuledOut):
        advice = "Change the lists, or add a provider to SEARCH_O1_SEARCH"
    elif isinstance(error, Outage) and error.retry_after:
        advice = "Try again later, or lower its rate in SEARCH_O1_SEARCH_RATES"
    elif isinstance(error, Outage) and client.name != "ddgs":
        advice = f"Check that it is up and can be reached at SEARCH_O1_{client.name.upper()}_URL"
    else:
        advice = client.advice
    return f"{client.name}: {error}. {advice}."
