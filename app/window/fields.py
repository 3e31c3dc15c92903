"""Inputs that a passing scroll wheel does not change."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QLineEdit, QStyledItemDelegate

_WIDTH = 168


class Choice(QComboBox):
    edited = Signal(object)

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__()
        self.setMinimumWidth(_WIDTH)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # The default one ignores the style sheet.
        self.offer(options)
        self.activated.connect(lambda: self.edited.emit(self.currentData()))

    def offer(self, options: Mapping[str, str]) -> None:
        self.clear()
        for value, text in options.items():
            self.addItem(text, value)

    def set(self, value: str) -> None:
        if self.findData(value) < 0:
            self.addItem(value, value)
        self.setCurrentIndex(self.findData(value))

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Number(QDoubleSpinBox):
    """Holds whole numbers when `step` is one."""

    edited = Signal(object)

    def __init__(self, least: float, most: float, step: float) -> None:
        super().__init__()
        whole = isinstance(step, int)
        self.setDecimals(0 if whole else 2)
        self.setRange(least, most)
        self.setSingleStep(step)
        self.setFixedWidth(_WIDTH * 2 // 3)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setKeyboardTracking(False)
        self.valueChanged.connect(lambda value: self.edited.emit(int(value) if whole else value))

    def set(self, value: float) -> None:
        if value != self.value():  # Setting it would wipe out what is being typed.
            self.setValue(value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Words(QLineEdit):
    edited = Signal(object)

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder)
        self.setFixedWidth(_WIDTH)
        self.editingFinished.connect(lambda: self.edited.emit(self.text().strip()))

    def set(self, value: str) -> None:
        if not self.hasFocus():
            self.setText(value)
