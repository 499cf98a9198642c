"""Fetches one page politely, within limits of time and size."""

import asyncio
import html
import math
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import monotonic
from weakref import WeakValueDictionary

import aiohttp
from yarl import URL

from search_o1.core.domains import permits
from search_o1.documents import Document, Extractor
from search_o1.guard import guarded_session
from search_o1.page_reader.bodies import read_whole
from search_o1.page_reader.failures import PageError, as_page_errors, check_content
from search_o1.page_reader.jina import read_with_jina
from search_o1.page_reader.robots import Robots
from search_o1.settings import Settings

SECONDS = 20
MAX_REDIRECTS = 8
MAX_CHARS = 1_000_000
PER_HOST = 8
AT_ONCE = 192
"""Pages between request and text. Downloads outrun the parsers, so this bounds the bodies held in memory."""

_REDIRECTS = (301, 302, 303, 307, 308)
_REFRESH = re.compile(
    rb"""<meta(?=[^<>]*http-equiv=["']?refresh)[^<>]*content=["']?[0-5]\s*;\s*url=['"]?([^"'<>\s]+)""", re.I
)
_ACCEPT = {"Accept": "text/html,application/xhtml+xml,application/pdf,text/*;q=0.9,*/*;q=0.5"}


@dataclass(frozen=True)
class Domains:
    allow: Sequence[str] = ()
    block: Sequence[str] = ()


class Fetcher:
    def __init__(
        self,
        settings: Settings,
        web: aiohttp.ClientSession,
        jina: aiohttp.ClientSession,
        extractor: Extractor,
        seconds: float,
    ) -> None:
        self._settings = settings
        self._web = web
        self._jina = jina
        self._extractor = extractor
        self._seconds = seconds
        self._robots = Robots(web)
        self._hosts: WeakValueDictionary[str | None, asyncio.Semaphore] = WeakValueDictionary()
        self._places = asyncio.Semaphore(AT_ONCE)
        self._asked_at: dict[str, float] = {}

    def delay(self, url: str) -> float:
        """How long the site has kept this page waiting. Time in our own queues is not held against it."""
        return max(0.0, monotonic() - self._asked_at.get(url, -math.inf))

    async def fetch(self, url: str, domains: Domains) -> Document:
        """The page's title and text, or a `PageError`."""
        read = self._read_through_jina if self._settings.jina_url else self._read
        self._asked_at[url] = math.inf
        try:
            with as_page_errors():
                async with self._places, asyncio.timeout(self._seconds):
                    self._asked_at[url] = monotonic()
                    document = await read(url, domains)
        finally:
            self._asked_at.pop(url, None)
        check_content(document)
        return Document(document.title, document.text[:MAX_CHARS])

    async def _read(self, page: str, domains: Domains) -> Document:
        url = URL(page)
        for _ in range(MAX_REDIRECTS + 1):
            await self._admit(url, domains)
            async with self._turn(page, url), self._web.get(url, headers=_ACCEPT, allow_redirects=False) as response:
                if response.status in _REDIRECTS and "Location" in response.headers:
                    url = url.join(URL(response.headers["Location"]))
                    continue
                _check_status(response)
                body = await read_whole(response)
            if target := _refresh(body):
                url = url.join(URL(target))
                continue
            self._asked_at[page] = math.inf
            return await self._extractor.extract(body, content_type=response.headers.get("Content-Type", ""))
        raise PageError("status", f"more than {MAX_REDIRECTS} redirects")

    async def _read_through_jina(self, page: str, domains: Domains) -> Document:
        url = URL(page)
        await self._admit(url, domains)
        async with self._turn(page, url):
            document, source = await read_with_jina(self._jina, self._settings, url)
        await self._admit(source, domains)
        return document

    async def _admit(self, url: URL, domains: Domains) -> None:
        """Asking for robots.txt also puts the site's address to the guard, even where Jina does the fetching."""
        if url.scheme not in ("http", "https"):
            raise PageError("refused-address", "only http and https URLs are fetched")
        if not permits(str(url), domains.allow, domains.block):
            raise PageError("refused-address", f"{url.host} is outside the job's domains")
        await self._robots.check(url)

    @asynccontextmanager
    async def _turn(self, page: str, url: URL) -> AsyncIterator[None]:
        self._asked_at[page] = math.inf
        async with self._hosts.setdefault(url.raw_host, asyncio.Semaphore(PER_HOST)):
            self._asked_at[page] = monotonic()
            yield


def _refresh(body: bytes) -> str | None:
    """Where a stub sends its visitors. One in `<noscript>` leads to an apology, not to the page."""
    found = len(body) < 4_000 and _REFRESH.search(body.partition(b"<noscript")[0])
    return html.unescape(found[1].decode(errors="replace")) if found else None


def _check_status(response: aiohttp.ClientResponse) -> None:
    if response.headers.get("cf-mitigated") or response.headers.get("x-amzn-waf-action"):
        raise PageError("challenge", f"the site shows a bot check in place of the page (HTTP {response.status})")
    if response.status not in (200, 203):
        raise PageError("status", f"HTTP {response.status}")


@asynccontextmanager
async def open_fetcher(settings: Settings, seconds: float = SECONDS) -> AsyncIterator[Fetcher]:
    # The operator chose Jina's address, so it needs no guard.
    async with (
        guarded_session(settings) as web,
        aiohttp.ClientSession(headers=web.headers, cookie_jar=web.cookie_jar) as jina,
        # Half, so that a page queued behind one that hangs the parser still has time.
        Extractor(seconds=seconds / 2) as extractor,
    ):
        yield Fetcher(settings, web, jina, extractor, seconds)
