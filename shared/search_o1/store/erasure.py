"""Erasing a job. Its tombstone is what lets the database's triggers part with the events."""

from datetime import datetime
from uuid import UUID

from sqlalchemy import Connection, Engine, text

EXPIRED_AT_ONCE = 1_000

_BURY = text("""
INSERT INTO tombstones (job_id, tenant, erased_by, events, head)
SELECT id, tenant, :by, events, head FROM jobs WHERE id = :job AND tenant = :tenant FOR UPDATE RETURNING job_id
""")

# Locked first, so that of two jobs that share a text and are erased at once, the second sees that it was the last.
_LOCK_TEXTS = text("""
SELECT hash FROM texts WHERE hash IN (SELECT hash FROM text_uses WHERE job_id = :job) ORDER BY hash FOR UPDATE
""")

_DELETE_JOB = text("DELETE FROM jobs WHERE id = :job")

_DELETE_UNUSED = text("""
DELETE FROM texts WHERE hash = ANY(:hashes) AND NOT EXISTS (SELECT FROM text_uses WHERE text_uses.hash = texts.hash)
""")

_TOMBSTONE = text("SELECT erased_at FROM tombstones WHERE job_id = :job AND tenant = :tenant")

# Locked, so that a job which is retried meanwhile is not erased while it runs.
_EXPIRED = text("""
SELECT id, tenant FROM jobs WHERE ended_at < now() - :days * interval '1 day'
ORDER BY ended_at LIMIT 1 FOR UPDATE SKIP LOCKED
""")


def erase(db: Engine, tenant: str, job: UUID, by: str) -> None:
    """Remove a job, its trace and each text that no other job uses."""
    with db.begin() as connection:
        _erase(connection, tenant, job, by)


def erased_at(db: Engine, tenant: str, job: UUID) -> datetime | None:
    with db.connect() as connection:
        moment: datetime | None = connection.scalar(_TOMBSTONE, {"job": job, "tenant": tenant})
        return moment


def erase_expired(db: Engine, days: float) -> None:
    """A bounded share of the jobs that ended more than `days` ago."""
    for _ in range(EXPIRED_AT_ONCE):
        with db.begin() as connection:
            if not (job := connection.execute(_EXPIRED, {"days": days}).first()):
                return
            _erase(connection, job.tenant, job.id, "retention")


def _erase(connection: Connection, tenant: str, job: UUID, by: str) -> None:
    if connection.execute(_BURY, {"job": job, "tenant": tenant, "by": by}).first():
        hashes = list(connection.scalars(_LOCK_TEXTS, {"job": job}))
        connection.execute(_DELETE_JOB, {"job": job})
        connection.execute(_DELETE_UNUSED, {"hashes": hashes})
