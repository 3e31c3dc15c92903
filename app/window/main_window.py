"""The window: a sidebar, a banner, and one page at a time."""

import asyncio
import gc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, QEvent, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QKeySequence, QPaintEvent, QShortcut
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget, QWidget

from coterie.app.paths import Paths
from coterie.app.window.banner import Announcements, Banner
from coterie.app.window.chat.actions import ChatActions
from coterie.app.window.chat.page import ChatPage
from coterie.app.window.chat.replies import Live, Replies
from coterie.app.window.controls import column, frame, order_tabs, row
from coterie.app.window.core import Core
from coterie.app.window.pages.agents import AgentsPage
from coterie.app.window.pages.documents import DocumentsPage
from coterie.app.window.pages.models import ModelsPage
from coterie.app.window.pages.organiser import OrganiserPage
from coterie.app.window.pages.page import Page
from coterie.app.window.pages.settings import SettingsPage
from coterie.app.window.pages.tools import ToolsPage
from coterie.app.window.pages.voice import VoicePage
from coterie.app.window.remembered import Remembered
from coterie.app.window.repo.page import RepoPage
from coterie.app.window.session import Session
from coterie.app.window.shortcuts import Shortcut, show_shortcuts
from coterie.app.window.sidebar.sidebar import Sidebar
from coterie.app.window.theme import app_icon, theme
from coterie.app.window.transcript import markdown
from coterie.app.window.tray import Tray
from coterie.app.window.voice.bar import VoiceBar
from coterie.app.window.voice.control import VoiceControl
from coterie.app.window.waiting import WaitingBar
from coterie.app.window.watcher import HomeWatcher
from coterie.storage.errors import CoterieError

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie

# Each gets a button in the sidebar and a shortcut, and is built when first shown.
PAGES: tuple[type[Page], ...] = (
    RepoPage,
    AgentsPage,
    ToolsPage,
    DocumentsPage,
    OrganiserPage,
    VoicePage,
    ModelsPage,
    SettingsPage,
)


