"""How much work waits, and for how long. A Redis queue's length would miss the jobs outside the window."""

from dataclasses import dataclass
from itertools import product
from typing import get_args

from sqlalchemy import Engine, text

from search_o1.core.steps import Stage

PHASES = ("sent", "held", "resting")

# Each half matches a partial index, so ended jobs cost nothing.
_QUEUED = text("""
SELECT 'alone', count(*), extract(epoch FROM now() - min(created_at)) FROM jobs
WHERE status = 'queued' AND batch_id IS NULL
UNION ALL
SELECT 'batch', count(*), extract(epoch FROM now() - min(created_at)) FROM jobs
WHERE status = 'queued' AND batch_id IS NOT NULL
""")

_STEPS = text("SELECT stage, phase, count(*) FROM steps GROUP BY stage, phase")


@dataclass(frozen=True)
class Line:
    kind: str
    jobs: int
    oldest_seconds: float


def queued(db: Engine) -> list[Line]:
    with db.connect() as connection:
        return [Line(kind, jobs, float(age or 0)) for kind, jobs, age in connection.execute(_QUEUED)]


def steps(db: Engine) -> dict[tuple[Stage, str], int]:
    """The count for every stage and phase, zeros included."""
    with db.connect() as connection:
        counts = {(stage, phase): count for stage, phase, count in connection.execute(_STEPS)}
    return dict.fromkeys(product(get_args(Stage), PHASES), 0) | counts
