"""The text of every page of a PDF."""

from contextlib import closing

import pypdfium2

from search_o1.documents.document import Document, Unreadable


def read_pdf(data: bytes) -> Document:
    try:
        with closing(pypdfium2.PdfDocument(data)) as pdf:
            title = pdf.get_metadata_value("Title")
            text = "\n\n".join(_page_text(page) for page in pdf)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        raise Unreadable("the PDF is encrypted and needs a password" if locked else "the PDF is damaged") from None
    if not text.strip():
        raise Unreadable("the PDF has no text layer; if it is a scan, run OCR on it first")
    return Document(title, text)


def _page_text(page: pypdfium2.PdfPage) -> str:
    with closing(page):
        text: str = page.get_textpage().get_text_range()
    # PDFium marks a hyphen at the end of a line with U+FFFE.
    return text.replace("\r\n", "\n").replace("\ufffe", "")
