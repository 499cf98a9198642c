"""The unmodified `openai` package against the five processes. It checks every reply strictly against its own types."""

import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from aiohttp import web
from pydantic import BaseModel

from search_o1.store import keys
from tests.support.stack import eventually
from tests.support.world import answer, fact, question, reply

IMAGE = "data:image/png;base64,AAAA"


class Birth(BaseModel):
    town: str


@pytest.fixture
def sdk(stack, key):
    with openai.OpenAI(base_url=f"{stack.url}/v1", api_key=key, _strict_response_validation=True) as sdk:
        yield sdk


def user(content):
    return {"role": "user", "content": content}


def chat(sdk, content, **options):
    return sdk.chat.completions.create(model="search-o1", messages=[user(content)], **options)


def context_of(client, job):
    return [(turn.role, turn.text) for turn in client.trace(job["id"]).events[0].event().request.context]


def test_a_response_holds_its_reasoning_searches_citations_and_usage(sdk, client, world, n):
    response = sdk.responses.create(model="search-o1", input=question(n), temperature=0, extra_body={"new": [1]})
    job = client.job(response.id.removeprefix("resp_"))

    assert (response.status, response.output_text, response.job["answer"]) == ("completed", job.text, answer(n))
    assert [item.type for item in response.output] == ["reasoning", "web_search_call", "reasoning"] * 2 + ["message"]
    thought, search, found = response.output[:3]
    assert (thought.content[0].text, found.content[0].text) == ("I need the founder.", f"Found: {fact(f'Firm{n}')}")
    assert (search.action.query, search.action.sources[0].url) == (world.queries[0], f"{world.url}/pages/Firm{n}")
    last = response.output[-1].content[0].annotations[-1]
    assert last.url == f"{world.url}/pages/Person{n}"
    assert response.output_text[last.start_index : last.end_index].startswith(f"The founder was born in {answer(n)}.")
    assert response.usage.total_tokens == job.usage.prompt_tokens + job.usage.output_tokens
    assert sdk.responses.retrieve(response.id) == response


def test_a_stream_is_the_same_on_every_read_and_resumes_anywhere(sdk, world, n):
    world.delay = 0.3  # long enough for live text, which must not be numbered
    live = list(sdk.responses.create(model="search-o1", input=question(n), stream=True))
    response = live[-1].response

    assert [event.sequence_number for event in live] == list(range(len(live)))
    assert (live[0].type, live[-1].type) == ("response.created", "response.completed")
    assert [event.item for event in live if event.type == "response.output_item.done"] == response.output
    assert list(sdk.responses.retrieve(response.id, stream=True)) == live
    for seen in (0, 11, len(live) - 1):
        assert list(sdk.responses.retrieve(response.id, stream=True, starting_after=seen)) == live[seen + 1 :]


def test_the_stream_helper_builds_the_response(sdk, n):
    with sdk.responses.stream(model="search-o1", input=question(n), background=True) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        response = stream.get_final_response()
    assert answer(n) in text and text == response.output_text
    with sdk.responses.stream(response_id=response.id, starting_after=5) as stream:
        assert next(stream).sequence_number == 6 and stream.get_final_response().output_text == text


def test_a_background_response_is_polled_cancelled_and_retried(sdk, client, world, n):
    world.delay = 600
    started = sdk.responses.create(model="search-o1", input=question(n), background=True)
    assert started.status in ("queued", "in_progress")
    eventually(lambda: world.generating)
    assert sdk.responses.retrieve(started.id).status == "in_progress"
    stream = sdk.responses.retrieve(started.id, stream=True)

    assert [sdk.responses.cancel(started.id).status for _ in range(2)] == ["cancelled"] * 2
    *before, last = stream
    assert (last.type, last.response.status) == ("response.incomplete", "cancelled")
    eventually(lambda: not world.generating)

    world.delay = 0
    client.retry(last.response.job["id"])
    after = list(sdk.responses.retrieve(started.id, stream=True))
    assert after[: len(before)] == before and after[len(before)].sequence_number == last.sequence_number + 1
    assert answer(n) in after[-1].response.output_text


