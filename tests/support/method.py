"""Driving the pure method with scripted replies."""

from dataclasses import dataclass, field, replace
from datetime import date

from search_o1.core import method
from search_o1.core.events import PagesRead, Reasoned, Refined, Searched, Started
from search_o1.core.markers import QUERY
from search_o1.core.models import Completion, Model, Sampling
from search_o1.core.passages import select
from search_o1.core.request import JobRequest
from search_o1.core.sources import Hit, Page
from search_o1.core.steps import Read, Reason, Search

MODEL = Model("model", "vllm", 32_768, Sampling(temperature=0.6))
THINKER = replace(MODEL, opens_thinking=True)
CHAT = replace(MODEL, continues=False)

FACT = "The Tamble rises on Mount Orrin."
PAGE = Page("https://rivers.example/tamble", "Tamble", "A river in the north.", f"The Tamble is a river. {FACT}")
ASK = QUERY.around("source of the Tamble")
FINDING = f"The second sentence says it.\n**Final Information**\n{FACT}"
ANSWER = "So it is \\boxed{Mount Orrin}."


@dataclass(frozen=True)
class Cut:
    """An output that met its token limit."""

    text: str
    early: bool = False


@dataclass
class Run:
    steps: list = field(default_factory=list)
    events: list = field(default_factory=list)
    state: object = None

    def of(self, kind):
        return [event for event in self.events if event.kind == kind]

    @property
    def end(self):
        return self.events[-1]

    @property
    def faults(self):
        return [event.fault for event in self.of("repaired")]

    @property
    def queries(self):
        return [step.query for step in self.steps if isinstance(step, Search)]

    def prompts(self, stage):
        return ["".join(m.text for m in step.messages) for step in self.steps if step.stage == stage]


def run(reasoner, reader=(FINDING,), *, pages=(PAGE,), model=MODEL, setup=None, **request):
    """Each script is a list of outputs whose last repeats, or a function of the step. An event is passed as it is."""
    scripts = {"reason": _script(reasoner), "refine": _script(reader)}
    state = JobRequest(**{"question": "Where does the Tamble rise?", **request})
    event, result = Started(model, model, date(2027, 3, 1), **setup or {}), Run()
    for _ in range(1_000):
        after = method.advance(state, event)
        result.events += [event, *after.records]
        result.state = state = after.state
        if (step := after.step) is None:
            return result
        result.steps.append(step)
        if isinstance(step, Search):
            event = Searched(step.query, "test", tuple(Hit(p.url, p.title, p.snippet) for p in pages))
        elif isinstance(step, Read):
            read = tuple(page for page in pages if any(hit.url == page.url for hit in step.hits))
            event = PagesRead(read, select(read, step))
        else:
            event = _event(step, scripts[step.stage](step))
    raise AssertionError("The job never ended.")


def _script(outputs):
    if callable(outputs):
        return outputs
    remaining = list(outputs)
    return lambda _: remaining.pop(0) if len(remaining) > 1 else remaining[0]


def _event(step, output):
    if not isinstance(output, str | Cut):
        return output
    text, finish = (output, "stop") if isinstance(output, str) else (output.text, "length")
    tokens = step.max_tokens if finish == "length" and not output.early else min(len(text) // 4, step.max_tokens - 1)
    prompt = "".join(message.text for message in step.messages)
    completion = Completion(step.model, prompt, text, finish, step.sampling, step.max_tokens, len(prompt) // 4, tokens)
    return (Reasoned if isinstance(step, Reason) else Refined)(completion, step.messages_hash)
