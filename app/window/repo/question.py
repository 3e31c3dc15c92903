"""The card with which a run asks the user something."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QWidget

from coterie.app.window.controls import (
    STRETCH,
    Button,
    Label,
    Picture,
    clear,
    column,
    frame,
    revealed,
    row,
)
from coterie.app.window.repo.widgets import Listing
from coterie.app.window.transcript.approval import ARMING_MS
from coterie.runtime.squad.state import Question

_LINES_IN_VIEW = 7


class QuestionCard(QWidget):
    def __init__(self, answer: Callable[[str], object]) -> None:
        super().__init__()
        self._answer = answer
        self.question: Question | None = None
        self._title, self._detail = Label(kind="heading", wrap=True), Listing("Details")
        self.words = QLineEdit()
        self.words.setAccessibleName("Your answer")
        self.words.returnPressed.connect(self._send_words)
        self._buttons = row()
        self._send = Button("Send", self._send_words)
        self._foot = frame("", column(row(self.words, self._send), row(self._buttons, STRETCH)))
        self._arming = QTimer(self, singleShot=True)
        self._arming.timeout.connect(lambda: self._foot.setEnabled(True))
        heading = row(Picture("shield", 22, "warning"), self._title, gap=10)
        self.setLayout(
            column(
                frame(
                    "approval", column(heading, self._detail, self._foot, margins=(16, 12, 16, 14))
                )
            )
        )
        self.hide()

    def show_question(self, question: Question | None) -> None:
        self.setVisible(question is not None)
        if question == self.question:
            return
        self.question = question
        if question is None:
            return
        self._title.setText(revealed(question.text))
        self._detail.show_text(question.detail)
        self._detail.setVisible(bool(question.detail))
        lines = min(
            sum(len(line) // 70 + 1 for line in question.detail.split("\n")), _LINES_IN_VIEW
        )
        self._detail.setFixedHeight(lines * (self._detail.fontMetrics().lineSpacing() + 1) + 20)
        self.words.clear()
        self.words.setPlaceholderText(question.words)
        for widget in (self.words, self._send):
            widget.setVisible(bool(question.words))
        clear(self._buttons)
        for number, (word, meaning) in enumerate(question.options.items()):
            self._buttons.addWidget(
                Button(meaning, partial(self._answer, word), "" if number else "primary")
            )
        self._foot.setEnabled(False)
        self._arming.start(ARMING_MS)

    def _send_words(self) -> None:
        if self.words.text().strip():
            self._answer(self.words.text())