def test_a_stream_whose_job_is_erased_gets_a_last_event(sdk, client, world, n):
    world.delay = 600
    stream = sdk.responses.create(model="search-o1", input=question(n), stream=True)
    client.erase(next(stream).response.id.removeprefix("resp_"))
    assert "was erased" in list(stream)[-1].response.error.message


def test_instructions_and_earlier_turns_become_context(sdk, client, world):
    first = sdk.responses.create(
        model="direct",
        instructions="Be brief.",
        input=[user("One?"), {"role": "assistant", "content": "1"}, user([{"type": "input_text", "text": "Two?"}])],
    )
    history = [("user", "One?"), ("assistant", "1"), ("user", "Two?"), ("assistant", first.output_text)]
    assert context_of(client, first.job) == [("system", "Be brief."), *history[:2]]
    assert "Be brief." in next(iter(world.prompts))

    linked = sdk.responses.create(model="direct", input="Three?", previous_response_id=first.id)
    replayed = sdk.responses.create(model="direct", input=[user("Two?"), *first.output, user("Three?")])
    assert (context_of(client, linked.job), context_of(client, replayed.job)) == (history, history[2:])


def test_a_long_chat_keeps_its_instructions_and_latest_turns(sdk, client):
    turns = [{"role": ("user", "assistant")[i % 2], "content": f"Turn {i}. " + "word " * 200} for i in range(2_000)]
    turns[-3]["content"] = "word " * 100_000
    messages = [{"role": "developer", "content": "Be brief."}, *turns, user("And\x00 now?")]
    job = sdk.chat.completions.create(model="direct", messages=messages).job
    context = context_of(client, job)
    assert (job["question"], job["answer"], context[0]) == ("And now?", "42", ("system", "Be brief."))
    assert context[-1][1].startswith("Turn 1999.") and len(context) == 4


def test_a_schema_gives_the_json_alone(sdk, world, n):
    def as_json(prompt):
        return reply(prompt).replace(f"\\boxed{{{answer(n)}}}", f'\n```json\n{{"town": "{answer(n)}"}}\n```')

    world.reply = as_json
    response = sdk.responses.parse(model="search-o1", input=question(n), text_format=Birth)
    completion = sdk.chat.completions.parse(model="search-o1", messages=[user(question(n))], response_format=Birth)
    assert response.output_parsed == completion.choices[0].message.parsed == Birth(town=answer(n))
    any_object = chat(sdk, question(n), response_format={"type": "json_object"})
    assert json.loads(any_object.choices[0].message.content) == {"town": answer(n)}


def test_the_web_search_tool_limits_domains(sdk, n):
    tools = [{"type": "web_search", "filters": {"allowed_domains": ["example.org"]}}]
    response = sdk.responses.create(model="rag", input=f"Who is Person{n}?", tools=tools)
    assert [item.action.sources for item in response.output if item.type == "web_search_call"] == [[]]


def test_a_model_name_picks_the_method_and_the_collection(sdk, client, world, n):
    for subject in (f"Firm{n}", f"Person{n}"):
        client.collections.add("firms", f"{subject}.txt", fact(subject).encode())
    assert [model.id for model in sdk.models.list()] == ["search-o1", "direct", "rag", "ragent", "search-o1:firms"]
    assert sdk.models.retrieve("rag:firms").id == "rag:firms"
    with pytest.raises(openai.NotFoundError, match="no collection named other"):
        sdk.models.retrieve("rag:other")

    response = sdk.responses.create(model="search-o1:firms", input=question(n))
    assert (response.model, response.job["answer"], world.queries) == ("search-o1:firms", answer(n), [])


