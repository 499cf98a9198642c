"""Storing and reading a collection's segments. A writer holds the lock on the collection's row."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from psycopg import Cursor
from psycopg.pq import Format
from sqlalchemy import Connection, delete, event, insert, select, text, update

from search_o1.collections.segments import Segment, due_for_merge, merge
from search_o1.store.collection_tables import blocks, segments

# One value and its cut points, because an array of bytea would travel as hex.
_INSERT_BLOCKS = text("""
    INSERT INTO collection_blocks (segment_id, number, postings)
    SELECT :segment, number - 1, substring(CAST(:packed AS bytea) FROM start + 1 FOR size)
    FROM unnest(CAST(:starts AS int[]), CAST(:sizes AS int[])) WITH ORDINALITY AS block (start, size, number)
""")

_BLOCKS_OF_TERMS = text("""
    SELECT entries, (
        SELECT coalesce(string_agg(postings, ''), '') FROM collection_blocks
        WHERE segment_id = segment.id
          AND number = ANY (ARRAY(SELECT CAST(term % segment.blocks AS int) FROM unnest(CAST(:terms AS bigint[])) term))
    )
    FROM collection_segments segment WHERE collection_id = :collection
""")


def for_terms(connection: Connection, collection: int, terms: Iterable[int]) -> list[Segment]:
    """Every segment, with only the blocks that can hold these terms."""
    event.listen(connection, "before_cursor_execute", _in_binary, once=True)
    rows = connection.execute(_BLOCKS_OF_TERMS, {"collection": collection, "terms": list(terms)})
    return [Segment.unpack(entries, [postings]) for entries, postings in rows]


def add(connection: Connection, collection: int, document: int, segment: Segment) -> None:
    entries = segment.entries.copy()
    entries["document"] = document
    _insert(connection, collection, Segment(entries, segment.postings))
    sizes = select(segments.c.id, segments.c.size).where(segments.c.collection_id == collection)
    while due := due_for_merge({row.id: row.size for row in connection.execute(sizes)}):
        _merge(connection, collection, due)


def forget(connection: Connection, collection: int, document: int) -> None:
    """Mark a document's entries as deleted, and rewrite each segment that is then half dead."""
    stored = select(segments.c.id, segments.c.entries).where(segments.c.collection_id == collection)
    for key, packed in connection.execute(stored).all():
        entries = Segment.unpack(packed, []).entries.copy()
        lengths, doomed = entries["length"], entries["document"] == document
        if not lengths[doomed].any():
            continue
        lengths[doomed] = 0
        if not lengths.any():
            connection.execute(delete(segments).where(segments.c.id == key))
            continue
        connection.execute(update(segments).where(segments.c.id == key).values(entries=entries.tobytes()))
        if (lengths == 0).mean() >= 0.5:
            _merge(connection, collection, [key])


def clear(connection: Connection, collection: int) -> None:
    connection.execute(delete(segments).where(segments.c.collection_id == collection))


def _in_binary(_connection: Connection, cursor: Cursor, *_: object) -> None:
    """Writing and parsing the postings as hex would cost as much as ranking them."""
    cursor.format = Format.BINARY


def _merge(connection: Connection, collection: int, keys: Sequence[int]) -> None:
    _insert(connection, collection, merge(_take(connection, key) for key in keys))


def _take(connection: Connection, key: int) -> Segment:
    packed = connection.scalars(select(blocks.c.postings).where(blocks.c.segment_id == key)).all()
    removal = delete(segments).where(segments.c.id == key).returning(segments.c.entries)
    return Segment.unpack(connection.execute(removal).scalar_one(), packed)


def _insert(connection: Connection, collection: int, segment: Segment) -> None:
    packed = segment.blocks()
    row = {"collection_id": collection, "size": segment.size, "blocks": len(packed)}
    key = connection.scalar(insert(segments).returning(segments.c.id), row | {"entries": segment.entries.tobytes()})
    sizes = [len(block) for block in packed]
    starts = [0, *accumulate(sizes[:-1])]
    connection.execute(_INSERT_BLOCKS, {"segment": key, "packed": b"".join(packed), "starts": starts, "sizes": sizes})
