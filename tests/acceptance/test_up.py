"""`search-o1 up` as a user runs it. The outside world is one loopback server that knows only its model's name."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import httpx
import pytest

from search_o1.local.child import answers, free_port
from search_o1.settings import Settings

COMMAND = [sys.executable, "-m", "search_o1.cli"]


class World(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/v1/models" else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"data": [{"id": "scripted"}]}).encode())

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def env(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), World) as world:
        threading.Thread(target=world.serve_forever, args=[0.02]).start()
        url = f"http://127.0.0.1:{world.server_port}"
        settings = {
            "HOME": str(tmp_path / "my home"),
            "MODEL_URL": f"{url}/v1",
            "SEARCH": "searxng",
            "SEARXNG_URL": url,
        }
        yield os.environ | {f"SEARCH_O1_{name}": value for name, value in settings.items()} | {"HF_ENDPOINT": url}
        world.shutdown()


@contextmanager
def up(env, port):
    """Yields the process, what it printed, and the settings that it left for other terminals."""
    with subprocess.Popen([*COMMAND, "up", "--port", str(port)], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            banner = ""
            while "question" not in banner:
                line = process.stdout.readline()
                assert line, "up ended before it was ready"
                banner += line
            file = Settings.load(home=env["SEARCH_O1_HOME"]).stack_file
            yield process, banner, Settings.load(_env_file=file, _env_prefix="STACK_")
        finally:
            process.terminate()


def children_of(process):
    rows = subprocess.check_output(["ps", "-ww", "-Ao", "ppid=,pid=,args="], text=True).splitlines()
    return {int(pid): args for parent, pid, args in (row.split(None, 2) for row in rows) if int(parent) == process.pid}


def refusal(env, port=None):
    result = subprocess.run(
        [*COMMAND, "up", "--port", str(port or free_port())], env=env, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_up_restarts_a_child_survives_a_kill_keeps_its_data_and_stops_everything(env):
    port = free_port()
    with up(env, port) as (process, banner, stack):
        key = stack.require("api_key")
        headers = {"Authorization": f"Bearer {key}"}
        assert f"http://127.0.0.1:{port}/#key={key}" in banner
        job = httpx.post(f"{stack.url}/v1/jobs", json={"question": "Kept?"}, headers=headers).raise_for_status().json()
        assert "already running" in refusal(env)
        assert subprocess.run([*COMMAND, "trace", job["id"]], env=env, capture_output=True).returncode == 0

        children = children_of(process)
        for secret in key, *(urlsplit(stack.require(name)).password for name in ("database_url", "redis_url")):
            assert secret not in str(children)
        for file in stack.stack_file, *(stack.home / "secrets").iterdir():
            assert stat.S_IMODE(file.stat().st_mode) == 0o600

        (gateway,) = (pid for pid, args in children.items() if "serve gateway" in args)
        os.kill(gateway, signal.SIGKILL)
        deadline = time.monotonic() + 120
        while gateway in children_of(process) or not answers(f"{stack.url}/readyz"):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        process.kill()

    with up(env, port) as (process, _, stack):
        assert httpx.get(f"{stack.url}/v1/jobs/{job['id']}", headers=headers).json()["question"] == "Kept?"
        children = children_of(process)
        process.terminate()
        assert process.wait() == 0
    assert not stack.stack_file.exists()
    assert sum(" serve " in args for args in children.values()) == 5
    for pid in children:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_busy_port_is_named(env):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert refusal(env, port) == f"Error: Port {port} is in use or not allowed. Choose another with --port."


@pytest.mark.parametrize(("name", "scheme"), [("MODEL", "http"), ("DATABASE", "postgresql"), ("REDIS", "redis")])
def test_a_server_that_is_down_is_named_before_anything_starts(env, tmp_path, name, scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env[f"SEARCH_O1_{name}_URL"] = f"{scheme}://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}/0"
        message = refusal(env)
    assert f"SEARCH_O1_{name}_URL" in message
    assert "hunter2" not in message
    assert not (tmp_path / "my home" / "logs").exists()


def test_a_failed_download_names_the_setting(env):
    message = refusal(env | {"SEARCH_O1_MODEL_URL": "", "SEARCH_O1_MODEL": "nobody/nothing"})
    assert message.startswith("Error: Could not download nobody/nothing")
    assert "SEARCH_O1_MODEL " in message
