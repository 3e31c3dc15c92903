"""A completion's events, from an agent or from the bare model."""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from typing import Literal

from coterie.app.servers.wire import ApiError, Completion
from coterie.app.wiring import Coterie
from coterie.runtime.agents.loop import TOO_LONG
from coterie.runtime.agents.seam import Exchange, Steering
from coterie.runtime.events import Done, Routed
from coterie.runtime.models.seam import Finished, PromptMessage
from coterie.runtime.orchestrator import UNSTORED
from coterie.runtime.tracing.genai import model_call
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Message, Text, Thinking, ToolCall, Usage

AUTO, RAW = "auto", "raw"
_REPLIES_KEPT = 1000
Piece = Routed | Text | Thinking | ToolCall | Finished


class Answers:
    def __init__(self, app: Coterie) -> None:
        self._app = app
        # A client sends back only a reply's text. Its author and its tool results are here.
        self._replies: dict[bytes, Message] = {}

    def models(self) -> list[str]:
        """Blocks."""
        agents = (agent.name for agent in self._app.agents.roster().definitions)
        return [*dict.fromkeys([AUTO, *agents, RAW])]

    def to(self, completion: Completion) -> AsyncGenerator[Piece]:
        pieces = self._raw(completion) if completion.model == RAW else self._agent(completion)
        return until_stop(pieces, completion.stops) if completion.stops else pieces

    async def _raw(self, completion: Completion) -> AsyncGenerator[Piece]:
        request = completion.request(self._app.settings.sampling)
        model = await asyncio.to_thread(self._app.model)

        async def reply() -> AsyncGenerator[Piece]:
            calls = 0
            async with aclosing(model_call(model, request)) as events:
                async for event in events:
                    calls += isinstance(event, ToolCall)
                    extra = calls > 1 and completion.parallel_tool_calls is False
                    if isinstance(event, Piece) and not (extra and isinstance(event, ToolCall)):
                        yield event

        span = self._app.traces.begin("turn", RAW, UNSTORED)
        async with aclosing(span.around(reply())) as pieces:
            async for piece in pieces:
                yield piece

    async def _agent(self, completion: Completion) -> AsyncGenerator[Piece]:
        agent = await asyncio.to_thread(self._agent_for, completion)
        messages = completion.prompt()
        instructions = "\n\n".join(m.text for m in messages if m.role == "system")
        past, asked, key = self._exchanges([m for m in messages if m.role != "system"])
        sampling = completion.sampling(self._app.settings.sampling)
        steering = Steering(instructions, sampling, completion.reply_schema())
        try:
            turn = self._app.orchestrator.consult(asked, past=past, agent=agent, steering=steering)
        except CoterieError as error:
            raise ApiError(400, str(error)) from None
        said, gap = "", ""
        reason: Literal["stop", "length"] = "stop"
        try:
            async for event in turn:
                if isinstance(event, Text):
                    said += (text := gap + event.text)
                    yield Text(text)
                    gap = ""
                elif isinstance(event, Routed | Thinking):
                    yield event
                elif isinstance(event, ToolCall) and said:
                    gap = "\n\n"
                elif isinstance(event, Done):
                    self._keep(_extended(key, said), event.reply)
                    yield Finished(reason, event.reply.usage or Usage())
                elif event == TOO_LONG:
                    reason = "length"
            if turn.error:
                raise turn.error
        finally:
            turn.cancel()

    def _agent_for(self, completion: Completion) -> str | None:
        file = (
            None if completion.model == AUTO else self._app.agents.roster().find(completion.model)
        )
        if not file and completion.model != AUTO:
            problem = f"There is no model {completion.model!r}; use {', '.join(self.models())}."
            raise ApiError(404, problem, "model_not_found")
        if completion.tools and completion.tool_choice != "none":
            raise ApiError(400, f"Agents use their own tools. To bring yours, use the model {RAW}.")
        return file.definition.name if file else None

    def _exchanges(self, messages: Sequence[PromptMessage]) -> tuple[list[Exchange], str, bytes]:
        """The answered ones, the open question, and a key that stands for all of it."""
        if messages[-1].role != "user":
            raise ApiError(400, "The last message to an agent must be the user's.")
        past: list[Exchange] = []
        waiting: list[str] = []
        key = b""
        for message in (m for m in messages if m.role != "tool" and m.text.strip()):
            key = _extended(key, message.text)
            if message.role == "user":
                waiting.append(message.text.strip())
            else:
                given = Message("", None, "assistant", (Text(message.text),))
                past.append(
                    Exchange("\n\n".join(waiting) or "Hello", self._replies.get(key, given))
                )
                waiting = []
        return past, "\n\n".join(waiting), key

    def _keep(self, key: bytes, reply: Message) -> None:
        self._replies[key] = reply
        if len(self._replies) > _REPLIES_KEPT:
            del self._replies[next(iter(self._replies))]


async def until_stop(pieces: AsyncGenerator[Piece], stops: Sequence[str]) -> AsyncGenerator[Piece]:
    """Ends before the first of these texts. What may be the start of one is held back."""
    held, count = "", 0
    async with aclosing(pieces):
        async for piece in pieces:
            if not isinstance(piece, Text):
                if held and isinstance(piece, Finished):
                    yield Text(held)
                yield piece
                continue
            held, count = held + piece.text, count + 1
            if found := [(held.find(s) + len(s), held.find(s)) for s in stops if s in held]:
                yield Text(held[: min(found)[1]])
                yield Finished("stop", Usage(output_tokens=count))
                return
            starts = (n for n in range(len(held)) if any(s.startswith(held[n:]) for s in stops))
            if safe := next(starts, len(held)):
                yield Text(held[:safe])
                held = held[safe:]


def _extended(key: bytes, text: str) -> bytes:
    return hashlib.sha256(key + text.strip().encode(errors="replace")).digest()
