"""Finding the answer in the reasoner's last turn."""

import re
from itertools import groupby

from search_o1.core import answer_schema, planning, prompts
from search_o1.core.citations import cite, quoted
from search_o1.core.events import Answered
from search_o1.core.parsing import last_answer, visible
from search_o1.core.sources import Citation
from search_o1.core.state import State
from search_o1.core.terms import terms
from search_o1.core.tex import plain

_OPTION = re.compile(r"(?:(?:option|choice|answer):? )?\(?([A-Z])(?:[):]|\.(?![A-Z]\.)|$)", re.IGNORECASE)


def read(state: State) -> Answered | None:
    """None if the turn holds no answer in the form that was asked for."""
    answer, said = _candidate(state), "" if state.thinking else visible(state.turn)
    if answer is None or misfit(state):
        return None
    task = state.request.task if state.request.answer_schema is None else None
    if task in ("qa", "choice"):
        answer = plain(answer)
    if letter := task == "choice" and _OPTION.match(answer):
        answer = letter[1].upper()
    citations, claimed = state.citations, answer if state.concluding else said or answer
    if state.guided:
        citations = _most_telling(state, answer)
    for number, shown in enumerate(state.shown, 1):  # with no reader, it is the reply that is held against the pages
        citations += cite(claimed, planning.documents(state) or shown, number)
    return Answered(answer, said or answer, citations, not letter and quoted(answer, citations))


def misfit(state: State) -> str | None:
    """Why the turn's answer does not fit the job's schema, if there are both."""
    schema = state.request.answer_schema
    return answer_schema.complaint(schema, answer) if schema is not None and (answer := _candidate(state)) else None


def _most_telling(state: State, answer: str) -> tuple[Citation, ...]:
    """One quote for each search, since a guided finding holds more of its page than the answer rests on."""

    def worth(citation: Citation) -> tuple[bool, int]:
        this_and_next = terms(" ".join(state.queries[citation.search - 1 : citation.search + 1]))
        return quoted(answer, [citation]), len(set(this_and_next).intersection(terms(citation.quote)))

    best = [max(group, key=worth) for _, group in groupby(state.citations, lambda citation: citation.search)]
    while state.concluding and quoted(answer, best) and not quoted(answer, best[-1:]):  # a lead that led nowhere
        best.pop()
    return tuple(best)


def _candidate(state: State) -> str | None:
    """Only the reply or the closing call counts: a box in the thinking may be a guess that the model then rejected."""
    reply = visible(state.turn)
    if state.closing and state.setup.model.continues:
        reply = "".join(state.turn.partition(prompts.CLOSING + state.answer_form.open)[1:])
    answer = last_answer(reply, state.answer_form, insisted=state.closing)
    if answer is None and state.request.answer_schema is not None and reply.startswith(("{", "[")):
        return reply
    return answer
