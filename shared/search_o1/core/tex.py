"""A short answer in words, without the TeX that models wrap it in."""

import re
import unicodedata

_ACCENTS = {"`": "\u0300", "'": "\u0301", "^": "\u0302", "~": "\u0303", "=": "\u0304", "u": "\u0306", ".": "\u0307"}
_ACCENTS |= {'"': "\u0308", "r": "\u030a", "H": "\u030b", "v": "\u030c", "c": "\u0327", "k": "\u0328"}
_SYMBOLS = {"o": "ø", "O": "Ø", "l": "ł", "L": "Ł", "aa": "å", "AA": "Å", "ae": "æ", "AE": "Æ", "oe": "œ", "ss": "ß"}
_SYMBOLS |= {"i": "ı", "dots": "…", "ldots": "…", "pounds": "£", "euro": "€"}

# \'{e}, \'e, \'{\i}, \c{c} and \c c. A command takes the space after it, and may stand in braces of its own.
_ACCENTED = re.compile(r"""\\([`'^~"]|[=.](?=\{)|[urHvck](?=[ {])) ?(?:\{\\?([A-Za-z])\}|\\?([A-Za-z]))""")
_SYMBOL = re.compile(rf"\\({'|'.join(_SYMBOLS)})(?![A-Za-z])(?:\{{\}}| )?")
_WRAPPED = re.compile(
    r"\\(?:text[a-z]*|math[a-z]+|emph|mbox|underline|operatorname|boldsymbol)\s*\{([^{}]*)\}"
    r"|\{\\(?:bf|it|rm|em|tt) ([^{}]*)\}|\{([À-ɏ,])\}"
)
_REST = (
    (r"^(\$|\*\*)([^$*]+)\1$", r"\2"),
    (r"\\[ ,;:]|\\q?quad\b|(?<=[^\W\d]|\.)~(?=\w)|(?<=\d)~(?=[^\W\d])", " "),
    (r"(?<=\d)--(?=\d)", "–"),
    (r"\\times\b", "×"),
    (r"\^\{?\\circ\}?", "°"),
    (r"\\([%$&#_])", r"\1"),
)


def plain(answer: str) -> str:
    answer = _SYMBOL.sub(lambda match: _SYMBOLS[match[1]], _ACCENTED.sub(_accented, answer))
    while (unwrapped := _WRAPPED.sub(lambda match: match[match.lastindex or 0], answer)) != answer:
        answer = unwrapped
    for tex, text in _REST:
        answer = re.sub(tex, text, answer)
    return " ".join(answer.split())


def _accented(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", (match[2] or match[3]) + _ACCENTS[match[1]])
