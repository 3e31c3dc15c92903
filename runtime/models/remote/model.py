"""A model on another machine, whichever API it speaks."""

import asyncio
import json
import math
import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext
from dataclasses import replace
from typing import Any

from coterie.runtime.models.remote import rewording
from coterie.runtime.models.remote.faults import Patience, RefusalError, broke_off
from coterie.runtime.models.remote.provider import CallFragment, Provider, Traits
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import (
    ContextOverflowError,
    Finished,
    ModelEvent,
    OffSchemaError,
    Priority,
    Request,
    TokenCounts,
    Working,
)
from coterie.runtime.tracing.genai import model_call
from coterie.storage.extensions import PROVIDERS
from coterie.storage.messages import Text, Thinking, ToolCall, Usage, new_id
from coterie.tools.outbound import leaving
from coterie.tools.threads import in_thread

_BYTES_A_TOKEN = 3  # Fewer than any tokenizer gives for English or code, so that prompts fit.
_ROOM_TO_THINK = 8192
_LONGEST_REPLY = 2_000_000  # In characters. A server can ignore the limit, or be sent none.
_OVERFLOW = re.compile(
    r"(?i)context.(?:length|window|size)|(?:prompt|input) is too long|too many input"
)
_NO_TOOLS = re.compile(
    r"(?i)support tool(?:s| use| call)|enable-auto-tool-choice|tools param requires"
)
_NO_FORCING = re.compile(r"(?i)tool.?choice|forced tool")


