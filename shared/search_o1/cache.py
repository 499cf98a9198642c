"""A cache in Redis that also merges identical requests in flight. Losing Redis costs only the cache."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from time import monotonic
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter, ValidationError
from redis import RedisError
from redis.asyncio import Redis

T = TypeVar("T")

log = logging.getLogger(__name__)

LOCK_MS = 4_000
"""How long a dead holder stalls the others. A live one renews its lock."""
REDIS_TIMEOUT = 2.0
REDIS_REST = 5.0

# The lock sits under the value's own key, so one command reads or locks, and one more stores and unlocks.
_LOCK = "lock:"
_EXPIRE_IF_HELD = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('PEXPIRE', KEYS[1], ARGV[2]) end"


class OptionalRedis:
    """Redis for callers that can do without it."""

    def __init__(self, redis: Redis | None) -> None:
        self._redis = redis
        self._silent_until = 0.0
        # redis-py's pool fails a call, and does not queue it, once 100 connections are busy.
        self._connections = asyncio.Semaphore(10)

    async def run(self, command: Callable[[Redis], Any]) -> Any:
        """The command's reply, or None if Redis gives none."""
        async with self._connections:
            if self._redis is None or monotonic() < self._silent_until:
                return None
            try:
                async with asyncio.timeout(REDIS_TIMEOUT):
                    return await command(self._redis)
            except TimeoutError:
                # Otherwise every call would wait out the timeout.
                self._silent_until = monotonic() + REDIS_REST
                log.warning("Redis does not answer; going on without it for %g s", REDIS_REST)
            except (RedisError, OSError) as error:
                log.debug("Going on without Redis: %s", type(error).__name__)
        return None


@dataclass
class _Flight(Generic[T]):
    task: asyncio.Task[tuple[T, bool]]
    waiters: int = 0


class Cache(Generic[T]):
    """Keeps values of a type that pydantic can write as JSON. With `seconds=0`, every call computes its own."""

    def __init__(self, redis: Redis | None, prefix: str, seconds: int, type: type[T]) -> None:
        self._redis = OptionalRedis(redis)
        self._prefix = prefix
        self._seconds = seconds
        self._json = TypeAdapter(type)
        self._flights: dict[str, _Flight[T]] = {}

    async def get(self, key: str, compute: Callable[[], Awaitable[T]]) -> tuple[T, bool]:
        """The value, and whether another call computed it. An exception reaches those waiting, and is not kept."""
        if not self._seconds:
            return await compute(), False
        key = f"{self._prefix}:{sha256(key.encode(errors='surrogatepass')).hexdigest()}"
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight(asyncio.create_task(self._load(key, compute)))
        joined = flight.waiters > 0
        flight.waiters += 1
        try:
            value, cached = await asyncio.shield(flight.task)
            return value, cached or joined
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]

    async def _load(self, key: str, compute: Callable[[], Awaitable[T]]) -> tuple[T, bool]:
        lock = _LOCK + secrets.token_hex(8)
        pause = 0.02
        while stored := await self._redis.run(lambda redis: redis.set(key, lock, nx=True, px=LOCK_MS, get=True)):
            if stored[: len(_LOCK)] not in (_LOCK, _LOCK.encode()):
                with suppress(ValidationError):  # Another release may have stored another shape.
                    return self._json.validate_json(stored), True
                break
            await asyncio.sleep(pause)
            pause = min(pause * 2, 0.25)
        renewal = asyncio.create_task(self._renew(key, lock))
        try:
            value = await compute()
        except BaseException:
            await self._hold(key, lock, 0)
            raise
        finally:
            renewal.cancel()
        await self._redis.run(lambda redis: redis.set(key, self._json.dump_json(value), ex=self._seconds))
        return value, False

    async def _renew(self, key: str, lock: str) -> None:
        while True:
            await asyncio.sleep(LOCK_MS / 2000)
            await self._hold(key, lock, LOCK_MS)

    async def _hold(self, key: str, lock: str, milliseconds: int) -> None:
        await self._redis.run(lambda redis: redis.eval(_EXPIRE_IF_HELD, 1, key, lock, milliseconds))
