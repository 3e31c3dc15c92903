"""Splits a streamed reply into text, thinking and tool calls."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from coterie.runtime.models.chat_format.calls.json_calls import read_json_calls
from coterie.runtime.models.chat_format.calls.syntax import CallSyntax
from coterie.runtime.models.chat_format.thinking import ThinkingSyntax
from coterie.storage.messages import Text, Thinking, ToolCall
from coterie.tools.seam import ToolSpec

ReplyPart = Text | Thinking | ToolCall

# Llama 3 writes its calls with no marker, and other small models sometimes forget theirs.
_BARE_CALLS = ('{"name"', '[{"name"')


class ReplyParser:
    """Gives the same parts however the reply is split.

    Thinking counts only at the start of a reply. Calls end one, so they are read at the finish.
    """

    def __init__(
        self,
        calls: CallSyntax,
        tools: Sequence[ToolSpec],
        thinking: ThinkingSyntax,
        *,
        in_thinking: bool,
        in_text: bool = False,
    ) -> None:
        self._calls = calls
        self._tools = {tool.name: tool for tool in tools}
        self._thinking = thinking
        self._openers = calls.openers if tools else ()
        self._bare_calls = _BARE_CALLS if tools else ()
        self._state: Literal["start", "thinking", "text", "calls"]
        self._state = "thinking" if in_thinking else "text" if in_text else "start"
        self._pending = ""
        self._thoughts: list[str] = []
        self._answered = False

    def feed(self, text: str) -> list[ReplyPart]:
        self._pending += text
        parts: list[ReplyPart] = []
        while self._step(parts):
            pass
        return parts

    def finish(self) -> list[ReplyPart]:
        rest, self._pending = self._pending, ""
        parts: list[ReplyPart] = []
        if self._state == "calls":
            parts = self._read_calls(rest)
        else:
            self._emit(rest, parts)
        if self._answered or self._state == "calls" or not self._thoughts:
            return parts
        # The model never left its thinking, so that is where its call or its answer is.
        thoughts = "".join(self._thoughts).strip()
        calls = [part for part in self._read_calls(thoughts) if isinstance(part, ToolCall)]
        return [*parts, *calls] if calls else [*parts, Text(thoughts)]

    def _step(self, parts: list[ReplyPart]) -> bool:
        """Consume what the current state can. True when a marker was passed."""
        if self._state == "start":
            return self._start()
        if self._state == "calls":
            return False
        tags = self._thinking.answer_tags
        markers = (self._thinking.closer,) if self._state == "thinking" else (*self._openers, *tags)
        found = _search(markers, self._pending)
        end = found.start() if found else _start_of_partial(markers, self._pending)
        self._emit(self._pending[:end], parts)
        self._pending = self._pending[end:]
        if not found:
            return False
        if found[0] in self._openers:
            self._state = "calls"
            return False
        self._pending = self._pending.removeprefix(found[0])
        if self._state == "thinking":
            self._state = "start"
        return True

    def _start(self) -> bool:
        self._pending = pending = self._pending.lstrip()
        thinking = self._thinking
        skipped = (thinking.opener, thinking.closer, *thinking.answer_tags)
        if marker := next((marker for marker in skipped if pending.startswith(marker)), None):
            self._pending = pending.removeprefix(marker)
            self._state = "thinking" if marker == thinking.opener else "start"
        elif pending.startswith(self._bare_calls):
            self._state = "calls"
        elif any(marker.startswith(pending) for marker in (*skipped, *self._bare_calls)):
            return False
        else:
            self._state = "text"
        return True

    def _emit(self, text: str, parts: list[ReplyPart]) -> None:
        if self._state != "thinking":
            self._answered |= bool(text)
            parts.extend([Text(text)] if text else [])
        elif text := text if self._thoughts else text.lstrip():
            self._thoughts.append(text)
            parts.append(Thinking(text))

    def _read_calls(self, text: str) -> list[ReplyPart]:
        """The calls in the text. What is not a well-formed call stays text, for the user to see."""
        parts: list[ReplyPart] = []
        done = position = 0
        while found := _search((*self._openers, *self._bare_calls), text, position):
            position = found.end()
            bare = found[0] in self._bare_calls
            if bare and text[done : found.start()].strip():
                continue
            try:
                if bare:
                    calls, end = read_json_calls(text, found.start())
                else:
                    calls, end = self._calls.read(text, found.start(), self._tools)
            except ValueError, RecursionError:
                continue
            if not bare or all(call.name in self._tools for call in calls):
                parts += [Text(text[done : found.start()]), *calls]
                done = position = end
        parts.append(Text(text[done:]))
        return [part for part in parts if not isinstance(part, Text) or part.text.strip()]


def _search(markers: Iterable[str], text: str, start: int = 0) -> re.Match[str] | None:
    return re.compile("|".join(map(re.escape, markers)) or "(?!)").search(text, start)


def _start_of_partial(markers: Sequence[str], text: str) -> int:
    """Where the text's ending could still grow into a marker; its length when nowhere."""
    earliest = max(0, len(text) - max(map(len, markers), default=0))
    starts = range(earliest, len(text))
    return next((n for n in starts if any(m.startswith(text[n:]) for m in markers)), len(text))
