"""Notices what other programs write, without polling."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

from coterie.app.paths import Paths
from coterie.app.window.chat.replies import Replies
from coterie.app.window.session import Session

_SETTLE_MS = 300


class HomeWatcher(QObject):
    """Has the session read again what changed. `settings` and `tools` wait to be resumed."""

    def __init__(self, parent: QObject, paths: Paths, session: Session, replies: Replies) -> None:
        super().__init__(parent)
        self._replies = replies
        self.settings = Watcher(self, paths.home, ["config.toml", "agents", "agents/*"])
        self.tools = Watcher(self, paths.home, ["mcp.json", "tools", "tools/*"])
        self._history = Watcher(self, paths.history, ["*-wal", "chats"])
        self.settings.changed.connect(session.refresh)
        self.tools.changed.connect(session.discover_tools)
        self._history.changed.connect(session.refresh_chats)
        session.chats_changed.connect(self._watch_history)
        replies.busy_changed.connect(self._watch_history)

    def _watch_history(self) -> None:
        # A reply is saved as it grows, and the list is read again when it ends.
        if self._replies.busy:
            self._history.pause()
        else:
            self._history.resume()


class Watcher(QObject):
    """Watches what the patterns match in a folder, including what comes to match them later."""

    changed = Signal()

    def __init__(self, parent: QObject, folder: Path, patterns: Sequence[str]) -> None:
        super().__init__(parent)
        self._folder, self._patterns = folder, patterns
        self._watcher = QFileSystemWatcher(self)
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settling.timeout.connect(self._settle)
        self._watcher.fileChanged.connect(self._notice)
        self._watcher.directoryChanged.connect(self._notice)
        self._paused = False

    def resume(self) -> None:
        self._paused = False
        watched = {*self._watcher.files(), *self._watcher.directories()}
        wanted = {str(path) for pattern in self._patterns for path in self._folder.glob(pattern)}
        if self._folder.is_dir():
            wanted.add(str(self._folder))
        for path in wanted - watched:
            if self._watcher.addPath(path):
                self._notice()  # It may have changed while nobody was watching.

    def pause(self) -> None:
        self._paused = True
        if watched := [*self._watcher.files(), *self._watcher.directories()]:
            self._watcher.removePaths(watched)

    def _notice(self) -> None:
        if not self._settling.isActive():
            self._settling.start()

    def _settle(self) -> None:
        if not self._paused:
            self.resume()
            self.changed.emit()
