"""Real Postgres and Redis. For a server of its own, a test writes `with servers.redis(tmp_path) as server:`.

A server has `url`, and `stop()` and `start()`, which keep its port.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import psycopg
import pytest
from redis import Redis

from search_o1.local import servers


@pytest.fixture(scope="session")
def postgres():
    with TemporaryDirectory() as home, servers.postgres(Path(home), fsync="off", max_connections="300") as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with TemporaryDirectory() as home, servers.redis(Path(home)) as server:
        yield server


@pytest.fixture
def database_url(postgres):
    """A new, empty database."""
    name = f"test_{uuid4().hex}"
    postgres.start()  # a fault test that failed may have left it stopped
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield f"{postgres.url.rpartition('/')[0]}/{name}"
    postgres.start()
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def redis_url(redis_server):
    """An empty Redis."""
    redis_server.start()
    with Redis.from_url(redis_server.url) as client:
        client.flushall()
    return redis_server.url
