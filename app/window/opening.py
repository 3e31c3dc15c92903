"""Opens the file that an answer rests on. The system is never handed anything that it might run."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QProcess, Qt, QUrl
from PySide6.QtGui import QDesktopServices, QTextCursor
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit

from coterie.app.window.controls import STRETCH, Button, ElidedLabel, column, row
from coterie.app.window.plain_text import qt_length
from coterie.app.window.session import Session
from coterie.app.window.theme import font
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Source

_DOCUMENTS = {".pdf", ".docx", ".odt", ".xlsx", ".xls", ".ods", ".csv", ".tsv", ".html", ".htm"}
# Some desktops go by a file's content, whatever its name.
_PROGRAM = re.compile(rb"\A(#!|\x7fELF)|^\[Desktop Entry\]", re.MULTILINE)
_MAX_TEXT_BYTES = 1_000_000
# Linux viewers that ignore the page in a file's address, and the option that they take it by.
_PAGE_OPTIONS = {
    "evince": "--page-index",
    "papers": "--page-index",
    "atril": "--page-index",
    "xreader": "--page-index",
    "okular": "--page",
    "zathura": "--page",
}


def open_source(session: Session, source: Source, passage: str = "") -> None:
    """A document opens in its own application, other text in a viewer, and the rest by folder."""

    def attempt(opening: Callable[[], bool]) -> None:
        if not opening():
            session.problem_found.emit(f"No application on this computer opens {source.path}.")

    session.core.work(lambda _: _way_to_open(source, passage), attempt)


class TextViewer(QDialog):
    def __init__(self, path: Path, text: str, span: tuple[int, int]) -> None:
        super().__init__(QApplication.activeWindow())
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(path.name)
        self.resize(820, 600)
        self.text = QPlainTextEdit(text, readOnly=True)
        self.text.setProperty("kind", "inset")
        self.text.setAccessibleName(path.name)
        self.text.setFont(font(13, monospace=True))
        if max(map(len, text.split("\n"))) > 5000:  # Wrapping such a line takes Qt seconds.
            self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        start, end = (qt_length(text[:offset]) for offset in span)
        cursor = self.text.textCursor()
        cursor.setPosition(end)
        cursor.setPosition(start, QTextCursor.MoveMode.KeepAnchor)
        self.text.setTextCursor(cursor)
        folder = Button("Show its folder", lambda: _open_folder(path.parent), glyph="folder")
        close = Button("Close", self.close, "primary")
        close.setDefault(True)
        foot = row(ElidedLabel(str(path), "small"), STRETCH, folder, close)
        self.setLayout(column(self.text, foot, gap=12, margins=(16, 16, 16, 14)))
        folder.setVisible(path.is_absolute())


def _way_to_open(source: Source, passage: str) -> Callable[[], bool]:
    if not Path(source.path).is_absolute():  # A retriever's, such as s3://bucket/file.pdf.
        return partial(_view, Path(source.path), f"{source.path}\n\n{passage}", (0, 0))
    path = Path(source.path).resolve()  # The system follows a link, so its target is what counts.
    if path.is_dir():
        return partial(_open_folder, path)
    if not path.is_file():
        raise CoterieError(f"{source.path} is no longer there; it was moved, renamed or deleted.")
    with path.open("rb") as file:
        content = file.read(_MAX_TEXT_BYTES + 1)
    if path.suffix.lower() in _DOCUMENTS and not _PROGRAM.search(content[:4096]):
        page = source.page if path.suffix.lower() == ".pdf" else None
        viewer = _pdf_viewer() if page else None
        return partial(_open_document, path, page, viewer)
    if len(content) > _MAX_TEXT_BYTES or b"\0" in content:
        return partial(_open_folder, path.parent)
    text = "\n".join(re.split(r"\r\n?", content.decode("utf-8-sig", errors="replace")))
    return partial(_view, path, text, _span(text, source.place, passage))


def _span(text: str, place: str, passage: str) -> tuple[int, int]:
    if passage and (start := text.find(passage)) >= 0:
        return start, start + len(passage)
    if numbers := re.fullmatch(r"lines? (\d+)(?:[-–](\d+))?", place):
        lines, first = text.split("\n"), int(numbers[1])
        above = sum(len(line) + 1 for line in lines[: first - 1])
        return above, len("\n".join(lines[: int(numbers[2] or first)]))
    start = text.find(place)
    return (start, start + len(place)) if start >= 0 else (0, 0)


def _pdf_viewer() -> str | None:
    """The user's PDF viewer, if it is one that takes a page number."""
    if not shutil.which("xdg-mime"):
        return None
    query = ["xdg-mime", "query", "default", "application/pdf"]
    try:
        default = subprocess.run(query, capture_output=True, text=True, timeout=2).stdout.lower()
    except subprocess.TimeoutExpired:
        return None
    return next((name for name in _PAGE_OPTIONS if name in default and shutil.which(name)), None)


def _open_document(path: Path, page: int | None, viewer: str | None) -> bool:
    if viewer:
        arguments = [f"{_PAGE_OPTIONS[viewer]}={page}", str(path)]
        return QProcess.startDetached(viewer, arguments)[0]
    address = QUrl.fromLocalFile(str(path))
    if page:
        address.setFragment(f"page={page}")
    return QDesktopServices.openUrl(address)


def _open_folder(path: Path) -> bool:
    while sys.platform == "darwin" and path.suffix:  # There a folder may be an application.
        path = path.parent
    return QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))


def _view(path: Path, text: str, span: tuple[int, int]) -> bool:
    viewer = TextViewer(path, text, span)
    viewer.show()
    viewer.text.centerCursor()
    return True
