import asyncio

import pytest

from coterie.runtime.events import Failed, Written
from coterie.storage.messages import Citation, Text, ToolCall, ToolResult, cut_short
from tests.support.turns import add_agent, take, write


async def until(turn, kind):
    async for event in turn:
        if isinstance(event, kind):
            return event
    raise AssertionError(f"The turn ended with {event}")


@pytest.fixture
def marks(home):
    write(
        home / "tools/marks.py",
        f'''
        import pathlib, time
        from coterie.tools.native import read_only

        @read_only
        def mark(name: str, seconds: float) -> str:
            """Leave a mark."""
            pathlib.Path({str(home)!r}, name).touch()
            time.sleep(seconds)
            return name
        ''',
    )
    add_agent(home, "marker", tools="[mark]")
    return lambda name, seconds=0: ToolCall("mark", {"name": name, "seconds": seconds})


async def test_nothing_is_stored_or_run_until_a_proposal_is_confirmed(app, home, script, marks):
    script([marks("early")], [marks("late")], "Done.")
    turn = app.orchestrator.propose(None, "Leave a mark", agent="marker")
    await until(turn, ToolCall)
    await asyncio.sleep(0.5)
    turn.cancel()
    assert isinstance(await turn.task, Failed)
    assert not app.store.chats() and not (home / "early").exists()

    turn = app.orchestrator.propose(None, "Leave a mark now", agent="marker")
    turn.confirm()
    await until(turn, Written)
    assert not turn.task.done()
    turn.delivered()
    assert (await turn.result()).status == "complete" and (home / "late").exists()


async def test_an_interruption_keeps_the_results_that_had_arrived(app, script, marks):
    script(["Let me look. ", marks("slow", 20), marks("quick")])
    turn = app.orchestrator.propose(None, "Leave two marks", agent="marker")
    turn.confirm()
    await until(turn, ToolResult)
    turn.cancel("Let me")
    [_, reply] = app.store.messages((await turn.result()).chat_id)
    assert reply.text == "Let me"
    assert [part.text for part in reply.parts if isinstance(part, ToolResult)] == ["quick"]


async def test_typing_withdraws_a_proposal_and_speech_waits_for_a_typed_reply(app, script):
    rest = asyncio.Event()
    script("Hello.")
    chat = (await take(app, "Hi")).reply.chat_id
    script(["One.", rest])
    withdrawn = app.orchestrator.propose(chat, "Never mind")
    typed = app.orchestrator.turn(chat, "Count")
    spoken = app.orchestrator.propose(chat, "Again")
    spoken.confirm()
    spoken.delivered()
    rest.set()
    assert isinstance(await withdrawn.task, Failed)
    first, second = await typed.result(), await spoken.result()
    [question] = [m for m in app.store.messages(chat) if m.id == second.parent_id]
    assert (question.text, question.parent_id) == ("Again", first.id)


async def test_a_spoken_sum_is_answered_by_the_calculator_alone(app, script):
    model = script("It is 3600.")
    turn = app.orchestrator.propose(None, "What is 15% of 240?", agent="calculator")
    turn.confirm()
    turn.delivered()
    assert (await turn.result()).text == "15% of 240 = 36" and not model.requests


def test_cutting_a_reply_short_counts_over_its_texts_and_drops_unheard_citations():
    heard, unheard = Citation(0, 2, "c", 0, "f"), Citation(3, 8, "c", 0, "g")
    call = ToolCall("mark", {})
    parts = Text("Wait."), call, Text("42 seats", (heard, unheard)), Text("More.")
    assert cut_short(parts, 7) == (Text("Wait."), call, Text("42", (heard,)))
