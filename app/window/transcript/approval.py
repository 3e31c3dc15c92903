"""The card that asks whether a tool may run. It never takes the focus by itself."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QSizeF, Qt, QTimer
from PySide6.QtGui import QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QWidget

from coterie.app.window.controls import (
    STRETCH,
    Button,
    Label,
    Picture,
    column,
    frame,
    revealed,
    row,
    shortened,
)
from coterie.app.window.plain_text import wrap_to_suit
from coterie.app.window.shortcuts import Shortcut
from coterie.app.window.theme import font, theme
from coterie.app.window.transcript.row_widgets import ControlRow, Requests
from coterie.app.window.transcript.rows import Question
from coterie.app.window.transcript.text_row import INDENT

if TYPE_CHECKING:
    from coterie.tools.seam import ApprovalRequest, Decision

ARMING_MS = 600  # A click or key that was meant for what stood here before does nothing.
_LINES_IN_VIEW = 10
_CHOICES: dict[Decision, tuple[str, str, str]] = {
    "once": ("Allow once", "primary", "Run it this time"),
    "no": ("Don't allow", "", "Skip it this time"),
    "always": ("Always allow", "quiet", "Run this tool with any arguments, without asking"),
    "never": ("Never allow", "quiet", "Refuse this tool without asking"),
}


class ApprovalRow(ControlRow):
    def __init__(self, parent: QWidget, requests: Requests) -> None:
        super().__init__(parent)
        self._requests = requests
        self._title, self._origin = Label(kind="heading", wrap=True), Label("", "small", wrap=True)
        self._about = Label(kind="muted", wrap=True)
        self._arguments = _Arguments()
        self._rest = Label(kind="tag-warning")
        self._arguments.verticalScrollBar().rangeChanged.connect(self._mention_the_rest)
        self._buttons = {decision: self._button(decision) for decision in _CHOICES}
        self._arming = QTimer(self, singleShot=True)
        self._arming.timeout.connect(lambda: self._enable(True))
        self._focus_wanted = False

        once, no, always, never = self._buttons.values()
        keys = Label(Shortcut.APPROVAL.native, "key")
        keys.setToolTip(Shortcut.APPROVAL.purpose)
        words = column(self._title, self._origin, gap=1)
        heading = row(Picture("shield", 24, "warning"), words, column(keys, STRETCH), gap=10)
        heading.setStretch(1, 1)
        foot = row(once, no, STRETCH, always, never)
        parts = heading, self._about, self._arguments, row(self._rest, STRETCH), foot
        self._card = frame("approval", column(*parts, margins=(16, 14, 16, 14)))
        self.setLayout(row(self._card, margins=(INDENT, 0, 0, 8)))
        self._rest.hide()

    def show_row(self, question: Question) -> None:
        self._request: ApprovalRequest = question.request
        call = self._request.call
        title = f"Allow {revealed(call.name)} to run?"
        self._title.setText(title)
        origin = self._request.origin
        self._origin.setText(f"From {revealed(origin)}" if origin else "Built into Coterie")
        self._about.tell(shortened(self._request.description, 240))
        self._arguments.show_arguments(call.arguments)
        self._card.setAccessibleName(title)
        for decision, button in self._buttons.items():
            button.setAccessibleDescription(f"{call.name}: {_CHOICES[decision][2]}")
        self._enable(False)
        self._arming.start(ARMING_MS)

    def take_focus(self) -> None:
        self._focus_wanted = True
        self._enable(not self._arming.isActive())

    def _button(self, decision: Decision) -> Button:
        text, kind, meaning = _CHOICES[decision]
        button = Button(text, lambda: self._requests.decide.emit(self._request, decision), kind)
        button.setToolTip(meaning)
        button.setAutoDefault(True)  # Enter presses it, but only while it has the focus.
        return button

    def _enable(self, enabled: bool) -> None:
        for button in self._buttons.values():
            button.setEnabled(enabled)
        if enabled and self._focus_wanted:
            self._focus_wanted = False
            self._buttons["once"].setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _mention_the_rest(self, _least: int, most: int) -> None:
        self._rest.tell("There is more: scroll the arguments to see all of them." if most else "")


class _Arguments(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(readOnly=True, tabChangesFocus=True)
        self.setProperty("kind", "inset")
        self.setAccessibleName("Arguments")
        self.setFont(font(13, monospace=True))
        self.document().documentLayout().documentSizeChanged.connect(self._fit)

    def show_arguments(self, arguments: Mapping[str, Any]) -> None:
        self.setPlainText("" if arguments else "No arguments")
        name_look, value_look = QTextCharFormat(), QTextCharFormat()
        name_look.setForeground(theme.color("accent"))
        values = {name: _spelled(value) for name, value in arguments.items()}
        wrap_to_suit(self, " ".join([*values, *values.values()]))
        cursor = QTextCursor(self.document())
        # Long values come last, where they cannot push a short one out of view.
        for name in sorted(values, key=lambda name: "\n" in values[name] or len(values[name]) > 80):
            if not cursor.atStart():
                cursor.insertBlock()
            cursor.insertText(revealed(name).replace("\n", "⟨U+000A⟩") + ": ", name_look)
            cursor.insertText(values[name], value_look)
        self.moveCursor(QTextCursor.MoveOperation.Start)

    def _fit(self, size: QSizeF) -> None:
        lines = min(_LINES_IN_VIEW, max(1, int(size.height())))
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 20)


def _spelled(value: Any) -> str:
    """Further lines are indented, so that none can pass for another argument."""
    plain = isinstance(value, str) and value and value == value.strip(" ")
    text = revealed(value if plain else json.dumps(value, ensure_ascii=False))
    return f"\n{text}".replace("\n", "\n    ") if "\n" in text else text
