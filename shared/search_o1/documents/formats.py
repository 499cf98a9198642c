"""Tells formats apart. Each parser is imported when it is first needed."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE
from contextlib import suppress
from pathlib import PurePosixPath

from search_o1.core.text import clean
from search_o1.documents.document import MAX_TITLE_CHARS, Document, Unreadable

_MARKUP = re.compile(
    r"\s*(<\?xml[^>]*>\s*)?(<!--.{0,2000}?-->\s*)?<(!doctype html|html|head|body|meta|title)\b", re.I | re.S
)
_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^<>]*?(?:charset|encoding)\s*=\s*["']?([\w-]+)""", re.I)
# From a few lone accents a detector guesses wildly, and Windows-1252 is by far the likeliest.
_ENOUGH_TO_GUESS = re.compile(rb"[\x80-\xff]{2}|\A(?:[\x00-\x7f]*+[\x80-\xff]){100}")
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
# A server's script may print before a PDF. A text that only quotes the header has no object after it.
_PADDED_PDF = re.compile(rb"%PDF-\d\.\d\s*+(%[^\r\n]*+\s*+)*+\d+ \d+ obj")
_BOMS = {
    BOM_UTF32_LE: "utf-32",
    BOM_UTF32_BE: "utf-32",
    BOM_UTF16_LE: "utf-16",
    BOM_UTF16_BE: "utf-16",
    BOM_UTF8: "utf-8-sig",
}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an encrypted or old-format Office file; save it as DOCX or PDF with no password",
    b"{\\rtf": "it is an RTF file; save it as DOCX or PDF",
    b"version https://git-lfs.": "it is a Git LFS pointer; run `git lfs pull` to get the file",
}
_HEADING = re.compile(r"\s*# +(.+)")


def extract(data: bytes, *, name: str = "", content_type: str = "", whole: bool = False) -> Document:
    """A document's title and text. The bytes count for more than the name and the type, which are often wrong.

    Of HTML it gives the main text, or with `whole`, all that is visible apart from navigation.
    """
    try:
        document = _parse(data, PurePosixPath(name).suffix.lower(), content_type.lower(), whole)
    except Unreadable:
        raise
    except Exception as error:  # Whatever a parser makes of a stranger's bytes concerns this document alone.
        raise Unreadable(f"the parser failed with {type(error).__name__}") from error
    if not (text := clean(document.text).strip()):
        raise Unreadable("it holds no text")
    return Document(" ".join(clean(document.title).split())[:MAX_TITLE_CHARS], text)


def is_container(data: bytes) -> bool:
    """Whether this is, or begins, a PDF or a DOCX."""
    return data.startswith((b"%PDF-", b"PK\x03\x04")) or bool(_PADDED_PDF.search(data, 0, 2048))


def _parse(data: bytes, suffix: str, content_type: str, whole: bool) -> Document:
    if data.startswith(b"PK\x03\x04"):
        from search_o1.documents.docx import read_docx

        return read_docx(data)
    if is_container(data):
        from search_o1.documents.pdf import read_pdf

        return read_pdf(data)
    for start, cause in _REFUSED.items():
        if data.startswith(start):
            raise Unreadable(cause)
    if suffix in (".pdf", ".docx") and data:
        raise Unreadable(f"it is not a {suffix[1:].upper()} file, despite its name; download or export it again")
    text = _decode(data, content_type).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    if len(_CONTROLS.findall(text, 0, 4096)) > 0.05 * len(text[:4096]) + 1:
        raise Unreadable("it is not HTML, PDF, DOCX or text")
    is_markup = "html" in content_type or suffix in (".html", ".htm", ".xhtml") or _MARKUP.match(text)
    # Markdown may begin with HTML.
    if is_markup and suffix not in (".md", ".markdown") and "markdown" not in content_type:
        from search_o1.documents.html import read_html

        return read_html(text, whole)
    heading = _HEADING.match(text)
    return Document(heading[1] if heading else "", "\n".join(line.rstrip() for line in text.split("\n")))


def _decode(data: bytes, content_type: str) -> str:
    """Labels lie, most often about UTF-8, whose bytes speak for themselves. ISO-2022 only looks like it."""
    for mark, codec in _BOMS.items():
        if data.startswith(mark):
            return data.decode(codec, "replace")
    if b"\x1b$" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode()
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

    declared = _CHARSET.search(f"<meta {content_type}>".encode(errors="replace") + data[:50_000])
    encoding = map_encoding_to_html5(declared[1].decode() if declared else "utf-8")
    if encoding == "utf-8":
        encoding = detect_encoding(data) if _ENOUGH_TO_GUESS.search(data) else "cp1252"
    return bytes_to_str(data, encoding or "utf-8", errors="replace", fallback_encodings=())
