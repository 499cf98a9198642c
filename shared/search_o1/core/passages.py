"""Which parts of a search's pages the reader is shown."""

import math
from collections import Counter
from collections.abc import Sequence

from search_o1.core.sources import Page, Passage
from search_o1.core.steps import Read
from search_o1.core.terms import sentences, terms

WINDOW_CHARS = 3_000

Look = tuple[Passage, ...]


def select(pages: Sequence[Page], step: Read) -> tuple[Look, ...]:
    if step.selection == "window":
        return (tuple(p for page in pages for p in (_snippet(page), _window(page)) if p.text),)
    if step.selection == "lead":
        leads = (_slice(page, 0, step.budgets[0]) if page.text else _snippet(page) for page in pages)
        return (tuple(lead for lead in leads if lead.text),)
    pieces = [(page, start, end) for page in pages for start, end in sentences(page.text)]
    query = set(terms(step.query))
    held = [query.intersection(terms(page.text[start:end])) for page, start, end in pieces]
    counts = Counter(term for found in held for term in found)
    order = sorted(range(len(pieces)), key=lambda i: -sum(math.log(1 + len(pieces) / counts[t]) for t in held[i]))
    looks: list[Look] = []
    for budget in step.budgets:
        look = [_snippet(page) for page in pages if page.snippet]
        room = budget - sum(len(p.text) + len(p.title) + 15 for p in look)
        for i in order:
            if (room := room - (pieces[i][2] - pieces[i][1]) - 3) < 0:
                break
            look.append(_slice(*pieces[i]))
        urls = [page.url for page in pages]
        look.sort(key=lambda p: (urls.index(p.url), p.part == "page", p.start))
        if tuple(look) not in looks:
            looks.append(tuple(look))
    return tuple(looks)


def _snippet(page: Page) -> Passage:
    return Passage(page.url, page.title, "snippet", 0, page.snippet)


def _slice(page: Page, start: int, end: int) -> Passage:
    return Passage(page.url, page.title, "page", start, page.text[start:end])


def _window(page: Page) -> Passage:
    wanted = set(terms(page.snippet))
    spans = sentences(page.text)
    start, end = max(spans, key=lambda s: len(wanted.intersection(terms(page.text[s[0] : s[1]]))), default=(0, 0))
    return _slice(page, max(0, start - WINDOW_CHARS), end + WINDOW_CHARS)
