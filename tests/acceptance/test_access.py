"""Keys, tenants, limits and Idempotency-Key."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import httpx
import pytest
from sqlalchemy import text

from search_o1.client import ApiError, Client, JobRequest
from search_o1.store import keys
from tests.support.world import question


def test_a_missing_or_wrong_key_is_refused(stack):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        refused = httpx.get(f"{stack.url}/v1/jobs", headers=headers)
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_new_key_is_stored_hashed_cannot_erase_and_can_be_revoked(stack, stack_db, cli, tenant):
    made = json.loads(cli("keys", "create", "--tenant", tenant, "--json").stdout)
    with stack_db.connect() as connection:
        assert made["key"] not in connection.scalar(text("SELECT string_agg(CAST(keys AS text), '') FROM keys"))
    with Client(stack.url, made["key"]) as client:
        job = client.ask("What is six times seven?")
        assert client.trace(job.id).events[0].data["key"] == made["id"]
        with pytest.raises(ApiError, match="lacks the erase scope"):
            client.erase(job.id)
        cli("keys", "revoke", made["id"])
        with pytest.raises(ApiError, match="revoked"):
            client.job(job.id)


def test_a_key_that_cannot_read_learns_nothing_from_submitting_or_cancelling(api, client, stack_db, tenant, n):
    keys.add(stack_db, secret := keys.new_secret(), tenant, ["submit"])
    blind = {"Authorization": f"Bearer {secret}", "Idempotency-Key": "once"}
    job = client.wait(api.post("/v1/jobs", json={"question": question(n)}, headers=blind).json()["id"])
    again = api.post("/v1/jobs", json={"question": question(n)}, headers=blind)
    for reply in again, api.post(f"/v1/jobs/{job.id}/cancel", headers=blind):
        assert reply.json()["status"] == "succeeded" and job.answer not in reply.text and "Firm" not in reply.text


def test_a_key_that_cannot_read_cannot_have_results_sent_to_it(api, stack_db, tenant, world):
    keys.add(stack_db, secret := keys.new_secret(), tenant, ["submit"])
    job, blind = {"question": "Why?", "webhook": world.url}, {"Authorization": f"Bearer {secret}"}
    assert api.post("/v1/jobs", json=job, headers=blind).status_code == 403
    assert api.post("/v1/batches", json={"jobs": [job]}, headers=blind).status_code == 403


def test_a_large_body_is_not_parsed_for_a_stranger(stack):
    for body in b"{" * 2**17, iter([b"{"]):
        sent = httpx.post(f"{stack.url}/v1/batches", content=body, headers={"Content-Type": "application/json"})
        assert sent.status_code == 401


def test_setting_another_first_key_ends_the_one_before(db):
    def working():
        return [secret for secret in ("old", "new", "user") if keys.identify(db, secret)]

    keys.add(db, "user", "default", ["read"])
    for first, expected in ("old", "old"), ("new", "new"), ("user", "new"), ("old", "old"):
        keys.set_first(db, first)
        assert working() == [expected, "user"]
    assert keys.identify(db, "user").scopes == ["read"]


def test_a_tenant_reaches_only_its_own(stack, api, world, n):
    world.delay = 600
    with Client(stack.url, stack.api_key) as other:
        batch = other.submit_batch([JobRequest(question=question(n))] * 2)
        running, cancelled = batch.job_ids
        other.cancel(cancelled)
        calls = [
            "GET ",
            "GET /trace",
            "GET /verify",
            "GET /events",
            "POST /cancel",
            "POST /retry",
            "POST /fork",
            "DELETE ",
        ]
        for job, (method, action) in product(batch.job_ids, (call.split(" ") for call in calls)):
            assert api.request(method, f"/v1/jobs/{job}{action}", json={"seq": 2}).status_code == 404
        assert api.get(f"/v1/batches/{batch.id}").status_code == 404
        assert api.post(f"/v1/batches/{batch.id}/cancel").status_code == 404
        assert api.get("/v1/jobs", params={"batch": str(batch.id)}).json()["jobs"] == []
        assert api.get("/v1/batches").json()["batches"] == []
        assert other.job(running).status == "running" and other.trace(cancelled).events[-1].kind == "cancelled"
        assert "resumed" not in [entry.kind for job in batch.job_ids for entry in other.trace(job).events]
        other.cancel(running)


@pytest.mark.parametrize("limits", [(2, None), (None, 2)], ids=["unfinished", "a minute"])
def test_a_tenant_over_its_limit_is_told_when_to_return(api, client, stack_db, tenant, world, limits):
    world.delay = 600
    keys.limit(stack_db, tenant, *limits)
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: api.post("/v1/jobs", json={"question": "Why?"}), range(6)))
    assert sorted(reply.status_code for reply in replies) == [202] * 2 + [429] * 4
    assert all(0 < int(reply.headers["Retry-After"]) <= 60 for reply in replies if reply.status_code == 429)
    for job in client.jobs():
        client.cancel(job.id)


@pytest.mark.parametrize("path", ["/v1/jobs", "/v1/batches"])
def test_an_idempotency_key_submits_once(api, client, path):
    def post(text, key='"once"'):
        body = {"question": text} if path == "/v1/jobs" else {"jobs": [{"question": text}]}
        return api.post(path, json=body, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor(6) as pool:
        replies = [*pool.map(post, ["Why?"] * 6), post("Why?", "once")]
    assert len({reply.json()["id"] for reply in replies}) == len(list(client.jobs())) == 1
    assert post("How?").status_code == 422


def test_a_repeated_batch_never_returns_fewer_ids_than_it_has_jobs(api, client):
    batch = {"json": {"jobs": [{"question": "Why?"}] * 2}, "headers": {"Idempotency-Key": "once"}}
    client.erase(api.post("/v1/batches", **batch).json()["job_ids"][0])
    assert api.post("/v1/batches", **batch).status_code == 410
