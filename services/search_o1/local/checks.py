"""What would stop the stack, found before any slow work."""

import socket
from contextlib import suppress

import httpx
from redis import Redis, RedisError

from search_o1.errors import UserError
from search_o1.local.programs import require_extra
from search_o1.settings import PREFIX, Settings


def check(settings: Settings, port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise UserError(f"Port {port} is in use or not allowed. Choose another with --port.") from None
    for name in "model_url", "reader_model_url":
        for url in getattr(settings, name):
            _check_model(name, url)
    if settings.database_url:
        _check_database(settings)
    if settings.redis_url:
        _check_redis(settings)
    for name in "model_url", "database_url", "redis_url":
        if not getattr(settings, name):
            require_extra(PREFIX + name.upper())


def _unreachable(server: str, name: str, cause: object) -> UserError:
    first_line = str(cause).partition("\n")[0]
    return UserError(f"Cannot reach {server} ({first_line}). Start it, or correct {PREFIX}{name.upper()}.")


def _check_model(name: str, url: str) -> None:
    """Any answer will do: a server that is still loading, or that wants a key, is there."""
    shown = url.partition("://")[2].rpartition("@")[2]
    try:
        with suppress(httpx.ReadTimeout):
            httpx.get(f"{url.rstrip('/')}/models", timeout=5, trust_env=False)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise _unreachable(f"the model server at {shown}", name, error) from None


def _check_database(settings: Settings) -> None:
    from sqlalchemy.exc import DBAPIError

    from search_o1.store.database import connect

    db = connect(settings.require("database_url"))
    try:
        db.connect().close()
    except DBAPIError as error:
        raise _unreachable("Postgres", "database_url", settings.redact(str(error.orig))) from None
    finally:
        db.dispose()


def _check_redis(settings: Settings) -> None:
    try:
        with Redis.from_url(settings.require("redis_url"), socket_connect_timeout=5, socket_timeout=5) as client:
            client.ping()
    except (RedisError, ValueError) as error:
        raise _unreachable("Redis", "redis_url", settings.redact(str(error))) from None
