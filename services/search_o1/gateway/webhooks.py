"""Telling users that a job or batch has ended, signed as Standard Webhooks."""

import asyncio
import hmac
import logging
import time
from base64 import b64decode, b64encode
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp
from fastapi import APIRouter
from pydantic_core import to_json
from sqlalchemy import Engine

from search_o1.gateway.access import Db, Submitter
from search_o1.guard import RefusedAddress, guarded_session
from search_o1.settings import Settings
from search_o1.store import database, jobs, webhooks
from search_o1.store.webhooks import Delivery, Phase

log = logging.getLogger(__name__)
router = APIRouter(tags=["webhooks"])

DELAYS = (5, 30, 300, 1_800, 7_200, 18_000, 36_000, 86_400, 86_400)
AT_ONCE = 256
TENANT_SHARE = 16
"""A tenant with this many under way gets no more, so that one dead receiver does not hold up the rest."""
TIMEOUT = aiohttp.ClientTimeout(total=15)


@router.get("/v1/webhook-secret")
def get_webhook_secret(caller: Submitter, db: Db) -> dict[str, str]:
    """The secret that signs this tenant's webhooks."""
    return {"secret": webhooks.secret(db, caller.tenant)}


async def deliver_forever(settings: Settings, db: Engine) -> None:
    sending: dict[asyncio.Task[None], str] = {}
    async with guarded_session(settings) as http, asyncio.TaskGroup() as tasks:
        while True:
            due, busy = [], [tenant for tenant, count in Counter(sending.values()).items() if count >= TENANT_SHARE]
            try:
                due = await asyncio.to_thread(webhooks.take_due, db, min(TENANT_SHARE, AT_ONCE - len(sending)), busy)
            except Exception as error:  # most often, the database is down or not yet migrated
                log.warning("Cannot look for webhooks: %s", error)
            for delivery in due:
                sending[task := tasks.create_task(_deliver(http, db, delivery))] = delivery.tenant
                task.add_done_callback(sending.pop)
            await asyncio.sleep(0.1 if due else 1)


async def _deliver(http: aiohttp.ClientSession, db: Engine, delivery: Delivery) -> None:
    with suppress(*database.UNAVAILABLE):  # its next attempt is already booked
        if not (signed := await asyncio.to_thread(_signed, db, delivery)):
            return
        phase: Phase = "sending" if delivery.attempts <= len(DELAYS) else "abandoned"
        try:
            body, headers = signed
            async with http.post(
                delivery.url, data=body, headers=headers, allow_redirects=False, timeout=TIMEOUT
            ) as reply:
                outcome = f"HTTP {reply.status}"
                phase = "delivered" if reply.status // 100 == 2 else "abandoned" if reply.status == 410 else phase
        except RefusedAddress as error:
            phase, outcome = "abandoned", str(error)
        except Exception as error:  # one user's odd URL must not stop the others' deliveries
            outcome = type(error).__name__
        if phase != "delivered":
            log.warning("The webhook for %s failed: %s", delivery.job or delivery.batch, outcome)
        delay = DELAYS[min(delivery.attempts, len(DELAYS)) - 1]
        await asyncio.to_thread(webhooks.settle, db, delivery, phase, outcome, delay)


def _signed(db: Engine, delivery: Delivery) -> tuple[bytes, dict[str, str]] | None:
    """The body and headers. None if the job has been erased or retried meanwhile."""
    if delivery.job and (job := jobs.get(db, delivery.tenant, delivery.job)) and job.ended:
        data = job.model_dump(include={"id", "status", "answer", "grounded", "error", "batch_id", "head"})
        body = to_json({"type": f"job.{job.status}", "timestamp": job.ended_at, "data": data})
    elif delivery.batch and (batch := jobs.get_batch(db, delivery.tenant, delivery.batch)):
        body = to_json({"type": "batch.ended", "timestamp": datetime.now(UTC), "data": batch})
    else:
        return None
    key, now = b64decode(webhooks.secret(db, delivery.tenant).removeprefix("whsec_")), int(time.time())
    signature = b64encode(hmac.digest(key, f"{delivery.id}.{now}.".encode() + body, "sha256")).decode()
    signed = {"webhook-id": str(delivery.id), "webhook-timestamp": str(now), "webhook-signature": f"v1,{signature}"}
    return body, {"Content-Type": "application/json", **signed}
