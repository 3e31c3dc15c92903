import json
import os
import stat
from datetime import date
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from coterie.runtime.tracing import exporters, log
from coterie.runtime.tracing.waterfall import waterfall
from coterie.storage.errors import CoterieError
from coterie.storage.messages import ToolCall
from tests.support.turns import add_agent, coterie, take, write
from tests.support.vendors import SILENCE, free_port

ON = "[tracing]\nenabled = true\n"
QUESTION = "What does the zebra cost?"


@pytest.fixture
def shop(home, script):
    write(
        home / "tools" / "shop.py",
        '''
        from coterie.tools.native import read_only

        @read_only
        def price(item: str) -> dict:
            """Get what an item costs."""
            return {"item": item, "price": 42}
        ''',
    )
    add_agent(home, "shop", "Knows what each zebra costs.", kind="grounded", tools="price")
    script([ToolCall("price", {"item": "zebra"})], "", "The zebra costs 42.")


def exported(server):
    requests = [ExportTraceServiceRequest.FromString(post.raw) for post in server.posts]
    scopes = (s for r in requests for batch in r.resource_spans for s in batch.scope_spans)
    return [span for scope in scopes for span in scope.spans]


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


async def test_nothing_is_traced_until_asked_for(app, home, shop):
    await take(app, QUESTION)
    await app.aclose()
    assert not (home / "traces").exists()


async def test_a_grounded_turn_is_a_tree_of_spans_without_its_text(app, home, shop):
    write(home / "config.toml", ON)
    chat = (await take(app, QUESTION)).reply.chat_id
    [spans] = app.traces.read(chat)
    tree = [*dict.fromkeys((bar.depth, bar.stage, bar.label) for bar in waterfall(spans))]
    assert tree == [
        (0, "turn", "turn"),
        (1, "routing", "routing"),
        (1, "agent", "shop"),
        (2, "gatherer", "gatherer"),
        (3, "model", "scripted"),
        (3, "tool", "price"),
        (2, "presenter", "presenter"),
    ]
    [file] = (home / "traces").iterdir()
    assert "zebra" not in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    await app.delete_chat(chat)
    assert not file.exists()


async def test_text_is_kept_when_the_user_asks(app, home, shop):
    write(home / "config.toml", f"{ON}content = true")
    [spans] = app.traces.read((await take(app, QUESTION)).reply.chat_id)
    facts = {span.name: span.attributes for span in spans}
    assert json.loads(facts["turn"]["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": QUESTION}]}
    ]
    assert "42" in facts["execute_tool price"]["gen_ai.tool.call.result"]


async def test_a_failure_is_marked_and_its_words_are_left_out(
    app, home, script, hosted, monkeypatch
):
    server = hosted("")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.url)
    script([CoterieError("No zebra here.")])
    await take(app, QUESTION, agent="general")
    await app.aclose()
    assert [attributes(span)["error.type"] for span in exported(server)] == ["CoterieError"] * 3
    assert b"zebra" not in server.posts[0].raw


def test_a_real_turn_reaches_a_collector_as_protobuf(home, library, hosted):
    server = hosted("")
    write(home / "config.toml", f"{ON}[sampling]\nmax_tokens = 5")
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"{server.url}/api/public/otel"}
    otel["OTEL_EXPORTER_OTLP_HEADERS"] = "Authorization=Basic%20abc"
    assert coterie("ask", "Tell me about zebras", env=os.environ | otel).returncode == 0
    assert server.posts[0].path == "/api/public/otel/v1/traces"
    assert server.posts[0].headers["authorization"] == "Basic abc"
    spans = {span.name: span for span in exported(server)}
    model = attributes(spans["chat smollm2-135m"])
    assert model["gen_ai.request.model"] == "smollm2-135m"
    assert model["gen_ai.usage.input_tokens"] > model["gen_ai.usage.output_tokens"] == 5
    assert spans["invoke_agent general"].parent_span_id == spans["turn"].span_id
    assert not any(b"zebra" in post.raw for post in server.posts)
    assert "5 out" in coterie("trace").stdout


@pytest.mark.parametrize("state", ["absent", "silent"])
async def test_a_dead_collector_holds_up_neither_turns_nor_the_exit(
    app, script, hosted, monkeypatch, state
):
    url = hosted(SILENCE).url if state == "silent" else f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", url)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "1000" if state == "silent" else "1")
    script("Fine.")
    assert [(await take(app, "Hello")).text for _ in range(3)] == ["Fine."] * 3
    await app.aclose()


def test_a_protocol_that_is_not_spoken_is_named(app, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    assert "http/protobuf" in app.traces.problem


def test_the_log_stays_bounded_and_survives_a_torn_line(tmp_path, monkeypatch):
    monkeypatch.setattr(log, "MAX_FILE_BYTES", 2000)
    traces = log.TraceLog(tmp_path)
    for n in range(100):
        traces.add(
            [log.Logged("turn", str(n), "a", None, n, n, {"gen_ai.conversation.id": "../c"})]
        )
    [file] = tmp_path.iterdir()
    assert file.stat().st_size <= 2000
    file.write_bytes(file.read_bytes() + b'{"name": "tu')
    assert traces.traces("../c")[-1][0].trace == "99"
    traces.add(
        [log.Logged("turn", "next", "a", None, 100, 100, {"gen_ai.conversation.id": "../c"})]
    )
    assert traces.traces("../c")[-1][0].trace == "next"
    os.utime(file, (0, 0))
    traces.drop_old()
    assert traces.traces() == []


def test_a_process_that_runs_for_days_still_drops_old_traces(tmp_path, monkeypatch):
    exporter = exporters.LogExporter(log.TraceLog(tmp_path))
    exporter.export([])
    (old := tmp_path / "old.jsonl").touch()
    os.utime(old, (0, 0))
    monkeypatch.setattr(exporters, "date", SimpleNamespace(today=lambda: date.max))
    exporter.export([])
    assert not old.exists()
