"""Getting, choosing and removing models. It is also the first thing that a newcomer sees."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from coterie.app.window.controls import (
    STRETCH,
    Button,
    Callout,
    ElidedLabel,
    Item,
    Label,
    centered,
    column,
    row,
    shortened,
)
from coterie.app.window.dialogs import confirm
from coterie.app.window.pages.model_job import ModelJob
from coterie.app.window.pages.page import PAGE_WIDTH, Page, Sections, card, described, page_body
from coterie.app.window.pages.remote_models import add_server, remote_lines
from coterie.app.window.session import Overview
from coterie.app.window.shortcuts import Shortcut
from coterie.storage.models.progress import format_bytes

if TYPE_CHECKING:
    from coterie.runtime.models.library import ModelEntry

_USUAL = "Models run on this computer, unless you add one elsewhere. Nothing is downloaded unasked."
_FIRST_RUN = "Your team needs a model to think with. After one download, it all works offline."
_SETTINGS = {
    "chat": "model",
    "embedder": "embedder",
    "transcriber": "voice.transcriber",
    "voice": "voice.voice",
}
_ORIGINS = {"pulled": "Hugging Face", "imported": "Converted", "file": "File on disk"}


class ModelsPage(Page):
    shortcut = Shortcut.MODELS
    glyph = "models"

    def build(self) -> None:
        self._setting_up = False
        self._title, self._intro = Label(kind="title"), Label(kind="muted", wrap=True)
        self._offline = Button("Prepare for offline", self._prepare, glyph="download")
        self._offline.setToolTip("Fetch every model that your settings and agents use")
        self._start = Button("Download and start", self._prepare, "primary", "download")
        self._next_step = Callout("info", self._start)
        self.job = ModelJob(self.session)
        self._lists = Sections()
        self.reference = QLineEdit(placeholderText="owner/repository, or the link to a GGUF file")
        self.reference.setAccessibleName("Hugging Face repository or file")
        self.reference.returnPressed.connect(self._pull_reference)
        self._pull = Button("Pull", self._pull_reference)
        self._browse = Button("Choose a file…", self._add_file, glyph="folder")
        hub = described(Label("From Hugging Face", "strong"), "", self.reference, self._pull)
        hub.setStretch(0, 0)
        about_files = "It is used where it lies. Models of LM Studio and Jan are found for you."
        disk = described(Label("A GGUF file on this computer", "strong"), about_files, self._browse)

        connect = Button("Add…", lambda: add_server(self, self.session, {}), glyph="cloud")
        about_servers = "An OpenAI-compatible server, Anthropic or Amazon Bedrock."
        server = described(Label("A model on another machine", "strong"), about_servers, connect)

        top = QWidget()  # It stays in view, so that progress shows wherever the click was.
        heading = row(self._title, STRETCH, self._offline)
        top.setLayout(column(heading, self._intro, 2, self._next_step, self.job))
        body = page_body(
            self._lists, Label("Add another", "heading"), card(hub, disk, server), top=10
        )
        self.setLayout(column(centered(top, PAGE_WIDTH, (28, 26, 40, 8)), body, gap=0))
        self.job.running_changed.connect(self.update_overview)
        self.job.succeeded.connect(self._arrived)

    def show_overview(self, overview: Overview) -> None:
        idle = not self.job.running
        self._setting_up |= not overview.ready
        self._title.setText("Models" if overview.model_titles else "Welcome to Coterie")
        self._intro.setText(_USUAL if overview.model_titles else _FIRST_RUN)
        self._next_step.tell(_next_step(overview) if idle else "")
        self._offline.setVisible(overview.ready)
        for button in (self._offline, self._pull, self._browse):
            button.setEnabled(idle)
        models = sorted(overview.models, key=lambda entry: entry.kind != "chat")
        self._lists.show_cards(
            ("On other machines", remote_lines(self, self.session, overview)),
            ("On this computer", [self._line(e, overview) for e in models if e.installed]),
            ("Catalog", [self._line(e, overview) for e in models if not e.installed]),
        )

    def may_close(self) -> bool:
        return self.job.may_quit()

    def shut_down(self) -> None:
        self.job.cancel()

    def _line(self, entry: ModelEntry, overview: Overview) -> Item:
        origin = "" if entry.origin == "catalog" else _ORIGINS.get(entry.origin, entry.origin)
        facts = f"{format_bytes(entry.size_bytes)} on disk", entry.licence, origin
        tags = [Label(shortened(fact, 28), "tag") for fact in facts if fact]
        if not entry.fits:
            tags.append(Label("Needs more memory", "tag-warning"))
        elif entry.recommended:
            tags.append(Label("Recommended", "tag-accent"))
        elif not entry.installed and entry.kind == "chat" and entry.origin == "catalog":
            tags.append(Label("Fits this computer", "tag-good"))
        title = row(ElidedLabel(entry.title, "strong"), 2, *tags, STRETCH, gap=6)
        return described(title, entry.description, *self._controls(entry, overview))

    def _controls(self, entry: ModelEntry, overview: Overview) -> list[Item]:
        controls: list[Item] = []
        settings = overview.settings
        in_use = overview.model, settings.embedder, *settings.voice.choices
        if entry.installed and entry.name in in_use:
            controls.append(Label("In use", "good"))
        elif entry.installed:
            key = _SETTINGS[entry.kind]
            controls.append(use := Button("Use", lambda: self._use(entry.name, key)))
            use.setAccessibleName(f"Use {entry.title}")
        elif entry.origin != "file":
            size = format_bytes(entry.download_bytes) if entry.download_bytes else "Repair"
            get = Button(size, lambda: self._download(entry.name, entry.title), glyph="download")
            get.setAccessibleName(f"Download {entry.title}")
            get.setToolTip("Download")
            get.setMinimumWidth(104)
            get.setEnabled(not self.job.running)
            controls.append(get)
        if entry.removable:
            remove = Button(f"Remove {entry.title}", lambda: self._remove(entry), "icon", "trash")
            remove.setEnabled(not self.job.running)
            controls.append(remove)
        return controls

    def _prepare(self) -> None:
        speech = bool(self.session.overview and self.session.overview.ready)  # Not at first run.
        self.job.start(
            lambda app, report, cancel: app.library.prepare(
                app.needed_models(speech=speech), report, cancel
            ),
            "Ready for offline use: every model that your team needs is on this computer.",
        )

    def _download(self, name: str, title: str) -> None:
        self.job.start(
            lambda app, report, cancel: [
                app.library.pull(name, report, cancel),
                *app.library.prepare([], report, cancel),  # The router's model comes with any.
            ],
            f"{title} is on this computer.",
        )

    def _pull_reference(self) -> None:
        if reference := self.reference.text().strip():
            self._download(reference, shortened(reference, 100))

    def _add_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "Choose a model", "", "GGUF (*.gguf *.GGUF)")
        if path:
            self.job.start(
                lambda app, report, cancel: [app.library.add(path, report, cancel)],
                "The model has been added.",
            )

    def _arrived(self, entries: list[ModelEntry]) -> None:
        overview = self.session.overview
        chat_models = [entry.name for entry in entries if entry.kind == "chat"]
        if overview and overview.model is None and chat_models:
            self._use(chat_models[0])
        else:
            self._finish_setup()

    def _use(self, name: str, key: str = "model") -> None:
        self.session.change_settings({key: name}, self._finish_setup)

    def _finish_setup(self) -> None:
        if self._setting_up and self.session.overview and self.session.overview.ready:
            self._setting_up = False
            if self.isVisible():
                self.finished.emit()

    def _remove(self, entry: ModelEntry) -> None:
        kept = "Coterie forgets it. The file stays where it is."
        text = kept if entry.origin == "file" else f"This frees {format_bytes(entry.size_bytes)}."
        if confirm(self, f"Remove {entry.title}?", text, "Remove"):
            self.session.core.work(lambda app: app.library.remove(entry.name))
            self.session.refresh(lambda: self._replace_if_chosen(entry.name))

    def _replace_if_chosen(self, removed: str) -> None:
        overview = self.session.overview
        if overview and overview.settings.model == removed and overview.chat_models:
            self.session.change_settings({"model": None})
        elif overview and overview.settings.embedder == removed:
            left = [e.name for e in overview.models if e.kind == "embedder" and e.installed]
            if left:
                self._use(left[0], "embedder")


def _next_step(overview: Overview) -> str:
    """What the button that fetches everything would do; empty when nothing is missing."""
    missing = [entry for entry in overview.models if not entry.installed]
    router = [entry for entry in missing if entry.name == overview.settings.embedder]
    if overview.model:
        sizes = format_bytes(sum(entry.download_bytes for entry in router))
        return f"The router needs a small model of its own ({sizes})." if router else ""
    wanted = overview.settings.model
    for entry in missing:
        if entry.name == wanted or (wanted is None and entry.recommended):
            size = format_bytes(sum(each.download_bytes for each in [entry, *router]))
            why = "Your settings name" if wanted else "For this computer, start with"
            return f"{why} {entry.title}, a {size} download."
    return overview.model_problem