def test_a_chat_completion_is_the_same_plain_and_streamed(sdk, world, n):
    plain = chat(sdk, question(n), tools=[{"type": "function", "function": {"name": "unused"}}])
    message = plain.choices[0].message
    assert answer(n) in message.content and f"Searching: founder of Firm{n}" in message.reasoning_content
    assert [a.url_citation.url for a in message.annotations] == [
        f"{world.url}/pages/{s}{n}" for s in ("Firm", "Person")
    ]

    *chunks, totals = chat(sdk, question(n), stream=True, stream_options={"include_usage": True})
    deltas = [chunk.choices[0].delta.to_dict() for chunk in chunks]
    for field in ("content", "reasoning_content"):
        assert "".join(delta.get(field, "") for delta in deltas) == getattr(message, field)
    assert deltas[-2]["annotations"] == message.to_dict()["annotations"]
    assert (chunks[-1].choices[0].finish_reason, totals.usage) == ("stop", plain.usage)

    with sdk.chat.completions.stream(model="search-o1", messages=[user(question(n))]) as stream:
        assert stream.get_final_completion().choices[0].message.content == message.content


def test_a_failed_job_is_researched_once_and_names_the_cause(sdk, client, world, n):
    world.search_reply = lambda _: web.json_response({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]})
    response = sdk.responses.create(model="search-o1", input=question(n))
    assert (response.status, response.output[-1].status) == ("failed", "failed")
    assert "search step failed" in response.error.message
    assert list(sdk.responses.retrieve(response.id, stream=True))[-1].type == "response.failed"
    with pytest.raises(openai.BadRequestError, match="has no answer"):
        sdk.responses.create(model="search-o1", input="And?", previous_response_id=response.id)

    world.reply = lambda _: "I would rather not say."
    with pytest.raises(openai.InternalServerError, match="gave no answer"):
        chat(sdk, question(n))
    with pytest.raises(openai.APIError, match="gave no answer"):
        list(chat(sdk, question(n), stream=True))
    assert len(list(client.jobs())) == 3


def test_a_client_that_times_out_does_not_ask_again(sdk, client, world, n):
    world.delay = 600
    with pytest.raises(openai.APITimeoutError):
        sdk.responses.create(model="search-o1", input=question(n), timeout=2)
    with pytest.raises(openai.APITimeoutError):
        chat(sdk, question(n), timeout=2)
    assert [client.cancel(job.id).status for job in client.jobs()] == ["cancelled"] * 2


def test_long_waits_are_kept_alive_and_a_late_failure_still_names_its_cause(sdk, api, client, world, n):
    world.delay = 600
    body = {"model": "search-o1", "messages": [user(question(n))]}
    with (
        api.stream("POST", "/v1/chat/completions", json=body | {"stream": True}) as streamed,
        api.stream("POST", "/v1/responses", json={"input": question(n)}) as plain,
        ThreadPoolExecutor() as pool,
    ):
        late = pool.submit(chat, sdk, question(n), extra_headers={"x-stainless-read-timeout": "0"})
        assert ": ping" in streamed.iter_lines() and next(plain.iter_bytes()).isspace()
        for job in client.jobs():
            client.cancel(job.id)
        message = late.result().choices[0].message
    assert message.content is None and "was cancelled" in message.refusal


def test_an_idempotency_key_gives_the_first_response_again(sdk):
    once = {"model": "direct", "input": "Six sevens?", "extra_headers": {"Idempotency-Key": "k"}}
    assert sdk.responses.create(**once).id == sdk.responses.create(**once).id


