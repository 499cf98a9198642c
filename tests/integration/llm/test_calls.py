"""The model clients against loopback servers that work."""

import asyncio
import json
from dataclasses import replace

import pytest

from search_o1.core.models import Message, Model, Sampling
from search_o1.errors import Refusal, UserError
from search_o1.llm import ModelServer
from search_o1.llm import server as server_module
from search_o1.settings import Settings
from tests.support.model_calls import ASK, CONTINUE, END, QUERY, every_kind, raw_kinds
from tests.support.model_servers import BOS, KINDS, FakeModelServer

# Finding the model


@every_kind
async def test_a_url_alone_finds_the_back_end_and_its_model(connect, kind):
    model = await (await connect(FakeModelServer(kind))).describe()
    assert model == Model("acme-7b", kind, 8192, Sampling(), continues=kind != "chat", parameters=7_000_000_000)


@pytest.mark.parametrize("suffix", ["", "/", "/v1/"])
async def test_the_url_may_be_written_with_or_without_v1(http, serve, suffix):
    url = await serve(*FakeModelServer("vllm").routes())
    assert (await ModelServer(http, Settings(model_url=url + suffix)).describe()).continues


@pytest.mark.parametrize("urls", [(), "http://127.0.0.1:port/v1"])
async def test_a_missing_or_broken_url_is_the_users_to_fix(http, urls):
    with pytest.raises(UserError, match="SEARCH_O1_MODEL_URL"):
        ModelServer(http, Settings.load(model_url=urls))


@pytest.mark.parametrize("name", [None, "three"])
async def test_an_ambiguous_or_unknown_name_is_refused_with_the_choices(connect, name):
    server = await connect(FakeModelServer("vllm", models=["one", "two"]))
    with pytest.raises(Refusal, match=r"one, two\. Set SEARCH_O1_MODEL "):
        await server.describe(name)


async def test_an_ollama_name_needs_no_tag(connect):
    server = await connect(FakeModelServer("ollama", models=["a:latest", "b:latest"]), model="b")
    assert (await server.describe()).name == "b:latest"


async def test_an_api_with_no_listing_works_by_name(connect):
    server = await connect(FakeModelServer("chat", lacks=("/v1/models",)), model="acme-7b", model_context=5000)
    assert (await server.describe()).context_tokens == 5000
    assert (await server.generate(ASK)).output == "Hello."


async def test_jobs_share_one_lookup_and_one_that_is_cancelled_does_not_end_it(connect):
    server = await connect(fake := FakeModelServer("vllm"))
    first, *rest = [asyncio.create_task(server.describe()) for _ in range(20)]
    await asyncio.sleep(0)
    first.cancel()
    assert {model.name for model in await asyncio.gather(*rest)} == {"acme-7b"}
    assert fake.paths == ["/v1/models", "/tokenize", "/detokenize"]


async def test_a_failed_lookup_is_not_cached(connect):
    server = await connect(fake := FakeModelServer("vllm", models=[]))
    with pytest.raises(Refusal):
        await server.describe()
    fake.models = ["late"]
    assert (await server.describe()).name == "late"


@raw_kinds
async def test_a_server_restarted_with_another_model_is_picked_up(connect, monkeypatch, kind):
    monkeypatch.setattr(server_module, "FRESH_SECONDS", 0)
    server = await connect(fake := FakeModelServer(kind))
    await server.describe()
    fake.models, fake.context, fake.opening = ["other"], 4096, "<think>\n"
    model = await server.describe()
    assert (model.name, model.context_tokens, model.opens_thinking) == ("other", 4096, True)
    with pytest.raises(Refusal, match="other"):
        await server.generate(ASK)


async def test_the_reasoners_key_and_name_stay_with_its_server(http, serve):
    main, other = FakeModelServer("vllm"), FakeModelServer("ollama", models=["small"])
    settings = {"model_url": await serve(*main.routes()), "model": "acme-7b", "model_api_key": "sk-main\n"}
    apart = Settings(**settings, model_backend="vllm", reader_model_url=await serve(*other.routes()))
    assert (await ModelServer(http, Settings(**settings), "reader").describe()).name == "acme-7b"
    model = await ModelServer(http, apart, "reader").describe()
    assert (model.name, model.backend) == ("small", "ollama")
    assert (main.keys, other.keys) == ({"Bearer sk-main"}, {None})


