"""Extra steering for small models, which do not pick the method up from an instruction alone.

The reasoner gets worked examples that plan first, and `steering` checks what it makes of them. The reader sees few
pages and only points at an answer. The finding is the pages' own sentences around it, so nothing that it makes up can
enter the chain.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from search_o1.core import prompts
from search_o1.core.examples import EXAMPLES
from search_o1.core.markers import FINAL_INFORMATION, Markers, defuse
from search_o1.core.models import Message, Model, Sampling
from search_o1.core.request import Method
from search_o1.core.sources import Hit, Passage
from search_o1.core.terms import STOP_WORDS, sentences, terms, words

SMALL_PARAMETERS = 3_000_000_000
SAMPLING = Sampling(temperature=0)
LOOK_CHARS = (800, 3_000)
RAG_CHARS = 2_000
READER_TOKENS = 16
FINDING_SENTENCES = 2
TURN_TOKENS = 256

PLAN, INFERENCE = "Plan:", "So"
"""The words that begin the first turn and each later one. Left at a blank line, the model goes on with a digit."""
EXAMPLE_QUERIES = {hop.query for example in EXAMPLES for hop in example.hops}

READING = f"Answer the query from the pages. Write {FINAL_INFORMATION} and then a few words copied from the pages."
READING_EXAMPLE = (
    Passage("", "Orlec Castle", "page", 0, "Orlec Castle was completed in 1410. It was designed by Mira Havlen."),
    "Who designed Orlec Castle?",
    "Mira Havlen",
)

NAME = re.compile(r"[A-ZÀ-Þ][\w'’.-]*(?: (?:(?:of|de|von|van|the) )?[A-ZÀ-Þ][\w'’.-]*)*")


def wanted(setting: Literal["auto", "on", "off"], model: Model) -> bool:
    small = model.parameters is not None and model.parameters < SMALL_PARAMETERS
    return small if setting == "auto" else setting == "on"


def examples(markers: Markers, *, with_pages: bool) -> list[Message]:
    """The same worked questions for every method: with searches, with their facts as pages, or from memory."""
    messages = []
    for question, plan, hops, answer in EXAMPLES:
        if markers.asks:
            ask, reply = markers.asks[0], markers.replies[0]
            lines = [f"{PLAN} {plan}"]
            lines += [f"{ask.around(h.query)}{prompts.result(reply, h.result)}{INFERENCE} {h.inference}" for h in hops]
        else:
            lines = [hop.inference[0].upper() + hop.inference[1:] for hop in hops]
        lines.append(f"The answer is {markers.answer.around(answer)}")
        pages = "".join(f"[{n}] {hop.result}\n\n" for n, hop in enumerate(hops, 1)) * with_pages
        messages += [Message("user", f"{pages}Question: {question}"), Message("assistant", "\n".join(lines))]
    return messages


def few(hits: Sequence[Hit], query: str, method: Method) -> tuple[Hit, ...]:
    """The hits that are most about the query's names. A small model takes its answer from any page that it is shown."""
    asked, named = set(terms(query)), names(query)

    def fit(hit: Hit) -> tuple[bool, int]:
        return _subject(hit.title) <= asked, len(named.intersection(words(f"{hit.title} {hit.text or hit.snippet}")))

    def held(hit: Hit) -> int:
        return len(asked.intersection(terms(f"{hit.title} {hit.text or hit.snippet}")))

    if method == "ragent":  # the model chose these itself
        return tuple(hits)
    if method == "rag":  # its one search must also bring the pages that the question does not name
        kept = sorted(hits, key=lambda hit: not fit(hit)[0])[:6]
    else:
        most = max(fit(hit)[1] for hit in hits)
        kept = sorted((hit for hit in hits if fit(hit)[1] == most), key=fit, reverse=True)[:3]
        if held(hits[0]) > max(map(held, kept)):  # a firm's own handbook need not name the firm
            kept = [*kept[:2], hits[0]]
    return tuple(replace(hit, snippet="") if hit.text else hit for hit in kept)


def _subject(title: str) -> set[str]:
    """The terms of a title, without a note such as "(1954 film)"."""
    return set(terms(title.partition(" (")[0]))


def reading(query: str, passages: Sequence[Passage]) -> tuple[Message, ...]:
    page, example_query, answer = READING_EXAMPLE
    return (
        Message("system", READING),
        Message("user", f"{prompts.pages([page])}\n\nCurrent query: {example_query}"),
        Message("assistant", f"{FINAL_INFORMATION} {answer}"),
        Message("user", f"{prompts.pages(passages)}\n\nCurrent query: {defuse(query)}"),
    )


def extract(pointer: str, query: str, shown: Sequence[Passage]) -> str:
    """The sentences that best hold both the reader's words and the query's. Empty if none holds any."""
    asked = set(terms(query))
    said = set(terms(pointer)) - asked
    scored = []
    for rank, passage in enumerate(shown):
        title = _subject(passage.title)
        for start, end in sentences(passage.text, 15):
            held = set(terms(text := passage.text[start:end]))
            fit = len(asked & (held | title)) / max(1, len(asked)), len(said & held) / max(1, len(said))
            about = bool(title) and title <= asked
            line = text if title <= held else f"{passage.title}: {text}"
            if any(fit):
                scored.append((fit[0] + fit[1] + about / 2 - rank / 50, " ".join(line.split())))
    best = sorted(scored, key=lambda pair: -pair[0])
    close = dict.fromkeys(line for score, line in best if score >= 0.75 * best[0][0])
    return "\n".join(list(close)[:FINDING_SENTENCES])


def names(text: str) -> set[str]:
    """The words of the names in a text."""
    return set(words(" ".join(NAME.findall(text)))) - STOP_WORDS
