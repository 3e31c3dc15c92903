import asyncio
import json
import time
from contextlib import aclosing
from dataclasses import replace

import pytest

from coterie.runtime.models.remote.faults import RemoteError
from coterie.runtime.models.remote.model import RemoteModel
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import (
    ContextOverflowError,
    OffSchemaError,
    PromptMessage,
    Request,
    Working,
)
from coterie.storage.messages import Text, Thinking, ToolCall
from coterie.tools.seam import ToolSpec
from tests.support.keyrings import memory_keyring  # noqa: F401
from tests.support.vendors import (
    KEY,
    SILENCE,
    VENDORS,
    Anthropic,
    Bedrock,
    OpenAI,
    free_port,
    says,
)
from tests.support.web import web_server

HELLO = Request((PromptMessage("system", "Be brief."), PromptMessage("user", "Hi")))
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WITH_TOOL = replace(HELLO, tools=(ToolSpec("maps.find", "Find a city.", CITY),))


@pytest.fixture(params=VENDORS, ids=lambda vendor: vendor.name)
def vendor(request):
    return request.param


@pytest.fixture
async def serve(hosted):
    models = []

    def serve(vendor, *answers, **settings):
        server = hosted(*answers)
        given = {"base_url": server.url, "api_key_env": "TEST_KEY"} | settings
        models.append(model := RemoteModel("cloud", RemoteSettings(vendor.name, "big", **given)))
        return model, server.posts

    yield serve
    for model in models:
        await model.aclose()


async def events_of(model, request=HELLO):
    return [event async for event in model.stream(request)]


async def text_of(model, request=HELLO):
    return "".join(e.text for e in await events_of(model, request) if isinstance(e, Text))


async def test_a_reply_streams_with_its_thinking_and_usage(vendor, serve):
    model, posts = serve(vendor, says(vendor, "Hel", "lo", thought="Hm"))
    *pieces, end = await events_of(model)
    assert pieces == [Thinking("Hm"), Text("Hel"), Text("lo")]
    usage = end.usage
    assert (usage.prompt_tokens, usage.cached_tokens, usage.output_tokens) == (12, 2, 5)
    assert "Be brief." in posts[0].body
    assert KEY in str(posts[0].headers)


async def test_a_tool_with_a_dot_in_its_name_is_called_and_answered(vendor, serve):
    calling = says(vendor, calls=[("maps__find", {"city": "Oslo"})] * 2, thought="Hm")
    model, posts = serve(vendor, calling)
    calls = tuple(e for e in await events_of(model, WITH_TOOL) if isinstance(e, ToolCall))
    assert [(c.name, c.arguments) for c in calls] == [("maps.find", {"city": "Oslo"})] * 2
    assert vendor.tool_names(posts[0].json) == ["maps__find"]

    results = (PromptMessage("tool", "59N", answers=call) for call in calls)
    so_far = (*HELLO.messages, PromptMessage("assistant", "", calls), *results)
    again = await events_of(model, replace(WITH_TOOL, messages=so_far))
    assert vendor.results(posts[1].json) == [(call.id, "59N") for call in calls]
    assert ("SIG" in posts[1].body) == (vendor.name != "openai")
    assert not {e.id for e in again if isinstance(e, ToolCall)} & {call.id for call in calls}

    await events_of(model, replace(HELLO, messages=so_far))
    assert not vendor.results(posts[2].json)
    assert "59N" in posts[2].body


async def test_a_schema_is_sent_and_a_reply_that_ignores_it_fails(vendor, serve):
    model, posts = serve(vendor, says(vendor, '{"city":', '"Oslo"}'), says(vendor, "Oslo!"))
    assert json.loads(await text_of(model, replace(HELLO, schema=CITY))) == {"city": "Oslo"}
    assert vendor.schema(posts[0].json)["properties"] == CITY["properties"]
    with pytest.raises(OffSchemaError):
        await text_of(model, replace(HELLO, schema=CITY))


async def test_it_can_be_a_classifier(vendor, serve):
    model, _ = serve(vendor, says(vendor, '{"name": "b"}'))
    scores = await model.score(HELLO, ["a", "b", "c"])
    assert scores[1] > max(scores[0], scores[2])


async def test_a_rate_limit_is_waited_out_for_as_long_as_it_says(vendor, serve):
    limited = vendor.error(429, "Slow down", **{"retry-after": "1"})
    model, posts = serve(vendor, limited, says(vendor, "Hi"))
    events = model.stream(HELLO)
    assert await anext(events) == Working(f"{model.destination} is busy; trying again in 1 s")
    began = time.monotonic()
    assert Text("Hi") in [event async for event in events]
    assert time.monotonic() - began > 0.9
    assert len(posts) == 2


