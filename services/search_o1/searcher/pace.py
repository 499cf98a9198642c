"""One provider's rate limit, shared by all searchers through Redis. Without Redis, each process keeps it alone."""

import asyncio
from math import ceil
from time import monotonic

from redis.asyncio import Redis

from search_o1.cache import OptionalRedis
from search_o1.errors import Outage

SHORT_PAUSE = 2.0
"""A pause up to this long is waited out. During a longer one, searches go to the next provider."""
LONGEST_PAUSE = 3600.0

# Books the next free slot on Redis's clock, and returns the microseconds until then.
_BOOK = """
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local slot = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0))
local free = slot + ARGV[1]
redis.call('SET', KEYS[1], free, 'PX', math.ceil((free - now) / 1000) + 1)
return slot - now
"""
_PAUSE = "if redis.call('PTTL', KEYS[1]) < tonumber(ARGV[1]) then redis.call('SET', KEYS[1], 1, 'PX', ARGV[1]) end"


class Pace:
    def __init__(self, redis: Redis | None, name: str, rate: float | None) -> None:
        self.rate = rate
        self._redis = OptionalRedis(redis)
        self._slot_key, self._pause_key = f"search-o1:slot:{name}", f"search-o1:pause:{name}"
        self._queue = asyncio.Lock()
        self._free_at = self._paused_until = 0.0

    async def turn(self) -> None:
        """Wait until a request may be sent. Raises `Outage` if the provider has asked for a long pause."""
        if not self.rate:
            return await self._sit_out_pause()
        # Only the head of the queue books a slot, so cancelled searches waste none and replicas take turns.
        async with self._queue:
            await self._sit_out_pause()
            interval = 1 / self.rate
            booked = await self._redis.run(lambda redis: redis.eval(_BOOK, 1, self._slot_key, ceil(interval * 1e6)))
            wait = max((booked or 0) / 1e6, self._free_at - monotonic(), 0)
            self._free_at = monotonic() + wait + interval
            if wait:
                await asyncio.sleep(wait)
                await self._sit_out_pause()
        return None

    async def pause(self, seconds: float) -> None:
        """Hold every searcher back, as the provider asked."""
        seconds = min(seconds, LONGEST_PAUSE)
        self._paused_until = max(self._paused_until, monotonic() + seconds)
        await self._redis.run(lambda redis: redis.eval(_PAUSE, 1, self._pause_key, ceil(seconds * 1000)))

    async def _sit_out_pause(self) -> None:
        shared = await self._redis.run(lambda redis: redis.pttl(self._pause_key))
        left = max((shared or 0) / 1000, self._paused_until - monotonic())
        if left > SHORT_PAUSE:
            raise Outage(f"it has asked for a pause, with {ceil(left)} s left", left)
        if left > 0:
            await asyncio.sleep(left)
