"""Everything that can happen to a job. A trace is a list of these.

Inputs come from outside and drive the method. Records are what the method made of them.
"""

from dataclasses import dataclass
from datetime import date
from typing import Literal
from uuid import UUID

from search_o1.core.models import Completion, Model
from search_o1.core.request import JobRequest
from search_o1.core.sources import Citation, Hit, Page, Passage


@dataclass(frozen=True)
class Submitted:
    request: JobRequest
    tenant: str
    key: str
    """The submitting key's public id."""
    kind: Literal["submitted"] = "submitted"


@dataclass(frozen=True)
class Started:
    """With `Submitted`, all that the method depends on, so that a replay needs no settings."""

    model: Model
    reader: Model
    today: date
    guided: bool = False
    markers: str = "search-o1"
    reader_thinking: int | None = None
    code_version: str = ""
    prompt_version: str = ""
    kind: Literal["started"] = "started"


@dataclass(frozen=True)
class Reasoned:
    completion: Completion
    kind: Literal["reasoned"] = "reasoned"


@dataclass(frozen=True)
class Searched:
    query: str
    provider: str
    hits: tuple[Hit, ...]
    cached: bool = False
    failovers: tuple[str, ...] = ()
    """Each provider that failed first, with the cause."""
    kind: Literal["searched"] = "searched"


@dataclass(frozen=True)
class PagesRead:
    pages: tuple[Page, ...]
    """One for each hit, in the same order."""
    looks: tuple[tuple[Passage, ...], ...]
    """The passages for each budget. A look that would add nothing to the one before is left out."""
    kind: Literal["pages_read"] = "pages_read"


@dataclass(frozen=True)
class Refined:
    completion: Completion
    kind: Literal["refined"] = "refined"


@dataclass(frozen=True)
class Overflowed:
    cause: str
    kind: Literal["overflowed"] = "overflowed"


@dataclass(frozen=True)
class Cancelled:
    kind: Literal["cancelled"] = "cancelled"


@dataclass(frozen=True)
class Failed:
    stage: str
    cause: str
    kind: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Found:
    """A search's result, as it went back into the chain."""

    search: int
    query: str
    finding: str
    inserted: str
    shown: tuple[Passage, ...]
    citations: tuple[Citation, ...]
    kind: Literal["found"] = "found"


@dataclass(frozen=True)
class Answered:
    answer: str
    text: str
    citations: tuple[Citation, ...]
    answer_quoted: bool
    kind: Literal["answered"] = "answered"
