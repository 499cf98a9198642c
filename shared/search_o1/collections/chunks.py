"""Cutting a text into the passages that are indexed, and a passage into a snippet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from search_o1.core.terms import sentences, terms

MAX_CHUNK_BYTES = 2000
"""In UTF-8, which makes a chunk about as many tokens in Chinese as in English."""

# Best first. A line's end ranks below a sentence's, because PDFs and plain text are wrapped in mid-sentence.
_BREAKS = [re.compile(gap) for gap in (r"\n(?=#{1,6} )", r"\n\s*\n", r"[.!?]\s|[。！？]", r"\n", r"[\s，、]")]


@dataclass(frozen=True)
class Chunk:
    number: int
    place: str
    """Where it is in its file, as a URL's fragment."""
    title: str
    text: str


def split(text: str) -> Iterator[str]:
    """Word-for-word stretches of about equal size, which end at a heading, paragraph or sentence where they can."""
    start = 0
    while start < len(text):
        room = len(text[start : start + MAX_CHUNK_BYTES].encode()[:MAX_CHUNK_BYTES].decode(errors="ignore"))
        left = len(text) - start
        end = len(text) if left <= room else _cut(text, start, room, ceil(left / ceil(left / room)))
        if chunk := text[start:end].strip():
            yield chunk
        start = end


def _cut(text: str, start: int, room: int, ideal: int) -> int:
    for pattern in _BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, start + ideal // 2, start + room)]:
            return min(ends, key=lambda end: abs(end - start - ideal))
    return start + ideal


def snippet(text: str, query: str) -> str:
    """The first of the sentences that share the most terms with the query."""
    wanted = set(terms(query))
    candidates = (text[start:end] for start, end in sentences(text))
    return max(candidates, key=lambda sentence: len(wanted.intersection(terms(sentence))), default="")
