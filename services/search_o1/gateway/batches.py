"""Batches: many jobs at once, which give way to jobs sent alone."""

from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Response

from search_o1.core.job import Batch, BatchPage, NewBatch
from search_o1.core.request import BatchRequest
from search_o1.gateway.access import Db, Reader, Submitter
from search_o1.gateway.desk import FrontDesk
from search_o1.gateway.jobs import IdempotencyKey
from search_o1.gateway.problems import Problem
from search_o1.store import jobs, submissions

router = APIRouter(prefix="/v1/batches", tags=["batches"])


@router.post("", status_code=202)
def submit_batch(
    request: BatchRequest, key: IdempotencyKey, caller: Submitter, desk: FrontDesk, reply: Response
) -> NewBatch:
    """All of the jobs are stored, or none. `job_ids` is in input order."""
    for collection, place in {job.collection: n for n, job in enumerate(request.jobs)}.items():
        desk.check_collection(caller, collection, f"jobs.{place}.collection")
    for webhook, place in {job.webhook: n for n, job in enumerate(request.jobs)}.items():
        desk.check_webhook(caller, webhook, f"jobs.{place}.webhook")
    desk.check_webhook(caller, request.webhook, "webhook")
    batch, job_ids = submissions.submit_batch(desk.db, caller, request, key)
    if len(job_ids) < len(request.jobs):
        raise Problem(410, f"Idempotency-Key: this key made batch {batch}, and some of its jobs have been erased.")
    desk.admit()
    reply.headers["Location"] = f"/v1/batches/{batch}"
    return NewBatch(id=batch, job_ids=job_ids)


@router.get("")
def list_batches(paging: Annotated[jobs.Paging, Query()], caller: Reader, db: Db) -> BatchPage:
    """Newest first."""
    return jobs.find_batches(db, caller.tenant, paging)


@router.get("/{batch_id}")
def get_batch(batch_id: UUID, caller: Reader, db: Db) -> Batch:
    """Counts by status. For the jobs themselves, call `GET /v1/jobs?batch=ID`."""
    if batch := jobs.get_batch(db, caller.tenant, batch_id):
        return batch
    raise Problem(404, f"There is no batch {batch_id}.")


@router.post("/{batch_id}/cancel")
def cancel_batch(batch_id: UUID, caller: Submitter, db: Db) -> Batch:
    """Cancel each of its jobs that has not ended."""
    jobs.cancel_batch(db, caller.tenant, batch_id)
    return get_batch(batch_id, caller, db)
