from dataclasses import replace

import pytest

from search_o1.core import guidance
from search_o1.core.examples import EXAMPLES
from search_o1.core.markers import BOX, QUERY, URL
from search_o1.core.request import Limits
from search_o1.core.sources import Hit, Passage
from tests.support.method import ANSWER, ASK, CHAT, FACT, MODEL, PAGE, Cut, run

HEIGHT = "How high is the source of the Tamble?"
PLAN = f" find the source of the Tamble, then find its height.\n{ASK}"
WHOLE = f" find where it rises, then find the year.\n{QUERY.around('Where does the Tamble rise?')}"


def guided(reasoner, **options):
    return run(reasoner, ["Mount Orrin, in Atlantis"], setup={"guided": True}, **options)


def test_guidance_is_for_models_known_to_be_small():
    sizes = [replace(MODEL, parameters=n) for n in (1_700_000_000, 3_000_000_000, None)]
    assert [guidance.wanted("auto", model) for model in sizes] == [True, False, False]
    assert guidance.wanted("on", MODEL) and not guidance.wanted("off", sizes[0])


def test_a_guided_model_gets_examples_the_start_of_each_turn_and_only_the_pages_own_words():
    job = guided([WHOLE, ANSWER])
    first, second = job.prompts("reason")
    assert EXAMPLES[0].question in first and first.endswith("Plan:") and second.endswith("\n\nSo")
    assert (job.of("found")[0].finding, job.end.answer, job.faults) == (FACT, "Mount Orrin", [])


def test_a_chat_only_model_is_not_given_the_start_of_a_turn():
    job = guided([PLAN, ANSWER], model=CHAT, question=HEIGHT)
    assert all(step.messages[-1].role != "assistant" for step in job.steps if step.stage == "reason")
    assert job.end.answer == "Mount Orrin"


def test_a_worked_example_is_never_searched():
    assert guided([QUERY.around(EXAMPLES[0].hops[0].query), ASK, ANSWER]).queries == ["source of the Tamble"]


def test_a_turn_that_runs_on_is_closed():
    job = guided([Cut(" find it, then find more"), "Mount Orrin}"])
    assert (job.steps[0].max_tokens, job.faults, job.end.answer) == (guidance.TURN_TOKENS, ["truncated"], "Mount Orrin")


def test_the_reader_sees_only_pages_with_the_querys_names_and_first_the_one_named():
    pages = {"Orrin Vale": "A composer.", "Tamble": "It rises on Mount Orrin.", "Mount Orrin (peak)": "It is high."}
    hits = [Hit(f"https://{n}.example", title, text) for n, (title, text) in enumerate(pages.items())]
    assert guidance.few(hits, "How high is Mount Orrin?", "search-o1") == (hits[2], hits[1])
    assert guidance.few(hits, "How high is Mount Orrin?", "rag") == (hits[2], hits[0], hits[1])


def test_the_best_hit_stays_if_it_lacks_a_name_but_holds_more_of_the_query():
    pages = {"Leave": "Staff get 28 days of holiday.", "Canteen": "Acme staff eat at noon."}
    hits = [Hit(f"https://{n}.example", title, text) for n, (title, text) in enumerate(pages.items())]
    assert hits[0] in guidance.few(hits, "How many days of holiday do Acme staff get?", "search-o1")


def test_a_page_about_something_else_gives_no_finding():
    assert (
        guidance.extract("Paris", "Who founded Acme?", [Passage("", "Lunch", "page", 0, "Soup costs three euros.")])
        == ""
    )


def test_a_guided_ragent_may_open_a_page():
    job = guided([WHOLE, URL.around(PAGE.url), ANSWER], method="ragent")
    assert (job.faults, len(job.of("found"))) == ([], 2)


def test_an_answer_after_one_step_of_a_longer_plan_is_taken_back_unless_no_search_is_left():
    script = [PLAN, f" it is Mount Orrin.\n{ANSWER}", f"Mount Orrin height{QUERY.close}", BOX.around("912 metres")]
    job = guided(script, question=HEIGHT)
    assert (job.queries[1:], job.faults, job.end.answer) == (["Mount Orrin height"], ["stalled"], "912 metres")
    assert guided(script, question=HEIGHT, limits=Limits(searches=1)).faults == []


