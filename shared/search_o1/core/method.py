"""Search-o1 (Li et al., 2025) as one pure function, `advance`.

    reason ── asks ──▶ search ──▶ read ──▶ refine ── finding ──▶ reason ── … ──▶ answer

The reasoner thinks until it asks for a search. The pages go to a separate call, Reason-in-Documents, and only its
conclusion goes back into the chain, which the reasoner continues. The baselines leave parts out: `direct` never
searches, `rag` searches once with the question, and `ragent` sees hits and pages unrefined.

Every transition is in this file. `parsing` and `reader` read what a model wrote, `planning` turns a state into its next
step, and `steering` has the checks that only small models get.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import assert_never

from search_o1.core import answers, guidance, parsing, planning, prompts, reader, steering
from search_o1.core.citations import cite
from search_o1.core.events import (
    Answered,
    Asked,
    Degraded,
    Event,
    Failed,
    Forked,
    Found,
    Input,
    Overflowed,
    PagesRead,
    Reasoned,
    Record,
    Refined,
    Repaired,
    Searched,
    Started,
    Submitted,
)
from search_o1.core.markers import END_THINK, NOTHING_FOUND, URL, Tags, defuse
from search_o1.core.models import Completion, Message
from search_o1.core.parsing import Ask, Forgery
from search_o1.core.request import JobRequest
from search_o1.core.sources import Passage
from search_o1.core.state import QUESTION_AS_QUERY_CHARS, Lookup, State
from search_o1.core.steps import Begin, Generate, Read, Reason, Refine, Search, Step
from search_o1.core.text import estimate_tokens, shorten

MAX_WASTED_TURNS = 3
MAX_FINDING_CHARS = 4_000
OUTCOMES = {Started: Begin, Reasoned: Reason, Searched: Search, PagesRead: Read, Refined: Refine, Overflowed: Generate}

Progress = JobRequest | State
"""A job is only its request until it has `Started`."""

Change = tuple[State, list[Record]]


@dataclass(frozen=True)
class Transition:
    state: State
    records: list[Record]
    step: Step | None
    """None once the last record is `Answered` or `Failed`."""


def advance(state: Progress, event: Input) -> Transition:
    if isinstance(state, JobRequest):
        assert isinstance(event, Started)
        state = State(state, event)
    match event:
        case Started():
            state, records = _started(state, event)
        case Reasoned(completion):
            state, records = _reasoned(_spend(state, completion), completion)
        case Searched():
            state, records = _searched(state, event)
        case PagesRead():
            state, records = _pages_read(state, event)
        case Refined(completion):
            state, records = _refined(_spend(state, completion), completion)
        case Overflowed(cause):
            state, records = _overflowed(state, cause)
        case Forked():
            state, records = _forked(replace(state, next_model=event.model), event.finding)
        case _:
            assert_never(event)
    if records and isinstance(records[-1], Answered | Failed):
        return Transition(state, records, None)
    if not (state.lookup or state.closing) and (limit := _limit_reached(state)):
        state, records = _close(state, *records, Degraded(f"The job reached its limit of {limit}."))
    step = planning.next_step(state)
    if not state.trimmed and planning.is_trimmed(state, step):
        state = replace(state, trimmed=True)
        records.append(Degraded("A prompt was shortened to fit the model's context."))
    return Transition(state, records, step)


def step_for(state: Progress) -> Step:
    return Begin(state.model) if isinstance(state, JobRequest) else planning.next_step(state)


def expects(state: Progress, event: Input) -> bool:
    """Whether the event is an outcome of the next step. In a trace from a version with other prompts, it may not be."""
    step = step_for(state)
    if isinstance(event, Forked):
        return event.finding is None or (isinstance(state, State) and bool(state.chain) and not state.lookup)
    if isinstance(step, Generate) and isinstance(event, Reasoned | Refined):
        return event.messages_hash == step.messages_hash
    return isinstance(step, OUTCOMES[type(event)])


def rebuild(trace: Iterable[Event]) -> Progress:
    """The state after a trace's last good step."""
    submitted, *events = trace
    assert isinstance(submitted, Submitted)
    state: Progress = submitted.request
    for event in events:
        if isinstance(event, Input) and expects(state, event):
            state = advance(state, event).state
    return state


# The reasoner


def _started(before: State, setup: Started) -> Change:
    state = replace(before, setup=setup, next_model=None)
    if state.chain or state.turn or state.queries:  # a fork has changed the model
        return (state if state.concluding == before.concluding else replace(state, closing=False, turn="")), []
    if state.request.method == "rag":
        return _search_for_the_question(state)
    return replace(state, turn=steering.opening(state)), []


