"""A job's lists of allowed and blocked domains."""

from collections.abc import Collection
from functools import lru_cache
from urllib.parse import unquote

from yarl import URL


def permits(url: str, allow: Collection[str], block: Collection[str]) -> bool:
    """A domain covers its subdomains, a block beats an allow, and an empty allow list allows everything."""
    if not allow and not block:
        return True
    try:
        # The parser that aiohttp uses, so the host that is judged is the host that is fetched.
        host = canonical(unquote(URL(url).raw_host or ""))
    except ValueError:
        return False
    return not _covers(block, host) and (not allow or _covers(allow, host))


@lru_cache(4096)
def canonical(domain: str) -> str:
    """One spelling for each name: lower-case ASCII with no final dot. What is no name is left to match only itself."""
    try:
        domain = URL.build(host=domain).raw_host or ""
    except ValueError:
        return domain.lower().rstrip(".")
    return domain.rstrip(".")


def _covers(domains: Collection[str], host: str) -> bool:
    return any(f".{host}".endswith(f".{canonical(domain)}") for domain in domains)
