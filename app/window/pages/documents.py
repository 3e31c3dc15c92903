"""The folders that the documents agent reads, and how far their indexing has come."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QProgressBar

from coterie.app.window.chat.attachments import accept_as_copy, local_files
from coterie.app.window.controls import (
    STRETCH,
    Button,
    Callout,
    ElidedLabel,
    Item,
    Label,
    column,
    frame,
    row,
)
from coterie.app.window.dialogs import confirm
from coterie.app.window.pages.page import Page, Sections, described, page_body
from coterie.app.window.session import Overview
from coterie.app.window.shortcuts import Shortcut

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.storage.documents.indexing import Step
    from coterie.storage.documents.library import Status

_INTRO = (
    "Ask about the files in these folders, and get answers that cite them. They are read on this "
    "computer: PDF, Word, Markdown, text, HTML, CSV, Excel and code."
)
_EMPTY = "Add a folder, or drop one here. To ask about a single file, drop it into a chat."
_PROBLEMS_SHOWN = 50


class DocumentsPage(Page):
    shortcut = Shortcut.DOCUMENTS
    glyph = "documents"

    def build(self) -> None:
        self._status: Status | None = None
        self._empty, self.failure = Callout("info"), Callout("danger")
        self.doing, self._bar = Label(kind="small"), QProgressBar(textVisible=False)
        self._bar.setAccessibleName("Indexing")
        self._go_on = Button("Index now", self._index_now)
        state = row(self.doing, STRETCH, self._go_on)
        self._progress = frame("card", column(state, self._bar, margins=(16, 12, 16, 14)))
        self._sections = Sections()
        for widget in (self._empty, self.failure, self._progress):
            widget.hide()
        add = Button("Add a folder…", self._browse, "primary", "plus")
        heading = row(Label("Documents", "title"), STRETCH, add)
        intro = Label(_INTRO, "muted", wrap=True)
        body = page_body(
            heading, intro, 2, self.failure, self._empty, self._progress, self._sections
        )
        self.setLayout(column(body))
        self.setAcceptDrops(True)
        # Indexing reports each file, which is far more often than is worth drawing.
        self._soon = QTimer(self, singleShot=True, interval=400)
        self._soon.timeout.connect(self._read)
        self.session.core.call(self._follow)

    def show_overview(self, overview: Overview) -> None:
        self._read()

    def add(self, folder: Path) -> None:
        self._change(lambda app: app.documents.add(folder))

    def showEvent(self, event: object) -> None:
        self._read()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if local_files(event.mimeData()):
            accept_as_copy(event)

    def dropEvent(self, event: QDropEvent) -> None:
        accept_as_copy(event)
        for folder in local_files(event.mimeData()):
            self.add(Path(folder))

    def _index_now(self) -> None:
        self.session.core.run(
            lambda app: app.documents.library.index_folders(),
            failed=self.failure.tell,
            lasting=True,
        )

    def _follow(self, app: Coterie) -> None:
        app.documents.library.on_change = lambda: self.session.core.post(self._read_soon)

    def _read_soon(self) -> None:
        if self.isVisible() and not self._soon.isActive():
            self._soon.start()

    def _read(self) -> None:
        def read(app: Coterie) -> tuple[Status, Step | None]:
            return app.documents.library.status(), app.documents.library.step

        self.session.core.run(
            lambda app: asyncio.to_thread(read, app), lambda got: self._show(*got)
        )

    def _show(self, status: Status, step: Step | None) -> None:
        self._progress.setVisible(step is not None)
        if step:
            more = (
                "Paused on battery."
                if step.paused
                else "You can already ask about what has been read."
            )
            self.doing.setText(f"{step}. {more}")
            self._go_on.setVisible(step.paused)
            self._bar.setRange(0, step.total)
            self._bar.setValue(step.done)
        if status != self._status:
            self._status = status
            self._empty.tell("" if status.folders else _EMPTY)
            self.failure.tell(status.failure)
            problems = [*status.problems.items()]
            self._sections.show_cards(
                ("Folders", [self._folder(*each) for each in status.folders.items()]),
                (
                    f"Not read in full ({len(problems):,})",
                    [_problem(*each) for each in problems[:_PROBLEMS_SHOWN]],
                ),
            )

    def _folder(self, folder: str, count: int) -> Item:
        name = Path(folder).name or folder
        remove = Button(f"Remove {name}", lambda: self._remove(folder), "icon", "trash")
        files = Label(f"{count:,} file{'s' * (count != 1)}", "tag")
        return described(row(ElidedLabel(name, "strong"), files, STRETCH), folder, remove)

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Add a folder"):
            self.add(Path(folder))

    def _remove(self, folder: str) -> None:
        kept = "Its text is deleted from the index. Your files stay as they are."
        if confirm(self, f"Remove {Path(folder).name}?", kept, "Remove"):
            self._change(lambda app: app.documents.remove(Path(folder)))

    def _change(self, work: Callable[[Coterie], Awaitable[None]]) -> None:
        self.failure.tell("")
        self.session.core.run(work, lambda _: self.session.refresh(), self.failure.tell)


def _problem(path: str, cause: str) -> Item:
    name = ElidedLabel(Path(path).name, "strong")
    return described(name, f"{cause[:1].upper()}{cause[1:]}. In {Path(path).parent}")
