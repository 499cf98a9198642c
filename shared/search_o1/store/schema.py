"""The tables. Migrations add the audit views, and the triggers that keep traces append-only."""

from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Float,
    ForeignKey,
    Identity,
    Index,
    Integer,
    MetaData,
    Sequence,
    Table,
    Text,
    Uuid,
    func,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, JSONB

metadata = MetaData()


def _now(name: str) -> Column[datetime]:
    return Column(name, DateTime(timezone=True), nullable=False, server_default=func.now())


def _count(name: str) -> Column[int]:
    return Column(name, Integer, nullable=False, server_default="0")


def _flag(name: str) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default="false")


def _tenant(**options: Any) -> Column[str]:
    return Column("tenant", Text, ForeignKey("tenants.name"), nullable=False, **options)


def _job() -> Column[Any]:
    return Column("job_id", Uuid, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


tenants = Table(
    "tenants",
    metadata,
    Column("name", Text, primary_key=True),
    Column("max_unfinished", Integer),
    Column("jobs_per_minute", Integer),
    Column("webhook_secret", Text),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    _tenant(),
    Column("scopes", ARRAY(Text), nullable=False),
    Column("label", Text, nullable=False),
    _now("created_at"),
    Column("revoked_at", DateTime(timezone=True)),
)

# What an Idempotency-Key was first used for.
receipts = Table(
    "receipts",
    metadata,
    _tenant(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("id", Uuid, nullable=False),
    _now("created_at"),
    Index("receipts_by_age", "created_at"),
)

batches = Table(
    "batches",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("number", BigInteger, Identity(), nullable=False),
    _tenant(),
    _now("created_at"),
    Index("batches_by_tenant", "tenant", "number"),
)

# A summary of each trace, kept in step with it by `trace.append`.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Uuid, primary_key=True),
    Column("number", BigInteger, Identity(), nullable=False),
    _tenant(),
    Column("key_id", Text, nullable=False),
    Column("batch_id", Uuid, ForeignKey("batches.id")),
    Column("parent_id", Uuid),  # no foreign key: a fork outlives an erased parent
    Column("question", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("task", Text, nullable=False),
    Column("seconds_allowed", Float, nullable=False),
    Column("status", Text, nullable=False, server_default="queued"),
    _now("created_at"),
    Column("started_at", DateTime(timezone=True)),
    Column("ended_at", DateTime(timezone=True)),
    Column("answer", Text),
    Column("text", Text),
    Column("citations", JSONB, nullable=False, server_default="[]"),
    _flag("answer_quoted"),
    Column("error", Text),
    Column("notes", ARRAY(Text), nullable=False, server_default="{}"),
    _count("prompt_tokens"),
    _count("cached_tokens"),
    _count("output_tokens"),
    _count("model_calls"),
    _count("searches"),
    _count("repairs"),
    Column("events", Integer, nullable=False),
    Column("head", Text, nullable=False),
    CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="jobs_status"),
    CheckConstraint("status <> 'succeeded' OR coalesce(answer, '') <> ''", name="jobs_succeed_with_an_answer"),
    Index("jobs_by_tenant", "tenant", "number"),
    Index("jobs_by_batch", "batch_id", "number"),
    Index("jobs_by_end", "ended_at"),
    Index("jobs_waiting_alone", "tenant", "number", postgresql_where=text("status = 'queued' AND batch_id IS NULL")),
    Index(
        "jobs_waiting_in_batch", "tenant", "number", postgresql_where=text("status = 'queued' AND batch_id IS NOT NULL")
    ),
)

# One sequence for all steps, so that an attempt's number is never used again.
attempts = Sequence("attempts", metadata=metadata)

# The one live step of each running job. The primary key prevents a second.
steps = Table(
    "steps",
    metadata,
    _job(),
    Column("tenant", Text, nullable=False),
    Column("stage", Text, nullable=False),
    Column("attempt", BigInteger, nullable=False, server_default=attempts.next_value()),
    Column("phase", Text, nullable=False, server_default="sent"),
    _now("due"),  # when a `held` step's lease ends, a `resting` one is retried, or a `sent` one was sent
    Column("deadline", DateTime(timezone=True), nullable=False),
    Column("state", Text),  # the method's state; null means that it must be rebuilt from the trace
    _count("retries"),
    _count("failures"),
    _count("crashes"),
    Column("cause", Text),
    Column("troubled_since", DateTime(timezone=True)),
    CheckConstraint("phase IN ('sent', 'held', 'resting')", name="steps_phase"),
)

events = Table(
    "events",
    metadata,
    _job(),
    Column("seq", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("seconds", Float, nullable=False),
    Column("data", JSON, nullable=False),  # not jsonb, which rewrites numbers and so would break the hash
    Column("hash", Text, nullable=False),
)

# Long strings, stored once. An event holds `sha256:<hash>` in their place.
texts = Table(
    "texts",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

text_uses = Table(
    "text_uses",
    metadata,
    _job(),
    Column("hash", Text, ForeignKey("texts.hash"), primary_key=True),
    Index("text_uses_by_hash", "hash"),
)

tombstones = Table(
    "tombstones",
    metadata,
    Column("job_id", Uuid, primary_key=True),
    _tenant(),
    Column("erased_by", Text, nullable=False),
    _now("erased_at"),
    Column("events", Integer, nullable=False),
    Column("head", Text, nullable=False),
)

webhooks = Table(
    "webhooks",
    metadata,
    Column("id", Uuid, primary_key=True, server_default=func.gen_random_uuid()),
    _tenant(),
    Column("job_id", Uuid, ForeignKey("jobs.id", ondelete="CASCADE")),
    Column("batch_id", Uuid, ForeignKey("batches.id")),
    Column("url", Text, nullable=False),
    Column("phase", Text, nullable=False, server_default="waiting"),
    _now("due"),
    _count("attempts"),
    Column("outcome", Text),
    Index("webhooks_by_job", "job_id"),
    Index("webhooks_by_batch", "batch_id"),
    Index("webhooks_unfinished", "phase", "due", postgresql_where=text("phase IN ('waiting', 'sending')")),
)