class MainWindow(QMainWindow):
    def __init__(self, paths: Paths, make_app: Callable[[], Coterie]) -> None:
        super().__init__()
        self._memory_file = paths.home / "window.json"
        self._remembered = Remembered.load(self._memory_file)
        theme.choose(self._remembered.theme)
        self.core = Core(make_app)
        self.session = Session(self.core)
        self.replies = Replies(self.core)
        self._actions = ChatActions(self, self.session)
        self.sidebar = Sidebar(self.session, self.replies, self._actions, PAGES)
        self.banner = Banner()
        self.announcements = Announcements()
        self.chat = ChatPage(self.session, self.replies, self._actions, self._remembered.drafts)
        self.waiting = WaitingBar(self.session, self.replies, self._is_in_view)
        self.voice = VoiceControl(self, self.session)
        self.voice_bar = VoiceBar(self.voice, lambda: self.show_page(VoicePage))
        self.tray = Tray(self, self.voice, self.leave)
        self._leaving = False
        self._pages: dict[type[Page], Page] = {}
        self._stack = QStackedWidget()
        self._stack.addWidget(self.chat)
        self._watcher = HomeWatcher(self, paths, self.session, self.replies)
        self._painted = False

        notices = self.waiting, self.announcements, self.banner
        pages = column(*notices, self._stack, self.voice_bar, gap=0)
        self._body = frame("", row(self.sidebar, pages, gap=0))
        self.setCentralWidget(self._body)
        self.setWindowTitle("Coterie")
        self.setWindowIcon(app_icon())
        self.setMinimumSize(940, 520)
        self.resize(QSize(1180, 780).boundedTo(self.screen().availableSize() * 0.92))
        self.restoreGeometry(QByteArray.fromBase64(self._remembered.geometry.encode()))
        self._connect()
        self._bind_shortcuts()
        self.chat.composer.setFocus()
        self.session.start(self._opened)

    @property
    def current_page(self) -> QWidget | None:
        return self._stack.currentWidget()

    def show_page(self, kind: type[Page]) -> Page:
        if kind not in self._pages:
            self._pages[kind] = page = kind(self.session)
            page.finished.connect(self.show_chat)
            self._stack.addWidget(page)
            order_tabs(self._body)
        self._stack.setCurrentWidget(self._pages[kind])
        self._pages[kind].setFocus()
        self.sidebar.mark(kind, None)
        self.sidebar.show()
        self.session.refresh()
        return self._pages[kind]

    def show_chat(self) -> None:
        self._stack.setCurrentWidget(self.chat)
        self.sidebar.mark(None, self.chat.chat_id)
        if not self.sidebar.chats.hasFocus():
            self.chat.composer.setFocus()

    def open_chat(
        self, chat_id: str | None, message_id: str | None = None, query: str = ""
    ) -> None:
        self.chat.open(chat_id, message_id, query)
        self.show_chat()

    def open_repository(self, root: Path) -> None:
        self.session.repo.open(root)
        self.show_page(RepoPage)

    def new_chat(self) -> None:
        self.open_chat(None)
        self.chat.composer.setFocus()

    def leave(self) -> None:
        """Quit, where closing might only go to the tray."""
        self._leaving = True
        self.show()  # Qt quits when the last window that is shown closes.
        self.close()
        self._leaving = False

    def shut_down(self) -> None:
        """Keep what is worth keeping, and wait for the replies to be stored."""
        self._remembered.geometry = bytes(self.saveGeometry().toBase64().data()).decode()
        self.chat.drafts.put_by()
        if self.session.chats:  # A chat may have been deleted on the command line.
            drafts = self._remembered.drafts
            for key in drafts.keys() - {"", *(chat.id for chat in self.session.chats)}:
                del drafts[key]
        self._remembered.save(self._memory_file)
        self.hide()
        self.tray.hide()
        for page in self._pages.values():
            page.shut_down()
        self.core.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        has_work = self.voice.on or self.session.has_alarms or self.session.repo.busy
        if has_work and not self._leaving and self.tray.take_over():
            event.ignore()
            return
        event.setAccepted(all(page.may_close() for page in self._pages.values()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._painted:
            self._painted = True
            QTimer.singleShot(0, self, self.core.start)  # Its imports would delay this paint.

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self.session.refresh()  # A model may have been fetched in a terminal meanwhile.
        super().changeEvent(event)

    def _connect(self) -> None:
        self.core.failed.connect(self.banner.add)
        self.session.problem_found.connect(self.banner.add)
        self.session.announced.connect(self.announcements.add)
        self.session.repo.news.connect(self._announce_run)
        self.session.changed.connect(self._follow_settings)
        self.sidebar.new_chat_wanted.connect(self.new_chat)
        self.sidebar.chat_chosen.connect(self.open_chat)
        self.sidebar.chat_entered.connect(self.chat.composer.setFocus)
        self.sidebar.page_chosen.connect(self.show_page)
        self.chat.switched.connect(self._mark_chat)
        self.chat.sidebar_toggled.connect(self._toggle_sidebar)
        self.chat.page_wanted.connect(self._show_named_page)
        self.waiting.chat_wanted.connect(self._show_request)
        self._stack.currentChanged.connect(self.waiting.refresh)
        self.chat.switched.connect(self.waiting.refresh)
        self.chat.transcript.following_changed.connect(self.waiting.refresh)
        self.chat.composer.voice_toggled.connect(self.voice.toggle)
        self.chat.switched.connect(self._aim_voice)
        self.chat.composer.changed.connect(self._aim_voice)
        self.voice.changed.connect(self._follow_voice)
        self.voice.began.connect(self.chat.follow)
        self.voice.new_chat_wanted.connect(self.new_chat)
        self.installEventFilter(self.voice_bar)

    def _bind_shortcuts(self) -> None:
        def bind(shortcut: Shortcut, action: Callable[[], object], owner: QWidget = self) -> None:
            bound = QShortcut(owner)
            bound.setKeys(QKeySequence.listFromString(shortcut.keys))
            bound.activated.connect(action)

        def bind_page(kind: type[Page]) -> None:
            bind(kind.shortcut, lambda: self.show_page(kind))

        bind(Shortcut.NEW_CHAT, self.new_chat)
        bind(Shortcut.SEARCH, self.sidebar.start_search)
        bind(Shortcut.NEXT_CHAT, lambda: self.sidebar.chats.step(1))
        bind(Shortcut.PREVIOUS_CHAT, lambda: self.sidebar.chats.step(-1))
        bind(Shortcut.COMPOSE, self._compose)
        bind(Shortcut.APPROVAL, self._focus_request)
        bind(Shortcut.SIDEBAR, self._toggle_sidebar)
        bind(Shortcut.HELP, lambda: show_shortcuts(self))
        bind(Shortcut.QUIT, self.leave)
        bind(Shortcut.LISTEN, self.voice.toggle)
        bind(Shortcut.MUTE, lambda: self.voice.mute(not self.voice.muted))
        for kind in PAGES:
            bind_page(kind)
        # These work only while the chat is in view.
        bind(Shortcut.STOP, self.chat.escape, self.chat)
        bind(Shortcut.ATTACH, self.chat.composer.files.browse, self.chat)
        bind(Shortcut.RENAME, self.chat.rename, self.chat)
        bind(Shortcut.REGENERATE, self.chat.regenerate_last, self.chat)
        bind(Shortcut.EDIT, self.chat.edit_last, self.chat)
        bind(Shortcut.COPY_REPLY, self.chat.copy_last_reply, self.chat)

    def _opened(self) -> None:
        self._watcher.settings.resume()
        if self.session.overview and not self.session.overview.ready:
            self.show_page(ModelsPage)
        self.core.run(lambda app: asyncio.to_thread(_finish_importing, app), self._start_watching)

    def _start_watching(self, _: None) -> None:
        self._watcher.tools.resume()
        self.session.discover_tools()
        self.session.keep_watch()

    def _follow_settings(self) -> None:
        assert self.session.overview
        self._remembered.theme = self.session.overview.settings.theme
        theme.choose(self._remembered.theme)
        order_tabs(self._body)

    def _announce_run(self, news: str) -> None:
        if isinstance(self.current_page, RepoPage):
            QApplication.alert(self)
        else:
            self.announcements.add(news)

    def _aim_voice(self) -> None:
        self.voice.aim(self.chat.chat_id, self.chat.composer.agent)

    def _follow_voice(self) -> None:
        self.chat.set_talking(self.voice.on)
        self.setWindowTitle("Coterie: microphone on" if self.voice.microphone_open else "Coterie")

    def _mark_chat(self) -> None:
        if self.current_page is self.chat:
            self.sidebar.mark(None, self.chat.chat_id)

    def _show_named_page(self, name: Shortcut) -> None:
        self.show_page(next(kind for kind in PAGES if kind.shortcut is name))

    def _is_in_view(self, live: Live) -> bool:
        is_open = self.current_page is self.chat and live.chat_id == self.chat.chat_id
        return is_open and self.chat.transcript.following

    def _show_request(self, chat_id: str) -> None:
        self.open_chat(chat_id)
        self.chat.transcript.scroll_to_end()

    def _focus_request(self) -> None:
        if not any(map(self._is_in_view, self.replies.asking)):
            self.waiting.go_to_request()
        self.chat.transcript.focus_question()

    def _compose(self) -> None:
        self.show_chat()
        self.chat.composer.setFocus()

    def _toggle_sidebar(self) -> None:
        # Only the chat has a button that brings it back.
        self.sidebar.setVisible(self.sidebar.isHidden() or self.current_page is not self.chat)


def _finish_importing(app: Coterie) -> None:
    markdown.parser()
    with suppress(CoterieError):  # The router's model may not be here yet.
        app.team()
    # A full collection holds up every thread while it walks the libraries' objects.
    gc.freeze()
