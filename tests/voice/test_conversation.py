"""Real Whisper, Piper, Silero and echo cancellation, in a simulated room, on a scripted model."""

import asyncio

import numpy as np
import pytest

from coterie.runtime.models.seam import Priority
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Spoken
from coterie.voice import conversation
from coterie.voice.audio import devices, line
from coterie.voice.events import Level, NewChat, Status
from tests.support import voices
from tests.support.turns import take

QUESTION = "What is the capital of Italy?"
STORY = (
    "The first thing is the river. The second thing is the old bridge near the market, "
    "where people sell flowers every morning. The third thing is the tower."
)


async def test_a_question_is_answered_aloud_and_the_chat_goes_on_in_typing(app, script, talk):
    model = script("It is Rome.", "About two million.")
    talk = await talk()
    await talk.ask(QUESTION)

    question, reply = talk.history
    assert (question.text, reply.text, reply.status) == (QUESTION, "It is Rome.", "complete")
    assert Spoken() in question.parts
    assert model.requests[-1].priority is Priority.VOICE
    assert len(talk.room.sounds()) == 1
    states = [event.state for event in talk.events if isinstance(event, Status)]
    assert {"listening", "hearing", "thinking", "speaking"} <= {*states}
    assert max(event.fraction for event in talk.events if isinstance(event, Level)) > 0.5

    spoken_prompt = model.requests[-1].messages
    await take(app, "How many live there?", chat=question.chat_id, agent="general")
    assert model.requests[-1].messages[: len(spoken_prompt)] == spoken_prompt
    assert model.requests[-1].messages[-1].text == "How many live there?"


async def test_a_spoken_turns_trace_has_its_voice_stages(app, script, talk):
    app.override({"tracing.enabled": True})
    script("It is Rome.")
    talk = await talk()
    await talk.ask(QUESTION)
    spans = app.traces.read(talk.dialogue.chat_id)[-1]
    stages = sorted(
        (s for s in spans if s.attributes["coterie.stage"] == "voice"), key=lambda s: s.start_ns
    )
    assert [span.name for span in stages] == ["transcribe", "synthesise", "speak"]


async def test_the_reply_is_heard_before_its_first_sentence_is_written(script, talk):
    rest = asyncio.Event()
    script(["The capital", " of Italy", " is", rest, " Rome."])
    talk = await talk()
    await talk.say(QUESTION)
    await talk.until_speaking()
    rest.set()
    await talk.settle()
    assert talk.history[-1].text == "The capital of Italy is Rome."


@pytest.mark.parametrize("pause_s", [0.3, 0.9, 1.5])
async def test_a_thinking_pause_does_not_end_the_turn(script, talk, pause_s):
    script("Go by train.")
    talk = await talk()
    await talk.ask("I would like to travel from London to the,", pause_s, "north of Scotland.")
    [turn] = talk.turns
    assert "London" in turn and "Scotland" in turn


async def test_speech_that_resumes_after_an_early_answer_joins_the_turn(script, talk):
    script("Good morning to you.", STORY)
    talk = await talk()
    await talk.ask("Good morning.")  # The room's echo is unknown until a reply has been played.
    await talk.wait(4)
    await talk.say(QUESTION)
    await talk.until(lambda: talk.turns[1:])
    await talk.ask("And how many people live in that city?")
    question, _ = talk.history[2:]
    assert question.text.startswith(QUESTION) and "that city" in question.text


@pytest.mark.parametrize("after_s", [0, 0.2])
async def test_with_headphones_the_very_first_reply_can_be_talked_over_at_once(
    script, talk, after_s
):
    script(STORY, "Noted.")
    talk = await talk()
    await talk.say(QUESTION)
    await talk.until_speaking()
    await talk.wait(after_s)
    await talk.ask("And I wonder how many people live in that city?")
    assert "people live in that city" in talk.turns[-1]


async def test_a_minute_of_speech_arrives_whole(script, talk):
    script("Noted.")
    animals = ["horse", "tiger", "rabbit", "chicken", "elephant", "dolphin"] * 4
    pieces = [
        p for name in animals for p in (f"On the next day we went to see the {name} and", 0.2)
    ]
    talk = await talk()
    began = talk.room.now
    await talk.say(*pieces, "then we all went home.")
    assert talk.room.now - began > 60
    await talk.settle()
    [turn] = talk.turns
    heard = [word for word in turn.lower().replace(",", "").split() if word.strip(".") in animals]
    assert [word.strip(".") for word in heard] == animals
    assert "went home" in turn


async def test_noise_starts_no_turn_and_short_words_do(script, talk):
    script("Right.")
    talk = await talk()
    talk.room.say(np.concatenate([voices.fan(5), voices.clatter(8), np.zeros(32_000, "f")]))
    await talk.until(lambda: not talk.room.speaking)
    assert not talk.turns and not talk.room.sounds()
    for words in ("Thank you.", "Yes.", "Stop."):
        await talk.ask(words)
        await talk.wait(1)
    assert [turn.lower().strip(".!") for turn in talk.turns] == ["thank you", "yes", "stop"]


async def test_history_holds_only_what_was_heard_of_an_interrupted_reply(script, talk):
    model = script("Hello.")
    talk = await talk()
    model.replies = [STORY]
    await talk.say("Tell me about the city.")
    await talk.until(lambda: "second" in talk.status.caption)
    await talk.wait(1.6)
    model.replies, began = ["It is Rome."], talk.room.now
    await talk.ask(QUESTION)

    # The user may have begun between two sentences, so that nothing more of the reply is played.
    assert talk.room.sounds(began + 0.25)[0][0] > began + 1.5
    _, cut, _, answer = talk.history
    assert cut.status == "stopped" and STORY.startswith(cut.text)
    assert "second thing" in cut.text and "flowers" not in cut.text
    assert answer.text == "It is Rome."
    assert cut.text in [message.text for message in model.requests[-1].messages]


