"""The events that a fork starts with."""

from search_o1.core import method
from search_o1.core.events import Answered, Event, Failed, Forked, Found, Input, Submitted
from search_o1.core.job import Trace
from search_o1.core.request import ForkRequest, JobRequest
from search_o1.errors import UserError


def fork(parent: Trace, wanted: ForkRequest) -> tuple[JobRequest, list[Event]]:
    """The parent's request, and its steps up to `wanted.seq`. The step that ended the parent is always run again."""
    if wanted.seq > len(parent.events):
        raise UserError(f"seq: the trace has only {len(parent.events)} events.")
    submitted, *events = (entry.event() for entry in parent.events)
    assert isinstance(submitted, Submitted)
    request = submitted.request.model_copy(update={"webhook": None})  # its receiver never asked for this job
    if wanted.finding and not (request.method == "search-o1" and isinstance(events[wanted.seq - 2], Found)):
        raise UserError("seq: to correct a finding, name a `found` event of a `search-o1` job.")

    state: method.Progress = request
    copied: list[Event] = []
    last = 0
    for seq, event in enumerate(events[: wanted.seq - 1], 2):
        if isinstance(event, Input):
            if not method.expects(state, event):
                raise UserError(f"seq: the job ran with other prompts, and cannot be forked past event {seq - 1}.")
            after = method.advance(state, event)
            if not any(isinstance(record, Answered | Failed) for record in after.records):
                state, last = after.state, seq + len(after.records)
                copied += [event, *after.records]
    if not copied:
        raise UserError("seq: the job had not started by then. Submit a new one.")
    forked = Forked(parent.job.id, last, wanted.model, wanted.finding)
    return request, [*copied, forked, *method.advance(state, forked).records]
