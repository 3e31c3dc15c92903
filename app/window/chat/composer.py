"""Where a message is written: the text, its files, who it goes to, and Send or Stop."""

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtGui import QFocusEvent, QTextCursor
from PySide6.QtWidgets import QFrame, QMenu

from coterie.app.window.chat.attachments import Attachments
from coterie.app.window.chat.draft_edit import MAX_INLINE_CHARACTERS, DraftEdit
from coterie.app.window.chat.unsent import Unsent
from coterie.app.window.controls import (
    STRETCH,
    Button,
    add_action,
    column,
    plain_tip,
    row,
    set_kind,
    shortened,
)
from coterie.app.window.session import Session
from coterie.app.window.shortcuts import Shortcut
from coterie.app.window.theme import avatar, icon


class Composer(QFrame):
    changed = Signal()
    submitted = Signal()
    stop_wanted = Signal()
    edit_cancelled = Signal()
    voice_toggled = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.agent: str | None = None  # None lets the router choose.
        self._pasted = ""  # Long text, which follows what is typed.
        self._busy = False
        self._drop_expected = False
        self.edit = DraftEdit()
        self.files = Attachments()
        self._attach = Button(Shortcut.ATTACH.purpose, self.files.browse, "icon", "attach")
        self._picker = Button("Auto", kind="menu", glyph="route")
        self._picker.setToolTip("Who answers")
        self._picker.set_menu(self._offer_agents)
        self._paste = Button("", lambda: self._set_pasted(""), "quiet", "close")
        self._editing = Button("Cancel edit", self.edit_cancelled.emit, "quiet", "close")
        self._editing.hide()
        self.button = Button("Send", self._press, "send", "send")
        self._talk = Button("Talk", self.voice_toggled.emit, "icon", "microphone")
        actions = self._editing, self._attach, self._talk, self.button
        tools = row(self._picker, self._paste, STRETCH, *actions)
        text = column(self.files, self.edit, gap=6, margins=(4, 0, 0, 0))
        self.setLayout(column(text, tools, gap=2, margins=(8, 9, 9, 8)))
        self.setFocusProxy(self.edit)
        self.setProperty("kind", "composer")

        self.edit.textChanged.connect(self._changed)
        self.edit.submitted.connect(self.submitted)
        self.edit.long_text_pasted.connect(self._add_pasted)
        self.edit.files_pasted.connect(self.files.add)
        self.files.changed.connect(self._show_hint)
        self.files.changed.connect(self._changed)
        self.edit.installEventFilter(self)
        session.changed.connect(self._follow_team)
        self._set_pasted("")
        self.choose_agent(None)

    def text(self) -> str:
        return "\n\n".join(filter(None, [self.edit.text(), self._pasted]))

    def unsent(self) -> Unsent:
        return Unsent(self.text(), tuple(self.files.paths))

    def message(self) -> Unsent:
        """What Enter sends. Files with no words ask for a summary."""
        text, files = self.text(), tuple(self.files.paths)
        if files and not text.strip():
            text = "Summarise these files." if files[1:] else "Summarise this file."
        return Unsent(text, files)

    def show_unsent(self, unsent: Unsent) -> None:
        self.files.set_paths(unsent.files)
        self.set_text(unsent.text)

    def expect_drop(self, expected: bool) -> None:
        self._drop_expected = expected
        self._show_hint()

    def set_text(self, text: str) -> None:
        typed, pasted = text, ""
        if len(text) > 2 * MAX_INLINE_CHARACTERS:
            typed, _, pasted = text.partition("\n\n")
            if len(typed) > MAX_INLINE_CHARACTERS:
                typed, pasted = "", text
        self.edit.setPlainText(typed)
        self.edit.moveCursor(QTextCursor.MoveOperation.End)
        self._set_pasted(pasted)

    def set_busy(self, busy: bool) -> None:
        if busy != self._busy:
            self._busy = busy
            self.button.set_label("Stop" if busy else "Send")
            self.button.set_glyph("stop" if busy else "send")
            self._enable_button()

    def set_talking(self, talking: bool) -> None:
        self._talk.set_label("Stop talking" if talking else "Talk")
        self._talk.set_glyph("microphone", "danger" if talking else None)

    def set_editing(self, editing: bool) -> None:
        self._editing.setVisible(editing)
        self._attach.setVisible(not editing)
        self.files.locked = editing

    def choose_agent(self, name: str | None) -> None:
        self.agent = name
        self._picker.set_label(shortened(name or "Auto", 24))
        self._picker.setAccessibleName(f"Who answers: {name or 'Auto'}")
        self._picker.set_glyph(None if name else "route", "accent")
        if name:
            self._picker.setIcon(avatar(name))
        self._show_hint()
        self.changed.emit()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFocusEvent) and event.type() != QEvent.Type.FocusAboutToChange:
            self._show_hint()
        return False

    def _show_hint(self) -> None:
        kind = "composer-focused" if self.edit.hasFocus() else "composer"
        hint = "Message your team, or type @ to pick an agent"
        if self._drop_expected:
            kind, hint = "composer-target", "Drop files to ask about them"
        elif self.files.paths:
            hint = "Ask a question, or press Enter for a summary"
        elif self.agent:
            hint = f"Message {self.agent}"
        set_kind(self, kind)
        self.edit.setPlaceholderText(hint)

    def _offer_agents(self, menu: QMenu) -> None:
        def offer(name: str, description: str) -> None:
            action = add_action(menu, name, lambda: self.choose_agent(name), avatar(name))
            action.setToolTip(plain_tip(description))

        automatic = "Auto: the best agent for each message"
        add_action(menu, automatic, lambda: self.choose_agent(None), icon("route", "accent"))
        menu.addSeparator()
        for agent in self._session.agents:
            offer(agent.name, agent.description)

    def _follow_team(self) -> None:
        names = [agent.name for agent in self._session.agents]
        self.edit.names.setStringList(names)
        if self.agent and self.agent not in names:
            self.choose_agent(None)

    def _add_pasted(self, text: str) -> None:
        self._set_pasted("\n\n".join(filter(None, [self._pasted, text.replace("\r\n", "\n")])))

    def _set_pasted(self, text: str) -> None:
        self._pasted = text
        self._paste.set_label(f"Pasted text, {len(text):,} characters")
        self._paste.setToolTip(plain_tip(f"Click to remove it.\n\n{text[:400]}…"))
        self._paste.setVisible(bool(text))
        self._changed()

    def _changed(self) -> None:
        self._enable_button()
        self.changed.emit()

    def _enable_button(self) -> None:
        written = self._pasted or self.files.paths or self.edit.text().strip()
        self.button.setEnabled(self._busy or bool(written))

    def _press(self) -> None:
        (self.stop_wanted if self._busy else self.submitted).emit()
