"""The main text of a web page, with its tables and formulas.

One walk turns the tree into lines and skips the furniture. The main text is the smallest container that holds most
of the prose. It is kept whole, because facts also sit in short lines, lists and tables.
"""

from itertools import accumulate
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from search_o1.documents.document import Document, across, raised, struck, table_row
from search_o1.documents.formulas import find_formulas
from search_o1.documents.furniture import Furniture

MAIN_SHARE = 0.75
LABEL_BYTES = 40
"""A line no longer than this, less its links, is more likely a label than prose, and counts for little."""
PARAGRAPH_BYTES = 250
"""A line with more prose than this is kept wherever it stands."""
LAYOUT_CELL_BYTES = 1_000
"""A cell with more prose than this lays out the page and is no datum."""
MAX_DEPTH = 150
MAX_COLUMNS = 100

_UNSEEN = {"-comment", "script", "style", "noscript", "template", "svg", "iframe", "object", "video", "audio"}
_UNSEEN |= {"canvas", "select", "textarea", "button", "rt", "rp"}
_CONTAINERS = {"body", "main", "article", "div", "td"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {*_CONTAINERS, *_HEADINGS, "p", "br", "hr", "ul", "ol", "li", "dl", "dt", "dd", "blockquote", "pre", "table"}
_BLOCKS |= {"caption", "tr", "th", "figure", "figcaption", "section", "header", "footer", "nav", "aside", "address"}
_BLOCKS |= {"details", "summary", "form", "fieldset", "center", "dialog"}
_MARKS = _HEADINGS | {"li": "- "}
_INFLECTED = {"sup", "sub", "del", "s", "strike"}


def read_html(markup: str, whole: bool) -> Document:
    tree = LexborHTMLParser(markup)
    if tree.body is None:
        return Document("", "")
    title = tree.css_first("head > title") or tree.css_first("h1")
    for line_break in tree.css("pre br"):
        line_break.insert_after("\n")
    walk = _Walk(tree.body, Furniture(tree.body, guess=not whole))
    # On a forum, what looks like furniture is all that there is to read.
    if walk.prose < 200 and walk.skipped and (everything := _Walk(tree.body, None)).prose > 1_500:
        walk = everything
    return Document(title.text() if title else "", walk.whole_text() if whole else walk.main_text())


class _Line(NamedTuple):
    mark: str
    text: str
    prose: int
    is_fact: bool = False
    """Part of a table, definition list or infobox, and kept wherever it stands."""


class _Container(NamedTuple):
    lines: range
    style: str | None
    declared: bool
    """The page itself says that this is its main text."""


class _Walk:
    def __init__(self, body: LexborNode, furniture: Furniture | None) -> None:
        self.skipped = False
        self._furniture = furniture
        self._formulas = find_formulas(body)
        self._infoboxes = {node.mem_id for node in body.css("[class*=infobox], [class*=factbox]")}
        self._lines: list[_Line] = []
        self._containers: list[_Container] = []
        """Inner ones come first."""
        self._pieces: list[str] = []
        self._link_chars = 0
        self._mark = ""
        self._spans: dict[int, tuple[str, int]] = {}
        """By column, the text of a cell that reaches down from an earlier row, and for how many more rows."""
        self._visit(body, "body", 0, in_link=False)
        self.prose = sum(line.prose for line in self._lines)

    def whole_text(self) -> str:
        return "\n".join(line.mark + line.text for line in self._lines)

    def main_text(self) -> str:
        lines = self._lines
        sums = [0, *accumulate(line.prose for line in lines)]
        holders = (c for c in self._containers if sums[c.lines.stop] - sums[c.lines.start] > MAIN_SHARE * self.prose)
        main = next(holders, self._containers[-1])
        start = main.lines.start
        # A long text is often cut into several containers of one class.
        twins = [c for c in self._containers if main.style and c.style == main.style and start not in c.lines]
        kept = {n for part in (main, *twins) for n in part.lines}
        kept.update(n for c in self._containers if c.declared and start in c.lines for n in c.lines if lines[n].prose)
        # A summary often stands apart from the text, under the headline.
        headline = max((n for n, line in enumerate(lines[: start + 1]) if line.mark == "# "), default=start)
        kept.update(n for n in range(headline, start) if lines[n].prose > LABEL_BYTES)
        kept.update(n for n, line in enumerate(lines) if line.is_fact or line.prose > PARAGRAPH_BYTES)
        return "\n".join(lines[n].mark + lines[n].text for n in sorted(kept))

    def _visit(self, node: LexborNode, tag: str, depth: int, in_link: bool) -> None:
        if block := tag in _BLOCKS:
            self._end_line()
            self._mark = _MARKS.get(tag, self._mark)
        start = len(self._lines)
        if tag == "pre":
            code = (line.rstrip() for line in node.text().split("\n"))
            self._lines += (_Line("", line, len(line) // 2) for line in code if line)
        elif depth > MAX_DEPTH:
            self._pieces.append(node.text(separator=" "))
        elif tag == "tr":
            self._row(node, depth)
        elif tag == "table":
            outer, self._spans = self._spans, {}
            self._children(node, depth, in_link)
            self._spans = outer
        elif tag in _INFLECTED:
            self._inflected(node, tag, depth, in_link)
        else:
            self._children(node, depth, in_link or tag == "a")
        if block:
            self._end_line()
            self._mark = ""
        if tag == "dl" or (self._infoboxes and node.mem_id in self._infoboxes):
            self._lines[start:] = [line._replace(is_fact=True) for line in self._lines[start:]]
        if tag in _CONTAINERS:
            attributes = node.attrs
            declared = tag == "main" or attributes.get("role") == "main"
            self._containers.append(_Container(range(start, len(self._lines)), attributes.get("class"), declared))

    def _children(self, node: LexborNode, depth: int, in_link: bool) -> None:
        for child in node.iter(include_text=True):
            tag = child.tag or "-comment"
            if tag == "-text":
                self._pieces.append(text := child.text_content or "")
                if in_link:
                    self._link_chars += len(text.strip())
            elif self._formulas and child.mem_id in self._formulas:
                self._pieces.append(self._formulas[child.mem_id])
            # An accordion's question is a button inside a heading.
            elif tag in _UNSEEN and not (tag == "button" and node.tag in _HEADINGS):
                continue
            elif self._furniture and self._furniture.holds(child, tag):
                self.skipped = True
            else:
                self._visit(child, tag, depth + 1, in_link)

    def _inflected(self, node: LexborNode, tag: str, depth: int, in_link: bool) -> None:
        """Text whose look changes its meaning."""
        start, lines, link_chars = len(self._pieces), len(self._lines), self._link_chars
        after_digit = start and self._pieces[-1][-1:].isdigit()
        self._children(node, depth, in_link)
        if len(self._lines) > lines:  # It holds whole blocks, or was never closed.
            if tag == "del":
                self._lines[lines:] = [line._replace(text=struck(line.text)) for line in self._lines[lines:]]
            return
        text = "".join(self._pieces[start:])
        if tag == "sub":
            text = f"_{text}" if after_digit else text
        elif tag == "sup":
            is_link = node.prev is None if in_link else self._link_chars > link_chars
            text = f"[{text}]" if is_link and text.strip().isdigit() else raised(text)
        else:
            text = struck(text)
        self._pieces[start:] = [text]

    def _row(self, row: LexborNode, depth: int) -> None:
        """One line for the row, with each cell that spans rows repeated, so that a row makes sense alone."""
        start, containers = len(self._lines), len(self._containers)
        cells = {column: text for column, (text, _) in self._spans.items()}
        self._spans = {column: (text, rows - 1) for column, (text, rows) in self._spans.items() if rows > 1}
        column, count, layout = 0, len(cells), False
        for cell in row.iter():
            if cell.tag not in ("td", "th"):
                continue
            first = len(self._lines)
            self._visit(cell, cell.tag, depth + 1, in_link=False)
            lines = self._lines[first:]
            layout = layout or (len(lines) > 1 and sum(line.prose for line in lines) > LAYOUT_CELL_BYTES)
            while column in cells:
                column += 1
            count, rows = count + 1, _span(cell, "rowspan")
            content = "; ".join(line.text for line in lines) or _pictured(cell)
            for text in across(content, _span(cell, "colspan") if column < MAX_COLUMNS else 1):
                cells[column] = text
                if rows > 1:
                    self._spans[column] = (text[:200], rows - 1)
                column += 1
        if not layout and count > 1:
            text = table_row(cells[column] for column in sorted(cells))
            prose = max(sum(line.prose for line in self._lines[start:]), len(text) // 4)
            self._lines[start:] = [_Line("", text, prose, is_fact=True)] if text else []
            del self._containers[containers:]

    def _end_line(self) -> None:
        if not self._pieces:
            return
        if text := " ".join("".join(self._pieces).split()):
            size = len(text.encode()) - 2 * self._link_chars
            prose = max(0, size // 6, size - LABEL_BYTES)
            self._lines.append(_Line(self._mark, text, prose))
            self._mark = ""
        self._pieces.clear()
        self._link_chars = 0


def _pictured(cell: LexborNode) -> str:
    """What a cell with no text says through its icons."""
    icons = cell.css("img[alt], [aria-label], img[title], .sr-only, .visually-hidden, svg > title")
    names = (
        icon.attrs.get("alt") or icon.attrs.get("aria-label") or icon.attrs.get("title") or icon.text()
        for icon in icons
    )
    return " ".join(dict.fromkeys(names))


def _span(cell: LexborNode, attribute: str) -> int:
    value = cell.attrs.get(attribute) or ""
    return max(1, int(value)) if value.isdecimal() and len(value) < 4 else 1
