"""Webhooks, and the secret that signs each tenant's."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE tenants ADD webhook_secret text;
        CREATE TABLE webhooks (
            id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
            tenant text NOT NULL REFERENCES tenants,
            job_id uuid REFERENCES jobs ON DELETE CASCADE,
            batch_id uuid REFERENCES batches,
            url text NOT NULL,
            phase text NOT NULL DEFAULT 'waiting',
            due timestamptz NOT NULL DEFAULT now(),
            attempts integer NOT NULL DEFAULT 0,
            outcome text
        );
        CREATE INDEX webhooks_by_job ON webhooks (job_id);
        CREATE INDEX webhooks_by_batch ON webhooks (batch_id);
        CREATE INDEX webhooks_unfinished ON webhooks (phase, due) WHERE phase IN ('waiting', 'sending');
    """)
