from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from search_o1.documents.document import Document


def read_html(markup: str) -> Document:
    tree = HTMLTree.parse(markup)
    return Document(tree.title or "", extract_plain_text(tree, main_content=True, alt_texts=False))
