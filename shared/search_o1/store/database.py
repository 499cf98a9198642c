"""Connecting to Postgres."""

from enum import Enum

from sqlalchemy import Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from search_o1.errors import UserError

UNAVAILABLE = (OperationalError, InterfaceError, PoolTimeout)
"""What is raised while Postgres is down or restarting. Worth retrying."""


class Lock(Enum):
    """Advisory locks."""

    MIGRATE = 501_000_001
    ADMIT = 501_000_002


def connect(url: str, connections: int = 8, *, pre_ping: bool = False) -> Engine:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        raise UserError("SEARCH_O1_DATABASE_URL must look like postgresql://user:password@host/database.") from None
    # A frozen process must not hold a job's row for longer than its lease would have held the step.
    options = {"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=15s -c jit=off"}
    return create_engine(
        address,
        pool_size=connections,
        max_overflow=0,
        pool_pre_ping=pre_ping,
        connect_args=options,
        hide_parameters=True,
    )


def is_migrated(db: Engine) -> bool:
    with db.connect() as connection:
        return connection.scalar(select(func.to_regclass("jobs"))) is not None
