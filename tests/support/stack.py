"""The five services as real processes, shared by the acceptance tests.

`stack` has `url`, `api_key`, `env` and `children`; `world` is reset, and `client` is a new tenant, for each test.
"""

import subprocess
import sys
import time
from itertools import count
from uuid import uuid4

import httpx
import pytest

from search_o1.client import Client
from search_o1.local.stack import run_stack
from search_o1.store import database, keys
from tests.support.world import World

_numbers = count(1)


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.05)
    return value


@pytest.fixture
def n():
    """A number for `world.question` that no other test uses, so that nothing about it is cached."""
    return next(_numbers) * 1000


@pytest.fixture(scope="session")
def shared_world():
    with World() as world:
        yield world


@pytest.fixture
def world(shared_world):
    shared_world.reset()
    yield shared_world
    shared_world.reset()


@pytest.fixture(scope="session")
def stack(shared_world, tmp_path_factory):
    quick = {"lease_seconds": "4", "search_patience_seconds": "2", "max_active_jobs": "16"}
    with run_stack(home=str(tmp_path_factory.mktemp("stack")), **shared_world.settings, **quick) as stack:
        yield stack


@pytest.fixture(scope="session")
def stack_db(stack):
    db = database.connect(stack.env["SEARCH_O1_DATABASE_URL"], pre_ping=True)
    yield db
    db.dispose()


@pytest.fixture
def tenant():
    return f"tenant-{uuid4().hex[:8]}"


@pytest.fixture
def key(stack_db, tenant, world):
    secret = keys.new_secret()
    keys.add(stack_db, secret, tenant, ["submit", "read", "erase"])
    return secret


@pytest.fixture
def client(stack, key):
    with Client(stack.url, key) as client:
        yield client


@pytest.fixture
def api(stack, key):
    with httpx.Client(base_url=stack.url, headers={"Authorization": f"Bearer {key}"}, timeout=90) as api:
        yield api


@pytest.fixture
def cli(stack, key):
    """`cli("ask", "…")` runs the command as a user would. Keywords set settings."""

    def run(*args, **settings):
        env = {**stack.env, "SEARCH_O1_API_KEY": key, **{f"SEARCH_O1_{k.upper()}": v for k, v in settings.items()}}
        command = [sys.executable, "-m", "search_o1.cli", *map(str, args)]
        result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
