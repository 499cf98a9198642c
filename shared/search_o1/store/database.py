"""Connecting to Postgres."""

import select
from collections.abc import Sequence
from enum import Enum
from typing import Any

import psycopg
from sqlalchemy import Engine, Executable, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DisconnectionError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout

from search_o1.errors import UserError

REVISION = "0004"
"""The last migration."""
NOT_MIGRATED = "The database is empty or out of date. Run `search-o1 migrate`."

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
    keepalive = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
    db = create_engine(
        address, pool_size=connections, max_overflow=0, connect_args=options | keepalive, hide_parameters=True
    )
    if pre_ping:
        event.listen(db, "checkout", _refuse_if_closed)
    return db


def _refuse_if_closed(connection: psycopg.Connection[Any], *_: object) -> None:
    """A ping without the round trip: an idle connection has nothing to read unless the server has gone."""
    socket = select.poll()
    socket.register(connection.fileno(), select.POLLIN)
    if socket.poll(0):
        raise DisconnectionError


def run(db: Engine, statement: Executable, **values: Any) -> Sequence[Any]:
    """One statement in one round trip. A transaction takes three, and its rollback drops the prepared statements."""
    with db.connect() as connection:
        return connection.execution_options(isolation_level="AUTOCOMMIT").execute(statement, values).all()


def is_migrated(db: Engine) -> bool:
    """A later revision counts, so that old replicas keep serving during an upgrade."""
    [(versioned,)] = run(db, text("SELECT to_regclass('alembic_version')"))
    return bool(versioned and run(db, text("SELECT FROM alembic_version WHERE version_num >= :ours"), ours=REVISION))
