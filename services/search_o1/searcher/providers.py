"""What each search provider is asked, and how it answers. No I/O happens here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from search_o1.core.sources import Hit
from search_o1.errors import Outage
from search_o1.searcher.query import Dialect, Query
from search_o1.settings import ProviderName

Json = dict[str, Any]


class MaybeBlocked(Outage):
    """No hits, from a provider that says the same when its engines are blocked."""


@dataclass(frozen=True)
class Provider:
    name: ProviderName
    route: str
    """The method and path. A GET sends the request as parameters, a POST as JSON."""
    request: Callable[[Query], Json]
    hits: Callable[[Any, str], Iterator[Hit]]
    """From the reply and the provider's base URL."""
    dialect: Dialect
    fields: tuple[str, ...] = ("results",)
    """Every true reply has one of these, even with no hits."""
    needs: tuple[str, ...] = ()
    """The settings without a default that it cannot work without."""
    key_header: str = ""
    rate: float | None = None
    """Requests a second on its smallest plan. None where the operator hosts it."""
    concurrency: int = 256
    backoff: float = 1
    """Seconds to wait after a 429 that names no time."""
    markup: bool = False
    spent: tuple[str, ...] = ()
    """Words that mark a bad key or an empty account in an error whose status does not."""
    advice: str = ""


def _hits(rows: list[Json] | None, url: str, title: str, snippet: str) -> Iterator[Hit]:
    return (Hit(row.get(url) or "", row.get(title) or "", row.get(snippet) or "") for row in rows or ())


def _searxng_hits(reply: Json, _: str) -> Iterator[Hit]:
    if not reply.get("results") and (engines := reply.get("unresponsive_engines")):
        down = ", ".join(f"{name} ({why})" for name, why, *_ in engines)
        raise MaybeBlocked(f"no results for any query, and engines are down: {down}")
    return _hits(reply.get("results"), "url", "title", "content")


def _ddgs_hits(rows: list[Json], _: str) -> Iterator[Hit]:
    if not rows:
        raise MaybeBlocked("its engines return nothing for any query, so they are probably blocking this address")
    return _hits(rows, "href", "title", "body")


def _exa_request(query: Query) -> Json:
    request = {"query": query.text, "numResults": query.count, "type": "auto", "contents": {"highlights": True}}
    if query.include:
        return request | {"includeDomains": query.include}
    return request | {"excludeDomains": query.exclude} if query.exclude else request


def _exa_hits(reply: Json, _: str) -> Iterator[Hit]:
    for row in reply.get("results") or ():
        snippet = " … ".join(row.get("highlights") or ()) or row.get("text") or ""
        yield Hit(row.get("url") or "", row.get("title") or "", snippet)


def _wikipedia_hits(reply: Json, base: str) -> Iterator[Hit]:
    for row in reply.get("query", {}).get("search") or ():
        path = quote(row["title"].replace(" ", "_"), safe="/:(),", errors="ignore")
        yield Hit(f"{base.removesuffix('/w/api.php')}/wiki/{path}", row["title"], row.get("snippet") or "")


def _retriever_hits(reply: Json, _: str) -> Iterator[Hit]:
    for row in (reply.get("result") or [[]])[0]:
        contents = row["document"]["contents"]
        title, newline, body = contents.partition("\n")
        title, body = (title.removeprefix('"').removesuffix('"'), body) if newline else ("", contents)
        # Corpora may lack ids or repeat them, so the text names the passage.
        yield Hit(f"retriever:{sha256(contents.encode(errors='ignore')).hexdigest()[:16]}", title, body, body)


_ALL = (
    Provider(
        "searxng",
        "GET /search",
        lambda query: {"q": query.text, "format": "json"},
        _searxng_hits,
        Dialect(commands=r"(?<!\S)[!:<]+"),
        needs=("url",),
        advice="Check SEARCH_O1_SEARXNG_URL, and that its settings.yml lists json under search.formats",
    ),
    Provider(
        "brave",
        "GET /res/v1/web/search",
        lambda query: {"q": query.text, "count": query.count, "text_decorations": "false"},
        lambda reply, _: _hits((reply.get("web") or {}).get("results"), "url", "title", "description"),
        Dialect(chars=400, words=50),
        fields=("web", "query"),
        needs=("api_key",),
        key_header="X-Subscription-Token",
        rate=1,
        markup=True,
        spent=("SUBSCRIPTION_TOKEN_INVALID",),
    ),
    Provider(
        "serper",
        "POST /search",
        lambda query: {"q": query.text, "num": query.count},
        lambda reply, _: _hits(reply.get("organic"), "link", "title", "snippet"),
        Dialect(words=32),  # Google ignores the rest, which would lose a filter at the end.
        fields=("organic", "searchParameters"),
        needs=("api_key",),
        key_header="X-API-KEY",
        rate=5,
        spent=("Not enough credits",),
    ),
    Provider(
        "tavily",
        "POST /search",
        lambda query: {
            "query": query.text,
            "max_results": query.count,
            "include_domains": query.include,
            "exclude_domains": query.exclude,
        },
        lambda reply, _: _hits(reply.get("results"), "url", "title", "content"),
        Dialect(chars=400, site_operator=False),
        needs=("api_key",),
        key_header="Authorization",
        rate=1.6,
    ),
    Provider(
        "exa",
        "POST /search",
        _exa_request,
        _exa_hits,
        Dialect(chars=2000, site_operator=False),
        needs=("api_key",),
        key_header="x-api-key",
        rate=10,
    ),
    Provider(
        "bing",
        "GET /v7.0/search",
        lambda query: {"q": query.text, "count": query.count, "mkt": "en-US"},
        lambda reply, _: _hits((reply.get("webPages") or {}).get("value"), "url", "name", "snippet"),
        Dialect(),
        fields=("webPages", "_type", "queryContext"),
        needs=("url",),
        key_header="Ocp-Apim-Subscription-Key",
        markup=True,
        advice="Check SEARCH_O1_BING_URL and SEARCH_O1_BING_API_KEY (Microsoft's own service has closed)",
    ),
    Provider(
        "retriever",
        "POST /retrieve",
        # Its handler breaks without the scores.
        lambda query: {"queries": [query.text], "topk": query.count, "return_scores": True},
        _retriever_hits,
        Dialect(chars=2000, site_operator=False),
        fields=("result",),
        needs=("url",),
        advice="Check SEARCH_O1_RETRIEVER_URL",
    ),
    Provider(
        "ddgs",
        "",  # A library, whose `text` method takes the request.
        lambda query: {"query": query.text, "max_results": query.count},
        _ddgs_hits,
        Dialect(chars=400, commands=r"(?<!\S)[!\\]+|!+(?!\S)"),
        rate=1,
        concurrency=4,
        advice="Search engines block heavy use; set SEARCH_O1_SEARXNG_URL or a provider's key",
    ),
    Provider(
        "wikipedia",
        "GET /w/api.php",
        lambda query: {
            "action": "query",
            "format": "json",
            "formatversion": 2,
            "list": "search",
            "srsearch": query.text,
            "srlimit": query.count,
        },
        _wikipedia_hits,
        Dialect(chars=300, commands=r"[:!*?~\\]", site_operator=False),
        fields=("query",),
        rate=3,
        concurrency=3,
        backoff=5,
        markup=True,
        advice="Check SEARCH_O1_WIKIPEDIA_URL, and set SEARCH_O1_CONTACT so that Wikipedia knows who is calling",
    ),
)

PROVIDERS = {provider.name: provider for provider in _ALL}
"""In the default order of failover."""
