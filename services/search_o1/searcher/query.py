"""A search, put into the form that one provider takes."""

import re
from dataclasses import dataclass

from search_o1.core.domains import canonical, permits
from search_o1.core.steps import Search
from search_o1.core.text import clean

MAX_HITS = 20
"""The most that every provider allows."""

_SITE = re.compile(r"(?:\bOR )?(?<!\S)\(?(-?)site:(?:https?://)?(?:\*?\.)?([\w.-]{1,253})(/[^\s)]{0,100})?\)?", re.I)


@dataclass(frozen=True)
class Dialect:
    chars: int = 500
    words: int = 500
    commands: str | None = None
    """A pattern for the characters that the provider would obey."""
    site_operator: bool = True


@dataclass(frozen=True)
class Query:
    text: str
    count: int
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """With `include`, for a provider that takes lists of domains in place of `site:`."""


def phrase(step: Search, dialect: Dialect) -> Query:
    """The text is empty if nothing is left to search for."""
    allow, block = step.allow_domains, step.block_domains
    count = MAX_HITS if allow or block else step.top_k  # Filtering will drop some.
    whole = " ".join(clean(step.query).split())
    sites = [(minus, canonical(host) + path) for minus, host, path in _SITE.findall(whole)]
    # The model's own filter may narrow the job's lists, but never widen them.
    include = [site for minus, site in sites if not minus and permits(f"//{site}", allow, block)]
    include = include or [canonical(domain) for domain in allow]
    exclude = [site for minus, site in sites if minus] + [canonical(domain) for domain in block]
    terms = _neutralise(_SITE.sub(" ", whole), dialect)

    if not dialect.site_operator:
        return Query(_shorten(terms, dialect.chars, dialect.words), count, _hosts(include), _hosts(exclude))
    whole = _neutralise(whole, dialect)
    if not allow and not block and whole == _shorten(whole, dialect.chars, dialect.words):
        return Query(whole, count)
    filters = _filters(include, exclude, dialect)
    terms = _shorten(terms, dialect.chars - len(filters) - 1, dialect.words - len(filters.split()))
    return Query(f"{terms} {filters}".strip() if terms else "", count)


def _neutralise(text: str, dialect: Dialect) -> str:
    return " ".join((re.sub(dialect.commands, " ", text) if dialect.commands else text).split())


def _shorten(text: str, chars: int, words: int) -> str:
    text = " ".join(text.split()[:words])
    if len(text) <= chars:
        return text
    space = text.rfind(" ", chars // 2, chars + 1)  # Chinese has none.
    return text[: space if space > 0 else chars]


def _filters(include: list[str], exclude: list[str], dialect: Dialect) -> str:
    """As many `site:` operators as fit in half of the query, and always the first that includes."""
    text = f"site:{include[0]}" if include else ""
    for more in [f" OR site:{site}" for site in include[1:]] + [f" -site:{site}" for site in exclude]:
        if len(text + more) > dialect.chars // 2 or len((text + more).split()) > dialect.words // 2:
            break
        text += more
    return text.strip()


def _hosts(sites: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(site.partition("/")[0] for site in sites))
