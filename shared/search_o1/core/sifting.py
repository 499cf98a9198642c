"""What a small model is shown of a search. It takes its answer from any page in view, so it sees few."""

import re
from collections.abc import Sequence
from dataclasses import replace

from search_o1.core.request import Method
from search_o1.core.sources import Hit, Passage
from search_o1.core.terms import STOP_WORDS, sentences, terms, words

READER_HITS = 2
RAG_HITS = 3
FINDING_CHARS = 550

NAME = re.compile(r"[A-ZÀ-Þ][\w'’.-]*(?: (?:(?:of|de|von|van|the) )?[A-ZÀ-Þ][\w'’.-]*)*")
_VERBS = {"birth": "born", "birthplace": "born", "death": "died"}
_BREAK = re.compile(r"(?<=[.!?])\n(?!#)")


def few(hits: Sequence[Hit], query: str, method: Method) -> tuple[Hit, ...]:
    """The hits to read. Those of `ragent` are the model's own choice."""
    if method == "ragent":
        return tuple(hits)
    return _without_snippets(_for_rag(hits, query) if method == "rag" else _about(hits, query))


def _about(hits: Sequence[Hit], query: str) -> list[Hit]:
    """The hits whose subject is what the query names, or else those that hold most of its names."""
    asked, named = set(terms(query)), {name for name in names(query) if len(name) > 1}  # initials come and go
    subject = set(terms(" ".join(named)))
    if subject and (titled_so := [hit for hit in hits if subject <= _subject(hit.title) <= asked]):
        return titled_so[:READER_HITS]

    def names_held(hit: Hit) -> int:
        return len(named.intersection(words(_all_of(hit))))

    def terms_held(hit: Hit) -> int:
        return len(asked.intersection(terms(_all_of(hit))))

    most = max(map(names_held, hits))
    kept = _named_first([hit for hit in hits if names_held(hit) == most], query)[:READER_HITS]
    if subject.isdisjoint(_subject(kept[0].title)) and terms_held(hits[0]) > max(map(terms_held, kept)):
        return [kept[0], hits[0]]  # a firm's own handbook need not name the firm
    return kept


def _for_rag(hits: Sequence[Hit], question: str) -> list[Hit]:
    """Its one search must serve every hop: the best hit, the one that this leads on to, and the best of the rest."""
    first = _about(hits, question)[0]
    rest = [hit for hit in hits if hit != first]
    led_to = linked(rest, question, _all_of(first)) if rest else ()
    others = sorted(_named_first(rest, question), key=lambda hit: hit.title == first.title)
    return list({hit.url: hit for hit in [first, *led_to, *others]}.values())[:RAG_HITS]


def linked(hits: Sequence[Hit], question: str, finding: str) -> tuple[Hit, ...]:
    """The hit that a finding leads on to: a new page, if possible one that it names and the question does not."""
    asked, found = set(terms(question)), set(terms(finding))

    def promise(hit: Hit) -> tuple[bool, bool, bool]:
        subject = _subject(hit.title)
        named = subject <= found and not subject <= asked
        a_mere_phrase = subject <= asked and names(question).isdisjoint(words(hit.title))  # as "Place of birth" is
        return not found.issubset(terms(_all_of(hit))), named, not a_mere_phrase

    return _without_snippets([max(hits, key=promise)])


def extract(pointer: str, query: str, question: str, shown: Sequence[Passage]) -> str:
    """The sentence that best holds the reader's words and the query's, and others of its page for the question."""
    asked = set(terms(with_verbs(query)))
    said, wanted = set(terms(pointer)) - asked, asked.union(terms(with_verbs(question)))
    spans = [(passage, passage.text[start:end]) for passage in shown for start, end in sentences(passage.text, 15)]

    def fit(n: int) -> float:
        passage, text = spans[n]
        title, held = _subject(passage.title), set(terms(text))
        share = len(asked & (held | title)) / max(1, len(asked)) + len(said & held) / max(1, len(said))
        return share and share + (bool(title) and title <= asked) / 2 - shown.index(passage) / 50

    if not spans or not fit(best := max(range(len(spans)), key=fit)):
        return ""
    page = spans[best][0]
    wanted -= _subject(page.title)
    others = [n for n, (passage, _) in enumerate(spans) if passage.url == page.url]
    kept = {best}
    for n in sorted(others, key=lambda n: -len(wanted.intersection(terms(spans[n][1]))) - 1.5 * (n == others[0])):
        if sum(len(spans[k][1]) for k in {*kept, n}) <= FINDING_CHARS:
            kept.add(n)
    return titled(page.title, "\n".join(spans[n][1] for n in sorted(kept)))


def with_verbs(query: str) -> str:
    """Pages say "born" and "died" where a query may have the noun, and no stemmer joins the two."""
    return " ".join([query, *(_VERBS[word] for word in words(query) if word in _VERBS)])


def titled(title: str, text: str) -> str:
    """The text, after its page's title unless it opens with that subject. Only rows and headings keep their lines."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    text = _BREAK.sub(" ", "\n".join(line for line in lines if line not in ("", f"# {title}")))
    return text if _subject(title) <= set(terms(text[:120])) else f"{' '.join(title.split())}: {text}"


def names(text: str) -> set[str]:
    """The words of the names in a text."""
    return set(words(" ".join(NAME.findall(text)))) - STOP_WORDS


def _subject(title: str) -> set[str]:
    """The terms of a title, without a note such as "(1954 film)"."""
    return set(terms(title.partition(" (")[0]))


def _named_first(hits: Sequence[Hit], query: str) -> list[Hit]:
    asked = set(terms(query))
    return sorted(hits, key=lambda hit: not _subject(hit.title) <= asked)


def _all_of(hit: Hit) -> str:
    return f"{hit.title} {hit.text or hit.snippet}"


def _without_snippets(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    return tuple(replace(hit, snippet="") if hit.text else hit for hit in hits)
