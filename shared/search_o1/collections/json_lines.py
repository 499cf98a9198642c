"""JSON Lines: one document a line, as `title` and `text`, or as FlashRAG's `contents`."""

import json
from collections.abc import Iterator
from typing import BinaryIO

from search_o1.core.text import clean
from search_o1.documents import Document, Unreadable
from search_o1.documents.document import MAX_TITLE_CHARS

MAX_LINE_BYTES = 16 * 2**20


def read(file: BinaryIO) -> Iterator[tuple[int, Document]]:
    """Each document with its line's number."""
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
        try:
            if document := _parse(line):
                yield number, document
        except UnicodeDecodeError:
            raise Unreadable(f"line {number} is not UTF-8; save the file as UTF-8") from None
        except json.JSONDecodeError as error:
            advice = "each line must hold one whole JSON object"
            raise Unreadable(f"line {number} is not JSON ({error.msg}: column {error.pos + 1}); {advice}") from None
        except RecursionError:
            raise Unreadable(f"line {number} is nested too deeply") from None
        except ValueError as error:
            raise Unreadable(f"line {number} {error}") from None


def _parse(line: bytes) -> Document | None:
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"is longer than {MAX_LINE_BYTES // 2**20} MiB")
    source = line.decode("utf-8-sig").strip()
    if not source:
        return None
    # Numbers stay as they were written: a title such as 1984 is often saved as one.
    record = json.loads(source, strict=False, parse_int=str, parse_float=str, parse_constant=lambda _: None)
    if not isinstance(record, dict) or not record.keys() & {"text", "contents"}:
        raise ValueError('must be an object with "text" (and "title"), or with "contents"')
    title, text, contents = (_string(record, field) for field in ("title", "text", "contents"))
    if not text and not title and "\n" in contents:
        title, text = (part.strip() for part in contents.split("\n", 1))
        title = title[1:-1] if title.startswith('"') and title.endswith('"') else title
    text = text or contents or title
    # Titles are cut, so one that is really a paragraph belongs to the text.
    if len(title) > MAX_TITLE_CHARS and title not in text:
        text = f"{title}\n{text}"
    return Document(title, text)


def _string(record: dict[str, object], field: str) -> str:
    value = record.get(field)
    if not isinstance(value, str | None):
        raise ValueError(f'has a "{field}" that is not a string')
    return clean(value or "").strip()