def test_open_webui_chores_start_no_job(sdk, client, world, n):
    history = f"<chat_history>\nUSER: {question(n)}\nASSISTANT: There.\n</chat_history>"
    title = chat(sdk, f"### Task:\nGenerate a concise title summarizing the chat history.\n{history}")
    assert json.loads(title.choices[0].message.content) == {"title": question(n)}
    assert not list(client.jobs()) and not world.prompts


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"input": ""}, "hold a question"),
        ({"input": "\x00 \n"}, "hold a question"),
        ({"input": []}, "hold a question"),
        ({"input": [user("x"), {"role": "assistant", "content": "It is"}]}, "must be the user's"),
        ({"input": [user("x"), {"content": "y"}]}, "needs a role"),
        ({"input": "x" * 100_001}, "question: .* 100000"),
        ({"input": "x", "instructions": "x" * 100_001}, "100000"),
        ({"input": [user([{"type": "input_image", "image_url": IMAGE}])]}, "text only, not input_image"),
        ({"input": [user([{"type": "input_text", "text": 5}])]}, "input.0.content"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}, user("x")]}, "previous_response_id"),
        ({"input": "x", "conversation": "conv_1"}, "previous_response_id"),
        ({"input": "x", "model": "search-o1:missing"}, "no collection named missing"),
        ({"input": "x", "model": "search-o1:"}, "collection"),
        ({"input": "x", "text": {"format": {"type": "json_schema", "name": "a"}}}, "needs a schema"),
        ({"input": "x", "text": {"format": {"type": "json_schema", "schema": {"type": 5}}}}, "answer_schema"),
        ({"messages": []}, "hold a question"),
        ({"messages": [user([{"type": "image_url", "image_url": {"url": IMAGE}}])]}, "text only, not image_url"),
        ({"messages": [user("x")], "n": 2}, "n: "),
    ],
)
def test_what_cannot_be_honoured_is_a_clear_400(sdk, client, options, named):
    create = sdk.responses.create if "input" in options else sdk.chat.completions.create
    with pytest.raises(openai.BadRequestError, match=named):
        create(**{"model": "search-o1", **options})
    assert not list(client.jobs())


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("responses", r'{"model": "direct", "input": "a\ud800", "instructions": "\u0000"}', 200),
        ("responses", r'{"model": "\ud800", "input": "a"}', 404),
        ("responses", r'{"input": "a", "previous_response_id": "\u0000\ud800"}', 404),
        ("responses", r'{"input": [{"role": "user", "content": [{"type": "\ud800"}]}]}', 400),
        ("responses", r'{"input": "a", "tools": [{"filters": {"allowed_domains": ["\ud800"]}}]}', 400),
        ("responses", r'{"input": "a", "text": {"format": {"type": "json_schema", "schema": {"a": "\ud800"}}}}', 400),
        ("chat/completions", r'{"model": "\ud800", "messages": [{"role": "user", "content": "CHORE"}]}', 200),
        ("chat/completions", '{"messages": [null, 5, {"role": "user", "content": {}}]}', 400),
        ("chat/completions", "{", 400),
    ],
)
def test_odd_json_is_never_a_server_error(api, path, body, status):
    body = body.replace("CHORE", "### Task: Generate 1-3 broad tags for the chat history")
    assert api.post(f"/v1/{path}", content=body, headers={"Content-Type": "application/json"}).status_code == status


def test_other_refusals_read_well(sdk, stack_db, tenant):
    mine = sdk.responses.create(model="direct", input="Six sevens?")
    stranger, submitter = keys.new_secret(), keys.new_secret()
    keys.add(stack_db, stranger, f"not-{tenant}", ["submit", "read"])
    keys.add(stack_db, submitter, tenant, ["submit"])
    follow_up = {"model": "direct", "input": "And?", "previous_response_id": mine.id}

    with pytest.raises(openai.NotFoundError, match=r"no model 'gpt-5'\. Use one of search-o1"):
        sdk.responses.create(model="gpt-5", input="x")
    with pytest.raises(openai.NotFoundError, match="no response"):
        sdk.responses.retrieve("resp_1")
    with pytest.raises(openai.APIStatusError, match="limit of 4 MiB"):
        chat(sdk, "x" * 2**22)
    with pytest.raises(openai.AuthenticationError, match="unknown or revoked"):
        sdk.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.PermissionDeniedError, match="read scope"):
        sdk.with_options(api_key=submitter).responses.create(**follow_up)
    theirs = sdk.with_options(api_key=stranger).responses
    for call in (theirs.retrieve, theirs.cancel, lambda _: theirs.create(**follow_up)):
        with pytest.raises(openai.NotFoundError, match="no job"):
            call(mine.id)


def test_every_route_is_documented_with_an_example(api):
    document = api.get("/openapi.json").json()
    routes = [route for path in document["paths"].values() for route in path.values() if "openai" in route["tags"]]
    assert len(routes) == 6
    assert all(route["responses"]["200"]["content"]["application/json"]["example"] for route in routes)
    for path, name in (("responses", "ResponseRequest"), ("chat/completions", "ChatRequest")):
        assert api.post(f"/v1/{path}", json=document["components"]["schemas"][name]["examples"][0]).status_code == 200
