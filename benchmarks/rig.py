"""A world and a real stack of its own, in a folder that is thrown away."""

import multiprocessing
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

import httpx
import psycopg

from benchmarks.gpu import Gpu
from benchmarks.questions import Question
from benchmarks.script import Script
from benchmarks.world import World
from search_o1.core.steps import Stage
from search_o1.errors import UserError
from search_o1.local.child import answers, free_port
from search_o1.local.stack import Stack, run_stack
from search_o1.settings import Settings
from search_o1.worker.broker import Broker


@dataclass(frozen=True)
class Usage:
    """By service, child processes included."""

    cpu_seconds: Mapping[str, float]
    megabytes: Mapping[str, float]
    """Proportional set size, which counts a shared page once."""
    database_bytes: int


@dataclass(frozen=True)
class Rig:
    stack: Stack
    world_url: str
    api: httpx.Client

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return self.api.request(method, path, json=body).raise_for_status().json()

    def wait(self, job: str) -> Any:
        while (found := self.call("GET", f"/v1/jobs/{job}?wait=30"))["status"] in ("queued", "running"):
            pass
        return found

    def ask(self, question: Question, **options: Any) -> Any:
        return self.wait(self.call("POST", "/v1/jobs", {"question": question.text, **options})["id"])

    def submit(self, questions: Sequence[Question], **options: Any) -> Any:
        return self.call("POST", "/v1/batches", {"jobs": [{"question": q.text, **options} for q in questions]})

    def jobs(self, batch: str) -> Iterator[Any]:
        cursor = 2**63 - 1
        while cursor is not None:
            page = self.call("GET", f"/v1/jobs?batch={batch}&limit=1000&cursor={cursor}")
            yield from page["jobs"]
            cursor = page["next_cursor"]

    def wait_for_workers(self) -> None:
        """The gateway takes jobs before the workers have started, and their start is no part of a job's cost."""
        broker = Broker(self.stack.env["SEARCH_O1_REDIS_URL"])
        with broker.redis:
            while not all(map(broker.is_served, get_args(Stage))):
                time.sleep(0.05)

    def totals(self) -> Any:
        return httpx.get(f"{self.world_url}/totals", trust_env=False).json()

    def usage(self) -> Usage:
        cpu, memory = defaultdict[str, float](float), defaultdict[str, float](float)
        for name, child in self.stack.children.items():
            for process in _family(child.process.pid):
                with suppress(OSError):  # it has just ended
                    ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:15]
                    cpu[name] += sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
                    memory[name] += int((process / "smaps_rollup").read_text().partition("Pss:")[2].split()[0]) / 1024
        with psycopg.connect(self.stack.env["SEARCH_O1_DATABASE_URL"]) as db:
            [(size,)] = db.execute("SELECT pg_database_size(current_database())")
        return Usage(cpu, memory, size)


def _family(pid: int) -> Iterator[Path]:
    yield (process := Path(f"/proc/{pid}"))
    for children in process.glob("task/*/children"):
        with suppress(OSError):
            for child in children.read_text().split():
                yield from _family(int(child))


@contextmanager
def world_settings(script: Script, gpu: Gpu) -> Iterator[dict[str, str]]:
    """Run a world in its own process, and yield the settings of a fresh stack that uses it."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    process = multiprocessing.get_context("spawn").Process(target=World(script, gpu, port).run, daemon=True)
    process.start()
    try:
        while not answers(f"{url}/v1/models"):
            if not process.is_alive():
                raise UserError("The simulated world did not start. It needs Linux, for all of 127.0.0.0/8.")
            time.sleep(0.1)
        # The caller's own settings could name a real database or search provider.
        unset = dict.fromkeys(Settings.model_fields, "")
        own = {"model_url": f"{url}/v1", "search": "searxng", "searxng_url": url, "fetch_allow": "127.0.0.0/8"}
        with TemporaryDirectory(prefix="search-o1-bench-") as home:
            yield unset | own | {"home": home}
    finally:
        process.kill()
        process.join()


@contextmanager
def stack_on(settings: Mapping[str, str]) -> Iterator[Rig]:
    with run_stack(None, **settings) as stack:
        headers = {"Authorization": f"Bearer {stack.api_key}"}
        with httpx.Client(base_url=stack.url, headers=headers, timeout=600, trust_env=False) as api:
            rig = Rig(stack, settings["searxng_url"], api)
            rig.wait_for_workers()
            yield rig


def costs(before: Usage, after: Usage, jobs: int) -> str:
    cpu = {name: (seconds - before.cpu_seconds[name]) / jobs * 1000 for name, seconds in after.cpu_seconds.items()}
    lines = [f"  {name:13}{ms:7.1f} ms of CPU a job {after.megabytes[name]:6.0f} MB" for name, ms in cpu.items()]
    stored = (after.database_bytes - before.database_bytes) / jobs / 1000
    return "\n".join([*lines, f"  {'in all':13}{sum(cpu.values()):7.1f} ms of CPU a job, and {stored:.0f} KB stored"])


def load_average() -> str:
    return f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
