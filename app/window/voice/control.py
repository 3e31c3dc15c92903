"""The spoken conversation, as the Qt thread starts, steers and watches it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from coterie.app.window.dialogs import ask
from coterie.app.window.session import Session
from coterie.storage.models.progress import Progress, format_bytes

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.voice.audio.devices import Devices
    from coterie.voice.conversation import Conversation
    from coterie.voice.events import Status, VoiceEvent
    from coterie.voice.settings import VoiceSettings


class VoiceControl(QObject):
    changed = Signal()
    level_changed = Signal(float)
    began = Signal(object)  # A turn, as `Began`.
    new_chat_wanted = Signal()

    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window)
        self.on = self.muted = False
        self.status: Status | None = None  # None until the conversation runs.
        self.preparing = ""
        self._window, self._session = window, session
        self._settings: VoiceSettings | None = None
        self._target: tuple[str | None, str | None] = None, None
        self._cancel = threading.Event()
        self._again = False
        # Only the loop touches these two.
        self._conversation: Conversation | None = None
        self._task: asyncio.Task[object] | None = None
        session.changed.connect(self._follow_settings)
        session.announced.connect(self._announce)

    @property
    def microphone_open(self) -> bool:
        return self.status is not None and self.status.microphone_open

    @property
    def push_to_talk(self) -> bool:
        return self._settings is not None and self._settings.push_to_talk

    @property
    def wake_phrase(self) -> str:
        return self._settings.wake_phrase if self._settings else ""

    def toggle(self) -> None:
        self.stop() if self.on else self.start()

    def start(self) -> None:
        overview = self._session.overview
        if self.on or not overview:
            return
        if not overview.ready:
            self._session.problem_found.emit("Voice needs a chat model first. Get one in Models.")
            return
        self._settings = overview.settings.voice
        if self._may_download():
            self.on, self.preparing, self._cancel = True, "Starting…", threading.Event()
            self._session.core.run(self._converse, self._end, self._end, lasting=True)
            self.changed.emit()

    def stop(self) -> None:
        self._again = False
        if not self._cancel.is_set():  # A second cancellation would cut the closing short.
            self._cancel.set()
            self._session.core.call(lambda _: self._task and self._task.cancel())

    def mute(self, muted: bool) -> None:
        self.muted = muted and self.on
        self._steer(lambda conversation: conversation.mute(muted))
        self.changed.emit()

    def press(self, down: bool) -> None:
        self._steer(lambda conversation: conversation.press(down))

    def aim(self, chat_id: str | None, agent: str | None) -> None:
        """Speech goes to the chat in view."""
        if self._target != (chat_id, agent):
            self._target = chat_id, agent
            self._session.core.call(lambda _: self._take_aim())

    def find_devices(
        self, then: Callable[[Devices], object], failed: Callable[[str], object]
    ) -> None:
        async def find(_: Coterie) -> Devices:
            from coterie.voice.audio import devices

            if self._conversation:
                return await self._conversation.line.rescan()
            return await asyncio.wrap_future(devices.AUDIO_THREAD.submit(devices.rescan))

        self._session.core.run(find, then, failed)

    def _may_download(self) -> bool:
        from coterie.storage.models.catalog import PURPOSES, catalog

        assert self._session.overview and self._settings
        installed = {entry.name for entry in self._session.overview.models if entry.installed}
        missing = [catalog()[name] for name in self._settings.downloads if name not in installed]
        titles = " and ".join(f"{model.title} for {PURPOSES[model.kind]}" for model in missing)
        size = format_bytes(sum(model.download_bytes for model in missing))
        text = f"Voice needs {titles}. After this {size} download, it works offline."
        choices = {"Cancel": "", "Download": "primary"}
        return not missing or ask(self._window, "Set up voice?", text, choices) == "Download"

    async def _converse(self, app: Coterie) -> None:
        from coterie.app.parts.voice import open_conversation

        post, shown = self._session.core.post, ""

        def report(progress: Progress) -> None:
            nonlocal shown
            share = f" {progress.done / progress.total:.0%}" if progress.total else ""
            if shown != (shown := f"{progress.activity.rstrip('.')}…{share}"):
                post(partial(self._prepare, shown))

        self._task = asyncio.current_task()
        try:
            names = app.settings.voice.downloads
            await asyncio.to_thread(app.library.prepare, names, report, self._cancel)
            post(self._session.refresh)
            report(Progress("Starting"))
            conversation = await open_conversation(app, lambda e: post(partial(self._take, e)))
            self._conversation = conversation
            self._take_aim()
            await conversation.run(muted=self.muted)
        except asyncio.CancelledError:
            self._cancel.set()
        finally:
            self._conversation = self._task = None

    def _take_aim(self) -> None:
        if self._conversation:
            dialogue = self._conversation.dialogue
            dialogue.chat_id, dialogue.agent = self._target

    def _steer(self, action: Callable[[Conversation], Awaitable[None]]) -> None:
        async def steer(_: Coterie) -> None:
            if self._conversation:
                await action(self._conversation)

        self._session.core.run(steer)

    def _announce(self, text: str) -> None:
        async def announce(conversation: Conversation) -> None:
            conversation.dialogue.announce(text)

        self._steer(announce)

    def _prepare(self, activity: str) -> None:
        self.preparing = activity
        self.changed.emit()

    def _take(self, event: VoiceEvent) -> None:
        if event.type == "status":
            self.status = event
            self.changed.emit()
        elif event.type == "level":
            self.level_changed.emit(event.fraction)
        elif event.type == "began":
            self.began.emit(event)
        else:
            self.new_chat_wanted.emit()

    def _end(self, error: str | None) -> None:
        again, self._again = self._again, False
        self.on, self.status, self.muted = False, None, self.muted and again
        self.changed.emit()
        if error:
            self._session.problem_found.emit(error)
        elif again:
            self.start()

    def _follow_settings(self) -> None:
        assert self._session.overview
        before, now = self._settings, self._session.overview.settings.voice
        if not self.on or before is None or now == before:
            return
        self._settings = now
        if self.status and (now.language, now.choices) == (before.language, before.choices):
            self._steer(lambda conversation: conversation.configure(now))
            self.changed.emit()
        elif not self._cancel.is_set():  # Or it is already ending, perhaps for good.
            self.stop()
            self._again = True
