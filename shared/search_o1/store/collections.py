"""A tenant's collections of documents.

Each change is one transaction that locks the collection's row, and each search reads one snapshot. So a search sees
a document's old version or its new one, whole.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, fields
from urllib.parse import quote

from pydantic_core import to_json
from sqlalchemy import Connection, Engine, Select, delete, func, select, text, tuple_, update
from sqlalchemy.dialects.postgresql import insert

from search_o1.collections.catalog import Collection, Stored, StoredDocument
from search_o1.collections.chunks import Chunk, snippet
from search_o1.collections.segments import Batch, batches, hashes, rank
from search_o1.core.sources import Hit
from search_o1.errors import Refusal
from search_o1.store import collection_index as index
from search_o1.store.collection_tables import collections, documents, passages

_DOCUMENT = [documents.c[field.name] for field in fields(StoredDocument)]

_INSERT_PASSAGES = text("""
    INSERT INTO collection_passages (document_id, number, place, title, text)
    SELECT :document, * FROM json_to_recordset(CAST(:chunks AS json)) AS (number int, place text, title text, text text)
""")


@dataclass(frozen=True)
class Upload:
    path: str
    origin: str | None
    sha256: str
    size: int


class PathTaken(Exception):
    """Another file, from another origin, is stored at this path."""


def exists(db: Engine, tenant: str, name: str) -> bool:
    with db.connect() as connection:
        return connection.scalar(_id_of(tenant, name)) is not None


def search(db: Engine, tenant: str, name: str, query: str, top_k: int) -> tuple[Hit, ...]:
    wanted = hashes(query)
    with db.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
        collection = connection.scalar(_id_of(tenant, name))
        if collection is None:
            raise Refusal(f"The collection {name} no longer exists. Index its files again, or name another.")
        best = rank(index.for_terms(connection, collection, wanted), wanted, top_k)
        key = tuple_(passages.c.document_id, passages.c.number)
        found = connection.execute(select(passages, documents.c.path).join(documents).where(key.in_(best))).all()
    return tuple(
        Hit(f"collection://{name}/{quote(row.path)}#{row.place}", row.title, snippet(row.text, query), row.text)
        for row in sorted(found, key=lambda row: best.index((row.document_id, row.number)))
    )


def list_collections(db: Engine, tenant: str) -> list[Collection]:
    totals = func.count(documents.c.id), func.coalesce(func.sum(documents.c.passages), 0)
    query = (
        select(collections.c.name, *totals, collections.c.created_at)
        .outerjoin(documents)
        .where(collections.c.tenant == tenant)
        .group_by(collections.c.id)
        .order_by(collections.c.name)
    )
    with db.connect() as connection:
        return [Collection(*row) for row in connection.execute(query)]


def list_documents(db: Engine, tenant: str, name: str, after: str, limit: int) -> list[StoredDocument] | None:
    """In order of path. None if there is no such collection."""
    with db.connect() as connection:
        collection = connection.scalar(_id_of(tenant, name))
        if collection is None:
            return None
        query = select(*_DOCUMENT).where(documents.c.collection_id == collection, documents.c.path > after)
        return [StoredDocument(*row) for row in connection.execute(query.order_by(documents.c.path).limit(limit))]


def keep(db: Engine, tenant: str, name: str, upload: Upload) -> Stored | None:
    """If this very content is stored at the path, note its origin and say so. Then nothing need be indexed."""
    statement = (
        update(documents)
        .where(documents.c.collection_id == _id_of(tenant, name).scalar_subquery())
        .where(documents.c.path == upload.path, documents.c.sha256 == upload.sha256)
        .values(origin=upload.origin or documents.c.origin)
    )
    with db.begin() as connection:
        row = connection.execute(statement.returning(*_DOCUMENT)).first()
    return Stored("unchanged", StoredDocument(*row)) if row else None


def put(db: Engine, tenant: str, name: str, upload: Upload, content: Iterable[Batch]) -> Stored:
    """Store a document in place of any at its path, and create the collection if need be."""
    # The update changes nothing. It takes the lock and returns the id, even against a concurrent create or delete.
    ensure = insert(collections).on_conflict_do_update(constraint="collections_name", set_={"name": name})
    with db.begin() as connection:
        collection = connection.execute(ensure.returning(collections.c.id), {"tenant": tenant, "name": name}).one().id
        at_path = documents.c.collection_id == collection, documents.c.path == upload.path
        if old := connection.execute(delete(documents).where(*at_path).returning(documents)).first():
            if upload.origin not in (None, old.origin) and upload.sha256 != old.sha256:
                raise PathTaken
            index.forget(connection, collection, old.id)
        row = asdict(upload) | {"collection_id": collection, "passages": 0}
        document = connection.execute(insert(documents).returning(documents.c.id), row).one().id
        count = 0
        for batch in content:
            connection.execute(_INSERT_PASSAGES, {"document": document, "chunks": to_json(batch.chunks).decode()})
            index.add(connection, collection, document, batch.segment)
            count += len(batch.chunks)
        counted = update(documents).where(documents.c.id == document).values(passages=count).returning(*_DOCUMENT)
        return Stored("updated" if old else "added", StoredDocument(*connection.execute(counted).one()))


def delete_document(db: Engine, tenant: str, name: str, path: str) -> bool:
    with db.begin() as connection:
        collection = connection.scalar(_id_of(tenant, name).with_for_update())
        removal = delete(documents).where(documents.c.collection_id == collection, documents.c.path == path)
        document = connection.scalar(removal.returning(documents.c.id))
        if collection is None or document is None:
            return False
        index.forget(connection, collection, document)
        return True


def delete_collection(db: Engine, tenant: str, name: str) -> bool:
    with db.begin() as connection:
        removal = delete(collections).where(collections.c.tenant == tenant, collections.c.name == name)
        return connection.execute(removal).rowcount > 0


def rebuild(db: Engine) -> int:
    """Index every tenant's stored passages afresh, as a change to `terms` requires. Gives the number of collections."""
    with db.connect() as connection:
        keys = connection.scalars(select(collections.c.id)).all()
    for collection in keys:
        with db.begin() as connection:
            connection.execute(select(collections.c.id).where(collections.c.id == collection).with_for_update())
            index.clear(connection, collection)
            owned = select(documents.c.id).where(documents.c.collection_id == collection)
            for document in connection.scalars(owned).all():
                for batch in batches(_chunks(connection, document)):
                    index.add(connection, collection, document, batch.segment)
    return len(keys)


def _chunks(connection: Connection, document: int) -> Iterator[Chunk]:
    query = select(*(passages.c[field.name] for field in fields(Chunk))).where(passages.c.document_id == document)
    with connection.execute(query, execution_options={"yield_per": 1000}) as rows:
        yield from (Chunk(*row) for row in rows)


def _id_of(tenant: str, name: str) -> Select[int]:
    return select(collections.c.id).where(collections.c.tenant == tenant, collections.c.name == name)
