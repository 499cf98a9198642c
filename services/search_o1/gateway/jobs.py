"""Jobs and their traces."""

from collections.abc import AsyncIterable
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic_core import to_json

from search_o1.core.audit import Verdict, verify
from search_o1.core.forks import fork
from search_o1.core.job import Job, JobPage, Trace
from search_o1.core.ledger import Entry
from search_o1.core.request import ForkRequest, JobRequest
from search_o1.errors import UserError
from search_o1.gateway.access import Db, Eraser, Reader, Submitter
from search_o1.gateway.desk import FrontDesk
from search_o1.gateway.problems import Problem
from search_o1.store import database, erasure, jobs, submissions, trace
from search_o1.worker.broker import News

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


async def _idempotency_key(
    idempotency_key: Annotated[
        str | None,
        Header(
            pattern="^[ -~]{1,255}$", description="For 24 hours, the same key and body give the first result again."
        ),
    ] = None,
) -> str | None:
    return idempotency_key and idempotency_key.strip('"')


def _own_job(job_id: UUID, caller: Reader, desk: FrontDesk) -> Job:
    return desk.get(caller, job_id)


IdempotencyKey = Annotated[str | None, Depends(_idempotency_key)]
OwnJob = Annotated[Job, Depends(_own_job)]


@router.post("", status_code=202)
async def submit_job(
    request: JobRequest, key: IdempotencyKey, caller: Submitter, desk: FrontDesk, reply: Response
) -> Job:
    """The job is in Postgres before this answers."""
    job = await run_in_threadpool(desk.submit, caller, request, key)
    reply.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.get("")
def list_jobs(wanted: Annotated[jobs.Filter, Query()], caller: Reader, db: Db) -> JobPage:
    """Newest first."""
    return jobs.find(db, caller.tenant, wanted)


@router.get("/{job_id}")
async def get_job(
    job_id: UUID,
    caller: Reader,
    desk: FrontDesk,
    wait: Annotated[float, Query(ge=0, le=60, description="Wait up to this many seconds for the job to end.")] = 0,
) -> Job:
    return await desk.wait(caller, job_id, wait)


@router.get("/{job_id}/trace")
def get_trace(job: OwnJob, db: Db) -> Trace:
    """Every event, with its prompts and pages. Saved to a file, it verifies and replays anywhere."""
    return Trace(job=job, events=[entry for entry in trace.read(db, job.id) if entry.seq <= job.events])


@router.get("/{job_id}/verify")
def verify_trace(job: OwnJob, db: Db) -> Verdict:
    """Recompute the hash chain and check each quote. `search-o1 verify` does the same without trusting the gateway."""
    return verify(get_trace(job, db))


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(
    job: OwnJob, caller: Reader, desk: FrontDesk, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0
) -> AsyncIterable[ServerSentEvent]:
    """The trace as it grows. `text` events in between hold reasoning as it is written, and `end` holds the job."""
    try:
        async for item in desk.follow(caller, job.id, last_event_id):
            if isinstance(item, Entry):
                yield ServerSentEvent(id=str(item.seq), event=item.kind, raw_data=to_json(item).decode())
            else:
                yield ServerSentEvent(event="text" if isinstance(item, str) else "end", raw_data=to_json(item).decode())
    except (Problem, *database.UNAVAILABLE) as error:
        detail = error.detail if isinstance(error, Problem) else "The database is unavailable. Connect again."
        yield ServerSentEvent(event="error", data={"detail": detail})


@router.post("/{job_id}/cancel")
def cancel_job(job_id: UUID, caller: Submitter, desk: FrontDesk) -> Job:
    """A job that has already ended stays as it is."""
    return desk.cancel(caller, job_id)


@router.post("/{job_id}/retry", status_code=202)
def retry_job(job_id: UUID, caller: Submitter, desk: FrontDesk) -> Job:
    """Let a failed or cancelled job go on from its last good step, with a new deadline."""
    resumed = jobs.resume(desk.db, caller, job_id)
    job = desk.get(caller, job_id)
    if not resumed:
        raise Problem(409, f"Only a failed or cancelled job can be retried, and this one is {job.status}.")
    desk.admit()
    return job


@router.post("/{job_id}/fork", status_code=202)
def fork_job(
    request: ForkRequest, parent: OwnJob, key: IdempotencyKey, caller: Submitter, desk: FrontDesk, reply: Response
) -> Job:
    """A new job that shares this one's first steps, and goes on with another model or a corrected finding."""
    try:
        original, events = fork(get_trace(parent, desk.db), request)
    except UserError as error:
        raise Problem(422, str(error)) from None
    job = desk.get(caller, submissions.submit_fork(desk.db, caller, parent.id, original, events, key))
    desk.admit()
    reply.headers["Location"] = f"/v1/jobs/{job.id}"
    return job


@router.delete("/{job_id}", status_code=204)
def erase_job(job_id: UUID, caller: Eraser, desk: FrontDesk) -> None:
    """Remove the job, its trace and each text that no other job uses. A tombstone stays."""
    desk.get(caller, job_id)
    erasure.erase(desk.db, caller.tenant, job_id, caller.key)
    desk.broker.announce(News(job_id, ended=True))
