"""The tables that hold collections."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Identity,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    func,
)

from search_o1.store.schema import metadata


def _owner(name: str, target: str, **options: Any) -> Column[Any]:
    return Column(name, ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


collections = Table(
    "collections",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("tenant", Text, ForeignKey("tenants.name"), nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    UniqueConstraint("tenant", "name", name="collections_name"),
)

documents = Table(
    "collection_documents",
    metadata,
    Column("id", Integer, Identity(), primary_key=True),
    _owner("collection_id", "collections.id"),
    Column("path", Text, nullable=False),
    Column("origin", Text),
    Column("sha256", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("passages", Integer, nullable=False),
    Column("updated_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
    UniqueConstraint("collection_id", "path", name="collection_documents_path"),
)

passages = Table(
    "collection_passages",
    metadata,
    _owner("document_id", "collection_documents.id", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("place", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("text", Text, nullable=False),
)

# The index. It can be rebuilt from the passages; `collections.segments` describes the packed columns.
segments = Table(
    "collection_segments",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    _owner("collection_id", "collections.id", index=True),
    Column("size", Integer, nullable=False),
    Column("blocks", Integer, nullable=False),
    Column("entries", LargeBinary, nullable=False),
)

blocks = Table(
    "collection_blocks",
    metadata,
    _owner("segment_id", "collection_segments.id", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("postings", LargeBinary, nullable=False),
)
