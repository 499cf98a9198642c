"""Turns HTML, PDF, DOCX, Markdown and plain text into a title and text."""

from search_o1.documents.document import Document, Unreadable
from search_o1.documents.extractor import Extractor
from search_o1.documents.formats import extract

__all__ = ["Document", "Extractor", "Unreadable", "extract"]
