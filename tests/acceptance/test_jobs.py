"""A job's way through the REST API, the queues and the five processes."""

import json

import httpx
import pytest
from aiohttp import web

from search_o1.client import ApiError, JobRequest, Limits
from tests.support.stack import eventually
from tests.support.world import MODEL, answer, fact, question


def test_a_two_hop_question_is_answered_from_two_searches(api, world, n):
    accepted = api.post("/v1/jobs", json={"question": question(n)})
    assert accepted.status_code == 202
    job = api.get(accepted.headers["Location"], params={"wait": 60}).json()

    assert (job["status"], job["answer"], job["notes"], job["error"]) == ("succeeded", answer(n), [], None)
    assert world.queries == [f"founder of Firm{n}", f"birthplace of Person{n}"]
    assert [c["quote"] for c in job["citations"]] == [fact(f"Firm{n}"), fact(f"Person{n}")]
    assert job["grounded"] and job["answer_quoted"]
    assert (job["usage"]["model_calls"], job["usage"]["searches"]) == (5, 2)


def test_the_trace_holds_every_step_exactly(client, world, n):
    job = client.ask(question(n))
    entries = client.trace(job.id).events
    events = [entry.event() for entry in entries]

    search = ["reasoned", "asked", "searched", "pages_read", "refined", "found"]
    assert [entry.kind for entry in entries] == ["submitted", "started", *search, *search, "reasoned", "answered"]
    calls = [event.completion for event in events if event.kind in ("reasoned", "refined")]
    assert [call.prompt for call in calls] == list(world.prompts)
    assert all(call.model == MODEL and call.output == world.reply(call.prompt) for call in calls)
    assert calls[2].prompt == calls[0].prompt + calls[0].output + events[7].inserted
    citation, page = job.citations[0], events[5].pages[0]
    assert (page.url, page.text[citation.start : citation.end]) == (citation.url, citation.quote)
    assert entries[-1].hash == job.head


@pytest.mark.parametrize(("method", "searches"), [("direct", 0), ("rag", 1), ("ragent", 2)])
def test_the_baselines_go_through_the_same_queues(client, world, n, method, searches):
    def browse(prompt):
        if "born in" in prompt or method != "ragent":
            return f"{fact(f'Firm{n}')} \\boxed{{Person{n}}}"
        subject = f"Person{n}" if "founded by" in prompt else f"Firm{n}"
        listed = f"/pages/{subject}" in prompt
        return f"<|begin_url|>{world.url}/pages/{subject}" if listed else f"<|begin_search_query|>{subject}"

    world.reply = browse
    job = client.ask(question(n), method=method)
    assert (job.answer, job.usage.searches, job.grounded) == (f"Person{n}", searches, searches > 0)


def test_a_job_on_a_collection_sends_nothing_to_the_web(client, world, n):
    for subject in (f"Firm{n}", f"Person{n}"):
        client.collections.add("firms", f"{subject}.txt", fact(subject).encode())
    job = client.ask(question(n), collection="firms")
    assert (job.answer, job.grounded, world.queries) == (answer(n), True, [])

    assert client.ask(question(n), collection="firms", web=True).answer == answer(n)
    assert len(world.queries) == 2


def test_a_job_goes_on_with_its_collection_when_the_web_refuses(client, world, n):
    client.collections.add("own", "own.txt", f"{fact(f'Firm{n}')} {fact(f'Person{n}')}".encode())
    world.search_reply = lambda _: web.Response(status=400)
    job = client.ask(question(n), collection="own", web=True)
    assert (job.answer, job.grounded) == (answer(n), True)
    assert any("searxng: HTTP 400" in note for note in job.notes)


def test_a_batch_keeps_its_order_and_counts(client, n):
    batch = client.submit_batch(JobRequest(question=question(n + i)) for i in range(30))
    assert [client.wait(job).answer for job in batch.job_ids] == [answer(n + i) for i in range(30)]
    assert client.batch(batch.id).counts == {"queued": 0, "running": 0, "succeeded": 30, "failed": 0, "cancelled": 0}


def test_a_lone_job_passes_a_waiting_batch(client, world, n):
    world.delay = 600
    batch = client.submit_batch(JobRequest(question=question(n + i)) for i in range(100))
    eventually(lambda: world.generating == 14)
    world.delay = 0
    assert client.ask(question(n + 100)).answer == answer(n + 100)
    assert client.cancel_batch(batch.id).counts["cancelled"] == 100


def test_jobs_are_listed_newest_first_in_pages(api, client, n):
    ids = [str(client.ask(text).id) for text in ("Is 100% of it known?", question(n), "And 1000 of it?")]

    def listed(**params):
        return api.get("/v1/jobs", params=params).json()

    first = listed(limit=2)
    rest = listed(limit=2, cursor=first["next_cursor"])
    assert [job["id"] for job in first["jobs"] + rest["jobs"]] == ids[::-1] and rest["next_cursor"] is None
    assert [job["id"] for job in listed(text="100%")["jobs"]] == [ids[0]]
    assert [job["id"] for job in listed(grounded=True)["jobs"]] == [ids[1]]
    assert listed(status="failed")["jobs"] == []


