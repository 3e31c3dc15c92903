"""A page of settings. Each change is applied at once, or refused and put back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

from PySide6.QtWidgets import QCheckBox, QWidget

from coterie.app.window.controls import Callout, Item, Label, column, row
from coterie.app.window.fields import Choice, Number, Words
from coterie.app.window.pages.page import Page, card, described, page_body
from coterie.app.window.session import Overview

Field = Choice | Number | Words | QCheckBox


@dataclass(frozen=True, slots=True)
class Setting:
    key: str
    title: str
    about: str
    make: Callable[[], Field]


class FormPage(Page):
    def lay_out(self, sections: Mapping[str, Sequence[Setting]], *above: Item) -> None:
        self.fields: dict[str, Field] = {}
        self.refusals: dict[str, Callout] = {}
        self._waiting: dict[str, object] = {}  # One change runs at a time; the first is running.
        items: list[Item] = [Label(self.shortcut.purpose, "title"), *above]
        for title, settings in sections.items():
            items += [10, Label(title, "heading"), card(*map(self._line, settings))]
        self.setLayout(row(page_body(*items)))

    def show_overview(self, overview: Overview) -> None:
        for key, field in self.fields.items():
            if key not in self._waiting:
                value = attrgetter(key)(overview.settings)
                field.blockSignals(True)
                field.setChecked(value) if isinstance(field, QCheckBox) else field.set(value)
                field.blockSignals(False)

    def change(self, key: str, value: object) -> None:
        idle = not self._waiting
        self._waiting[key] = value
        if idle:
            self._apply_next()

    def changes_for(self, key: str, value: object) -> Mapping[str, object]:
        return {key: value}

    def _line(self, setting: Setting) -> Item:
        field = self.fields[setting.key] = setting.make()
        field.setAccessibleName(setting.title)
        field.setAccessibleDescription(setting.about)
        signal = field.toggled if isinstance(field, QCheckBox) else field.edited
        signal.connect(lambda value: self.change(setting.key, value))
        refusal = self.refusals[setting.key] = Callout("danger")
        refusal.hide()
        line = QWidget()
        words = described(Label(setting.title, "strong"), setting.about, field)
        line.setLayout(column(words, row(refusal, margins=(16, 0, 16, 0)), gap=0))
        return line

    def _apply_next(self) -> None:
        key, value = next(iter(self._waiting.items()))

        def done(refusal: str = "") -> None:
            if self._waiting[key] == value:
                del self._waiting[key]
            self.refusals[key].tell(refusal and f"Not changed. {refusal}")
            self.update_overview()
            if key == "history.store":
                self.session.refresh_chats()
            if self._waiting:
                self._apply_next()

        self.session.change_settings(self.changes_for(key, value), done, done)
