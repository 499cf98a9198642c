from concurrent.futures import ThreadPoolExecutor

from search_o1.core.audit import verify
from search_o1.core.job import Trace
from search_o1.core.request import BatchRequest, JobRequest
from search_o1.store import jobs, keys, steps, submissions, trace


def submit(db, size):
    keys.add(db, "secret", "ours", ["submit"])
    caller = keys.identify(db, "secret")
    return caller, *submissions.submit_batch(db, caller, BatchRequest(jobs=[JobRequest(question="Why?")] * size))


def test_each_job_is_cancelled_once_and_its_trace_verifies_while_others_are_admitted(db):
    caller, batch, ids = submit(db, 1_100)
    steps.admit(db, 4)
    jobs.cancel(db, "ours", ids[-1])
    jobs.resume(db, caller, ids[-1])
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(jobs.cancel_batch, db, "ours", batch) for _ in range(2)]
        calls += [pool.submit(steps.admit, db, window) for window in range(5, 20)]
        for call in calls:
            call.result()
    assert jobs.get_batch(db, "ours", batch).counts["cancelled"] == 1_100 and steps.unclaimed(db) == {}
    for job, length in (ids[0], 2), (ids[500], 2), (ids[-1], 4):
        found, entries = jobs.get(db, "ours", job), trace.read(db, job)
        assert found.ended_at and len(entries) == length and entries[-1].kind == "cancelled"
        assert verify(Trace(job=found, events=entries)).ok


def test_another_tenant_cancels_nothing(db):
    _, batch, _ = submit(db, 3)
    steps.admit(db, 2)
    jobs.cancel_batch(db, "theirs", batch)
    assert jobs.get_batch(db, "ours", batch).counts["cancelled"] == 0