def _reasoned(before: State, completion: Completion) -> Change:
    state = replace(before, turn=before.turn + completion.output)
    if state.concluding:
        state = replace(state, turn=steering.boxed(state, cut=completion.finish == "length"))
    move = parsing.first_move(state.turn, state.markers, ended=completion.finish == "stop")
    if state.closing:
        answered = answers.read(replace(state, turn=move.before) if isinstance(move, Forgery) else state)
        if answered:
            return _answered(state, answered)
        lack = f"no answer that fits the schema ({misfit})" if (misfit := answers.misfit(state)) else "no answer"
        cause = f"The model gave {lack}, even when asked for one. Retry the job, or use a stronger model."
        return before, [Failed("reason", cause)]  # so that a retry asks afresh
    if isinstance(move, Ask):
        return _asked(state, move)
    if isinstance(move, Forgery):
        note = "The model wrote a result block itself; it was dropped."
        return _notice(replace(state, turn=move.before), prompts.FORGED, "forged_result", note)
    if completion.finish != "stop":
        return _truncated(state, completion)
    if _must_search_first(state):
        note = "The model answered without the required search, so the question was searched."
        return _search_for_the_question(replace(state, turn=""), Repaired("no_search", note))
    if answered := answers.read(state):
        if steering.doubts(state, answered.answer):
            return _close(state)
        return _steer(state, start) if (start := steering.missing_year(state)) else _answered(state, answered)
    if misfit := answers.misfit(state):
        state = replace(state, turn=state.turn + prompts.MISFIT.format(complaint=defuse(misfit)))
        return _close(state, Repaired("schema", f"The model's first answer did not fit the schema: {misfit}."))
    return _close(state, Repaired("no_answer", "The model ended its turn with no answer, and was asked for one."))


def _answered(state: State, answered: Answered) -> Change:
    if not (better := steering.corrected(state, answered)):
        return state, [answered]
    note = f"The model answered “{answered.answer}”, but its reasoning or its pages give “{better.answer}”."
    return state, [Repaired("inconsistent_answer", note), better]


def _asked(state: State, ask: Ask) -> Change:
    records: list[Record] = []
    if ask.misspelt:
        records.append(Repaired("misspelt_marker", "A misspelt, nested or unclosed marker was put right."))
    if state.turn[ask.end :].strip():
        records.append(Repaired("ran_past_query", "The model wrote on past its query; that text was dropped."))
    query = parsing.as_query(ask.content)
    if query and steering.misses_the_question(state, query):
        note = f"The query “{query}” missed the question, which was searched instead."
        return _search_for_the_question(state, Repaired("needless_query", note))
    if state.guided and query and (_same(query) in map(_same, state.queries) or steering.strays(state, query)):
        if start := steering.missing_year(state):
            return _steer(state, start)
        note = f"The query “{query}” could add nothing, so the model was asked for its answer."
        return _close(replace(state, turn=ask.before), Repaired("needless_query", note))
    state = replace(state, turn=ask.before + ask.tags.around(query or shorten(ask.content, 200)))
    if query is None or (state.guided and query in guidance.EXAMPLE_QUERIES):
        return _notice(state, prompts.NOT_A_QUERY, "not_a_query", "The markers held no query.", *records)
    if ask.tags == URL:
        return _open_pages(state, query, *records)
    if _same(query) in map(_same, state.queries):
        return _notice(state, prompts.REPEATED, "repeated_query", f"The model repeated the query “{query}”.", *records)
    if len(state.queries) >= state.request.limits.searches:
        return _notice(state, prompts.NO_MORE_SEARCHES, "search_limit", "The model searched past its limit.", *records)
    return _search(state, query, *records)


def _truncated(state: State, completion: Completion) -> Change:
    if (start := parsing.loop_start(state.turn)) is not None:
        note = "The model began to repeat itself, and was asked for its answer."
        return _close(replace(state, turn=state.turn[:start]), Repaired("loop", note))
    model = state.setup.model
    if state.guided or not model.continues or estimate_tokens(state.turn) > model.context_tokens:
        return _close(state, Repaired("truncated", "The model ran out of room, and was asked for its answer."))
    if completion.output_tokens < completion.max_tokens:
        note = "The server cut a turn short; it was continued."
        return replace(state, turns=state.turns + 1), [Repaired("truncated", note)]
    return state, []


