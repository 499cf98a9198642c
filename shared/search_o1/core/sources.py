"""What a search finds, from a hit down to a quote."""

from dataclasses import dataclass
from typing import Literal

Part = Literal["page", "snippet"]
"""Which of a page's two stored texts an offset counts into."""

FailureKind = Literal[
    "refused-address", "robots", "status", "timeout", "connection", "certificate", "challenge", "unreadable", "late"
]
"""Why a page has no text. `late`: the job went on without it, because enough others had arrived."""


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str
    text: str | None = None
    """Set where the provider holds the text itself, as a collection does. Such a hit is never fetched."""


@dataclass(frozen=True)
class PageFailure:
    kind: FailureKind
    detail: str


@dataclass(frozen=True)
class Page:
    url: str
    title: str
    snippet: str
    text: str = ""
    """Empty after a failure: the snippet stands in."""
    failure: PageFailure | None = None
    cached: bool = False


@dataclass(frozen=True)
class Passage:
    """A stretch of a page that a model is shown, word for word."""

    url: str
    title: str
    part: Part
    start: int
    text: str


@dataclass(frozen=True)
class Citation:
    """A quote that supports a finding: `text[start:end]` of the page or snippet stored for that search and URL."""

    url: str
    title: str
    quote: str
    part: Part
    start: int
    end: int
    search: int
    """Which of the job's searches found it, from 1."""
    supports: str
    """The sentence of that search's finding which the quote supports."""
