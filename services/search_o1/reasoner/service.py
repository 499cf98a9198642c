"""The `reason` queue."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from uuid import UUID

from pydantic_core import to_json
from redis import RedisError
from redis.asyncio import Redis
from sqlalchemy import Engine

from search_o1 import http
from search_o1.core import guidance, prompts
from search_o1.core.events import Reasoned, Started
from search_o1.core.markers import trained_markers
from search_o1.core.parsing import Lookout
from search_o1.core.steps import Begin, Reason
from search_o1.llm import ModelServer
from search_o1.settings import Settings
from search_o1.store.steps import Claim
from search_o1.worker import broker
from search_o1.worker.runner import Handler

RELAY_SECONDS = 0.15


@asynccontextmanager
async def service(settings: Settings, db: Engine) -> AsyncIterator[Handler]:
    async with http.session() as session, broker.connect_async(settings.require("redis_url")) as redis:
        reasoner, reader = ModelServer(session, settings), ModelServer(session, settings, "reader")

        async def handle(step: Begin | Reason, claim: Claim) -> Started | Reasoned:
            if isinstance(step, Begin):
                return await begin(settings, reasoner, reader, step.model)
            lookout, unsent = Lookout(step.markers), list[str]()

            def on_text(piece: str) -> bool:
                unsent.append(piece)
                return lookout(piece)

            relay = asyncio.create_task(_relay(redis, claim.tip.job, unsent)) if claim.interactive else None
            try:
                completion = await reasoner.generate(step, affinity=claim.tip.job.int, on_text=on_text)
                return Reasoned(completion, step.messages_hash)
            finally:
                if relay:
                    relay.cancel()

        yield handle


async def begin(settings: Settings, reasoner: ModelServer, reader: ModelServer, name: str | None = None) -> Started:
    """Fix the models and settings that a job will run with."""
    model = await reasoner.describe(name)
    markers = trained_markers(model.name) if settings.markers == "auto" else settings.markers
    return Started(
        model,
        await reader.describe() if settings.reader_model or settings.reader_model_url else model,
        datetime.now(UTC).date(),
        guidance.wanted(settings.guidance, model),
        markers,
        settings.reader_thinking,
        http.VERSION,
        prompts.VERSION,
    )


async def _relay(redis: Redis, job: UUID, unsent: list[str]) -> None:
    """Show watchers the reasoning as it is written. The committed event replaces it, so none of it has to arrive."""
    with suppress(RedisError):
        while True:
            await asyncio.sleep(RELAY_SECONDS)
            text, unsent[:] = "".join(unsent), []
            if text:
                await redis.publish(broker.NEWS, to_json(broker.News(job, text=text)))
