"""The box that a message is typed in."""

import re

from PySide6.QtCore import QMimeData, QSizeF, QStringListModel, Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QInputMethodEvent, QKeyEvent, QTextCursor
from PySide6.QtWidgets import QCompleter, QListView, QPlainTextEdit, QStyledItemDelegate

from coterie.app.window.chat.attachments import local_files
from coterie.app.window.plain_text import qt_length, text_of

MAX_INLINE_CHARACTERS = 8000  # Qt lays a paragraph out again at every key, however long it is.
_MAX_LINES = 9
_MENTION = re.compile(r"(?:^|\s)[@＠]([^\s@]*)$")
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_PAGING = (Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class DraftEdit(QPlainTextEdit):
    submitted = Signal()
    long_text_pasted = Signal(str)
    files_pasted = Signal(list)
    paged = Signal(int)  # By -1 or 1.

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("kind", "draft")
        self.setAccessibleName("Message")
        self.setTabChangesFocus(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.names = QStringListModel(self)
        self.popup = QListView()
        self.popup.setProperty("kind", "popup")
        self.popup.setAccessibleName("Agents")
        self._completer = QCompleter(self.names, self)
        self._completer.setPopup(self.popup)
        self.popup.setItemDelegate(QStyledItemDelegate(self.popup))
        self._completer.setWidget(self)
        self._completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self._completer.activated.connect(self._complete)
        self._composing = False
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.ensurePolished()
        self._fit(QSizeF(0, 1))

    def text(self) -> str:
        return text_of(self)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if self.popup.isVisible() and key in (*_ENTER, Qt.Key.Key_Tab, Qt.Key.Key_Escape):
            event.ignore()  # The completer takes it.
        elif key in _ENTER and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        elif key in _ENTER:
            if not self._composing:  # Or Enter is picking a candidate in the input method.
                self.submitted.emit()
        elif key in _PAGING and not self.verticalScrollBar().maximum():
            self.paged.emit(-1 if key == Qt.Key.Key_PageUp else 1)
        else:
            super().keyPressEvent(event)
            self._offer_names()

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)
        self._offer_names()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if local_files(event.mimeData()):
            event.ignore()  # The page takes them, wherever on it they land.
        else:
            super().dragEnterEvent(event)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if files := local_files(source):
            self.files_pasted.emit(files)
        elif len(text := source.text()) > MAX_INLINE_CHARACTERS:
            self.long_text_pasted.emit(text)
        else:
            super().insertFromMimeData(source)

    def focusNextPrevChild(self, forward: bool) -> bool:
        return not self.popup.isVisible() and super().focusNextPrevChild(forward)

    def _mention(self) -> str | None:
        """What follows the @ that the caret is in."""
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        typed = _MENTION.search(cursor.selectedText()[-80:])
        return typed[1] if typed else None

    def _offer_names(self) -> None:
        typed = None if self._composing else self._mention()
        self._completer.setCompletionPrefix(typed or "")
        if typed is None or not self._completer.completionCount():
            self.popup.hide()
            return
        area = self.cursorRect()
        area.setWidth(220)
        self._completer.complete(area)
        self.popup.setFixedHeight(
            self.popup.sizeHintForRow(0) * min(7, self._completer.completionCount()) + 10
        )
        corner = self.viewport().mapToGlobal(area.topLeft())
        self.popup.move(corner.x() - 12, corner.y() - self.popup.height() - 6)
        self.popup.setCurrentIndex(self._completer.completionModel().index(0, 0))

    def _complete(self, name: str) -> None:
        cursor = self.textCursor()
        typed = qt_length(self._mention() or "")
        cursor.setPosition(cursor.position() - typed, QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(name + " ")

    def _fit(self, size: QSizeF) -> None:
        lines = min(_MAX_LINES, max(1, int(size.height())))
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 10)
