"""The settings for talking."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox

from coterie.app.window.controls import Callout, Label
from coterie.app.window.fields import Choice, Number, Words
from coterie.app.window.pages.form import FormPage, Setting
from coterie.app.window.session import Overview
from coterie.app.window.shortcuts import Shortcut
from coterie.app.window.voice.control import VoiceControl
from coterie.storage.models.catalog import catalog
from coterie.storage.models.languages import languages

if TYPE_CHECKING:
    from coterie.voice.audio.devices import Devices

_SYSTEM = {"": "The system's choice"}


def _languages() -> Choice:
    ordered = sorted(languages().values(), key=lambda language: language.name)
    return Choice({language.code: language.name for language in ordered})


def _transcribers() -> Choice:
    return Choice({m.name: m.title for m in catalog().values() if m.kind == "transcriber"})


_SECTIONS = {
    "Listening": [
        Setting("voice.microphone", "Microphone", "", lambda: Choice(_SYSTEM)),
        Setting("voice.language", "Language", "The one that you speak.", _languages),
        Setting(
            "voice.push_to_talk",
            "Push to talk",
            f"The microphone is open only while you hold the button or {Shortcut.TALK.keys}.",
            QCheckBox,
        ),
        Setting(
            "voice.wake_phrase",
            "Wake phrase",
            "Answer only what starts with these words. The microphone stays open to hear them.",
            lambda: Words("None"),
        ),
        Setting(
            "voice.transcriber",
            "Speech recognition",
            "A larger model hears better and answers later.",
            _transcribers,
        ),
    ],
    "Speaking": [
        Setting("voice.speaker", "Speaker", "", lambda: Choice(_SYSTEM)),
        Setting(
            "voice.voice", "Voice", "A new one is downloaded when it is needed.", lambda: Choice({})
        ),
        Setting("voice.speed", "Speed", "From 0.5 to 2.", lambda: Number(0.5, 2, 0.05)),
    ],
}


class VoicePage(FormPage):
    shortcut = Shortcut.VOICE
    glyph = "microphone"

    def build(self) -> None:
        self.problem = Callout("warning")
        self.problem.hide()
        intro = (
            f"Press the microphone in a chat, or {Shortcut.LISTEN.native}, and talk. "
            "Speech is worked out on this computer, and no sound is stored."
        )
        self.lay_out(_SECTIONS, Label(intro, "muted", wrap=True), self.problem)

    def show_overview(self, overview: Overview) -> None:
        own = languages()[overview.settings.voice.language].voices
        voices = [catalog()[name.casefold()] for name in own or languages()["en"].voices]
        # With no setting, a language speaks in its first voice.
        options = {"": voices.pop(0).title if own else "None for this language"}
        self._offer("voice.voice", options | {voice.name: voice.title for voice in voices})
        super().show_overview(overview)

    def changes_for(self, key: str, value: object) -> Mapping[str, object]:
        return {key: value} | ({"voice.voice": ""} if key == "voice.language" else {})

    def showEvent(self, event: QShowEvent) -> None:
        if voice := self.window().findChild(VoiceControl):
            voice.find_devices(self._show_devices, self.problem.tell)

    def _show_devices(self, devices: Devices) -> None:
        self._offer("voice.microphone", _SYSTEM | {name: name for name in devices.microphones})
        self._offer("voice.speaker", _SYSTEM | {name: name for name in devices.speakers})
        self.problem.tell("" if devices.microphones else "No microphone was found.")
        self.update_overview()

    def _offer(self, key: str, options: Mapping[str, str]) -> None:
        field = self.fields[key]
        assert isinstance(field, Choice)
        field.offer(options)
