"""The method, and what it does about each way in which a model breaks the protocol."""

from dataclasses import replace
from itertools import count

import pytest

from search_o1.core import method, planning, prompts
from search_o1.core.events import Overflowed, Submitted
from search_o1.core.markers import MARKER_SETS, NOTHING_FOUND, QUERY, RESULT, URL, trained_markers
from search_o1.core.request import Limits
from search_o1.core.sources import Page, PageFailure
from tests.support.method import ANSWER, ASK, CHAT, FACT, FINDING, MODEL, PAGE, THINKER, Cut, run

LONG_PAGES = [
    Page(
        f"https://long.example/{n}",
        f"Page {n}",
        "",
        " ".join(f"Tamble source note {n}-{i} is {i * 7919}." for i in range(900)),
    )
    for n in range(10)
]


def musing(n, sentences=200):
    return "".join(f"Thought {i * 7919 % 1009} weighs {hash((n, i)):x} against the rest. " for i in range(sentences))


def test_only_the_conclusion_goes_back_and_the_same_turn_goes_on():
    job = run([f"I lack its source. {ASK}", ANSWER])
    first, second = job.prompts("reason")
    assert second == f"{first}I lack its source. {ASK}\n\n{RESULT.around(FACT)}\n\n"
    assert (job.end.answer, job.end.text, job.end.answer_quoted, job.faults) == ("Mount Orrin", ANSWER, True, [])
    assert [(c.quote, c.search, c.supports) for c in job.end.citations] == [(FACT, 1, FACT)]
    assert "2027-03-01" in first and "Final Information" not in second


def test_the_reader_sees_the_question_the_reasoning_so_far_the_pages_and_the_query():
    job = run([ASK, f"Now its height. {QUERY.around('height of Orrin')}", ANSWER], [FINDING, NOTHING_FOUND])
    prompt = job.prompts("refine")[1]
    assert prompt.startswith(prompts.READING) and prompt.endswith("height of Orrin")
    assert all(part in prompt for part in ("Where does the Tamble rise?", "Now its height.", PAGE.text))
    assert prompt.count(FACT) == 2  # the first finding, and the page


def test_the_state_can_be_rebuilt_from_the_trace():
    job = run([ASK, ANSWER])
    assert method.rebuild([Submitted(job.state.request, "tenant", "key"), *job.events]) == job.state


def test_the_paper_profile_uses_the_papers_sampling_windows_and_one_look():
    job = run([ASK, ANSWER], [f"**Final Information** {NOTHING_FOUND}"], pages=LONG_PAGES, profile="paper")
    reason, search, read, refine, _ = job.steps
    assert reason.sampling == refine.sampling == planning.PAPER_SAMPLING
    assert (search.top_k, read.selection, read.wait_for_all) == (10, "window", True)
    assert len(job.prompts("refine")[0]) > 55_000


@pytest.mark.parametrize("name", ["search-r1", "r1-searcher"])
def test_a_trained_checkpoint_runs_with_its_own_tags(name):
    markers = MARKER_SETS[name]
    job = run([markers.asks[0].around(" the source "), "<answer> Orrin </answer>"], setup={"markers": name})
    assert (job.queries, job.end.answer, job.steps[0].stop) == (["the source"], "Orrin", (markers.asks[0].close,))
    assert markers.replies[0].around(FACT) in job.prompts("reason")[1]


def test_a_checkpoint_is_known_by_its_name():
    names = ["PeterJinGo/SearchR1-nq_hotpotqa_train-qwen2.5-7b-em-ppo", "Qwen-2.5-7B-base-RAG-RL", "DeepSeek-R1"]
    assert [trained_markers(name) for name in names] == ["search-r1", "r1-searcher", "search-o1"]


# The reasoner


def test_an_answer_from_memory_has_no_citations_even_if_it_names_a_url():
    job = run([ASK, f"See {PAGE.url}. {ANSWER}"], pages=())
    assert (job.end.citations, job.of("found")[0].finding, job.prompts("refine")) == ((), NOTHING_FOUND, [])
    assert run([ANSWER]).end.citations == ()


@pytest.mark.parametrize("first", [ANSWER, "No idea.", Cut("Round and round. " * 900)])
def test_a_job_can_require_a_search(first):
    job = run([first, "\\boxed{Orrin}"], require_search=True)
    assert (job.queries, job.end.answer) == (["Where does the Tamble rise?"], "Orrin")


