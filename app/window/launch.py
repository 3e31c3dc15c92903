"""Starts Qt and opens the window."""

import ctypes
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.app.paths import Paths
from coterie.storage.errors import CoterieError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from coterie.app.wiring import Coterie

_WITHOUT_WINDOW = "`coterie ask TEXT` works without a window."


def open_window(repository: Path | None = None) -> int:
    if repository:
        from coterie.tools.repo.git import repository_root

        repository = repository_root(repository)
    application = start_qt()
    from coterie.app.window.main_window import MainWindow

    paths = Paths.from_environment()
    window = MainWindow(paths, lambda: _make_app(paths))
    if repository:
        window.open_repository(repository)
    window.show()
    try:
        with _quitting_on_signals(lambda: application.exit(0)):
            return application.exec()
    finally:
        window.shut_down()


def start_qt() -> QApplication:
    try:
        from PySide6.QtCore import QLoggingCategory, qInstallMessageHandler
        from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise _missing_library(error) from error
    # Each time that Qt calls into Python, it may wait this long for a busy thread.
    sys.setswitchinterval(0.0005)
    wanted = os.environ.get("QT_QPA_PLATFORM") or _usual_platforms()
    # Qt aborts when no platform starts, so the last resort is one that always does.
    qInstallMessageHandler(lambda *_: None)
    application = QApplication(["coterie", "-platform", f"{wanted};minimal"])
    qInstallMessageHandler(None)
    if application.platformName() == "minimal":
        raise _why_no_display()
    QLoggingCategory.setFilterRules("qt.text.font.db=false")  # It logs each fallback font.
    application.setApplicationName("Coterie")
    application.setDesktopFileName("coterie")
    return application


def _make_app(paths: Paths) -> Coterie:
    from coterie.app.wiring import Coterie

    return Coterie(paths)


def _usual_platforms() -> str:
    on_linux = "wayland;xcb" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    return {"darwin": "cocoa", "win32": "windows"}.get(sys.platform, on_linux)


def _why_no_display() -> CoterieError:
    from PySide6.QtCore import QLibraryInfo

    plugins = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath))
    if os.environ.get("DISPLAY") and (plugin := plugins / "platforms" / "libqxcb.so").exists():
        try:
            ctypes.CDLL(str(plugin))
        except OSError as error:
            return _missing_library(error)
    return CoterieError(f"There is no display to open the window on. {_WITHOUT_WINDOW}")


def _missing_library(error: Exception) -> CoterieError:
    return CoterieError(
        f"The window needs a library that is missing ({error}); `./run` installs it. "
        + _WITHOUT_WINDOW
    )


@contextmanager
def _quitting_on_signals(leave: Callable[[], None]) -> Iterator[None]:
    """Python handles a signal only when it next runs, so a socket wakes it from inside Qt."""
    from PySide6.QtCore import QSocketNotifier

    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        notifier = QSocketNotifier(reader.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reader.recv(64))
        signal.set_wakeup_fd(writer.fileno())
        before = {n: signal.signal(n, lambda *_: leave()) for n in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            notifier.setEnabled(False)
            signal.set_wakeup_fd(-1)
            for number, handler in before.items():
                signal.signal(number, handler)
