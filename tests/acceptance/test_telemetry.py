"""Metrics, spans, logs and health, read from real processes."""

import json
import os
import re
import socket
import sys
from collections import Counter
from contextlib import suppress
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import httpx
import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from search_o1.client import Client
from search_o1.local.child import Child, answers, free_port
from search_o1.local.stack import SERVICES, run_stack
from tests.support.deploy import ROOT, output, run
from tests.support.stack import eventually
from tests.support.world import MODEL, World, question

STEPS = {"started", "reasoned", "searched", "pages_read", "refined"}
COMMAND = [sys.executable, "-m", "search_o1.cli"]


def free_ports(count):
    """The first of some free ports in a row, below those that the system hands out."""
    for first in range(20_000 + os.getpid() % 1_000 * count, 30_000, count):
        with suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first
    raise AssertionError("No ports are free.")


@pytest.fixture(scope="module")
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(span for own in request.resource_spans for scope in own.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", spans=spans)
        server.shutdown()


@pytest.fixture(scope="module")
def watched(collector, tmp_path_factory):
    """A stack that has answered one question twice, the second time from its caches, and then failed a job."""
    first = free_ports(len(SERVICES))
    settings = {"metrics_port": str(first), "max_active_jobs": "1", "search_patience_seconds": "0.5"}
    with World() as world, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        patch.setenv("OTEL_BSP_SCHEDULE_DELAY", "50")
        with (
            run_stack(home=str(tmp_path_factory.mktemp("watched")), **world.settings, **settings) as stack,
            Client(stack.url, stack.api_key) as client,
        ):
            patch.undo()
            jobs = [client.wait(client.submit(question(1)).id) for _ in range(2)]
            world.search_reply = lambda _: web.Response(status=503)
            jobs.append(client.wait(client.submit(question(2)).id))
            assert [job.status for job in jobs] == ["succeeded", "succeeded", "failed"]
            ports = range(first, first + len(SERVICES))
            watched = SimpleNamespace(stack=stack, world=world, client=client, jobs=jobs, ports=ports)
            eventually(lambda: total(scrape(watched), "jobs_ended_total") == 3)
            watched.samples = scrape(watched)
            watched.events = {job.id: client.trace(job.id).events for job in jobs}
            yield watched


def scrape(watched):
    pages = [httpx.get(f"http://127.0.0.1:{port}/metrics", verify=False, timeout=30).text for port in watched.ports]
    return [sample for page in pages for family in text_string_to_metric_families(page) for sample in family.samples]


def total(samples, name, **labels):
    found = [s.value for s in samples if s.name == f"search_o1_{name}" and s.labels.items() >= labels.items()]
    return sum(found) if found else None


def test_the_counters_agree_with_the_traces(watched):
    samples, events = watched.samples, [event for trace in watched.events.values() for event in trace]
    kinds = Counter(event.kind for event in events)

    for kind in "prompt", "output":
        expected = sum(getattr(job.usage, f"{kind}_tokens") for job in watched.jobs)
        assert total(samples, "tokens_total", kind=kind) == expected > 0
    for stage, kind in ("reason", "reasoned"), ("search", "searched"), ("read", "pages_read"), ("refine", "refined"):
        assert total(samples, "step_seconds_count", stage=stage) == kinds[kind] > 0
    assert total(samples, "faults_total", stage="search", kind="retried") == kinds["retried"] > 0
    assert [total(samples, "jobs_ended_total", status=status) for status in ("succeeded", "failed")] == [2, 1]
    assert [total(samples, "cache_lookups_total", cache="search", result=r) for r in ("hit", "miss")] == [2, 2]
    assert [total(samples, "cache_lookups_total", cache="page", result=r) for r in ("hit", "miss")] == [5, 3]
    assert total(samples, "responses_total", status="202") == 3


def test_the_dashboard_asks_only_for_series_that_are_exported(watched):
    panels = json.loads((ROOT / "deploy/grafana.json").read_text())["panels"]
    shown = set()

    for target in [target for panel in panels for target in panel["targets"]]:
        query = target["expr"]
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= grouped
        for name, selector in re.findall(r"(search_o1_\w+)({.*?})?", query):
            wanted = dict(re.findall(r'(\w+)="(.*?)"', selector))
            series = [s.labels for s in watched.samples if s.name == name and s.labels.items() >= wanted.items()]
            assert series and grouped <= set(series[0]), query
            shown.add(name)

    exported = {
        s.name for s in watched.samples if re.fullmatch(r"search_o1_\w+(?<!_created|ds_count)(?<!_sum)", s.name)
    }
    assert shown == exported
    assert all(f"`{name.removesuffix('_bucket')}`" in (ROOT / "docs/operations.md").read_text() for name in exported)


def test_the_backlog_counts_jobs_on_both_sides_of_the_window(watched):
    watched.world.delay = 60
    jobs = [watched.client.submit(question(3)) for _ in range(3)]
    try:
        eventually(lambda: watched.world.generating)
        samples = scrape(watched)
    finally:
        for job in reversed(jobs):
            watched.client.cancel(job.id)

    assert [total(samples, "jobs_queued", kind=kind) for kind in ("alone", "batch")] == [2, 0]
    assert total(samples, "oldest_queued_seconds", kind="alone") > 0
    assert total(samples, "steps") == total(samples, "steps", stage="reason", phase="held") == 1


def test_metrics_stay_off_the_public_port_and_on_loopback(watched):
    assert httpx.get(f"{watched.stack.url}/metrics").status_code == 404
    if sys.platform == "linux":  # where this address is free only if nothing listens on all of them
        for port in watched.ports:
            socket.create_server(("127.0.0.2", port)).close()


def test_a_job_is_one_trace_with_a_span_for_each_step_and_no_text(watched, collector):
    def spans(job):
        trace = sha256(str(job.id).encode()).digest()[:16]
        return sorted((s for s in collector.spans if s.trace_id == trace), key=lambda span: span.end_time_unix_nano)

    job, _, failed = watched.jobs
    eventually(lambda: len(spans(job)) == sum(event.kind in STEPS for event in watched.events[job.id]))
    eventually(lambda: "failed" in str(spans(failed)))
    values = [{pair.key: pair.value for pair in span.attributes} for span in spans(job)]
    calls = [own for own in values if own["gen_ai.operation.name"].string_value == "text_completion"]

    assert [span.name for span in spans(job)] == ["reason", *["reason", "search", "read", "refine"] * 2, "reason"]
    assert {own["gen_ai.conversation.id"].string_value for own in values} == {str(job.id)}
    assert {own["gen_ai.request.model"].string_value for own in calls} == {MODEL}
    assert sum(own["gen_ai.usage.output_tokens"].int_value for own in calls) == job.usage.output_tokens
    assert spans(failed)[-1].status.code == 2
    assert not re.search(r"Firm|Person|Town|founder|127\.0\.0\.1", str(collector.spans))


def test_logs_are_json_lines_that_name_the_job(watched):
    log = watched.stack.children["searcher"].log
    eventually(lambda: "The job failed" in log.read_text())

    lines = [json.loads(line) for line in log.read_text().splitlines()]

    about = {(line["service"], line["level"], line["job"]) for line in lines if "step went wrong" in line["message"]}
    assert about == {("searcher", "WARNING", str(watched.jobs[2].id))}


def unreachable(port):
    """An environment in which Postgres and Redis are down."""
    return os.environ | {
        "SEARCH_O1_DATABASE_URL": f"postgresql://nobody@127.0.0.1:{free_port()}/none",
        "SEARCH_O1_REDIS_URL": f"redis://127.0.0.1:{free_port()}",
        "SEARCH_O1_METRICS_PORT": str(port),
    }


BLOCKS_ON_REQUEST = """
import asyncio, contextlib, pathlib, sys, time
from search_o1.settings import Settings
from search_o1.worker import runner

async def block():
    while True:
        await asyncio.sleep(0.05)
        while pathlib.Path(sys.argv[1]).exists():
            time.sleep(0.05)

@contextlib.asynccontextmanager
async def service(settings, db):
    task = asyncio.create_task(block())
    yield None

runner.serve("read", service, Settings.load())
"""


def test_a_worker_is_unhealthy_while_its_loop_is_stuck_but_not_while_postgres_is_down(tmp_path):
    port, stuck = free_port(), tmp_path / "stuck"
    health = f"http://127.0.0.1:{port}/healthz"
    command = [sys.executable, "-c", BLOCKS_ON_REQUEST, stuck]

    with Child("worker", command, tmp_path, unreachable(port), ready=lambda: answers(health)):
        stuck.touch()
        eventually(lambda: httpx.get(health, timeout=30).status_code == 503)
        stuck.unlink()
        eventually(lambda: answers(health))


def test_without_postgres_the_gateway_reports_that_and_no_backlog(tmp_path):
    port = free_port()
    command = [*COMMAND, "serve", "gateway", "--port", str(free_port())]

    with Child("gateway", command, tmp_path, unreachable(port), ready=lambda: answers(f"http://127.0.0.1:{port}/")):
        samples = scrape(SimpleNamespace(ports=[port]))

    assert (total(samples, "database_up"), total(samples, "jobs_queued")) == (0, None)


def test_a_taken_metrics_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(*COMMAND, "serve", "searcher", env=unreachable(taken.getsockname()[1]), timeout=60)

    assert result.returncode and re.fullmatch(r"Error: Cannot listen .* SEARCH_O1_METRICS_PORT\.\n", result.stderr)


def test_telemetry_that_is_off_is_not_imported():
    script = "from search_o1.worker.runner import *; telemetry.start('read', Settings(), '', bool)"

    assert not re.search(
        "prometheus|opentelemetry.exporter",
        output(sys.executable, "-c", f"{script}; import sys; print(*sys.modules)", env={}),
    )
