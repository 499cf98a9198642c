"""What is measured. Every job goes through the REST API of a real stack."""

import time
from collections.abc import Iterator, Mapping

from benchmarks.gpu import Gpu, InstantGpu
from benchmarks.questions import Question
from benchmarks.rig import costs, load_average, stack_on, world_settings
from benchmarks.script import Instant, Lifelike

ROUNDS = 5


def answering(
    pool: list[Question], count: int, seed: int, profile: str, solo: bool, settings: Mapping[str, str]
) -> str:
    """Time and right answers on the simulated GPU."""
    questions = pool[:count]
    with world_settings(Lifelike(pool, count, seed), Gpu()) as world, stack_on({**world, **settings}) as rig:
        before, start = rig.usage(), time.monotonic()
        if solo:
            jobs = [rig.ask(question, profile=profile) for question in questions]
        else:
            jobs = [rig.wait(job) for job in rig.submit(questions, profile=profile)["job_ids"]]
        seconds, totals = time.monotonic() - start, rig.totals()
        right = sum(job["answer"] == question.answer for job, question in zip(jobs, questions, strict=True))
        return (
            f"{profile}: {right} of {len(jobs)} right in {seconds:.1f} s, {seconds / len(jobs):.1f} s a question\n"
            f"  {', '.join(f'{name} {total:,.0f}' for name, total in totals.items())}\n"
            f"{costs(before, rig.usage(), len(jobs))}\n  {load_average()}"
        )


def load(count: int, settings: Mapping[str, str]) -> Iterator[str]:
    """Jobs a second with an instant model and web, and memory after each round."""
    with world_settings(Instant(), InstantGpu()) as world, stack_on({**world, **settings}) as rig:
        before = after = rig.usage()
        for first in range(0, ROUNDS * count, count):
            questions, start = [Instant.question(first + n) for n in range(count)], time.monotonic()
            batch = rig.submit(questions)
            rig.wait(batch["job_ids"][-1])
            while (counts := rig.call("GET", f"/v1/batches/{batch['id']}")["counts"])["running"] + counts["queued"]:
                time.sleep(0.1)
            seconds, last, after = time.monotonic() - start, after, rig.usage()
            cores = (sum(after.cpu_seconds.values()) - sum(last.cpu_seconds.values())) / seconds
            answers = {job["question"]: job["answer"] for job in rig.jobs(batch["id"])}
            right = sum(answers[question.text] == question.answer for question in questions)
            memory = ", ".join(f"{name} {size:.0f}" for name, size in after.megabytes.items())
            yield f"{right} of {count} right, {count / seconds:.1f} jobs a second on {cores:.1f} cores; MB: {memory}"
        yield f"{costs(before, after, ROUNDS * count)}\n  {load_average()}"
