"""Running many jobs, so that the same command goes on where it was interrupted.

A journal holds what was submitted and what succeeded. Its entries are found by a hash of the whole request, so a
changed question or option never gets an old answer.
"""

import fcntl
import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn, TextIO
from uuid import uuid4

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from search_o1.client import ApiError, Client, Job, JobRequest, Trace
from search_o1.core.events import Started
from search_o1.core.markers import BOX, MARKER_SETS, PYTHON
from search_o1.core.parsing import last_answer
from search_o1.errors import UserError

BATCH_JOBS = 500


@dataclass(frozen=True)
class Reply:
    """What became of one question. A result file of the original's gives only the first two."""

    answer: str = ""
    output: str = ""
    """The chain of reasoning with its search results or, without the trace, the reply."""
    job: str = ""
    error: str = ""
    sources: list[str] = field(default_factory=list)
    model: str = ""
    setup: str = ""
    """What the server ran it with. Answers of two setups are never scored together."""
    searches: int | None = None
    tokens: int | None = None
    seconds: float | None = None
    faults: list[str] | None = None


class Journal:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self.name, self.batches = "", list[str]()
        self.jobs: dict[str, str] = {}
        self.replies: dict[str, Reply] = {}
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another run is using {file.name}. Wait for it, or choose another --out.") from None
        file.seek(0)
        for line in file:
            with suppress(ValueError):  # a line that a crash cut short
                self._apply(json.loads(line))
        if not self.name:
            self.add(name=str(uuid4()))

    def add(self, **entry: Any) -> None:
        self._file.write(f"\n{json.dumps(entry)}")
        self._file.flush()
        if "replies" not in entry:  # a reply can be fetched again
            os.fsync(self._file.fileno())
        self._apply(entry)

    def _apply(self, entry: dict[str, Any]) -> None:
        self.name = entry.get("name", self.name)
        self.batches += entry.get("batches", [])
        self.jobs |= entry.get("jobs", {})
        self.replies |= {key: Reply(**reply) for key, reply in entry.get("replies", {}).items()}


def run(client: Client, requests: Sequence[JobRequest], journal_path: Path, *, traces: bool = False) -> list[Reply]:
    """A reply for each request, in order. Jobs that failed in an earlier run are retried."""
    keys = list(_keys(client, requests))
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    with journal_path.open("a+") as file:
        journal = Journal(file)
        todo = {key: request for key, request in zip(keys, requests, strict=True) if key not in journal.replies}
        setups = {journal.replies[key].setup or "an earlier version" for key in keys if key not in todo}
        if done := len(keys) - len(todo):
            by = "".join(f", by {setup}" for setup in setups if traces)
            console.print(f"{done} of {len(keys)} answers are in {journal_path}{by}. Delete it to start afresh.")
        try:
            _submit(client, journal, {k: r for k, r in todo.items() if not _revive(client, journal.jobs.get(k))})
            failed = {}
            for key, job in _ended(client, {key: journal.jobs[key] for key in todo}, console):
                reply = _with_trace(_reply(job), client.trace(job.id)) if traces else _reply(job)
                if reply.error:
                    failed[key] = reply
                elif other := setups - {reply.setup} if traces else None:
                    change = f"The answers in {journal_path} are by {min(other)}, but the server now has {reply.setup}."
                    _refuse(client, journal, todo, change)
                else:
                    setups.add(reply.setup)
                    journal.add(replies={key: asdict(reply)})
        except KeyboardInterrupt:
            raise UserError("Interrupted. Submitted jobs go on; run the same command to resume.") from None
        return [failed.get(key) or journal.replies[key] for key in keys]


def _refuse(client: Client, journal: Journal, keys: Iterable[str], change: str) -> NoReturn:
    """Give up the jobs of the new setup, so that the run can still resume on the old one."""
    jobs = {key: journal.jobs[key] for key in keys if key not in journal.replies}
    journal.add(jobs=dict.fromkeys(jobs, ""))
    for job in jobs.values():
        with suppress(ApiError):  # it has ended
            client.cancel(job)
    raise UserError(f"{change} Change it back, choose another --out, or delete that file.")


