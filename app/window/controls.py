"""The small parts that every page is made of. None of them reads its text as rich text."""

import html
import itertools
import re
from collections.abc import Callable, Iterator

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QAction, QIcon, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractScrollArea,
    QApplication,
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from coterie.app.window.theme import icon, theme

STRETCH = None
Item = QWidget | QLayout | int | None  # A number is a gap in pixels.
Margins = tuple[int, int, int, int]
_MAX_TIP_CHARACTERS = 600
_FIXED_SIZES = {"icon": 28, "send": 32, "round": 32}
# Letters and marks that Python counts as printable, though they draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U000e0100-\U000e01ef]"
)


class Label(QLabel):
    def __init__(self, text: str = "", kind: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("kind", kind)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(40)  # Or one long word would widen the window.
        self.setText(text)

    def tell(self, text: str) -> None:
        """Show the text, or take no room when there is none."""
        self.setText(text)
        self.setVisible(bool(text))


class ElidedLabel(Label):
    """One line, cut short where it does not fit."""

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment() | Qt.AlignmentFlag.AlignAbsolute, text)


class Picture(QWidget):
    """An icon, or the name of one to draw in a colour of the theme."""

    def __init__(self, source: QIcon | str, size: int = 16, color: str = "muted") -> None:
        super().__init__()
        self.setFixedSize(size, size)
        self.set_source(source, color)

    def set_source(self, source: QIcon | str, color: str = "muted") -> None:
        self._source, self._color = source, color
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        drawn = icon(self._source, self._color) if isinstance(self._source, str) else self._source
        with QPainter(self) as painter:
            drawn.paint(painter, self.rect())


class Button(QPushButton):
    """Kinds that show only an icon use `text` as their tooltip and accessible name."""

    def __init__(
        self,
        text: str,
        clicked: Callable[[], object] | None = None,
        kind: str = "",
        glyph: str | None = None,
    ) -> None:
        super().__init__()
        self._kind = kind
        self.setProperty("kind", kind)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        # A click leaves the caret where it was, and the focus ring is for the keyboard alone.
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if size := _FIXED_SIZES.get(kind):
            self.setFixedSize(size, size)
        self.set_glyph(glyph)
        self.set_label(text)
        if clicked:
            self.clicked.connect(lambda: clicked())
        theme.changed.connect(self._tint)

    def set_label(self, text: str) -> None:
        self.setAccessibleName(text)
        if self._kind in _FIXED_SIZES:
            self.setToolTip(plain_tip(text))
        else:
            gap = "  " if self._kind == "nav" else " " if self._glyph else ""
            self.setText(gap + _literal(text))

    def set_glyph(self, glyph: str | None, color: str | None = None) -> None:
        self._glyph = glyph
        self._color = color or ("on_accent" if self._kind in ("primary", "send") else "muted")
        self._tint()

    def set_menu(self, fill: Callable[[QMenu], object]) -> None:
        """Open a menu that `fill` writes afresh each time."""
        menu = QMenu(self)
        menu.setToolTipsVisible(True)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: fill(menu))
        self.setMenu(menu)

    def copy(self, text: str) -> None:
        """Put text on the clipboard, and show a tick for a moment."""
        QApplication.clipboard().setText(text)
        self.setIcon(icon("check", "good"))
        QTimer.singleShot(1200, self, self._tint)

    def _tint(self) -> None:
        if self._glyph:
            self.setIcon(icon(self._glyph, self._color))


class Callout(QFrame):
    """A tinted message whose `tone` is "info", "warning" or "danger"."""

    def __init__(self, tone: str, *buttons: QWidget) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.label.setMinimumHeight(28)
        self._picture = Picture("info")
        self.setLayout(row(self._picture, self.label, *buttons, gap=10, margins=(12, 6, 8, 6)))
        self.set_tone(tone)

    def set_tone(self, tone: str) -> None:
        glyph, color = ("info", "accent") if tone == "info" else ("warning", tone)
        self._picture.set_source(glyph, color)
        set_kind(self, tone)

    def tell(self, text: str) -> None:
        self.label.setText(text)
        self.setVisible(bool(text))


def plain_tip(text: str) -> str:
    """Qt guesses whether a tooltip is rich text, so the text is escaped and marked as such."""
    wrapping = "pre" if len(text) < 60 else "pre-wrap"
    return f'<p style="white-space:{wrapping}">{html.escape(text[:_MAX_TIP_CHARACTERS])}</p>'


def shortened(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    if len(line) <= limit:
        return line
    whole_words = line.rfind(" ", limit * 3 // 4, limit)
    return line[: whole_words if whole_words > 0 else limit - 1].rstrip(",;:") + "…"


def revealed(text: str) -> str:
    """With each character that hides, or that reorders the text around it, spelt out."""

    def shown(match: re.Match[str]) -> str:
        hidden = not match[0].isprintable() or _BLANK.match(match[0])
        return f"⟨U+{ord(match[0]):04X}⟩" if hidden else match[0]

    return re.sub(r"[^\t\n -~]", shown, text)


def add_action(
    menu: QMenu, text: str, chosen: Callable[[], object], picture: QIcon | None = None
) -> QAction:
    action = menu.addAction(picture or QIcon(), _literal(text))
    action.triggered.connect(lambda: chosen())
    return action


def set_kind(widget: QWidget, kind: str) -> None:
    if widget.property("kind") != kind:
        widget.setProperty("kind", kind)
        widget.style().polish(widget)
        QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))  # Or old padding stays.
        widget.update()


def frame(kind: str, layout: QLayout | None = None) -> QFrame:
    made = QFrame()
    made.setProperty("kind", kind)
    if layout is not None:
        made.setLayout(layout)
    return made


def row(*items: Item, gap: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, gap, margins)


def column(*items: Item, gap: int = 8, margins: Margins = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, gap, margins)


def centered(widget: QWidget, width: int, margins: Margins) -> QBoxLayout:
    """As wide as there is room for, up to `width`."""
    widget.setMaximumWidth(width)
    layout = row(STRETCH, widget, STRETCH, gap=0, margins=margins)
    layout.setStretch(1, 1000)
    return layout


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    keep_room_for_scroll_bar(area)
    area.setWidget(frame("", layout))
    return area


def keep_room_for_scroll_bar(area: QAbstractScrollArea) -> None:
    """The content does not jump sideways when it grows long. A disabled bar is not drawn."""
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
    bar = area.verticalScrollBar()
    bar.setRange(0, 0)
    bar.setEnabled(False)
    bar.rangeChanged.connect(lambda _, most: bar.setEnabled(most > 0))


def clear(layout: QLayout) -> None:
    """Delete the widgets of a layout that holds no other layouts."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def order_tabs(widget: QWidget) -> None:
    """Make Tab follow the layout, where it would follow the order in which parts were added."""
    for before, after in itertools.pairwise(_tab_stops(widget)):
        QWidget.setTabOrder(before, after)


def _tab_stops(part: QWidget | QLayout | None) -> Iterator[QWidget]:
    if isinstance(part, QLayout):
        for item in filter(None, map(part.itemAt, range(part.count()))):
            yield from _tab_stops(item.widget() or item.layout())
    elif isinstance(part, QScrollArea):
        yield from _tab_stops(part.widget())
    elif part is not None and part.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield part
    elif part is not None and part.layout():
        yield from _tab_stops(part.layout())
    elif part is not None:
        yield from part.findChildren(Button)


def _filled(layout: QBoxLayout, items: tuple[Item, ...], gap: int, margins: Margins) -> QBoxLayout:
    layout.setSpacing(gap)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def _literal(text: str) -> str:
    return text.replace("&", "&&")
