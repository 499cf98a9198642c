"""The paragraphs, tables and notes of a Word file."""

import zlib
from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from search_o1.documents.document import Document, Unreadable, table_row

MAX_XML_BYTES = 100_000_000

_SPACING = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tab stops, text that was moved away, and the second copy of a text box.
_UNSEEN = {"pPr", "moveFrom", "Fallback"}


def read_docx(data: bytes) -> Document:
    try:
        with ZipFile(BytesIO(data)) as archive:
            body, *notes = (_parts(archive, f"word/{name}") for name in ("document", "footnotes", "endnotes"))
            properties = _parts(archive, "docProps/core")
    except (BadZipFile, ParseError, zlib.error, EOFError, RuntimeError):
        raise Unreadable("the DOCX or ZIP file is damaged or encrypted") from None
    if not body:
        raise Unreadable("it is a ZIP archive, but not a DOCX file")
    text = "".join(piece for parts in (body, *notes) for part in parts for piece in _text(part))
    title = "".join(part.findtext("{*}title", "") for part in properties)
    return Document(title, "\n".join(filter(None, map(str.strip, text.split("\n")))))


def _parts(archive: ZipFile, prefix: str) -> list[Element]:
    """Word's web version numbers its parts, as in `document2.xml`."""
    entries = [entry for entry in archive.infolist() if entry.filename.rstrip("0123456789.xml") == prefix]
    if sum(entry.file_size for entry in entries) > MAX_XML_BYTES:
        raise Unreadable(f"the DOCX file inflates to more than {MAX_XML_BYTES // 10**6} MB")
    return [fromstring(archive.open(entry).read(entry.file_size)) for entry in entries]


def _text(element: Element) -> Iterator[str]:
    tag = element.tag.rpartition("}")[2]
    if tag == "t":
        yield element.text or ""
    elif tag in _SPACING:
        yield _SPACING[tag]
    elif tag == "tr":
        cells = (cell for cell in element if cell.tag.endswith(("}tc", "}sdt")))
        yield table_row("".join(_text(cell)) for cell in cells) + "\n"
    elif tag not in _UNSEEN:
        for child in element:
            yield from _text(child)
        if tag == "p":
            yield "\n"
