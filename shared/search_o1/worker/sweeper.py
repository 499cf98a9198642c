"""Puts right whatever a dead worker or a lost message left undone. Every worker sweeps; fencing makes that safe."""

from search_o1.core.events import Failed
from search_o1.core.retries import Crash
from search_o1.logs import current_job
from search_o1.store import erasure, steps, submissions
from search_o1.worker.outcomes import Outcomes


def sweep(outcomes: Outcomes) -> None:
    db, broker = outcomes.db, outcomes.broker
    for claim in steps.overdue(db):
        current_job.set(claim.tip.job)
        advice = f"The last attempt: {claim.cause}" if claim.cause else "Raise limits.seconds, or retry the job."
        outcomes.end(claim, [Failed(claim.stage, f"the job passed its deadline. {advice}")])
    for claim in steps.expired(db):
        current_job.set(claim.tip.job)
        outcomes.stumble(claim, Crash())
    current_job.set(None)
    outcomes.admit()
    # A queue that holds fewer messages than it has unclaimed steps has lost some. A long one is merely busy.
    lossy = [stage for stage, count in steps.unclaimed(db).items() if broker.waiting(stage) < count]
    broker.send(steps.send_due(db, lossy))


def tidy(outcomes: Outcomes) -> None:
    submissions.forget_old_receipts(outcomes.db)
    if days := outcomes.settings.retention_days:
        erasure.erase_expired(outcomes.db, days)
