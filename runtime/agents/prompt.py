"""Builds an agent's request so that it fits the model's context."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from coterie.runtime.agents.calling import Plan
from coterie.runtime.agents.context import first_kept
from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.seam import Task
from coterie.runtime.agents.thread import Block, agent_thread, reply_messages
from coterie.runtime.models.seam import PromptMessage, Request, ToolChoice
from coterie.runtime.routing.wording import is_parting
from coterie.storage.messages import Part, ToolCall
from coterie.tools.results import capped
from coterie.tools.seam import ToolSpec

_TEMPLATE_TOKENS = 8  # What a chat template adds around one message, roughly.
_REPLY_SHARE = 4  # A quarter of the context is kept free for the reply.
# A gatherer reads only to choose its next call. All in characters.
_GATHERER_PAST = 2400
_GATHERER_OLD_MESSAGE = 300
_GATHERER_RESULT = 1000
# In the message, not the instructions, so that a chat stays evaluated when it turns to speech.
_SPOKEN_NOTE = "(Answer in one or two short sentences.)\n"
_RELATIVE_DAY = re.compile(
    r"(?i)\b(?:to(?:day|night|morrow)|yesterday|ago|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:this|next|last) (?:week|weekend|month|year)|in \w+ (?:days|weeks|months))\b"
)
_DATED_CHARACTERS = 20_000
_TAKES_DATE = re.compile(r"(?i)\bdates?\b|_date|date_|yyyy|iso.?8601")


async def request_for(
    agent: AgentDefinition, task: Task, plan: Plan, parts: Sequence[Part], choice: ToolChoice
) -> Request:
    """`parts` is the reply so far."""
    aloud = "" if agent.must_call or agent.kind == "grounded" else _SPOKEN_NOTE
    notes = aloud * task.spoken + _notes(task, plan.permitted)
    *earlier, opening = agent_thread(
        agent.name, task.past, task.text, notes, aloud, only_news=agent.must_call
    )
    so_far, standing = reply_messages(parts), task.recalled.standing
    if agent.kind == "grounded":
        # Tools picked for one message change the prompt's start, and all after it is read anew.
        needed = plan.offer.whole or plan.follows_up
        parting = plan.choice == "none" and is_parting(task.text)
        earlier = _briefly(earlier) if needed and not parting else []
        standing = () if parting else standing  # With nothing else to copy, a model quotes.
        so_far = [_cut(message, _GATHERER_RESULT) for message in so_far]
    # With no turn of its own to imitate, a model that may not call spells a call out as text.
    tools = () if choice == "none" and not earlier and not parts else plan.offer.tools
    blocks = [*earlier, (*opening, *so_far)]
    kept = await _blocks_that_fit(task, _system(agent, task, standing), tools, blocks)
    system = _system(agent, task, _not_yet_told(standing, task, kept))
    allowed = plan.permitted if parts else plan.first
    return Request(
        messages=(*system, *(message for block in kept for message in block)),
        tools=tools,
        tool_choice=choice,
        callable=allowed if allowed and allowed != tools else None,
        priority=task.priority,
        chat_id=task.chat_id,
        trimmed=len(kept) < len(blocks),
    )


def _not_yet_told(facts: Sequence[str], task: Task, blocks: Sequence[Block]) -> list[str]:
    """Adding a fact from this chat to the prompt's start would have all of it read again."""
    if not facts:
        return []
    parts = (part for e in task.past if e.reply for part in e.reply.parts)
    given = [value for p in parts if isinstance(p, ToolCall) for value in p.arguments.values()]
    said = [message.text for block in blocks for message in block if message.role == "user"]
    return [fact for fact in facts if not (fact in given and any(fact in text for text in said))]


def _system(agent: AgentDefinition, task: Task, standing: Sequence[str]) -> Block:
    """Only the first message counts as fixed, and is kept on disk beyond the chat."""
    instructions = PromptMessage("system", agent.instructions)
    facts = f"The user told you before:\n{_quoted(standing)}" if standing else ""
    more = [PromptMessage("system", text) for text in (task.steering.instructions, facts) if text]
    return (instructions, *more) if agent.instructions or more else ()


def _notes(task: Task, tools: Sequence[ToolSpec]) -> str:
    notes = ""
    if facts := task.recalled.relevant:
        notes += f"I told you before:\n{_quoted(facts)}\n\n"
    # The built-in tools read "tomorrow" themselves.
    if _RELATIVE_DAY.search(task.text, 0, _DATED_CHARACTERS) and any(
        tool.origin and _TAKES_DATE.search(json.dumps(tool.parameters)) for tool in tools
    ):
        notes += f"(Today is {date.today():%A, %Y-%m-%d}.)\n"
    return notes


def _quoted(facts: Sequence[str]) -> str:
    return "\n".join(f"> {fact}" for fact in facts)


def _briefly(blocks: Sequence[Block]) -> list[Block]:
    short = [tuple(_cut(message, _GATHERER_OLD_MESSAGE) for message in block) for block in blocks]
    sizes = [sum(len(_content(message)) for message in block) for block in short]
    return short[first_kept(sizes, _GATHERER_PAST) :]


def _cut(message: PromptMessage, limit: int) -> PromptMessage:
    return message if message.role == "user" else replace(message, text=capped(message.text, limit))


async def _blocks_that_fit(
    task: Task, system: Block, tools: Sequence[ToolSpec], blocks: Sequence[Block]
) -> Sequence[Block]:
    described = "".join(t.name + t.description + json.dumps(t.parameters) for t in tools)
    texts = [described, *("\n".join(map(_content, block)) for block in (system, *blocks))]
    measured = await task.model.count_tokens(texts, task.priority)
    fixed_tokens, counts = sum(measured.counts[:2]), measured.counts[2:]
    sizes = [n + _TEMPLATE_TOKENS * len(block) for n, block in zip(counts, blocks, strict=True)]
    budget = measured.context_length - measured.context_length // _REPLY_SHARE - fixed_tokens
    return blocks[first_kept(sizes, budget) :]


def _content(message: PromptMessage) -> str:
    calls = (call.name + json.dumps(call.arguments) for call in message.tool_calls)
    return message.text + "".join(calls)
