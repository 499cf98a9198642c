"""The benchmark runs, tells right answers from wrong ones, and keeps its cost model."""

import asyncio

import pytest

from benchmarks import questions, suites
from benchmarks.gpu import Gpu, Sequence
from benchmarks.script import Lifelike
from search_o1.core.markers import NOTHING_FOUND, QUERY


def test_the_load_suite_runs_a_stack_of_its_own_whatever_the_environment_names(monkeypatch):
    monkeypatch.setenv("SEARCH_O1_DATABASE_URL", "postgresql://nobody@127.0.0.1:1/precious")
    *rounds, costs = suites.load(2, {})
    assert [line.partition(",")[0] for line in rounds] == ["2 of 2 right"] * suites.ROUNDS
    assert "page-reader" in costs and "postgres" in costs


def test_the_scripted_model_is_right_only_if_every_hops_evidence_comes_back():
    pool = questions.generated(20, seed=0)
    script, question = Lifelike(pool, 5, seed=0), pool[0]

    def answer(missed):
        chain = question.text
        for hop in question.hops:
            chain += script.reply(chain)
            assert chain.endswith(hop.query + QUERY.close)
            pages = "" if hop is missed else " ".join(page.html() for page in script.results(hop.query))
            finding = script.reply(f"Final Information {pages} {hop.query}").rpartition("\n")[2]
            assert finding == (NOTHING_FOUND if hop is missed else hop.source.text)
            chain += finding
        return script.reply(chain).rpartition("\\boxed")[2]

    assert (answer(missed=None), answer(missed=question.hops[0])) == (f"{{{question.answer}}}", "{unknown}")


async def test_the_gpu_charges_for_prompt_tokens_once_and_for_each_step():
    gpu = Gpu()
    running = asyncio.create_task(gpu.run())
    for _ in range(2):
        gpu.submit(sequence := Sequence("word" * 1_601, "more"))
        while not sequence.done:
            await sequence.progress.wait()
            sequence.progress.clear()
    running.cancel()
    # 1,601 tokens at 10,000 a second; then three steps of 12.2 ms, two of which read their context.
    seconds = pytest.approx(0.1971, abs=0.0001)
    assert gpu.totals == {"prefill_tokens": 1_602, "cached_tokens": 1_600, "decode_tokens": 2, "gpu_seconds": seconds}
