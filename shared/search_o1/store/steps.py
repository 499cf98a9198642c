"""The life of a step: admitted, claimed under a lease, then committed, deferred or swept up.

Each change gives the step a new attempt number, and each write names the attempt that it claimed. So a worker that
was frozen, cancelled or sent a message twice finds no row, and changes nothing.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlalchemy import Engine, TextClause, text

from search_o1.core.events import Event
from search_o1.core.retries import SUSPECT_CRASHES, Trouble
from search_o1.core.steps import Stage
from search_o1.store import trace
from search_o1.store.database import Lock, run
from search_o1.store.trace import Tip

_TICKET = f"job_id, stage, attempt, crashes >= {SUSPECT_CRASHES}"
_CLAIM_COLUMNS = """
    job_id, events, head, stage, attempt, steps.tenant, batch_id IS NULL AS interactive, state, cause,
    retries, failures, crashes, coalesce(extract(epoch FROM now() - troubled_since), 0) AS troubled
"""

LOCK_ADMISSION = text(f"SELECT pg_advisory_xact_lock({Lock.ADMIT.value})")

# Jobs sent alone go before batches. Within each kind, the tenant with the fewest running jobs goes first.
_ADMIT = text(f"""
WITH load AS (
    SELECT tenant AS name, count(*) AS running FROM steps GROUP BY tenant
), room AS (
    SELECT greatest(0, :window - count(*)) AS free FROM steps
), line AS (
    SELECT id, batched, row_number() OVER (ORDER BY batched, coalesce(running, 0) + place, number) AS slot
    FROM tenants LEFT JOIN load USING (name), LATERAL (
        (SELECT id, number, false AS batched, row_number() OVER (ORDER BY number) AS place FROM jobs
         WHERE tenant = name AND status = 'queued' AND batch_id IS NULL ORDER BY number LIMIT (TABLE room))
        UNION ALL
        (SELECT id, number, true, row_number() OVER (ORDER BY number) FROM jobs
         WHERE tenant = name AND status = 'queued' AND batch_id IS NOT NULL ORDER BY number LIMIT (TABLE room))
    ) AS waiting
), admitted AS (
    UPDATE jobs SET status = 'running', started_at = now()
    WHERE id = ANY(ARRAY(SELECT id FROM line WHERE slot <= (TABLE room) - CAST(batched AS integer) * :reserved))
        AND status || '' = 'queued'  -- as written, so that the planner goes by id and not through the whole backlog
    RETURNING id, number, tenant, seconds_allowed
)
INSERT INTO steps (job_id, tenant, stage, deadline)
SELECT id, tenant, 'reason', now() + make_interval(secs => seconds_allowed) FROM admitted ORDER BY number
RETURNING {_TICKET}
""")

_CLAIM = text(f"""
UPDATE steps SET phase = 'held', due = now() + make_interval(secs => :lease)
FROM jobs WHERE job_id = :job AND id = :job AND attempt = :attempt AND phase = 'sent'
RETURNING {_CLAIM_COLUMNS}
""")

_RENEW = text("""
UPDATE steps SET due = now() + make_interval(secs => :lease) WHERE attempt = ANY(:attempts) RETURNING attempt
""")

_FENCE = "WHERE job_id = (TABLE locked) AND attempt = :attempt"

_ADVANCE = trace.appending(f"""
UPDATE steps SET stage = :stage, state = :state, attempt = DEFAULT, phase = 'sent', due = now(),
    retries = 0, failures = 0, crashes = 0, cause = NULL, troubled_since = NULL
{_FENCE} RETURNING {_TICKET}
""")

_DEFER = trace.appending(f"""
UPDATE steps SET attempt = DEFAULT, phase = 'resting', due = now() + make_interval(secs => :delay), cause = :cause,
    retries = :retries, failures = :failures, crashes = :crashes, troubled_since = coalesce(troubled_since, now())
{_FENCE} RETURNING {_TICKET}
""")

_HAND_BACK = trace.appending(
    f"UPDATE steps SET attempt = DEFAULT, phase = 'sent', due = now() {_FENCE} RETURNING {_TICKET}"
)

_FINISH = trace.appending(f"DELETE FROM steps {_FENCE} RETURNING {_TICKET}")

# After a restart of Postgres, live workers get a moment to renew the leases that ran out while it was down.
_EXPIRED = text(f"""
SELECT {_CLAIM_COLUMNS} FROM steps JOIN jobs ON id = job_id
WHERE phase = 'held' AND greatest(due, pg_postmaster_start_time() + interval '3 s') < now()
""")

_OVERDUE = text(f"SELECT {_CLAIM_COLUMNS} FROM steps JOIN jobs ON id = job_id WHERE deadline < now()")

_UNCLAIMED = text("SELECT stage, count(*) FROM steps WHERE phase = 'sent' GROUP BY stage")

_SEND_DUE = text(f"""
UPDATE steps SET phase = 'sent', due = now() WHERE job_id IN (
    SELECT job_id FROM steps
    WHERE phase = 'resting' AND due <= now() OR phase = 'sent' AND stage = ANY(:lossy) AND due < now() - interval '3 s'
    FOR UPDATE SKIP LOCKED
) RETURNING {_TICKET}
""")


@dataclass(frozen=True)
class Ticket:
    """What a queue message holds."""

    job: UUID
    stage: Stage
    attempt: int
    suspect: bool = False


@dataclass(frozen=True)
class Claim:
    tip: Tip
    stage: Stage
    attempt: int
    tenant: str
    interactive: bool
    state: str | None
    cause: str | None
    """Why the last attempt went wrong."""
    trouble: Trouble


def admit(db: Engine, window: int) -> list[Ticket]:
    """Start waiting jobs until `window` are running. Batches leave an eighth free, so a lone job starts at once."""
    reserved = min(window - 1, max(1, window // 8))
    with db.begin() as connection:
        connection.execute(LOCK_ADMISSION)
        return [Ticket(*row) for row in connection.execute(_ADMIT, {"window": window, "reserved": reserved})]


def claim(db: Engine, ticket: Ticket, lease: float) -> Claim | None:
    rows = run(db, _CLAIM, job=ticket.job, attempt=ticket.attempt, lease=lease)
    return _claim(rows[0]) if rows else None


def renew(db: Engine, attempts: Collection[int], lease: float) -> set[int]:
    """The attempts that are still wanted. The others were cancelled or superseded."""
    return {row.attempt for row in run(db, _RENEW, attempts=list(attempts), lease=lease)}


def commit(
    db: Engine, claim: Claim, events: Sequence[Event], seconds: float, stage: Stage, state: str
) -> Ticket | None:
    """Record a step's outcome and set up the next. None if the claim is stale."""
    return _write(db, claim, events, seconds, _ADVANCE, stage=stage, state=state)


