"""Where Qt's idea of a text differs from Python's."""

import re

from PySide6.QtGui import QTextOption
from PySide6.QtWidgets import QPlainTextEdit

_LONGEST_WORD = 2000


def qt_length(text: str) -> int:
    """Qt counts UTF-16 units."""
    return len(text.encode("utf-16-le", errors="surrogatepass")) // 2


def text_of(edit: QPlainTextEdit) -> str:
    """`toPlainText` would turn no-break spaces into plain ones."""
    return re.sub("[\u2028\u2029]", "\n", edit.document().toRawText())


def wrap_to_suit(edit: QPlainTextEdit, text: str) -> None:
    """Qt's search for a word's end takes quadratic time in a line of minified code or base64."""
    modes = QTextOption.WrapMode
    endless = any(len(word) > _LONGEST_WORD for word in text.split())
    edit.setWordWrapMode(modes.WrapAnywhere if endless else modes.WrapAtWordBoundaryOrAnywhere)
