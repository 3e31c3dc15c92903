"""The repo panel's place among the pages."""

from PySide6.QtGui import QShowEvent

from coterie.app.window.controls import column
from coterie.app.window.pages.page import Page
from coterie.app.window.session import Overview
from coterie.app.window.shortcuts import Shortcut


class RepoPage(Page):
    shortcut = Shortcut.REPOSITORY
    glyph = "branch"

    def build(self) -> None:
        from coterie.app.window.repo.panel import RepoPanel  # Its imports would delay the launch.

        self.panel = RepoPanel(self.session.repo)
        self.setLayout(column(self.panel))

    def show_overview(self, overview: Overview) -> None:
        self.panel.offer_models(overview)

    def showEvent(self, event: QShowEvent) -> None:
        self.session.repo.refresh()

    def may_close(self) -> bool:
        return self.panel.team.may_leave()
