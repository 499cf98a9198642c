"""A provider's reply, read as hits or as the right kind of failure."""

import html
import json
import re
from collections.abc import Mapping
from typing import Any

from search_o1.core.domains import permits
from search_o1.core.sources import Hit
from search_o1.core.steps import Search
from search_o1.core.text import clean
from search_o1.errors import Outage, Refusal
from search_o1.http import retry_after
from search_o1.searcher.providers import Provider

MAX_TITLE = 300
MAX_SNIPPET = 1_000
MAX_TEXT = 100_000

_WEB_URL = re.compile(r"https?://[^\x00-\x1f\x7f-\x9f]{1,2000}", re.I)
# Only the tags that providers highlight with, so that `vector<int>` survives.
_HIGHLIGHT = re.compile(r"</?(?:b|i|em|strong|mark|span)(?: [^<>]*)?>", re.I)
_CLOSED = {401, 402, 403, 410, 432, 433}


class Closed(Refusal):
    """The provider will refuse every query: its key is bad, its credit is spent, or it is gone."""


def decode(provider: Provider, status: int, headers: Mapping[str, str], body: bytes) -> Any:
    """The JSON of a reply that holds no error."""
    try:
        reply = json.loads(body)
    except (ValueError, RecursionError):
        reply = None
    complaint = _complaint(reply) if isinstance(reply, dict) else "the reply is not a JSON object"
    if status == 200 and not complaint:
        if reply.keys() & provider.fields:
            return reply
        complaint = f"the reply is not in the provider's format: {json.dumps(reply, ensure_ascii=False)}"
    if 300 <= status < 400:
        raise Refusal(f"HTTP {status}: redirects are not followed")
    cause = f"HTTP {status}: {complaint}" if complaint and (reply or status == 200) else f"HTTP {status}"
    if status in _CLOSED or any(words in complaint for words in provider.spent):
        raise Closed(cause)
    if status == 429:
        limits, left, resets = (brave_limits(headers, name) for name in ("Limit", "Remaining", "Reset"))
        # Brave gives the second and then the month. A monthly limit of 0 means none.
        if left[1:] == [0] and limits[1:] != [0]:
            raise Closed(f"the monthly quota is spent ({cause})")
        raise Outage(cause, retry_after(headers) or (resets and resets[0]) or provider.backoff)
    if 400 <= status < 500 and status != 408:
        raise Refusal(cause)
    raise Outage(cause, retry_after(headers))


def brave_limits(headers: Mapping[str, str], name: str) -> list[int]:
    pair = re.fullmatch(r"(\d{1,12}), *(\d{1,12})", headers.get(f"X-RateLimit-{name}", ""))
    return [int(number) for number in pair.groups()] if pair else []


def _complaint(reply: dict[str, Any]) -> str:
    for name in ("error", "errors", "detail", "message"):
        if value := reply.get(name):
            return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return ""


def read_hits(provider: Provider, reply: Any, base: str, step: Search) -> tuple[Hit, ...]:
    """The first `top_k` different hits that the job may use, tidied."""
    hits: dict[str, Hit] = {}
    try:
        found = list(provider.hits(reply, base))
        if found and not any(hit.url for hit in found):
            raise Outage("the reply's results have no URLs")
        for hit in found:
            url = clean(hit.url).strip()
            address = url.partition("#")[0]
            readable = hit.text is not None or _WEB_URL.fullmatch(url)
            if readable and address not in hits and permits(url, step.allow_domains, step.block_domains):
                title = _line(hit.title, MAX_TITLE, provider.markup)
                snippet = _line(hit.snippet, MAX_SNIPPET, provider.markup)
                hits[address] = Hit(url, title, snippet, hit.text and clean(hit.text[:MAX_TEXT]))
            if len(hits) == step.top_k:
                break
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Outage("the reply is not in the provider's format") from None
    return tuple(hits.values())


def _line(text: str, limit: int, markup: bool) -> str:
    text = text[: limit * 10]
    if markup:
        text = html.unescape(_HIGHLIGHT.sub("", text))
    return " ".join(clean(text).split())[:limit]
