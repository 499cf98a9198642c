"""Appending to a job's trace, and reading it back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from psycopg.errors import ForeignKeyViolation
from pydantic_core import to_json
from sqlalchemy import Connection, Engine, TextClause, text
from sqlalchemy.exc import IntegrityError

from search_o1.core import ledger
from search_o1.core.events import Event
from search_o1.core.job import summarise
from search_o1.core.ledger import Entry
from search_o1.store.database import run

P = ParamSpec("P")
T = TypeVar("T")


def appending(change: str) -> TextClause:
    """A statement that takes `values`, adds the events and brings the job's row up to date.

    It does nothing unless the trace still ends where the caller thinks, and `change` returns a row for the job that
    is `locked`. Every writer locks the job's row first.
    """
    return text(f"""
WITH locked AS (
    SELECT id AS job_id FROM jobs WHERE id = :job AND events = :seq FOR NO KEY UPDATE
), changed AS (
    {change}
), job AS (
    UPDATE jobs SET events = :length, head = :head, notes = notes || CAST(:notes AS text[]),
        prompt_tokens = prompt_tokens + :prompt_tokens, cached_tokens = cached_tokens + :cached_tokens,
        output_tokens = output_tokens + :output_tokens, model_calls = model_calls + :model_calls,
        searches = searches + :searches, repairs = repairs + :repairs,
        status = coalesce(:status, status), ended_at = CASE WHEN :ended THEN now() END, error = :error,
        answer = :answer, text = :text, citations = CAST(:citations AS jsonb), answer_quoted = :answer_quoted
    WHERE id = (SELECT job_id FROM changed) RETURNING id
), new AS (
    SELECT id, key AS hash, value AS body FROM job, json_each_text(CAST(:texts AS json)) ORDER BY key
), stored AS (
    INSERT INTO texts SELECT hash, body FROM new ON CONFLICT DO NOTHING
), used AS (
    INSERT INTO text_uses SELECT id, hash FROM new ON CONFLICT DO NOTHING
), appended AS (
    INSERT INTO events (job_id, seq, kind, at, seconds, data, hash)
    SELECT id, seq, kind, at, seconds, CAST(data AS json), hash FROM job, json_to_recordset(CAST(:entries AS json))
        AS entry(seq integer, kind text, at timestamptz, seconds float8, data text, hash text)
)
TABLE changed
""")


_USES_TEXT = "text_uses_hash_fkey"

_APPEND = appending("TABLE locked")

_ENTRIES = text("""
SELECT seq, kind, at, seconds, data, hash FROM events WHERE job_id = :job AND seq > :after ORDER BY seq
""")

_TEXTS = text("SELECT hash, body FROM texts WHERE hash = ANY(:hashes)")


@dataclass(frozen=True)
class Tip:
    """Where a job's trace ends."""

    job: UUID
    seq: int
    head: str


def despite_erasure(write: Callable[P, T]) -> Callable[P, T]:
    """A write finds a text already stored, and an erasure removes it before the write ends. The next try stores it."""

    @wraps(write)
    def retrying(*args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            try:
                return write(*args, **kwargs)
            except IntegrityError as error:
                if not isinstance(error.orig, ForeignKeyViolation) or error.orig.diag.constraint_name != _USES_TEXT:
                    raise

    return retrying


def append(connection: Connection, tip: Tip, events: Sequence[Event]) -> bool:
    """False if the trace has moved on, or the job is gone."""
    return connection.execute(_APPEND, values(tip, events)).first() is not None


def values(tip: Tip, events: Sequence[Event], seconds: float = 0.0) -> dict[str, Any]:
    """Nothing follows a job's last event but `Resumed`, so each append may set the whole outcome."""
    sealed, texts = ledger.seal(tip.job, tip.seq, tip.head, events, datetime.now(UTC), round(seconds, 6))
    summary = summarise(events)
    answered = summary.answered
    return {
        "job": tip.job,
        "seq": tip.seq,
        "length": tip.seq + len(sealed),
        "head": sealed[-1].hash if sealed else tip.head,
        "texts": to_json(texts).decode(),
        "entries": to_json(sealed).decode(),
        "notes": summary.notes,
        **vars(summary.usage),
        "status": summary.status,
        "ended": summary.status not in (None, "queued"),
        "error": summary.error,
        "answer": answered and answered.answer,
        "text": answered and answered.text,
        "citations": to_json(answered.citations if answered else []).decode(),
        "answer_quoted": bool(answered and answered.answer_quoted),
    }


def read(db: Engine, job: UUID, after: int = 0) -> list[Entry]:
    rows = run(db, _ENTRIES, job=job, after=after)
    hashes = [digest for row in rows for digest in ledger.references(row.data)]
    texts: dict[str, str] = dict(run(db, _TEXTS, hashes=hashes)) if hashes else {}
    return [Entry(r.seq, r.kind, r.at.astimezone(UTC), r.seconds, ledger.unpack(r.data, texts), r.hash) for r in rows]
