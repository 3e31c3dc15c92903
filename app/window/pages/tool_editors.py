"""Dialogs that add servers, tool files and secrets. One stays open until its text is accepted."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QWidget

from coterie.app.window.controls import STRETCH, Button, Callout, Label, column, row
from coterie.app.window.pages.tool_inspector import text_box
from coterie.app.window.plain_text import text_of
from coterie.app.window.session import Session

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.tools.files import Kind, ToolFile

Field = QLineEdit | QPlainTextEdit
_SERVER_EXAMPLE = """{
  "mcpServers": {
    "time": {"command": "uvx", "args": ["mcp-server-time"]}
  }
}"""


class Editor(QDialog):
    """`save` gets the application and the text of each field, and blocks."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        title: str,
        about: str,
        fields: list[Field],
        save: Callable[..., object],
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Coterie")
        self.setAccessibleName(title)
        self.fields, self.refusal = fields, Callout("danger")
        self.refusal.hide()
        self._session, self._save, self._saving = session, save, False
        keep = Button("Save", self.save, "primary")
        keep.setDefault(True)
        foot = row(STRETCH, Button("Cancel", self.reject), keep)
        words = Label(title, "heading"), Label(about, "muted", wrap=True)
        self.setLayout(
            column(*words, *fields, self.refusal, foot, gap=10, margins=(22, 20, 22, 18))
        )
        self.resize(660, 520 if isinstance(fields[-1], QPlainTextEdit) else 0)
        fields[0].setFocus()
        self.open()

    def save(self) -> None:
        texts = [f.text() if isinstance(f, QLineEdit) else text_of(f) for f in self.fields]
        if not self._saving:
            self._saving, save = True, self._save
            self._session.core.work(lambda app: save(app, *texts), self._saved, self._refused)

    def reject(self) -> None:
        if not self._saving:
            super().reject()

    def _saved(self, _: object) -> None:
        self._session.discover_tools()
        self.accept()

    def _refused(self, reason: str) -> None:
        self._saving = False
        self.refusal.tell(reason)


def add_servers(parent: QWidget, session: Session) -> Editor:
    text = _code("", "Configuration")
    text.setPlaceholderText(_SERVER_EXAMPLE)
    about = (
        "Paste a configuration as Claude Desktop or Cursor takes it. A server is a program that "
        "runs with your rights, so add only those that you trust."
    )
    return Editor(parent, session, "Add MCP servers", about, [text], lambda app, t: app.mcp.add(t))


def edit_server(parent: QWidget, session: Session, name: str) -> None:
    def save(app: Coterie, text: str) -> None:
        app.mcp.replace(name, text)

    def show(text: str) -> None:
        about = "The server starts again with what you save."
        Editor(parent, session, name, about, [_code(text, "Configuration")], save)

    session.core.work(lambda app: app.mcp.written(name), show)


def new_file(parent: QWidget, session: Session, kind: Kind) -> Editor:
    from coterie.tools.files import SUFFIXES, template

    def create(app: Coterie, name: str, text: str) -> None:
        app.tool_files.create(name.strip().removesuffix(SUFFIXES[kind]) + SUFFIXES[kind], text)

    title = "New HTTP tool" if kind == "http" else "New Python tool"
    fields: list[Field] = [_line("Name, such as my_shop"), _code(template(kind), "Text")]
    return Editor(
        parent, session, title, "It is saved as a file in your tools folder.", fields, create
    )


def edit_file(parent: QWidget, session: Session, file: ToolFile) -> None:
    def save(app: Coterie, text: str) -> None:
        app.tool_files.save(file.name, text)

    def show(text: str) -> None:
        Editor(
            parent, session, file.name, file.description or file.origin, [_code(text, "Text")], save
        )

    session.core.work(lambda app: app.tool_files.read(file.name), show)


def add_secret(parent: QWidget, session: Session) -> Editor:
    from coterie.tools.secrets import store_secret

    value = _line("Value")
    value.setEchoMode(QLineEdit.EchoMode.Password)
    about = "It is kept in the system keyring. Write ${NAME} for it in a tool file or a server."
    fields: list[Field] = [_line("Name, such as SHOP_TOKEN"), value]
    return Editor(
        parent, session, "Add a secret", about, fields, lambda _, n, v: store_secret(n.strip(), v)
    )


def _line(name: str) -> QLineEdit:
    field = QLineEdit(placeholderText=name)
    field.setAccessibleName(name)
    return field


def _code(text: str, name: str) -> QPlainTextEdit:
    box = text_box(text, name)
    box.setReadOnly(False)
    return box
