"""Seeded faults, one after another, under running jobs."""

import random
import signal
import time
from collections import Counter

import pytest
from sqlalchemy import text

from search_o1.client import Client, JobRequest
from search_o1.core.audit import replay
from search_o1.local.stack import SERVICES, run_stack
from search_o1.store import database, steps
from search_o1.worker import broker
from tests.support.stack import eventually
from tests.support.world import World, answer, question

LEASE_SECONDS = 3


class Faults:
    ALL = ("kill", "freeze", "empty_redis", "restart_redis", "restart_postgres", "duplicate_messages", "stop_model")

    def __init__(self, stack, world, dice):
        self.children, self.world, self.dice = stack.children, world, dice
        self.db = database.connect(stack.env["SEARCH_O1_DATABASE_URL"], pre_ping=True)
        self.broker = broker.Broker(stack.env["SEARCH_O1_REDIS_URL"])

    def kill(self):
        self.restart(self.dice.choice(SERVICES), signal.SIGKILL)

    def freeze(self):
        process = self.children[self.dice.choice(SERVICES)].process
        process.send_signal(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 2)
        process.send_signal(signal.SIGCONT)

    def empty_redis(self):
        self.broker.redis.flushall()

    def restart_redis(self):
        self.restart("redis", signal.SIGKILL)

    def restart_postgres(self):
        self.restart("postgres", signal.SIGQUIT)  # an immediate shutdown, so it must recover from its log

    def duplicate_messages(self):
        with self.db.connect() as connection:
            live = connection.execute(text("SELECT job_id, stage, attempt FROM steps")).all()
        self.broker.send([steps.Ticket(*row) for row in live] * 3)

    def stop_model(self):
        self.world.model_down = True
        time.sleep(2)
        self.world.model_down = False

    def restart(self, name, how):
        child = self.children[name]
        before = child.process
        before.send_signal(how)
        eventually(lambda: child.process is not before and child.ready(), 120)


@pytest.mark.parametrize(("jobs", "faults"), [(70, 7), pytest.param(1_000, 100, marks=pytest.mark.chaos)])
def test_every_accepted_job_ends_once_with_the_fault_free_answer(tmp_path, jobs, faults):
    dice, ids = random.Random(faults), []
    schedule = dice.sample((Faults.ALL * faults)[:faults], faults)
    options = {"home": str(tmp_path), "lease_seconds": str(LEASE_SECONDS), "max_active_jobs": "32"}
    with World() as world, run_stack(**world.settings, **options) as stack, Client(stack.url, stack.api_key) as client:
        world.delay, inflict = 0.3, Faults(stack, world, dice)
        for fault in schedule:
            fresh = range(len(ids), len(ids) + jobs // faults)
            ids += client.submit_batch(JobRequest(question=question(n)) for n in fresh).job_ids
            time.sleep(dice.uniform(0.2, 1.5))
            getattr(inflict, fault)()
        traces = [client.trace(client.wait(job).id) for job in ids]
        inflict.db.dispose()

    assert [trace.job.answer for trace in traces] == [answer(n) for n in range(jobs)]
    search = ["reasoned", "asked", "searched", "pages_read", "refined", "found"]
    for trace in traces:
        kinds = [entry.kind for entry in trace.events if entry.kind != "retried"]
        assert kinds == ["submitted", "started", *search, *search, "reasoned", "answered"] and replay(trace).ok
        for entry in trace.events:
            if call := entry.data.get("completion"):
                assert world.last_asked[call["prompt"]] < entry.at, "A committed model call was repeated."
    retried = Counter(entry.data["stage"] for trace in traces for entry in trace.events if entry.kind == "retried")
    assert retried, "No fault hit a running step."
    print(f"\n{jobs} jobs came through {faults} faults. Steps retried: {dict(retried)}")
