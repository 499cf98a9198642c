"""Tells formats apart. Each parser is imported when it is first needed."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from search_o1.core.text import clean
from search_o1.documents.document import Document, Unreadable

_MARKUP = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.{0,2000}?-->\s*)?<(!doctype html|html|head|body|meta|title)\b", re.I | re.S
)
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)
# From a few lone accents a detector guesses wildly, and Windows-1252 is by far the likeliest.
_ENOUGH_TO_GUESS = re.compile(rb"[\x80-\xff]{2}|\A(?:[\x00-\x7f]*+[\x80-\xff]){100}")
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
_HEADING = re.compile(r"\s*# +(.+)")


def extract(data: bytes, *, name: str = "", content_type: str = "") -> Document:
    """A document's title and text. The bytes count for more than the name and the type, which are often wrong."""
    try:
        document = _parse(data, PurePosixPath(name).suffix.lower(), content_type.lower())
    except Unreadable:
        raise
    except Exception as error:  # Whatever a parser makes of a stranger's bytes concerns this document alone.
        raise Unreadable(f"the parser failed with {type(error).__name__}") from error
    if not (text := clean(document.text).strip()):
        raise Unreadable("it holds no text")
    return Document(" ".join(clean(document.title).split())[:300], text)


def is_container(data: bytes) -> bool:
    """Whether this is, or begins, a PDF or a DOCX."""
    return data.startswith((b"%PDF-", b"PK\x03\x04")) or (b"%PDF-" in data[:1024] and b"%%EOF" in data[-32:])


def _parse(data: bytes, suffix: str, content_type: str) -> Document:
    if data.startswith(b"PK\x03\x04"):
        from search_o1.documents.docx import read_docx

        return read_docx(data)
    if is_container(data):
        from search_o1.documents.pdf import read_pdf

        return read_pdf(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it is an encrypted or old-format Office file; save it as DOCX or PDF with no password")
    text = _decode(data, content_type).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    if len(_CONTROLS.findall(text, 0, 4096)) > 0.05 * len(text[:4096]) + 1:
        raise Unreadable("it is not HTML, PDF, DOCX or text")
    if "html" in content_type or suffix in (".html", ".htm", ".xhtml") or _MARKUP.match(text):
        from search_o1.documents.html import read_html

        return read_html(text)
    heading = _HEADING.match(text)
    return Document(heading[1] if heading else "", "\n".join(line.rstrip() for line in text.split("\n")))


def _decode(data: bytes, content_type: str) -> str:
    """Labels lie, most often about UTF-8, whose bytes speak for themselves. ISO-2022 only looks like it."""
    if b"\x1b$" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

    declared = _CHARSET.search(f"<meta {content_type}>".encode(errors="replace") + data[:50_000])
    encoding = map_encoding_to_html5(declared[1].decode() if declared else "utf-8")
    if encoding == "utf-8":
        encoding = detect_encoding(data) if _ENOUGH_TO_GUESS.search(data) else "cp1252"
    return bytes_to_str(data, encoding or "utf-8", errors="replace", fallback_encodings=())
