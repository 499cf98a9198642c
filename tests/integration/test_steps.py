"""Leases, fencing, admission and the sweeper, on real Postgres and Redis."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from search_o1.core.events import Degraded, Failed
from search_o1.core.request import BatchRequest, JobRequest
from search_o1.core.retries import MAX_CRASHES, SUSPECT_CRASHES, Crash
from search_o1.errors import Glitch
from search_o1.settings import Settings
from search_o1.store import jobs, keys, steps, submissions, trace
from search_o1.worker.broker import Broker
from search_o1.worker.outcomes import Outcomes
from search_o1.worker.sweeper import sweep
from tests.support.stack import eventually

REQUEST = JobRequest(question="Why?")


def caller(db, tenant="default"):
    keys.add(db, tenant, tenant, ["submit"])
    return keys.identify(db, tenant)


def batch(db, size, tenant="default"):
    return submissions.submit_batch(db, caller(db, tenant), BatchRequest(jobs=[REQUEST] * size))[1]


@pytest.fixture
def ticket(db):
    submissions.submit_job(db, caller(db), REQUEST)
    return steps.admit(db, 4)[0]


@pytest.fixture
def outcomes(db, redis_url):
    return Outcomes(Settings(model_api_key="hunter2"), db, Broker(redis_url))


def kinds(db, job):
    return [entry.kind for entry in trace.read(db, job)]


def live_ticket(db):
    with db.connect() as connection:
        return steps.Ticket(*connection.execute(text("SELECT job_id, stage, attempt FROM steps")).one())


def test_a_message_sent_many_times_is_claimed_once(db, ticket):
    with ThreadPoolExecutor(6) as pool:
        claims = list(pool.map(lambda _: steps.claim(db, ticket, 30), range(12)))
    assert sum(claim is not None for claim in claims) == 1


def test_a_stale_attempt_can_neither_commit_nor_renew(db, ticket):
    stale = steps.claim(db, ticket, 30)
    fresh = steps.claim(db, steps.hand_back(db, stale), 30)
    assert steps.renew(db, [stale.attempt, fresh.attempt], 30) == {fresh.attempt}
    assert steps.commit(db, stale, [Degraded("stale")], 0, "search", "{}") is None
    assert not steps.finish(db, stale, [Failed("reason", "stale")])
    assert steps.commit(db, fresh, [Degraded("fresh")], 0, "search", "{}").stage == "search"
    assert steps.commit(db, fresh, [Degraded("twice")], 0, "search", "{}") is None
    assert jobs.get(db, "default", ticket.job).notes == ["fresh"] and kinds(db, ticket.job) == ["submitted", "degraded"]


def test_a_cancelled_job_takes_no_late_commit_even_after_a_retry(db, ticket):
    claim = steps.claim(db, ticket, 30)
    jobs.cancel(db, "default", ticket.job)
    jobs.resume(db, caller(db), ticket.job)
    steps.admit(db, 4)
    assert steps.commit(db, claim, [Degraded("late")], 0, "search", "{}") is None
    assert kinds(db, ticket.job) == ["submitted", "cancelled", "resumed"]


def test_the_window_holds_under_concurrent_admission_and_leaves_room_for_lone_jobs(db):
    waiting = batch(db, 50)
    with ThreadPoolExecutor(4) as pool:
        admitted = [ticket.job for tickets in pool.map(lambda _: steps.admit(db, 16), range(8)) for ticket in tickets]
    assert admitted == waiting[:14]
    lone = [submissions.submit_job(db, caller(db), REQUEST) for _ in range(3)]
    assert [ticket.job for ticket in steps.admit(db, 16)] == lone[:2]


def test_two_tenants_batches_share_the_window(db):
    batch(db, 100, "early")
    running = steps.admit(db, 9)
    batch(db, 100, "late")
    for ticket in running:
        steps.finish(db, steps.claim(db, ticket, 30), [Failed("reason", "done")])
        steps.admit(db, 9)
    with db.connect() as connection:
        assert Counter(connection.scalars(text("SELECT tenant FROM steps"))) == {"early": 4, "late": 4}


def test_the_sweeper_sends_a_lost_message_again_but_not_one_that_is_waiting(db, ticket, outcomes):
    for _ in range(3):
        with db.begin() as connection:
            connection.execute(text("UPDATE steps SET due = now() - interval '1 minute'"))
        sweep(outcomes)
        assert outcomes.broker.waiting("reason") == 1


def test_a_step_that_keeps_losing_its_worker_is_set_apart_and_then_fails(db, ticket, outcomes):
    suspects = []
    for _ in range(MAX_CRASHES):
        assert steps.claim(db, live_ticket(db), lease=0)
        outcomes.stumble(eventually(lambda: steps.expired(db))[0], Crash())
        suspects += [sent.suspect for sent in steps.send_due(db, [])]
    assert suspects == [crashes >= SUSPECT_CRASHES for crashes in range(1, MAX_CRASHES)]
    assert "died or froze" in jobs.get(db, "default", ticket.job).error


@pytest.mark.parametrize("error", [Glitch("Bad key hunter2\x00."), ValueError("hunter2")])
def test_a_key_never_reaches_the_trace(db, ticket, outcomes, error):
    outcomes.stumble(steps.claim(db, ticket, 30), error)
    assert kinds(db, ticket.job) == ["submitted", "retried"] and "hunter2" not in repr(trace.read(db, ticket.job))


def test_a_state_that_does_not_load_is_rebuilt_from_the_trace(db, ticket, outcomes):
    again = steps.commit(db, steps.claim(db, ticket, 30), [], 0, "reason", '{"from": "another version"}')
    assert outcomes.state(steps.claim(db, again, 30)) == REQUEST