def _keys(client: Client, requests: Sequence[JobRequest]) -> Iterator[str]:
    contents = {
        name: _digest(sorted((document.path, document.sha256) for document in client.collections.documents(name)))
        for name in {request.collection for request in requests}
        if name
    }
    seen = Counter[str]()
    for request in requests:
        key = _digest(client.url, request.model_dump_json(), contents.get(request.collection or ""))
        seen[key] += 1  # a question that is asked twice is sampled twice
        yield f"{key}.{seen[key]}"


def _digest(*parts: Any) -> str:
    return sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _revive(client: Client, job: str | None) -> bool:
    """Whether an earlier run's job can still give an answer."""
    try:
        if job and client.job(job).status in ("failed", "cancelled"):
            client.retry(job)
    except ApiError as error:
        if error.status not in (404, 429):
            raise
        return False
    return bool(job)


def _submit(client: Client, journal: Journal, requests: dict[str, JobRequest]) -> None:
    keys, size = list(requests), BATCH_JOBS
    while chunk := keys[:size]:
        # The same after a crash between these two calls, so the gateway returns the batch that it already has.
        idempotency_key = _digest(journal.name, journal.batches, chunk)
        try:
            batch = client.submit_batch([requests[key] for key in chunk], idempotency_key=idempotency_key)
        except ApiError as error:
            if error.status not in (413, 429):
                raise
            time.sleep(size == 1)  # the tenant's quota is full
            size = max(1, len(chunk) // 2)
        else:
            journal.add(batches=[str(batch.id)], jobs=dict(zip(chunk, map(str, batch.job_ids), strict=True)))
            keys, size = keys[size:], BATCH_JOBS


def _ended(client: Client, jobs: dict[str, str], console: Console) -> Iterator[tuple[str, Job]]:
    waiting, total = dict(jobs), len(jobs)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("Answering", total=total)
        while waiting:
            for key in list(waiting):
                job = client.job(waiting[key], wait=2 if key == next(iter(waiting)) else 0)
                if job.status == "queued":  # and so is the rest
                    break
                if job.ended:
                    del waiting[key]
                    yield key, job
                    progress.advance(bar)
                    if not console.is_terminal and len(waiting) % max(1, total // 10) == 0:
                        console.print(f"{total - len(waiting)} of {total} jobs have ended.")


def _reply(job: Job) -> Reply:
    return Reply(
        answer=job.answer or "",
        output=job.text or "",
        job=str(job.id),
        error="" if job.status == "succeeded" else job.error or "The job was cancelled.",
        sources=list(dict.fromkeys(citation.url for citation in job.citations)),
        searches=job.usage.searches,
        tokens=job.usage.prompt_tokens + job.usage.output_tokens,
    )


def _with_trace(reply: Reply, trace: Trace) -> Reply:
    output, model, setup, faults, ask = "", "", "", [], None
    for entry in trace.events:
        if entry.kind == "started" and isinstance(started := entry.event(), Started):
            model, guidance = started.model.name, "on" if started.guided else "off"
            setup = f"{model} (reader {started.reader.name}, guidance {guidance}, prompts {started.prompt_version})"
            ask = MARKER_SETS[started.markers].asks[0] if started.guided and trace.job.method != "rag" else None
        elif entry.kind == "reasoned":
            output += entry.event().completion.output  # type: ignore[union-attr]
        elif entry.kind == "asked" and ask:  # guidance writes some queries, and begins others
            query = entry.data["query"]
            output = output.removesuffix(ask.close).removesuffix(query).removesuffix(ask.open) + ask.around(query)
        elif entry.kind == "repaired":
            faults.append(entry.data["fault"])
        output += entry.data.get("inserted", "")
    form = PYTHON if trace.job.task == "code" else BOX
    if reply.answer and last_answer(output, form) != reply.answer:  # the system began the box, or tidied the answer
        output += f"\n\n{form.around(reply.answer)}"
    seconds = sum(entry.seconds for entry in trace.events)
    return replace(reply, output=output, model=model, setup=setup, faults=faults, seconds=seconds)
