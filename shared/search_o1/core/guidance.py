"""Extra steering for small models, which do not pick the method up from an instruction alone.

The reasoner gets worked examples, and a push toward the next hop when it stalls. The reader only points at an answer,
and the finding is the pages' own sentences around it, so nothing that it makes up can enter the chain.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from search_o1.core import prompts
from search_o1.core.markers import FINAL_INFORMATION, Markers, defuse
from search_o1.core.models import Message, Model, Sampling
from search_o1.core.request import Method
from search_o1.core.sources import Hit, Passage
from search_o1.core.terms import sentences, terms

SMALL_PARAMETERS = 3_000_000_000
SAMPLING = Sampling(temperature=0)
LOOK_CHARS = (1_200, 3_000)
RAG_CHARS = 3_000
READER_TOKENS = 24
FINDING_SENTENCES = 2
MAX_STEERED_SEARCHES = 3
CONCLUSION = "So the answer is "

# Each hop is a query, its result, and what the model makes of that. The names are invented.
EXAMPLES = [
    (
        "When did the composer of the opera Velmira die?",
        [
            ("Who composed Velmira?", "Velmira is a 1911 opera by Anton Drevik.", "The composer is Anton Drevik."),
            (
                "When did Anton Drevik die?",
                "Anton Drevik (1870 - 4 May 1938) was a composer.",
                "He died on 4 May 1938.",
            ),
        ],
        "4 May 1938",
    ),
    (
        "Which was built first, Orlec Castle or Hazelmoor Abbey?",
        [
            ("When was Orlec Castle built?", "Orlec Castle was completed in 1410.", "That is 1410."),
            ("When was Hazelmoor Abbey built?", "Hazelmoor Abbey dates from 1187.", "1187 is earlier than 1410."),
        ],
        "Hazelmoor Abbey",
    ),
    (
        "Are the singers Ilka Sorrand and Joss Pellam from the same country?",
        [
            ("Where is Ilka Sorrand from?", "Ilka Sorrand is a Danish singer.", "She is Danish."),
            ("Where is Joss Pellam from?", "Joss Pellam is a Canadian singer.", "Danish is not Canadian."),
        ],
        "no",
    ),
    (
        "What league does the team that Dario Kessling coaches play in?",
        [
            ("Which team does Dario Kessling coach?", "Kessling coaches FC Arvenna.", "The team is FC Arvenna."),
            ("What league does FC Arvenna play in?", "FC Arvenna plays in the Coastal League.", "That is the league."),
        ],
        "Coastal League",
    ),
]
EXAMPLE_QUERIES = {query for _, hops, _ in EXAMPLES for query, _, _ in hops}

READING = f"Answer the query from the pages. Write {FINAL_INFORMATION} and then a few words copied from the pages."
READING_EXAMPLE = (
    Passage("", "Orlec Castle", "page", 0, "Orlec Castle was completed in 1410. It was designed by Mira Havlen."),
    "Who designed Orlec Castle?",
    "Mira Havlen",
)

_NAME = re.compile(r"[A-ZÀ-Þ][\w'’.-]*(?: (?:(?:of|de|von|van|the) )?[A-ZÀ-Þ][\w'’.-]*)*")


def wanted(setting: Literal["auto", "on", "off"], model: Model) -> bool:
    small = model.parameters is not None and model.parameters < SMALL_PARAMETERS
    return small if setting == "auto" else setting == "on"


def examples(markers: Markers, *, with_pages: bool) -> list[Message]:
    """The same worked questions for every method: with searches, with their facts as pages, or from memory."""
    messages = []
    for question, hops, answer in EXAMPLES:
        if markers.asks:
            ask, reply = markers.asks[0], markers.replies[0]
            chain = "".join(f"{ask.around(q)}{prompts.result(reply, fact)}{thought} " for q, fact, thought in hops)
        else:
            chain = "".join(f"{fact} " for _, fact, _ in hops)
        pages = "".join(f"[{n}] {fact}\n\n" for n, (_, fact, _) in enumerate(hops, 1)) * with_pages
        said = chain + CONCLUSION + markers.answer.around(answer)
        messages += [Message("user", f"{pages}Question: {question}"), Message("assistant", said)]
    return messages


def few(hits: Sequence[Hit], method: Method) -> tuple[Hit, ...]:
    """A small model does better with a few whole passages than with scraps of many."""
    return tuple(replace(hit, snippet="") if hit.text else hit for hit in hits[: 6 if method == "rag" else 4])


def reading(query: str, passages: Sequence[Passage]) -> tuple[Message, ...]:
    page, example_query, answer = READING_EXAMPLE
    return (
        Message("system", READING),
        Message("user", f"{prompts.pages([page])}\n\nCurrent query: {example_query}"),
        Message("assistant", f"{FINAL_INFORMATION} {answer}"),
        Message("user", f"{prompts.pages(passages)}\n\nCurrent query: {defuse(query)}"),
    )


def extract(pointer: str, query: str, shown: Sequence[Passage]) -> str:
    """The sentences that best hold both the reader's words and the query's."""
    asked = set(terms(query))
    said = set(terms(pointer)) - asked
    scored = []
    for rank, passage in enumerate(shown):
        title = set(terms(passage.title))
        for start, end in sentences(passage.text, 15):
            held = set(terms(text := passage.text[start:end]))
            fit = len(asked & (held | title)) / max(1, len(asked)), len(said & held) / max(1, len(said))
            about = bool(title) and title <= asked
            line = text if title & held or not passage.title else f"{passage.title}: {text}"
            scored.append((fit[0] + fit[1] + about / 2 - rank / 50, " ".join(line.split())))
    best = sorted(scored, key=lambda pair: -pair[0])
    close = dict.fromkeys(line for score, line in best if score >= 0.75 * best[0][0])
    return "\n".join(list(close)[:FINDING_SENTENCES])


def next_subject(question: str, latest: str, queries: Sequence[str]) -> str | None:
    """A name that no search has been about yet: from the latest reasoning and finding, or else from the question."""
    searched = set(terms(" ".join(queries)))
    names = [name.rstrip(".") for text in (latest, question) for name in _NAME.findall(text)]
    fresh = [name for name in names if set(terms(name)) - searched]
    return next((name for name in fresh if " " in name), None)
