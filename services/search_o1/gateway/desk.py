"""What every interface does with jobs: submit them, wait for them and follow their traces."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Lock
from typing import Annotated
from uuid import UUID

from aiohttp.helpers import is_ip_address
from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter
from redis import RedisError
from sqlalchemy import Engine
from yarl import URL

from search_o1 import guard
from search_o1.core.job import Job
from search_o1.core.ledger import Entry
from search_o1.core.request import JobRequest
from search_o1.gateway.problems import Problem
from search_o1.settings import Settings
from search_o1.store import collections, erasure, jobs, steps, submissions, trace
from search_o1.store.keys import Caller
from search_o1.worker import broker
from search_o1.worker.broker import Broker, News

log = logging.getLogger(__name__)

REREAD_SECONDS = 2
"""News can be lost, so a waiter also looks at the database this often."""
ADMISSION_PAUSE_SECONDS = 0.05
"""So that a burst of submissions shares one admission."""

_NEWS = TypeAdapter(News)


class Desk:
    def __init__(self, settings: Settings, db: Engine) -> None:
        self.settings, self.db, self.broker = settings, db, Broker(settings.require("redis_url"))
        self._inboxes: defaultdict[UUID, set[asyncio.Queue[News]]] = defaultdict(set)
        self._admitter, self._admission_due = ThreadPoolExecutor(1), Lock()

    def submit(self, caller: Caller, request: JobRequest, idempotency_key: str | None = None) -> Job:
        self.check_collection(caller, request.collection, "collection")
        self.check_webhook(caller, request.webhook, "webhook")
        job = submissions.submit_job(self.db, caller, request, idempotency_key)
        accepted = self.get(caller, job)
        self.admit()
        return accepted

    def check_collection(self, caller: Caller, name: str | None, field: str) -> None:
        if name and not collections.exists(self.db, caller.tenant, name):
            raise Problem(422, f"{field}: there is no collection named {name}. Make it with `search-o1 index`.")

    def check_webhook(self, caller: Caller, url: str | None, field: str) -> None:
        """Refuse at once what could never be delivered. A name is checked at delivery, when it is resolved."""
        if url and "read" not in caller.scopes:
            raise Problem(403, f"{field}: it carries results, and this key lacks the read scope.")
        try:
            host = URL(url).host or "0.0.0.0" if url else ""
        except ValueError:
            raise Problem(422, f"{field}: not a valid URL.") from None
        if is_ip_address(host) and not guard.allowed(host, self.settings.fetch_allow):
            raise Problem(422, f"{field}: {host} is not a public address, and SEARCH_O1_FETCH_ALLOW does not cover it.")

    def admit(self) -> None:
        """Start waiting jobs soon, once for all who ask meanwhile. A job is safe once stored, so no reply waits."""
        if self._admission_due.acquire(blocking=False):
            self._admitter.submit(self._admit)

    def _admit(self) -> None:
        self._admission_due.release()
        try:
            self.broker.send(steps.admit(self.db, self.settings.max_active_jobs))
        except Exception as error:
            log.warning("Admission is left to the sweeper: %s", error)
        time.sleep(ADMISSION_PAUSE_SECONDS)

    def get(self, caller: Caller, job: UUID) -> Job:
        if found := jobs.get(self.db, caller.tenant, job):
            return found if "read" in caller.scopes else found.without_content()
        if erased := erasure.erased_at(self.db, caller.tenant, job):
            raise Problem(404, f"Job {job} was erased at {erased.isoformat(timespec='seconds')}.")
        raise Problem(404, f"There is no job {job}.")

    def cancel(self, caller: Caller, job: UUID) -> Job:
        jobs.cancel(self.db, caller.tenant, job)
        cancelled = self.get(caller, job)
        self.broker.announce(News(job, ended=True))
        self.admit()
        return cancelled

    async def wait(self, caller: Caller, job: UUID, seconds: float) -> Job:
        """The job as soon as it ends, or as it is after that long."""
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        with self._inbox(job) as inbox:
            while not (found := await run_in_threadpool(self.get, caller, job)).ended and clock() < deadline:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(min(deadline, clock() + REREAD_SECONDS)):
                        while not (await inbox.get()).ended:
                            pass
        return found

    async def follow(self, caller: Caller, job: UUID, after: int = 0) -> AsyncIterator[Entry | str | Job]:
        """Each entry after that one, with reasoning as it is written in between, and last the ended job."""
        with self._inbox(job) as inbox:
            while True:
                found = await run_in_threadpool(self.get, caller, job)
                if found.events > after:
                    for entry in await run_in_threadpool(trace.read, self.db, job, after):
                        after = entry.seq
                        yield entry
                if found.ended:
                    yield found
                    return
                while (news := await _next(inbox)) and news.text:
                    yield news.text

    async def listen(self) -> None:
        """One subscription serves all of this process's waiters."""
        async with broker.connect_async(self.settings.require("redis_url")) as redis:
            while True:
                try:
                    async with redis.pubsub(ignore_subscribe_messages=True) as channel:
                        await channel.subscribe(broker.NEWS)
                        async for message in channel.listen():
                            if self._inboxes:
                                self._deliver(_NEWS.validate_json(message["data"]))
                except (RedisError, OSError) as error:
                    log.warning("Redis is unavailable, so waiters will poll the database: %s", error)
                    await asyncio.sleep(1)

    def _deliver(self, news: News) -> None:
        for inbox in self._inboxes.get(news.job, ()):
            with suppress(asyncio.QueueFull):  # a client that has stopped reading
                inbox.put_nowait(news)

    @contextmanager
    def _inbox(self, job: UUID) -> Iterator[asyncio.Queue[News]]:
        inbox: asyncio.Queue[News] = asyncio.Queue(1_000)
        self._inboxes[job].add(inbox)
        try:
            yield inbox
        finally:
            self._inboxes[job].discard(inbox)
            if not self._inboxes[job]:
                del self._inboxes[job]


async def _next(inbox: asyncio.Queue[News]) -> News | None:
    with suppress(TimeoutError):
        return await asyncio.wait_for(inbox.get(), REREAD_SECONDS)
    return None


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


FrontDesk = Annotated[Desk, Depends(_desk)]
