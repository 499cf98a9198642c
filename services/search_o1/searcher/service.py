"""The `search` queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import zip_longest

from sqlalchemy import Engine

from search_o1 import http
from search_o1.core.events import Searched
from search_o1.core.steps import Search
from search_o1.errors import Outage, Refusal
from search_o1.searcher.web import WebSearch
from search_o1.settings import Settings
from search_o1.store import collections, database
from search_o1.store.steps import Claim
from search_o1.worker import broker
from search_o1.worker.runner import Handler


@asynccontextmanager
async def service(settings: Settings, db: Engine) -> AsyncIterator[Handler]:
    async with http.session() as session, broker.connect_async(settings.require("redis_url")) as redis:
        web = WebSearch(session, redis, settings)

        async def handle(step: Search, claim: Claim) -> Searched:
            if step.collection is None:
                return await web.search(step)
            try:
                own = await asyncio.to_thread(
                    collections.search, db, claim.tenant, step.collection, step.query, step.top_k
                )
            except database.UNAVAILABLE:
                raise Outage("The database is unavailable.") from None
            if not step.web:
                return Searched(step.query, "collection", own)
            try:
                public = await web.search(step)
            except (Outage, Refusal) as error:
                if not own:
                    raise
                return Searched(step.query, "collection", own, failovers=(f"web: {error}",))
            hits = [hit for pair in zip_longest(own, public.hits) for hit in pair if hit]
            return replace(public, provider=f"collection+{public.provider}", hits=tuple(hits[: step.top_k]))

        yield handle
