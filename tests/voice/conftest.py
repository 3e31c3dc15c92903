import asyncio
from contextlib import suppress

import pytest

from coterie.voice.conversation import Conversation
from coterie.voice.events import Began, Status
from coterie.voice.hearing.ears import Ears
from coterie.voice.settings import VoiceSettings


class Talk:
    """A conversation in a room. Time stands still while Whisper or Piper is behind."""

    def __init__(self, app, room, user, conversation, events):
        self.app, self.room, self.user = app, room, user
        self.conversation, self.dialogue, self.events = conversation, conversation.dialogue, events
        self.task = asyncio.create_task(conversation.run())

    @property
    def turns(self):
        return [event.text for event in self.events if isinstance(event, Began)]

    @property
    def status(self):
        return [event for event in self.events if isinstance(event, Status)][-1]

    @property
    def history(self):
        from coterie.storage.history.tree import MessageTree

        chat = self.app.store.chat(self.dialogue.chat_id)
        return MessageTree(self.app.store.messages(chat.id)).branch(chat.head)

    async def wait(self, seconds):
        end = self.room.now + seconds
        await self.until(lambda: self.room.now >= end, limit_s=seconds + 1)

    async def until(self, condition, limit_s=120):
        deadline = self.room.now + limit_s
        while not condition():
            assert self.room.now < deadline, f"Still waiting, with {self.status}"
            await self.room.run(0.02)
            if self.conversation._transcribing:
                await self.conversation._transcribing
            saying = self.dialogue.saying
            starved = saying and saying.speech.track.ahead_s < 0.5
            await asyncio.sleep(0.02 if starved else 0)

    async def say(self, *pieces):
        self.room.say(self.user(*pieces))
        await self.until(lambda: not self.room.speaking)

    async def until_speaking(self):
        since = self.room.now
        await self.until(lambda: self.room.sounds(since))

    async def settle(self):
        await self.wait(0.3)
        await self.until(lambda: not self.conversation._turns.hearing and not self.dialogue.saying)
        await asyncio.gather(*self.dialogue._tasks, return_exceptions=True)

    async def ask(self, *pieces):
        await self.say(*pieces)
        await self.settle()


@pytest.fixture
async def talk(app, room, user, speech_models):
    started = []

    async def start(agent="general", **settings):
        events = []
        speech_models.ears = Ears()
        conversation = Conversation(
            app.orchestrator, speech_models, VoiceSettings(**settings), events.append
        )
        conversation.dialogue.agent = agent
        started.append(talk := Talk(app, room, user, conversation, events))
        await asyncio.to_thread(app.team)
        await talk.until(lambda: events and conversation.line.working)
        await talk.wait(0.6)
        return talk

    yield start
    for each in started:
        each.task.cancel()
        with suppress(asyncio.CancelledError):
            await each.task
    assert not room.streams