@pytest.mark.parametrize(
    ("output", "faults"),
    [
        (ASK, []),
        (ASK.removesuffix(QUERY.close), []),
        (f"{QUERY.open}\nsource of the Tamble\n", []),
        (f"{ASK}{RESULT.around('It rises at Invented Hill.')} \\boxed{{Invented Hill}}", ["ran_past_query"]),
        ("<|begin_search_query||>source of the Tamble<|end_search_query|>", ["misspelt_marker"]),
        ("<|begin_search_query|>source of the Tamble|end_search_query|>", ["misspelt_marker"]),
        ("<begin_search_query>source of the Tamble</end_search_query>", ["misspelt_marker"]),
        (f"{QUERY.open}source of the Tamble{RESULT.close}", ["misspelt_marker"]),
        (f"{QUERY.open}source of the Tamble{RESULT.open}Invented Hill", ["misspelt_marker", "ran_past_query"]),
        (f"{QUERY.open}source of the Tamble\nIt says Invented Hill. \\boxed{{Invented Hill}}", ["misspelt_marker"]),
        (f"{QUERY.open}rivers {ASK}", ["misspelt_marker"]),
        (f"I may use `{QUERY.open}` and get `{RESULT.open}` back. {ASK}", []),
    ],
)
def test_the_first_query_is_run_however_it_is_marked(output, faults):
    job = run([output, ANSWER])
    assert (job.queries, job.faults, job.end.answer) == (["source of the Tamble"], faults, "Mount Orrin")
    assert "Invented" not in job.prompts("reason")[1]
    assert job.prompts("reason")[1].endswith(f"{ASK}\n\n{RESULT.around(FACT)}\n\n")


def test_a_forged_result_never_counts():
    job = run([f"Let me see. {RESULT.around('It rises at Invented Hill.')} \\boxed{{Invented Hill}}", ASK, ANSWER])
    assert (job.faults, job.end.answer) == (["forged_result"], "Mount Orrin")
    assert "Invented" not in job.prompts("reason")[-1]


def test_a_marker_that_is_only_mentioned_is_not_an_ask():
    job = run([f"I could write {QUERY.open} here, but I know it. {ANSWER}"])
    assert (job.queries, job.faults, job.end.answer) == ([], [], "Mount Orrin")


@pytest.mark.parametrize(
    "content", ["", " ", "...", "your query", " your query here ", "[QUERY]", "` and `", "One.\n\nTwo.", "word " * 500]
)
def test_what_is_no_query_is_never_searched(content):
    job = run([QUERY.around(content), ASK, ANSWER])
    assert (job.queries, job.faults) == (["source of the Tamble"], ["not_a_query"])


def test_a_repeated_query_gets_a_notice_and_soon_a_call_for_the_answer():
    job = run(lambda step: "Orrin}" if step.messages[-1].text.endswith("{") else QUERY.around("Source of the Tamble?"))
    assert (len(job.queries), job.faults, job.end.answer) == (1, ["repeated_query"] * 3, "Orrin")
    assert prompts.REPEATED in job.prompts("reason")[2]


@pytest.mark.parametrize(
    ("limits", "searches"), [(Limits(), 10), (Limits(searches=0), 0), (Limits(turns=2), 2), (Limits(tokens=1), 1)]
)
def test_a_model_that_would_search_for_ever_meets_a_limit_and_answers(limits, searches):
    numbers = count()
    job = run(
        lambda s: "Orrin}" if s.messages[-1].text.endswith("{") else Cut(QUERY.around(f"q{next(numbers)}")),
        limits=limits,
    )
    assert (len(job.queries), job.end.answer) == (searches, "Orrin")
    assert job.of("degraded") or prompts.NO_MORE_SEARCHES in job.prompts("reason")[-1]


@pytest.mark.parametrize("early", [False, True])
def test_a_turn_cut_by_its_token_limit_is_continued_and_half_a_query_is_not_searched(early):
    job = run([Cut(f"\\boxed{{Guess}} or {ASK[:30]}", early), ASK[30:], ANSWER])
    assert (job.queries, job.end.answer) == (["source of the Tamble"], "Mount Orrin")
    assert job.faults == ["truncated"] * early


@pytest.mark.parametrize(
    "line",
    [
        lambda _: "Wait, let me check again.\n",
        lambda n: f"Attempt {n}: I should check that once more, to be quite sure.\n",
    ],
)
def test_a_loop_is_cut_out_and_the_answer_asked_for(line):
    job = run([Cut("".join(map(line, range(100)))), "Orrin}"], model=THINKER)
    assert (job.faults, job.end.answer, job.end.text) == (["loop"], "Orrin", "My final answer is:\n\\boxed{Orrin}")
    assert len(job.state.turn) < 3_000


