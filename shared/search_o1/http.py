"""What every outgoing HTTP client shares."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import aiohttp

VERSION = version("search-o1")


def user_agent(contact: str | None) -> str:
    return f"search-o1/{VERSION} ({contact or 'a research agent that reads pages for its user'})"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, whether it holds a number or a date."""
    value = headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None


def session() -> aiohttp.ClientSession:
    """For servers that the operator named. The admission window bounds its connections, so the pool does not."""
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())
