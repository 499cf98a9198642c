"""Keys, tenants, limits and Idempotency-Key."""

import json
from concurrent.futures import ThreadPoolExecutor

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


def test_a_tenant_reaches_only_its_own(stack, api, n):
    with Client(stack.url, stack.api_key) as other:
        batch = other.submit_batch([JobRequest(question=question(n))])
        job = other.wait(batch.job_ids[0])
        calls = ["GET ", "GET /trace", "GET /events", "POST /cancel", "POST /retry", "DELETE "]
        for method, action in (call.split(" ") for call in calls):
            assert api.request(method, f"/v1/jobs/{job.id}{action}").status_code == 404
        assert api.get(f"/v1/batches/{batch.id}").status_code == 404
        assert api.post(f"/v1/batches/{batch.id}/cancel").status_code == 404
        assert api.get("/v1/jobs", params={"batch": str(batch.id)}).json()["jobs"] == []
        assert api.get("/v1/batches").json()["batches"] == []
        assert other.job(job.id) == job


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
