"""Puts a request in terms that an API takes."""

import json
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from coterie.runtime.models.chat_format.tool_prompt import describe_result, describe_tool
from coterie.runtime.models.seam import PromptMessage, Request
from coterie.storage.messages import ToolCall
from coterie.tools.seam import ToolSpec

ANY_OBJECT = {"type": "object"}  # Hosted APIs would enforce it as an object with no properties.
_BOUNDS = re.compile(r"(?:min|max)(?:imum|Length|Items)|exclusiveM\w+|multipleOf|default")
_LONGEST_NAME = 64
_HOW_TO_CALL = (
    'Choose the tools for the last message. Reply only with {"calls": [{"name": ..., '
    '"arguments": {...}}]}, with one call for each thing that is asked. Take the arguments from '
    "the user's words."
)
_OR_NONE = ' If no tool does what is asked, reply {"calls": []}.'
_MOST_CALLS = 4


def wire_names(request: Request) -> dict[str, str]:
    """The APIs take only [A-Za-z0-9_-]{1,64}, and an MCP tool is called SERVER.TOOL."""
    calls = (call for message in request.messages for call in message.tool_calls)
    own = dict.fromkeys([*(tool.name for tool in request.tools), *(call.name for call in calls)])
    names: dict[str, str] = {}
    for name in own:
        safe = re.sub(r"[^A-Za-z0-9_-]", "__", name)
        if len(safe) > _LONGEST_NAME or (safe != name and safe in (*own, *names.values())):
            safe = f"{safe[: _LONGEST_NAME - 9]}_{zlib.crc32(ascii(name).encode()):08x}"
        names[name] = safe
    return names


def renamed(request: Request, names: dict[str, str]) -> Request:
    def calls(message: PromptMessage) -> tuple[ToolCall, ...]:
        return tuple(replace(call, name=names[call.name]) for call in message.tool_calls)

    return replace(
        request,
        messages=tuple(replace(message, tool_calls=calls(message)) for message in request.messages),
        tools=tuple(replace(tool, name=names[tool.name]) for tool in request.tools),
    )


def encodable(request: Request) -> Request:
    """A file's name or a command line can bring in half a character, which UTF-8 lacks."""
    messages = (replace(m, text=m.text.encode(errors="replace").decode()) for m in request.messages)
    return replace(request, messages=tuple(messages))


def without_tools(request: Request) -> Request:
    """Earlier calls and their results stay, as text."""
    messages: list[PromptMessage] = []
    for message in request.messages:
        if call := message.answers:
            made = f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"
            message = PromptMessage("user", f"You called {made}. {describe_result(message.text)}")
        if message.tool_calls and not message.text:
            continue
        if messages and messages[-1].role == message.role:
            message = replace(message, text=f"{messages.pop().text}\n\n{message.text}")
        messages.append(replace(message, tool_calls=()))
    return replace(request, messages=tuple(messages), tools=(), tool_choice="none")


def asking_for_calls(request: Request) -> Request:
    """For a server with no place for tools: they are described, and a schema holds the calls."""
    required = request.tool_choice == "required"
    listing = "\n".join(map(describe_tool, request.tools))
    plain = without_tools(request)
    return replace(
        plain.instructed(f"{_HOW_TO_CALL}{'' if required else _OR_NONE}\n\nTools:\n{listing}"),
        schema=_calls_schema(request.tools, required),
        sampling=replace(request.sampling, temperature=0),
        opening="",
    )


def opened(request: Request, *, continues: bool) -> Request:
    """Hosted models refuse a reply that has been begun for them, so they are asked to begin so."""
    *earlier, last = request.messages
    if continues:
        ending = [last, PromptMessage("assistant", request.opening)]
    else:
        wish = f"\n\nBegin your reply with exactly this:\n{request.opening}"
        ending = [replace(last, text=last.text + wish)]
    return replace(request, messages=(*earlier, *ending), opening="")


def system_text(messages: Iterable[PromptMessage]) -> str:
    return "\n\n".join(m.text for m in messages if m.role == "system" and m.text.strip())


def closed(schema: Any) -> Any:
    """Hosted APIs enforce a schema only if each object names and needs all its properties.

    Some refuse bounds, which are left to the check of the reply.
    """
    if isinstance(schema, list):
        return [*map(closed, schema)]
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(schema[key]) for key in ("items", "anyOf", "allOf") if key in schema}
    for key in ("properties", "$defs"):
        if key in schema:
            inner[key] = {name: closed(part) for name, part in schema[key].items()}
    if "properties" in schema:
        inner |= {"required": [*schema["properties"]], "additionalProperties": False}
    return {key: part for key, part in schema.items() if not _BOUNDS.fullmatch(key)} | inner


def _calls_schema(tools: Sequence[ToolSpec], required: bool) -> dict[str, Any]:
    def call(tool: ToolSpec) -> dict[str, Any]:
        properties = {"name": {"const": tool.name}, "arguments": tool.parameters}
        return {"type": "object", "properties": properties, "required": [*properties]}

    items = {"anyOf": [*map(call, tools)]}
    calls = {"type": "array", "items": items, "minItems": int(required), "maxItems": _MOST_CALLS}
    shared = {k: part for tool in tools for k, part in tool.parameters.get("$defs", {}).items()}
    root = {"type": "object", "properties": {"calls": calls}, "required": ["calls"]}
    return root | ({"$defs": shared} if shared else {})
