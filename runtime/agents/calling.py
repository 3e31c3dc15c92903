"""What code decides about a turn's tool calls before the model is asked.

Left to itself, a small model answers "thanks" with a call, guesses at sums, makes up numbers and
years, and switches a light on when asked whether it is on.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.offer import Offer, is_short, offer
from coterie.runtime.agents.questions import changes_things, only_asks
from coterie.runtime.agents.seam import Exchange, Kit, Task
from coterie.runtime.agents.sequel import bearing_on
from coterie.runtime.agents.thread import is_english, may_point_back, unsourced
from coterie.runtime.models.seam import ToolChoice
from coterie.runtime.routing.wording import awaits_answer, gist, is_remark
from coterie.storage.documents.words import content_words
from coterie.storage.messages import ToolCall, ToolResult
from coterie.tools.seam import ToolSpec, acting_for
from coterie.tools.toolbox import CONNECTED

if TYPE_CHECKING:
    from coterie.runtime.agents.vetting import Vetting

MAX_TOOL_ROUNDS = 6
_NARROWED_CHARACTERS = 300
_COMPLETED_CHARACTERS = 100
_LIKE_AN_EXAMPLE = 0.45
_OWN_SUBJECT_WORDS = 3
_PART_OF_THAT = re.compile(r"(?i)\W*(?:and )?how (?:much|many) of (?:that|this|it|those|them)\b")
_SEQUEL = re.compile(
    r"(?i)\W*(?:and|what about|how about)\b|.*\b(?:it|its|they|them|he|she|his|her)\b"
)


@dataclass(frozen=True, slots=True)
class Plan:
    offer: Offer = field(default_factory=Offer)  # What the prompt describes.
    choice: ToolChoice = "auto"  # For the model's first reply.
    permitted: tuple[ToolSpec, ...] = ()  # What the model may call in this turn.
    first: tuple[ToolSpec, ...] = ()  # The same or stricter, for its first reply.
    recognized: tuple[ToolCall, ...] = ()  # Made without asking the model.
    follows_up: bool = False  # The message may lean on the turn before it.
    words: str = ""  # The user's words in which the calls were recognized.
    vetting: Vetting | None = None  # For a model that was not trained on tools.
    trained: bool = False  # The model was, and can be left to judge when it has enough.
    rounds: int = MAX_TOOL_ROUNDS
    # Where tools work on files: their state. Calls then run in order, and may be made again.
    state: Callable[[], str] | None = None


def plan_calls(agent: AgentDefinition, task: Task, kit: Kit) -> Plan:
    """Blocks."""
    if not (tools := kit.toolbox.specs(agent.tools)):
        return Plan()
    own = next((e for e in reversed(task.past) if e.reply and e.reply.agent == agent.name), None)
    answers = bool(own and _awaits_answer(own, agent, tools))
    bearing = bearing_on(own.reply if own else None, task.text)
    follows_up = bool(task.past) and (answers or bearing != "none" or may_point_back(task.text))
    offered = offer(
        tools,
        task.text,
        kit.relevance,
        whole=CONNECTED not in agent.tools and is_short(tools),
        earlier=own.text if own and follows_up else "",
        kept=[call.name for call in _called_in(own)] if follows_up else (),
    )
    if is_remark(task.text):
        choice: ToolChoice = "auto" if answers else "none"
    else:
        choice = "required" if agent.must_call else "auto"
    if choice == "none":
        return Plan(offered, choice, follows_up=follows_up)
    asks = only_asks(gist(task.text))
    permitted = tuple(tool for tool in offered.tools if not (asks and changes_things(tool)))
    with acting_for(task.caller):
        first = narrowed(permitted, task.text) or permitted
        full = _completed(tools, task.past[-1], task.text) if task.past else None
        words, calls = full or (task.text, _recognized(tools, task.text))
        fell_back = any(call.name == t.name for call in calls for t in tools if t.last_resort)
        narrows = fell_back and _PART_OF_THAT.match(words)
        # "At 5" after "When?", or "and when does it end?", says little without the message before.
        if own and ((answers and not calls) or narrows or (fell_back and _leans_back(words))):
            joined = f"{own.text.rstrip('.!')} {task.text}"
            again = [t for t in tools if t.last_resort or answers or (narrows and t.read_only)]
            sequel = _recognized(again, joined)
            words, calls = (joined, sequel) if sequel else (words, calls)
    if bearing == "within" and asks and not calls and not answers:
        reading = {tool.name for tool in tools if tool.read_only}
        calls = tuple(ToolCall(c.name, c.arguments) for c in _called_in(own) if c.name in reading)
    choice = choice if permitted else "none"
    vetting = None if follows_up or calls else _vetting(agent, task, kit, offered, choice)
    return Plan(offered, choice, permitted, first, calls, follows_up, words, vetting)


def _awaits_answer(last: Exchange, agent: AgentDefinition, tools: Sequence[ToolSpec]) -> bool:
    """A question mark in what a grounded agent looked up is no question of its own."""
    called = {call.name for call in _called_in(last)}
    looked_up = bool(called) and called <= {tool.name for tool in tools if tool.read_only}
    quotes = agent.kind == "grounded" and looked_up and bool(_results_in(last))
    return bool(last.reply and not quotes and awaits_answer(last.reply.text))


def _vetting(
    agent: AgentDefinition, task: Task, kit: Kit, offered: Offer, choice: ToolChoice
) -> Vetting | None:
    """None where similarity to the tools says too little about whether one is meant."""
    if choice != "auto" or not is_english(task.text) or not all(t.origin for t in offered.tools):
        return None
    if kit.relevance.closest(task.text, (agent.description, *agent.examples)) >= _LIKE_AN_EXAMPLE:
        return None
    from coterie.runtime.agents.vetting import Vetting

    earlier = (f"{e.text} {e.reply.text if e.reply else ''}" for e in task.past[-3:])
    known = [agent.instructions, *earlier, *task.recalled.standing, *task.recalled.relevant]
    return Vetting(offered, task.text, " ".join([*known, task.text]))


def narrowed(tools: Sequence[ToolSpec], text: str) -> tuple[ToolSpec, ...] | None:
    """The tools as they may be called, if the message holds all that a call can draw on."""
    if len(text) > _NARROWED_CHARACTERS or not _stands_alone(text):
        return None
    allowed, exact = [], []
    for tool in tools:
        choices = tool.narrow(text) if tool.narrow else {}
        if choices:
            enums = {
                name: {"type": "string", "enum": [*values]} for name, values in choices.items()
            }
            properties = tool.parameters["properties"] | enums
            exact.append(replace(tool, parameters=tool.parameters | {"properties": properties}))
        elif choices is not None:
            allowed.append(tool)
    # A tool that finds its arguments in the message is the one that was meant.
    return tuple(exact or allowed) or None


def _recognized(tools: Sequence[ToolSpec], text: str) -> tuple[ToolCall, ...]:
    def calls(last_resort: bool) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(tool.name, arguments)
            for tool in tools
            if tool.recognize and tool.last_resort == last_resort
            if (arguments := tool.recognize(text)) is not None
        )

    if not text:
        return ()
    # Beside a tool that only a model can choose, a last resort would take all of its calls.
    return calls(False) or (calls(True) if all(tool.recognize for tool in tools) else ())


def _completed(
    tools: Sequence[ToolSpec], last: Exchange, text: str
) -> tuple[str, tuple[ToolCall, ...]] | None:
    """A follow-up to the turn just before, spelled out, and the one call that it is."""
    if not last.reply or len(text) > _COMPLETED_CHARACTERS:
        return None
    calls, results = _called_in(last), _results_in(last)
    called = [tool for tool in tools if any(call.name == tool.name for call in calls)]
    if called and not (len(calls) == 1 and results):
        return None
    before = (calls[0].arguments, results[0].text) if called else ({}, unsourced(last.reply.text))
    exact = [tool for tool in tools if not tool.last_resort]
    for tool in called or tools:
        words = tool.complete and tool.complete(text, *before)
        if words and len(found := _recognized(exact, words)) == 1:
            return words, found
    return None


def _leans_back(text: str) -> bool:
    """With a subject of its own, it is better searched for without the last one."""
    return bool(_SEQUEL.match(text[:200])) and len(content_words(text[:200])) < _OWN_SUBJECT_WORDS


def _called_in(exchange: Exchange | None) -> list[ToolCall]:
    parts = exchange.reply.parts if exchange and exchange.reply else ()
    return [part for part in parts if isinstance(part, ToolCall)]


def _results_in(exchange: Exchange) -> list[ToolResult]:
    parts = exchange.reply.parts if exchange.reply else ()
    return [part for part in parts if isinstance(part, ToolResult) and not part.is_error]


def _stands_alone(text: str) -> bool:
    if re.fullmatch(r"[\d(][\W\d]*[-+*/^×÷][\W\d]+", text):  # A bare sum, in any language.
        return True
    return not may_point_back(text) and not re.search(r"(?i)\bmy\b", text)
