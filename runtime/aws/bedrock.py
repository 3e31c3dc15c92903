"""Amazon Bedrock's Converse API."""

import json
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import asdict
from typing import Any

from coterie.runtime.aws.service import Service
from coterie.runtime.models.remote.blocks import Block, Turns
from coterie.runtime.models.remote.faults import broke_off
from coterie.runtime.models.remote.provider import CallFragment, Provider, ProviderEvent, Traits
from coterie.runtime.models.remote.rewording import ANY_OBJECT, closed, system_text
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import Finished, Request
from coterie.storage.messages import Text, Thinking, Usage

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
_WHOLE = ("end_turn", "tool_use", "stop_sequence")


class BedrockProvider(Provider):
    optional = ("temperature",)

    def __init__(self, settings: RemoteSettings) -> None:
        super().__init__(settings)
        key = settings.api_key_env and self.key(settings.api_key_env)
        self._service = Service(
            "bedrock-runtime", self.destination, asdict(settings), settings.timeout_s, key
        )
        self._turns = Turns(
            lambda text: {"text": text},
            lambda c: {"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}},
            lambda c, text: {"toolResult": {"toolUseId": c.id, "content": [{"text": text}]}},
        )

    async def traits(self) -> Traits:
        return Traits(128_000)

    def history_fits(self, request: Request) -> bool:
        """Tools that are described cannot be forbidden."""
        return bool(request.tools) and request.tool_choice != "none"

    async def stream(self, request: Request) -> AsyncGenerator[ProviderEvent]:
        uses: defaultdict[int, Block] = defaultdict(dict)
        thoughts: defaultdict[int, Block] = defaultdict(dict)
        reason, usage = None, Usage()
        parameters = self._parameters(request)
        async with aclosing(self._service.stream("converse_stream", **parameters)) as events:
            async for event in events:
                match event:
                    case {"contentBlockStart": {"start": {"toolUse": use}} as start}:
                        uses[start["contentBlockIndex"]] = use
                    case {"contentBlockDelta": {"delta": {"text": text}}}:
                        yield Text(text)
                    case {"contentBlockDelta": {"delta": {"toolUse": more}} as delta}:
                        _extend(uses[delta["contentBlockIndex"]], more)
                        yield CallFragment(more.get("input", ""))
                    case {"contentBlockDelta": {"delta": {"reasoningContent": more}} as delta}:
                        _extend(thoughts[delta["contentBlockIndex"]], more)
                        yield Thinking(more.get("text", ""))
                    case {"messageStop": stop}:
                        reason = stop["stopReason"]
                    case {"metadata": {"usage": counts}}:
                        usage = _usage(counts)
        if reason in _CUT_SHORT:
            yield Finished("length", usage)
        elif reason in _WHOLE:
            calls = [
                self.written_call(use["toolUseId"], use["name"], use.get("input", ""))
                for use in uses.values()
            ]
            self._turns.keep(calls, [*map(_reasoning, thoughts.values())])
            for call in calls:
                yield call
            yield Finished("stop", usage)
        elif reason:
            raise broke_off(self.destination, reason.replace("_", " "))

    async def aclose(self) -> None:
        self._service.close()

    def _parameters(self, request: Request) -> dict[str, Any]:
        sampling, system = request.sampling, system_text(request.messages)
        inference = {"maxTokens": sampling.max_tokens, "temperature": min(sampling.temperature, 1)}
        return self.kept(
            {
                "modelId": self.settings.model,
                "system": [{"text": system}] if system else None,
                "messages": self._turns.of(request.messages),
                "inferenceConfig": self.kept(inference),
                "toolConfig": _tool_config(request) if request.tools else None,
                "outputConfig": _output_config(request.schema),
                "additionalModelRequestFields": self.settings.options or None,
            }
        )


def _tool_config(request: Request) -> dict[str, Any]:
    specs = (
        {
            "name": t.name,
            "description": t.description or t.name,
            "inputSchema": {"json": t.parameters},
        }
        for t in request.tools
    )
    forced: Block = {"toolChoice": {"any": {}}} if request.tool_choice == "required" else {}
    return {"tools": [{"toolSpec": spec} for spec in specs]} | forced


def _output_config(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    if schema is None or schema == ANY_OBJECT:
        return None
    shape = {"name": "reply", "schema": json.dumps(closed(schema))}
    return {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": shape}}}


def _extend(block: Block, more: Block) -> None:
    block |= {key: block[key] + part if key in block else part for key, part in more.items()}


def _reasoning(thought: Block) -> Block:
    is_sealed = "redactedContent" in thought
    return {"reasoningContent": thought if is_sealed else {"reasoningText": {"text": ""} | thought}}


def _usage(counts: dict[str, int]) -> Usage:
    cached = counts.get("cacheReadInputTokens", 0)
    prompt = counts["inputTokens"] + cached + counts.get("cacheWriteInputTokens", 0)
    return Usage(prompt, cached, counts["outputTokens"])
