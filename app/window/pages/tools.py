"""The tools by where they come from: add, turn off, inspect and try them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QLineEdit, QMenu

from coterie.app.window.controls import (
    STRETCH,
    Button,
    Callout,
    ElidedLabel,
    Item,
    Label,
    add_action,
    column,
    row,
    shortened,
)
from coterie.app.window.dialogs import confirm
from coterie.app.window.pages import tool_editors
from coterie.app.window.pages.page import Page, Sections, described, page_body
from coterie.app.window.pages.tool_inspector import ToolInspector, text_box
from coterie.app.window.session import Overview
from coterie.app.window.shortcuts import Shortcut

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.tools.approvals import Standing
    from coterie.tools.files import ToolFile
    from coterie.tools.mcp.status import ServerStatus
    from coterie.tools.seam import Problem, ToolSpec

_INTRO = "What your agents can look up and do. A tool that may change things asks you first."
_STATES = {
    "off": ("Off", "tag"),
    "idle": ("Starts when needed", "tag"),
    "connecting": ("Connecting…", "tag-accent"),
    "connected": ("Connected", "tag-good"),
    "needs_sign_in": ("Needs sign-in", "tag-warning"),
    "failed": ("Failed", "tag-danger"),
}
_MOST_LISTED = 60


@dataclass(frozen=True, slots=True)
class _Stock:
    specs: Sequence[ToolSpec]
    servers: Sequence[ServerStatus]
    files: Sequence[ToolFile]
    problems: Sequence[Problem]
    standing: dict[str, Standing | None]


class ToolsPage(Page):
    shortcut = Shortcut.TOOLS
    glyph = "tool"

    def build(self) -> None:
        self._stock: _Stock | None = None
        self._open: set[str] = set()  # The origins whose tools are listed.
        self.failure, self._sections = Callout("danger"), Sections()
        self.failure.hide()
        self.filter = QLineEdit(placeholderText="Find a tool", clearButtonEnabled=True)
        self.filter.setAccessibleName("Find a tool")
        self.filter.setFixedWidth(200)
        self.filter.textChanged.connect(self._draw)
        add = Button("Add", None, "primary", "plus")
        add.set_menu(self._offer_additions)
        heading = row(Label("Tools", "title"), STRETCH, self.filter, add)
        intro = Label(_INTRO, "muted", wrap=True)
        self.setLayout(column(page_body(heading, intro, 2, self.failure, self._sections)))
        core = self.session.core
        core.work(lambda app: app.mcp.on_change(lambda: core.post(self._read)))

    def show_overview(self, overview: Overview) -> None:
        self._read()

    def showEvent(self, event: object) -> None:
        self._read()

    def inspect(self, spec: ToolSpec) -> ToolInspector:
        standing = self._stock.standing.get(spec.name) if self._stock else None
        inspector = ToolInspector(self, self.session.core, spec, standing)
        inspector.finished.connect(self._read)
        inspector.open()
        return inspector

    def _read(self) -> None:
        def read(app: Coterie) -> _Stock:
            specs, problems = app.toolbox.specs(), app.toolbox.problems()
            standing = {spec.name: app.toolbox.approvals.standing(spec) for spec in specs}
            return _Stock(specs, app.mcp.servers(), app.tool_files.files(), problems, standing)

        def take(stock: _Stock) -> None:
            if stock != self._stock:
                self._stock = stock
                self._draw()

        self.session.core.work(read, take, self.failure.tell)

    def _draw(self) -> None:
        if (stock := self._stock) is None:
            return
        if words := self.filter.text().casefold().split():
            texts = ((spec, f"{spec.name} {spec.description}".casefold()) for spec in stock.specs)
            found = [spec for spec, text in texts if all(word in text for word in words)]
            lines = self._tools(found) or [
                described(Label("No tool has all those words.", "muted"), "")
            ]
            self._sections.show_cards(("Found", lines))
            return
        owners = {s.origin for s in stock.servers} | {file.origin for file in stock.files}
        strays = [p for p in stock.problems if p.origin not in owners]
        own = row(Label("Coterie's own", "strong"), STRETCH)
        built_in = described(
            own, "Calculator, documents, organiser and this computer", *self._fold("")
        )
        self._sections.show_cards(
            ("Problems", [described(Label(p.origin, "strong"), p.message) for p in strays]),
            ("MCP servers", [line for server in stock.servers for line in self._server(server)]),
            ("Tool files", [line for file in stock.files for line in self._file(file)]),
            ("Built in", [built_in, *self._listed("")]),
        )

    def _server(self, server: ServerStatus) -> list[Item]:
        name = server.name

        def offer(menu: QMenu) -> None:
            add_action(menu, "Edit…", lambda: tool_editors.edit_server(self, self.session, name))
            if server.enabled:
                add_action(menu, "Reconnect", lambda: self._do(lambda app: app.mcp.reconnect(name)))
            if server.enabled and server.transport != "stdio":
                add_action(menu, "Sign out", lambda: self._do(lambda app: app.mcp.sign_out(name)))
            add_action(
                menu, "Remove…", lambda: self._remove(name, lambda app: app.mcp.remove(name))
            )

        title = row(ElidedLabel(name, "strong"), Label(*_STATES[server.state]), STRETCH)
        controls = self._fold(server.origin)
        if server.needs_sign_in:
            controls.append(Button("Sign in", lambda: self._sign_in(name), "primary"))
        switch = self._switch(name, server.enabled, lambda app, on: app.mcp.set_enabled(name, on))
        head = described(
            title, shortened(server.target, 160), *controls, switch, _more(name, offer)
        )
        return [self._with_problems(head, server.origin), *self._listed(server.origin)]

    def _file(self, file: ToolFile) -> list[Item]:
        name = file.name

        def offer(menu: QMenu) -> None:
            add_action(menu, "Edit…", lambda: tool_editors.edit_file(self, self.session, file))
            if not file.example:
                remove = partial(self._remove, name, lambda app: app.tool_files.remove(name))
                add_action(menu, "Delete…", remove)

        tags = ["HTTP" if file.kind == "http" else "Python", *["Example"] * file.example]
        title = row(ElidedLabel(name, "strong"), *(Label(tag, "tag") for tag in tags), STRETCH)
        switch = self._switch(
            name, file.enabled, lambda app, on: app.tool_files.set_enabled(name, on)
        )
        about = file.description + " Turned on, it sends requests to the internet." * file.example
        head = described(title, about, *self._fold(file.origin), switch, _more(name, offer))
        return [self._with_problems(head, file.origin), *self._listed(file.origin)]

    def _with_problems(self, head: Item, origin: str) -> Item:
        assert self._stock
        parts: list[Item] = []
        for problem in (p for p in self._stock.problems if p.origin == origin):
            parts.append(callout := Callout("danger"))
            callout.label.setText(problem.message)
            if problem.detail.strip() not in problem.message:
                parts.append(text_box(problem.detail, f"The error output of {origin}", tail=True))
        return column(head, column(*parts, margins=(16, 0, 16, 12)), gap=0) if parts else head

    def _specs_of(self, origin: str) -> list[ToolSpec]:
        return [
            spec for spec in (self._stock.specs if self._stock else ()) if spec.origin == origin
        ]

    def _fold(self, origin: str) -> list[Item]:
        def toggle() -> None:
            self._open ^= {origin}
            self._draw()

        count, glyph = len(self._specs_of(origin)), "open" if origin in self._open else "right"
        return (
            [Button(f"{count:,} tool{'s' * (count != 1)}", toggle, "quiet", glyph)] if count else []
        )

    def _listed(self, origin: str) -> list[Item]:
        return self._tools(self._specs_of(origin)) if origin in self._open else []

    def _tools(self, specs: Sequence[ToolSpec]) -> list[Item]:
        lines = [self._tool(spec) for spec in specs[:_MOST_LISTED]]
        rest = f"{len(specs) - _MOST_LISTED:,} more. Use “Find a tool” to reach them."
        return lines + [described(Label(rest, "muted"), "")] * (len(specs) > _MOST_LISTED)

    def _tool(self, spec: ToolSpec) -> Item:
        assert self._stock
        usual = (
            "Read-only"
            if spec.read_only
            else "Adds what you ask"
            if spec.additive
            else "Asks first"
        )
        tags = {"always": ("Always allowed", "tag-warning"), "never": ("Never", "tag-danger")}
        tag = Label(*tags.get(self._stock.standing[spec.name] or "", (usual, "tag")))
        inspect = Button("Inspect", lambda: self.inspect(spec))
        inspect.setAccessibleName(f"Inspect {spec.name}")
        line = described(
            row(ElidedLabel(spec.name), tag, STRETCH), shortened(spec.description, 110), inspect
        )
        line.setContentsMargins(32, 8, 16, 8)
        return line

    def _switch(self, name: str, on: bool, change: Callable[[Coterie, bool], object]) -> QCheckBox:
        box = QCheckBox("On")
        box.setChecked(on)
        box.setAccessibleName(f"{name} is on")
        box.clicked.connect(lambda on: self._do(lambda app: asyncio.to_thread(change, app, on)))
        return box

    def _offer_additions(self, menu: QMenu) -> None:
        add_action(menu, "MCP server…", lambda: tool_editors.add_servers(self, self.session))
        add_action(menu, "HTTP tool…", lambda: tool_editors.new_file(self, self.session, "http"))
        add_action(
            menu, "Python tool…", lambda: tool_editors.new_file(self, self.session, "python")
        )
        add_action(menu, "Secret…", lambda: tool_editors.add_secret(self, self.session))

    def _sign_in(self, name: str) -> None:
        def browse(address: str) -> None:
            self.session.core.post(lambda: QDesktopServices.openUrl(QUrl(address)))

        self._do(lambda app: app.mcp.sign_in(name, browse))

    def _remove(self, name: str, remove: Callable[[Coterie], object]) -> None:
        if confirm(
            self, f"Remove {name}?", "This cannot be undone. Turning it off keeps it.", "Remove"
        ):
            self._do(lambda app: asyncio.to_thread(remove, app))

    def _do(self, work: Callable[[Coterie], Awaitable[object]]) -> None:
        def ended(problem: str) -> None:
            self.failure.tell(problem)
            self._stock = None  # A switch that was refused goes back.
            self._read()
            self.session.discover_tools()

        self.session.core.run(work, lambda _: ended(""), ended, lasting=True)


def _more(name: str, offer: Callable[[QMenu], object]) -> Button:
    button = Button(f"More for {name}", None, "icon", "more")
    button.set_menu(offer)
    return button
