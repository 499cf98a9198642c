"""Guidance's checks on a small reasoner: whether it searches too much or too little, and answers as it reasoned."""

import re
from dataclasses import replace

from search_o1.core import answers
from search_o1.core.events import Answered
from search_o1.core.guidance import NAME, PLAN, names
from search_o1.core.markers import URL, defuse
from search_o1.core.parsing import Ask
from search_o1.core.state import State
from search_o1.core.terms import STOP_WORDS, terms, words

COMPARISON_SEARCHES = 4
"""Enough to find who made each of two things, and a year for each."""

_DATE = re.compile(r"\b(?:\d\d? [A-Z][a-z]+|[A-Z][a-z]+ \d\d?,) \d{3,4}\b")
_YEAR = re.compile(r"\b[12]\d{3}\b")
# Only where years settle it: not "who died younger", "who won the first cup" or "who earned more last year".
_EARLIER_OR_LATER = re.compile(
    r"(?i:which|who|whose|what)\b[^,:?]*\b"
    r"(?:(?P<earlier>first|earlier|is older)|later|last|is younger|is newer|more recent(?:ly)?)"
    r"[,:] (?P<one>[^,?]+?),? or (?P<other>[^,?]+?)\??"
)
_WANTS_A_PART = re.compile(r"\b(?:year|(?:first|given|fore) ?name)\b", re.IGNORECASE)


def leads(state: State) -> bool:
    """Whether guidance writes the first word of each turn, which keeps the model to the examples' pattern."""
    return state.guided and state.setup.model.continues and bool(state.markers.asks)


def strays(state: State, ask: Ask, query: str) -> bool:
    """Whether the question itself was searched, and this query follows no new name. Plans tend to be too long."""
    is_search = leads(state) and ask.tags != URL
    return is_search and _searched_whole(state) and names(query) <= set(words(state.request.question))


def stops_early(state: State) -> bool:
    """Whether an answer comes after one step of a longer plan, or before both years of a comparison are known."""
    if not leads(state) or state.wasted_turns or not 0 < len(state.queries) < state.request.limits.searches:
        return False
    if asked := _comparison(state):
        return len(_years(asked, _inferences(state))) < 2 and len(state.queries) < COMPARISON_SEARCHES
    return len(state.queries) == 1 and ", then " in state.chain[0].text and not _searched_whole(state)


def corrected(state: State, answered: Answered) -> Answered | None:
    """The answer that the model's own inferences call for, if it gave another. It cannot tell which year is earlier."""
    if not state.guided:
        return None
    inferences, asked = _inferences(state), _comparison(state)
    if asked and len(set((years := _years(asked, inferences)).values())) == 2:
        answer = (min if asked["earlier"] else max)(years, key=years.__getitem__)
    else:
        answer = _whole(answered.answer, "".join(inferences[-1:]), state.request.question)
    if words(answer) == words(answered.answer):
        return None
    form = state.answer_form
    return answers.read(replace(state, turn=state.turn.rpartition(form.open)[0] + form.around(defuse(answer))))


def _searched_whole(state: State) -> bool:
    return len(state.queries) == 1 and set(terms(state.request.question)) <= set(terms(state.queries[0]))


def _comparison(state: State) -> re.Match[str] | None:
    question = state.request.question.strip()
    return _EARLIER_OR_LATER.fullmatch(question) if len(question) < 300 else None


def _inferences(state: State) -> list[str]:
    """The model's lines, other than its plan, its queries and its answer."""
    turns = [message.text for message in state.chain if message.role == "assistant"]
    lines = "\n".join([*turns, state.turn]).splitlines()
    tags = (PLAN, state.answer_form.open, *state.markers.tags)
    return [line for line in lines if line.strip() and not any(tag in line for tag in tags)]


def _years(asked: re.Match[str], inferences: list[str]) -> dict[str, int]:
    """For "Which … first, A or B?": follow each option's names from line to line until they meet a year."""
    linked = {option: set(words(option)) - STOP_WORDS for option in (asked["one"], asked["other"])}
    years = {}
    for line in inferences:
        shared = {option: len(names(line) & known) for option, known in linked.items()}
        if len(set(shared.values())) == 2:
            option = max(shared, key=shared.__getitem__)
            linked[option] |= names(line)
            # The examples go on to compare, in a sentence that begins with "The".
            if len(found := _YEAR.findall(line.partition(". The ")[0].replace(option, ""))) == 1:
                years[option] = int(found[0])
    return years


def _whole(answer: str, inference: str, question: str) -> str:
    """The date of which the answer is only the year, or the name that ends a clause and of which it is one word."""
    if _WANTS_A_PART.search(question) or answer in NAME.findall(inference):
        return answer
    dates = [date for date in _DATE.findall(inference) if date.endswith(f" {answer}")]
    ending = (name[0].rstrip(".") for name in NAME.finditer(inference) if not inference.startswith(" ", name.end()))
    longer = [
        name for name in ending if name.split()[0] == answer and not names(name.removeprefix(answer)) & names(question)
    ]
    return min(dates + longer, key=len, default=answer)
