"""One disaster at a time. The stack's supervisor restarts whatever is killed."""

import signal

import pytest
from redis import Redis

from search_o1.client import Client, JobRequest
from search_o1.core.audit import replay
from search_o1.local.stack import run_stack
from tests.support.stack import eventually
from tests.support.world import answer, question, reply


def stall(world, stage):
    """Make one model call of that stage hang."""

    def hang_once(prompt):
        hang = ("Final Information" in prompt) == (stage == "doc-reasoner") and not stalled
        stalled.extend([prompt] * hang)
        world.delay = 600 * hang
        return reply(prompt)

    stalled, world.reply = [], hang_once
    return stalled


def ends_once(client, job, n):
    job = client.wait(job.id)
    trace = client.trace(job.id)
    assert job.answer == answer(n) and replay(trace).ok
    assert [entry.kind for entry in trace.events].count("answered") == 1 and job.usage.model_calls == 5
    return job


@pytest.mark.parametrize("worker", ["reasoner", "doc-reasoner"])
def test_a_job_outlives_a_worker_killed_mid_step(stack, client, world, n, worker):
    stalled = stall(world, worker)
    job = client.submit(question(n))
    eventually(lambda: stalled)
    stack.children[worker].process.kill()
    assert "died or froze" in ends_once(client, job, n).notes[0]
    assert [prompt for prompt, calls in world.prompts.items() if calls > 1] == stalled


def test_sigterm_hands_a_step_back_without_charging_it(stack, client, world, n):
    stalled = stall(world, "reasoner")
    job = client.submit(question(n))
    eventually(lambda: stalled)
    worker = stack.children["reasoner"].process
    worker.terminate()
    assert ends_once(client, job, n).notes == [] and worker.wait() == 0


def test_a_job_outlives_an_emptied_redis(stack, client, n):
    searcher = stack.children["searcher"].process
    with Redis.from_url(stack.env["SEARCH_O1_REDIS_URL"]) as redis:
        eventually(lambda: redis.exists("search-o1:alive:search"))
        searcher.send_signal(signal.SIGSTOP)
        try:
            # Its last wait on the queue may still take one message, so there are several.
            jobs = [client.submit(question(n + i)) for i in range(3)]
            eventually(lambda: redis.llen("search") >= 2)
            redis.flushall()
        finally:
            searcher.send_signal(signal.SIGCONT)
    for i, job in enumerate(jobs):
        ends_once(client, job, n + i)


def test_a_step_that_keeps_crashing_its_worker_fails_only_its_own_job(tmp_path, world, n):
    def crash_on_poison(prompt):
        if question(n) in prompt:
            stack.children["reasoner"].process.kill()
        return reply(prompt)

    world.reply, world.delay = crash_on_poison, 0.5
    with (
        run_stack(home=str(tmp_path), lease_seconds="2", **world.settings) as stack,
        Client(stack.url, stack.api_key) as client,
    ):
        batch = client.submit_batch(JobRequest(question=question(n + i)) for i in range(4))
        poison, *neighbours = map(client.wait, batch.job_ids)
    assert poison.status == "failed" and "died or froze" in poison.error
    assert [job.answer for job in neighbours] == [answer(n + i) for i in range(1, 4)]
