"""Quotes for what the reader found. Code picks them from what was shown, so a model cannot invent one."""

from collections.abc import Iterable, Sequence

from search_o1.core.sources import Citation, Passage
from search_o1.core.terms import sentences, terms, words


def cite(finding: str, shown: Sequence[Passage], search: int) -> tuple[Citation, ...]:
    quotes = [(p, start, end, set(terms(p.text[start:end]))) for p in shown for start, end in sentences(p.text)]
    found = []
    for claim in (finding[start:end] for start, end in sentences(finding)):
        if quotes and (wanted := set(terms(claim))):
            p, start, end, held = max(quotes, key=lambda q: (len(wanted & q[3]), q[0].part == "page"))
            if len(wanted & held) >= 0.7 * len(wanted):
                at = p.start
                found.append(Citation(p.url, p.title, p.text[start:end], p.part, at + start, at + end, search, claim))
    return tuple(found[:6])


def quoted(answer: str, citations: Iterable[Citation]) -> bool:
    """Whether the short answer occurs in a quote, as whole words, case, accents and punctuation aside."""
    wanted = " ".join(words(answer))
    return bool(wanted) and any(f" {wanted} " in f" {' '.join(words(c.quote))} " for c in citations)
