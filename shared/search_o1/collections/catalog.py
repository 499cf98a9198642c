"""What the gateway and its client agree on about collections."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

MAX_UPLOAD_BYTES = 256 * 2**20
TOO_LARGE = (
    f"The file is larger than the upload limit of {MAX_UPLOAD_BYTES // 2**20} MiB. Split it into smaller files; "
    "for JSON Lines, `split -l 100000 -d --additional-suffix .jsonl FILE` does that."
)
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")

Change = Literal["added", "updated", "unchanged"]


@dataclass(frozen=True)
class Collection:
    name: str
    documents: int
    passages: int
    created_at: datetime


@dataclass(frozen=True)
class StoredDocument:
    path: str
    """Its name in the collection."""
    origin: str | None
    """Where the uploader keeps the file. It tells apart two files that share a name."""
    sha256: str
    size: int
    passages: int
    updated_at: datetime


@dataclass(frozen=True)
class Stored:
    change: Change
    document: StoredDocument


@dataclass(frozen=True)
class DocumentPage:
    documents: list[StoredDocument]
    next_cursor: str | None
