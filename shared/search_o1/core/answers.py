"""Finding the answer in the reasoner's last turn."""

import re

from search_o1.core import answer_schema, planning
from search_o1.core.citations import cite, quoted
from search_o1.core.events import Answered
from search_o1.core.parsing import last_answer, plain, visible
from search_o1.core.state import State


def read(state: State) -> Answered | None:
    """None if the turn holds no answer in the form that was asked for."""
    answer, said = _candidate(state), "" if state.thinking else visible(state.turn)
    if answer is None or misfit(state):
        return None
    task = state.request.task if state.request.answer_schema is None else None
    if task in ("qa", "choice"):
        answer = plain(answer)
    if task == "choice" and (letter := re.match(r"\(?([A-Z])(?:[).:]|$)", answer)):
        answer = letter[1]
    citations = state.citations
    for number, shown in enumerate(state.shown, 1):  # with no reader, it is the reply that is held against the pages
        citations += cite(said or answer, planning.documents(state) or shown, number)
    return Answered(answer, said or answer, citations, quoted(answer, citations))


def misfit(state: State) -> str | None:
    """Why the turn's answer does not fit the job's schema, if there are both."""
    schema = state.request.answer_schema
    return answer_schema.complaint(schema, answer) if schema is not None and (answer := _candidate(state)) else None


def _candidate(state: State) -> str | None:
    answer = last_answer(state.turn, state.answer_form)
    if answer is None and state.request.answer_schema is not None and visible(state.turn).startswith(("{", "[")):
        return visible(state.turn)
    return answer