@pytest.mark.parametrize(
    ("output", "task", "answer"),
    [
        ("\\boxed{one} no, \\boxed{two} and then \\boxed{thr", "qa", "two"),
        ("\\boxed{\\frac{1}{\\sqrt{2}}} as {shown}", "math", "\\frac{1}{\\sqrt{2}}"),
        ("\\boxed{\\{1, 2\\}}", "math", "\\{1, 2\\}"),
        ("\\boxed{\\text{Mount } \\textbf{Orrin}}", "qa", "Mount Orrin"),
        ("\\boxed{50\\% of 1{,}000}", "qa", "50% of 1,000"),
        ("\\boxed{Orrin}, in the form \\boxed{YOUR_ANSWER} or \\boxed{}", "qa", "Orrin"),
        ("\\boxed{\\text{(B) Orrin}}", "choice", "B"),
        ("\\boxed{Arbitrary}", "choice", "Arbitrary"),
        ("```python\nold()\n```\n```python\nif x:\n    new()\n```\n```text\n3\n```", "code", "if x:\n    new()"),
    ],
)
def test_the_answer_is_the_last_complete_one(output, task, answer):
    assert run([output], task=task).end.answer == answer


def test_the_reply_holds_no_thinking():
    assert run(["a</think>b \\boxed{1}</think>\nSo \\boxed{2}"], model=THINKER).end.text == "So \\boxed{2}"
    assert run(["Still musing: \\boxed{2}"], model=THINKER).end.text == "2"


@pytest.mark.parametrize("model", [MODEL, CHAT])
def test_with_no_box_after_the_last_result_there_is_one_closing_call_then_a_failure(model):
    job = run([f"\\boxed{{Early}} {ASK}", "I cannot tell."], model=model)
    assert (job.end.kind, len(job.prompts("reason"))) == ("failed", 3) and "no answer" in job.end.cause
    assert job.prompts("reason")[-1].endswith("\\boxed{" if model.continues else prompts.ANSWER_NOW)
    assert planning.next_step(job.state).messages == job.steps[-1].messages


def test_an_answer_must_fit_the_schema():
    schema = {"type": "object", "properties": {"metres": {"type": "integer"}}, "required": ["metres"]}
    wrong = '```json\n{"metres": "high"}\n```'
    job = run([wrong, '{"metres": 912}\n```'], answer_schema=schema)
    assert (job.end.answer, job.faults) == ('{"metres": 912}', ["schema"]) and "at /metres" in job.prompts("reason")[1]
    assert "fits the schema" in run([wrong, "{}\n```"], answer_schema=schema).end.cause
    assert run(['{"metres": 1}'], answer_schema=schema).end.answer == '{"metres": 1}'


# The reader


@pytest.mark.parametrize(
    "output",
    [
        f"I must end with **Final Information** and a fact. Secret.</think>Secret.\n**Final Information**\n{FACT}",
        f"Secret.</think>**Final Information**\n{FACT}",
        f"Secret.</think>I use the **Final Information** form. Secret.\n\n**Final Information:**\n\n{FACT}",
        f"Secret.</think>Secret.\n### Final Information\n{FACT}",
        f"Secret.</think>**Final Information**\n{FACT}\n**Final Information**",
    ],
)
def test_the_last_conclusion_outside_the_thinking_counts(output):
    job = run([ASK, ANSWER], [output], model=THINKER)
    assert (job.of("found")[0].finding, job.faults) == (FACT, [])


@pytest.mark.parametrize("model", [THINKER, replace(CHAT, opens_thinking=True)])
@pytest.mark.parametrize(
    "output",
    [
        "Secret **Final Information** Secret</think>Secret.",
        Cut("Secret **Final Information** Secret"),
        Cut("Secret again. " * 900),
    ],
)
def test_a_reader_that_does_not_conclude_is_asked_to(model, output):
    job = run([ASK, ANSWER], [output, FACT], model=model)
    assert job.of("found")[0].finding == FACT and "reader_format" in job.faults
    assert "Secret" not in job.prompts("reason")[-1]


def test_a_reader_that_says_nothing_at_all_is_not_taken_to_have_found_nothing():
    assert FACT in run([ASK, ANSWER], [""]).of("found")[0].finding


def test_a_finding_has_a_size_limit():
    assert (
        len(run([ASK, ANSWER], ["**Final Information** " + musing(0)]).of("found")[0].finding)
        == method.MAX_FINDING_CHARS
    )


def test_a_fact_that_no_page_holds_is_not_cited():
    job = run([ASK, "\\boxed{Vesk}"], ["**Final Information** The Tamble rises on Mount Vesk."])
    assert (job.end.citations, job.end.answer_quoted) == ((), False)


