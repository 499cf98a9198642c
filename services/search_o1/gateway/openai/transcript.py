"""A trace told as a Response and its stream.

Only committed events go in, never reasoning as it is written, so every reader gets the same sequence numbers.
"""

from collections.abc import Iterator
from typing import Any

from search_o1.core import parsing
from search_o1.core.events import Answered, Asked, Event, Found, Reasoned, Resumed, Searched, Started, Submitted
from search_o1.core.job import Job
from search_o1.core.markers import END_THINK, MARKER_SETS, THINK, Markers
from search_o1.core.models import Completion
from search_o1.core.sources import Citation
from search_o1.core.terms import sentences, terms
from search_o1.core.text import estimate_tokens, shorten
from search_o1.gateway.openai import models

Json = dict[str, Any]

FINDING_CHARS = 4_000
STATUS = {"queued": "queued", "running": "in_progress", "succeeded": "completed"}


class Transcript:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._model: str = job.method
        self._structured = False
        self._markers = MARKER_SETS["none"]
        self._items: list[Json] = []
        self._number = -1
        self._reply = ""

    def add(self, event: Event) -> list[Json]:
        """The stream events that this one adds."""
        match event:
            case Submitted(request):
                self._model, self._structured = models.name_of(request), request.answer_schema is not None
                return [self._event(kind, response=self._snapshot("queued")) for kind in ("created", "queued")]
            case Started(markers=markers):
                self._markers = MARKER_SETS["ragent" if self._job.method == "ragent" else markers]
                return [self._event("in_progress", response=self._snapshot("in_progress"))]
            case Reasoned(completion) if thought := _thought(completion, self._markers):
                return list(self._reasoning(thought))
            case Asked(query=query):
                return list(self._search_began(query))
            case Searched(hits=hits):
                return list(self._search_ended([hit.url for hit in hits]))
            case Found(finding=finding):
                return list(self._reasoning(f"Found: {shorten(finding, FINDING_CHARS)}"))
            case Answered(answer, text, citations):
                self._reply = answer if self._structured else text
                return list(self._message(self._reply, _annotations(self._reply, citations)))
            case Resumed():
                self._number += 1  # readers from before the retry saw a last event with this number
        return []

    def end(self, job: Job) -> Json:
        """The API has no event for a cancelled response, so `incomplete` carries it."""
        kind = {"succeeded": "completed", "failed": "failed"}.get(job.status, "incomplete")
        return self._event(kind, response=self.response(job))

    def response(self, job: Job) -> Json:
        response = self._snapshot(STATUS.get(job.status, job.status))
        if not job.ended:
            return response
        usage = job.usage
        reasoning = max(0, usage.output_tokens - estimate_tokens(self._reply))
        return response | {
            "output": [item | {"status": "failed"} if item["status"] == "searching" else item for item in self._items],
            "error": job.error and {"code": "server_error", "message": job.error},
            "usage": {
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": 0},
                "output_tokens": usage.output_tokens,
                "output_tokens_details": {"reasoning_tokens": reasoning},
                "total_tokens": usage.prompt_tokens + usage.output_tokens,
            },
            "job": job.model_dump(mode="json"),
        }

    def _snapshot(self, status: str) -> Json:
        return {
            "id": f"resp_{self._job.id}",
            "object": "response",
            "created_at": int(self._job.created_at.timestamp()),
            "model": self._model,
            "status": status,
            "output": list(self._items),
            "parallel_tool_calls": False,
            "tool_choice": "auto",
            "tools": [],
        }

    def _reasoning(self, text: str) -> Iterator[Json]:
        part = {"type": "reasoning_text", "text": text}
        yield self._open("rs", type="reasoning", status="in_progress", summary=[], content=[])
        yield self._about("content_part.added", content_index=0, part=part | {"text": ""})
        yield self._about("reasoning_text.delta", content_index=0, delta=text)
        yield self._about("reasoning_text.done", content_index=0, text=text)
        yield self._about("content_part.done", content_index=0, part=part)
        yield self._close(content=[part])

    def _search_began(self, query: str) -> Iterator[Json]:
        action = {"type": "search", "query": query, "queries": [query]}
        yield self._open("ws", type="web_search_call", status="searching", action=action)
        yield self._about("web_search_call.in_progress")
        yield self._about("web_search_call.searching")

    def _search_ended(self, urls: list[str]) -> Iterator[Json]:
        sources = [{"type": "url", "url": url} for url in urls]
        yield self._about("web_search_call.completed")
        yield self._close(action=self._items[-1]["action"] | {"sources": sources})

    def _message(self, text: str, annotations: list[Json]) -> Iterator[Json]:
        part = {"type": "output_text", "text": text, "annotations": annotations}
        yield self._open("msg", type="message", status="in_progress", role="assistant", content=[])
        yield self._about("content_part.added", content_index=0, part=part | {"text": "", "annotations": []})
        yield self._about("output_text.delta", content_index=0, delta=text, logprobs=[])
        for n, annotation in enumerate(annotations):
            yield self._about(
                "output_text.annotation.added", content_index=0, annotation_index=n, annotation=annotation
            )
        yield self._about("output_text.done", content_index=0, text=text, logprobs=[])
        yield self._about("content_part.done", content_index=0, part=part)
        yield self._close(content=[part])

    def _open(self, prefix: str, **item: Any) -> Json:
        self._items.append({"id": f"{prefix}_{self._job.id.hex}_{len(self._items)}", **item})
        return self._event("output_item.added", output_index=len(self._items) - 1, item=self._items[-1])

    def _about(self, kind: str, **fields: Any) -> Json:
        return self._event(kind, item_id=self._items[-1]["id"], output_index=len(self._items) - 1, **fields)

    def _close(self, **changes: Any) -> Json:
        self._items[-1] = {**self._items[-1], **changes, "status": "completed"}
        return self._event("output_item.done", output_index=len(self._items) - 1, item=self._items[-1])

    def _event(self, kind: str, **fields: Any) -> Json:
        self._number += 1
        return {"type": f"response.{kind}", "sequence_number": self._number, **fields}


def _thought(completion: Completion, markers: Markers) -> str:
    """What the model wrote, less its query and its reply, which are items of their own."""
    text, ended = completion.output, completion.finish == "stop"
    if move := parsing.first_move(text, markers, ended=ended):
        text = move.before
    elif ended:
        text = text.rpartition(END_THINK)[0]
    return text.replace(THINK, "").replace(END_THINK, "").strip()


def _annotations(text: str, citations: tuple[Citation, ...]) -> list[Json]:
    """A quote supports a finding, not the reply. It is set on the closest sentence, or else on the whole reply."""
    spans = {(start, end): set(terms(text[start:end])) for start, end in sentences(text)}

    def place(citation: Citation) -> tuple[int, int]:
        claim = set(terms(citation.supports))
        shared = {span: len(claim & said) for span, said in spans.items() if claim & said}
        return max(shared, key=shared.__getitem__, default=(0, len(text)))

    return [
        {"type": "url_citation", "url": url, "title": title, "start_index": start, "end_index": end}
        for url, title, (start, end) in dict.fromkeys((c.url, c.title, place(c)) for c in citations)
    ]
