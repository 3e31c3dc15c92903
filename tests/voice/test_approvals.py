import pytest

from coterie.storage.messages import ToolCall, ToolResult
from coterie.voice import reply
from tests.support.turns import add_agent, write

REQUEST = "Please send the parcel to London."


@pytest.fixture
async def asked(home, script, talk):
    """A conversation in which the request for approval has begun to be read back."""
    write(
        home / "tools/post.py",
        f'''
        import pathlib, time

        def send_parcel(town: str) -> str:
            """Send a parcel."""
            pathlib.Path({str(home / "sent")!r}).write_text(town)
            time.sleep(1.5)
            return "On its way."
        ''',
    )
    add_agent(home, "post", "Sends parcels.", tools="[send_parcel]")
    model = script("Hello.")

    async def stream(request, scripted=model.stream):
        called = request.messages[-1].role == "tool"
        model.replies = ["All done." if called else [ToolCall("send_parcel", {"town": "London"})]]
        async for event in scripted(request):
            yield event

    model.stream = stream
    talk = await talk("post")
    await talk.say(REQUEST)
    await talk.until(lambda: talk.status.state == "asking" and talk.status.caption)
    return talk


async def heard_out(talk):
    await talk.until(lambda: talk.dialogue.saying.speech.drained)
    await talk.wait(0.6)


async def test_a_clear_yes_runs_the_tool_which_gets_a_cue_when_slow(home, asked, monkeypatch):
    monkeypatch.setattr(reply, "CUE_AFTER_S", 0.5)
    assert asked.status.caption == "May I run send parcel, town: London?"
    await heard_out(asked)
    assert not (home / "sent").exists()
    await asked.say("Yes, please.")
    since = asked.room.now
    await asked.settle()
    assert (home / "sent").read_text() == "London"
    assert asked.history[-1].text == "All done." and len(asked.turns) == 1
    start, end = asked.room.sounds(since)[0]
    assert max(asked.room.played[round(start * 100) : round(end * 100)]) < 0.1


async def test_a_yes_before_the_request_has_been_heard_is_no_approval(home, asked):
    await asked.say("Yes, please.")
    await heard_out(asked)
    assert asked.dialogue.asking and not (home / "sent").exists()


@pytest.mark.parametrize("answers", [["No, thank you."], ["Maybe later.", "Yes, but not today."]])
async def test_anything_but_a_clear_yes_refuses(home, asked, answers):
    for answer in answers:
        await heard_out(asked)
        await asked.say(answer, 1.5)
    await asked.settle()
    [result] = [part for part in asked.history[-1].parts if isinstance(part, ToolResult)]
    assert result.refused and not (home / "sent").exists()


async def test_an_unanswered_request_lapses(home, asked, monkeypatch):
    monkeypatch.setattr(reply, "ANSWER_WITHIN_S", 0.2)
    await asked.settle()
    assert not (home / "sent").exists()