@pytest.mark.parametrize(
    ("status", "wait", "tries", "cause"),
    [
        (429, "3600", 1, "limiting your requests.*in 3600 s"),
        (429, "0", 3, "limiting your requests"),
        (503, "0", 3, "status 503"),
        (403, "0", 1, "refused the key"),
        (404, "0", 1, "status 404"),
    ],
)
async def test_a_refusal_is_told_without_the_key(vendor, serve, status, wait, tries, cause):
    model, posts = serve(vendor, vendor.error(status, f"Not with {KEY}", **{"retry-after": wait}))
    with pytest.raises(RemoteError, match=cause) as raised:
        await events_of(model)
    assert len(posts) == tries
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(("texts", "calls"), [(30, 0), (0, 30)], ids=["text", "calls"])
async def test_a_reply_that_runs_on_is_cut_off(vendor, serve, texts, calls):
    words = "and on " * 10_000
    body = b"".join(vendor.frames([words] * texts, [("maps__find", {"city": words})] * calls))
    model, _ = serve(vendor, (200, body, {"content-type": vendor.content_type}))
    with pytest.raises(RemoteError, match="passed 2,000,000 characters"):
        await events_of(model)


@pytest.mark.parametrize("promised", [0, 500], ids=["closed", "cut"])
async def test_a_stream_that_dies_halfway_keeps_its_text_and_makes_no_call(vendor, serve, promised):
    start = b"".join(vendor.frames(["Half"], [("maps__find", {"city": "Oslo"})])[:-3])
    headers = {"content-type": vendor.content_type, "content-length": len(start) + promised}
    model, posts = serve(vendor, (200, start, headers))
    events = []
    with pytest.raises(RemoteError, match="broke off"):
        async for event in model.stream(WITH_TOOL):
            events.append(event)  # noqa: PERF401
    assert events == [Text("Half")]
    assert len(posts) == 1


async def test_silence_times_out_once(vendor, serve):
    model, posts = serve(vendor, SILENCE, timeout_s=0.3)
    with pytest.raises(RemoteError, match="timed out"):
        await events_of(model)
    assert len(posts) == 1


async def test_stopping_does_not_wait_for_the_server(vendor, serve):
    model, posts = serve(vendor, SILENCE)
    asking = asyncio.create_task(events_of(model))
    while not posts:  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    asking.cancel()
    await asyncio.wait([asking])
    assert asking.cancelled()


async def test_with_no_network_it_says_so_without_waiting(vendor, serve):
    model, _ = serve(vendor, SILENCE, base_url=f"http://127.0.0.1:{free_port()}")
    with pytest.raises(RemoteError, match="cannot be reached"):
        await anext(model.stream(HELLO))


async def test_too_long_a_prompt_is_an_overflow(vendor, serve):
    model, _ = serve(vendor, vendor.error(400, "prompt is too long: 250000 tokens"))
    with pytest.raises(ContextOverflowError):
        await events_of(model)


async def test_a_model_that_cannot_be_forced_is_asked_instead(vendor, serve):
    refusal = vendor.error(400, "This model does not support tool_choice any")
    model, posts = serve(vendor, refusal, says(vendor, calls=[("maps__find", {"city": "Oslo"})]))
    for _ in range(2):
        call, _ = await events_of(model, replace(WITH_TOOL, tool_choice="required"))
        assert call.name == "maps.find"
    assert ["Begin by using a tool" in post.body for post in posts] == [False, True, True]


async def test_a_model_that_thinks_through_its_limit_gets_more_room_once(vendor, serve):
    model, posts = serve(vendor, says(vendor, thought="Hm", cut=True))
    assert (await events_of(model))[-1].reason == "length"
    assert [vendor.limit(post.json) for post in posts] == [2048, 2048 + 8192]


async def test_a_model_whose_tools_are_described_gets_room_to_think_too(vendor, serve):
    calling = says(vendor, '{"calls": [{"name": "maps.find", "arguments": {"city": "Oslo"}}]}')
    model, _ = serve(vendor, says(vendor, thought="Hm", cut=True), calling, native_tools=False)
    assert (await events_of(model, WITH_TOOL))[0].arguments == {"city": "Oslo"}


async def test_half_a_character_in_the_chat_does_not_stop_it(vendor, serve):
    model, _ = serve(vendor, says(vendor, "Hi"))
    assert await text_of(model, Request((PromptMessage("user", "caf\udce9.txt"),))) == "Hi"


async def test_a_begun_reply_is_asked_for_and_not_repeated(vendor, serve):
    model, posts = serve(vendor, says(vendor, "Always ", "use ", "cents."))
    assert await text_of(model, replace(HELLO, opening="Always use")) == " cents."
    assert posts[0].json["messages"][-1]["role"] == "user"


