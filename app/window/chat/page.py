"""The chat page: a transcript, a composer, and what the user can do with them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QApplication, QMenu, QStackedWidget, QWidget

from coterie.app.window.chat.actions import ChatActions
from coterie.app.window.chat.attachments import accept_as_copy, local_files
from coterie.app.window.chat.composer import Composer
from coterie.app.window.chat.drafts import Drafts
from coterie.app.window.chat.model_status import ModelStatus
from coterie.app.window.chat.open_chat import OpenChat
from coterie.app.window.chat.replies import Live, Replies
from coterie.app.window.chat.unsent import Unsent
from coterie.app.window.chat.waterfall import show_waterfall
from coterie.app.window.chat.welcome import Welcome
from coterie.app.window.controls import (
    STRETCH,
    Button,
    Callout,
    ElidedLabel,
    centered,
    column,
    frame,
    row,
    shortened,
)
from coterie.app.window.opening import open_source
from coterie.app.window.session import Session
from coterie.app.window.shortcuts import Shortcut
from coterie.app.window.transcript.view import Transcript
from coterie.app.window.transcript.virtual import COLUMN_WIDTH, SIDE_MARGIN
from coterie.storage.messages import Chat, Message, Role

if TYPE_CHECKING:
    from coterie.runtime.orchestrator import Orchestrator
    from coterie.runtime.turn import Turn
    from coterie.tools.seam import ApprovalRequest, Decision
    from coterie.voice.events import Began


class ChatPage(QWidget):
    switched = Signal()  # Another chat is in view.
    sidebar_toggled = Signal()
    page_wanted = Signal(Shortcut)

    def __init__(
        self, session: Session, replies: Replies, actions: ChatActions, drafts: dict[str, Unsent]
    ) -> None:
        super().__init__()
        self._session, self._replies, self._actions = session, replies, actions
        self._unstored: dict[Live, Unsent] = {}  # What has left the composer but is not on disk.
        self._chat: Chat | None = None
        self._talking = False
        self.transcript = Transcript()
        self.welcome = Welcome(session)
        self.composer = Composer(session)
        self.drafts = Drafts(self.composer, drafts)
        self.model_status = ModelStatus(session)
        self.refusal = Callout("danger")
        self._show_models = partial(self.page_wanted.emit, Shortcut.MODELS)
        self._setup = Callout("info", Button("Get a model", self._show_models, "primary"))
        self._title = ElidedLabel("New chat", "strong")
        self._menu = Button("Chat actions", kind="icon", glyph="more")
        self._views = QStackedWidget()
        self._prepare_soon = QTimer(self, singleShot=True)  # One action can change a draft often.
        self._prepare_soon.timeout.connect(self._prepare)
        self._lay_out()
        self._connect()
        self.setAcceptDrops(True)

    @property
    def chat_id(self) -> str | None:
        return self._open.id

    def open(self, chat_id: str | None, message_id: str | None = None, query: str = "") -> None:
        switches = chat_id != self.chat_id
        self._open.open(chat_id, message_id, query)
        if switches:
            self.refusal.tell("")
            self._show_chat()
            self.drafts.switch_to(chat_id)

    def send(self) -> None:
        chat_id, agent = self.chat_id, self.composer.agent
        message, original = self.composer.message(), self.drafts.editing
        text, files = message.text, [*map(Path, message.files)]
        if self._open.live or not text.strip():
            return
        live = Live(chat_id, None, starts_chat=chat_id is None)
        self._unstored[live] = message
        if original:
            self._start(live, lambda them: them.edit(original, text, agent=agent))
        else:
            self._start(live, lambda them: them.turn(chat_id, text, agent=agent, files=files))
        self.drafts.show()

    def follow(self, began: Began) -> None:
        """Show a turn that the user spoke."""
        live = Live(None if began.starts_chat else began.turn.chat_id, None, began.starts_chat)
        self.refusal.tell("")
        self._replies.start(live, lambda _: began.turn)

    def set_talking(self, talking: bool) -> None:
        self._talking = talking
        self.composer.set_talking(talking)

    def escape(self) -> None:
        if live := self._open.live:
            self._replies.stop(live)
        elif self.drafts.editing:
            self.drafts.show()

    def rename(self) -> None:
        if self._chat:
            self._actions.rename(self._chat)

    def regenerate_last(self) -> None:
        if question := self._last("user"):
            self._answer_again(question.id)

    def edit_last(self) -> None:
        if question := self._last("user"):
            self._edit(question.id)

    def copy_last_reply(self) -> None:
        if reply := self._last("assistant"):
            QApplication.clipboard().setText(reply.text)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Typing anywhere on the page types in the composer."""
        if event.text().strip() and event.text().isprintable():
            self.composer.setFocus()
            self.composer.edit.insertPlainText(event.text())
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if local_files(event.mimeData()):
            accept_as_copy(event)
            self.composer.expect_drop(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.composer.expect_drop(False)

    def dropEvent(self, event: QDropEvent) -> None:
        accept_as_copy(event)
        self.composer.expect_drop(False)
        self.composer.files.add(local_files(event.mimeData()))
        self.composer.setFocus()

    def _lay_out(self) -> None:
        toggle = Button(Shortcut.SIDEBAR.purpose, self.sidebar_toggled.emit, "icon", "sidebar")
        items = toggle, self._title, STRETCH, 12, self.model_status, self._menu
        bar = frame("bar", row(*items, gap=6, margins=(12, 9, 12, 9)))
        self._menu.set_menu(self._fill_menu)
        self._views.addWidget(self.welcome)
        self._views.addWidget(self.transcript)
        bottom = QWidget()
        bottom.setLayout(column(self._setup, self.refusal, self.composer))
        layout = column(bar, self._views, gap=0)
        layout.addLayout(centered(bottom, COLUMN_WIDTH + 16, (SIDE_MARGIN, 2, SIDE_MARGIN, 16)))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        for hidden in (self._setup, self.refusal, self._menu):
            hidden.hide()

    def _connect(self) -> None:
        # Connected before OpenChat is, which then finds a new chat already in view.
        self._replies.accepted.connect(self._accepted)
        self._open = OpenChat(self._session, self._replies, self.transcript)
        self._replies.ended.connect(self._ended)
        self._replies.busy_changed.connect(self._show_busy)
        self._session.changed.connect(self._follow_overview)
        self._session.chats_changed.connect(self._follow_chats)
        self._session.warmed.connect(self._prepare_soon.start)
        self._actions.deleted.connect(self._forget)
        self.model_status.models_wanted.connect(self._show_models)
        self.welcome.page_wanted.connect(self.page_wanted)
        self.welcome.files_wanted.connect(self.composer.files.browse)
        self.composer.files.refused.connect(self.refusal.tell)
        self.welcome.example_chosen.connect(self._try_example)
        self.composer.changed.connect(self._prepare_soon.start)
        self.composer.submitted.connect(self.send)
        self.composer.stop_wanted.connect(self.escape)
        self.composer.edit_cancelled.connect(self.drafts.show)
        self.composer.edit.paged.connect(self.transcript.turn_page)
        requests = self.transcript.requests
        requests.answer_again.connect(self._answer_again)
        requests.correct.connect(self._correct)
        requests.explain.connect(
            lambda at: show_waterfall(self, self._session, self._open.tree[at])
        )
        requests.edit.connect(self._edit)
        requests.step_version.connect(self._step_version)
        requests.decide.connect(self._decide)
        requests.open.connect(lambda at: open_source(self._session, at.source, at.passage))

    def _start(self, live: Live, begin: Callable[[Orchestrator], Turn]) -> None:
        if earlier := self._replies.of(live.chat_id):  # As when a route is corrected mid-reply.
            earlier.afterwards = lambda: self._start(live, begin)
            self._replies.stop(earlier)
            return
        self.refusal.tell("")
        self._replies.start(live, begin)
        if live.question:
            self._open.show()
            self.transcript.scroll_to_end()

    def _answer_again(self, question_id: str) -> None:
        question, agent = self._open.tree[question_id], self.composer.agent
        live = Live(self.chat_id, question)
        self._start(live, lambda them: them.regenerate(question, agent=agent))

    def _correct(self, reply_id: str, agent: str) -> None:
        if question_id := self._open.tree[reply_id].parent_id:
            question = self._open.tree[question_id]
            self._start(Live(self.chat_id, question), lambda them: them.correct(question, agent))

    def _decide(self, request: ApprovalRequest, decision: Decision) -> None:
        self.composer.setFocus()  # Or a second Enter could answer the next request.
        if live := self._open.live:
            self._replies.answer(live, request, decision)

    def _step_version(self, message_id: str, by: int) -> None:
        self._open.step_version(message_id, by)
        # The work ahead starts once that is stored.
        self._session.core.work(lambda _: None, lambda _: self._prepare_soon.start())

    def _edit(self, message_id: str) -> None:
        self.drafts.edit(self._open.tree[message_id])
        self.composer.setFocus()

    def _try_example(self, text: str) -> None:
        self.composer.show_unsent(self.composer.unsent() + Unsent(text))
        self.composer.setFocus()

    def _prepare(self) -> None:
        # An edit, or a message with files, is answered from another prompt than its draft's.
        foreseeable = not self.drafts.editing and not self.composer.files.paths
        if self._session.warm and not self._open.live and foreseeable:
            chat_id, draft, agent = self.chat_id, self.composer.text(), self.composer.agent
            spoken = self._talking and not draft
            self._session.core.call(
                lambda app: app.orchestrator.prepare(chat_id, draft, agent=agent, spoken=spoken)
            )

    def _accepted(self, live: Live) -> None:
        self._unstored.pop(live, None)
        if self.chat_id is None and live.starts_chat and live.chat_id:
            self._open.id = live.chat_id
            self.drafts.name_new_chat(live.chat_id)
            self._show_chat()
        if live.starts_chat:
            self._session.refresh_chats()

    def _ended(self, live: Live) -> None:
        if unsent := self._unstored.pop(live, None):
            self._give_back(live, unsent)
        reply = live.reply
        if reply and reply.model and reply.usage and reply.usage.tokens_per_second:
            self.model_status.note_speed(reply.model, reply.usage.tokens_per_second)
        self._session.refresh_chats()
        self._prepare_soon.start()

    def _give_back(self, live: Live, unsent: Unsent) -> None:
        reason = f"Your message was not sent. {live.error}"
        self.drafts.give_back(live.chat_id, unsent)
        if live.chat_id == self.chat_id:
            self.refusal.tell(reason)
        else:
            self._session.problem_found.emit(reason)

    def _forget(self, chat_id: str) -> Unsent:
        if chat_id == self.chat_id:
            self.open(None)
        return self.drafts.take(chat_id)

    def _follow_overview(self) -> None:
        ready = self._session.overview and self._session.overview.ready
        self._setup.tell("" if ready else "Coterie needs a model before it can answer.")
        self.transcript.requests.agents = [agent.name for agent in self._session.agents]

    def _follow_chats(self) -> None:
        was_listed = self._chat is not None
        self._show_chat()
        if self._chat:
            self._open.follow(self._chat)
        elif was_listed:  # Another program deleted it; what was being typed moves to a new chat.
            self.drafts.give_back(None, self._forget(self.chat_id or ""))

    def _show_chat(self) -> None:
        self._chat = next((c for c in self._session.chats if c.id == self.chat_id), None)
        self._title.setText(shortened(self._chat.title, 200) if self._chat else "New chat")
        self._menu.setVisible(self._chat is not None)
        self._views.setCurrentWidget(self.transcript if self.chat_id else self.welcome)
        self._show_busy()
        self.switched.emit()

    def _show_busy(self) -> None:
        self.composer.set_busy(self._open.live is not None)

    def _fill_menu(self, menu: QMenu) -> None:
        if self._chat:
            self._actions.fill_menu(menu, self._chat)

    def _last(self, role: Role) -> Message | None:
        return next((m for m in reversed(self.transcript.branch) if m.role == role), None)
