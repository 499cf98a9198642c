"""Text as search sees it: its words, its terms and its sentences."""

import re
import threading
import unicodedata
from collections.abc import Collection, Sequence
from itertools import chain, filterfalse
from operator import add

import Stemmer

MAX_SENTENCE_CHARS = 500

STOP_WORDS = frozenset(
    """a about after also am an and any are as at be been before being both but by can could did do does during each for
    from had has have he her hers him his how i if in into is it its many me much my of on or our s she should so
    some such t than that the their them then there these they this those to was we were what when where which while
    who whom whose why will with would you your""".split()  # noqa: SIM905
)

# Scripts that put no space between words: Thai, kana and Han.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_RUN = re.compile(f"([{_UNSPACED}]+)")
_ASCII_FOLD = bytes(
    byte if byte > 127 else ord(chr(byte).lower() if chr(byte).isalnum() else " ") for byte in range(256)
)
_PLAIN_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "\xad": ""}

_VISIBLE = re.compile(r"\S")
_SENTENCE_END = re.compile(
    r"""[.!?\n。！？；।؟] (?:
        (?<=\n)
      | (?<=[。！？；।؟]) [”’」』）]*
      | (?<!\b[A-Zbcdmv]\.) (?<!\b(?:Mr|Ms|Dr|St|Mt|No|Jr|Sr|vs)\.)
        (?<!\b(?:Mrs|Gen|Col|Rev|Sen|Gov|Jan|Feb|Aug|Sep|Oct|Nov|Dec)\.) (?<!\b(?:Sept|Prof)\.)
        ["'”’)]{0,3} (?:\[\w{1,3}\]){0,9} (?=\s+[^\sa-z])
    )""",
    re.VERBOSE,
)


class _Folds(dict[int, str]):
    """A table for `str.translate`, filled as characters turn up."""

    def __missing__(self, code: int) -> str:
        letters = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", chr(code)).casefold())
        letters = unicodedata.normalize("NFC", _PLAIN_LETTERS.get(letters, letters))
        folded = "".join(letter if unicodedata.category(letter)[0] in "LMN" else " " for letter in letters)
        if code <= 0xFFFF:
            self[code] = folded
        return folded


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)  # Its cache is slower than stemming.


_FOLDS = _Folds()
_LOCAL = _PerThread()


def words(text: str) -> list[str]:
    """Every word in order, without case, accents or punctuation. In an unspaced script, each character is a word."""
    return _RUN.sub(lambda run: f" {' '.join(run[0])} ", _fold(text)).split()


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning. An unspaced script gives each character and each adjacent pair."""
    text, runs = _fold(text), []
    if not text.isascii():
        parts = _RUN.split(text)
        text, runs = " ".join(parts[::2]), parts[1::2]
    found: list[str] = _LOCAL.stemmer.stemWords(filterfalse(STOP_WORDS.__contains__, text.split()))
    for run in runs:
        found += chain(run, map(add, run, run[1:]))
    return found


def find_terms(texts: Sequence[str], wanted: Collection[str]) -> list[set[str]]:
    """Which of the wanted terms each text holds. Several times faster than `terms` on each: a word is stemmed once."""
    folded = [_fold(text) for text in texts]
    rows = [(text if text.isascii() else _RUN.sub(" ", text)).split() for text in folded]
    initials = {term[0] for term in wanted}
    vocabulary = [word for word in set().union(*rows) - STOP_WORDS if word[0] in initials]
    stems = {
        word: stem
        for word, stem in zip(vocabulary, _LOCAL.stemmer.stemWords(vocabulary), strict=True)
        if stem in wanted
    }
    found = [set(map(stems.__getitem__, stems.keys() & row)) for row in rows]
    if unspaced := [term for term in wanted if _RUN.match(term)]:
        for held, text in zip(found, folded, strict=True):
            held.update(filter(text.__contains__, unspaced))
    return found


def sentences(text: str, min_chars: int = 0) -> list[tuple[int, int]]:
    """The offsets of each sentence, line or table row, without the space around it.

    A long one comes in parts, and one under `min_chars` runs on into the next.
    """
    spans, end = [], 0
    while visible := _VISIBLE.search(text, end):
        start = visible.start()
        end = start + MAX_SENTENCE_CHARS
        if stop := _SENTENCE_END.search(text, start + min_chars, end):
            end = stop.end()
        elif end < len(text):
            end = max(text.rfind(gap, end - MAX_SENTENCE_CHARS // 2, end) for gap in " ，、") + 1 or end
        spans.append((start, start + len(text[start:end].rstrip())))
    return spans


def _fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_FOLDS)
    return text.encode().translate(_ASCII_FOLD).decode()
