"""Metrics, spans and the health check. Whatever is off is not even imported.

Counters and spans are made from committed events, so they agree with the traces.
"""

import os
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from hashlib import sha256
from itertools import product
from threading import Thread
from typing import get_args
from uuid import UUID

from search_o1.core import events as e
from search_o1.core.steps import Stage
from search_o1.errors import UserError
from search_o1.settings import Settings

Observer = Callable[[UUID, Stage, Sequence[e.Event], float], None]
"""Is told of each committed step: its job, its stage, its events and the seconds that it took."""

FAULTS = ("retried", "repaired", "degraded", "overflowed", "failover", "page")
BUCKETS = (0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800)


def start(stage: Stage, settings: Settings, host: str, alive: Callable[[], bool]) -> list[Observer]:
    """Turn on what a worker's environment asks for."""
    observers = []
    if settings.metrics_port:
        observers.append(_counters())
        listen(host, settings.metrics_port, alive)
    if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        observers.append(_spans(stage))
    return observers


def listen(host: str, port: int, alive: Callable[[], bool] = lambda: True) -> None:
    """Serve /metrics and /healthz from threads of their own, which still answer when the service is stuck."""
    from http.server import ThreadingHTTPServer

    from prometheus_client import MetricsHandler

    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            if self.path != "/healthz":
                return super().do_GET()
            self.send_response(200 if alive() else 503)
            return self.end_headers()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """A scraper that hangs up must not put a bare traceback among the JSON lines."""

    try:
        server = Server((host, port), Handler)
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error}). Choose another SEARCH_O1_METRICS_PORT.") from None
    Thread(target=server.serve_forever, daemon=True).start()


def _counters() -> Observer:
    from prometheus_client import Counter, Histogram

    latency = Histogram("search_o1_step_seconds", "From a step's claim to its outcome.", ["stage"], buckets=BUCKETS)
    tokens = Counter("search_o1_tokens", "Model tokens. `cached` is a part of `prompt`.", ["stage", "kind"])
    lookups = Counter("search_o1_cache_lookups", "Searches and pages, by origin.", ["cache", "result"])
    faults = Counter("search_o1_faults", "What went wrong without failing a job.", ["stage", "kind"])
    ended = Counter("search_o1_jobs_ended", "Jobs that succeeded or failed.", ["status"])
    # Prometheus misses the rise of a series that is born at 1, and these may rise only once.
    for labels in product(get_args(Stage), FAULTS):
        faults.labels(*labels)
    succeeded, failed = ended.labels("succeeded"), ended.labels("failed")

    def observe(_: UUID, stage: Stage, events: Sequence[e.Event], seconds: float) -> None:
        for event in events:
            for fault in _faults(event):
                faults.labels(stage, fault).inc()
            if isinstance(event, e.Reasoned | e.Refined | e.Searched | e.PagesRead):
                latency.labels(stage).observe(seconds)
            match event:
                case e.Reasoned(completion) | e.Refined(completion):
                    tokens.labels(stage, "prompt").inc(completion.prompt_tokens)
                    tokens.labels(stage, "cached").inc(completion.cached_tokens)
                    tokens.labels(stage, "output").inc(completion.output_tokens)
                case e.Searched(cached=cached):
                    lookups.labels("search", "hit" if cached else "miss").inc()
                case e.PagesRead(pages):
                    for page in pages:
                        lookups.labels("page", "hit" if page.cached else "miss").inc()
                case e.Answered():
                    succeeded.inc()
                case e.Failed():
                    failed.inc()

    return observe


def _faults(event: e.Event) -> Iterator[str]:
    match event:
        case e.Retried() | e.Repaired() | e.Degraded() | e.Overflowed():
            yield event.kind
        case e.Searched(failovers=failovers):
            yield from ("failover" for _ in failovers)
        case e.PagesRead(pages):
            yield from ("page" for page in pages if page.failure and page.failure.kind != "late")


def trace_id(job: UUID) -> int:
    """Hashed, because ratio samplers read the very bits that hold a UUID's variant."""
    return int.from_bytes(sha256(str(job).encode()).digest()[:16])


def _spans(own: Stage) -> Observer:
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
        from opentelemetry.trace import StatusCode
    except ImportError:
        raise UserError("Install search-o1 with its `otel` extra, or unset OTEL_EXPORTER_OTLP_ENDPOINT.") from None

    observed: ContextVar[UUID] = ContextVar("observed")

    class JobIds(RandomIdGenerator):
        """Every process derives the same id, so no trace context has to travel with a step."""

        def generate_trace_id(self) -> int:
            return trace_id(observed.get())

    resource = Resource.create({"service.name": f"search-o1-{own}"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource, id_generator=JobIds())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("search_o1")

    def observe(job: UUID, stage: Stage, events: Sequence[e.Event], seconds: float) -> None:
        observed.set(job)
        now, kinds = time.time_ns(), [event.kind for event in events]
        attributes = {"gen_ai.conversation.id": str(job), "search_o1.events": kinds, **_attributes(events[0])}
        span = tracer.start_span(stage, attributes=attributes, start_time=now - int(seconds * 1e9))
        if "failed" in kinds or "retried" in kinds:
            span.set_status(StatusCode.ERROR)
        span.end(now)

    return observe


def _attributes(event: e.Event) -> dict[str, str | int | float | Sequence[str]]:
    """Names and numbers only. Prompts, queries, URLs and causes stay in the trace, where erasure reaches them."""
    match event:
        case e.Started(model):
            return {"gen_ai.operation.name": "invoke_agent", "gen_ai.provider.name": model.backend}
        case e.Reasoned(completion) | e.Refined(completion):
            sampling = {
                f"gen_ai.request.{n}": getattr(completion.sampling, n) for n in ("temperature", "top_p", "top_k")
            }
            return {name: value for name, value in sampling.items() if value is not None} | {
                "gen_ai.operation.name": "text_completion",
                "gen_ai.request.model": completion.model,
                "gen_ai.request.max_tokens": completion.max_tokens,
                "gen_ai.response.finish_reasons": [completion.finish],
                "gen_ai.usage.input_tokens": completion.prompt_tokens,
                "gen_ai.usage.cache_read.input_tokens": completion.cached_tokens,
                "gen_ai.usage.output_tokens": completion.output_tokens,
            }
        case e.Searched(provider=provider, hits=hits):
            return {"gen_ai.operation.name": "retrieval", "gen_ai.provider.name": provider, "search_o1.hits": len(hits)}
        case e.PagesRead(pages):
            return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read", "search_o1.pages": len(pages)}
    return {}
