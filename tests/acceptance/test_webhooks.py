import asyncio
import json

import pytest
from aiohttp import web
from sqlalchemy import text
from standardwebhooks import Webhook

from search_o1.gateway.webhooks import TENANT_SHARE
from tests.support.stack import eventually
from tests.support.world import answer, question


@pytest.fixture
async def receiver(serve):
    """`statuses` are its next answers, and `calls` queues what it is sent."""

    async def receive(request):
        receive.calls.put_nowait((await request.read(), dict(request.headers)))
        return web.Response(status=receive.statuses.pop(0) if receive.statuses else 204)

    receive.calls, receive.statuses = asyncio.Queue(), []
    receive.url = await serve(web.post("/", receive))
    receive.next = lambda: asyncio.wait_for(receive.calls.get(), 60)
    return receive


async def test_a_webhook_is_signed_and_sent_until_it_is_taken(api, receiver, n):
    receiver.statuses.append(500)
    job = api.post("/v1/jobs", json={"question": question(n), "webhook": receiver.url}).json()
    first, second = await receiver.next(), await receiver.next()
    event = Webhook(api.get("/v1/webhook-secret").json()["secret"]).verify(*second)
    assert (event["type"], event["data"]["id"], event["data"]["answer"]) == ("job.succeeded", job["id"], answer(n))
    assert first[1]["webhook-id"] == second[1]["webhook-id"]


async def test_a_batchs_webhook_waits_for_its_last_job(api, receiver, world, n):
    world.delay = 0.3
    api.post("/v1/batches", json={"jobs": [{"question": "Why?"}, {"question": question(n)}], "webhook": receiver.url})
    event = json.loads((await receiver.next())[0])
    assert (event["type"], event["data"]["counts"]["succeeded"]) == ("batch.ended", 2)


def test_a_webhook_goes_through_the_address_guard(api, stack_db):
    # FETCH_ALLOW covers 127.0.0.1 alone.
    refused = api.post("/v1/jobs", json={"question": "Why?", "webhook": "http://127.0.0.2:9/"})
    assert refused.status_code == 422 and "FETCH_ALLOW" in refused.json()["detail"]

    job = api.post("/v1/jobs", json={"question": "Why?", "webhook": "http://0x7f.0.0.2:9/"}).json()
    query = text("SELECT outcome FROM audit.webhooks WHERE job_id = :id AND phase = 'abandoned'")
    with stack_db.connect() as connection:
        assert "public" in eventually(lambda: connection.scalar(query, {"id": job["id"]}))


async def test_a_batch_ends_again_when_one_of_its_jobs_is_retried(api, client, receiver, world):
    world.delay = 600
    [job] = api.post("/v1/batches", json={"jobs": [{"question": "Why?"}], "webhook": receiver.url}).json()["job_ids"]
    client.cancel(job)
    assert json.loads((await receiver.next())[0])["data"]["counts"]["cancelled"] == 1
    world.delay = 0
    client.retry(job)
    assert json.loads((await receiver.next())[0])["data"]["counts"]["succeeded"] == 1


def test_a_fork_is_made_once_and_has_no_webhook(api, client, stack_db, world):
    job = client.ask("Why?", webhook=f"{world.url}/hook")
    once = {"json": {"seq": 2}, "headers": {"Idempotency-Key": "once"}}
    [fork] = {api.post(f"/v1/jobs/{job.id}/fork", **once).json()["id"] for _ in range(2)}
    with stack_db.connect() as connection:
        hooked = connection.scalars(text("SELECT job_id::text FROM audit.webhooks")).all()
    assert str(job.id) in hooked and fork not in hooked


async def test_a_dead_receiver_holds_up_only_its_own_tenant(api, stack, receiver, serve):
    async def hang(_):
        hanging.append(1)
        await released.wait()
        return web.Response()

    hanging, released = [], asyncio.Event()
    api.post("/v1/batches", json={"jobs": [{"question": "Why?", "webhook": await serve(web.post("/", hang))}] * 40})
    await asyncio.to_thread(eventually, lambda: not api.get("/v1/jobs?status=queued").json()["jobs"] and hanging[15:])
    other = {"Authorization": f"Bearer {stack.api_key}"}
    api.post("/v1/jobs", json={"question": "Why?", "webhook": receiver.url}, headers=other)
    await receiver.next()
    released.set()
    assert len(hanging) < 2 * TENANT_SHARE
