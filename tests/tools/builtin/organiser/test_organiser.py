import asyncio
import shutil
from pathlib import Path

import pytest

from coterie.app.parts import organiser as part
from coterie.app.wiring import Coterie
from coterie.storage.organiser.entries import Alarm
from coterie.storage.organiser.store import OrganiserStore
from coterie.tools.seam import ApprovalRequest
from tests.support.turns import take


@pytest.fixture
def notified(monkeypatch):
    texts = []
    monkeypatch.setattr(part, "_notify", lambda text: asyncio.sleep(0, texts.append(text)))
    return texts


async def test_lists_are_routed_kept_and_changed_with_no_model(app, script):
    model = script("Unused.")
    added = await take(app, "Add oat milk and figs to my shopping list")
    assert (added.reply.agent, added.text) == (
        "organiser",
        "Added oat milk and figs to your shopping list.",
    )
    assert (await take(app, "Remove figs from my shopping list")).results[0].refused
    removed = await take(app, "Remove figs from my shopping list", answer="once")
    assert len(removed.of(ApprovalRequest)) == 1
    assert (await take(app, "What's on my shopping list?")).text.endswith("list:\n- oat milk")
    assert model.requests == []


async def test_a_list_goes_on_in_a_few_words(app, script):
    model = script("Unused.")
    chat = (await take(app, "Add rope to my camping list")).reply.chat_id
    for text in ("Also tent pegs", "and a torch and gas too", "Remove the rope"):
        turn = await take(app, text, chat=chat, agent="organiser", answer="once")
        assert len(turn.of(ApprovalRequest)) == text.startswith("Remove")
    shown = await take(app, "What's on my camping list?")
    assert shown.text == "Your camping list:\n- tent pegs\n- a torch\n- gas"
    assert model.requests == []


async def test_it_says_how_this_chat_began(app, script):
    script("Ok.")
    chat = None
    for text in ("Why is the sea salty?", "Name a fish", "Name a bird", "Name a tree"):
        chat = (await take(app, text, chat=chat, agent="general")).reply.chat_id
    start = await take(app, "What did we talk about at the start?", chat=chat)
    assert start.text == "You began with:\n- Why is the sea salty?\n- Name a fish\n- Name a bird"
    assert "Name a tree" in (await take(app, "What have we discussed so far?", chat=chat)).text
    assert (await take(app, "Thanks, bye", chat=chat, agent="organiser")).results == []


@pytest.mark.parametrize(
    ("reply", "corrected"),
    [
        ("Added olives to your shopping list.", True),
        ("Sure! I've set a reminder for Monday.", True),
        ("I'll remind you at six.", True),
        ("I've created a list of ideas for you.", False),
        ("Set a timer for ten minutes, then drain the pasta.", False),
        ("Add olives to your shopping list.", False),
    ],
)
async def test_the_general_agent_cannot_pretend_to_be_the_organiser(app, script, reply, corrected):
    script(reply)
    assert ("not really done" in (await take(app, "Olives", agent="general")).text) == corrected


async def test_a_new_memory_leaves_what_was_read_of_its_chat_valid(app, script):
    model = script("Ok.")
    chat = (await take(app, "Write a haiku", agent="writer")).reply.chat_id
    before = model.requests[-1].messages
    await take(app, "Remember that my cat is called Miso", chat=chat)
    await take(app, "Write a verse for my cat", chat=chat, agent="writer")
    after = model.requests[-1].messages
    assert after[: len(before)] == before
    assert "my cat is called Miso" in after[-1].text


async def test_a_reminder_with_no_time_asks_for_one(app, script):
    script("Unused.")
    asked = await take(app, "Remind me to water the ferns")
    told = await take(app, "tomorrow at 8am", chat=asked.reply.chat_id)
    assert told.text.startswith("I'll remind you tomorrow at 08:00: water the ferns.")


