"""Chat completions, as OpenAI, llama-server, vLLM, Ollama and LM Studio serve them."""

import json
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionChunk

from coterie.runtime.models.remote import faults
from coterie.runtime.models.remote.provider import (
    CallFragment,
    Provider,
    ProviderEvent,
    Traits,
    reason_in,
)
from coterie.runtime.models.remote.rewording import ANY_OBJECT, closed, system_text
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import Finished, PromptMessage, Request
from coterie.storage.messages import Text, Thinking, Usage
from coterie.tools.outbound import is_loopback

# Whom a server says that its models are owned by, which tells what it is.
_LLAMA_SERVER, _LLAMA_CPP_PYTHON, _VLLM = "llamacpp", "me", "vllm"
_DESCRIBE_S = 5
_STARTING = 503


@dataclass(slots=True)
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""


class OpenAIProvider(Provider):
    optional = ("temperature", "top_p", "seed", "stream_options", "max_tokens")

    def __init__(self, settings: RemoteSettings) -> None:
        super().__init__(settings)
        address = settings.address.rstrip("/").removesuffix("/chat/completions")
        self._is_openai = self.destination == "api.openai.com"
        # OpenAI's key is never sent to a server that a table names, unless the table asks for it.
        usual_key = "OPENAI_API_KEY" if self._is_openai or not settings.base_url else ""
        self._key_name = settings.api_key_env or usual_key
        self._server = ""
        self._client = openai.AsyncOpenAI(
            api_key=self.key(self._key_name) if self._key_name else "none",
            base_url=address if urlsplit(address).path else f"{address}/v1",
            timeout=httpx2.Timeout(settings.timeout_s, connect=faults.CONNECT_S),
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(
                trust_env=not is_loopback(address), follow_redirects=False
            ),
        )
        self._completions = self._client.chat.completions  # Slow to import.
        if self._is_openai:
            self.left_out.add("max_tokens")

    async def traits(self) -> Traits:
        if self._is_openai:
            return Traits(128_000)
        try:
            models = (await self._describe("models"))["data"]
            model = next((m for m in models if m["id"] == self.settings.model), models[0])
            self._server = model.get("owned_by")
            if self._server == _LLAMA_SERVER:
                props = await self._describe(str(self._client.base_url.join("../props")))
                length = props["default_generation_settings"]["n_ctx"]
                takes_tools = props.get("chat_template_caps", {}).get("supports_tools", True)
                return Traits(length or Traits().context_length, takes_tools, continues=True)
            if self._server == _LLAMA_CPP_PYTHON:
                # It parses no calls, and ends a reply when the next request comes.
                return Traits(2048, native_tools=False, one_at_a_time=True)
            return Traits(int(model["max_model_len"]))
        except LookupError, TypeError, AttributeError:
            return Traits()
        except faults.RefusalError:
            return Traits(provisional=True)

    async def stream(self, request: Request) -> AsyncGenerator[ProviderEvent]:
        calls: defaultdict[object, _Call] = defaultdict(_Call)
        reason, usage = None, Usage()
        with self._faults():
            async with aclosing(self._chunks(self._parameters(request))) as chunks:
                async for chunk in chunks:
                    usage = _usage(chunk.usage) if chunk.usage else usage
                    for choice in chunk.choices or ():
                        reason = choice.finish_reason or reason
                        if not (delta := choice.delta):
                            continue
                        extra = delta.model_extra or {}
                        if thought := extra.get("reasoning_content") or extra.get("reasoning"):
                            yield Thinking(str(thought))
                        if text := delta.content or delta.refusal:
                            yield Text(text)
                        for piece in delta.tool_calls or ():
                            call = calls[piece.id if piece.index is None else piece.index]
                            call.id = piece.id or call.id
                            if function := piece.function:
                                call.name = function.name or call.name
                                call.arguments += function.arguments or ""
                                yield CallFragment(function.arguments or "")
        if reason == "content_filter":
            raise faults.broke_off(self.destination, "its content filter stopped it")
        if reason:
            for call in () if reason == "length" else calls.values():
                yield self.written_call(call.id, call.name, call.arguments)
            yield Finished("length" if reason == "length" else "stop", usage)

    def named_in(self, refusal: str) -> set[str]:
        too_strict = {"strict"} if re.search(r"Invalid schema|\bstrict\b", refusal) else set()
        return super().named_in(refusal) | too_strict

    async def aclose(self) -> None:
        await self._client.close()

    async def _chunks(self, parameters: dict[str, Any]) -> AsyncGenerator[ChatCompletionChunk]:
        chunk = None
        try:
            async with await self._completions.create(stream=True, **parameters) as chunks:
                async for chunk in chunks:
                    yield chunk
        except openai.APIConnectionError as error:
            hung_up = isinstance(error.__cause__, httpx2.RemoteProtocolError)
            if hung_up and chunk is None and self._server == _LLAMA_CPP_PYTHON:
                # It gives its reason, such as an overflow, only when it does not stream.
                parameters["max_tokens"] = 1
                await self._completions.create(**parameters)
            raise

    async def _describe(self, path: str) -> Any:
        """Empty if the server has no such page."""
        options: Any = {"timeout": httpx2.Timeout(_DESCRIBE_S, connect=faults.CONNECT_S)}
        with self._faults():
            try:
                response = await self._client.get(path, cast_to=httpx2.Response, options=options)
                return response.json()
            except (openai.APIError, ValueError) as error:
                if faults.never_connected(error) or getattr(error, "status_code", 0) == _STARTING:
                    raise
                return {}

    def _parameters(self, request: Request) -> dict[str, Any]:
        sampling, system = request.sampling, system_text(request.messages)
        messages = [_message(m) for m in request.messages if m.role != "system"]
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in request.tools
        ]
        own: dict[str, Any] = {}
        if self._server in (_LLAMA_SERVER, _LLAMA_CPP_PYTHON, _VLLM):
            own = {"top_k": sampling.top_k, "min_p": sampling.min_p}
            own["chat_template_kwargs"] = {"enable_thinking": sampling.thinking}
        limit = "max_completion_tokens" if "max_tokens" in self.left_out else "max_tokens"
        return self.kept(
            {
                "model": self.settings.model,
                "messages": [{"role": "system", "content": system}] * bool(system) + messages,
                "tools": [{"type": "function", "function": tool} for tool in tools] or None,
                "tool_choice": request.tool_choice if tools else None,
                "response_format": self._format(request.schema),
                "temperature": sampling.temperature,
                "top_p": sampling.top_p,
                "seed": sampling.seed,
                limit: sampling.max_tokens,
                "stream_options": {"include_usage": True},
                "extra_body": own | self.settings.options,
            }
        )

    def _format(self, schema: dict[str, Any] | None) -> dict[str, Any] | None:
        if schema is None:
            return None
        if self._server == _LLAMA_CPP_PYTHON:
            return {"type": "json_object", "schema": schema}
        if schema == ANY_OBJECT and self._is_openai:
            return {"type": "json_object"}
        shape = {"name": "reply", "schema": closed(schema) if self._is_openai else schema}
        return {"type": "json_schema", "json_schema": shape | self.kept({"strict": True})}

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            words = self.secrets.redact(reason_in(error.body))
            key = self._key_name or "`api_key_env`"
            raise faults.RefusalError(
                self.destination, error.status_code, words, error.response.headers, key
            ) from None
        except (openai.APIError, json.JSONDecodeError) as error:
            said = self.secrets.redact(reason_in(getattr(error, "body", None)))
            raise faults.of_transport(
                error, self.destination, self.settings.timeout_s, said
            ) from None


def _message(message: PromptMessage) -> dict[str, Any]:
    written: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.answers:
        written["tool_call_id"] = message.answers.id
    if message.tool_calls:
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return written


def _usage(usage: CompletionUsage) -> Usage:
    cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
    return Usage(usage.prompt_tokens or 0, cached or 0, usage.completion_tokens or 0)
