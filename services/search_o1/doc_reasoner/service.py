"""The `refine` queue."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy import Engine

from search_o1 import http
from search_o1.core.events import Refined
from search_o1.core.parsing import Lookout
from search_o1.core.steps import Refine
from search_o1.llm import ModelServer
from search_o1.settings import Settings
from search_o1.store.steps import Claim
from search_o1.worker.runner import Handler


@asynccontextmanager
async def service(settings: Settings, db: Engine) -> AsyncIterator[Handler]:
    async with http.session() as session:
        reader = ModelServer(session, settings, "reader")

        async def handle(step: Refine, claim: Claim) -> Refined:
            completion = await reader.generate(step, affinity=claim.tip.job.int, on_text=Lookout(step.markers))
            return Refined(completion, step.messages_hash)

        yield handle
