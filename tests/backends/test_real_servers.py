"""The client against real servers of SmolLM2-135M-Instruct, which can count and copy under greedy decoding."""

import asyncio
from dataclasses import replace

import aiohttp
import pytest

from search_o1.core.models import Message, Sampling
from search_o1.core.steps import Reason
from search_o1.errors import ContextOverflow, Refusal
from search_o1.llm import ModelServer

pytestmark = pytest.mark.backends

BEGIN, END = "<|begin_search_query|>", "<|end_search_query|>"
COUNT = (Message("user", "Count to a hundred."), Message("assistant", "1, 2, 3,"), Message("result", " 4, 5,"))


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def server(http, settings):
    return ModelServer(http, settings)


@pytest.fixture
async def step(server):
    return Reason((await server.describe()).name, COUNT, Sampling(0, 0.9, 20, 1.0, seed=1), max_tokens=16)


async def test_the_server_and_its_model_are_recognised(server, kind):
    model = await server.describe()
    assert (model.backend, model.context_tokens, model.continues, model.opens_thinking) == (kind, 2048, True, False)
    assert model.parameters == pytest.approx(135e6, rel=0.01)


async def test_the_open_turn_is_continued_up_to_the_token_limit(server, step):
    completion = await server.generate(step)
    assert completion.prompt.endswith("Count to a hundred.<|im_end|>\n<|im_start|>assistant\n1, 2, 3, 4, 5,")
    assert completion.output.startswith(" 6, 7, 8")
    assert (completion.finish, completion.output_tokens) == ("length", 16)


async def test_generation_pauses_at_a_marker(server, step, kind):
    lines = Message("assistant", f"{BEGIN}Lima{END}\n" * 4 + BEGIN)
    completion = await server.generate(replace(step, messages=(Message("user", "Repeat."), lines), stop=(END,)))
    assert (completion.output, completion.finish) == ("Lima" if kind == "ollama" else f"Lima{END}", "stop")


async def test_a_marker_that_is_a_special_token_survives(server, step, kind):
    if kind == "ollama":
        pytest.skip("it does not say which stop string it met")
    special = "<|im_start|>"  # the one that this model is sure to write, once a turn has ended
    messages = (Message("user", "Hi"), Message("assistant", "Hello!<|im_end|>\n"))
    assert (await server.generate(replace(step, messages=messages, stop=(special,)))).output == special


async def test_the_end_of_the_turn_leaves_no_control_token(server, step):
    messages = (Message("system", "Be brief."), Message("user", "What is the capital of France?"))
    completion = await server.generate(replace(step, messages=messages, max_tokens=80, stop=(END,), thinking=False))
    assert completion.finish == "stop"
    assert "Paris" in completion.output
    assert "<|" not in completion.output


async def test_the_server_works_on_after_a_cut_and_a_cancel(server, step):
    long, began = replace(step, max_tokens=1500), asyncio.Event()
    cut = await server.generate(long, on_text=lambda piece: "7" in piece)
    assert (cut.finish, cut.output[:5]) == ("cut", " 6, 7")
    task = asyncio.create_task(server.generate(long, on_text=lambda piece: began.set()))
    await began.wait()
    task.cancel()
    assert (await server.generate(step)).output.startswith(" 6")


async def test_a_prompt_past_the_context_is_an_overflow(server, step):
    with pytest.raises(ContextOverflow):
        await server.generate(replace(step, messages=(Message("user", "word " * 9000),)))


async def test_an_unknown_model_is_refused_with_the_choices(server, step):
    with pytest.raises(Refusal, match=step.model):
        await server.describe("absent")


async def test_the_chat_route_works_as_a_hosted_api_would(http, settings, step, kind):
    if kind == "ollama":
        pytest.skip("its chat route takes no context size, so the model would be loaded again")
    server = ModelServer(http, settings.model_copy(update={"model_backend": "chat"}))
    completion = await server.generate(replace(step, messages=(Message("user", "What is the capital of France?"),)))
    assert "Paris" in completion.output
