"""Appending to a job's trace, and reading it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import UUID

from pydantic_core import to_json
from sqlalchemy import Connection, Engine, text

from search_o1.core import ledger
from search_o1.core.events import Event
from search_o1.core.job import summarise
from search_o1.core.ledger import Entry

# Adds nothing unless the trace still ends where the caller thinks. Locks the job's row, which every writer does first.
_APPEND = text("""
WITH job AS (
    UPDATE jobs SET events = :length, head = :head, notes = notes || CAST(:notes AS text[]),
        prompt_tokens = prompt_tokens + :prompt_tokens, cached_tokens = cached_tokens + :cached_tokens,
        output_tokens = output_tokens + :output_tokens, model_calls = model_calls + :model_calls,
        searches = searches + :searches, repairs = repairs + :repairs
    WHERE id = :job AND events = :seq RETURNING id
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
SELECT id FROM job
""")

_SET_STATUS = text("""
UPDATE jobs SET status = :status, ended_at = CASE WHEN :ended THEN now() END, error = :error,
    answer = :answer, text = :text, citations = CAST(:citations AS jsonb), answer_quoted = :answer_quoted
WHERE id = :job
""")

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


def append(connection: Connection, tip: Tip, events: Sequence[Event], seconds: float = 0.0) -> bool:
    """Add events and bring the job's row up to date. False if the trace has moved on, or the job is gone."""
    sealed, texts = ledger.seal(tip.job, tip.seq, tip.head, events, datetime.now(UTC), round(seconds, 6))
    summary = summarise(events)
    row = {
        "job": tip.job,
        "seq": tip.seq,
        "length": tip.seq + len(sealed),
        "head": sealed[-1].hash if sealed else tip.head,
        "notes": summary.notes,
        "texts": to_json(texts).decode(),
        "entries": to_json(sealed).decode(),
    }
    if not connection.execute(_APPEND, row | vars(summary.usage)).first():
        return False
    if summary.status:
        answered = summary.answered
        outcome = {
            "job": tip.job,
            "status": summary.status,
            "ended": summary.status != "queued",
            "error": summary.error,
            "answer": answered and answered.answer,
            "text": answered and answered.text,
            "citations": to_json(answered.citations if answered else []).decode(),
            "answer_quoted": bool(answered and answered.answer_quoted),
        }
        connection.execute(_SET_STATUS, outcome)
    return True


def read(db: Engine, job: UUID, after: int = 0) -> list[Entry]:
    with db.connect() as connection:
        rows = connection.execute(_ENTRIES, {"job": job, "after": after}).all()
        hashes = [digest for row in rows for digest in ledger.references(row.data)]
        texts: dict[str, str] = dict(connection.execute(_TEXTS, {"hashes": hashes}).all()) if hashes else {}
    return [Entry(r.seq, r.kind, r.at.astimezone(UTC), r.seconds, ledger.unpack(r.data, texts), r.hash) for r in rows]
