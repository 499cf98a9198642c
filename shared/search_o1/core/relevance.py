"""Where in a search's pages the answer is likely to lie. docs/passages.md has the reasons and the measurements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from search_o1.core.sources import Page
from search_o1.core.terms import find_terms, sentences, terms

Floats = NDArray[np.float64]

MIN_PIECE_CHARS = 60
MAX_QUERY_TERMS = 64
MAX_CONTEXT_TERMS = 24

# Log-odds for each signal. The later sets are for an answer that shares no words with the query.
BY_WORDS = {
    "nearby": 5.5,
    "match": 2.5,
    "page": 3.0,
    "title": 2.5,
    "kind": 1.5,
    "context": 4.0,
    "snippet": 1.0,
    "rank": -0.5,
    "depth": -0.4,
}
BY_PLACE = {"depth": -2.0, "rank": -1.0, "snippet": 2.0}
BY_SNIPPET = {"beside": 10.0, "rank": -1.0}
MIXTURE = ((0.94, BY_WORDS), (0.05, BY_PLACE), (0.01, BY_SNIPPET))
"""Each set's share of the chance."""
MAX_PAGE_WEIGHT = 30
"""A page as a whole weighs at most this many times its best piece."""

_ASKS_FOR_NUMBER = re.compile(
    r"\b(when|year|date|age|percent\w*|how (many|much|long|old|far|tall|high))\b|多少|几|哪一?年|何时|什么时",
    re.IGNORECASE,
)
_ASKS_FOR_NAME = re.compile(r"\b(who|whom|where)\b", re.IGNORECASE)
_NUMBER = re.compile(r"[0-9]")
_NAME = re.compile(r" [A-Z][a-z]+ [A-Z]")


class Piece(NamedTuple):
    """A sentence, or a few short lines."""

    page: int
    start: int
    end: int
    chance: float
    """Of holding the answer, per character."""


@dataclass(frozen=True)
class _Sheet:
    """A page cut into pieces, with the terms that each holds."""

    page: Page
    rank: int
    spans: list[tuple[int, int]]
    pieces: list[str]
    held: NDArray[np.bool_]
    """A row for each piece, a column for each term."""


def rank_pieces(pages: Sequence[Page], query: str, reasoning: str) -> list[Piece]:
    """Every piece of every page, the likeliest first."""
    asked = list(dict.fromkeys(terms(query)))[:MAX_QUERY_TERMS]
    # The reasoning opens with the question and closes with why this search was made.
    context = [t for t in dict.fromkeys(terms(f"{reasoning[:200]} {reasoning[-200:]}")) if t not in asked]
    wanted = asked + context[:MAX_CONTEXT_TERMS]
    sheets = [_cut(page, rank, wanted) for rank, page in enumerate(pages) if page.text.strip()]
    if not sheets:
        return []
    signals = _signals(sheets, query, asked)
    places = [(sheet.rank, start, end) for sheet in sheets for start, end in sheet.spans]
    lengths = np.array([end - start for _, start, end in places])
    chances = np.zeros(len(places))
    for share, weights in MIXTURE:
        odds = np.exp(sum(weight * signals[name] for name, weight in weights.items()))
        # A page that matches everywhere, as one stuffed with keywords does, must not drown the others.
        for part in np.split(odds, np.cumsum([len(sheet.spans) for sheet in sheets])[:-1]):
            part *= min(1, MAX_PAGE_WEIGHT * part.max() / part.sum())
        chances += share * odds / (odds * lengths).sum()
    pieces = [Piece(*place, chance) for place, chance in zip(places, chances.tolist(), strict=True)]
    return sorted(pieces, key=attrgetter("chance"), reverse=True)


def _cut(page: Page, rank: int, wanted: list[str]) -> _Sheet:
    spans = sentences(page.text, MIN_PIECE_CHARS)
    pieces = [page.text[start:end] for start, end in spans]
    columns = {term: column for column, term in enumerate(wanted)}
    held = np.zeros((len(pieces), len(wanted)), bool)
    held.flat[
        [row * len(wanted) + columns[t] for row, found in enumerate(find_terms(pieces, columns)) for t in found]
    ] = True
    return _Sheet(page, rank, spans, pieces, held)