async def test_a_reply_goes_on_after_an_aside_and_ends_at_stop(script, talk):
    script(STORY)
    talk = await talk()
    await talk.say("Tell me about the city.")
    await talk.until_speaking()
    await talk.wait(1)
    await talk.say("Okay.")
    await talk.wait(0.1)
    await talk.until_speaking()
    await talk.wait(1)
    await talk.ask("Stop.")
    assert len(talk.turns) == 1
    assert talk.history[-1].status == "stopped" and "river" in talk.history[-1].text


@pytest.mark.parametrize("reverberant", [False, True])
async def test_its_own_echo_does_not_interrupt_it_and_the_user_does(script, talk, reverberant):
    script(STORY)
    talk = await talk()
    talk.room.echo = voices.echo_path(0.25, reverberant)
    await talk.ask("Tell me about the city.")
    await talk.wait(2)
    assert talk.history[-1].status == "complete"
    assert len(talk.turns) == len(talk.room.sounds(gap_s=0.5)) == 1

    await talk.say("Tell me about the village.")
    await talk.until_speaking()
    await talk.wait(2)
    await talk.ask("No, I want to know the capital of Italy.")
    assert talk.history[3].status == "stopped"
    assert "capital of Italy" in talk.turns[2]


async def test_commands_repeat_start_a_chat_and_stop_listening(app, script, talk):
    model = script("It is Rome, on the river.")
    talk = await talk()
    await talk.ask(QUESTION)
    asked, since = len(model.requests), talk.room.now
    await talk.ask("Can you say that again?")
    [(start, end)] = talk.room.sounds(since)
    assert end - start > 1 and len(model.requests) == asked

    await talk.ask("Start a new chat.")
    assert NewChat() in talk.events
    await talk.ask(QUESTION)
    assert len(app.store.chats()) == 2

    await talk.say("Stop listening.")
    await talk.until(talk.dialogue.dismissed.is_set)
    await talk.task
    assert not talk.status.microphone_open


async def test_a_reminder_waits_for_the_reply_and_is_spoken_though_muted(script, talk):
    script("It is Rome, on the river.")
    talk = await talk()
    await talk.say(QUESTION)
    await talk.until_speaking()
    talk.dialogue.announce("Reminder: call the dentist.")
    await talk.conversation.mute(True)
    assert talk.room.device("input") is None
    await talk.until(lambda: "dentist" in talk.status.caption, limit_s=600)
    assert talk.history[-1].status == "complete"
    await talk.ask(QUESTION)
    assert len(talk.turns) == 1


async def test_only_the_wake_phrase_or_a_follow_up_starts_a_turn(script, talk):
    model = script("It is Rome.")
    talk = await talk(wake_phrase="Hey computer")
    await talk.ask("We should buy some bread tomorrow.")
    assert not talk.turns
    assert "bread" not in repr([talk.events, model.requests, model.prepared])
    await talk.ask(f"Hey computer, {QUESTION}")
    await talk.ask("How many people live there?")
    await talk.wait(9)
    await talk.ask("We should buy some bread tomorrow.")
    assert talk.turns == [QUESTION, "How many people live there?"]


async def test_push_to_talk_opens_the_microphone_only_while_held(script, talk):
    script("It is Rome.")
    talk = await talk(push_to_talk=True)
    assert talk.room.device("input") is None
    await talk.conversation.press(True)
    await talk.say(0.2, QUESTION, 3.0, "And how big is it?", 0.1)
    assert not talk.turns
    await talk.conversation.press(False)
    await talk.settle()
    assert talk.room.device("input") is None
    [turn] = talk.turns
    assert "Italy" in turn and "big" in turn


async def test_a_failure_is_spoken_and_the_next_turn_works(script, talk):
    model = script([CoterieError("The engine stopped.")])
    talk = await talk()
    await talk.ask(QUESTION)
    assert talk.history[-1].status == "failed"
    assert any("engine stopped" in getattr(event, "caption", "") for event in talk.events)
    model.replies = ["It is Rome."]
    await talk.ask(QUESTION)
    assert talk.history[-1].text == "It is Rome."


async def test_the_model_is_kept_in_use_only_while_the_microphone_is_open(
    script, talk, monkeypatch
):
    """The engine unloads a model that gets no request for a while."""

    async def ticks(count):
        levels = sum(isinstance(event, Level) for event in talk.events) + count
        while sum(isinstance(event, Level) for event in talk.events) < levels:
            await talk.room.run(0.02)
            await asyncio.sleep(0.02)

    monkeypatch.setattr(conversation, "_TICKS_BETWEEN_RESTS", 3)
    model = script("Unused.")
    talk = await talk()
    for _ in range(3):
        await talk.app.orchestrator.stop()
        model.prepared.clear()
        for _ in range(100):
            await ticks(1)
            if model.prepared:
                break
        assert model.prepared
    await talk.conversation.mute(True)
    await talk.app.orchestrator.stop()
    model.prepared.clear()
    await ticks(7)
    assert not model.prepared


async def test_a_missing_audio_library_is_named(app, speech_models, monkeypatch):
    def missing():
        raise CoterieError("Voice needs the PortAudio library.")

    monkeypatch.setattr(devices, "portaudio", missing)
    monkeypatch.setattr(line, "CHECK_S", 0.01)
    talk = conversation.Conversation(app.orchestrator, speech_models, app.settings.voice, id)
    with pytest.raises(CoterieError, match="PortAudio"):
        await talk.run()
