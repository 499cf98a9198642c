"""What every format comes down to."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Document:
    title: str
    """Empty where the document states none."""
    text: str


class Unreadable(Exception):
    """A document yields no text. The message names the cause."""


def table_row(cells: Iterable[str]) -> str:
    """One line for a row. Empty cells between others stay, so that columns can be counted."""
    return " | ".join(" ".join(cell.split()) for cell in cells).rstrip(" |").lstrip()
