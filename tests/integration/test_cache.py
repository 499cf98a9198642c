import asyncio

import pytest
from redis.asyncio import Redis

from search_o1 import cache
from search_o1.cache import Cache
from search_o1.core.sources import Page, PageFailure

PAGE = Page("https://a.example", "题", "s", failure=PageFailure("status", "404"))


class Work:
    """A computation that ends when the test says so."""

    def __init__(self, result=PAGE, held=False):
        self.result, self.calls = result, 0
        self.started, self.go = asyncio.Event(), asyncio.Event()
        if not held:
            self.go.set()

    async def __call__(self):
        self.calls += 1
        self.started.set()
        await self.go.wait()
        if isinstance(self.result, Exception):
            raise self.result
        return self.result


@pytest.fixture(params=[False, True], ids=["bytes", "text"])
async def redis(redis_url, request):
    async with Redis.from_url(redis_url, decode_responses=request.param) as client:
        yield client


def replica(redis, seconds=60):
    return Cache(redis, "pages", seconds, Page)


async def test_a_value_is_shared_until_it_expires_or_redis_is_emptied(redis):
    assert await replica(redis).get("k", Work()) == (PAGE, False)
    assert await replica(redis).get("k", Work(ValueError())) == (PAGE, True)
    assert await replica(redis).get("other", Work()) == (PAGE, False)
    assert 30 < await redis.ttl(await redis.randomkey()) <= 60
    await redis.flushdb()
    assert await replica(redis).get("k", Work()) == (PAGE, False)


async def test_a_miss_takes_two_commands_and_a_hit_one(redis):
    await redis.config_resetstat()
    for _ in range(2):
        await replica(redis).get("k", Work())
    stats = await redis.info("commandstats")
    assert {name: row["calls"] for name, row in stats.items() if "config" not in name} == {"cmdstat_set": 3}


async def test_a_burst_larger_than_the_connection_pool_is_all_cached(redis):
    pages = replica(redis)
    for cached in (False, True):
        assert await asyncio.gather(*(pages.get(str(n), Work()) for n in range(300))) == [(PAGE, cached)] * 300


async def test_slow_work_is_done_once_across_replicas(redis, monkeypatch):
    monkeypatch.setattr(cache, "LOCK_MS", 600)
    work = Work(held=True)
    calls = asyncio.gather(*(each.get("k", work) for each in [replica(redis), replica(redis)] * 10))
    await asyncio.sleep(1)
    work.go.set()
    assert sorted(cached for _, cached in await calls) == [False] + [True] * 19
    assert work.calls == 1


async def test_an_exception_reaches_all_waiters_and_leaves_nothing(redis):
    pages, work = replica(redis), Work(ValueError("down"))
    assert await asyncio.gather(*(pages.get("k", work) for _ in range(3)), return_exceptions=True) == [work.result] * 3
    assert (work.calls, await redis.keys()) == (1, [])
    assert await pages.get("k", Work()) == (PAGE, False)


async def test_a_cancelled_waiter_does_not_hurt_the_others(redis):
    pages, work = replica(redis), Work(held=True)
    first, second = (asyncio.create_task(pages.get("k", work)) for _ in range(2))
    await work.started.wait()
    first.cancel()
    await asyncio.wait([first])
    work.go.set()
    assert (await second, work.calls) == ((PAGE, True), 1)


async def test_work_that_nobody_waits_for_is_dropped(redis):
    pages, work = replica(redis), Work(held=True)
    only = asyncio.create_task(pages.get("k", work))
    await work.started.wait()
    only.cancel()
    await asyncio.wait([only])
    assert await pages.get("k", Work()) == (PAGE, False)


@pytest.mark.parametrize(("left", "milliseconds"), [("lock:dead", 100), ('{"older": "shape"}', 60_000)])
async def test_a_dead_holders_lock_and_an_unreadable_entry_are_replaced(redis, left, milliseconds):
    await replica(redis).get("k", Work())
    await redis.set(await redis.randomkey(), left, px=milliseconds)
    assert [await replica(redis).get("k", Work()) for _ in range(2)] == [(PAGE, False), (PAGE, True)]


async def test_zero_seconds_turns_it_off(redis):
    pages = replica(redis, seconds=0)
    assert await asyncio.gather(pages.get("k", Work()), pages.get("k", Work())) == [(PAGE, False)] * 2
    assert await redis.keys() == []


@pytest.mark.parametrize("silent", [False, True])
async def test_a_broken_redis_costs_only_the_cache(silent, monkeypatch):
    monkeypatch.setattr(cache, "REDIS_TIMEOUT", 0.1)

    async def misbehave(reader, writer):
        if silent:
            await reader.read()
        writer.close()

    server = await asyncio.start_server(misbehave, "127.0.0.1", 0)
    async with server, Redis(host="127.0.0.1", port=server.sockets[0].getsockname()[1]) as redis:
        pages, work = replica(redis), Work()
        assert await asyncio.gather(pages.get("k", work), pages.get("k", work)) == [(PAGE, False), (PAGE, True)]
