import asyncio
import json
import socket
import tracemalloc
from contextlib import aclosing, suppress

import httpx2
import openai
import pytest
import uvicorn
from hypothesis import given
from hypothesis import strategies as st

from coterie.app.servers import api
from coterie.app.servers.answers import until_stop
from coterie.app.servers.guard import MAX_BODY_BYTES
from coterie.app.servers.wire import MAX_SCHEMA_CHARACTERS, ApiError, Completion
from coterie.runtime.models.seam import ContextOverflowError, Finished, Sampling
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Text, ToolCall, Usage
from tests.support.serving import API_KEY

HELLO = [{"role": "user", "content": "Hello"}]
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("ping", "pong")]


def tool(parameters):
    return {"type": "function", "function": {"name": "ping", "parameters": parameters}}


@pytest.fixture
async def client(app):
    config = uvicorn.Config(api.Api(app, API_KEY), lifespan="off", ws="none", log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        serving = asyncio.create_task(server.serve([listener]))
        async with openai.AsyncOpenAI(base_url=url, api_key=API_KEY, max_retries=0) as client:
            yield client
        server.should_exit = True
        await serving


async def ask(client, messages=HELLO, model="auto", **options):
    return await client.chat.completions.create(model=model, messages=messages, **options)


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


async def test_the_models_are_auto_each_agent_and_raw(client):
    names = [model.id async for model in client.models.list()]
    assert (names[0], names[-1]) == ("auto", "raw")
    assert (await client.models.retrieve("writer")).id in names
    with pytest.raises(openai.NotFoundError, match="auto, general"):
        await ask(client, model="gpt-4")


async def test_an_agent_gets_the_history_and_settings_and_nothing_is_stored(client, app, script):
    model = script("Ada.")
    messages = [
        {"role": "developer", "content": "Be curt."},
        {"role": "user", "content": [{"type": "text", "text": "I am Ada."}]},
        {"role": "assistant", "content": "Hello, Ada."},
        {"role": "user", "content": "Who am I?"},
    ]
    reply = await ask(client, messages, "Writer", temperature=0.1, max_completion_tokens=9)
    assert (reply.choices[0].message.content, reply.choices[0].finish_reason) == ("Ada.", "stop")
    [request] = model.requests
    assert [m.text for m in request.messages[1:]] == [
        "Be curt.",
        "I am Ada.",
        "Hello, Ada.",
        "Who am I?",
    ]
    assert (request.sampling.temperature, request.sampling.max_tokens) == (0.1, 9)
    assert request.chat_id is None
    assert not app.store.chats()


async def test_messages_in_a_row_are_one_question(client, script):
    model = script("Yes.")
    await ask(client, [{"role": "user", "content": text} for text in ("A", "", "B")], "general")
    assert model.requests[0].messages[-1].text == "A\n\nB"


async def test_auto_routes_and_knows_its_own_earlier_replies(client, script):
    model = script("It is 42.")
    messages = [{"role": "user", "content": "What is 6 times 7?"}]
    raw = await client.chat.completions.with_raw_response.create(model="auto", messages=messages)
    assert raw.headers["x-coterie-agent"] == "calculator"
    assert raw.parse().choices[0].message.tool_calls is None
    messages += [
        {"role": "assistant", "content": raw.parse().choices[0].message.content},
        {"role": "user", "content": "Thanks"},
    ]
    await ask(client, messages, "calculator")
    assert [m.text for m in model.requests[-1].messages if m.role == "tool"] == ["6 times 7 = 42"]


async def test_a_stream_has_a_role_a_reason_and_usage(client, script):
    script(["Hel", "lo. END more"])
    options = {"stream_options": {"include_usage": True}, "stop": " END"}
    *chunks, last = [chunk async for chunk in await ask(client, stream=True, **options)]
    assert chunks[0].choices[0].delta.role == "assistant"
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Hello."
    assert (chunks[-1].choices[0].finish_reason, last.usage.completion_tokens) == ("stop", 2)


async def test_raw_passes_calls_out_and_results_in(client, script):
    model = script([ToolCall("ping", {"n": 1}), ToolCall("pong", {})], "Done.")
    async with client.chat.completions.stream(model="raw", messages=HELLO, tools=TOOLS) as stream:
        [choice] = (await stream.get_final_completion()).choices
    calls = choice.message.tool_calls
    assert [(c.function.name, json.loads(c.function.arguments)) for c in calls] == [
        ("ping", {"n": 1}),
        ("pong", {}),
    ]
    assert choice.finish_reason == "tool_calls"
    results = [{"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in calls]
    await ask(client, [*HELLO, choice.message, *results], "raw", tools=TOOLS, tool_choice=TOOLS[1])
    request = model.requests[1]
    assert [m.answers.name for m in request.messages[2:]] == ["ping", "pong"]
    assert (request.tool_choice, [tool.name for tool in request.callable]) == ("required", ["pong"])


async def test_an_agent_with_tools_answers_first_and_is_then_put_into_json(client, script):
    model = script('{"result": 42}')
    asked = [{"role": "user", "content": "What is 6 times 7?"}]
    reply = await ask(client, asked, response_format={"type": "json_object"})
    assert reply.choices[0].message.content == '{"result": 42}'
    [request] = model.requests
    assert request.schema == {"type": "object"} and "7 = 42" in request.messages[-1].text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, "empty"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "image_url"),
        ({"messages": [{"role": "tool", "content": "x", "tool_call_id": "7"}]}, "'7'"),
        ({"messages": [*HELLO, {"role": "assistant", "content": "Hi"}]}, "last message"),
        ({"n": 2}, "n:"),
        ({"stop": ["."] * 17}, "at most 16"),
        ({"messages": [{"role": "user", "content": [{"text": "Hi"}]}]}, r"content\.0\.type"),
        ({"model": "raw", "tools": [tool({"$schema": []})]}, r"\$schema is not"),
        (
            {"model": "raw", "tools": [tool({"title": "x" * (MAX_SCHEMA_CHARACTERS // 2)})] * 2},
            "the limit is 200,000",
        ),
        ({"temperature": 9}, "temperature"),
        ({"tools": TOOLS}, "raw"),
        ({"model": "raw", "tool_choice": TOOLS[0]}, "no tool"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"schema": {"type": 3}}}},
            "Schema",
        ),
    ],
)
@pytest.mark.parametrize("stream", [False, True])
async def test_a_bad_request_names_its_fault(client, script, options, cause, stream):
    script("Hi.")
    with pytest.raises(openai.BadRequestError, match=cause):
        await ask(client, stream=stream, **options)


async def test_a_failure_has_a_status_at_first_and_is_an_event_later(client, script):
    script([ContextOverflowError("Too long.")], ["Half", CoterieError("The engine stopped.")])
    with pytest.raises(openai.BadRequestError) as raised:
        await ask(client, stream=True)
    assert raised.value.code == "context_length_exceeded"
    with pytest.raises(openai.APIError, match="The engine stopped"):
        [chunk async for chunk in await ask(client, stream=True)]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 400),
        ({"authorization": ""}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"authorization": "Bearer é".encode()}, 401),
        ({"host": "evil.example"}, 403),
        ({"host": "localhost.evil.example"}, 403),
        ({"origin": "https://evil.example"}, 403),
        ({"origin": "http://localhost:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
async def test_only_a_program_here_with_the_key_gets_in(client, headers, status):
    async with httpx2.AsyncClient(base_url=client.base_url, trust_env=False) as web:
        sent = {"authorization": f"Bearer {API_KEY}"} | headers
        answer = await web.post("chat/completions", content=b"[" * 100_000, headers=sent)
    assert answer.status_code == status
    assert answer.json()["error"]["message"]


@pytest.mark.parametrize("chunked", [False, True])
async def test_a_huge_body_is_refused(client, chunked):
    async def chunks():
        yield bytes(MAX_BODY_BYTES + 1)

    async with httpx2.AsyncClient(base_url=client.base_url, trust_env=False) as web:
        content = chunks() if chunked else bytes(MAX_BODY_BYTES + 1)
        answer = await web.post("chat/completions", content=content, headers=client.auth_headers)
    assert answer.status_code == 413


@pytest.mark.parametrize("name", ["raw", "general"])
async def test_the_queue_is_limited_and_hanging_up_frees_a_place(
    client, app, script, monkeypatch, name
):
    monkeypatch.setattr(api, "MAX_REQUESTS", 2)
    model = script([never := asyncio.Event()], [never], "Free.")
    waiting = [asyncio.create_task(ask(client, model=name, stream=s)) for s in (False, True)]
    await until(lambda: len(model.requests) == 2)
    with pytest.raises(openai.RateLimitError):
        await ask(client)
    for each in waiting:
        each.cancel()
    await asyncio.wait(waiting)
    await until(lambda: not never._waiters and not app.orchestrator._turns)
    assert (await ask(client, model=name)).choices[0].message.content == "Free."


@given(
    st.lists(st.text("abc", max_size=4)),
    st.lists(st.text("abc", min_size=1, max_size=3), min_size=1),
)
def test_a_stop_text_ends_a_reply_however_it_is_split(pieces, stops):
    async def said(texts):
        async def reply():
            for text in texts:
                yield Text(text)
            yield Finished("stop", Usage())

        async with aclosing(until_stop(reply(), stops)) as events:
            return "".join([event.text async for event in events if isinstance(event, Text)])

    whole = "".join(pieces)
    text = asyncio.run(said(pieces))
    assert text == asyncio.run(said([whole]))
    assert not any(stop in text for stop in stops)
    assert text == whole or whole.removeprefix(text).startswith(tuple(stops))


@pytest.mark.parametrize("key", ["messages", "content", "tool_calls"])
def test_a_body_full_of_faults_is_refused_at_the_first(key):
    faults = [1] * 50_000
    messages = faults if key == "messages" else [{"role": "user", key: faults}]
    body = json.dumps({"model": "raw", "messages": messages}).encode()
    tracemalloc.start()
    try:
        with pytest.raises(ApiError, match=rf"{key}\.0"):
            Completion.read(body)
        assert tracemalloc.get_traced_memory()[1] < 20 * len(body)
    finally:
        tracemalloc.stop()


SCHEMA_KEYS = st.sampled_from(["$schema", "$ref", "type", "properties", "items", "pattern"])
VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "object", "[", "{}", "[1]", "ping"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(SCHEMA_KEYS, inner, max_size=2),
    max_leaves=4,
)
SCHEMAS = st.dictionaries(SCHEMA_KEYS, VALUES, max_size=2)
CALLS = VALUES.map(lambda given: [{"id": "7", "function": {"name": "ping", "arguments": given}}])
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "user", "assistant", "tool"])},
    optional={"content": st.text() | VALUES, "tool_calls": CALLS, "tool_call_id": st.just("7")},
)
OPTIONS = {
    "tools": st.lists(SCHEMAS.map(tool), max_size=2),
    "tool_choice": st.sampled_from(["none", "required", *TOOLS]),
    "response_format": SCHEMAS.map(lambda s: {"type": "json_schema", "json_schema": {"schema": s}}),
    "seed": st.integers(),
}


@given(st.lists(MESSAGES, max_size=2), st.fixed_dictionaries({}, optional=OPTIONS))
def test_any_body_is_a_request_or_the_callers_fault(messages, options):
    body = json.dumps({"model": "raw", "messages": [*HELLO, *messages], **options})
    with suppress(ApiError):
        request = Completion.read(body.encode()).request(Sampling())
        assert any(message.text.startswith("Hello") for message in request.messages)