# Prompts


@raw_kinds
async def test_the_open_turn_follows_the_servers_own_template_with_one_bos(connect, kind):
    completion = await (await connect(fake := FakeModelServer(kind, opening="<think>\n"))).generate(CONTINUE)
    assert fake.model_input() == f"{BOS}[user]Q?[end][assistant]<think>\nHmm.  R\n"
    assert completion.prompt == fake.generations[-1]["prompt"]


@every_kind
async def test_a_step_costs_one_call(connect, kind):
    server = await connect(fake := FakeModelServer(kind))
    await server.generate(ASK)
    fake.paths.clear()
    await server.generate(CONTINUE)
    assert len(fake.paths) == 1


@raw_kinds
async def test_thinking_is_turned_off_even_when_the_template_has_no_switch(connect, kind):
    server = await connect(fake := FakeModelServer(kind, opening="<think>\n"))
    completion = await server.generate(replace(ASK, thinking=False))
    assert [render["thinking"] for render in fake.renders] == [True, False]
    assert completion.prompt.endswith("<think>\n\n</think>\n\n")


async def test_system_text_reaches_a_model_that_has_no_system_role(connect):
    server = await connect(FakeModelServer("vllm", system_role=False))
    completion = await server.generate(replace(ASK, messages=(Message("system", "Rules."), *ASK.messages)))
    assert completion.prompt == f"{BOS}[user]Rules.\n\nQ?[end][assistant]"


async def test_a_server_that_cannot_render_continues_by_prefill(connect):
    server = await connect(fake := FakeModelServer("vllm", lacks=("/tokenize",)))
    assert (await server.describe()).continues
    await server.generate(CONTINUE)
    body = fake.generations[-1]
    assert body["messages"][-1] == {"role": "assistant", "content": "Hmm.  R\n"}
    assert (body["continue_final_message"], body["add_generation_prompt"]) == (True, False)


@pytest.mark.parametrize(
    "facts",
    [
        {"kind": "chat"},
        {"kind": "llama.cpp", "lacks": ("/apply-template",)},
        {"kind": "ollama", "lacks": ("_debug_render_only",)},
        {"kind": "vllm", "lacks": ("/detokenize",), "models": ["Qwen3-8B"]},
        {"kind": "vllm", "opening": "<|start|>assistant"},
    ],
    ids=str,
)
async def test_where_a_turn_cannot_be_continued_results_are_user_turns(connect, facts):
    server = await connect(fake := FakeModelServer(**facts))
    model = await server.describe()
    completion = await server.generate(replace(CONTINUE, model=model.name))
    sent = fake.generations[-1]["messages"]
    assert not model.continues
    assert [tuple(turn.values()) for turn in sent] == [("user", "Q?"), ("assistant", "Hmm. "), ("user", " R\n")]
    assert (json.loads(completion.prompt), completion.output) == (sent, "Hello.")


@pytest.mark.parametrize(("setting", "context"), [(None, 16_384), (65_536, 65_536), (999_999, 262_144)])
async def test_ollama_gets_one_context_size_and_may_not_truncate(connect, setting, context):
    server = await connect(fake := FakeModelServer("ollama", context=262_144), model_context=setting)
    await server.generate(ASK)
    body = fake.generations[-1]
    assert (await server.describe()).context_tokens == context
    assert body["options"]["num_ctx"] == fake.renders[0]["options"]["num_ctx"] == context
    assert (body["raw"], body["truncate"], body["options"]["stop"]) == (True, False, [END, "[end]"])


@raw_kinds
async def test_sampling_and_at_most_four_stops_go_in_each_servers_words(connect, kind):
    await (await connect(fake := FakeModelServer(kind))).generate(replace(ASK, stop=("", *"12345")))
    sent = fake.generations[-1].get("options", fake.generations[-1])
    penalty = "repetition_penalty" if kind in ("vllm", "sglang") else "repeat_penalty"
    assert [sent[name] for name in ("temperature", "top_p", "top_k", penalty, "seed")] == [0.6, 0.95, 20, 1.05, 7]
    assert [stop for stop in sent["stop"] if stop != "[end]"] == list("1234")


