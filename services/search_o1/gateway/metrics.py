"""The gateway's metrics: its responses, and the backlog as Postgres has it at each scrape."""

from collections.abc import Iterator

from fastapi import FastAPI
from prometheus_client import REGISTRY, Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Engine
from sqlalchemy.exc import ProgrammingError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from search_o1 import telemetry
from search_o1.store import backlog, database

_RESPONSES = Counter("search_o1_responses", "The gateway's responses, probes included.", ["status"])


class Backlog(Collector):
    def __init__(self, db: Engine, window: int) -> None:
        self._db, self._window = db, window

    def describe(self) -> list[GaugeMetricFamily]:
        """Or registering would call `collect`, and the gateway's start would wait for Postgres."""
        return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("search_o1_window", "How many jobs may run at once.", self._window)
        try:
            gauges = self._read()
        except (*database.UNAVAILABLE, ProgrammingError):  # down, or not migrated: no figure is better than a zero
            gauges = []
        yield GaugeMetricFamily("search_o1_database_up", "Whether the backlog could be read.", bool(gauges))
        yield from gauges

    def _read(self) -> list[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("search_o1_jobs_queued", "Jobs outside the window.", labels=["kind"])
        age = GaugeMetricFamily("search_o1_oldest_queued_seconds", "The oldest queued job's age.", labels=["kind"])
        steps = GaugeMetricFamily("search_o1_steps", "The live step of each running job.", labels=["stage", "phase"])
        for line in backlog.queued(self._db):
            jobs.add_metric([line.kind], line.jobs)
            age.add_metric([line.kind], line.oldest_seconds)
        for labels, count in backlog.steps(self._db).items():
            steps.add_metric(labels, count)
        return [jobs, age, steps]


def measured(app: FastAPI, window: int, host: str, port: int) -> ASGIApp:
    """Open the metrics port. The app is wrapped from outside, where even its last-resort 500s pass."""
    REGISTRY.register(Backlog(app.state.db, window))
    telemetry.listen(host, port)

    async def counting(scope: Scope, receive: Receive, send: Send) -> None:
        async def count(message: Message) -> None:
            if message["type"] == "http.response.start":
                _RESPONSES.labels(int(message["status"])).inc()
            await send(message)

        await app(scope, receive, count)

    return counting
