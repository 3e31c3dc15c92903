"""The files that will go with the message being written."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog

from coterie.app.window.chips import Chips, chip, file_name
from coterie.app.window.controls import Button

MAX_FILES = 20
_FOR_MANY = "To ask about many files, add their folder on the Documents page."


def local_files(data: QMimeData) -> list[str]:
    return [url.toLocalFile() for url in data.urls() if url.isLocalFile()]


def accept_as_copy(event: QDropEvent) -> None:
    """A file manager that proposed a move would delete the file."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.accept()


class Attachments(Chips):
    changed = Signal()
    refused = Signal(str)  # Why the last files were not all added; empty when they were.

    def __init__(self) -> None:
        super().__init__()
        self.paths: list[str] = []
        self.locked = False  # While a sent message is edited, which keeps its own files.
        self.hide()

    def browse(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self.window(), "Attach files")[0]:
            self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        kept, refusal = dict.fromkeys(self.paths), ""
        for path in paths:
            if self.locked:
                refusal = "An edited message keeps its files. Attach others to a new message."
            elif Path(path).is_dir():
                refusal = f"{file_name(path)} is a folder. {_FOR_MANY}"
            elif len(kept) >= MAX_FILES and path not in kept:
                refusal = f"A message takes {MAX_FILES} files at most. {_FOR_MANY}"
            else:
                kept[path] = None
        self.set_paths(kept)
        self.refused.emit(refusal)

    def set_paths(self, paths: Iterable[str]) -> None:
        self.paths = [*dict.fromkeys(paths)]
        self.set_buttons(map(self._chip, self.paths))
        self.setVisible(bool(self.paths))
        self.changed.emit()

    def _chip(self, path: str) -> Button:
        tip = f"{path}\nClick to remove it."
        button = chip(f"{file_name(path)}  ×", tip, partial(self._remove, path), "attach")
        button.setAccessibleName(f"Remove {file_name(path)}")
        return button

    def _remove(self, path: str) -> None:
        self.set_paths(other for other in self.paths if other != path)