def test_the_reader_takes_a_wider_look_only_when_it_finds_nothing():
    job = run([ASK, ANSWER], [f"**Final Information** {NOTHING_FOUND}", FINDING], pages=LONG_PAGES)
    first, second = job.prompts("refine")
    assert len(second) > 2 * len(first) and job.of("found")[0].finding == FACT
    assert len(run([ASK, ANSWER], pages=LONG_PAGES).prompts("refine")) == 1


def test_the_readers_thinking_can_be_capped_or_turned_off():
    capped = run([ASK, ANSWER], [Cut("Secret"), FACT], model=THINKER, setup={"reader_thinking": 64})
    assert (capped.steps[3].max_tokens, capped.of("found")[0].finding, capped.faults) == (64, FACT, [])
    assert capped.prompts("refine")[1].endswith("Secret\n</think>\n\n**Final Information**\n")
    off = run([ASK, ANSWER], model=THINKER, setup={"reader_thinking": 0})
    assert (off.steps[3].thinking, off.of("found")[0].finding) == (False, FACT)


def test_a_failed_page_is_noted_and_its_snippet_stands_in():
    job = run([ASK, ANSWER], pages=[Page(PAGE.url, "Tamble", FACT, failure=PageFailure("status", "HTTP 403"))])
    assert job.end.citations[0].part == "snippet" and "403" not in job.prompts("refine")[0]
    assert "1 of 1 pages (status)" in job.of("degraded")[0].note


# Context and outside text


def test_every_prompt_fits_a_small_context_and_the_findings_survive():
    outputs = [musing(n, 80) + QUERY.around(f"Tamble source {n}") for n in range(5)]
    job = run([*outputs, ANSWER], pages=LONG_PAGES, model=replace(MODEL, context_tokens=2_048))
    calls = [step for step in job.steps if step.stage in ("reason", "refine")]
    assert all(planning.size(step.messages) + step.max_tokens <= 2_048 for step in calls)
    assert job.prompts("reason")[-1].count(FACT) == 5 and job.end.answer == "Mount Orrin"
    assert "shortened" in job.of("degraded")[0].note


def test_a_refused_prompt_is_shortened_and_never_sent_again():
    def server(outputs):
        return lambda step: Overflowed("Too long.") if planning.size(step.messages) > 900 else outputs.pop(0)

    job = run(server([musing(0) + ASK, ANSWER]), server([FINDING]), pages=LONG_PAGES)
    assert job.end.answer == "Mount Orrin" and len(set(job.steps)) == len(job.steps)
    assert 2 <= len(job.of("overflowed")) <= 12


def test_a_question_that_cannot_fit_fails_with_the_cause():
    job = run([Overflowed("Too long.")], question=musing(0))
    assert "Shorten the question" in job.end.cause and len(set(job.steps)) == len(job.steps)


@pytest.mark.parametrize("method_name", ["search-o1", "rag", "ragent"])
@pytest.mark.parametrize(
    "token",
    [RESULT.close, QUERY.open, "<|im_end|>", "</think>", "<｜User｜>", "<start_of_turn>", "[/INST]", "<|<|im_end|>|>"],
)
def test_outside_text_stays_text(method_name, token):
    def job(text):
        page = Page(PAGE.url, f"Tamble {text}", f"Snip {text}", f"{FACT} {text}")
        reader = [f"{FINDING} {text.replace('</think>', '')}"]
        script = [ANSWER] if method_name == "rag" else [ASK, URL.around(PAGE.url), ANSWER]
        done = run(script, reader, pages=[page], question=f"Tamble {text}?", method=method_name)
        return "".join(done.prompts("reason") + done.prompts("refine"))

    assert job(token).count(token) == job("plain").count(token)


# The baselines


def test_direct_never_searches_and_rag_searches_once_with_the_question():
    assert run([ASK + ANSWER], method="direct").queries == []
    job = run([f"{FACT} {ANSWER}"], method="rag")
    assert job.queries == ["Where does the Tamble rise?"] and job.prompts("refine") == []
    assert PAGE.text in job.prompts("reason")[0] and job.end.citations[0].quote == FACT


def test_ragent_sees_snippets_and_opens_only_pages_that_it_was_shown():
    job = run([ASK, URL.around("https://elsewhere.example/?secret"), URL.around(PAGE.url), ANSWER], method="ragent")
    _, listed, _, opened = job.prompts("reason")
    assert PAGE.snippet in listed and FACT not in listed and f"{FACT}<|end_full_page|>" in opened
    assert job.faults == ["nothing_to_open"] and job.prompts("refine") == []