def test_cancel_aborts_the_model_request_and_retry_goes_on(client, world, n):
    world.delay = 600
    job = client.submit(question(n))
    eventually(lambda: world.generating)
    assert client.cancel(job.id).status == "cancelled"
    eventually(lambda: not world.generating)

    world.delay = 0
    client.retry(job.id)
    assert client.wait(job.id).answer == answer(n)
    assert client.cancel(job.id).status == "succeeded"
    with pytest.raises(ApiError, match="this one is succeeded"):
        client.retry(job.id)


def test_a_stream_resumes_by_event_id_and_ends_with_the_job(api, client, world, n):
    world.delay = 0.5
    job = client.submit(question(n))
    with api.stream("GET", f"/v1/jobs/{job.id}/events") as stream:
        lines = stream.iter_lines()
        assert "event: text" in lines and "id: 4" in lines  # and then the client goes away

    rest = api.get(f"/v1/jobs/{job.id}/events", headers={"Last-Event-ID": "4"}).text.splitlines()
    assert [line for line in rest if line.startswith("id: ")] == [f"id: {seq}" for seq in range(5, 17)]
    assert rest[-3] == "event: end" and json.loads(rest[-2].removeprefix("data: "))["answer"] == answer(n)


def test_with_every_provider_down_a_job_waits_then_fails_and_can_be_retried(client, world, n):
    world.search_reply = lambda _: web.json_response({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]})
    job = client.ask(question(n))
    assert (job.status, job.answer) == ("failed", None)
    assert "search step" in job.error and "CAPTCHA" in job.error and "/retry" in job.error
    assert len(world.queries) > 1
    assert list(client.follow(job.id))[-1].kind == "failed"

    world.search_reply = None
    client.retry(job.id)
    assert client.wait(job.id).answer == answer(n)
    assert set(world.prompts.values()) == {1}


def test_a_model_outage_is_waited_out(client, world, n):
    world.model_down = True
    job = client.submit(question(n))
    eventually(lambda: client.job(job.id).notes)
    world.model_down = False
    job = client.wait(job.id)
    assert job.answer == answer(n) and len(job.notes) == 1 and "Loading model" in job.notes[0]


def test_a_job_fails_at_its_deadline(client, world, n):
    world.delay = 600
    job = client.ask(question(n), limits=Limits(seconds=1))
    assert job.status == "failed" and "deadline" in job.error
    eventually(lambda: not world.generating)


def test_text_that_postgres_refuses_is_cleaned_on_entry(api, world):
    world.reply = lambda _: "Nul \x00 and \ud800 half \u2028 a pair. \\boxed{好}"
    body = rb'{"question": "a\u0000b \ud800?"}'
    accepted = api.post("/v1/jobs", content=body, headers={"Content-Type": "application/json"})
    job = api.get(accepted.headers["Location"], params={"wait": 60}).json()
    assert (job["question"], job["answer"]) == ("ab ?", "好")


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("jobs", {}, "question"),
        ("jobs", {"question": " \n"}, "question"),
        ("jobs", {"question": "x" * 100_001}, "question"),
        ("jobs", {"question": "x", "method": "guess"}, "method"),
        ("jobs", {"question": "x", "limits": {"searches": -1}}, "limits.searches"),
        ("jobs", {"question": "x", "colection": "a"}, "colection"),
        ("jobs", {"question": "x", "collection": "missing"}, "collection"),
        ("jobs", {"question": "x", "allow_domains": ["https://a.example/"]}, "allow_domains.0"),
        ("batches", {"jobs": []}, "jobs"),
        ("batches", {"jobs": [{"question": "x"}, {"question": 5}]}, "jobs.1.question"),
    ],
)
def test_bad_input_gets_a_problem_that_names_the_field(api, path, body, named):
    refused = api.post(f"/v1/{path}", json=body)
    assert (refused.status_code, refused.headers["Content-Type"]) == (422, "application/problem+json")
    assert refused.json()["detail"].startswith(f"{named}: ")
    assert api.get("/v1/jobs").json()["jobs"] == []


def test_a_body_that_is_not_json_or_is_too_large_is_refused(api):
    as_json = {"Content-Type": "application/json"}
    assert "not valid JSON" in api.post("/v1/jobs", content="{", headers=as_json).json()["detail"]
    assert "Content-Type" in api.post("/v1/jobs", data={"question": "x"}).json()["detail"]
    assert api.post("/v1/jobs", content=b" " * 2**23, headers=as_json).status_code == 413
    assert api.post("/v1/jobs", content=iter([b" " * 2**20] * 8), headers=as_json).status_code == 413


def test_health_and_docs_need_no_key(stack):
    assert [httpx.get(stack.url + path).status_code for path in ("/healthz", "/readyz", "/docs")] == [200] * 3
    assert httpx.get(f"{stack.url}/docs").headers["Content-Security-Policy"] == "sandbox allow-scripts"
    assert httpx.get(f"{stack.url}/openapi.json").json()["components"]["schemas"]["JobRequest"]["examples"]
