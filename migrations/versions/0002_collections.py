"""Collections, their documents and their index."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "collections",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("tenant", sa.Text, sa.ForeignKey("tenants.name"), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
        sa.UniqueConstraint("tenant", "name", name="collections_name"),
    )
    op.create_table(
        "collection_documents",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("collection_id", sa.BigInteger, _owner("collections"), nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("origin", sa.Text),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("passages", sa.Integer, nullable=False),
        sa.Column("updated_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()),
        sa.UniqueConstraint("collection_id", "path", name="collection_documents_path"),
    )
    op.create_table(
        "collection_passages",
        sa.Column("document_id", sa.Integer, _owner("collection_documents"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "collection_segments",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        sa.Column("collection_id", sa.BigInteger, _owner("collections"), nullable=False, index=True),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("blocks", sa.Integer, nullable=False),
        sa.Column("entries", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "collection_blocks",
        sa.Column("segment_id", sa.BigInteger, _owner("collection_segments"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("postings", sa.LargeBinary, nullable=False),
    )
    # Every search reads these, and compressing them costs more time than it saves.
    op.execute("ALTER TABLE collection_segments ALTER entries SET STORAGE EXTERNAL")
    op.execute("ALTER TABLE collection_blocks ALTER postings SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160)")


def downgrade() -> None:
    for table in "collection_blocks", "collection_segments", "collection_passages", "collection_documents":
        op.drop_table(table)
    op.drop_table("collections")


def _owner(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
