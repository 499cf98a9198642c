"""Reading what a model wrote. Models break the protocol in many ways, and each way has one rule here."""

import re
import zlib
from dataclasses import dataclass

from search_o1.core.markers import BOX, END_THINK, NOTHING_FOUND, THINK, Markers, Tags

MAX_QUERY_CHARS = 2_000

_PLACEHOLDER = re.compile(
    r"\W*((insert |enter )?(your|the|my|some)[ _])?(final[ _]|short[ _]|search[ _])?(query|answer|url)([ _]here)?\W*",
    re.I,
)
_MENTIONED = re.compile(r"[\s`'\".,;:)]|$")
_HEADING = re.compile(r"(?:\*\*|#+ *|^ *(?=Final Information *(?::|$)))Final Information *:?(?:\*\*)?:?", re.I | re.M)
_FENCE = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)\n? *```", re.S | re.M)
_WRAPPED = re.compile(r"\\(?:text|textbf|textit|textrm|mathrm|mathbf|mbox)\s*\{([^{}]*)\}")


@dataclass(frozen=True)
class Ask:
    """The model asked for something. `before` is its text up to the opening tag; what followed the ask is dropped."""

    before: str
    tags: Tags
    content: str
    end: int
    misspelt: bool = False


@dataclass(frozen=True)
class Forgery:
    """The model began a result block of its own."""

    before: str
    end: int


def first_move(turn: str, markers: Markers, *, ended: bool) -> Ask | Forgery | None:
    """The first ask or forged result in a turn.

    An ask runs from the latest opening tag to the next closing or result tag. Once the turn has `ended`, an unclosed
    ask runs to the end of its line, which also covers a server that strips the stop string. A tag that is followed by a
    space or punctuation, in the middle of a line, and is never closed, is only being talked about.
    """
    asks = {tags.open: tags for tags in markers.asks}
    results = {tags.open for tags in markers.replies}
    opened: re.Match[str] | None = None
    nested = False
    for match in markers.pattern.finditer(turn):
        tag = _tag(match, markers)
        if tag in asks:
            nested, opened = opened is not None and not _is_mention(opened), match
        elif opened and _is_mention(opened) and _is_mention(match) and tag != asks[_tag(opened, markers)].close:
            opened = None
        elif opened:
            tags = asks[_tag(opened, markers)]
            content = turn[opened.end() : match.start()]
            exact = (opened[0], match[0]) == (tags.open, tags.close) and not nested
            return Ask(turn[: opened.start()], tags, content.strip(), match.end(), not exact)
        elif tag in results and not _is_mention(match):
            return Forgery(turn[: match.start()], match.end())
    if not (ended and opened):
        return None
    line, _, rest = turn[opened.end() :].strip().partition("\n")
    if _is_mention(opened) and (rest or BOX.open in line):
        return None
    tags = asks[_tag(opened, markers)]
    return Ask(turn[: opened.start()], tags, line.strip(), len(turn), bool(rest) or nested or opened[0] != tags.open)


def _tag(match: re.Match[str], markers: Markers) -> str:
    return markers.tags[(match.lastindex or 0) - 1]


def _is_mention(match: re.Match[str]) -> bool:
    line = match.string[: match.start()].rpartition("\n")[2]
    after = match.string[match.end() : match.end() + 1]
    return bool(line.strip()) and after != "\n" and bool(_MENTIONED.match(after))


def as_query(content: str) -> str | None:
    """The query on one line, or None for what is no query: a placeholder, punctuation, paragraphs or quoted syntax."""
    query = " ".join(content.strip("|").split())
    prose = (
        "\n\n" in content
        or content.startswith("` ")
        or len(query) > MAX_QUERY_CHARS
        or BOX.open in query
        or END_THINK in query
    )
    filler = _PLACEHOLDER.fullmatch(query) or re.fullmatch(r"[\W_]*(and|or|and end with|and end it with)?[\W_]*", query)
    return None if prose or filler else query


