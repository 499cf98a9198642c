"""What OpenAI's clients are shown of a trace, and which of their requests are no questions."""

import json
from datetime import UTC, date, datetime
from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.core.events import Answered, Reasoned, Started
from search_o1.core.job import Job
from search_o1.core.markers import QUERY
from search_o1.core.models import Completion, Model, Sampling
from search_o1.core.sources import Citation
from search_o1.gateway.openai import chores
from search_o1.gateway.openai.transcript import Transcript

HISTORY = "\n<chat_history>\nUSER: Où est Lyon ?\nASSISTANT: En France.\n</chat_history>"


def items(event):
    transcript = Transcript(Job.model_construct(id=uuid4(), method="search-o1", created_at=datetime.now(UTC)))
    model = Model("m", "vllm", 8192, Sampling())
    transcript.add(Started(model, model, date(2027, 1, 1)))
    return [told["item"] for told in transcript.add(event) if told["type"] == "response.output_item.done"]


def cited_spans(text, *claims):
    citations = tuple(Citation(f"u{n}", "T", claim, "page", 0, 1, 1, claim) for n, claim in enumerate(claims))
    annotations = items(Answered("a", text, citations, False))[0]["content"][0]["annotations"]
    return [(annotation["start_index"], annotation["end_index"]) for annotation in annotations]


@pytest.mark.parametrize(
    ("output", "finish", "thoughts"),
    [
        (f"<think>I lack it. {QUERY.around('a b')} invented", "stop", ["I lack it."]),
        (f"I lack it. {QUERY.open}a b", "stop", ["I lack it."]),
        ("So it is Oslo.</think>Oslo. \\boxed{Oslo}", "stop", ["So it is Oslo."]),
        ("Oslo. \\boxed{Oslo}", "stop", []),
        ("The first slice of a long", "length", ["The first slice of a long"]),
    ],
)
def test_reasoning_holds_neither_the_query_nor_the_reply(output, finish, thoughts):
    shown = items(Reasoned(Completion("m", "", output, finish, Sampling(), 1, 1, 1)))
    assert [item["content"][0]["text"] for item in shown] == thoughts


def test_a_citation_sits_on_the_closest_sentence_or_else_on_the_whole_reply():
    text = "🌍 Curie was born in Warsaw. The Vistula flows through Warsaw."
    spans = cited_spans(text, "Warsaw lies on the Vistula.", "Curie was born there.", "Radium glows.")
    assert [text[start:end] for start, end in spans] == [
        "The Vistula flows through Warsaw.",
        "🌍 Curie was born in Warsaw.",
        text,
    ]


@given(st.text(min_size=1), st.text())
def test_every_citation_has_a_span_within_the_reply(text, other):
    spans = cited_spans(text, other, text[::2], text)
    assert len(spans) == 3 and all(0 <= start < end <= len(text) for start, end in spans)


@pytest.mark.parametrize(
    ("opening", "wanted"),
    [
        ("Generate a concise title summarizing the chat history.", {"title": "Où est Lyon ?"}),
        ("Generate a concise, 3-5 word title with an emoji summarizing the chat history.", {"title": "Où est Lyon ?"}),
        ("Generate 1-3 broad tags", {"tags": []}),
        ("Suggest 3-5 relevant follow-up questions", {"follow_ups": []}),
        ("Predict 3-5 useful messages", {"follow_ups": []}),
        ("Analyze the chat history to determine the necessity of", {"queries": []}),
        ("You are an autocompletion system.", {"text": ""}),
    ],
)
def test_each_chore_gets_the_json_that_it_asks_for(opening, wanted):
    assert json.loads(chores.reply(f"### Task:\n{opening}{HISTORY}")) == wanted


@pytest.mark.parametrize(
    "prompt",
    [
        "### Task:\nWho holds the heavyweight title?",
        "### Task:\nGenerate a concise title for a paper on the history of chat rooms.",
        "### Task:\nGenerate 1-3 broad tags for the novel Middlemarch.",
        f"### Task:\nRespond to the user query from the context.\nWhat is this chat's title?{HISTORY}",
        f"Why does Open WebUI send this?\n### Task:\nGenerate 1-3 broad tags{HISTORY}",
    ],
)
def test_a_real_question_is_no_chore(prompt):
    assert chores.reply(prompt) is None