async def test_markers_that_are_special_tokens_are_asked_for(connect):
    step = replace(ASK, messages=(Message("user", "Write <|begin_search_query|> to search."),))
    for fake in (fakes := [FakeModelServer(kind) for kind in KINDS[:3]]):
        await (await connect(fake)).generate(step)
    vllm, sglang, llama = (fake.generations[-1] for fake in fakes)
    assert vllm["skip_special_tokens"] is sglang["skip_special_tokens"] is False
    assert {"<|begin_search_query|>", END, "</think>"} <= set(llama["preserved_tokens"])


# Replies


@every_kind
@pytest.mark.parametrize("stops", ["strip", "keep", "ignore"])
async def test_the_stop_text_is_kept_once_where_the_server_names_it(connect, kind, stops):
    server = await connect(FakeModelServer(kind, output=QUERY + " Lima!", stops=stops, write_size=7))
    seen = []
    completion = await server.generate(ASK, on_text=seen.append)
    stripped = QUERY.removesuffix(END) if kind in ("ollama", "chat") else QUERY
    assert completion.output == "".join(seen) == {"strip": stripped, "keep": QUERY, "ignore": QUERY + " Lima!"}[stops]
    assert (completion.finish, completion.prompt_tokens, completion.output_tokens) == ("stop", 90, 12)
    assert completion.cached_tokens == (0 if kind == "ollama" else 64)


@every_kind
async def test_the_token_limit_is_reported_as_length(connect, kind):
    completion = await (await connect(FakeModelServer(kind))).generate(replace(ASK, max_tokens=3))
    assert (completion.output, completion.finish, completion.max_tokens) == ("Hel", "length", 3)


@pytest.mark.parametrize("name", ["reasoning", "reasoning_content"])
@pytest.mark.parametrize(("content", "rest"), [("", ""), ("Lima.", "</think>Lima.")])
async def test_a_reasoning_field_goes_back_in_front(connect, name, content, rest):
    server = await connect(FakeModelServer("chat", reasoning=QUERY, reasoning_field=name, output=content))
    assert (await server.generate(ASK)).output == f"<think>{QUERY}{rest}"


async def test_thinking_that_the_prompt_opened_is_not_opened_again(connect):
    server = await connect(FakeModelServer("ollama", opening="<think>\n", reasoning="So."))
    assert (await server.generate(CONTINUE)).output == "So.</think>Hello."


@pytest.mark.parametrize("kind", ["vllm", "chat"])
async def test_one_plain_json_body_is_a_reply_too(connect, kind):
    completion = await (await connect(FakeModelServer(kind, plain_json=True))).generate(ASK)
    assert (completion.output, completion.finish, completion.prompt_tokens) == ("Hello.", "stop", 90)


@every_kind
async def test_output_is_fit_to_store(connect, kind):
    server = await connect(FakeModelServer(kind, output="a\x00b\ud800c\u2028d"))
    assert (await server.generate(ASK)).output == "abc\u2028d"


@every_kind
async def test_a_cut_hangs_up_and_estimates_the_tokens(connect, kind):
    server = await connect(fake := FakeModelServer(kind, output="first later", ending="silence"))
    completion = await server.generate(ASK, on_text=lambda piece: True)
    assert (completion.output, completion.finish) == ("first", "cut")
    assert min(completion.prompt_tokens, completion.output_tokens) > 0
    await asyncio.wait_for(fake.hung_up.wait(), 10)


@every_kind
async def test_cancelling_closes_the_connection(connect, kind):
    server, began = await connect(fake := FakeModelServer(kind, ending="silence")), asyncio.Event()
    task = asyncio.create_task(server.generate(ASK, on_text=lambda piece: began.set()))
    await began.wait()
    task.cancel()
    await asyncio.wait_for(fake.hung_up.wait(), 10)
    assert task.cancelled()