def loop_start(text: str) -> int | None:
    """Where a text that has begun to repeat itself stops saying anything new."""
    recent, tail = text[-20_000:], text[-200:]
    if recent.count(tail) >= 5:
        return text.find(tail) + len(tail)
    sample = text[-4_000:].encode()  # a loop that counts, as in "Attempt 41: …", never repeats exactly
    return len(text) - 3_500 if len(text) >= 4_000 and len(zlib.compress(sample)) < 0.08 * len(sample) else None


class Lookout:
    """Fed a stream piece by piece, says when to hang up: the model loops, or the server ignored the stop string."""

    def __init__(self, markers: Markers) -> None:
        self._markers, self._text, self._checked = markers, "", 0

    def __call__(self, piece: str) -> bool:
        self._text += piece
        if len(self._text) < self._checked + 500:
            return False
        self._checked = len(self._text)
        move = first_move(self._text, self._markers, ended=False)
        # A stream that stops by itself at the marker is left to end, because its token counts come last.
        return len(self._text) > move.end + 100 if move else loop_start(self._text) is not None


def is_thinking(text: str, *, opened: bool) -> bool:
    """Whether a think block is open at the end of `text`. `opened`: the chat template began one."""
    text = THINK * opened + text
    return text.rfind(THINK) > text.rfind(END_THINK)


def visible(text: str) -> str:
    """What follows the last think block."""
    return text.rpartition(END_THINK)[2].partition(THINK)[0].strip()


def last_answer(text: str, form: Tags) -> str | None:
    """The last complete answer in that form, or None. A quoted placeholder or an empty box is no answer."""
    if form.open.startswith("```"):
        wanted = form.open.strip("`\n")
        found = [
            code for language, code in _FENCE.findall(text) if language and wanted.startswith(language.lower()[:2])
        ]
        found = found or [code for language, code in _FENCE.findall(text) if not language]
        return next((code for code in reversed(found) if code.strip()), None)
    found = _boxes(text) if form == BOX else re.findall(f"(?s){form.open}((?:(?!{form.open}).)*?){form.close}", text)
    answers = (answer.strip() for answer in reversed(found))
    return next((answer for answer in answers if plain(answer).strip(".…") and not _is_placeholder(answer)), None)


def _is_placeholder(answer: str) -> bool:
    words = plain(answer)
    return bool(_PLACEHOLDER.fullmatch(words)) and "answer" in words.lower()


def _boxes(text: str) -> list[str]:
    """The contents of every box whose braces close, in the order in which the boxes open."""
    boxes: list[tuple[int, str]] = []
    stack: list[re.Match[str]] = []
    for brace in re.finditer(r"\\?boxed\s*\{|\\.|[{}]", text):
        if brace[0] == "}" and stack:
            if (opening := stack.pop())[0] != "{":
                boxes.append((opening.end(), text[opening.end() : brace.start()]))
        elif brace[0].endswith("{") and brace[0] != "\\{":
            stack.append(brace)
    return [content for _, content in sorted(boxes)]


def plain(answer: str) -> str:
    """A boxed answer in words, without the TeX that models wrap them in."""
    while (unwrapped := _WRAPPED.sub(r"\1", answer)) != answer:
        answer = unwrapped
    for tex, text in (
        (r"\\[ ,;:]|\\q?quad\b", " "),
        (r"\{,\}", ","),
        (r"\^\{?\\circ\}?", "°"),
        (r"\\([%$&#_])", r"\1"),
    ):
        answer = re.sub(tex, text, answer)
    return " ".join(answer.split())


def conclusion(output: str, *, opened: bool) -> str | None:
    """What follows the reader's last **Final Information** outside its thinking, or None if it never got there."""
    if is_thinking(output, opened=opened):
        return None
    said = visible(output)
    parts = [part.strip() for part in _HEADING.split(said)[1:] if re.search(r"\w", part)]
    return parts[-1] if parts else NOTHING_FOUND if says_nothing(said.rpartition("\n")[2]) else None


def says_nothing(finding: str) -> bool:
    return bool(re.match(r"\W*no helpful information", finding, re.I))
