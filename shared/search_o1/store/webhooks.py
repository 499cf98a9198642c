"""Webhooks wait here until their job or batch has ended, then until they are delivered or given up."""

import secrets
from base64 import b64encode
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from sqlalchemy import Connection, Engine, text

Phase = Literal["sending", "delivered", "abandoned"]

_ADD = text("INSERT INTO webhooks (tenant, job_id, batch_id, url) VALUES (:tenant, :job, :batch, :url)")

_REARM = text("""
UPDATE webhooks SET id = DEFAULT, phase = 'waiting', attempts = 0, outcome = NULL
WHERE job_id = :job OR batch_id = (SELECT batch_id FROM jobs WHERE id = :job)
""")

_RIPEN = text("""
UPDATE webhooks SET phase = 'sending', due = now() WHERE id IN (
    SELECT id FROM webhooks WHERE phase = 'waiting'
        AND NOT EXISTS (SELECT FROM jobs WHERE id = webhooks.job_id AND ended_at IS NULL)
        AND NOT EXISTS (SELECT FROM jobs WHERE batch_id = webhooks.batch_id AND ended_at IS NULL)
    FOR UPDATE SKIP LOCKED
)
""")

# Taking a delivery books its next attempt too, so one that dies with its gateway is sent again.
_TAKE = text("""
UPDATE webhooks SET attempts = attempts + 1, due = now() + interval '30 s' WHERE id = ANY(ARRAY(
    SELECT id FROM webhooks WHERE phase = 'sending' AND due <= now() AND tenant <> ALL(:busy)
    ORDER BY due LIMIT :most FOR UPDATE SKIP LOCKED
)) RETURNING id, tenant, job_id, batch_id, url, attempts
""")

_SETTLE = text("""
UPDATE webhooks SET phase = :phase, outcome = :outcome, due = now() + make_interval(secs => :delay) WHERE id = :id
""")

_SECRET = text("""
UPDATE tenants SET webhook_secret = coalesce(webhook_secret, :new) WHERE name = :tenant RETURNING webhook_secret
""")


@dataclass(frozen=True)
class Delivery:
    id: UUID
    tenant: str
    job: UUID | None
    batch: UUID | None
    url: str
    attempts: int


def add(connection: Connection, tenant: str, urls: dict[UUID, str | None], subject: Literal["job", "batch"]) -> None:
    rows = [
        {"tenant": tenant, "job": None, "batch": None, subject: key, "url": url} for key, url in urls.items() if url
    ]
    if rows:
        connection.execute(_ADD, rows)


def rearm(connection: Connection, job: UUID) -> None:
    """A job that is retried ends a second time, and so does its batch."""
    connection.execute(_REARM, {"job": job})


def take_due(db: Engine, most: int, busy: list[str]) -> list[Delivery]:
    """The `busy` tenants' deliveries are passed over."""
    with db.begin() as connection:
        connection.execute(_RIPEN)
        return [Delivery(*row) for row in connection.execute(_TAKE, {"most": most, "busy": busy})]


def settle(db: Engine, delivery: Delivery, phase: Phase, outcome: str, delay: float) -> None:
    with db.begin() as connection:
        connection.execute(_SETTLE, {"id": delivery.id, "phase": phase, "outcome": outcome, "delay": delay})


def secret(db: Engine, tenant: str) -> str:
    """The tenant's signing secret, made on first use."""
    new = f"whsec_{b64encode(secrets.token_bytes(32)).decode()}"
    with db.begin() as connection:
        return str(connection.scalar(_SECRET, {"tenant": tenant, "new": new}))