@pytest.mark.parametrize(
    ("query", "searches"),
    [("Where does the Tamble rise?", 1), ("When was the Tamble named?", 1), ("Where is Mount Orrin?", 2)],
)
def test_once_the_question_itself_is_searched_only_a_new_name_is_followed(query, searches):
    job = guided([WHOLE, QUERY.around(query), "Mount Orrin}" if searches == 1 else ANSWER])
    assert (len(job.queries), job.faults) == (searches, ["needless_query"] * (searches == 1))
    assert job.end.answer == "Mount Orrin"


YEARS = "Ana Vell wrote Spring 1999.\nBo Rask wrote Dry Land.\nBo Rask was born in 1950.\nAna Vell was born in 1961.\n"


@pytest.mark.parametrize(
    ("question", "reasoning", "said", "answer"),
    [
        ("Whose author was born first, Spring 1999 or Dry Land?", YEARS, "Spring 1999", "Dry Land"),
        ("Whose author is younger: Spring 1999 or Dry Land", YEARS, "1961", "Spring 1999"),
        ("Whose author was born first, Spring 1999 or Dry Land?", YEARS.replace("1961", "1950"), "neither", "neither"),
        ("Whose author sold more, Spring 1999 or Dry Land?", YEARS, "Spring 1999", "Spring 1999"),
        ("Who died younger, Ana Vell or Bo Rask?", YEARS, "Bo Rask", "Bo Rask"),
        ("Who won the first prize, Ana Vell or Bo Rask?", YEARS, "Ana Vell", "Ana Vell"),
        ("Who earned more last year, Ana Vell or Bo Rask?", YEARS, "Bo Rask", "Bo Rask"),
        ("Who was older when elected, Ana Vell or Bo Rask?", YEARS, "Ana Vell", "Ana Vell"),
        ("Who was born first, Cy Dorn, Bo Rask or Ana Vell?", YEARS, "Cy Dorn", "Cy Dorn"),
        ("Who was born first, Ana Vell or Bo Rask? Be brief.", YEARS, "Bo Rask", "Bo Rask"),
        ("By how many years is one born earlier, Ana Vell or Bo Rask?", YEARS, "11", "11"),
        ("Who makes the Corsa?", "The maker is that of the Velmo Corsa.\n", "Velmo", "Velmo"),
        ("What is the author's first name?", "The author is Ana Vell.\n", "Ana", "Ana"),
        ("When did Bo Rask die?", "Bo Rask died on May 4, 1998.\n", "1998", "May 4, 1998"),
        ("In which year did Bo Rask die?", "Bo Rask died on 4 May 1998.\n", "1998", "1998"),
        ("Where is it?", "It is in Tarn District, Peru.\n", "Tarn", "Tarn District"),
        ("Where is it?", "It is in Aldmere. That is a town.\n", "Aldmere", "Aldmere"),
        ("Of what nationality is she?", "She is a French Olympic fencer.\n", "French", "French"),
    ],
)
def test_an_answer_is_held_to_the_models_own_reasoning_but_only_under_guidance(question, reasoning, said, answer):
    script = [reasoning + BOX.around(said)]
    job = guided(script, question=question, method="direct")
    assert (job.end.answer, job.faults) == (answer, ["inconsistent_answer"] * (said != answer))
    assert job.end.text.endswith(BOX.around(answer))
    assert run(script, question=question, method="direct").end.answer == said


def test_a_comparison_that_lacks_a_year_goes_on_searching():
    script = [
        f" find both years.\n{QUERY.around('Orlec founded')}",
        f" Orlec was founded in 1410.\n{BOX.around('Orlec')}",
        f"Kestwick founded{QUERY.close}",
        f" Kestwick was founded in 1187.\n{BOX.around('Orlec')}",
    ]
    job = guided(script, question="Which town is older, Orlec or Kestwick?")
    assert (job.faults, job.end.answer) == (["stalled", "inconsistent_answer"], "Kestwick")
