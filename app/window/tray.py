"""The icon through which voice and reminders carry on while the window is closed."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPen
from PySide6.QtWidgets import QMenu, QSystemTrayIcon, QWidget

from coterie.app.window.controls import add_action
from coterie.app.window.theme import app_icon
from coterie.app.window.voice.control import VoiceControl


class Tray(QSystemTrayIcon):
    def __init__(self, window: QWidget, voice: VoiceControl, leave: Callable[[], object]) -> None:
        super().__init__(window)
        self._window, self._voice = window, voice
        menu = QMenu(window)
        add_action(menu, "Show Coterie", self.bring_back)
        self._toggle = add_action(menu, "", voice.toggle)
        self._mute = add_action(menu, "", lambda: voice.mute(not voice.muted))
        menu.addSeparator()
        add_action(menu, "Quit", leave)
        self.setContextMenu(menu)
        self.activated.connect(self._clicked)
        voice.changed.connect(self._follow_voice)
        self._shown: object = None
        self._follow_voice()

    def take_over(self) -> bool:
        """Hide the window behind the icon, if this desktop has a tray."""
        if not self.isSystemTrayAvailable():
            return False
        self.show()
        self._window.hide()
        doing = "listening" if self._voice.microphone_open else "running"
        self.showMessage(f"Coterie is still {doing}", "Quit it from its icon in the tray.")
        return True

    def bring_back(self) -> None:
        self._window.show()
        self._window.raise_()
        self._window.activateWindow()
        self._follow_voice()

    def _clicked(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == QSystemTrayIcon.ActivationReason.Trigger:
            self.bring_back()

    def _follow_voice(self) -> None:
        voice = self._voice
        if self._shown == (shown := (voice.on, voice.muted, voice.microphone_open)):
            return
        self._shown = shown
        self._toggle.setText("Turn voice off" if voice.on else "Turn voice on")
        self._mute.setText("Unmute" if voice.muted else "Mute")
        self._mute.setVisible(voice.on)
        self.setIcon(_with_red_dot() if voice.microphone_open else app_icon())
        self.setToolTip("Coterie: microphone on" if voice.microphone_open else "Coterie")
        if voice.on and self.isSystemTrayAvailable():
            self.show()


def _with_red_dot() -> QIcon:
    pixmap = app_icon().pixmap(64, 64)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(Qt.GlobalColor.white, 4))
        painter.setBrush(QColor("#e5252f"))
        painter.drawEllipse(QRectF(30, 30, 32, 32))
    return QIcon(pixmap)
