"""The `read` queue."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy import Engine

from search_o1.page_reader.reader import open_reader
from search_o1.settings import Settings
from search_o1.worker import broker
from search_o1.worker.runner import Handler


@asynccontextmanager
async def service(settings: Settings, db: Engine) -> AsyncIterator[Handler]:
    async with broker.connect_async(settings.require("redis_url")) as redis, open_reader(settings, redis) as reader:
        yield lambda step, _: reader.read(step)
