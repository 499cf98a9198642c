"""The hash chain that makes a trace tamper-evident.

Hashes are taken over an event's JSON, never over our classes, so an old trace verifies under any later version.
"""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field, TypeAdapter

from search_o1.core.events import Event

REFERENCE = "sha256:"
LONG_CHARS = 1_024

_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


@dataclass(frozen=True)
class Entry:
    """An event in its place in a trace."""

    seq: int
    kind: str
    at: datetime
    seconds: float
    """How long the step behind it took."""
    data: dict[str, Any]
    hash: str

    def event(self) -> Event:
        return _EVENT.validate_python({**self.data, "kind": self.kind})


@dataclass(frozen=True)
class Sealed:
    """An entry as it is stored: its JSON names each long string by hash."""

    seq: int
    kind: str
    at: datetime
    seconds: float
    data: str
    hash: str


def seal(
    job: UUID, seq: int, head: str, events: Iterable[Event], at: datetime, seconds: float = 0.0
) -> tuple[list[Sealed], dict[str, str]]:
    """Chain events after entry `seq`, whose hash is `head`. Also returns their long strings, by hash."""
    sealed: list[Sealed] = []
    texts: dict[str, str] = {}
    for event in events:
        seq, data = seq + 1, pack(_EVENT.serializer.to_python(event, mode="json", exclude={"kind"}), texts)
        head = link(head, job, seq, event.kind, at, seconds, data)
        sealed.append(Sealed(seq, event.kind, at, seconds, data, head))
        seconds = 0.0
    return sealed, texts


def link(previous: str, job: UUID, seq: int, kind: str, at: datetime, seconds: float, data: str) -> str:
    moment = at.astimezone(UTC).isoformat(timespec="microseconds")
    return sha256(f"{previous}\n{job}\n{seq}\n{kind}\n{moment}\n{seconds:.6f}\n{data}".encode()).hexdigest()


def pack(data: dict[str, Any], texts: dict[str, str]) -> str:
    """Canonical JSON, with each long string moved to `texts`."""

    def by_reference(text: str) -> str:
        if len(text) < LONG_CHARS and not text.startswith(REFERENCE):
            return text
        digest = sha256(text.encode()).hexdigest()
        texts[digest] = text
        return REFERENCE + digest

    return json.dumps(_map_strings(data, by_reference), ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def unpack(data: Any, texts: dict[str, str]) -> Any:
    """A lost text stays a reference, which no longer matches the entry's hash."""
    return _map_strings(
        data, lambda text: texts.get(text[len(REFERENCE) :], text) if text.startswith(REFERENCE) else text
    )


def references(data: Any) -> list[str]:
    """The hashes of the texts that a stored entry names."""
    return re.findall(f'"{REFERENCE}([0-9a-f]{{64}})"', json.dumps(data))


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    return [_map_strings(item, change) for item in value] if isinstance(value, list) else value