def _notice(state: State, notice: str, fault: str, note: str, *records: Record) -> Change:
    """Answer an ask that cannot be run, and let the model try again a few times."""
    state = _insert(state, state.markers.replies[0], notice)
    state = replace(state, wasted_turns=state.wasted_turns + 1)
    records += (Repaired(fault, note, state.chain[-1].text),)
    return _close(state, *records) if state.wasted_turns >= MAX_WASTED_TURNS else (state, list(records))


def _steer(state: State, start: str) -> Change:
    """Take back an answer that came too early, and begin the next query."""
    turn = state.turn.partition("\n")[0] + "\n" + state.markers.asks[0].open + start
    note = "The model stopped before it had both years, and was asked for its next query."
    return replace(state, turn=turn, wasted_turns=1), [Repaired("stalled", note)]


def _limit_reached(state: State) -> str | None:
    limits = state.request.limits
    if state.tokens >= limits.tokens:
        return f"{limits.tokens} tokens"
    return f"{limits.turns} turns" if state.turns >= limits.turns else None


def _close(state: State, *records: Record) -> Change:
    """Unless a search is still owed, make the next call the last: begin the answer, or ask a chat-only model for it."""
    if _must_search_first(state):
        return _search_for_the_question(replace(state, turn=""), *records)
    if move := parsing.first_move(state.turn, state.markers, ended=True):
        state = replace(state, turn=move.before)
    if not _limit_reached(state) and (query := steering.dropped_lead(state)):
        note = "The model followed no name from its first finding, so those names were searched."
        state = replace(state, turn=state.markers.asks[0].around(query))
        return _search(state, query, *records, Repaired("stalled", note), lead=True)
    if (closed := replace(state, closing=True)).concluding:
        return replace(closed, turn=guidance.ANSWER * state.setup.model.continues), list(records)
    if state.setup.model.continues:
        lead = f"\n{END_THINK}" * state.thinking + prompts.CLOSING + state.answer_form.open
        return replace(state, turn=state.turn.rstrip() + lead, closing=True), list(records)
    chain = (*_chain_with_turn(state), Message("result", prompts.ANSWER_NOW))
    return replace(state, chain=chain, turn="", closing=True), list(records)


# The search


def _must_search_first(state: State) -> bool:
    return state.request.require_search and bool(state.markers.asks) and not state.queries


def _search_for_the_question(state: State, *records: Record) -> Change:
    query = " ".join(state.request.question.split())[:QUESTION_AS_QUERY_CHARS]
    if state.markers.asks:
        state = replace(state, turn=state.markers.asks[0].around(defuse(query)))
    return _search(state, query, *records)


def _search(state: State, query: str, *records: Record, lead: bool = False) -> Change:
    queries, lookup = (*state.queries, query), Lookup(query, lead=lead)
    state = replace(state, chain=_chain_with_turn(state), turn="", lookup=lookup, queries=queries, wasted_turns=0)
    return state, [*records, Asked(len(queries), query)]


def _open_pages(state: State, addresses: str, *records: Record) -> Change:
    """Only hits can be opened, so a model cannot carry private text out in an address of its own making."""
    wanted = [hit for hit in state.listed if hit.url in addresses.replace(", ", " ").split() + addresses.split(",")]
    hits = tuple(wanted[: max(0, state.request.limits.searches - state.opened)])
    if not hits:
        return _notice(state, prompts.NOTHING_TO_OPEN, "nothing_to_open", "The model named no page to open.", *records)
    listed = tuple(hit for hit in state.listed if hit not in hits)
    return replace(state, lookup=Lookup(addresses, hits), listed=listed, opened=state.opened + len(hits)), list(records)


def _searched(state: State, searched: Searched) -> Change:
    assert state.lookup
    records: list[Record] = [Degraded(f"A search provider failed: {cause}") for cause in searched.failovers]
    if not searched.hits:
        return _found(state, NOTHING_FOUND, (), *records)
    if state.request.method == "ragent":
        fresh = tuple(hit for hit in searched.hits if all(hit.url != known.url for known in state.listed))
        snippets = tuple(Passage(hit.url, hit.title, "snippet", 0, hit.snippet) for hit in searched.hits)
        return _found(replace(state, listed=state.listed + fresh), prompts.listing(searched.hits), snippets, *records)
    return replace(state, lookup=replace(state.lookup, hits=searched.hits)), records


