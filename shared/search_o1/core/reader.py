"""What the reply to a Reason-in-Documents call amounts to."""

from dataclasses import dataclass

from search_o1.core import guidance, parsing, planning, prompts, sifting
from search_o1.core.events import Record, Repaired
from search_o1.core.markers import END_THINK, FINAL_INFORMATION
from search_o1.core.models import Completion
from search_o1.core.state import Lookup, State


@dataclass(frozen=True)
class Draft:
    """A reply that stopped short of its conclusion, which the reader is then asked for."""

    text: str


def reply(state: State, completion: Completion) -> tuple[str | Draft, list[Record]]:
    """The finding, with the repairs that it took."""
    lookup, reader = state.lookup, state.setup.reader
    assert lookup and lookup.looks
    if state.guided:
        return _pointed_at(state, lookup, completion.output), []
    opened = reader.opens_thinking and state.setup.reader_thinking != 0
    output, records = completion.output, list[Record]()
    if (start := parsing.loop_start(output)) is not None:
        output = output[:start]
        records.append(Repaired("reader_loop", "The reader began to repeat itself, and was stopped."))

    first = lookup.draft is None
    finding = parsing.conclusion(output, opened=opened and first) or ("" if first else parsing.visible(output))
    if finding and completion.finish == "length":
        finding = parsing.whole_sentences(finding)
        records.append(Repaired("reader_truncated", "The reader's conclusion was cut short by its token limit."))
    if first and not finding:
        if reader.continues:
            output += f"\n{END_THINK}" * parsing.is_thinking(output, opened=opened) + f"\n\n{FINAL_INFORMATION}\n"
        if not (state.setup.reader_thinking and completion.finish == "length"):
            records.append(Repaired("reader_format", "The reader wrote no conclusion, and was asked for one."))
        return Draft(output), records

    if not finding:
        records.append(Repaired("reader_format", "The reader gave no conclusion, so the best passages stood in."))
        finding = prompts.pages(planning.current_look(state))
    return finding, records


def _pointed_at(state: State, lookup: Lookup, output: str) -> str:
    """Under guidance the finding is the page's own sentences, so nothing that the reader makes up enters the chain."""
    said = parsing.visible(output)
    pointer = (parsing.conclusion(said, opened=False) or said).removeprefix(guidance.ANSWER).strip()
    if parsing.says_nothing(pointer):
        return pointer
    question = state.request.question
    return sifting.extract(
        pointer, question if state.follows_lead else lookup.query, question, planning.current_look(state)
    )
