"""Jobs, batches and traces."""

import json
import time
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypedDict, Unpack
from uuid import UUID, uuid4

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from search_o1.client.collections import Collections
from search_o1.client.transport import ApiError, Transport, Unreachable
from search_o1.core.job import Batch, Job, JobPage, NewBatch, Status, Trace
from search_o1.core.ledger import Entry
from search_o1.core.request import BatchRequest, JobRequest, Limits, Method, Profile, Task
from search_o1.errors import UserError
from search_o1.settings import Settings

RECONNECT_SECONDS = 30

Id = UUID | str

_ENTRY = TypeAdapter(Entry)


class Options(TypedDict, total=False):
    """The fields of `JobRequest` that most calls set. For the others, pass a `JobRequest`."""

    method: Method
    task: Task
    profile: Profile
    collection: str | None
    web: bool | None
    allow_domains: tuple[str, ...]
    block_domains: tuple[str, ...]
    require_search: bool
    model: str | None
    seed: int | None
    answer_schema: dict[str, Any] | None
    webhook: str | None
    limits: Limits


class Client:
    """By default it calls SEARCH_O1_URL with SEARCH_O1_API_KEY, or else the stack that `search-o1 up` runs."""

    def __init__(self, url: str | None = None, api_key: str | None = None) -> None:
        settings = Settings.attach(**{name: value for name, value in [("url", url), ("api_key", api_key)] if value})
        self._transport = Transport(settings.url, settings.require("api_key"))
        self._answered = False
        self.url = self._transport.url
        self.collections = Collections(self._transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()

    def ask(self, question: str | JobRequest, **options: Unpack[Options]) -> Job:
        """Submit a job and wait for it to end."""
        return self.wait(self.submit(question, **options).id)

    def submit(
        self, question: str | JobRequest, *, idempotency_key: str | None = None, **options: Unpack[Options]
    ) -> Job:
        try:
            request = question if isinstance(question, JobRequest) else JobRequest(question=question, **options)
        except ValidationError as error:
            fault = error.errors()[0]
            raise UserError(f"{'.'.join(map(str, fault['loc'])) or 'request'}: {fault['msg']}") from None
        return Job.model_validate_json(self._post("/v1/jobs", request, idempotency_key).content)

    def submit_batch(self, jobs: Iterable[JobRequest], *, idempotency_key: str | None = None) -> NewBatch:
        reply = self._post("/v1/batches", BatchRequest(jobs=list(jobs)), idempotency_key)
        return NewBatch.model_validate_json(reply.content)

    def job(self, job: Id, wait: float = 0) -> Job:
        return Job.model_validate_json(self._call("GET", _path("jobs", job), params={"wait": wait}).content)

    def wait(self, job: Id) -> Job:
        while not (found := self.job(job, wait=60)).ended:
            pass
        return found

    def jobs(self, *, status: Status | None = None, batch: Id | None = None, text: str | None = None) -> Iterator[Job]:
        """Newest first."""
        wanted = {"status": status, "batch": batch, "text": text, "limit": 500}
        while True:
            params = {name: str(value) for name, value in wanted.items() if value is not None}
            page = JobPage.model_validate_json(self._call("GET", "/v1/jobs", params=params).content)
            yield from page.jobs
            if page.next_cursor is None:
                return
            wanted["cursor"] = page.next_cursor

    def batch(self, batch: Id) -> Batch:
        return Batch.model_validate_json(self._call("GET", _path("batches", batch)).content)

    def trace(self, job: Id) -> Trace:
        return Trace.model_validate_json(self._call("GET", _path("jobs", job, "/trace")).content)

    def follow(self, job: Id, after: int = 0) -> Iterator[Entry]:
        """The trace's entries as they are committed, until the job ends. A broken stream is resumed."""
        while True:
            try:
                for kind, data in self._events(job, after):
                    if kind == "end":
                        return
                    if kind not in ("text", "error"):
                        entry = _ENTRY.validate_python(json.loads(data))
                        after = entry.seq
                        yield entry
            except (Unreachable, ApiError) as error:
                if not _may_pass(error):
                    raise
            self.job(job)  # waits for the gateway to return, and raises if it or the job is gone

    def cancel(self, job: Id) -> Job:
        return Job.model_validate_json(self._call("POST", _path("jobs", job, "/cancel")).content)

    def cancel_batch(self, batch: Id) -> Batch:
        return Batch.model_validate_json(self._call("POST", _path("batches", batch, "/cancel"), timeout=600).content)

    def retry(self, job: Id) -> Job:
        return Job.model_validate_json(self._transport.request("POST", _path("jobs", job, "/retry")).content)

    def fork(self, job: Id, seq: int, *, model: str | None = None, finding: str | None = None) -> Job:
        """A new job that keeps this one's steps up to event `seq`."""
        body = {"seq": seq, "model": model, "finding": finding}
        return Job.model_validate_json(self._transport.request("POST", _path("jobs", job, "/fork"), json=body).content)

    def erase(self, job: Id) -> None:
        self._transport.request("DELETE", _path("jobs", job))

    def _events(self, job: Id, after: int) -> Iterator[tuple[str, str]]:
        kind, pending = "", b""
        with self._transport.stream(
            "GET", _path("jobs", job, "/events"), headers={"Last-Event-ID": str(after)}
        ) as reply:
            for chunk in reply.iter_bytes():  # iter_lines would also split at U+2028, which JSON leaves as it is
                *lines, pending = (pending + chunk).split(b"\n")
                for field, _, value in (line.decode().partition(": ") for line in lines):
                    if field == "event":
                        kind = value
                    elif field == "data":
                        yield kind, value

    def _post(self, path: str, body: BaseModel, idempotency_key: str | None) -> httpx.Response:
        headers = {"Content-Type": "application/json", "Idempotency-Key": idempotency_key or str(uuid4())}
        return self._call("POST", path, content=body.model_dump_json(exclude_defaults=True), headers=headers)

    def _call(self, method: str, path: str, **options: Any) -> httpx.Response:
        """For calls that are safe to repeat. A gateway that has answered before is given time to restart."""
        deadline = None
        while True:
            try:
                reply = self._transport.request(method, path, **options)
            except (Unreachable, ApiError) as error:
                deadline = deadline or time.monotonic() + RECONNECT_SECONDS
                if not (self._answered and _may_pass(error) and time.monotonic() < deadline):
                    raise
                time.sleep(0.5)
            else:
                self._answered = True
                return reply


def _may_pass(error: Unreachable | ApiError) -> bool:
    return isinstance(error, Unreachable) or error.status in (502, 503, 504)


def _path(kind: str, name: Id, action: str = "") -> str:
    try:
        return f"/v1/{kind}/{UUID(str(name))}{action}"
    except ValueError:
        raise UserError(f"{name!r} is not an id. Ids look like 0b9c5e1e-6f0e-4c53-9d0a-7d1f3b6a2c44.") from None
