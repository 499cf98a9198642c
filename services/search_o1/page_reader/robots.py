"""robots.txt, as RFC 9309 has it."""

import asyncio
from dataclasses import dataclass
from time import monotonic

import aiohttp
from protego import Protego
from yarl import URL

from search_o1.cache import Cache
from search_o1.page_reader.bodies import read_start
from search_o1.page_reader.failures import PageError

AGENT = "search-o1"
MAX_BYTES = 512_000
KEEP_SECONDS = 3600
KEEP_BYTES = 2_000_000


@dataclass(frozen=True)
class _Rules:
    parsed: Protego
    size: int
    expiry: float


class Robots:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session
        self._downloads = Cache(None, "robots", KEEP_SECONDS, str)
        self._sites: dict[str, _Rules] = {}
        self._size = 0

    async def check(self, url: URL) -> None:
        site = str(url.origin())
        rules = self._sites.get(site)
        if rules is None or rules.expiry < monotonic():
            text, _ = await self._downloads.get(site, lambda: self._download(site))
            parsed = await asyncio.to_thread(Protego.parse, text) if len(text) > 2_000 else Protego.parse(text)
            rules = _Rules(parsed, len(text) + 200, monotonic() + KEEP_SECONDS)
            self._keep(site, rules)
        if not rules.parsed.can_fetch(str(url), AGENT):
            raise PageError("robots", "the site's robots.txt forbids it")

    async def _download(self, site: str) -> str:
        try:
            async with self._session.get(f"{site}/robots.txt", max_redirects=6) as response:
                if response.status >= 500 or response.status == 429:
                    raise PageError("robots", f"the site's robots.txt cannot be read (HTTP {response.status})")
                body = await read_start(response, MAX_BYTES)
                return body.decode("utf-8-sig", "replace") if response.status < 300 else ""
        except aiohttp.TooManyRedirects:
            return ""

    def _keep(self, site: str, rules: _Rules) -> None:
        self._forget(site)
        self._sites[site] = rules
        self._size += rules.size
        while self._size > KEEP_BYTES:
            self._forget(next(iter(self._sites)))

    def _forget(self, site: str) -> None:
        if rules := self._sites.pop(site, None):
            self._size -= rules.size