class RemoteModel:
    """Nothing is sent before a reply or a count is asked for."""

    def __init__(self, name: str, settings: RemoteSettings) -> None:
        self.name, self.destination = name, settings.destination
        self.settings = replace(settings, model=settings.model or name)
        self.provider_name = settings.provider
        self.fingerprint = f"{self.destination}/{self.settings.model}"
        self._provider: Provider | None = None
        self._traits: Traits | None = None
        self._opening, self._only_request = asyncio.Lock(), asyncio.Lock()
        self._takes_tools, self._can_be_forced = settings.native_tools, True
        self._room_to_think = 0

    async def load(self) -> None:
        """Import the SDK and find the key."""
        await self._loaded()

    async def stream(self, request: Request) -> AsyncGenerator[ModelEvent]:
        await leaving(self.destination)
        request = replace(request, tools=request.callable or request.tools, callable=None)
        failures, begun = 0, False
        while True:
            provider, traits = await self._opened()
            terms = self._terms(provider)
            try:
                async with aclosing(self._reply(provider, traits, request)) as events:
                    async for event in events:
                        if not begun and self._make_room_after(event, terms):
                            break
                        begun |= isinstance(event, Text | ToolCall)
                        yield event
                    else:
                        return
            except RefusalError as error:
                if begun:
                    raise
                if not _is_about_the_request(error):
                    wait_s = await self._wait_after(error, failures := failures + 1)
                    yield Working(f"{self.destination} is busy; trying again in {wait_s:.0f} s")
                    await asyncio.sleep(wait_s)
                elif self._terms(provider) == terms:  # Or another request has given way already.
                    self._give_way(provider, traits, request, error)

    async def prepare(self, request: Request, *, unfinished: bool = False) -> None:
        """A draft stays on this machine."""

    async def score(self, request: Request, labels: Sequence[str]) -> list[float]:
        """Few APIs give probabilities, so the model names one label."""
        choice = {"type": "string", "enum": [*labels]}
        schema = {"type": "object", "properties": {"name": choice}, "required": ["name"]}
        sampling = replace(request.sampling, temperature=0)
        asked = replace(request.following(schema), sampling=sampling)
        reply = "".join([e.text async for e in model_call(self, asked) if isinstance(e, Text)])
        chosen = _conforming(reply, schema, self.destination)["name"]
        return [0.0 if label == chosen else -math.inf for label in labels]

    async def count_tokens(self, texts: Sequence[str], priority: Priority) -> TokenCounts:
        """Estimates: the texts are not sent."""
        _, traits = await self._opened()
        counts = tuple(map(_estimate, texts))
        return TokenCounts(counts, traits.context_length, traits.native_tools)

    async def aclose(self) -> None:
        provider, self._provider, self._traits = self._provider, None, None
        if provider:
            await provider.aclose()

    async def _loaded(self) -> Provider:
        async with self._opening:
            self._provider = self._provider or await in_thread(
                lambda: PROVIDERS.make(self.settings.provider, self.settings)
            )
            assert self._provider
            return self._provider

    async def _opened(self) -> tuple[Provider, Traits]:
        provider = await self._loaded()
        async with self._opening:
            if (found := self._traits) is None or found.provisional:
                found = self._traits = await provider.traits()
        tools = found.native_tools if self._takes_tools is None else self._takes_tools
        length = self.settings.context_length or found.context_length
        return provider, replace(found, context_length=length, native_tools=tools)

    async def _reply(
        self, provider: Provider, traits: Traits, request: Request
    ) -> AsyncGenerator[ModelEvent]:
        if not traits.native_tools and request.tools and request.tool_choice != "none":
            asking = rewording.asking_for_calls(request)
            events = [event async for event in self._exchange(provider, traits, asking)]
            text = "".join(event.text for event in events if isinstance(event, Text))
            if not text and isinstance(end := events[-1], Finished) and end.reason == "length":
                yield end  # It spent its limit on thinking, and `stream` allows more.
                return
            if calls := _conforming(text, asking.schema or {}, self.destination)["calls"]:
                for call in calls:
                    yield ToolCall(call["name"], call["arguments"])
                yield events[-1]
                return
        if not (traits.native_tools and provider.history_fits(request)):
            request = rewording.without_tools(request)
        text, called = "", False
        async with aclosing(self._exchange(provider, traits, request)) as reply:
            async for event in reply:
                called |= isinstance(event, ToolCall)
                if isinstance(event, Text) and request.schema is not None:
                    text += event.text
                elif isinstance(event, Finished) and event.reason == "stop" and text and not called:
                    _conforming(text, request.schema or {}, self.destination)
                yield event

    async def _exchange(
        self, provider: Provider, traits: Traits, request: Request
    ) -> AsyncGenerator[ModelEvent]:
        names = rewording.wire_names(request)
        own_names = {safe: name for name, safe in names.items()}
        ids = {"", *(call.id for message in request.messages for call in message.tool_calls)}
        opening, held, first_at, pieces, size = request.opening, "", 0.0, 0, 0
        async with (
            self._only_request if traits.one_at_a_time else nullcontext(),
            aclosing(provider.stream(self._worded(request, traits, names))) as events,
        ):
            async for event in events:
                pieces, first_at = pieces + 1, first_at or time.perf_counter()
                size += len(event.text) if isinstance(event, Text | Thinking | CallFragment) else 0
                if size > _LONGEST_REPLY:
                    raise broke_off(self.destination, f"it passed {_LONGEST_REPLY:,} characters")
                if isinstance(event, CallFragment):
                    continue
                if isinstance(event, Text) and opening:
                    held += event.text
                    if opening.startswith(held):
                        continue
                    event, opening = Text(held.removeprefix(opening)), ""
                elif isinstance(event, ToolCall):
                    # Some servers number the calls of every reply from 0.
                    ids.add(call_id := new_id() if event.id in ids else event.id)
                    event = ToolCall(
                        own_names.get(event.name, event.name), event.arguments, call_id
                    )
                elif isinstance(event, Finished):
                    usage = event.usage if event.usage.output_tokens else Usage(0, 0, pieces - 1)
                    seconds = time.perf_counter() - first_at if pieces > 2 else 0.0
                    yield Finished(event.reason, replace(usage, decode_seconds=seconds))
                    return
                if event not in (Text(""), Thinking("")):
                    yield event
        raise broke_off(self.destination)

    def _worded(self, request: Request, traits: Traits, names: dict[str, str]) -> Request:
        if request.opening:
            request = rewording.opened(request, continues=traits.continues)
        if request.tool_choice == "required" and not self._can_be_forced:
            request = replace(request.instructed("Begin by using a tool."), tool_choice="auto")
        # vLLM refuses a limit that would not fit beside the prompt.
        room = traits.context_length - sum(_estimate(m.text) for m in request.messages)
        wanted = request.sampling.max_tokens + self._room_to_think
        most = min(wanted, max(room, traits.context_length // 4))
        request = replace(request, sampling=replace(request.sampling, max_tokens=most))
        return rewording.renamed(rewording.encodable(request), names)

    def _terms(self, provider: Provider) -> tuple[int, object]:
        """What has been learned about the requests that this model takes."""
        return self._room_to_think, (self._takes_tools, self._can_be_forced, {*provider.left_out})

    def _make_room_after(self, event: ModelEvent, terms: tuple[int, object]) -> bool:
        """A model that always thinks can spend a short reply's whole limit on that."""
        if starved := isinstance(event, Finished) and event.reason == "length" and not terms[0]:
            self._room_to_think = _ROOM_TO_THINK
        return starved

    async def _wait_after(self, error: RefusalError, failures: int) -> float:
        if error.status in (401, 403):
            await self.aclose()  # So that a new key is read next time.
        return Patience().wait_after(error, failures)

    def _give_way(
        self, provider: Provider, traits: Traits, request: Request, error: RefusalError
    ) -> None:
        """Do without what the refusal names. Each branch can be taken only once."""
        words = error.words
        named = provider.named_in(words) - provider.left_out
        if _OVERFLOW.search(words):
            raise ContextOverflowError(
                f"The message is too long for {self.name}; send a shorter part."
            ) from error
        if request.tools and traits.native_tools and _NO_TOOLS.search(words):
            self._takes_tools = False
        elif (
            request.tool_choice == "required" and self._can_be_forced and _NO_FORCING.search(words)
        ):
            self._can_be_forced = False
        elif named:
            provider.left_out |= named
        else:
            raise error


def _estimate(text: str) -> int:
    return math.ceil(len(text.encode(errors="replace")) / _BYTES_A_TOKEN)


def _is_about_the_request(error: RefusalError) -> bool:
    """llama.cpp's servers give 500 for some requests that can never work."""
    return error.status in (400, 413, 422) or (
        error.status == 500 and bool(_NO_TOOLS.search(error.words) or _OVERFLOW.search(error.words))
    )


def _conforming(text: str, schema: dict[str, Any], destination: str) -> Any:
    """A server can ignore a schema without saying so."""
    from jsonschema import Draft202012Validator, ValidationError
    from referencing import Registry

    try:
        value = json.loads(text)
        Draft202012Validator(schema, registry=Registry()).validate(value)
    except ValueError, ValidationError, RecursionError:
        raise OffSchemaError(
            f"The reply from {destination} does not follow the schema that it was given. "
            "Try again, or use a server that enforces `response_format`."
        ) from None
    return value
