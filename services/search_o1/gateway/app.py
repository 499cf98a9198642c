"""The application, and the process that serves it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import APIRouter, FastAPI
from starlette.types import ASGIApp

from search_o1.errors import UserError
from search_o1.gateway import batches, collections, jobs, openai, page, problems, webhooks
from search_o1.gateway.access import Db
from search_o1.gateway.desk import Desk
from search_o1.gateway.limits import BodyLimit
from search_o1.http import VERSION
from search_o1.settings import Settings
from search_o1.store import database

health = APIRouter(tags=["health"])


@health.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "alive"}


@health.get("/readyz")
def ready(db: Db) -> dict[str, str]:
    """Whether jobs can be taken. That needs Postgres alone: they wait there for Redis and the workers."""
    if not database.is_migrated(db):
        raise problems.Problem(503, database.NOT_MIGRATED)
    return {"status": "ready"}


def create(settings: Settings) -> FastAPI:
    db = database.connect(settings.require("database_url"), 12, pre_ping=True)
    desk = Desk(settings, db)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        chores = [asyncio.create_task(chore) for chore in (desk.listen(), webhooks.deliver_forever(settings, db))]
        yield
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        db.dispose()

    app = FastAPI(
        title="search-o1",
        summary="Ask a reasoning model that searches when it lacks a fact, then audit how it got there.",
        version=VERSION,
        lifespan=lifespan,
        responses=problems.DOCUMENTED,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.db, app.state.desk = db, desk
    app.add_middleware(BodyLimit)
    problems.install(app)
    page.install(app)
    for router in (jobs.router, batches.router, collections.router, webhooks.router, health):
        app.include_router(router)
    openai.install(app)
    return app


def serve(settings: Settings, host: str, port: int) -> None:
    app = create(settings)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port.") from None
    served: ASGIApp = app
    if settings.metrics_port:
        from search_o1.gateway.metrics import measured

        served = measured(app, settings.max_active_jobs, host, settings.metrics_port)
    # Long polls and streams are cut at shutdown. Clients connect again, and lose nothing.
    config = uvicorn.Config(
        served, log_config=None, access_log=False, timeout_graceful_shutdown=2, timeout_keep_alive=75
    )
    uvicorn.Server(config).run([listener])