def _pages_read(state: State, read: PagesRead) -> Change:
    assert state.lookup
    records: list[Record] = []
    if failures := [page.failure.kind for page in read.pages if page.failure]:
        count = f"{len(failures)} of {len(read.pages)} pages ({', '.join(sorted(set(failures)))})"
        records.append(Degraded(f"Search {len(state.queries)}: snippets stood in for {count}."))
    if not (looks := tuple(look for look in read.looks if look)):
        return _found(state, NOTHING_FOUND, (), *records)
    if state.request.method != "search-o1":
        return _found(state, prompts.pages(looks[0]), looks[0], *records)
    return replace(state, lookup=replace(state.lookup, hits=(), looks=looks)), records


# Reason-in-Documents


def _refined(state: State, completion: Completion) -> Change:
    assert state.lookup
    reply, records = reader.reply(state, completion)
    if isinstance(reply, reader.Draft):
        return replace(state, lookup=replace(state.lookup, draft=reply.text)), records
    return _concluded(state, reply, *records)


def _concluded(state: State, finding: str, *records: Record) -> Change:
    lookup, shown = state.lookup, planning.current_look(state)
    assert lookup and lookup.looks
    if finding and not parsing.says_nothing(finding):
        return _found(state, finding[: min(MAX_FINDING_CHARS, state.setup.model.context_tokens // 2)], shown, *records)
    wider = replace(state, lookup=replace(lookup, looks=lookup.looks[1:], draft=None))
    if lookup.looks[1:] and planning.current_look(wider) != shown and state.tokens < state.request.limits.tokens:
        return wider, list(records)
    return _found(state, NOTHING_FOUND, shown, *records)


def _found(state: State, finding: str, shown: tuple[Passage, ...], *records: Record) -> Change:
    lookup = state.lookup
    assert lookup
    number, query, method = len(state.queries), lookup.query, state.request.method
    citations = cite(finding, shown, number) if method == "search-o1" and finding != NOTHING_FOUND else ()
    state = replace(state, citations=state.citations + citations)
    if method != "search-o1":
        seen = (*state.shown, ())[:number]
        state = replace(state, shown=(*seen[:-1], seen[-1] + shown))
    if method == "rag":
        state, records = replace(state, lookup=None), (*records, Found(number, query, finding, "", shown, ()))
        return _close(state, *records) if state.answers_apart and shown else (state, list(records))
    if state.guided and method == "search-o1":
        state = replace(state, findings=(*state.findings, finding))
    opened_pages = method == "ragent" and lookup.hits is not None
    state = _insert(replace(state, lookup=None), state.markers.replies[opened_pages], finding)
    records += (Found(number, query, finding, state.chain[-1].text, shown, citations),)
    return _close(state, *records) if lookup.lead and state.evidence else (state, list(records))


# Shared


def _overflowed(state: State, cause: str) -> Change:
    refused = planning.next_step(state)
    assert isinstance(refused, Generate)
    cap = planning.size(refused.messages) * 9 // 10
    smaller = replace(state, reader_context_cap=cap) if state.lookup else replace(state, context_cap=cap)
    if planning.next_step(smaller) == refused:
        advice = "Shorten the question, or give the model a larger context."
        return state, [Failed(planning.next_step(state).stage, f"The prompt cannot be made to fit: {cause} {advice}")]
    return smaller, [Degraded("The model server refused a prompt as too long, so it was shortened.")]


def _forked(state: State, finding: str | None) -> Change:
    if finding is None:
        return state, []
    # No page vouches for a corrected finding, so that search loses its citations.
    citations = tuple(citation for citation in state.citations if citation.search != len(state.queries))
    last = max(n for n, message in enumerate(state.chain) if message.text != prompts.ANSWER_NOW)
    state = replace(state, chain=state.chain[:last], turn="", turns=state.turns - 1, closing=False, citations=citations)
    return _found(replace(state, lookup=Lookup(state.queries[-1]), findings=state.findings[:-1]), finding, ())


def _insert(state: State, tags: Tags, text: str) -> State:
    chain = (*_chain_with_turn(state), Message("result", prompts.result(tags, text)))
    state = replace(state, chain=chain, turns=state.turns + 1)
    return replace(state, turn=steering.opening(state))


def _chain_with_turn(state: State) -> tuple[Message, ...]:
    return (*state.chain, Message("assistant", state.turn)) if state.turn else state.chain


def _spend(state: State, completion: Completion) -> State:
    return replace(state, tokens=state.tokens + completion.output_tokens)


def _same(query: str) -> list[str]:
    return re.findall(r"[\w+#]+", query.casefold())