def finish(db: Engine, claim: Claim, events: Sequence[Event], seconds: float = 0.0) -> bool:
    """Record the events that end a job."""
    return _write(db, claim, events, seconds, _FINISH) is not None


def defer(db: Engine, claim: Claim, events: Sequence[Event], cause: str, trouble: Trouble, delay: float) -> bool:
    counts = {"retries": trouble.retries, "failures": trouble.failures, "crashes": trouble.crashes}
    return _write(db, claim, events, 0.0, _DEFER, cause=cause, delay=delay, **counts) is not None


def hand_back(db: Engine, claim: Claim) -> Ticket | None:
    return _write(db, claim, [], 0.0, _HAND_BACK)


def expired(db: Engine) -> list[Claim]:
    return [_claim(row) for row in run(db, _EXPIRED)]


def overdue(db: Engine) -> list[Claim]:
    return [_claim(row) for row in run(db, _OVERDUE)]


def unclaimed(db: Engine) -> dict[Stage, int]:
    return dict(run(db, _UNCLAIMED))


def send_due(db: Engine, lossy: Collection[Stage]) -> list[Ticket]:
    """Steps whose wait is over, and unclaimed ones in the stages that have lost messages."""
    return [Ticket(*row) for row in run(db, _SEND_DUE, lossy=list(lossy))]


@trace.despite_erasure
def _write(
    db: Engine, claim: Claim, events: Sequence[Event], seconds: float, change: TextClause, **values: Any
) -> Ticket | None:
    rows = run(db, change, **trace.values(claim.tip, events, seconds), attempt=claim.attempt, **values)
    return Ticket(*rows[0]) if rows else None


def _claim(row: Any) -> Claim:
    tip = Tip(row.job_id, row.events, row.head)
    trouble = Trouble(row.retries, row.failures, row.crashes, float(row.troubled))
    return Claim(tip, row.stage, row.attempt, row.tenant, row.interactive, row.state, row.cause, trouble)
