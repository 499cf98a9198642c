"""Checking a trace with nothing but the trace: that it is unchanged, and that the method would do the same again."""

import json
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from search_o1.core import ledger, method, prompts
from search_o1.core.events import (
    Answered,
    Asked,
    Event,
    Failed,
    Forked,
    Found,
    Input,
    PagesRead,
    Reasoned,
    Record,
    Refined,
    Searched,
    Started,
    Submitted,
)
from search_o1.core.job import Trace, summarise
from search_o1.core.steps import Generate, Step


@dataclass(frozen=True)
class Verdict:
    ok: bool
    detail: str
    seq: int | None = None
    """The first event at fault."""


def verify(trace: Trace, head: str | None = None) -> Verdict:
    """`head` is a hash that was kept elsewhere. Without one, a chain that was rewritten whole would pass."""
    job, previous = trace.job, ""
    for seq, entry in enumerate(trace.events, 1):
        if entry.seq != seq:
            return Verdict(False, f"Event {seq} was removed.", seq)
        previous = ledger.link(previous, job.id, seq, entry.kind, entry.at, entry.seconds, ledger.pack(entry.data, {}))
        if previous != entry.hash:
            return Verdict(False, f"Event {seq} ({entry.kind}), or a text that it holds, was altered.", seq)
    length = len(trace.events)
    if length < job.events or not length:
        return Verdict(False, f"Event {length + 1} was removed.", length + 1)
    if (length, previous) != (job.events, job.head):
        return Verdict(False, f"Event {length} is not the one that the job names as its head.", length)
    if not (kept := next((entry.seq for entry in trace.events if entry.hash == (head or job.head)), None)):
        return Verdict(False, "No event has the head that you kept, so the trace was cut short or rewritten.")
    for before, entry in pairwise(trace.events):
        if before.kind == "answered" or (before.kind in ("failed", "cancelled") and entry.kind != "resumed"):
            return Verdict(False, f"Event {entry.seq} was added after the job had ended.", entry.seq)
    events = [entry.event() for entry in trace.events]
    if citing := _first_false_quote(events):
        return Verdict(False, f"Event {citing} cites a quote that is not in the stored page.", citing)
    if field := _field_at_odds(trace, events):
        return Verdict(False, f"The job's {field} was altered: it does not follow from the trace.")
    since = f" The head that you kept vouches only for the first {kept}." * (kept < length)
    return Verdict(True, f"All {length} events and {len(job.citations)} citations verify.{since}")


def replay(trace: Trace) -> Verdict:
    """Run the method on the recorded replies, and compare each prompt, query, finding and answer."""
    if not (verdict := verify(trace)).ok:
        return verdict
    submitted, *events = (entry.event() for entry in trace.events)
    assert isinstance(submitted, Submitted)
    state: method.Progress = submitted.request
    explained = 0
    for place, event in enumerate(events):
        seq = place + 2
        # Any record must come from the method, except that the service fails jobs too.
        if isinstance(event, Record) and not isinstance(event, Failed) and seq > explained:
            return _differs(events, seq, f"the trace has `{event.kind}`, which the method does not give.")
        if not isinstance(event, Input):
            continue
        if not isinstance(event, Forked) and (difference := _step_difference(method.step_for(state), event)):
            return _differs(events, seq, difference)
        after = method.advance(state, event)
        for offset, record in enumerate(after.records, 1):
            if record != (recorded := next(iter(events[place + offset :]), None)):
                return _differs(events, seq + offset, _first_difference(repr(recorded), repr(record)))
        state, explained = after.state, seq + len(after.records)
    calls = sum(isinstance(event, Reasoned | Refined) for event in events)
    outcome = f"answer, {trace.job.answer}" if trace.job.answer else "steps"
    return Verdict(True, f"The replay gives the same {calls} prompts and the same {outcome}.")


def _first_false_quote(events: list[Event]) -> int | None:
    stored: dict[tuple[int, str, str], list[str]] = {}
    search = 0
    for seq, event in enumerate(events, 1):
        match event:
            case Asked():
                search = event.search
            case Searched(hits=hits):
                for hit in hits:
                    stored.setdefault((search, hit.url, "snippet"), []).append(hit.snippet)
            case PagesRead(pages):
                for page in pages:
                    stored.setdefault((search, page.url, "snippet"), []).append(page.snippet)
                    stored.setdefault((search, page.url, "page"), []).append(page.text)
            case Found(citations=citations) | Answered(citations=citations):
                for c in citations:
                    if all(text[c.start : c.end] != c.quote for text in stored.get((c.search, c.url, c.part), ())):
                        return seq
    return None


def _field_at_odds(trace: Trace, events: list[Event]) -> str | None:
    summary, submitted = summarise(events), events[0]
    assert isinstance(submitted, Submitted)
    answered = summary.answered
    expected = {
        "question": submitted.request.question,
        "method": submitted.request.method,
        "task": submitted.request.task,
        "parent_id": next((event.parent for event in reversed(events) if isinstance(event, Forked)), None),
        "answer": answered and answered.answer,
        "text": answered and answered.text,
        "citations": list(answered.citations) if answered else [],
        "grounded": bool(answered and answered.citations),
        "answer_quoted": bool(answered and answered.answer_quoted),
        "notes": summary.notes,
        "usage": summary.usage,
        "error": summary.error,
        "ended": summary.status not in (None, "queued"),
        "status": summary.status if trace.job.ended else trace.job.status,
    }
    return next((field for field, value in expected.items() if getattr(trace.job, field) != value), None)


def _step_difference(step: Step, event: Input) -> str | None:
    if not isinstance(step, method.OUTCOMES[type(event)]):
        return f"the trace has `{event.kind}`, but the method now goes to the {step.stage} stage."
    if (
        isinstance(step, Generate)
        and isinstance(event, Reasoned | Refined)
        and step.messages_hash != event.messages_hash
    ):
        prompt = event.completion.prompt
        for message in step.messages:
            text = message.text if not prompt.startswith("[{") else json.dumps(message.text, ensure_ascii=False)[1:-1]
            if text not in prompt:
                return _first_difference(prompt[max(0, prompt.find(text[:30])) :], text)
        return "the recorded prompt holds text that the method now leaves out."
    return None


def _first_difference(recorded: str, replayed: str) -> str:
    start = max(0, next((n for n, (a, b) in enumerate(zip_longest(recorded, replayed)) if a != b), 0) - 40)
    return f"\n  recorded: {recorded[start : start + 160]!r}\n  replayed: {replayed[start : start + 160]!r}"


def _differs(events: list[Event], seq: int, difference: str) -> Verdict:
    if not (started := next((event for event in events if isinstance(event, Started)), None)):
        return Verdict(False, f"The job never started, but {difference}", seq)
    versions = f"\nThe trace is from version {started.code_version}, with prompts {started.prompt_version}."
    older = started.prompt_version != prompts.VERSION
    return Verdict(False, f"The replay first differs at event {seq}: {difference}" + versions * older, seq)
