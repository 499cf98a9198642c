"""The paragraphs, tables and notes of a Word file."""

import re
import zlib
from collections.abc import Callable
from io import BytesIO
from itertools import chain, groupby
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from search_o1.documents.document import Document, Unreadable, across, raised, struck, table_row

MAX_XML_BYTES = 100_000_000

_SPACING = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tab stops, text that was moved away, and the second copy of a text box.
_UNSEEN = {"pPr", "moveFrom", "Fallback"}
_LAYOUTS = {
    "f": r"\frac{<num>}{<den>}",
    "sSup": "<e>^{<sup>}",
    "sSub": "<e>_{<sub>}",
    "sSubSup": "<e>_{<sub>}^{<sup>}",
    "limLow": "<e>_{<lim>}",
    "rad": r"\sqrt[<deg>]{<e>}",
    "nary": "<chr>_{<sub>}^{<sup>} <e>",
    "func": "<fName> <e>",
    "d": "<begChr><e><endChr>",
    "m": "<mr>",
    "mr": "<e>",
    "eqArr": "<e>",
}
_SEPARATORS = {"m": r" \\ ", "eqArr": r" \\ ", "mr": " & "}
_SIGNS = {"chr": "∫", "begChr": "(", "endChr": ")"}


def read_docx(data: bytes) -> Document:
    try:
        with ZipFile(BytesIO(data)) as archive:
            body, *notes = (_parts(archive, f"word/{name}") for name in ("document", "footnotes", "endnotes"))
            properties = _parts(archive, "docProps/core")
    except (BadZipFile, ParseError, zlib.error, EOFError, RuntimeError):
        raise Unreadable("the DOCX or ZIP file is damaged or encrypted") from None
    if not body:
        raise Unreadable("it is a ZIP archive, but not a DOCX file")
    text = "".join(_text(part) for parts in (body, *notes) for part in parts)
    title = "".join(part.findtext("{*}title", "") for part in properties)
    return Document(title, "\n".join(filter(None, map(str.strip, text.split("\n")))))


def _parts(archive: ZipFile, prefix: str) -> list[Element]:
    """Word's web version numbers its parts, as in `document2.xml`."""
    entries = [entry for entry in archive.infolist() if entry.filename.rstrip("0123456789.xml") == prefix]
    if sum(entry.file_size for entry in entries) > MAX_XML_BYTES:
        raise Unreadable(f"the DOCX file inflates to more than {MAX_XML_BYTES // 10**6} MB")
    return [fromstring(archive.open(entry).read(entry.file_size)) for entry in entries]


def _text(element: Element) -> str:
    tag = element.tag.rpartition("}")[2]
    if tag == "t":
        return element.text or ""
    if tag in _SPACING:
        return _SPACING[tag]
    if tag in _UNSEEN or (tag == "r" and _is_on(element, "vanish")):
        return ""
    if tag in _LAYOUTS:
        return _equation(element, tag)
    if tag == "tr":
        cells = (cell for cell in element if cell.tag.endswith(("}tc", "}sdt")))
        spans = [across(_text(cell), _columns(cell)) for cell in cells]
        return table_row(spans[0][:1] if len(spans) == 1 else chain(*spans)) + "\n"
    # Word cuts text into runs at will, even between an exponent's sign and its digits.
    runs = groupby(((_style(child), text) for child in element if (text := _text(child))), lambda run: run[0])
    text = "".join(style("".join(text for _, text in run)) for style, run in runs)
    return f"${text}$" if tag == "oMath" else text + "\n" * (tag == "p")


def _style(run: Element) -> Callable[[str], str]:
    if not run.tag.endswith("}r"):
        return str
    if _value(run, "{*}rPr/{*}vertAlign") == "superscript":
        return raised
    return struck if _is_on(run, "strike") or _is_on(run, "dstrike") else str


def _equation(element: Element, tag: str) -> str:
    def part(slot: re.Match[str]) -> str:
        if (name := slot[1]) in _SIGNS:
            sign = _value(element, f"{{*}}{tag}Pr/{{*}}{name}")
            return _SIGNS[name] if sign is None else sign
        return _SEPARATORS.get(tag, ", ").join(map(_text, element.findall("{*}" + name)))

    return re.sub(r"[_^]\{\}|(?<=sqrt)\[\]", "", re.sub(r"<(\w+)>", part, _LAYOUTS[tag]))


def _columns(cell: Element) -> int:
    return int(_value(cell, "{*}tcPr/{*}gridSpan") or 1)


def _is_on(run: Element, switch: str) -> bool:
    return _value(run, "{*}rPr/{*}" + switch) not in (None, "0", "false", "off")


def _value(element: Element, path: str) -> str | None:
    found = element.find(path)
    return None if found is None else next(iter(found.attrib.values()), "")
