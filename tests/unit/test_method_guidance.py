from dataclasses import replace

import pytest

from search_o1.core import guidance, method
from search_o1.core.events import Forked, Input, Submitted
from search_o1.core.examples import BRIDGES, COMPARISONS
from search_o1.core.markers import BOX, QUERY, URL
from search_o1.core.request import Limits
from search_o1.core.sources import Page
from search_o1.core.steps import Reason
from tests.support.method import ANSWER, ASK, CHAT, FACT, MODEL, PAGE, Cut, run

RIVER = replace(PAGE, snippet="")
PEAK = Page("https://peaks.example/orrin", "Mount Orrin", "", "Mount Orrin is 912 metres high.")
HEIGHT = "How high is the source of the Tamble?"
FIRST = f"source of the Tamble{QUERY.close}"
WHOLE = f"Where does the Tamble rise?{QUERY.close}"
SECOND = f" it is Mount Orrin.\n{QUERY.around('How high is Mount Orrin?')}"


def guided(reasoner, **options):
    return run(reasoner, ["Mount Orrin, in Atlantis"], setup={"guided": True}, **{"pages": (RIVER, PEAK), **options})


def inputs(job):
    return [event for event in job.events if isinstance(event, Input)]


def test_guidance_is_for_models_known_to_be_small():
    sizes = [replace(MODEL, parameters=n) for n in (1_700_000_000, 3_000_000_000, None)]
    assert [guidance.wanted("auto", model) for model in sizes] == [True, False, False]
    assert guidance.wanted("on", MODEL) and not guidance.wanted("off", sizes[0])


def test_a_guided_model_gets_examples_the_start_of_each_turn_and_only_the_pages_own_words():
    job = guided([FIRST, SECOND, BOX.around("912 metres")], question=HEIGHT)
    first, second, _ = job.prompts("reason")
    assert BRIDGES[0].question in first and first.endswith(QUERY.open) and second.endswith("\n\nSo")
    assert [found.finding for found in job.of("found")] == [PAGE.text, PEAK.text]
    assert [citation.quote for citation in job.end.citations] == [FACT, PEAK.text]
    assert (job.end.answer, job.faults) == ("912 metres", [])


@pytest.mark.parametrize(
    ("question", "compares"),
    [("Which is longer, the Tamble or the Wend?", True), ("Is the Tamble long?", True), (HEIGHT, False)],
)
def test_the_examples_are_of_the_questions_kind(question, compares):
    [prompt] = guided([ANSWER], question=question, method="direct").prompts("reason")
    assert (COMPARISONS[0].question in prompt, BRIDGES[0].question in prompt) == (compares, not compares)


@pytest.mark.parametrize(
    "reply",
    ["912 metres", "**Answer:** 912 metres\nThat is high.", "It is:\n\n912 metres", r"It is \boxed{912 metres}."],
)
def test_a_chat_only_model_is_not_given_the_start_of_a_turn(reply):
    job = guided([ASK, ANSWER, reply], model=CHAT, question=HEIGHT)
    assert all(step.messages[-1].role != "assistant" for step in job.steps if step.stage in ("reason", "refine"))
    assert job.end.answer == "912 metres"


def test_a_worked_example_is_never_searched():
    script = [COMPARISONS[0].hops[0].query + QUERY.close, ASK, BOX.around("yes")]
    assert guided(script, question="Is the Tamble long?").queries == ["source of the Tamble"]


def test_a_turn_that_runs_on_is_closed():
    job = guided([Cut("It is hard to say, but"), "Mount Orrin}"], method="direct")
    assert (job.steps[0].max_tokens, job.faults, job.end.answer) == (guidance.TURN_TOKENS, ["truncated"], "Mount Orrin")


def test_a_guided_ragent_may_open_a_page():
    job = guided([WHOLE, URL.around(PAGE.url), ANSWER], method="ragent")
    assert (job.faults, len(job.of("found"))) == ([], 2)


@pytest.mark.parametrize("query", ["Who is the current mayor of Tamble?", "How high is the source?"])
def test_a_first_query_that_misses_the_question_gives_way_to_it(query):
    job = guided([query + QUERY.close, ANSWER], question=HEIGHT)
    assert (job.queries[0], job.faults[0]) == (HEIGHT, "needless_query")


def test_a_first_query_may_draw_on_the_conversation():
    context = [{"role": "user", "text": "Tell me about the Tamble river."}]
    job = guided(
        [f"Tamble river source{QUERY.close}", ANSWER], question="Where in Torvia does it rise?", context=context
    )
    assert job.queries[0] == "Tamble river source"


@pytest.mark.parametrize(
    "query", ["Where does the Tamble rise?", "When was the Tamble named?", "Who climbed Mount Orrin?"]
)
def test_a_query_that_can_add_nothing_is_not_searched(query):
    job = guided([WHOLE, QUERY.around(query), " Mount Orrin"])
    assert (len(job.queries), job.faults, job.end.answer) == (1, ["needless_query"], "Mount Orrin")


