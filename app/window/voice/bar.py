"""The strip under every page while voice is on."""

from collections import deque
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QWidget

from coterie.app.window.controls import Button, ElidedLabel, Label, Picture, column, row, set_kind
from coterie.app.window.shortcuts import Shortcut
from coterie.app.window.theme import theme
from coterie.app.window.voice.control import VoiceControl

# A title, an icon, and a hint for when there is no caption.
_STATES = {
    "listening": ("Listening", "microphone", "Just talk. Say “stop listening” to end."),
    "hearing": ("Hearing you", "microphone", "…"),
    "thinking": ("Thinking", "thought", "…"),
    "speaking": ("Speaking", "speaker", ""),
    "asking": ("Say yes or no", "shield", ""),
    "muted": ("Muted", "muted", "Reminders are still spoken."),
}
_CAPTION_CHARACTERS = 75


class Meter(QWidget):
    """The last second or so of the microphone's level."""

    _BARS, _PITCH, _HEIGHT = 12, 5, 26

    def __init__(self) -> None:
        super().__init__()
        self.levels = deque([0] * self._BARS, self._BARS)
        self.setFixedSize(self._BARS * self._PITCH, self._HEIGHT)
        self.setAccessibleName("Microphone level")

    def add(self, fraction: float) -> None:
        before = [*self.levels]
        self.levels.append(round(fraction * self._HEIGHT / 2) * 2)
        if [*self.levels] != before:
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for number, level in enumerate(self.levels):
                height = max(3, level)
                painter.setBrush(theme.color("accent" if level else "faint"))
                bar = QRectF(number * self._PITCH, (self._HEIGHT - height) / 2, 3, height)
                painter.drawRoundedRect(bar, 1.5, 1.5)


class VoiceBar(QFrame):
    def __init__(self, voice: VoiceControl, show_settings: Callable[[], object]) -> None:
        super().__init__()
        self._voice = voice
        self.setProperty("kind", "voice")
        self._picture = Picture("microphone", 24, "accent")
        self.title, self.caption = Label(kind="strong"), ElidedLabel(kind="muted")
        self.microphone, self.meter = Label(), Meter()
        self.talk = Button("Hold to talk", kind="primary", glyph="microphone")
        self._mute = Button("Mute", lambda: voice.mute(not voice.muted), glyph="muted")
        settings = Button("Voice settings", show_settings, "icon", "settings")
        end = Button("Turn voice off", voice.stop, "icon", "close")
        words = column(row(self.title, self.microphone, None), self.caption, gap=2)
        items = self._picture, 4, words, self.meter, 6, self.talk, self._mute, settings, end
        layout = row(*items, margins=(20, 10, 14, 10))
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.talk.pressed.connect(lambda: voice.press(True))
        self.talk.released.connect(lambda: voice.press(False))
        voice.changed.connect(self._show)
        voice.level_changed.connect(self.meter.add)
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """On the window, where the talk key arrives: a shortcut would not see it being let go."""
        if event.type() == QEvent.Type.WindowDeactivate and self._voice.on:
            self._voice.press(False)
        if not (isinstance(event, QKeyEvent) and self._voice.on) or event.isAutoRepeat():
            return False
        if event.key() == QKeySequence(Shortcut.TALK.keys)[0].key():  # type: ignore[index]
            self._voice.press(event.type() != QEvent.Type.KeyRelease)
        return False

    def _show(self) -> None:
        voice, status = self._voice, self._voice.status
        self.setVisible(voice.on)
        if status is None:
            title, glyph, hint = "Voice", "microphone", voice.preparing
        elif status.state != "waiting":
            title, glyph, hint = _STATES[status.state]
        elif voice.push_to_talk:
            title, glyph, hint = "Ready", "muted", f"Hold the button or {Shortcut.TALK.native}."
        elif voice.wake_phrase and status.microphone_open:
            title, glyph, hint = "Waiting", "microphone", f"Start with “{voice.wake_phrase}”."
        else:
            title, glyph, hint = "Not listening", "warning", ""
        caption, problem = (status.caption, status.problem) if status else ("", "")
        if status and status.state == "hearing" and len(caption) > _CAPTION_CHARACTERS:
            caption = "…" + caption[-_CAPTION_CHARACTERS:].split(" ", 1)[-1]
        self.title.setText(title)
        self._picture.set_source(glyph, "muted" if glyph == "muted" else "accent")
        self.caption.setText(caption or problem or hint)
        set_kind(self.caption, "" if caption else "caution" if problem else "muted")
        self.microphone.setText(f"Microphone {'on' if voice.microphone_open else 'off'}")
        set_kind(self.microphone, "tag-danger" if voice.microphone_open else "tag")
        self.talk.setVisible(voice.push_to_talk)
        self.talk.setEnabled(status is not None and not voice.muted)
        self._mute.setVisible(not voice.push_to_talk or voice.muted)
        self._mute.set_label("Unmute" if voice.muted else "Mute")
        self._mute.set_glyph("microphone" if voice.muted else "muted")
