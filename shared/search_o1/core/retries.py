"""When a step that went wrong is tried again, and when its job fails."""

from dataclasses import dataclass, replace

from search_o1.errors import Outage, Refusal

MAX_FAILURES = 5
MAX_CRASHES = 5
SUSPECT_CRASHES = 3
"""After this many, a step never shares a worker with another suspect, so it cannot take its neighbours with it."""
MAX_DELAY_SECONDS = 10


class Crash(Exception):
    """A step's lease ran out."""

    def __str__(self) -> str:
        return "its worker died or froze."


@dataclass(frozen=True)
class Trouble:
    """What has gone wrong with the current step. Outages count as retries only."""

    retries: int = 0
    failures: int = 0
    crashes: int = 0
    seconds: float = 0.0


def retry(trouble: Trouble, error: Exception, patience: float | None = None) -> tuple[Trouble, float] | None:
    """The new count and the seconds to wait, or None to give up. With no `patience`, an outage is waited out."""
    delay = min(0.5 * 2 ** min(trouble.retries, 10), MAX_DELAY_SECONDS)
    trouble = replace(trouble, retries=trouble.retries + 1)
    match error:
        case Refusal():
            return None
        case Outage():
            delay = max(delay, error.retry_after or 0)
            left = delay if patience is None else patience - trouble.seconds
            return (trouble, min(delay, left)) if left > 0 else None
        case Crash():
            return (replace(trouble, crashes=trouble.crashes + 1), 0) if trouble.crashes + 1 < MAX_CRASHES else None
        case _:
            failures = trouble.failures + 1
            return (replace(trouble, failures=failures), delay) if failures < MAX_FAILURES else None
