"""How long each endpoint and command takes, with a tenth of the jobs stored and then with all of them."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.gpu import InstantGpu
from benchmarks.rig import Rig, load_average, stack_on, world_settings
from benchmarks.script import Instant

BATCH = 10_000
DOCUMENT = "The ferry to Eskerby leaves at nine. It takes an hour, or two in a storm.\n\n" * 300


def measure(stored: int, settings: Mapping[str, str]) -> Iterator[str]:
    with world_settings(Instant(), InstantGpu()) as world:
        with stack_on({**world, **settings}):
            pass
        start = time.monotonic()
        with stack_on({**world, **settings}) as rig:
            yield f"A warm start, until every worker is ready: {time.monotonic() - start:.1f} s"
            tenth, samples = max(1, stored // 10), max(1, stored // 500)
            for first, last in (0, tenth), (tenth, stored):
                yield f"With {last:,} jobs stored (median and p99, in ms)"
                yield from _backlog(rig, range(first, last), samples)
                yield from _endpoints(rig, samples)
                yield from _commands(rig, max(1, samples // 60))
                yield f"  {load_average()}"


def _backlog(rig: Rig, numbers: range, samples: int) -> Iterator[str]:
    """Store the jobs, time the calls that matter while the workers are flat out, then cancel what is left."""
    clock, batches = Stopwatch(), []
    for first in range(0, len(numbers), BATCH):
        questions = [Instant.question(n) for n in numbers[first : first + BATCH]]
        batches.append(clock.time(f"submit a batch of {len(questions):,}", partial(rig.submit, questions))["id"])
    for n in range(samples):
        body = {"question": Instant.question(10**9 + numbers.stop + n).text}
        job = clock.time("submit, workers flat out", partial(rig.call, "POST", "/v1/jobs", body))
        clock.time("poll, workers flat out", partial(rig.call, "GET", f"/v1/jobs/{job['id']}"))
    for batch in reversed(batches):
        clock.time("cancel a batch", partial(rig.call, "POST", f"/v1/batches/{batch}/cancel"))
    while any(rig.call("GET", f"/v1/jobs?status={status}&limit=1")["jobs"] for status in ("queued", "running")):
        time.sleep(0.5)
    yield from clock.lines()


def _endpoints(rig: Rig, samples: int) -> Iterator[str]:
    clock = Stopwatch()

    def call(name: str, method: str, path: str, **options: Any) -> Any:
        return clock.time(name, lambda: rig.api.request(method, path, **options).raise_for_status())

    batch = rig.call("GET", "/v1/batches")["batches"][0]["id"]
    for n in range(samples):
        question = Instant.question(n).text
        job = "/v1/jobs/" + call("submit", "POST", "/v1/jobs", json={"question": question}).json()["id"]
        call("poll", "GET", job)
        call("wait for the job", "GET", f"{job}?wait=60")
        if n % 20:
            continue
        for part in "trace", "verify", "events":
            call(part, "GET", f"{job}/{part}")
        call("cancel", "POST", f"{job}/cancel")
        rig.wait(call("fork", "POST", f"{job}/fork", json={"seq": 2}).json()["id"])
        call("erase", "DELETE", job)
        for query in "", "?limit=1000", "?status=failed", "?method=rag", "?repaired=true", "?text=nowhere":
            call(f"list jobs{query}", "GET", f"/v1/jobs{query}")
        call("list a batch's jobs", "GET", f"/v1/jobs?batch={batch}")
        call("count a batch", "GET", f"/v1/batches/{batch}")
        call("list batches", "GET", "/v1/batches")
        call("upload 22 KB", "PUT", f"/v1/collections/notes/documents/{n}.md", content=f"{batch} {DOCUMENT}")
        for path in "/v1/collections", "/v1/collections/notes/documents", "/v1/models", "/readyz", "/openapi.json", "/":
            call(f"GET {path}", "GET", path)
        call("delete a document", "DELETE", f"/v1/collections/notes/documents/{n}.md")
        chat = {"model": "search-o1", "messages": [{"role": "user", "content": question}]}
        call("chat completion", "POST", "/v1/chat/completions", json=chat)
        call("response", "POST", "/v1/responses", json={"model": "search-o1", "input": question})
    yield from clock.lines()


def _commands(rig: Rig, samples: int) -> Iterator[str]:
    clock, home, question = Stopwatch(), Path(rig.stack.env["SEARCH_O1_HOME"]), Instant.question(0)
    job, document = rig.ask(question)["id"], home / "ferry.md"
    document.write_text(DOCUMENT)
    for _ in range(samples):
        questions = home / f"{time.monotonic_ns()}.jsonl"  # a file that was run before would be resumed
        questions.write_text(json.dumps({"question": question.text, "answer": question.answer}))
        commands: list[list[str | Path]] = [
            ["--help"],
            ["ask", question.text],
            *([name, job] for name in ("trace", "verify", "replay")),
            ["batch", questions],
            ["sql", "SELECT status, count(*) FROM jobs GROUP BY status"],
            ["read", document],
            ["index", document, "--collection", "ferries"],
            ["collections"],
            ["keys", "list"],
            ["migrate"],
        ]
        for words in commands:
            line = [sys.executable, "-m", "search_o1.cli", *words]
            run = partial(subprocess.run, line, env=rig.stack.env, cwd=home, check=True, capture_output=True)
            clock.time(f"search-o1 {words[0]}", run)
    yield from clock.lines()


class Stopwatch:
    def __init__(self) -> None:
        self._times: dict[str, list[float]] = {}

    def time(self, name: str, call: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = call()
        self._times.setdefault(name, []).append((time.perf_counter() - start) * 1000)
        return result

    def lines(self) -> Iterator[str]:
        for name, times in self._times.items():
            p99 = sorted(times)[len(times) * 99 // 100]
            yield f"  {name:38}{median(times):9,.1f}{p99:9,.1f}   of {len(times)}"
