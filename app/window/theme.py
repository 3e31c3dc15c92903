"""Colours, fonts and icons, in light and dark."""

import functools
import tomllib
import zlib
from pathlib import Path
from string import Template

from PySide6.QtCore import QByteArray, QObject, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from coterie import assets

_ASSETS = Path(assets.__file__).parent
_ICON_INK = "#85828f"  # What the icon files are drawn in.
_AGENT_COLORS = ("#b4500f", "#0f7a6c", "#2563c9", "#5b4bd6", "#be3470", "#8b3fb8", "#4d7317")
_SEED = 102  # With it, the built-in agents that are seen together differ in colour.
_MONOSPACE = ("JetBrains Mono", "Cascadia Mono", "Menlo", "Consolas", "DejaVu Sans Mono")
_ROLES = {
    QPalette.ColorRole.Window: "page",
    QPalette.ColorRole.Base: "page",
    QPalette.ColorRole.AlternateBase: "inset",
    QPalette.ColorRole.Button: "surface",
    QPalette.ColorRole.WindowText: "text",
    QPalette.ColorRole.Text: "text",
    QPalette.ColorRole.ButtonText: "text",
    QPalette.ColorRole.PlaceholderText: "muted",
    QPalette.ColorRole.Highlight: "selection",
    QPalette.ColorRole.HighlightedText: "text",
    QPalette.ColorRole.Link: "accent",
}
THEMES: dict[str, dict[str, str]] = tomllib.loads(
    (_ASSETS / "styles" / "themes.toml").read_text(encoding="utf-8")
)


class Theme(QObject):
    """Like the palette that it sets, there is one for the whole application."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.name = "light"
        self._choice: str | None = None

    @property
    def colors(self) -> dict[str, str]:
        return THEMES[self.name]

    def color(self, name: str) -> QColor:
        return QColor(self.colors[name])

    def choose(self, choice: str) -> None:
        """Use "light" or "dark"; anything else follows the system."""
        first, self._choice = self._choice is None, choice
        if first:
            QApplication.setStyle("Fusion")
            QApplication.setFont(_interface_font())
            QApplication.styleHints().colorSchemeChanged.connect(self._follow)
        schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
        # This also colours the title bar, where the platform allows.
        QApplication.styleHints().setColorScheme(schemes.get(choice, Qt.ColorScheme.Unknown))
        self._follow()

    def _follow(self) -> None:
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
        name = self._choice if self._choice in THEMES else "dark" if dark else "light"
        if name == self.name and application.styleSheet():
            return
        self.name = name
        palette = QPalette(self.color("surface"), self.color("page"))
        for role, color in _ROLES.items():
            palette.setColor(role, self.color(color))
        application.setPalette(palette)
        icons = (_ASSETS / "icons").as_posix()
        application.setStyleSheet(style_sheet("window.qss", name, icons=icons, theme=name))
        self.changed.emit()


theme = Theme()


def style_sheet(file: str, theme_name: str, **values: str) -> str:
    sheet = Template((_ASSETS / "styles" / file).read_text(encoding="utf-8"))
    return sheet.substitute(THEMES[theme_name], **values)


def font(pixels: int, *, bold: bool = False, monospace: bool = False) -> QFont:
    chosen = QFont(monospace_family()) if monospace else QApplication.font()
    chosen.setPixelSize(pixels)
    if bold:
        chosen.setWeight(QFont.Weight.DemiBold)
    return chosen


@functools.cache
def monospace_family() -> str:
    fallback = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
    return next(filter(QFontDatabase.hasFamily, _MONOSPACE), fallback)


def icon(name: str, color: str = "muted") -> QIcon:
    return _icon(name, theme.colors[color], theme.colors["faint"])


def app_icon() -> QIcon:
    return QIcon(str(_ASSETS / "icons" / "coterie.svg"))


@functools.lru_cache(maxsize=256)
def avatar(agent: str) -> QIcon:
    """The agent's initial, on a colour that its name decides."""
    pixmap = _blank(96)
    shade = zlib.crc32(agent.casefold().encode(errors="replace"), _SEED) % len(_AGENT_COLORS)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(_AGENT_COLORS[shade]))
        painter.drawRoundedRect(QRectF(pixmap.rect()), 30, 30)
        painter.setPen(QColor("white"))
        painter.setFont(font(52, bold=True))
        painter.drawText(pixmap.rect(), Qt.AlignmentFlag.AlignCenter, agent[:1].upper())
    untinted = QIcon(pixmap)
    untinted.addPixmap(pixmap, QIcon.Mode.Selected)
    return untinted


@functools.cache
def _icon(name: str, ink: str, disabled_ink: str) -> QIcon:
    source = (_ASSETS / "icons" / f"{name}.svg").read_text(encoding="utf-8")
    drawn = QIcon()
    for mode, color in ((QIcon.Mode.Normal, ink), (QIcon.Mode.Disabled, disabled_ink)):
        renderer = QSvgRenderer(QByteArray(source.replace(_ICON_INK, color).encode()))
        for size in (16, 32, 48):
            pixmap = _blank(size)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            drawn.addPixmap(pixmap, mode)
    return drawn


def _blank(size: int) -> QPixmap:
    pixmap = QPixmap(size, size)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap


def _interface_font() -> QFont:
    chosen = QApplication.font()
    # These names mean that the desktop expressed no preference.
    if chosen.family() in ("Sans Serif", "DejaVu Sans"):
        better = filter(QFontDatabase.hasFamily, ("Inter", "Noto Sans"))
        chosen.setFamily(next(better, chosen.family()))
    chosen.setPixelSize(13)
    return chosen
