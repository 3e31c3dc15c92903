"""What one agent sees of a chat: its own turns, and what the user told the others."""

import re
from collections.abc import Sequence
from itertools import pairwise

from coterie.runtime.agents.context import first_kept
from coterie.runtime.agents.seam import Exchange
from coterie.runtime.models.seam import PromptMessage
from coterie.storage.messages import Part, Text, ToolCall, ToolResult

Block = tuple[PromptMessage, ...]  # One turn. The context is trimmed a whole block at a time.

_ASIDE_CHARACTERS = 400
_ASIDES_CHARACTERS = 1200
_JUST_NOW = 2
_UNANSWERED_CHARACTERS = 6000  # A longer message may have failed for its size.

_POINTING_WORDS = re.compile(
    r"\b(it|its|that|this|these|those|they|them|their|he|him|his|she|her|there|one|ones|above"
    r"|previous|earlier|last|first|second|third|same|again|instead|also|too|now|more|less|another"
    r"|shorter|longer|simpler|better|your|said|wrote|answer|reply|result|text|list|draft|version"
    r"|code|total|summar\w+|translat\w+|rewrite|rephrase|proofread|shorten|expand|continue)\b",
    re.IGNORECASE,
)
# "I live in Leeds" may fill in an argument later, where "Why do cats purr?" cannot.
_NEWS = re.compile(r"(?i)(?:^|[.,!?] |\n)(?:I|my|we|our|remember)\b")
_SOURCES = re.compile(r"\n\nSources?: .*\Z")
_ENGLISH_WORDS = re.compile(
    r"\b(the|is|are|was|what|who|how|why|when|which|my|of|for|to|about|with|and|you|please)\b",
    re.IGNORECASE,
)


def agent_thread(
    agent: str,
    past: Sequence[Exchange],
    text: str,
    notes: str = "",
    spoken_note: str = "",
    *,
    only_news: bool = False,
) -> list[Block]:
    """The agent's turns, ending with the new message and the `notes` before it.

    `spoken_note` stands before each earlier message that was said aloud. With `only_news`, what
    other agents were merely asked is left out, unless it was just now, as is all but the last of
    the turns that code answered in a row.

    A later call keeps each turn that the model has answered, so the evaluated prompt stays valid.
    """
    blocks: list[Block] = []
    others: list[Exchange] = []
    own = [e for e in past if e.reply and e.reply.agent == agent and e.reply.text]
    # The model has never read a turn that code answered, and a run of them would be a long wait.
    passed = [a for a, b in pairwise(own) if only_news and _by_code(a) and _by_code(b)]
    read = {*map(id, own)} - {*map(id, passed)}
    for exchange in past:
        if (reply := exchange.reply) and id(exchange) in read:
            opening = _noted(
                _opening(others, exchange.text, only_news), spoken_note * exchange.spoken
            )
            blocks.append((*opening, *reply_messages(reply.parts)))
            others = []
        else:
            others.append(exchange)
    return [*blocks, _noted(_opening(others, text, only_news), notes)]


def _by_code(exchange: Exchange) -> bool:
    reply = exchange.reply
    return bool(reply and not reply.usage and any(isinstance(p, ToolCall) for p in reply.parts))


def _noted(opening: Block, notes: str) -> Block:
    return (*opening[:-1], PromptMessage("user", notes + opening[-1].text)) if notes else opening


def reply_messages(parts: Sequence[Part]) -> list[PromptMessage]:
    """A reply as the model wrote it, less its thinking and any call that was cut short."""
    results = {part.call_id: part for part in parts if isinstance(part, ToolResult)}
    messages: list[PromptMessage] = []
    text = ""
    calls: list[ToolCall] = []
    for part in parts:
        if isinstance(part, Text):
            text += part.text
        elif isinstance(part, ToolCall) and part.id in results:
            calls.append(part)
        elif isinstance(part, ToolResult) and calls:
            messages.append(PromptMessage("assistant", text, tuple(calls)))
            messages += [PromptMessage("tool", results[c.id].text, answers=c) for c in calls]
            text, calls = "", []
    return [*messages, PromptMessage("assistant", text)] if text else messages


def _opening(others: list[Exchange], text: str, only_news: bool) -> Block:
    """The user's message, led by what they told other agents since this one last spoke."""
    if not others:
        return (PromptMessage("user", text),)
    last = others[-1]
    points_back = may_point_back(text)
    if only_news:
        recent = others[-_JUST_NOW:] if points_back else []
        others = [e for e in others[: len(others) - len(recent)] if _tells(e.text)] + recent
    # Another agent's reply is slow to read, so it is left out where it is not meant.
    if points_back:
        before = _asides(others[:-1]) + last.text
        if last.reply and last.reply.text:
            reply = PromptMessage("assistant", unsourced(last.reply.text))
            return PromptMessage("user", before), reply, PromptMessage("user", text)
        if len(last.text) <= _UNANSWERED_CHARACTERS:  # As in "try again" after a failure.
            return (PromptMessage("user", f"{before}\n\n{text}"),)
    return (PromptMessage("user", _asides(others) + text),)


def unsourced(reply: str) -> str:
    """A model that reads a line of sources adds it to answers that have none."""
    return _SOURCES.sub("", reply)


def _tells(text: str) -> bool:
    return bool(_NEWS.search(text[:_ASIDE_CHARACTERS])) or not is_english(text)


def _asides(others: list[Exchange]) -> str:
    quotes = [_shortened(exchange.text) for exchange in others]
    recent = quotes[first_kept([len(quote) for quote in quotes], _ASIDES_CHARACTERS) :]
    if not recent:
        return ""
    return "I said earlier (already answered):\n" + "".join(f"> {q}\n" for q in recent) + "\nNow:\n"


def _shortened(text: str) -> str:
    start = " ".join(text[:_ASIDE_CHARACTERS].split())
    return start + "…" if len(text) > _ASIDE_CHARACTERS else start


def may_point_back(text: str) -> bool:
    """False only for an English message that plainly stands on its own."""
    if not text:
        return False
    start = text[:_ASIDE_CHARACTERS]
    return bool(_POINTING_WORDS.search(start)) or not is_english(start)


def is_english(text: str) -> bool:
    return bool(_ENGLISH_WORDS.search(text[:_ASIDE_CHARACTERS]))
