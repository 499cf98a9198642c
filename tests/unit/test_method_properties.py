"""Whatever a model writes, and wherever it is cut, a job ends within its limits in a valid state."""

from dataclasses import replace
from itertools import cycle, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from search_o1.core.events import Overflowed
from search_o1.core.markers import FULL_PAGE, MARKER_SETS, NOTHING_FOUND, QUERY, RESULT, URL, defuse
from search_o1.core.parsing import Lookout, first_move
from search_o1.core.request import Limits
from search_o1.core.state import State
from tests.support.method import ANSWER, ASK, CHAT, FACT, FINDING, MODEL, PAGE, THINKER, Cut, run

TAGS = [tag for pair in (QUERY, RESULT, URL, FULL_PAGE) for tag in (pair.open, pair.close)]
PIECES = [
    *TAGS,
    ASK,
    ANSWER,
    FINDING,
    FACT,
    NOTHING_FOUND,
    PAGE.url,
    "<think>",
    "</think>",
    "\\boxed{",
    "{",
    "}",
    "```",
]
PIECES += [
    "<|begin_search_query||>",
    "|end_search_query|>",
    "**Final Information**",
    "\n",
    "\n\n",
    " ",
    "<|",
    "|>",
    "好",
    "<end_search_result>",
    "<｜begin_search_query｜>",
    "begin_search_result",
    "|",
]

texts = st.lists(st.sampled_from(PIECES) | st.text("abc `\\", max_size=5), max_size=8).map("".join)
outputs = texts | st.builds(Cut, texts, st.booleans()) | st.just(Overflowed("Too long."))
scripts = st.lists(outputs, min_size=1, max_size=8)


@settings(max_examples=500)
@given(
    scripts,
    scripts,
    st.sampled_from(["search-o1", "search-o1", "ragent", "rag", "direct"]),
    st.sampled_from([MODEL, THINKER, CHAT, replace(MODEL, context_tokens=1_024)]),
    st.builds(Limits, searches=st.integers(1, 3), turns=st.integers(1, 6), tokens=st.integers(1, 20_000)),
    st.booleans(),
    st.booleans(),
)
def test_any_output_ends_validly_within_the_limits(reasoner, reader, method, model, limits, guided, required):
    reasoner, reader, required = cycle(reasoner), cycle(reader), required and method != "direct"
    options = {"method": method, "limits": limits, "require_search": required, "setup": {"guided": guided}}
    job = run(lambda _: next(reasoner), lambda _: next(reader), model=model, **options)

    assert [event.kind in ("answered", "failed") for event in job.events] == [False] * (len(job.events) - 1) + [True]
    assert len(job.queries) == len(set(job.queries)) <= limits.searches
    assert job.state.turns <= limits.turns + 1
    assert not any(tag in query for query in job.queries for tag in job.state.markers.tags)
    assert not any("think>" in found.inserted for found in job.of("found"))
    adapter = TypeAdapter(State)
    assert adapter.validate_json(adapter.dump_json(job.state)) == job.state
    if job.end.kind == "answered":
        assert job.end.answer.strip() and "think>" not in job.end.text.replace(job.end.answer, "")
        assert job.queries or not required
        for c in job.end.citations:
            assert (PAGE.text if c.part == "page" else PAGE.snippet)[c.start : c.end] == c.quote


TURNS = [
    f"I lack its source, so I will look it up. {ASK}",
    f"I use `{QUERY.open}` and get `{RESULT.open}`.\n{QUERY.open}\nTamble\nsource\n{QUERY.close}",
    "<|begin_search_query||>Tamble source|end_search_query|>",
    f"I must wrap it in {QUERY.open} and close it with {QUERY.close}",
    f"Let me see. {RESULT.open} it rises at Invented Hill {RESULT.close}",
    "Maybe \\boxed{Vesk}? No.</think>It is \\boxed{\\text{Mount Orrin}}.",
]


def outcome(job):
    return job.state.chain, job.queries, job.end, job.faults


def split(turn, places):
    *slices, last = (turn[start:end] for start, end in pairwise([0, *sorted(places), len(turn)]))
    return run([*map(Cut, slices), last, ANSWER])


@pytest.mark.parametrize("turn", TURNS)
def test_a_turn_split_at_any_one_place_gives_the_same_job(turn):
    whole = outcome(run([turn, ANSWER]))
    assert [place for place in range(1, len(turn)) if outcome(split(turn, [place])) != whole] == []


@given(st.sampled_from(TURNS), st.data())
def test_a_turn_split_anywhere_gives_the_same_job(turn, data):
    places = data.draw(st.sets(st.integers(1, len(turn) - 1), max_size=6))
    assert outcome(split(turn, places)) == outcome(run([turn, ANSWER]))


@given(
    st.sampled_from(["", "I lack it. ", "I lack it.\n"]),
    st.lists(st.sampled_from(["Tamble", "source", "and", "your query", " ", "\n", "\n\n", "`", "."]), max_size=6),
    st.sampled_from([MODEL, THINKER, CHAT]),
)
def test_it_is_the_same_job_if_the_server_strips_keeps_or_ignores_the_stop_string(thought, pieces, model):
    stripped = thought + QUERY.open + "".join(pieces)
    kept = stripped + QUERY.close
    ignored = f"{kept}{RESULT.around('Invented Hill.')} \\boxed{{Invented Hill}}"
    first, second, third = (outcome(run([turn, ANSWER], model=model)) for turn in (stripped, kept, ignored))
    assert first == second and third == (*second[:3], ["ran_past_query", *second[3]])


@given(st.integers(1, 50))
def test_a_stream_is_cut_only_once_it_has_run_past_its_query(size):
    def hangs_up(text):
        lookout = Lookout(MARKER_SETS["search-o1"])
        return any(lookout(text[start : start + size]) for start in range(0, len(text), size))

    prose = " ".join(f"{n * 7919:x}" for n in range(200))
    assert not hangs_up(prose + ASK)
    assert hangs_up(ASK + prose) and hangs_up("Again and again. " * 200)


@given(texts)
def test_defused_text_holds_no_move_or_tag(text):
    assert first_move(defuse(text), MARKER_SETS["ragent"], ended=True) is None
    assert "think>" not in defuse(text) and not MARKER_SETS["ragent"].pattern.search(defuse(text))
