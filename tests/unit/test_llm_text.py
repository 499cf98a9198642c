import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_o1.core.models import Message, Sampling
from search_o1.llm.families import family, parameters
from search_o1.llm.reply import Reply
from search_o1.llm.turns import Frame, chat_turns, slots, split_open_turn


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("HuggingFaceTB/SmolLM2-1.7B-Instruct", 1.7e9),
        ("SmolLM2-135M-Instruct", 135e6),
        ("Qwen/Qwen3-30B-A3B", 30e9),
        ("Qwen1.5-MoE-A2.7B", None),
        ("Mixtral-8x7B", 56e9),
        ("Qwen2.5-7B-Instruct-1M", 7e9),
        ("longchat-1M", None),
        ("qwen3.5:0.8b", 0.8e9),
        ("Qwen3.5-4B-Q4_K_M.gguf", 4e9),
        ("mystery-4bit", None),
        ("deepseek-v4-pro", None),
    ],
)
def test_a_size_is_read_from_the_name_only_when_it_is_the_whole_size(name, count):
    assert parameters(name) == count


@pytest.mark.parametrize(
    ("name", "sampling"),
    [
        ("Qwen/QwQ-32B-Preview", Sampling(0.7, 0.8, 20, 1.05)),
        ("Qwen/QwQ-32B", Sampling(0.6, 0.95, 40, 1.0)),
        ("deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", Sampling(0.6, 0.95)),
        ("qwen3:8b", Sampling(0.6, 0.95, 20, 1.0)),
        ("Qwen/Qwen3.8-27B-FP8", Sampling(1.0, 0.95, 20, 1.0)),
        ("SearchR1-nq_hotpotqa_train-qwen2.5-7b", Sampling(0.7, 0.8, 20, 1.05)),
        ("mystery", Sampling()),
    ],
)
def test_a_model_gets_its_own_makers_sampling(name, sampling):
    assert family(name).sampling == sampling


def test_only_the_last_assistant_turn_is_open():
    example = [Message("user", "q1"), Message("assistant", "a"), Message("result", "r"), Message("assistant", "b")]
    turns, begun = split_open_turn(
        [*example, Message("user", "q2"), Message("assistant", "c "), Message("result", "s")]
    )
    assert [turn["content"] for turn in turns] == ["q1", "arb", "q2"]
    assert begun == "c s"


@given(st.lists(st.builds(Message, st.sampled_from(["user", "assistant", "result"]), st.text(max_size=3))))
def test_chat_turns_alternate_and_end_with_the_user(messages):
    roles = [turn["role"] for turn in chat_turns(messages)]
    assert roles[-1] == "user"
    assert "user user" not in " ".join(roles)
    assert "assistant assistant" not in " ".join(roles)


@given(st.lists(st.sampled_from(["SLOT1TOLS", "SLOT9TOLS", "\\1", "{0}", "</think>", " "])).map("".join))
def test_text_that_looks_like_a_placeholder_stays_text(text):
    frame = Frame.parse("|".join(turn["content"] for turn in slots(["system", "user"], True)), 2, thinking=True)
    assert frame.fill([{"content": text}, {"content": "q"}]) == f"{text}|q"


def test_a_template_that_drops_a_turn_gives_no_frame():
    assert Frame.parse(slots(["system", "user"], True)[1]["content"], 2, thinking=True) is None


@pytest.mark.parametrize("streamed", range(len("</search>") + 1))
def test_a_stop_string_that_was_partly_streamed_appears_once(streamed):
    reply = Reply(on_text=None)
    reply.add("Lima" + "</search>"[:streamed], None, None)
    reply.add("", None, "stop", "</search>")
    assert "".join(reply.pieces) == "Lima</search>"
