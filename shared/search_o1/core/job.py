"""A job as users see it: a summary of its trace."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from search_o1.core.events import (
    Answered,
    Cancelled,
    Degraded,
    Event,
    Failed,
    Forked,
    Reasoned,
    Refined,
    Repaired,
    Resumed,
    Retried,
    Searched,
)
from search_o1.core.ledger import Entry
from search_o1.core.request import Method, Task
from search_o1.core.sources import Citation

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
UNFINISHED: tuple[Status, ...] = ("queued", "running")


@dataclass
class Usage:
    prompt_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    model_calls: int = 0
    searches: int = 0
    repairs: int = 0


class Job(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    id: UUID
    status: Status
    question: str
    method: Method
    task: Task
    answer: str | None
    """The short answer, without its box."""
    text: str | None
    """The full reply, without thinking."""
    citations: list[Citation]
    grounded: bool
    """The job has at least one citation. This does not prove the answer right."""
    answer_quoted: bool
    """The short answer occurs in a citation's quote. Nor does this."""
    notes: list[str]
    """Everything that was repaired or degraded."""
    usage: Usage
    error: str | None
    batch_id: UUID | None
    parent_id: UUID | None
    created_at: datetime
    started_at: datetime | None
    ended_at: datetime | None
    events: int
    head: str
    """The hash of the trace's last event. Keep it, and you can later prove that the trace is unchanged."""

    @property
    def ended(self) -> bool:
        return self.status not in UNFINISHED

    def without_content(self) -> "Job":
        blank: dict[str, object] = {"question": "", "citations": [], "notes": []}
        return self.model_copy(update=blank | dict.fromkeys(["answer", "text", "error"]))


class JobPage(BaseModel):
    jobs: list[Job]
    next_cursor: int | None


class NewBatch(BaseModel):
    id: UUID
    job_ids: list[UUID]


class Batch(BaseModel):
    id: UUID
    created_at: datetime
    counts: dict[Status, int]

    @property
    def ended(self) -> bool:
        return not any(self.counts[status] for status in UNFINISHED)


class BatchPage(BaseModel):
    batches: list[Batch]
    next_cursor: int | None


class Trace(BaseModel):
    format: Literal[1] = 1
    job: Job
    events: list[Entry]


@dataclass
class Summary:
    """What a run of events adds to a job."""

    usage: Usage = field(default_factory=Usage)
    notes: list[str] = field(default_factory=list)
    status: Status | None = None
    """None if these events do not change it."""
    answered: Answered | None = None
    error: str | None = None


def summarise(events: Iterable[Event]) -> Summary:
    summary = Summary()
    usage = summary.usage
    for event in events:
        match event:
            case Reasoned(completion) | Refined(completion):
                usage.model_calls += 1
                usage.prompt_tokens += completion.prompt_tokens
                usage.cached_tokens += completion.cached_tokens
                usage.output_tokens += completion.output_tokens
            case Searched():
                usage.searches += 1
            case Repaired(note=note) | Degraded(note):
                usage.repairs += isinstance(event, Repaired)
                summary.notes.append(note)
            case Retried(stage, cause):
                summary.notes.append(f"The {stage} step was retried: {cause}")
            case Answered():
                summary.status, summary.answered = "succeeded", event
            case Failed(stage, cause):
                summary.status, summary.error = "failed", f"The {stage} step failed: {cause}"
            case Forked():
                usage = summary.usage = Usage()  # the parent paid for the steps that were copied
            case Cancelled():
                summary.status = "cancelled"
            case Resumed():
                summary.status, summary.error = "queued", None
    return summary