async def test_a_timer_survives_a_restart_and_notifies_once(app, script, notified):
    script("Unused.")
    await take(app, "Set a timer for 1 second")
    heard, organisers = asyncio.Queue(), [Coterie().organiser, Coterie().organiser]
    watchers = [asyncio.create_task(o.watch(heard.put_nowait, pytest.fail)) for o in organisers]
    assert await asyncio.wait_for(heard.get(), 20) == "Time is up: Timer (1 second)"
    async with asyncio.timeout(20):
        while app.organiser.store.read().all(Alarm)[0].schedule:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    for watcher in watchers:
        watcher.cancel()
    await asyncio.wait(watchers)
    assert len(notified) == 1


async def test_a_memory_reaches_other_agents_until_it_is_replaced_or_forgotten(app, script):
    model = script("Ok.")

    async def known():
        await take(app, "Write a haiku", agent="writer")
        return str(model.requests[-1].messages)

    await take(app, "Remember that I live in Porto")
    assert "I live in Porto" in await known()
    await take(app, "Remember that I live in Ghent")
    assert ("Ghent" in (prompt := await known()), "Porto" in prompt) == (True, False)
    await take(app, "Forget that I live in Ghent", answer="once")
    assert "live" not in await known()
    assert (
        "found nothing" in (await take(app, "What did I say about Ghent?", agent="organiser")).text
    )


async def test_past_chats_can_be_asked_about(app, script):
    script("Try the Azores in September.")
    await take(app, "Where should I go whale watching?", agent="general")
    script("I suggested Iceland.")
    text = (await take(app, "What did you tell me about whale watching in our earlier chat?")).text
    assert "Azores" in text
    assert "Iceland" not in text


async def test_a_damaged_file_is_named_kept_and_stops_no_other_agent(app, script):
    script("Hello.")
    app.organiser.store.folder.mkdir(parents=True)
    app.organiser.store.path.write_text("{oops")
    assert "is damaged" in (await take(app, "Remember that I like figs")).text
    assert (await take(app, "Hi", agent="general")).text == "Hello."
    assert app.organiser.store.path.read_text() == "{oops"


def test_a_file_of_version_1_opens_whole(tmp_path):
    shutil.copy(Path(__file__).with_name("version_1.json"), tmp_path / "organiser.json")
    entries = OrganiserStore(tmp_path).read().entries
    assert [e.kind for e in entries] == ["reminder", "timer", "list", "item", "note", "memory"]
    assert entries[0].schedule.repeat.weekdays == (0,)


@pytest.mark.parametrize(
    ("first", "change", "due"),
    [
        ("tomorrow at 8", "Actually make it 9", "tomorrow at 09:00"),
        ("tomorrow at 6:30am", "Make it 6", "tomorrow at 06:00"),
        ("tomorrow at 8pm", "No, make that half past nine instead", "tomorrow at 21:30"),
        ("on 3 May 2099 at 7:15", "Move the ferns reminder to tomorrow", "tomorrow at 07:15"),
        ("tomorrow", "Change the reminder to water the ferns to 4pm", "tomorrow at 16:00"),
        ("every day at 8am", "Make it 10", "at 10:00, then every day"),
    ],
)
async def test_a_reminder_is_moved_and_keeps_what_is_not_said(app, script, first, change, due):
    model = script("Unused.")
    chat = (await take(app, f"Remind me to water the ferns {first}")).reply.chat_id
    assert due in (await take(app, change, chat=chat, answer="once")).text
    assert (len(app.organiser.store.read().all(Alarm)), model.requests) == (1, [])


async def test_it_is_not_an_older_reminder(app, script):
    script("Unused.")
    await take(app, "Remind me to water the ferns tomorrow at 8")
    chat = (await take(app, "Set a timer for 10 minutes")).reply.chat_id
    assert "which reminder" in (await take(app, "Make it 9", chat=chat, answer="once")).text


async def test_a_goodbye_is_answered_without_the_tools_or_memories(app, script):
    model = script("Goodbye!")
    await take(app, "Remember that my cat is called Miso")
    chat = (await take(app, "Set a timer for 10 minutes")).reply.chat_id
    assert (await take(app, "Thanks, bye", chat=chat, agent="organiser")).text == "Goodbye!"
    assert model.requests[-1].tools == ()
    assert not any("Miso" in message.text for message in model.requests[-1].messages)
