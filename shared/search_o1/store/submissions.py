"""Storing new jobs: once for each Idempotency-Key, and within their tenant's limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from uuid import UUID, uuid4

from pydantic_core import to_json
from sqlalchemy import Connection, Engine, text

from search_o1.core import ledger
from search_o1.core.events import Event, Submitted
from search_o1.core.request import BatchRequest, JobRequest
from search_o1.store import trace, webhooks
from search_o1.store.keys import Caller
from search_o1.store.trace import Tip

CHUNK = 500

# Waits for a concurrent use of the same key to commit or roll back, then returns whichever came first.
_RECEIPT = text("""
INSERT INTO receipts (tenant, key, fingerprint, id) VALUES (:tenant, :key, :fingerprint, :id)
ON CONFLICT (tenant, key) DO UPDATE SET key = receipts.key RETURNING fingerprint, id
""")

# Locks a limited tenant's row, so that two requests cannot both take its last place.
_LIMITS = text("""
SELECT max_unfinished, jobs_per_minute FROM tenants
WHERE name = :tenant AND coalesce(max_unfinished, jobs_per_minute) IS NOT NULL FOR NO KEY UPDATE
""")

_UNFINISHED = text("""
SELECT (SELECT count(*) FROM steps WHERE tenant = :tenant)
     + (SELECT count(*) FROM jobs WHERE tenant = :tenant AND status = 'queued' AND batch_id IS NULL)
     + (SELECT count(*) FROM jobs WHERE tenant = :tenant AND status = 'queued' AND batch_id IS NOT NULL)
""")

_SECONDS_UNTIL_ROOM = text("""
SELECT extract(epoch FROM created_at + interval '1 minute' - clock_timestamp())
FROM jobs WHERE tenant = :tenant ORDER BY number DESC OFFSET :room LIMIT 1
""")

_ADD_BATCH = text("INSERT INTO batches (id, tenant) VALUES (:batch, :tenant)")

_ADD_JOBS = text("""
WITH new AS (
    SELECT * FROM ROWS FROM (json_to_recordset(CAST(:jobs AS json)) AS (
        id uuid, question text, method text, task text, seconds float8, data text, hash text, texts json
    )) WITH ORDINALITY
), added AS (
    INSERT INTO jobs (id, tenant, key_id, batch_id, parent_id, question, method, task, seconds_allowed, events, head)
    SELECT id, :tenant, :key, :batch, :parent, question, method, task, seconds, 1, hash FROM new ORDER BY ordinality
), stored AS (
    INSERT INTO texts SELECT key, value FROM new, json_each_text(new.texts) ORDER BY key ON CONFLICT DO NOTHING
), used AS (
    INSERT INTO text_uses SELECT id, key FROM new, json_each_text(new.texts)
)
INSERT INTO events (job_id, seq, kind, at, seconds, data, hash)
SELECT id, 1, 'submitted', :at, 0, CAST(data AS json), hash FROM new
""")

_HEAD = text("SELECT head FROM jobs WHERE id = :job")

_BATCH_JOBS = text("SELECT id FROM jobs WHERE batch_id = :batch ORDER BY number")

_FORGET_RECEIPTS = text("DELETE FROM receipts WHERE created_at < now() - interval '24 hours'")


class KeyReused(Exception):
    """This Idempotency-Key was first sent with another body."""


@dataclass
class OverLimit(Exception):
    detail: str
    retry_after: float


@trace.despite_erasure
def submit_job(db: Engine, caller: Caller, request: JobRequest, idempotency_key: str | None = None) -> UUID:
    job = uuid4()
    with db.begin() as connection:
        if (first := _first_use(connection, caller, idempotency_key, request, job)) != job:
            return first
        _add_jobs(connection, caller, {job: request})
    return job


@trace.despite_erasure
def submit_batch(
    db: Engine, caller: Caller, request: BatchRequest, idempotency_key: str | None = None
) -> tuple[UUID, list[UUID]]:
    batch, jobs = uuid4(), {uuid4(): job for job in request.jobs}
    with db.begin() as connection:
        if (first := _first_use(connection, caller, idempotency_key, request, batch)) != batch:
            return first, list(connection.scalars(_BATCH_JOBS, {"batch": first}))
        connection.execute(_ADD_BATCH, {"batch": batch, "tenant": caller.tenant})
        _add_jobs(connection, caller, jobs, batch=batch)
        webhooks.add(connection, caller.tenant, {batch: request.webhook}, "batch")
    return batch, list(jobs)


@trace.despite_erasure
def submit_fork(
    db: Engine, caller: Caller, parent: UUID, request: JobRequest, events: Sequence[Event], idempotency_key: str | None
) -> UUID:
    job = uuid4()
    with db.begin() as connection:
        if (first := _first_use(connection, caller, idempotency_key, events, job)) != job:
            return first
        _add_jobs(connection, caller, {job: request}, parent=parent)
        trace.append(connection, Tip(job, 1, connection.execute(_HEAD, {"job": job}).scalar_one()), events)
    return job


def _add_jobs(
    connection: Connection,
    caller: Caller,
    jobs: dict[UUID, JobRequest],
    *,
    batch: UUID | None = None,
    parent: UUID | None = None,
) -> None:
    check_limits(connection, caller.tenant, len(jobs))
    at, remaining = datetime.now(UTC), iter(jobs.items())
    shared = {"tenant": caller.tenant, "key": caller.key, "batch": batch, "parent": parent, "at": at}
    while rows := [_row(job, request, caller, at) for job, request in islice(remaining, CHUNK)]:
        connection.execute(_ADD_JOBS, {**shared, "jobs": to_json(rows).decode()})
    webhooks.add(connection, caller.tenant, {job: request.webhook for job, request in jobs.items()}, "job")


def check_limits(connection: Connection, tenant: str, new: int) -> None:
    if not (limits := connection.execute(_LIMITS, {"tenant": tenant}).first()):
        return
    unfinished, per_minute = limits
    if new > (most := min(limit for limit in limits if limit is not None)):
        raise OverLimit(f"This tenant may submit at most {most} jobs at once. Split the batch.", 60)
    if unfinished and connection.execute(_UNFINISHED, {"tenant": tenant}).scalar_one() + new > unfinished:
        raise OverLimit(f"This tenant may have {unfinished} unfinished jobs. Wait for some to end.", 5)
    wait = per_minute and connection.scalar(_SECONDS_UNTIL_ROOM, {"tenant": tenant, "room": per_minute - new})
    if wait and wait > 0:
        raise OverLimit(f"This tenant may submit {per_minute} jobs a minute.", float(wait))


def forget_old_receipts(db: Engine) -> None:
    with db.begin() as connection:
        connection.execute(_FORGET_RECEIPTS)


def _first_use(connection: Connection, caller: Caller, key: str | None, body: object, new: UUID) -> UUID:
    if key is None:
        return new
    receipt = {"tenant": caller.tenant, "key": key, "fingerprint": sha256(to_json(body)).hexdigest(), "id": new}
    first = connection.execute(_RECEIPT, receipt).one()
    if first.fingerprint != receipt["fingerprint"]:
        raise KeyReused
    return UUID(str(first.id))


def _row(job: UUID, request: JobRequest, caller: Caller, at: datetime) -> dict[str, object]:
    [entry], texts = ledger.seal(job, 0, "", [Submitted(request, caller.tenant, caller.key)], at)
    summary = {"question": request.question, "method": request.method, "task": request.task}
    return {
        "id": job,
        **summary,
        "seconds": request.limits.seconds,
        "data": entry.data,
        "hash": entry.hash,
        "texts": texts,
    }
