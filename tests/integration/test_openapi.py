"""Schemathesis sends the gateway requests, valid and not, that it makes from the gateway's own OpenAPI document."""

import asyncio
import subprocess
import sys
from pathlib import Path

from search_o1.gateway import desk, webhooks
from search_o1.gateway.app import create
from search_o1.settings import Settings
from search_o1.store import jobs, keys
from tests.support.loopback import serving


def test_no_request_gets_a_server_error(db, database_url, redis_url, tmp_path, monkeypatch):
    """No generated job runs, because each is cancelled at once, and no generated webhook is called."""

    def cancel_all(self):
        for job in jobs.find(db, "default", jobs.Filter(status="queued")).jobs:
            jobs.cancel(db, "default", job.id)

    monkeypatch.setattr(desk.Desk, "admit", cancel_all)
    monkeypatch.setattr(webhooks, "deliver_forever", lambda *_: asyncio.sleep(0))
    keys.add(db, "full", "default", ["submit", "read", "erase"])
    app = create(Settings(database_url=database_url, redis_url=redis_url))
    options = "--checks not_a_server_error --seed 1 --max-examples 10 --suppress-health-check all --warnings off"
    with serving(app) as url:
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", *options.split()]
        result = subprocess.run([*command, "-H", "Authorization: Bearer full"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stdout.decode()
    assert jobs.find(db, "default", jobs.Filter()).jobs, "No request got past the key."
