"""Turns a request into the text of a prompt, by one template."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from coterie.runtime.models.chat_format import tool_prompt
from coterie.runtime.models.chat_format.calls import json_calls
from coterie.runtime.models.chat_format.calls.syntax import CallSyntax
from coterie.runtime.models.chat_format.special_tokens import CUT, SpecialTokens
from coterie.runtime.models.chat_format.template import Template, Turn, UnusableTemplateError
from coterie.runtime.models.chat_format.thinking import THINK_TAGS, ThinkingSyntax
from coterie.runtime.models.chat_format.traits import probe
from coterie.runtime.models.chat_format.turns import (
    alternating,
    call_turn,
    one_call_a_turn,
    result_turn,
    tool_entry,
    turn,
)
from coterie.runtime.models.seam import PromptMessage, Request
from coterie.tools.seam import ToolSpec


@dataclass(frozen=True, slots=True)
class Prompt:
    """A prompt, and what it leads the model to write."""

    text: str
    calls: CallSyntax
    thinking: ThinkingSyntax
    may_think: bool

    @property
    def opens_thinking(self) -> bool:
        return self.may_think and self.text.rstrip().endswith(self.thinking.opener)


class PromptWriter:
    def __init__(self, template: Template, tokens: SpecialTokens) -> None:
        self.traits = probe(template)
        self._template = template
        self._tokens = tokens
        # A model with a token for the tag knows one call to a tag; SmolLM2 knows a list.
        tagged = "<tool_call>" in tokens.ids
        self._prompted = json_calls.TAGGED if tagged else json_calls.TAGGED_LIST

    def write(self, request: Request, *, unfinished: bool) -> Prompt:
        request = self._defused(request, unfinished)
        if self.traits.calls:
            try:
                return self._write(request, self.traits.calls, unfinished)
            except UnusableTemplateError:
                pass  # Some templates fail on certain schemas. The tools can still be described.
        return self._write(request, None, unfinished)

    def _defused(self, request: Request, unfinished: bool) -> Request:
        defuse = self._tokens.defuse
        messages = [
            PromptMessage(
                m.role,
                defuse(m.text),
                tuple(
                    replace(c, name=defuse(c.name), arguments=defuse(c.arguments))
                    for c in m.tool_calls
                ),
                m.answers and replace(m.answers, name=defuse(m.answers.name)),
            )
            for m in request.messages
        ]
        if unfinished:
            last = messages.pop() if messages else PromptMessage("user", "")
            messages.append(replace(last, text=last.text + CUT, tool_calls=()))
        tools = (ToolSpec(*defuse([t.name, t.description, t.parameters])) for t in request.tools)
        return replace(request, messages=tuple(messages), tools=tuple(tools))

    def _write(self, request: Request, native: CallSyntax | None, unfinished: bool) -> Prompt:
        traits, thinking = self.traits, request.sampling.thinking
        turns = [self._turn(message, native) for message in request.messages]
        after_system = int(bool(turns) and turns[0]["role"] == "system")
        additions = [turn("system", text) for text in self._instructions(request, native)]
        turns[after_system:after_system] = additions
        if native is json_calls.LLAMA_3:
            turns = one_call_a_turn(turns)
        text = self._template.render(
            alternating(turns, system_role=traits.system_role),
            [tool_entry(tool) for tool in request.tools] if native else [],
            thinking=thinking,
        )
        if traits.no_thinking and not thinking:
            text = self._keep_empty_thinking(text)
        if unfinished:
            text, cut, _ = text.partition(CUT)
            if not cut:
                raise UnusableTemplateError("it leaves the last message out")
        syntax = traits.thinking or THINK_TAGS
        opened = traits.thinking is not None and text.rstrip().endswith(syntax.opener)
        may_think = opened or (thinking and traits.thinking is not None)
        if request.opening and not unfinished:
            text += f"\n{syntax.closer}\n\n" * opened + self._tokens.defuse(request.opening)
            may_think = False
        return Prompt(text, native or self._prompted, syntax, may_think)

    def _instructions(self, request: Request, native: CallSyntax | None) -> Iterator[str]:
        if request.tools and native is None:
            yield tool_prompt.describe_tools(request.tools, self._prompted)
        if request.tools and native is json_calls.GRANITE_3:
            yield tool_prompt.how_to_call(json_calls.GRANITE_3)
        if request.sampling.thinking and self.traits.thinking and self.traits.thinking.instruction:
            yield self.traits.thinking.instruction

    def _turn(self, message: PromptMessage, native: CallSyntax | None) -> Turn:
        if message.role == "tool":
            if native and message.answers:
                return result_turn(message.text, message.answers)
            return turn("user", tool_prompt.describe_result(message.text))
        if not message.tool_calls:
            return turn(message.role, message.text)
        if native is None or native is json_calls.GRANITE_3:
            syntax = json_calls.GRANITE_3 if native else self._prompted
            return turn("assistant", message.text + syntax.write(message.tool_calls))
        # Gemma 4 would put the text after the results, and end the turn there.
        text = message.text.rstrip() if self.traits.text_before_calls else ""
        return call_turn(text, message.tool_calls)

    def _keep_empty_thinking(self, text: str) -> str:
        """Give earlier replies the empty block that they were written after.

        Qwen 3 and Gemma 4 drop it, so each reply would be evaluated again on the next turn.
        """
        header, block = self.traits.reply_header, self.traits.no_thinking
        bare_header = f"{re.escape(header)}(?!{re.escape(block)})"
        return re.sub(bare_header, lambda _: header + block, text)