@pytest.mark.parametrize("query", ["mount orrin height", "How long is the Tamble?"])
def test_a_query_with_a_new_word_from_the_findings_or_the_question_is_searched(query):
    job = guided([WHOLE, QUERY.around(query), ANSWER], question="Where does the Tamble rise, and how long is it?")
    assert job.queries[1] == query


def test_a_lead_that_the_model_drops_is_followed_and_the_findings_alone_give_the_answer():
    job = guided([FIRST, f" it is near Atlantis.\n{ANSWER}", " 912 metres"], question=HEIGHT)
    assert (job.queries[1:], job.faults) == (["high source Mount Orrin"], ["stalled"])
    assert job.steps[-2].messages[-2].text == f"{PEAK.text}\n\nQuestion: {HEIGHT}"
    assert job.steps[-1].messages[-2].text == f"{PAGE.text}\n{PEAK.text}\n\nQuestion: {HEIGHT}"
    assert (job.end.answer, job.end.answer_quoted) == ("912 metres", True)
    assert not job.of("degraded")


def test_a_lead_that_added_nothing_to_the_answer_is_not_cited():
    job = guided([FIRST, ANSWER, " Mount Orrin"], question=HEIGHT, pages=[RIVER, replace(PEAK, text="It is high.")])
    assert (len(job.of("found")[1].citations), [citation.quote for citation in job.end.citations]) == (1, [FACT])


@pytest.mark.parametrize("limits", [Limits(searches=1), Limits(turns=1)])
def test_a_lead_is_not_followed_past_a_limit(limits):
    assert len(guided([FIRST, ANSWER], question=HEIGHT, limits=limits).queries) == 1


@pytest.mark.parametrize("said", ["Mount Orrin", "1,000 metres"])
def test_an_answer_that_the_last_finding_does_not_give_is_asked_for_again(said):
    job = guided([FIRST, SECOND, BOX.around(said), " 912 metres"], question=HEIGHT)
    assert (len(job.queries), job.end.answer) == (2, "912 metres")


def test_a_corrected_finding_replaces_the_old_one_in_the_last_call():
    job = guided([FIRST, ANSWER, " 912 metres"], question=HEIGHT)
    state = method.rebuild([Submitted(job.state.request, "", ""), *job.events[:-2]])
    state = method.advance(state, Forked(None, 0, finding="Mount Orrin is 950 metres high.")).state
    assert (
        method.advance(state, job.of("reasoned")[1])
        .step.messages[-2]
        .text.startswith(f"{PAGE.text}\nMount Orrin is 950")
    )


def test_a_job_that_ran_with_other_prompts_resumes_from_before_them():
    older = run([ASK, ANSWER], question=HEIGHT)
    start = [Submitted(older.state.request, "", ""), replace(older.events[0], guided=True), *older.events[1:-2]]
    newer = guided([FIRST, SECOND, BOX.around("912 metres")], question=HEIGHT)
    assert method.step_for(method.rebuild(start)) == newer.steps[0]
    assert method.step_for(method.rebuild([*start, *newer.events[1:-2]])) == newer.steps[-1]


@pytest.mark.parametrize("way", ["search-o1", "rag"])
def test_a_fork_to_a_large_model_goes_on_from_any_step(way):
    job = guided([FIRST, ANSWER, " 912 metres"] if way == "search-o1" else [" 912 metres"], question=HEIGHT, method=way)
    replies = {type(step): event for step, event in zip(job.steps, inputs(job)[1:], strict=True)}
    replies[Reason] = run([BOX.around("912 metres")], method="direct").of("reasoned")[0]
    for n in range(1, len(job.steps) + 1):
        state = method.rebuild([Submitted(job.state.request, "", ""), *inputs(job)[:n], Forked(None, 0, "large")])
        after = method.advance(state, replace(job.events[0], guided=False))
        while after.step:
            after = method.advance(after.state, replies[type(after.step)])
        assert after.records[-1].answer == "912 metres"


@pytest.mark.parametrize("reply", ["", Cut(" Austria, Belgium, Czechia, Den")])
def test_a_last_call_with_no_whole_answer_fails_and_a_retry_asks_afresh(reply):
    failed, retried = guided([reply], method="rag"), guided([" Mount Orrin"], method="rag")
    assert (failed.end.kind, method.step_for(failed.state)) == ("failed", failed.steps[-1])
    assert method.advance(failed.state, retried.of("reasoned")[0]).records[-1].answer == "Mount Orrin"


def test_a_long_question_is_left_to_the_model():
    job = guided([f"origin of the river Tamble{QUERY.close}", ANSWER], question="I need help. " * 50 + HEIGHT)
    assert (job.queries, job.faults) == (["origin of the river Tamble"], [])


def test_a_finding_that_opens_with_a_heading_is_cited():
    page = replace(RIVER, text=f"# Tamble\n\n{FACT}")
    assert [citation.quote for citation in guided([WHOLE, ANSWER], pages=[page]).end.citations] == [FACT]


def test_rag_answers_with_the_same_last_call():
    job = guided([" Mount Orrin\nIt is high."], method="rag")
    [prompt] = job.prompts("reason")
    assert prompt.startswith(guidance.READING) and FACT in prompt and prompt.endswith(guidance.ANSWER)
    assert (job.end.answer, job.end.answer_quoted) == ("Mount Orrin", True)


