"""Everything that can happen to a job. A trace is a list of these.

Inputs are the outcomes of steps, and drive the method. Records are what the method made of them. The rest tell what
users and the service did to the job.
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
    messages_hash: str = ""
    """Of the prompt before the server's chat template, for a replay to compare."""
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
    messages_hash: str = ""
    kind: Literal["refined"] = "refined"


@dataclass(frozen=True)
class Overflowed:
    cause: str
    kind: Literal["overflowed"] = "overflowed"


@dataclass(frozen=True)
class Forked:
    """The events before this one are copies of the parent's."""

    parent: UUID
    seq: int
    """The last of the parent's events that was copied."""
    model: str | None = None
    finding: str | None = None
    """Replaces the last finding."""
    kind: Literal["forked"] = "forked"


@dataclass(frozen=True)
class Cancelled:
    kind: Literal["cancelled"] = "cancelled"


@dataclass(frozen=True)
class Failed:
    stage: str
    cause: str
    kind: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Retried:
    stage: str
    cause: str
    kind: Literal["retried"] = "retried"


@dataclass(frozen=True)
class Resumed:
    """A failed or cancelled job was put back in the queue, to go on from its last good step."""

    key: str
    kind: Literal["resumed"] = "resumed"


@dataclass(frozen=True)
class Asked:
    search: int
    query: str
    kind: Literal["asked"] = "asked"


@dataclass(frozen=True)
class Repaired:
    """The model broke the protocol."""

    fault: str
    note: str
    inserted: str = ""
    """The notice that went into the chain, if any."""
    kind: Literal["repaired"] = "repaired"


@dataclass(frozen=True)
class Degraded:
    """The job went on with less than it wanted."""

    note: str
    kind: Literal["degraded"] = "degraded"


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


Input = Started | Reasoned | Searched | PagesRead | Refined | Overflowed | Forked
Record = Asked | Repaired | Degraded | Found | Answered | Failed
Event = Input | Record | Submitted | Retried | Resumed | Cancelled
