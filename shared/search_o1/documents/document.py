"""What every format comes down to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

MAX_TITLE_CHARS = 300

# An ordinal's ending, a word, a mark such as ®, or a note's number in brackets.
_NO_POWER = re.compile(r"[^\W\d_]{2,}|\W*|\[.*")
_SIMPLE_POWER = re.compile(r"[-+−]?(\d+(\.\d+)?|\w)")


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


def across(text: str, columns: int) -> list[str]:
    """A cell for each column that this one spans. A label is repeated; a huge span only means "the rest"."""
    return [text] + [text if len(text) <= 40 else ""] * (columns - 1 if columns <= 40 else 0)


def raised(text: str) -> str:
    """A superscript, written so that it cannot run into the number before it."""
    power = text.strip().replace("–", "-")
    if _NO_POWER.fullmatch(power):
        return text
    return (f"^{power}" if _SIMPLE_POWER.fullmatch(power) else f"^{{{power}}}") + text[len(text.rstrip()) :]


def struck(text: str) -> str:
    """Text that is shown crossed out, such as an old price."""
    return text.replace(words, f"~~{words}~~") if (words := text.strip()) else text
