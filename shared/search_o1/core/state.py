"""All that the method remembers of a job between steps."""

from dataclasses import dataclass

from search_o1.core.comparisons import compares
from search_o1.core.events import Started
from search_o1.core.markers import JSON, MARKER_SETS, NOTHING_FOUND, PYTHON, Markers, Tags
from search_o1.core.models import Message
from search_o1.core.parsing import is_thinking
from search_o1.core.request import JobRequest
from search_o1.core.sources import Citation, Hit, Passage

QUESTION_AS_QUERY_CHARS = 500


@dataclass(frozen=True)
class Lookup:
    """A search under way. It needs hits, then passages, then the reader's conclusion."""

    query: str
    hits: tuple[Hit, ...] | None = None
    looks: tuple[tuple[Passage, ...], ...] | None = None
    """The looks that the reader has yet to finish."""
    draft: str | None = None
    """What the reader wrote, if it stopped short of a conclusion."""
    lead: bool = False
    """Guidance wrote the query. The reader then reads for the whole question, and the answer comes straight after."""


@dataclass(frozen=True)
class State:
    request: JobRequest
    setup: Started
    chain: tuple[Message, ...] = ()
    """The reasoning, up to and including the last result."""
    turn: str = ""
    """The reasoning since. Nothing else is ever parsed."""
    lookup: Lookup | None = None
    closing: bool = False
    """The next call is the last, and asks only for the answer."""
    next_model: str | None = None
    """The model that a fork changes to."""

    queries: tuple[str, ...] = ()
    turns: int = 0
    wasted_turns: int = 0
    """Turns in a row that ended in a notice rather than a search."""
    tokens: int = 0
    context_cap: int | None = None
    """A lower context size, learned when the server refused a prompt."""
    reader_context_cap: int | None = None
    trimmed: bool = False
    """A prompt has been shortened to fit, and the notes say so."""

    citations: tuple[Citation, ...] = ()
    findings: tuple[str, ...] = ()
    """Under guidance, one for each search."""
    shown: tuple[tuple[Passage, ...], ...] = ()
    """For `rag` and `ragent`, which have no reader: what the reasoner saw of each search."""
    listed: tuple[Hit, ...] = ()
    """For `ragent`: the hits that it may still open."""
    opened: int = 0

    @property
    def markers(self) -> Markers:
        names = {"search-o1": self.setup.markers, "ragent": "ragent"}
        return MARKER_SETS[names.get(self.request.method, "none")]

    @property
    def answer_form(self) -> Tags:
        if self.request.answer_schema is not None:
            return JSON
        return PYTHON if self.request.task == "code" else self.markers.answer

    @property
    def paper(self) -> bool:
        return self.request.profile == "paper"

    @property
    def guided(self) -> bool:
        """The preset's examples are of questions about facts, so other tasks go without."""
        return self.setup.guided and not self.paper and self.request.task == "qa" and self.answer_form != JSON

    @property
    def answers_apart(self) -> bool:
        """Whether the answer may come from a call that sees only the evidence. A comparison needs the reasoning too."""
        question = self.request.question
        short = len(question) <= QUESTION_AS_QUERY_CHARS
        return self.guided and self.request.method in ("search-o1", "rag") and short and not compares(question)

    @property
    def evidence(self) -> list[str]:
        """The findings for that call. None if some were made without guidance, as before a fork."""
        if not self.answers_apart or len(self.findings) < len(self.queries) - bool(self.lookup):
            return []
        return [finding for finding in dict.fromkeys(self.findings) if finding != NOTHING_FOUND]

    @property
    def concluding(self) -> bool:
        """Whether the next call is that last one."""
        return self.closing and self.answers_apart and bool(self.evidence or any(self.shown))

    @property
    def follows_lead(self) -> bool:
        return bool(self.lookup and self.lookup.lead and self.evidence)

    @property
    def thinking(self) -> bool:
        """Whether the reasoner is inside a think block."""
        written = "".join(message.text for message in self.chain) + self.turn
        return is_thinking(written, opened=self.setup.model.opens_thinking and not self.guided)
