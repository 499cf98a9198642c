"""Quotes for what the reader found. Code picks them from what was shown, so a model cannot invent one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from heapq import nlargest
from itertools import product

from search_o1.core.claims import MINUS, Statement, common_words, parse, support, with_signs
from search_o1.core.sources import Citation, Passage
from search_o1.core.terms import MAX_SENTENCE_CHARS, sentences, terms, words

MAX_CITATIONS = 6
MAX_CLAIMS = 40
MAX_QUOTE_SENTENCES = 3
CANDIDATES = 6
"""How many of the closest sentences are examined for each claim."""
EXTRA_SENTENCE_COST = 0.15
PAGE_BONUS = 0.1

_MARKUP = re.compile(r"^(?:[-*•+>]|\d{1,2}[.)])\s+|\*\*|__")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_DECIMAL_POINT = re.compile(r"(?<=\d)\.(?=\d)")
_NEGATIVE = re.compile(rf"{MINUS}(?=\d)")
_INSIDE_WORD = re.compile(r"(?<=[^\W\d])[.'’-](?=[^\W\d])")
_OPEN_QUESTION = re.compile(r"\W*(?:Q\W+)?(?:wh(?:o|at|en|ere|ich)|how)\b", re.IGNORECASE)
_NO_CLAIM = re.compile(
    r"""[:：?？]$ | \b(?:pages?|results|sources|documents)\s(?:\w+\s)?(?:not|\w+n['’]t)\b
    | \bno\s(?:\w+\s)?(?:information|mention)\b | \bneeds?\sto\ssearch | (?:未|没有)(?:提[到及]|找到|说明)""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class _Quote:
    passage: Passage
    start: int
    end: int
    sentences: int
    lead_in: str
    """The sentence before, which may name what the quote is about."""

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]


class _Evidence:
    """The passages that were shown, ready to be searched for one claim after another."""

    def __init__(self, shown: Sequence[Passage], finding: str) -> None:
        common = common_words("\n".join([finding, *(passage.text for passage in shown)]))
        self.parse = cache(partial(parse, common=common))
        self._sentences = [
            (set(terms(passage.text[start:end])), passage, spans, index)
            for passage in shown
            for spans in [sentences(passage.text)]
            for index, (start, end) in enumerate(spans)
        ]

    def best_quote(self, text: str) -> _Quote | None:
        wanted = set(terms(text))
        closest = nlargest(CANDIDATES, self._sentences, key=lambda s: (len(wanted & s[0]), s[1].part == "page"))
        quotes = dict.fromkeys(
            quote for _, passage, spans, at in closest for quote in _quotes_around(passage, spans, at)
        )
        scores = {
            quote: share - EXTRA_SENTENCE_COST * quote.sentences + PAGE_BONUS * (quote.passage.part == "page")
            for quote in quotes
            if (share := self._support(self.parse(text), quote))
        }
        return max(scores, key=scores.__getitem__, default=None)

    def _support(self, claim: Statement, quote: _Quote) -> float:
        before = self.parse(quote.lead_in)
        subject = self.parse(quote.passage.title).terms.union(filter(before.is_specific, before.terms - before.numbers))
        return support(claim, self.parse(quote.text), subject)


def cite(finding: str, shown: Sequence[Passage], search: int) -> tuple[Citation, ...]:
    """The best quote for each claim of the finding that a passage bears out, unless it only repeats an earlier one."""
    evidence = _Evidence(shown, finding)
    claims = _claims(finding)[:MAX_CLAIMS]
    cited: dict[_Quote, str] = {}
    said: list[frozenset[str]] = []
    for text in claims:
        claim = evidence.parse(text)
        # A lone word is a claim only when it is the whole reply.
        if len(claim.terms) < min(2, len(claims)) or any(claim.terms <= earlier for earlier in said):
            continue
        if len(cited) < MAX_CITATIONS and (quote := evidence.best_quote(text)):
            cited.setdefault(quote, text)
            said.append(claim.terms)
    return tuple(_citation(quote, search, text) for quote, text in cited.items())


def quoted(answer: str, citations: Sequence[Citation]) -> bool:
    """Whether the short answer occurs in a quote, as whole words, case, accents and punctuation aside."""
    if re.fullmatch("[A-Za-z]", answer):  # a label, as in "vitamin A", and not the article
        return any(re.search(rf"\w {answer.upper()}(?![\w+#])", citation.quote) for citation in citations)
    return any(
        wanted.strip() and wanted in spell(citation.quote)
        for spell in (_spaced, _closed_up)
        for wanted in [spell(answer)]
        for citation in citations
    )


def _spaced(text: str) -> str:
    """Its words, where a number such as 1,250 or -3.5 is one word."""
    text = _NEGATIVE.sub("minus", _DECIMAL_POINT.sub("point", _THOUSANDS.sub("", with_signs(text))))
    return f" {' '.join(words(text))} "


def _closed_up(text: str) -> str:
    """The same, with U.S. as US and Hawai'i as Hawaii."""
    return _spaced(_INSIDE_WORD.sub("", text))


def _claims(finding: str) -> list[str]:
    """Its sentences and bullets, less headings, questions, introductions and remarks on what is lacking."""
    lines = (_MARKUP.sub("", line.strip()) for line in finding.splitlines() if not line.startswith("#"))
    found = (line[start:end] for line in lines for start, end in sentences(line))
    return [text for text in found if not _NO_CLAIM.search(text)]


def _quotes_around(passage: Passage, spans: list[tuple[int, int]], index: int) -> Iterator[_Quote]:
    for before, after in product(range(MAX_QUOTE_SENTENCES), repeat=2):
        first, last = index - before, index + after
        if first >= 0 and last < len(spans) and last - first < MAX_QUOTE_SENTENCES:
            lead_in = passage.text[slice(*spans[first - 1])] if first else ""
            start, end = spans[first][0], spans[last][1]
            if end - start <= MAX_SENTENCE_CHARS and _asserts([passage.text[a:b] for a, b in spans[first : last + 1]]):
                yield _Quote(passage, start, end, last - first + 1, lead_in)


def _asserts(quote: list[str]) -> bool:
    """A question says nothing, unless it is an open one and its answer follows."""
    questions = [text for text in quote if text.rstrip("*_").endswith(("?", "？"))]
    return quote[-1] not in questions and all(map(_OPEN_QUESTION.match, questions))


def _citation(quote: _Quote, search: int, claim: str) -> Citation:
    passage = quote.passage
    start, end = passage.start + quote.start, passage.start + quote.end
    return Citation(passage.url, passage.title, quote.text, passage.part, start, end, search, claim)