@pytest.mark.parametrize(
    ("question", "text", "answer"),
    [
        ("When did Bo Rask die?", "Bo Rask died on May 4, 1998.", "May 4, 1998"),
        ("When did Bo Rask die?", "Bo Rask fell ill on 2 May 1998, and died on 4 May 1998.", "1998"),
        ("When was Bo Rask elected?", "Bo Rask was elected in 1998. He died on 4 May 1998.", "1998"),
        ("In which year did Bo Rask die?", "Bo Rask died on 4 May 1998.", "1998"),
    ],
)
def test_a_year_is_made_a_whole_date_if_one_is_asked_for_and_the_pages_leave_no_doubt(question, text, answer):
    page = Page(PAGE.url, "Bo Rask", "", text)
    assert guided([" 1998"], method="rag", question=question, pages=[page]).end.answer == answer


YEARS = "Ana Vell wrote Spring 1999.\nBo Rask wrote Dry Land.\nBo Rask was born in 1950.\nAna Vell was born in 1961.\n"


@pytest.mark.parametrize(
    ("question", "reasoning", "said", "answer"),
    [
        ("Whose author was born first, Spring 1999 or Dry Land?", YEARS, "Spring 1999", "Dry Land"),
        ("Whose author is younger: Spring 1999 or Dry Land", YEARS, "1961", "Spring 1999"),
        ("Who was born first out of Ana Vell and Bo Rask?", YEARS, "Ana Vell", "Bo Rask"),
        ("Was Ana Vell or Bo Rask born later?", YEARS, "yes", "Ana Vell"),
        ("Who is older, Bo Rask, Jr or Ana Vell?", YEARS.replace("k was", "k, Jr was"), "1950", "Bo Rask, Jr"),
        ("Whose author is older, Spring 1999 or Dry Land?", YEARS.replace("1961", "Oslo"), "Ana Vell", "Spring 1999"),
        ("Whose author was born first, Spring 1999 or Dry Land?", YEARS.replace("1961", "1950"), "neither", "neither"),
        ("Whose author sold more, Spring 1999 or Dry Land?", YEARS, "Spring 1999", "Spring 1999"),
        ("Who died younger, Ana Vell or Bo Rask?", YEARS, "Bo Rask", "Bo Rask"),
        ("Who won the first prize, Ana Vell or Bo Rask?", YEARS, "Ana Vell", "Ana Vell"),
        ("Who earned more last year, Ana Vell or Bo Rask?", YEARS, "Bo Rask", "Bo Rask"),
        ("Who was older when elected, Ana Vell or Bo Rask?", YEARS, "Ana Vell", "Ana Vell"),
        ("Who was born first, Cy Dorn, Bo Rask or Ana Vell?", YEARS, "Cy Dorn", "Cy Dorn"),
        ("Who was born first, Ana Vell or Bo Rask? Be brief.", YEARS, "Bo Rask", "Bo Rask"),
        ("Who was born first, Ana Vell or Bo Rask?", YEARS.replace("1961", "1961 BC"), "Ana Vell", "Ana Vell"),
        ("Who was born later, Ana Vell or Bo Rask?", YEARS + "Bo Rask died in 2001.\n", "Ana Vell", "Ana Vell"),
        ("Was Ana Vell or Bo Rask elected first?", YEARS, "Ana Vell", "Ana Vell"),
        ("Who was born first, Ana Vell or Bo Rask as the book has it?", YEARS, "Bo Rask", "Bo Rask"),
        ("Which is older, Orlec or Wend?", "Orlec is 1200 years old.\nWend is 2000 years old.\n", "Wend", "Wend"),
        ("Which is older, Orlec or Wend?", "Orlec is of 1410.\nWend began in 950, and anew in 1620.\n", "Wend", "Wend"),
        ("who is older, ana vell or bo rask?", YEARS, "Ana Vell", "bo rask"),
        ("By how many years is one born earlier, Ana Vell or Bo Rask?", YEARS, "11", "11"),
    ],
)
def test_a_choice_is_held_to_the_models_own_reasoning_but_only_under_guidance(question, reasoning, said, answer):
    script = [reasoning + BOX.around(said)]
    job = guided(script, question=question, method="direct")
    assert (job.end.answer, job.faults) == (answer, ["inconsistent_answer"] * (said != answer))
    assert job.end.text.endswith(BOX.around(answer))
    assert run(script, question=question, method="direct").end.answer == said


@pytest.mark.parametrize("stop", [BOX.around("Orlec"), QUERY.around("Orlec founded")])
def test_a_comparison_that_lacks_a_year_goes_on_searching(stop):
    script = [
        f"Orlec founded{QUERY.close}",
        f" Orlec was founded in 1410.\n{stop}",
        f" founded?{QUERY.close}",
        f" Kestwick was founded in 1187.\n{BOX.around('Orlec')}",
    ]
    job = guided(script, question="Which town is older, Orlec or Kestwick?")
    assert job.queries[1:] == ["When was Kestwick founded?"]
    assert (job.faults, job.end.answer) == (["stalled", "inconsistent_answer"], "Kestwick")
