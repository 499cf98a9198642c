"""Committing how a step turned out, then telling Redis. Workers and the sweeper both end steps through here."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Engine

from search_o1.core import method, retries
from search_o1.core.events import Event, Failed, Retried
from search_o1.core.method import Progress
from search_o1.core.state import State
from search_o1.core.steps import Stage
from search_o1.core.text import clean, shorten
from search_o1.errors import StepError
from search_o1.settings import Settings
from search_o1.store import steps, trace
from search_o1.store.steps import Claim
from search_o1.telemetry import Observer
from search_o1.worker.broker import Broker, News

log = logging.getLogger(__name__)

_STATE = TypeAdapter(State)
RETRY_ADVICE = "Once that is put right, POST /v1/jobs/{id}/retry goes on from the last good step."


@dataclass(frozen=True)
class Outcomes:
    settings: Settings
    db: Engine
    broker: Broker
    observers: Sequence[Observer] = ()

    def state(self, claim: Claim) -> Progress:
        """The stored state is only a shortcut. A new or resumed job has none, and another version's may not load."""
        try:
            return _STATE.validate_json(claim.state or "")
        except ValidationError:
            return method.rebuild(entry.event() for entry in trace.read(self.db, claim.tip.job))

    def go_on(self, claim: Claim, events: Sequence[Event], seconds: float, stage: Stage, state: State) -> None:
        if ticket := steps.commit(self.db, claim, events, seconds, stage, _STATE.dump_json(state).decode()):
            self._observe(claim, events, seconds)
            self.broker.send([ticket])
            if claim.interactive:
                self.broker.announce(News(claim.tip.job))

    def end(self, claim: Claim, events: Sequence[Event], seconds: float = 0.0) -> None:
        if steps.finish(self.db, claim, events, seconds):
            self._observe(claim, events, seconds)
            log.info("The job %s.", events[-1].kind)
            self.broker.announce(News(claim.tip.job, ended=True))
            self.admit()

    def stumble(self, claim: Claim, error: Exception) -> None:
        """Retry the step later, or fail the job."""
        expected = isinstance(error, StepError | retries.Crash)
        message = str(error) if expected else f"an internal error ({type(error).__name__}); the log has the details."
        cause = shorten(clean(self.settings.redact(message)), 1_000)
        log.warning("The %s step went wrong: %s", claim.stage, cause, exc_info=None if expected else error)
        patience = self.settings.search_patience_seconds if claim.stage == "search" else None
        if not (again := retries.retry(claim.trouble, error, patience)):
            self.end(claim, [Failed(claim.stage, f"{cause} {RETRY_ADVICE.format(id=claim.tip.job)}")])
            return
        events = [Retried(claim.stage, cause)] * (cause != claim.cause)  # a long outage is one event, not hundreds
        if steps.defer(self.db, claim, events, cause, *again):
            self._observe(claim, events, 0.0)
            self.broker.announce(News(claim.tip.job))

    def hand_back(self, claim: Claim) -> None:
        if ticket := steps.hand_back(self.db, claim):
            self.broker.send([ticket])

    def admit(self) -> None:
        self.broker.send(steps.admit(self.db, self.settings.max_active_jobs))

    def _observe(self, claim: Claim, events: Sequence[Event], seconds: float) -> None:
        for observe in self.observers if events else ():
            observe(claim.tip.job, claim.stage, events, seconds)
