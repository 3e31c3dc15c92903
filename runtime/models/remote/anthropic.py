"""Anthropic's Messages API. It has no sampling settings."""

import json
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import anthropic
import httpx2

from coterie.runtime.models.remote import faults
from coterie.runtime.models.remote.blocks import Block, Turns
from coterie.runtime.models.remote.provider import (
    CallFragment,
    Provider,
    ProviderEvent,
    Traits,
    reason_in,
)
from coterie.runtime.models.remote.rewording import ANY_OBJECT, system_text
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import Finished, OffSchemaError, Request
from coterie.storage.messages import Text, Thinking, Usage
from coterie.tools.outbound import is_loopback

_CHOICES = {"auto": "auto", "required": "any", "none": "none"}
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
_FRAGMENTS: dict[str, Callable[[str], ProviderEvent]] = {
    "text": Text,
    "thinking": Thinking,
    "partial_json": CallFragment,
}
_GROWING = (*_FRAGMENTS, "signature")  # What a delta adds to its block.
_MID_STREAM = {"overloaded_error": 529, "rate_limit_error": 429}


class AnthropicProvider(Provider):
    optional = ("thinking", "cache_control")

    def __init__(self, settings: RemoteSettings) -> None:
        super().__init__(settings)
        self._key_name = settings.api_key_env or "ANTHROPIC_API_KEY"
        self._client = anthropic.AsyncAnthropic(
            api_key=self.key(self._key_name),
            base_url=settings.address.rstrip("/").removesuffix("/messages").removesuffix("/v1"),
            timeout=httpx2.Timeout(settings.timeout_s, connect=faults.CONNECT_S),
            max_retries=0,
            open_telemetry=False,
            http_client=anthropic.DefaultAsyncHttpxClient(
                trust_env=not is_loopback(settings.address), follow_redirects=False
            ),
        )
        self._messages = self._client.messages  # Slow to import.
        self._turns = Turns(
            lambda text: {"type": "text", "text": text},
            lambda c: {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments},
            lambda c, text: {"type": "tool_result", "tool_use_id": c.id, "content": text},
        )

    async def traits(self) -> Traits:
        return Traits(200_000)

    async def stream(self, request: Request) -> AsyncGenerator[ProviderEvent]:
        blocks: dict[int, Block] = {}
        reason, usage = None, Usage()
        with self._faults():
            events = await self._messages.create(stream=True, **self._parameters(request))
            async with events:
                async for event in events:
                    if event.type == "message_start":
                        usage = _usage(event.message.usage)
                    elif event.type == "content_block_start":
                        blocks[event.index] = event.content_block.to_dict()
                    elif event.type == "content_block_delta":
                        block, delta = blocks[event.index], event.delta.to_dict()
                        block |= {k: block.get(k, "") + delta[k] for k in _GROWING if k in delta}
                        for key in _FRAGMENTS.keys() & delta.keys():
                            yield _FRAGMENTS[key](delta[key])
                    elif event.type == "message_delta":
                        reason = event.delta.stop_reason
                        usage = replace(usage, output_tokens=event.usage.output_tokens)
        if reason == "refusal":
            raise faults.broke_off(self.destination, "the model declined to go on")
        if reason in _CUT_SHORT:
            yield Finished("length", usage)
        elif reason:
            calls = [
                self.written_call(
                    b["id"], b["name"], b.get("partial_json") or json.dumps(b["input"])
                )
                for b in blocks.values()
                if b["type"] == "tool_use"
            ]
            self._turns.keep(calls, [b for b in blocks.values() if b["type"].endswith("thinking")])
            for call in calls:
                yield call
            yield Finished("stop", usage)

    async def aclose(self) -> None:
        await self._client.close()

    def _parameters(self, request: Request) -> dict[str, Any]:
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        thinks = request.sampling.thinking and request.tool_choice != "required"
        return self.kept(
            {
                "model": self.settings.model,
                "system": system_text(request.messages) or None,
                "messages": self._turns.of(request.messages),
                "tools": tools or None,
                "tool_choice": {"type": _CHOICES[request.tool_choice]} if tools else None,
                "output_config": _output_config(request.schema),
                "thinking": {"type": "adaptive", "display": "summarized"} if thinks else None,
                "cache_control": {"type": "ephemeral"},
                "max_tokens": request.sampling.max_tokens,
                "extra_body": self.settings.options,
            }
        )

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except anthropic.APIStatusError as error:
            words, status = self.secrets.redact(reason_in(error.body)), error.status_code
            if status == 200:  # An error event in the stream.
                status = _MID_STREAM.get(error.type or "", 500)
            raise faults.RefusalError(
                self.destination, status, words, error.response.headers, self._key_name
            ) from None
        except (anthropic.APIError, httpx2.HTTPError, json.JSONDecodeError) as error:
            raise faults.of_transport(error, self.destination, self.settings.timeout_s) from None


def _output_config(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    try:
        shape = (
            None if schema is None or schema == ANY_OBJECT else anthropic.transform_schema(schema)
        )
    except ValueError as error:
        raise OffSchemaError(f"Anthropic cannot enforce this schema: {error}") from None
    return shape and {"format": {"type": "json_schema", "schema": shape}}


def _usage(usage: anthropic.types.Usage) -> Usage:
    """Its count of input tokens leaves out those that were cached."""
    cached = usage.cache_read_input_tokens or 0
    return Usage(usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0), cached)