def _signals(sheets: list[_Sheet], query: str, asked: list[str]) -> dict[str, Floats]:
    """Each signal's value for every piece of every page."""
    sizes = np.array([len(sheet.pieces) for sheet in sheets])
    counts = np.array([sheet.held.sum(axis=0) for sheet in sheets])
    rarity = _rarity(counts.sum(axis=0), sizes.sum())
    kind = _NUMBER if _ASKS_FOR_NUMBER.search(query) else _NAME if _ASKS_FOR_NAME.search(query) else None
    each = [_page_signals(sheet, asked, rarity, kind) for sheet in sheets]
    signals = {name: np.concatenate([page[name] for page in each]) for name in each[0]}

    counts = counts[:, : len(asked)]
    saturated = counts / (counts + 0.6 + 0.6 * sizes[:, None] / sizes.mean())
    signals["page"] = np.repeat(saturated @ _rarity((counts > 0).sum(axis=0), len(sheets)), sizes)
    for name in "match", "nearby", "page":
        signals[name] /= signals[name].max() or 1
    return signals


def _page_signals(sheet: _Sheet, asked: list[str], rarity: Floats, kind: re.Pattern[str] | None) -> dict[str, Floats]:
    page, size = sheet.page, len(sheet.pieces)
    held, in_context = np.hsplit(sheet.held, [len(asked)])
    weights, context_weights = np.hsplit(rarity, [len(asked)])
    starts, ends = np.array(sheet.spans).T
    lengths = ends - starts
    title = set(terms(page.title))
    in_title = np.array([term in title for term in asked], bool)
    # Distance in sentences, where a new paragraph counts for four.
    places = np.cumsum([4 if page.text[start - 1] == "\n" else 1 for start, _ in sheet.spans])
    at_snippet = (starts <= (found := _find_snippet(page))) & (found < ends)
    near_snippet = _spread(at_snippet[:, None], places)[:, 0]
    return {
        # A term that is all over a page says little about where on it to look.
        "match": held
        @ (weights * np.sqrt(_rarity(held.sum(axis=0), size + 20) / np.log(size + 20)))
        / (1.6 + lengths / 250),
        # The title's terms go without saying in every sentence under it.
        "nearby": (0.6 * in_title + (1 - 0.6 * in_title) * _spread(held, places)) @ weights,
        "context": in_context @ context_weights / (rarity.sum() or 1),
        "kind": np.array([bool(kind and kind.search(piece)) for piece in sheet.pieces], float),
        "title": np.full(size, in_title.sum() / max(len(title), 1)),
        "depth": np.log1p(starts / 500),
        "rank": np.full(size, np.log1p(sheet.rank)),
        "snippet": near_snippet,
        "beside": (near_snippet > 0.5).astype(float),
    }


def _rarity(holders: NDArray[np.int64], total: int) -> Floats:
    """BM25's inverse document frequency, and 0 for a term that is nowhere."""
    return np.where(holders, np.log((total + 1) / (holders + 0.5)), 0)


def _spread(held: NDArray[np.bool_], places: NDArray[np.int64]) -> Floats:
    """For each column: 1 where it is held, fading with the distance to the nearest piece that holds it."""
    here = places[:, None]
    behind = here - np.maximum.accumulate(np.where(held, here, -np.inf))
    ahead = np.minimum.accumulate(np.where(held, here, np.inf)[::-1])[::-1] - here
    # A pronoun points back, so a term reaches further down the page than up.
    faded: Floats = np.exp(-0.25 * np.minimum(behind, 1.5 * ahead))
    return faded


def _find_snippet(page: Page) -> int:
    """Where the snippet comes from, or -1. Providers add dates and ellipses, so it is looked for in parts."""
    parts = (page.snippet[start : start + 30] for start in range(0, min(len(page.snippet), 300) - 29, 30))
    return next((at for part in parts if (at := page.text.find(part)) >= 0), -1)