@pytest.mark.parametrize("arguments", ['{"city": ', '{"city": NaN}', r'{"city": "\ud83d"}'])
async def test_a_call_that_is_not_json_is_not_made(vendor, serve, arguments):
    model, _ = serve(vendor, says(vendor, calls=[("maps__find", arguments)]))
    with pytest.raises(RemoteError, match="not a JSON object"):
        await events_of(model, WITH_TOOL)


async def test_parameters_that_a_reasoning_model_refuses_are_left_out(serve):
    api = OpenAI()
    refusals = (
        api.error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        api.error(400, "'temperature' does not support 0.4 with this model."),
    )
    model, posts = serve(api, *refusals, says(api, "Hi"), options={"reasoning_effort": "low"})
    assert await text_of(model) == "Hi"
    assert {"max_completion_tokens", "reasoning_effort"} <= posts[-1].json.keys()
    assert not {"max_tokens", "temperature"} & posts[-1].json.keys()


async def test_a_refusal_that_keeps_coming_ends(serve):
    model, posts = serve(OpenAI(), OpenAI().error(400, "temperature and tool_choice are wrong"))
    with pytest.raises(RemoteError, match="status 400"):
        await events_of(model, replace(WITH_TOOL, tool_choice="required"))
    assert len(posts) == 3


async def test_tools_are_described_to_a_server_that_has_no_place_for_them(serve):
    api, calls = OpenAI(), '{"calls": [{"name": "maps.find", "arguments": {"city": "Oslo"}}]}'
    answers = says(api, calls), says(api, '{"calls": []}'), says(api, "Hi")
    model, posts = serve(api, api.error(400, "gemma does not support tools"), *answers)
    assert (await events_of(model, WITH_TOOL))[0].arguments == {"city": "Oslo"}
    assert "maps.find(city): Find a city." in posts[1].body
    assert await text_of(model, WITH_TOOL) == "Hi"


async def test_a_server_that_was_starting_is_asked_again_what_it_can_do():
    props = {"default_generation_settings": {"n_ctx": 4096}}
    props["chat_template_caps"] = {"supports_tools": False}
    answers = [(503, {}, {}), {"data": [{"id": "a", "owned_by": "llamacpp"}]}, props]
    with web_server(lambda _: answers.pop(0)) as server:
        async with aclosing(RemoteModel("box", RemoteSettings(base_url=server.url))) as model:
            first, second = [await model.count_tokens([], 0) for _ in range(2)]
    assert (first.trained_on_tools, second.trained_on_tools) == (True, False)
    assert (second.context_length, server.seen[-1].path) == (4096, "/props")


async def test_openais_key_does_not_go_to_another_server(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-real-one")
    model, posts = serve(OpenAI(), says(OpenAI(), "Hi"), api_key_env="")
    await events_of(model)
    assert "sk-the-real-one" not in str(posts[0].headers)


async def test_a_key_comes_from_the_keyring_or_is_named(serve):
    from coterie.storage.errors import CoterieError
    from coterie.tools.secrets import store_secret

    model, posts = serve(Anthropic(), says(Anthropic(), "Hi"), api_key_env="WORK_KEY")
    with pytest.raises(CoterieError, match="coterie tools secret WORK_KEY"):
        await events_of(model)
    store_secret("WORK_KEY", "from-the-keyring")
    await events_of(model)
    assert "from-the-keyring" in str(posts[0].headers)


async def test_an_error_inside_a_stream_is_retried_only_before_the_first_word(serve):
    api = Bedrock()
    fault = {":message-type": "exception", ":exception-type": "throttlingException"}
    throttled, headers = (
        api.frame(fault, {"message": "Too many"}),
        {"content-type": api.content_type},
    )
    late = b"".join(api.frames(["Half"])[:2]) + throttled
    model, posts = serve(api, (200, throttled, headers), (200, late, headers))
    with pytest.raises(RemoteError, match="limiting your requests"):
        await events_of(model)
    assert len(posts) == 2


async def test_bedrock_takes_a_key_or_signs_with_credentials(serve, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "ap-south-1")
    for key_name, expected in (("TEST_KEY", f"Bearer {KEY}"), ("", "/ap-south-1/bedrock/aws4")):
        model, posts = serve(Bedrock(), says(Bedrock(), "Hi"), api_key_env=key_name)
        await events_of(model)
        assert expected in posts[0].headers["authorization"]


async def test_missing_aws_credentials_are_named(serve, monkeypatch):
    model, posts = serve(Bedrock(), SILENCE, api_key_env="")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(RemoteError, match="needs AWS credentials"):
        await events_of(model)
    assert not posts
