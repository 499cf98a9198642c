"""The model clients against loopback servers that refuse or fail."""

import pytest

from search_o1.errors import ContextOverflow, Glitch, Outage, Refusal
from search_o1.llm import ModelServer, backends
from search_o1.llm.connection import Patience
from search_o1.settings import Settings
from tests.support.model_calls import ASK, error, every_kind
from tests.support.model_servers import FakeModelServer

# The quirks of hosted models


@pytest.mark.parametrize(
    ("name", "message", "calls"),
    [
        ("stop", "Unsupported parameter: 'stop' is not supported with this model.", 3),
        ("top_k", "Unknown parameter: 'top_k'.", 3),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", 3),
        ("temperature", "temperature: must be at most 0.5", 4),
        ("stop", "Bad request.", 6),
    ],
)
async def test_a_rejected_field_is_dropped_and_an_unsupported_one_stays_dropped(connect, name, message, calls):
    server = await connect(fake := FakeModelServer("chat", rejects={name: message}))
    for _ in range(2):
        completion = await server.generate(ASK)
        assert (completion.output, completion.max_tokens) == ("Hello.", 4000)
        assert getattr(completion.sampling, name, None) is None
    assert len(fake.generations) == calls
    assert ("top_p" in fake.generations[-1]) == (name in message)


async def test_max_tokens_drops_to_the_hosts_cap(connect):
    fault = error(400, {"error": {"message": "max_tokens is too large: 4000. This model supports at most 2048."}})
    completion = await (await connect(FakeModelServer("chat", faults=[fault]))).generate(ASK)
    assert (completion.max_tokens, completion.sampling) == (2048, ASK.sampling)


async def test_content_in_parts_is_joined(connect):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [thought, {"type": "text", "text": "Hel"}, {"type": "text", "text": "lo."}]
    event = error(200, {"choices": [{"delta": {"content": parts}, "finish_reason": "stop"}]})
    completion = await (await connect(FakeModelServer("chat", faults=[event]))).generate(ASK)
    assert completion.output == "<think>Hm.</think>Hello."


# Failures


@every_kind
@pytest.mark.parametrize(
    ("status", "body", "meaning", "says"),
    [
        (503, {"error": {"message": "Loading model"}}, Outage, "Loading model"),
        (500, {"object": "error", "message": "The request queue is full."}, Outage, "queue"),
        (200, {"error": {"code": 429, "message": "Rate-limited upstream"}}, Outage, "upstream"),
        (200, {"error": {"code": 503, "message": "Overloaded"}}, Outage, "Overloaded"),
        (502, "<h1>Bad Gateway</h1>", Outage, "502"),
        (504, "<h1>Gateway Time-out</h1>", Outage, "504"),
        (429, {"error": {"message": "Request too large: Limit 30000, Requested 41000"}}, ContextOverflow, "41000"),
        (429, {"error": {"message": "Rate limit reached: Limit 30000, Used 29000, Requested 4100"}}, Outage, "Used"),
        (500, {"error": "runner crashed"}, Glitch, "runner crashed"),
        (200, {"error": {"code": 502, "message": "Provider failed"}}, Glitch, "Provider failed"),
        (200, ["no", "object"], Glitch, "broken"),
        (400, {"error": {"message": "This model's maximum context length is 8192 tokens."}}, ContextOverflow, "8192"),
        (
            400,
            {"object": "error", "message": "Input is longer than the model's context length"},
            ContextOverflow,
            "long",
        ),
        (400, {"error": {"type": "exceed_context_size_error", "message": "Too big"}}, ContextOverflow, "Too big"),
        (400, {"error": "the input length exceeds the context length"}, ContextOverflow, "exceeds"),
        (400, {"error": {"message": "Bad role"}}, Refusal, "Bad role. Check SEARCH_O1_MODEL "),
        (401, {"error": "Wrong key sk-secret"}, Refusal, r"\[redacted\]. Check SEARCH_O1_MODEL_API_KEY"),
        (402, {"error": {"code": 402, "message": "Top up"}}, Refusal, "credit .* SEARCH_O1_MODEL_API_KEY"),
        (429, {"error": {"code": "insufficient_quota", "message": "See your plan"}}, Refusal, "credit"),
        (404, {"error": "model not found"}, Refusal, "SEARCH_O1_MODEL and SEARCH_O1_MODEL_URL"),
    ],
)
async def test_each_error_is_sorted_by_what_to_do(connect, kind, status, body, meaning, says):
    fake = FakeModelServer(kind, faults=[error(status, body) for _ in range(3)])
    with pytest.raises(meaning, match=says) as caught:
        await (await connect(fake, model_api_key="sk-secret")).generate(ASK)
    assert "sk-secret" not in str(caught.value)


async def test_a_rate_limit_carries_its_wait_and_the_next_try_works(connect):
    server = await connect(FakeModelServer("vllm", faults=[error(429, {}, **{"Retry-After": "7"})]))
    with pytest.raises(Outage) as caught:
        await server.generate(ASK)
    assert caught.value.retry_after == 7
    assert (await server.generate(ASK)).output == "Hello."


@every_kind
@pytest.mark.parametrize("ending", ["eof", "error", "abort", "reset"])
async def test_a_stream_that_breaks_off_is_never_a_short_output(connect, kind, ending):
    with pytest.raises(Glitch):
        await (await connect(FakeModelServer(kind, ending=ending))).generate(ASK)


@pytest.mark.parametrize(("output", "patience"), [("", Patience(0.05, 600)), ("Hello", Patience(600, 0.05))])
async def test_a_silent_socket_is_given_up(connect, monkeypatch, output, patience):
    monkeypatch.setattr(backends.Vllm, "patience", patience)
    with pytest.raises(Glitch, match="silent"):
        await (await connect(FakeModelServer("vllm", output=output, ending="silence"))).generate(ASK)


async def test_a_kept_connection_that_the_server_closed_is_replaced_once(connect):
    server = await connect(fake := FakeModelServer("llama.cpp"))
    await server.describe()
    fake.drops = 1
    assert (await server.generate(ASK)).output == "Hello."
    fake.drops = 2
    with pytest.raises(Glitch, match="dropped"):
        await server.generate(ASK)


async def test_a_refused_connection_is_an_outage_that_shows_no_password(http, closed_port):
    server = ModelServer(http, Settings(model_url=closed_port.replace("//", "//me:hunter2@")))
    with pytest.raises(Outage, match="SEARCH_O1_MODEL_URL") as caught:
        await server.describe()
    assert "hunter2" not in str(caught.value)


async def test_a_redirect_is_not_followed(connect, serve):
    elsewhere = FakeModelServer("vllm")
    moved = error(307, {}, Location=await serve(*elsewhere.routes()) + "/v1/completions")
    with pytest.raises(Refusal, match="SEARCH_O1_MODEL_URL"):
        await (await connect(FakeModelServer("vllm", faults=[moved]))).generate(ASK)
    assert elsewhere.paths == []


# Replicas


async def test_a_job_stays_on_its_replica(connect):
    server = await connect(FakeModelServer("vllm", output="a"), FakeModelServer("vllm", output="b"))
    assert [(await server.generate(ASK, affinity=n)).output for n in (0, 1, 1, 2, 7)] == list("abbab")


async def test_a_job_moves_on_from_a_replica_that_is_down(http, serve, closed_port):
    url = await serve(*FakeModelServer("vllm").routes())
    server = ModelServer(http, Settings(model_url=[closed_port, url]))
    assert [(await server.generate(ASK, affinity=n)).output for n in (0, 1)] == ["Hello."] * 2
