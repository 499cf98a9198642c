"""Finding, stopping and resuming jobs. A tenant reaches only its own."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, get_args
from uuid import UUID

from pydantic import AwareDatetime, Field
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Engine, bindparam, delete, func, select, text

from search_o1.core import ledger
from search_o1.core.events import Cancelled, Resumed
from search_o1.core.job import UNFINISHED, Batch, BatchPage, Job, JobPage, Status
from search_o1.core.request import Method, Strict, Text
from search_o1.store import submissions, trace, webhooks
from search_o1.store.database import run
from search_o1.store.keys import Caller
from search_o1.store.schema import batches, jobs, steps
from search_o1.store.steps import LOCK_ADMISSION
from search_o1.store.trace import Tip

_GET = select(jobs).where(jobs.c.id == bindparam("id"), jobs.c.tenant == bindparam("tenant"))
_LOCK = _GET.with_for_update(key_share=True)

# Last first, so that the window is not refilled with jobs that are about to go.
_LAST_WAITING = text("""
SELECT id, events, head FROM jobs WHERE batch_id = :batch AND tenant = :tenant AND status = 'queued'
ORDER BY number DESC LIMIT 1000 FOR NO KEY UPDATE
""")

_CANCEL_MANY = text("""
WITH ends AS (
    SELECT * FROM json_to_recordset(CAST(:ends AS json))
        AS entry(id uuid, seq integer, kind text, at timestamptz, seconds float8, data text, hash text)
), ended AS (
    UPDATE jobs SET events = seq, head = hash, status = 'cancelled', ended_at = now() FROM ends WHERE jobs.id = ends.id
)
INSERT INTO events (job_id, seq, kind, at, seconds, data, hash)
SELECT id, seq, kind, at, seconds, CAST(data AS json), hash FROM ends
""")


class Paging(Strict):
    limit: int = Field(50, ge=1, le=1000)
    cursor: int | None = Field(None, ge=0, lt=2**63)
    """The `next_cursor` of the page before."""


class Filter(Paging):
    status: Status | None = None
    method: Method | None = None
    batch: UUID | None = None
    text: Text | None = None
    """Part of the question or the answer, in any letter case."""
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    grounded: bool | None = None
    """Succeeded with, or without, a citation."""
    repaired: bool | None = None
    """The model broke the protocol."""


def get(db: Engine, tenant: str, job: UUID) -> Job | None:
    rows = run(db, _GET, id=job, tenant=tenant)
    return _job(rows[0]._mapping) if rows else None


def find(db: Engine, tenant: str, wanted: Filter) -> JobPage:
    """Newest first."""
    query = select(jobs).where(jobs.c.tenant == tenant, *_conditions(wanted)).order_by(jobs.c.number.desc())
    with db.connect() as connection:
        rows = connection.execute(query.limit(wanted.limit + 1)).mappings().all()
    cursor = rows[-2]["number"] if len(rows) > wanted.limit else None
    return JobPage(jobs=[_job(row) for row in rows[: wanted.limit]], next_cursor=cursor)


def cancel(db: Engine, tenant: str, job: UUID) -> None:
    """Its worker finds the step gone when it next renews the lease. An ended job stays as it is."""
    with db.begin() as connection:
        row = connection.execute(_LOCK, {"id": job, "tenant": tenant}).first()
        if row and row.status in UNFINISHED:
            trace.append(connection, Tip(job, row.events, row.head), [Cancelled()])
            connection.execute(delete(steps).where(steps.c.job_id == job))


def cancel_batch(db: Engine, tenant: str, batch: UUID) -> None:
    while _cancel_waiting(db, tenant, batch):
        pass
    for (job,) in run(db, select(jobs.c.id).where(jobs.c.batch_id == batch, jobs.c.status.in_(UNFINISHED))):
        cancel(db, tenant, job)


def _cancel_waiting(db: Engine, tenant: str, batch: UUID) -> int:
    """Cancel some of a batch's queued jobs, and count them."""
    with db.begin() as connection:
        connection.execute(LOCK_ADMISSION)  # it too locks many queued jobs, in another order
        at, ends = datetime.now(UTC), []
        for job, seq, head in connection.execute(_LAST_WAITING, {"batch": batch, "tenant": tenant}):
            [entry], _ = ledger.seal(job, seq, head, [Cancelled()], at)
            ends.append({"id": job, **vars(entry)})
        connection.execute(_CANCEL_MANY, {"ends": to_json(ends).decode()})
    return len(ends)


def resume(db: Engine, caller: Caller, job: UUID) -> bool:
    """Queue a failed or cancelled job again. False for any other."""
    with db.begin() as connection:
        row = connection.execute(_LOCK, {"id": job, "tenant": caller.tenant}).first()
        if not row or row.status not in ("failed", "cancelled"):
            return False
        submissions.check_limits(connection, caller.tenant, 1)
        webhooks.rearm(connection, job)
        return trace.append(connection, Tip(job, row.events, row.head), [Resumed(caller.key)])


def get_batch(db: Engine, tenant: str, batch: UUID) -> Batch | None:
    return next(iter(_batches(db, tenant, Paging(), batches.c.id == batch).batches), None)


def find_batches(db: Engine, tenant: str, paging: Paging) -> BatchPage:
    return _batches(db, tenant, paging, batches.c.number < (2**63 - 1 if paging.cursor is None else paging.cursor))


def _batches(db: Engine, tenant: str, paging: Paging, condition: ColumnElement[bool]) -> BatchPage:
    query = select(batches).where(batches.c.tenant == tenant, condition).order_by(batches.c.number.desc())
    with db.connect() as connection:
        rows = connection.execute(query.limit(paging.limit + 1)).all()
        counts = {row.id: dict.fromkeys(get_args(Status), 0) for row in rows[: paging.limit]}
        tally = select(jobs.c.batch_id, jobs.c.status, func.count()).where(jobs.c.batch_id.in_(counts))
        for batch, status, count in connection.execute(tally.group_by(jobs.c.batch_id, jobs.c.status)):
            counts[batch][status] = count
    found = [Batch(id=row.id, created_at=row.created_at, counts=counts[row.id]) for row in rows[: paging.limit]]
    return BatchPage(batches=found, next_cursor=rows[-2].number if len(rows) > paging.limit else None)


def _conditions(wanted: Filter) -> list[ColumnElement[bool]]:
    c = jobs.c
    tests: dict[str, Callable[[Any], ColumnElement[bool]]] = {
        "cursor": lambda cursor: c.number < cursor,
        "status": lambda status: c.status == status,
        "method": lambda method: c.method == method,
        "batch": lambda batch: c.batch_id == batch,
        "text": lambda text: c.question.icontains(text, autoescape=True) | c.answer.icontains(text, autoescape=True),
        "since": lambda since: c.created_at >= since,
        "until": lambda until: c.created_at < until,
        "grounded": lambda grounded: (
            (c.status == "succeeded") & ((func.jsonb_array_length(c.citations) > 0) == grounded)
        ),
        "repaired": lambda repaired: (c.repairs > 0) == repaired,
    }
    return [test(value) for name, test in tests.items() if (value := getattr(wanted, name)) is not None]


def _job(row: Mapping[Any, Any]) -> Job:
    fields = dict(row)
    return Job.model_validate({**fields, "usage": fields, "grounded": bool(fields["citations"])})
