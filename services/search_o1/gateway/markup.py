"""Markdown and TeX, from a model or a page, as HTML that can neither run nor load anything."""

import re
from collections.abc import Sequence
from contextlib import suppress
from html import escape, unescape
from typing import Any
from xml.etree.ElementTree import tostring

import nh3
from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from search_o1.core.text import clean

MAX_FORMULA_CHARS = 2_000

_HTML = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li mark ol p pre s strong table tbody td th thead tr ul"
_MATHML = (
    "math menclose mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub msubsup msup mtable mtd "
    "mtext mtr munder munderover"
)
_ALLOWED = nh3.Cleaner(
    tags={*_HTML.split(), *_MATHML.split()},
    attributes={
        "*": {"accent", "displaystyle", "fence", "form", "linethickness", "mathvariant", "movablelimits", "stretchy"},
        "a": {"href"},
        "math": {"display"},
        "mspace": {"width"},
        "ol": {"start"},
    },
    url_schemes={"http", "https"},
    url_relative="deny",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)
# A macro can double its output with each few characters.
_DEFINES_MACRO = re.compile(r"\\(?:def|newcommand|newenvironment|DeclareMathOperator)")
# Forms that models write and the dollar plugin leaves. The plugins' block rules are not used: they miss a formula
# that follows a line of text.
_FORMULA = re.compile(
    r"""\\\( (?P<math_inline> (?: [^\\] | \\[^()] )++ ) \\\)
    | \\\[ (?P<math_block> (?: [^\\] | \\[^\[\]] )++ ) \\\]
    | \$[ ] (?P<math_spaced> [^$\n]++ ) (?<=[ ])\$(?!\d)
    | \\boxed\{ (?P<boxed> (?: [^{}] | \{ (?: [^{}] | \{[^{}]*+\} )*+ \} )++ ) \}""",
    re.VERBOSE,
)
_CODE_OR_DISPLAY = re.compile(r"(```.*?(?:```|\Z))|\\\[(?:[^\\]|\\[^\[\]])++\\\]|\$\$[^$]++\$\$", re.DOTALL)


def to_html(text: str) -> str:
    # On one line, a formula's `+ x` cannot be taken for a list, nor its `=` for a heading.
    joined = _CODE_OR_DISPLAY.sub(lambda match: match[1] or match[0].replace("\n", " "), clean(text))
    return _ALLOWED.clean(_MARKDOWN.render(joined))


def _mathml(tex: str, display: str) -> str:
    """The formula, or its source where it cannot be set."""
    if len(tex) <= MAX_FORMULA_CHARS and not _DEFINES_MACRO.search(tex):
        with suppress(Exception):  # the converter's errors have no common base
            math = convert_to_element(tex, display=display)
            # Its own `convert` unescapes the whole result, which would turn \text{<b>} into a tag.
            for element in math.iter():
                element.text = element.text and unescape(element.text)
            return tostring(math, encoding="unicode")
    return f"<code>{escape(tex)}</code>"


def _find_formula(state: StateInline, silent: bool) -> bool:
    if not (match := _FORMULA.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        kind = str(match.lastgroup)
        state.push(kind, "", 0).content = match[kind]
    state.pos = match.end()
    return True


def _render_formula(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    kind, tex = tokens[index].type, tokens[index].content
    if kind == "boxed":
        # Set as a formula, a name would lose its spaces.
        content = _mathml(tex, "inline") if re.search(r"[\\_^]", tex) else escape(tex)
        return f"<mark>{content}</mark>"
    return _mathml(tex, "inline" if kind in ("math_inline", "math_spaced") else "block")


# Each use of a reference repeats its whole address, so a short text could give a huge page.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).disable(["image", "reference"])
_MARKDOWN.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True).disable("math_block")
_MARKDOWN.inline.ruler.before("escape", "formula", _find_formula)
for _kind in ("math_inline", "math_spaced", "math_inline_double", "math_block", "boxed"):
    _MARKDOWN.add_render_rule(_kind, _render_formula)
