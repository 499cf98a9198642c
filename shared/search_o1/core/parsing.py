"""Reading what a model wrote. Models break the protocol in many ways, and each way has one rule here."""

import re
import zlib
from dataclasses import dataclass
from itertools import zip_longest

from search_o1.core.markers import ANSWER, BOX, END_THINK, NOTHING_FOUND, THINK, Markers, Tags
from search_o1.core.terms import sentences
from search_o1.core.tex import plain

MAX_QUERY_CHARS = 2_000

_PLACEHOLDER = re.compile(
    r"\W*((insert |enter )?(your|the|my|some)[ _])?(final[ _]|short[ _]|search[ _])?(query|answer|url|results?)"
    r"([ _]here)?\W*",
    re.I,
)
_MENTIONED = re.compile(r"[\s`'\".,;:)]|$")
_NEW_SENTENCE = re.compile(r" +(?!I\b)[A-Z\d]")
# Between two tags that are only talked about stands the middle of a sentence, as in "and close it with".
_GOES_ON = r"[\s`'\"]*(?:[,.;)]\s|(?:and|or|then|followed|to|at|before|here|tags?|markers?|tokens?)\b)"
_DANGLING = rf"(?:.*\s)?(?:and|or|the|and then|, then)|{_GOES_ON}.*\b(?:with|by|then|use|using|write|add|finally)"
_BREAKS_OFF = re.compile(rf"(?:{_DANGLING})[\s`'\"]*")
_ANSWERING = re.compile("|".join(map(re.escape, (BOX.open, ANSWER.open, END_THINK, "```"))))
# One that a sentence runs on from, as in "**Final Information** was drawn from page 1", is only a mention.
_HEADING = re.compile(
    r"(?:(?i:(?:\*\*|#+ *)Final Information)|^ *Final Information(?= *(?::|$)))"
    r"(?!(?:\*\*)?(?: +[a-z]|[.,;)`\"'])) *:?(?:\*\*)?:?",
    re.M,
)
_NOTHING = re.compile(r"\W*no helpful information(?: was| is)?(?: found| available)?[ *_]*(?:[.!\n]|$)", re.I)
_NOTHING_ABOUT = re.compile(r"\W*no helpful information(?!.*(?:[;:]|\b(?:but|however|(?:al)?though|except)\b))", re.I)
_FENCE = re.compile(r"^ *```(\w*)[^\n]*\n(.*?)\n? *```", re.S | re.M)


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

    An ask runs from the latest opening tag to the next tag, or to the end of a turn that has `ended`. It is read the
    same way in both cases, because a server may strip the stop string. If the model went on to answer, the ask is its
    first line, unless the tag was only being talked about.
    """
    asks = {tags.open: tags for tags in markers.asks}
    results = {tags.open: tags for tags in markers.replies}
    # The tag at the very end of an unfinished turn may still be growing.
    found = [tag for tag in markers.pattern.finditer(turn) if ended or tag.end() < len(turn) or tag[0].endswith(">")]
    nested = False
    for opening, closing in zip_longest(found, found[1:]):
        tag, closed_by = _tag(opening, markers), closing and _tag(closing, markers)
        before, content = turn[: opening.start()], turn[opening.end() : closing and closing.start()]
        if tag in results:
            if not _is_mention(opening) or _NEW_SENTENCE.match(content):
                return Forgery(before, opening.end())
            if closed_by == results[tag].close and not _is_filler(content):
                return Forgery(before, closing.end())
        elif tag in asks and closed_by in asks:
            nested = not _is_mention(opening)
        elif tag in asks and (closing or ended):
            tags, ran_on = asks[tag], bool(_ANSWERING.search(content))
            listed = closing and closed_by != tags.close and _is_mention(closing)
            if _is_mention(opening) and (ran_on or listed or len(content) > MAX_QUERY_CHARS):
                continue
            query = content.strip().partition("\n")[0].strip() if ran_on else content.strip()
            misspelt = nested or ran_on or opening[0] != tags.open or bool(closing and closing[0] != tags.close)
            return Ask(before, tags, query, closing.end() if closing else len(turn), misspelt)
    return None


def _tag(match: re.Match[str], markers: Markers) -> str:
    return markers.tags[(match.lastindex or 0) - 1]


def _is_mention(match: re.Match[str]) -> bool:
    """Whether a tag stands like a word: in the middle of a line, and followed by a space or punctuation."""
    line = match.string[: match.start()].rpartition("\n")[2]
    after = match.string[match.end() : match.end() + 1]
    return bool(line.strip()) and after != "\n" and bool(_MENTIONED.match(after))


def _is_filler(content: str) -> bool:
    text = " ".join(content.split())
    return not re.search(r"[^\W_]", text) or bool(_PLACEHOLDER.fullmatch(text) or _BREAKS_OFF.fullmatch(text))


def as_query(content: str) -> str | None:
    """The query on one line, or None for what is no query: a placeholder, paragraphs or talk about the markers."""
    query = " ".join(content.strip("|").split())
    prose = (
        "\n\n" in content
        or len(query) > MAX_QUERY_CHARS
        or _ANSWERING.search(query)
        or re.match(rf"[`,.;)] |{_GOES_ON}.*\w\w\.( |$)", query)
    )
    return None if prose or _is_filler(query) else query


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


def last_answer(text: str, form: Tags, *, insisted: bool = False) -> str | None:
    """The last complete answer in that form, or None. A quoted placeholder or an empty box is no answer.

    `insisted`: the model was asked for nothing else, so an answer such as "The Answer" is meant.
    """
    if form.open.startswith("```"):
        wanted = form.open.strip("`\n")
        found = [
            code for language, code in _FENCE.findall(text) if language and wanted.startswith(language.lower()[:2])
        ]
        found = found or [code for language, code in _FENCE.findall(text) if not language]
        return next((code for code in reversed(found) if code.strip()), None)
    found = _boxes(text) if form == BOX else re.findall(f"(?s){form.open}((?:(?!{form.open}).)*?){form.close}", text)
    answers = (answer.strip() for answer in reversed(found))
    return next((answer for answer in answers if _is_answer(plain(answer).lower(), insisted)), None)


def _is_answer(words: str, insisted: bool) -> bool:
    placeholder = words == "and" or ("answer" in words and _PLACEHOLDER.fullmatch(words))
    return bool(words.strip(".…")) and (not placeholder or (insisted and "your" not in words))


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


def conclusion(output: str, *, opened: bool) -> str | None:
    """What follows the reader's last **Final Information** outside its thinking, or None if it never got there."""
    if is_thinking(output, opened=opened):
        return None
    said = visible(output)
    parts = [part.strip() for part in _HEADING.split(said)[1:] if re.search(r"\w", part)]
    if parts:
        return parts[-1]
    return NOTHING_FOUND if says_nothing(said) or _NOTHING.match(said.rpartition("\n")[2]) else None


def says_nothing(finding: str) -> bool:
    """Whether it opens with the bare phrase, or is one sentence on what is lacking and nothing else."""
    return bool(_NOTHING.match(finding) or (_NOTHING_ABOUT.match(finding) and len(sentences(finding)) == 1))


def whole_sentences(text: str) -> str:
    """A text that was cut off, less its unfinished sentence. A full stop after a digit may be a decimal point."""
    if re.search(r"\D[.!?。！？]$", text):
        return text
    return text[: max((start for start, _ in sentences(text)), default=0)].rstrip()
