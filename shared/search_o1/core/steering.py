"""Guidance's checks on a small reasoner: whether it searches too much or too little, and whether its answer stands."""

import re
from dataclasses import replace

from search_o1.core import answers, comparisons, guidance, parsing, prompts
from search_o1.core.events import Answered
from search_o1.core.markers import BOX, defuse
from search_o1.core.sifting import NAME, names
from search_o1.core.state import State
from search_o1.core.terms import terms, words

COMPARISON_SEARCHES = 5
"""Enough to find who made each of two things, and a year for each, with one to spare."""
LEAD_CHARS = 300
"""How far into a finding its names count as leads."""

_LABEL = re.compile(r"^[\s*]*(?:answer:[\s*]*)+", re.IGNORECASE)
_BRACES = str.maketrans("{}", "()")
_DATE = re.compile(r"\b(?:\d\d? [A-Z][a-z]+|[A-Z][a-z]+ \d\d?,) \d{3,4}\b")
_WANTS_A_DATE = re.compile(r"^\s*when\b|\b(?:what|which|the) date\b", re.IGNORECASE)
_WANTS_A_NUMBER = re.compile(r"\b(?:wh(?:at|ich) year|how (?:many|much))\b", re.IGNORECASE)
_WANTS_A_NAME = re.compile(r"^\s*(?:who|where)\b", re.IGNORECASE)


def opening(state: State) -> str:
    """The start of the next turn, written for the model to keep it to the examples' pattern."""
    if not (state.guided and state.setup.model.continues and state.markers.asks):
        return ""
    return guidance.INFERENCE if state.chain else state.markers.asks[0].open


# Searching too much


def misses_the_question(state: State, query: str) -> bool:
    """Whether a first query is about something else: it lacks the question's names, or has words of its own."""
    if not state.answers_apart or state.queries:
        return False
    asked = _asked(state)
    named = names(asked)
    return len(set(terms(query)) - set(terms(asked))) > 1 or bool(named and named.isdisjoint(words(query)))


def strays(state: State, query: str) -> bool:
    """Whether a later query can add nothing. A small model rarely stops by itself."""
    if not state.evidence:
        return False
    question, wanted = set(terms(state.request.question)), set(terms(query))
    if question <= set(terms(state.queries[0])) and question.isdisjoint(terms(NAME.sub("", query))):
        return True  # the question itself was searched, and this asks for something else
    known = terms(" ".join([_asked(state), *state.findings, *_inferences(state)]))
    return wanted == question or wanted.intersection(known) <= set(terms(" ".join(state.queries)))


def _asked(state: State) -> str:
    return "\n".join([*(turn.text for turn in state.request.context), state.request.question])


# Searching too little


def missing_year(state: State) -> str | None:
    """The start of a query for a year that a comparison still lacks."""
    searches = min(COMPARISON_SEARCHES, state.request.limits.searches)
    asked = opening(state) and not state.wasted_turns and comparisons.by_year(state.request.question)
    if not asked or not 0 < len(state.queries) < searches or not (name := asked.undated(_inferences(state))):
        return None
    return f"When {'did' if 'died' in asked.events else 'was'} {defuse(name)}"


def dropped_lead(state: State) -> str | None:
    """If the model followed no name from its first finding: a query for those names and for what is still open."""
    if not state.evidence or _followed(state) or len(state.queries) >= state.request.limits.searches:
        return None
    first, asked, still_open = state.evidence[0], words(state.request.question), _still_open(state)
    leads = [name.rstrip(".") for name in NAME.findall(first[:LEAD_CHARS]) if names(name).difference(asked)]
    query = " ".join(dict.fromkeys(" ".join(still_open + leads).split()))
    return query if still_open and leads and query not in state.queries else None


def _still_open(state: State) -> list[str]:
    """The words of the question that the first finding lacks."""
    held = set(terms(state.evidence[0]))
    return [word for word in words(state.request.question) if not held.issuperset(terms(word))]


def _followed(state: State) -> bool:
    """Whether a query took a new name from the first finding, and found another page about it."""
    first = state.evidence[0]
    leads = names(first) - set(words(state.request.question))
    return any(
        names(query) & leads and names(query) <= set(words(finding)) and finding[:40] != first[:40]
        for query, finding in zip(state.queries, state.findings, strict=False)
    )


# The answer


def doubts(state: State, answer: str) -> bool:
    """Whether to ask the findings instead. An answer stands if found, of the right kind, and no lead is left."""
    if not state.evidence:
        return False
    said, question = set(words(answer)), state.request.question
    found = said <= set(words(state.findings[-1])) and not said <= set(words(" ".join([question, *state.queries])))
    number = any(word.isdigit() for word in said)
    if _WANTS_A_DATE.search(question) or _WANTS_A_NUMBER.search(question):
        fits = number
    else:
        fits = not (number and _WANTS_A_NAME.search(question))
    return not (found and fits and (_followed(state) or not _still_open(state)))


def boxed(state: State, *, cut: bool) -> str:
    """The last call's bare reply, as any closing turn would hold it. A reply that never ends is no answer."""
    reply, form = _LABEL.sub("", parsing.visible(state.turn)), state.answer_form
    first, _, rest = reply.partition("\n")
    if first.rstrip().endswith(":"):
        bare = "" if cut else " ".join(rest.split())
    else:
        bare = "" if cut and not rest else first
    answer = parsing.last_answer(reply, form) or parsing.last_answer(reply, BOX) or bare.translate(_BRACES)
    return prompts.CLOSING + form.around(defuse(answer.strip()))


def corrected(state: State, answered: Answered) -> Answered | None:
    """The option that the model's own inferences call for, or the whole date where it gave only the year."""
    question, answer = state.request.question, answered.answer
    if state.guided and (asked := comparisons.by_year(question)):
        answer = asked.choice(_inferences(state), answer) or answer
    elif state.guided and _WANTS_A_DATE.search(question) and "year" not in terms(question):
        read = " ".join([*state.findings, *(passage.text for shown in state.shown for passage in shown)])
        dates = {date for date in _DATE.findall(read) if date.endswith(f" {answer}")}
        if len(dates) == 1 and answer not in read.replace(date := dates.pop(), ""):
            answer = date
    if words(answer) == words(answered.answer):
        return None
    form = state.answer_form
    return answers.read(replace(state, turn=state.turn.rpartition(form.open)[0] + form.around(defuse(answer))))


def _inferences(state: State) -> list[str]:
    """The model's lines, other than its queries and its answer."""
    turns = [message.text for message in state.chain if message.role == "assistant"]
    lines = "\n".join([*turns, state.turn]).splitlines()
    tags = (state.answer_form.open, *state.markers.tags)
    return [line for line in lines if line.strip() and not any(tag in line for tag in tags)]
