"""Something that Coterie says: a text that it has, or a turn's reply as it is written."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping

from coterie.runtime.events import Accepted, Done, Event, Failed, Written
from coterie.runtime.turn import Turn
from coterie.storage.messages import Message, Text, ToolCall, ToolResult
from coterie.tools.relevance import words_of
from coterie.tools.seam import ApprovalRequest
from coterie.voice.speaking.speech import Speech

CUE_AFTER_S = 1.5
CUE_EVERY_S = 3.0
ANSWER_WITHIN_S = 60  # A later "yes" may be about something else.
_NEARLY_OVER_S = 0.4  # People answer during the last syllable.
_TICK_S = 0.05


class Saying:
    """It ends when it has been played or is stopped."""

    def __init__(self, speech: Speech, text: str = "") -> None:
        self.speech = speech
        self.text = text
        self.task = asyncio.create_task(self._run())
        self.task.add_done_callback(lambda _: speech.stop())

    @property
    def invites_answer(self) -> bool:
        return self.text.rstrip().endswith(("?", "？")) and self.speech.left_s < _NEARLY_OVER_S

    def stop(self) -> None:
        self.speech.stop()
        self.task.cancel()

    async def _run(self) -> None:
        self.speech.write(self.text)
        self.speech.flush()
        await self.speech.played()


class Reply(Saying):
    def __init__(
        self,
        speech: Speech,
        turn: Turn,
        question: str,
        says: Mapping[str, str],
        accepted: Callable[[Message], object],
    ) -> None:
        super().__init__(speech)
        self.turn, self.question = turn, question
        self.message: Message | None = None  # The user's, once it is stored.
        self.used_tools = False
        self._says, self._accepted = says, accepted
        self._request: ApprovalRequest | None = None
        self._asked_again = False
        self._running: set[str] = set()
        self._written = False
        self._quiet_since = time.monotonic()

    @property
    def asking(self) -> bool:
        """An approval waits. The user may also settle it on the screen."""
        return self._request is not None and self.turn.awaits(self._request)

    @property
    def invites_answer(self) -> bool:
        return self.speech.left_s < _NEARLY_OVER_S if self.asking else super().invites_answer

    def answer(self, *, approved: bool) -> None:
        assert self._request
        if not approved:
            self.speech.skip()
        self.turn.answer(self._request, "once" if approved else "no")

    def ask_again(self) -> bool:
        """False if that has been tried."""
        again, self._asked_again = not self._asked_again, True
        if again:
            self.speech.interject(self._says["unclear"])
        return again

    def stop(self) -> None:
        self.speech.stop()
        self.text = self.speech.heard()
        self.turn.cancel(self.text)

    async def _run(self) -> None:
        tending = asyncio.create_task(self._tend())
        tending.add_done_callback(lambda task: None if task.cancelled() else self.stop())
        try:
            async for event in self.turn:
                self._take(event)
        finally:
            tending.cancel()
        if tending.done():
            tending.result()
        if self.turn.confirmed:
            await self.speech.played()

    def _take(self, event: Event) -> None:
        match event:
            case Text() if not self.speech.stopped:
                self.text += event.text
                self.speech.write(event.text)
            case Accepted():
                self.message = event.message
                self._accepted(event.message)
            case ToolCall():
                self.used_tools, self._quiet_since = True, time.monotonic()
                self._running.add(event.id)
                self.speech.flush()
            case ToolResult():
                self._running.discard(event.call_id)
            case ApprovalRequest():
                self._request, self._asked_again = event, False
                action = _read_back(event.call)
                self.speech.interject(self._says["approval"].format(action=action))
            case Written():
                self._written = True
                self.speech.flush()
            case Done():
                self.speech.stop()
            case Failed():
                self.speech.interject(f"{self._says['failed']} {event.message}")
            case _ if event.type == "member":
                self.used_tools = True
                (self._running.add if event.status == "streaming" else self._running.discard)(
                    event.id
                )

    async def _tend(self) -> None:
        """Does what depends on how far the sound has got."""
        cued_at = 0.0
        while True:
            await asyncio.sleep(_TICK_S)
            now = time.monotonic()
            if not self.speech.drained or self.speech.track.paused or not self.turn.confirmed:
                self._quiet_since = now
            elif self._written:
                self.turn.delivered()
            elif self.asking:
                if now - self._quiet_since > ANSWER_WITHIN_S:
                    self.answer(approved=False)
            elif self._running and now >= max(
                self._quiet_since + CUE_AFTER_S, cued_at + CUE_EVERY_S
            ):
                cued_at = now
                self.speech.chime()


def _read_back(call: ToolCall) -> str:
    def said(value: object) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    arguments = (f"{words_of(name)}: {said(value)}" for name, value in call.arguments.items())
    return ", ".join([words_of(call.name), *arguments])
