"""One worker process.

Celery's threads claim and commit steps. The I/O in between runs on one shared asyncio loop, holding no database
connection, so that hundreds of steps can wait at once and any of them can be cancelled.
"""

import asyncio
import gc
import logging
import sys
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from threading import Event, Lock, Thread, Timer
from typing import Any
from uuid import UUID

import uvloop
from celery import signals
from sqlalchemy import Engine

from search_o1 import telemetry
from search_o1.core import method
from search_o1.core.events import Input, Overflowed
from search_o1.core.state import State
from search_o1.core.steps import Stage, Step
from search_o1.errors import ContextOverflow
from search_o1.logs import current_job
from search_o1.settings import Settings
from search_o1.store import database, steps
from search_o1.store.steps import Claim, Ticket
from search_o1.worker import broker, sweeper
from search_o1.worker.outcomes import Outcomes

log = logging.getLogger(__name__)

MAX_THREADS = 256
DRAIN_SECONDS = 3
COMMIT_SECONDS = 300
STUCK_SECONDS = 3

Handler = Callable[[Any, Claim], Awaitable[Input]]
"""Does the I/O for one of its stage's steps."""
Service = Callable[[Settings, Engine], AbstractAsyncContextManager[Handler]]


class Worker:
    def __init__(self, stage: Stage, outcomes: Outcomes, loop: asyncio.AbstractEventLoop, handler: Handler) -> None:
        self._stage, self._outcomes, self._loop, self._handler = stage, outcomes, loop, handler
        self._db, self._lease = outcomes.db, outcomes.settings.lease_seconds
        self._running: dict[int, Future[Input]] = {}
        self._quarantine = Lock()
        self._stopping = Event()

    def receive(self, job: str, attempt: int, suspect: bool) -> None:
        """A message that is dropped here is sent again by the sweeper."""
        if self._stopping.is_set() or (suspect and not self._quarantine.acquire(blocking=False)):
            return
        current_job.set(UUID(job))
        try:
            if claim := steps.claim(self._db, Ticket(UUID(job), self._stage, attempt), self._lease):
                self._record(claim, self._work(claim))
        except database.UNAVAILABLE as error:
            log.warning("The database is unavailable: %s", error)
        finally:
            if suspect:
                self._quarantine.release()

    def renew(self) -> None:
        running = self._running.copy()
        for attempt in running.keys() - (steps.renew(self._db, running, self._lease) if running else set()):
            running[attempt].cancel()

    def drain(self) -> None:
        """Take no more steps, and hand back those that do not finish soon."""
        self._stopping.set()
        timer = Timer(DRAIN_SECONDS, lambda: [future.cancel() for future in self._running.copy().values()])
        timer.daemon = True
        timer.start()

    def _work(self, claim: Claim) -> Callable[[], None]:
        """Run a step, and return the write that records how it went."""
        outcomes, started = self._outcomes, time.monotonic()
        try:
            state = outcomes.state(claim)
            step = method.step_for(state)
            if step.stage != self._stage:  # a resumed job enters by the reasoner, whatever it does next
                assert isinstance(state, State)
                return partial(outcomes.go_on, claim, [], 0.0, step.stage, state)
            event = self._run(step, claim)
            after = method.advance(state, event)
        except CancelledError:
            return partial(outcomes.hand_back, claim)
        except Exception as error:
            return partial(outcomes.stumble, claim, error)
        events, seconds = [event, *after.records], time.monotonic() - started
        if after.step is None:
            return partial(outcomes.end, claim, events, seconds)
        return partial(outcomes.go_on, claim, events, seconds, after.step.stage, after.state)

    def _run(self, step: Step, claim: Claim) -> Input:
        async def run() -> Input:
            try:
                return await self._handler(step, claim)
            except ContextOverflow as error:
                return Overflowed(self._outcomes.settings.redact(str(error)))

        self._running[claim.attempt] = asyncio.run_coroutine_threadsafe(run(), self._loop)
        try:
            return self._running[claim.attempt].result()
        finally:
            del self._running[claim.attempt]

    def _record(self, claim: Claim, write: Callable[[], None]) -> None:
        try:
            self._persist(write)
        except database.UNAVAILABLE:
            raise
        except Exception as error:  # or it would pass for a crash
            self._outcomes.stumble(claim, error)

    def _persist(self, write: Callable[[], None]) -> None:
        """Wait out a database restart, rather than throw a finished model call away."""
        deadline = time.monotonic() + COMMIT_SECONDS
        while True:
            try:
                return write()
            except database.UNAVAILABLE:
                if self._stopping.wait(0.5) or time.monotonic() > deadline:
                    raise


def serve(stage: Stage, service: Service, settings: Settings, host: str = "127.0.0.1") -> None:
    """Work on a stage's queue until SIGTERM."""
    db = database.connect(settings.require("database_url"))
    loop, resources = uvloop.new_event_loop(), AsyncExitStack()
    observers = telemetry.start(stage, settings, host, partial(_turns, loop))
    outcomes = Outcomes(settings, db, broker.Broker(settings.require("redis_url")), observers)
    worker = Worker(
        stage, outcomes, loop, loop.run_until_complete(resources.enter_async_context(service(settings, db)))
    )
    Thread(target=loop.run_forever, daemon=True).start()

    _every(min(1, settings.lease_seconds / 4), worker.renew)
    _every(1, partial(outcomes.broker.report_alive, stage))
    _every(1, partial(sweeper.sweep, outcomes))
    _every(10, partial(sweeper.tidy, outcomes))

    celery = outcomes.broker.celery
    celery.task(name=broker.TASK)(worker.receive)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # ours stays
    signals.worker_shutting_down.connect(lambda **_: worker.drain(), weak=False)
    sys.__stdout__ = None  # type: ignore[misc]  # or Celery writes a line there at shutdown that is not JSON
    threads = min(settings.max_active_jobs, MAX_THREADS)
    options = f"--queues={stage} --pool=threads --concurrency={threads} --without-gossip --without-mingle"
    gc.freeze()  # what has been loaded stays, so no collection need walk it again
    gc.set_threshold(10_000)  # most of a step's objects are gone by then
    try:
        celery.start(["--quiet", "worker", "--without-heartbeat", *options.split()])
    finally:
        asyncio.run_coroutine_threadsafe(resources.aclose(), loop).result(timeout=5)


def _turns(loop: asyncio.AbstractEventLoop) -> bool:
    """The health check. It leaves Postgres and Redis out, because a restart would not bring them back."""
    turned = Event()
    loop.call_soon_threadsafe(turned.set)
    return turned.wait(STUCK_SECONDS)


def _every(seconds: float, chore: Callable[[], None]) -> None:
    def repeat() -> None:
        while True:
            try:
                chore()
            except (*database.UNAVAILABLE, *broker.UNAVAILABLE) as error:
                log.warning("A server is unavailable: %s", error)
            except Exception:
                log.exception("A background chore failed, and will run again.")
            time.sleep(seconds)

    Thread(target=repeat, daemon=True).start()
