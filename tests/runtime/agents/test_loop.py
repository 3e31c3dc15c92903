from contextlib import aclosing

import pytest

from coterie.runtime.agents.calling import MAX_TOOL_ROUNDS
from coterie.runtime.agents.definition import AgentDefinition
from coterie.runtime.agents.loop import LoopAgent
from coterie.runtime.agents.seam import Exchange, Kit, Task
from coterie.runtime.models.seam import Sampling
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Message, Text, Thinking, ToolCall, ToolResult
from coterie.tools.builtin.given import needs_a_number
from coterie.tools.seam import ToolError, ToolSource, ToolSpec
from coterie.tools.toolbox import Toolbox
from tests.support.scripted import ScriptedModel


class House(ToolSource):
    def __init__(self):
        self.calls = []

    def specs(self):
        names = ("is_on", "broken", "silent", "hidden", "turn_on")
        return [ToolSpec(name, name, {"type": "object"}, name != "turn_on") for name in names]

    async def call(self, name, arguments):
        self.calls.append(name)
        if name == "broken":
            raise ToolError("The hub is offline.")
        return "" if name == "silent" else "The light is off."


@pytest.fixture
def run(relevance):
    async def run(*replies):
        house, model = House(), ScriptedModel(*replies)
        definition = AgentDefinition("home", "d", tools=("is_on", "broken", "silent", "turn_on"))
        agent = LoopAgent(definition, Kit(Toolbox([house]), Sampling(), relevance))
        events = [event async for event in agent.reply(Task("Is the light on?", (), model))]
        return "".join(e.text for e in events if isinstance(e, Text)), events, house, model

    return run


async def test_a_tools_result_reaches_the_model_and_the_front_end(run):
    text, events, _, model = await run([ToolCall("is_on", {})], "It is off.")
    assert text == "It is off."
    assert [e.text for e in events if isinstance(e, ToolResult)] == ["The light is off."]
    assert model.requests[1].messages[-1].text == "The light is off."


async def test_a_model_that_repeats_its_call_still_ends_with_an_answer(run):
    text, _, house, model = await run([ToolCall("is_on", {"room": "hall"})])
    assert (text, house.calls) == ("The light is off.", ["is_on"])
    assert model.requests[-1].tool_choice == "none"


async def test_a_model_that_never_stops_calling_meets_the_step_limit(run):
    text, _, house, _ = await run(*([ToolCall("is_on", {"room": n})] for n in range(50)))
    assert len(house.calls) == MAX_TOOL_ROUNDS
    assert text == "The light is off."


@pytest.mark.parametrize(
    ("tool", "said"),
    [("broken", "hub is offline"), ("silent", "returned nothing"), ("absent", "no tool")],
)
async def test_success_is_not_claimed_when_the_tool_gave_nothing(run, tool, said):
    text, *_ = await run([ToolCall(tool, {})], "Done, the light is on!")
    assert said in text
    assert "Done" not in text


async def test_a_model_may_correct_a_failed_call(run):
    text, *_ = await run([ToolCall("broken", {})], [ToolCall("is_on", {})], "It is off.")
    assert text == "It is off."


@pytest.mark.parametrize("tool", ["turn_on", "hidden"])
async def test_a_question_never_runs_a_tool_that_writes_or_was_not_offered(run, tool):
    text, _, house, _ = await run([ToolCall(tool, {})], "I turned it on.")
    assert house.calls == []
    assert "couldn't" in text


@pytest.mark.parametrize(
    ("last_reply", "text", "choice"),
    [
        ("It is off.", "And the hall light?", "required"),
        ("It is off.", "Great, thanks!", "none"),
        ("It is off.", "Why?", "none"),
        ("Shall I check the hall?", "Sounds good", "auto"),
    ],
)
async def test_code_decides_when_a_call_is_required_or_ruled_out(
    relevance, last_reply, text, choice
):
    model = ScriptedModel("Ok.")
    definition = AgentDefinition("home", "d", tools=("is_on",), must_call=True)
    past = [Exchange("Hi", Message("c", None, "assistant", (Text(last_reply),), agent="home"))]
    agent = LoopAgent(definition, Kit(Toolbox([House()]), Sampling(), relevance))
    async for _ in agent.reply(Task(text, past, model)):
        pass
    assert model.requests[0].tool_choice == choice


async def test_the_real_model_cannot_call_a_tool_for_numbers_without_any(tiny_model, relevance):
    class Sums(House):
        def specs(self):
            nothing = {"type": "object", "additionalProperties": False}
            return [
                ToolSpec("height", "The height of the Alps.", nothing, True, narrow=needs_a_number),
                ToolSpec("zzz", "Unrelated.", nothing, True),
            ]

    definition = AgentDefinition("sums", "d", tools=("height", "zzz"), must_call=True)
    agent = LoopAgent(
        definition, Kit(Toolbox([Sums()]), Sampling(temperature=0, max_tokens=200), relevance)
    )
    called = []
    for text in ("What is the height of the 3 Alps?", "What is the height of the Alps?"):
        async with aclosing(agent.reply(Task(text, (), tiny_model))) as events:
            called.append(await anext(e.name async for e in events if isinstance(e, ToolCall)))
    assert called == ["height", "zzz"]


async def test_a_reply_that_is_all_thinking_is_an_error_and_not_a_blank(run):
    with pytest.raises(CoterieError, match="empty reply"):
        await run([Thinking("Hmm.")])
