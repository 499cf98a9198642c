"""Reads the pages of one search, and goes on when enough of them have arrived."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from zlib import crc32

from redis.asyncio import Redis

from search_o1.cache import Cache
from search_o1.core.events import PagesRead
from search_o1.core.passages import select
from search_o1.core.sources import Hit, Page, PageFailure
from search_o1.core.steps import Read
from search_o1.core.text import clean
from search_o1.documents import Document
from search_o1.page_reader.failures import PageError
from search_o1.page_reader.fetcher import Domains, Fetcher, open_fetcher
from search_o1.settings import Settings

INLINE_CHARS = 30_000
"""Up to this much text, choosing passages is too quick to be worth a thread."""

_LATE = PageFailure("late", "enough other pages had arrived")


@dataclass(frozen=True)
class Patience:
    """How many seconds longer a page is awaited, once enough others have been read."""

    leading: float = 5.5
    trailing: float = 1.0

    def at(self, rank: int) -> float:
        return self.leading if rank < 6 else self.trailing


class Reader:
    def __init__(self, fetcher: Fetcher, cache: Cache[Document], patience: Patience) -> None:
        self._fetcher = fetcher
        self._cache = cache
        self._patience = patience

    async def read(self, step: Read) -> PagesRead:
        domains = Domains(step.allow_domains, step.block_domains)
        tasks = {
            hit: asyncio.create_task(self._page(hit, domains)) for hit in dict.fromkeys(step.hits) if hit.text is None
        }
        try:
            if step.wait_for_all:
                await asyncio.gather(*tasks.values())
            else:
                await self._wait(tasks)
            arrived = {hit: task.result() for hit, task in tasks.items() if task.done()}
        finally:
            for task in tasks.values():
                task.cancel()
            await asyncio.gather(*tasks.values(), return_exceptions=True)
        pages = tuple(arrived.get(hit) or _unfetched(hit) for hit in step.hits)
        if sum(len(page.text) for page in pages) <= INLINE_CHARS:
            return PagesRead(pages, select(pages, step))
        return PagesRead(pages, await asyncio.to_thread(select, pages, step))

    async def _wait(self, ranked: Mapping[Hit, asyncio.Task[Page]]) -> None:
        """Enough is three pages with text, and no fewer than are still on their way."""
        pending, read = set(ranked.values()), 0
        while pending and read < max(3, len(pending)):
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            read += sum(task.result().failure is None for task in done)
        enough_at = monotonic()
        for rank, (hit, task) in enumerate(ranked.items()):
            while not task.done():
                left = self._patience.at(rank) - min(monotonic() - enough_at, self._fetcher.delay(hit.url))
                if left <= 0:
                    break
                await asyncio.wait([task], timeout=left)

    async def _page(self, hit: Hit, domains: Domains) -> Page:
        # Where a URL may redirect to depends on the job's domains.
        key = repr((hit.url.partition("#")[0], domains))
        try:
            document, cached = await self._cache.get(key, lambda: self._fetcher.fetch(hit.url, domains))
        except PageError as error:
            return Page(hit.url, hit.title, hit.snippet, failure=PageFailure(error.kind, clean(str(error))))
        return Page(hit.url, hit.title or document.title, hit.snippet, document.text, cached=cached)


def _unfetched(hit: Hit) -> Page:
    return Page(hit.url, hit.title, hit.snippet, hit.text or "", _LATE if hit.text is None else None)


@asynccontextmanager
async def open_reader(
    settings: Settings, redis: Redis | None, patience: Patience = Patience()
) -> AsyncIterator[Reader]:
    # What was read under other settings may be out of bounds under these.
    scope = crc32(repr((settings.fetch_allow, settings.jina_url)).encode())
    async with open_fetcher(settings) as fetcher:
        yield Reader(fetcher, Cache(redis, f"page:{scope:x}", settings.page_cache_seconds, Document), patience)
