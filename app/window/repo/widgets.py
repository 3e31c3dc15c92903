"""The small parts of the repo panel."""

import time
from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QSyntaxHighlighter, QTextCharFormat, QTextDocument
from PySide6.QtWidgets import QButtonGroup, QPlainTextEdit, QWidget

from coterie.app.window.controls import STRETCH, Button, Label, revealed, row, set_kind
from coterie.app.window.plain_text import qt_length, wrap_to_suit
from coterie.app.window.theme import font, theme
from coterie.runtime.squad.state import Run, Step

_MOST_CHARACTERS = 300_000
_TONES = {
    "Running": "tag-accent",
    "Planned": "tag-accent",
    "Passed": "tag-good",
    "Merged": "tag-good",
    "Needs you": "tag-warning",
    "Failed": "tag-danger",
}


class Tabs(QWidget):
    chosen = Signal(int)

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.buttons = [Button(name, kind="tab") for name in names]
        self._group = QButtonGroup(self)
        for index, button in enumerate(self.buttons):
            button.setCheckable(True)
            self._group.addButton(button, index)
        self.buttons[0].setChecked(True)
        self._group.idClicked.connect(self.chosen)
        self.setLayout(row(*self.buttons, STRETCH, gap=2))

    @property
    def index(self) -> int:
        return self._group.checkedId()


class Listing(QPlainTextEdit):
    """Read-only code or output. A diff is coloured."""

    def __init__(self, name: str, placeholder: str = "") -> None:
        super().__init__(readOnly=True, tabChangesFocus=True, placeholderText=placeholder)
        self.setProperty("kind", "inset")
        self.setAccessibleName(name)
        self.setFont(font(13, monospace=True))
        self._colors, self._text = _DiffColors(self.document()), ""
        theme.changed.connect(self._colors.rehighlight)

    def show_text(self, text: str) -> None:
        if text != self._text:  # Setting it again would lose the scroll position.
            self._text, self._colors.is_diff = text, text.startswith("diff --git")
            rest = "\n[The rest is too long to show.]" * (len(text) > _MOST_CHARACTERS)
            shown = revealed(text[:_MOST_CHARACTERS].replace("\r\n", "\n"))
            self.clear()  # Or a change of wrapping would lay the old text out again.
            wrap_to_suit(self, shown)
            self.setPlainText(shown + rest)


class _DiffColors(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument) -> None:
        super().__init__(document)
        self.is_diff = False

    def highlightBlock(self, text: str) -> None:
        if not self.is_diff:
            return
        in_hunk = text.startswith("@@") or (
            self.previousBlockState() == 1 and not text.startswith("diff ")
        )
        self.setCurrentBlockState(int(in_hunk))
        look = QTextCharFormat()
        colors = {"+": "good", "-": "danger", "@": "function"} if in_hunk else {"d": "text"}
        look.setForeground(theme.color(colors.get(text[:1], "text" if in_hunk else "muted")))
        if in_hunk and text.startswith(("+", "-")):
            tint = theme.color(colors[text[0]])
            tint.setAlpha(28)
            look.setBackground(tint)
        elif text.startswith("diff "):
            look.setFontWeight(700)
        self.setFormat(0, qt_length(text), look)


def show_standing(tag: Label, run: Run) -> Label:
    tag.setText(run.standing)
    set_kind(tag, _TONES.get(run.standing, "tag"))
    return tag


def cost_of(steps: Sequence[Step]) -> str:
    """Steps that ran side by side count their time once."""
    seconds = reached = 0.0
    for step in sorted(steps, key=lambda step: step.started):
        end = time.time() if step.outcome == "running" else step.started + step.seconds
        seconds, reached = seconds + max(end - max(step.started, reached), 0), max(end, reached)
    minutes, rest = divmod(round(seconds), 60)
    usage = [step.usage for step in steps]
    tokens = sum(u.prompt_tokens - u.cached_tokens + u.output_tokens for u in usage)
    taken = f"{minutes} min {rest} s" if minutes else f"{rest} s"
    return f"{taken} · {tokens:,} tokens" if tokens else taken
