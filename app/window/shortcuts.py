"""The keyboard shortcuts, and the sheet that lists them."""

from enum import Enum

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QGridLayout, QWidget

from coterie.app.window.controls import STRETCH, Label, row
from coterie.app.window.dialogs import Dialog


class Shortcut(Enum):
    NEW_CHAT = "Ctrl+N", "New chat"
    SEARCH = "Ctrl+K; Ctrl+F", "Search chats"
    NEXT_CHAT = "Ctrl+PgDown", "Next chat"
    PREVIOUS_CHAT = "Ctrl+PgUp", "Previous chat"
    RENAME = "F2", "Rename the chat"
    COMPOSE = "Ctrl+L", "Go to the message box"
    STOP = "Esc", "Stop the reply, or cancel an edit"
    APPROVAL = "Ctrl+J", "Go to the request for approval"
    ATTACH = "Ctrl+O", "Attach files"
    LISTEN = "Ctrl+T", "Turn voice on or off"
    TALK = "F8", "Talk, while held"
    MUTE = "F9", "Mute the microphone"
    REGENERATE = "Ctrl+R", "Regenerate the last reply"
    EDIT = "Ctrl+E", "Edit your last message"
    COPY_REPLY = "Ctrl+Shift+C", "Copy the last reply"
    SIDEBAR = "Ctrl+B", "Show or hide the sidebar"
    REPOSITORY = "Ctrl+Shift+R", "Repository"
    AGENTS = "Ctrl+Shift+A", "Agents"
    TOOLS = "Ctrl+Shift+T", "Tools"
    DOCUMENTS = "Ctrl+Shift+D", "Documents"
    ORGANISER = "Ctrl+Shift+O", "Organiser"
    VOICE = "Ctrl+Shift+L", "Voice"
    MODELS = "Ctrl+Shift+M", "Models"
    SETTINGS = "Ctrl+,", "Settings"
    HELP = "Ctrl+/", "Keyboard shortcuts"
    QUIT = "Ctrl+Q", "Quit"

    def __init__(self, keys: str, purpose: str) -> None:
        self.keys = keys
        self.purpose = purpose

    @property
    def native(self) -> str:
        return QKeySequence(self.keys).toString(QKeySequence.SequenceFormat.NativeText)


_WHILE_TYPING = [
    ("Enter", "Send"),
    ("Shift+Enter", "New line"),
    ("@", "Pick an agent by name"),
    ("PgUp", "Scroll the conversation"),
]


def show_shortcuts(parent: QWidget) -> None:
    sheet = QWidget()
    grid = QGridLayout(sheet)
    grid.setContentsMargins(0, 8, 0, 0)
    grid.setHorizontalSpacing(36)
    grid.setVerticalSpacing(9)
    listed = [*_WHILE_TYPING, *(shortcut.value for shortcut in Shortcut)]
    for number, (keys, purpose) in enumerate(listed):
        native = QKeySequence.SequenceFormat.NativeText
        caps = [Label(each.toString(native), "key") for each in QKeySequence.listFromString(keys)]
        side, line = divmod(number, (len(listed) + 1) // 2)
        grid.addLayout(row(Label(purpose), 16, STRETCH, *caps, gap=4), line, side)
    Dialog(parent, Shortcut.HELP.purpose, sheet, {"Close": "primary"}).answer()
