"""A web page's formulas, as TeX."""

import re
from unicodedata import normalize

from selectolax.lexbor import LexborNode

_WRAPPER = re.compile("mwe-math|katex")
_GLYPH = re.compile(r"mjx-c([0-9A-F]{2,5})\b")
_LAYOUTS = {
    ("msup", 2): "{0}^{{{1}}}",
    ("msub", 2): "{0}_{{{1}}}",
    ("msubsup", 3): "{0}_{{{1}}}^{{{2}}}",
    ("munder", 2): "{0}_{{{1}}}",
    ("munderover", 3): "{0}_{{{1}}}^{{{2}}}",
    ("mfrac", 2): r"\frac{{{0}}}{{{1}}}",
    ("mjx-frac", 2): r"\frac{{{0}}}{{{1}}}",
    ("mroot", 2): r"\sqrt[{1}]{{{0}}}",
    ("mjx-sqrt", 2): r"\sqrt{{{1}}}",
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "itable": r" \\ "}


def find_formulas(body: LexborNode) -> dict[int, str]:
    """The TeX that stands for each node, by its `mem_id`."""
    formulas = {}
    for node in body.css("math, mjx-container, script[type^='math/tex'], img.tex, img.latex"):
        tex = _tex(node).strip()
        # Renderers hide the source beside a picture of it, inside wrappers of their own.
        while (parent := node.parent) and _WRAPPER.match(parent.attrs.get("class") or ""):
            node = parent
        formulas[node.mem_id] = f"${tex}$" if tex else ""
    return formulas


def _tex(node: LexborNode) -> str:
    node = node.css_first("math") or node
    if source := node.css_first("annotation[encoding*=tex i]"):
        return source.text()
    return node.attrs.get("alttext") or node.attrs.get("alt") or _from_layout(node, 0)


def _from_layout(node: LexborNode, depth: int) -> str:
    """For MathML and MathJax's rendering of it, where the page gives no source."""
    tag = node.tag or ""
    if tag == "mjx-c" and (glyph := _GLYPH.search(node.attrs.get("class") or "")):
        return normalize("NFKC", chr(int(glyph[1], 16)))
    children = [child for child in node.iter() if not (child.tag or "-").startswith(("-", "annotation"))]
    if not children or depth > 50:
        return node.text().strip()
    parts = [_from_layout(child, depth + 1) for child in children]
    name = tag.removeprefix("mjx-")
    if layout := _LAYOUTS.get((tag, len(parts))) or _LAYOUTS.get((name, len(parts))):
        return layout.format(*parts)
    text = _SEPARATORS.get(name, "").join(parts)
    return rf"\sqrt{{{text}}}" if tag == "msqrt" else text
