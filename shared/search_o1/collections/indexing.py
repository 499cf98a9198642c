"""From an uploaded file to batches that are ready to store.

`prepare` is all the heavy work, so it runs in a process of its own. It hands its result over on disk, which lets the
gateway hold one batch at a time.
"""

import pickle
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath

from search_o1.collections import json_lines
from search_o1.collections.catalog import JSON_LINES_SUFFIXES
from search_o1.collections.chunks import Chunk, split
from search_o1.collections.segments import Batch, batches
from search_o1.documents import Document, Unreadable, extract
from search_o1.documents.child import cap_memory
from search_o1.documents.document import MAX_TITLE_CHARS

JSON_LINES_TYPES = ("application/jsonl", "application/x-ndjson")


def prepare(source: Path, name: str, content_type: str, target: Path) -> None:
    """Raises `Unreadable`. It caps the memory of the process that calls it."""
    cap_memory()
    with target.open("wb") as out:
        try:
            for batch in batches(read(source, name, content_type)):
                pickle.dump(batch, out)
        except (Unreadable, OSError):
            raise
        except Exception as error:
            raise Unreadable(f"the parser failed with {type(error).__name__}") from None
        if not out.tell():
            raise Unreadable("it holds no text")


def prepared(target: Path) -> Iterator[Batch]:
    with target.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def read(source: Path, name: str, content_type: str = "") -> Iterator[Chunk]:
    numbers, stem = count(), PurePosixPath(name).stem
    for line, document in _documents(source, name, content_type):
        title = " ".join((document.title or stem)[:MAX_TITLE_CHARS].split())
        for part, text in enumerate(split(document.text), 1):
            yield Chunk(next(numbers), f"line={line}&passage={part}" if line else f"passage={part}", title, text)


def _documents(source: Path, name: str, content_type: str) -> Iterator[tuple[int | None, Document]]:
    if name.lower().endswith(JSON_LINES_SUFFIXES) or content_type.startswith(JSON_LINES_TYPES):
        with source.open("rb") as file:
            yield from json_lines.read(file)
    else:
        yield None, extract(source.read_bytes(), name=name, content_type=content_type, whole=True)
