"""The repo panel: the open repository, and its four views."""

from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QStackedWidget, QWidget

from coterie.app.window.controls import (
    STRETCH,
    Button,
    Callout,
    ElidedLabel,
    Item,
    Label,
    add_action,
    column,
    frame,
    plain_tip,
    row,
    shortened,
)
from coterie.app.window.pages.page import Sections, described, page_body
from coterie.app.window.repo.run_view import RunView
from coterie.app.window.repo.session import RepoSession
from coterie.app.window.repo.task_form import TaskForm
from coterie.app.window.repo.team_view import TeamView
from coterie.app.window.repo.widgets import Tabs, cost_of, show_standing
from coterie.app.window.session import Overview
from coterie.runtime.squad.records import decisions
from coterie.runtime.squad.records.memory import Memory
from coterie.runtime.squad.repository import Repository
from coterie.runtime.squad.state import Run, headline

_NEW_TASK, _RUNS, _TEAM, _MEMORY = range(4)
_LISTED = 100
_INTRO = (
    "Describe a change, and a squad plans, builds and tests it on a branch of its own. "
    "Opening a repository runs none of its code."
)
_NOTHING_LEARNED = "Decisions and lessons from runs will be listed here."


class RepoPanel(QWidget):
    def __init__(self, repo: RepoSession) -> None:
        super().__init__()
        self._repo, self._root, self._listed = repo, Path(), object()
        self._run_id: str | None = None
        self.form, self.run_view, self.team = TaskForm(repo), RunView(repo), TeamView(repo)
        self._recent, self._runs, self._memory = Sections(), Sections(), Sections()
        self._name, self._branch = (
            Button("Repository", kind="menu", glyph="folder"),
            Label(kind="tag"),
        )
        self._name.set_menu(self._fill_menu)
        self.tabs = Tabs(["New task", "Runs", "Team", "Memory"])
        self._problems = Callout("warning")
        self.failure = Callout("danger", Button("Dismiss", lambda: self._tell(""), "icon", "close"))
        self._notices = frame("", column(self._problems, self.failure, margins=(24, 10, 24, 0)))

        opening = row(Button("Open a repository…", self._browse, "primary", "folder"), STRETCH)
        self._welcome = page_body(
            Label("Repository", "title"),
            Label(_INTRO, "muted", wrap=True),
            4,
            opening,
            10,
            self._recent,
        )
        self._views = [
            self.form,
            page_body(self._runs, top=18),
            self.team,
            page_body(self._memory, top=18),
        ]
        self._stack = QStackedWidget()
        for view in (self._welcome, *self._views, self.run_view):
            self._stack.addWidget(view)
        self._bar = frame(
            "bar",
            row(
                self._name,
                column(STRETCH, self._branch, STRETCH, gap=0),
                STRETCH,
                self.tabs,
                margins=(14, 8, 18, 8),
            ),
        )
        layout = column(self._bar, self._notices, self._stack, gap=0)
        layout.setStretchFactor(self._stack, 1)
        self.setLayout(layout)

        self.tabs.chosen.connect(self._choose_tab)
        repo.changed.connect(self._follow)
        repo.failed.connect(self._tell)
        repo.began.connect(self.show_run)
        self.failure.hide()
        self._follow()

    def offer_models(self, overview: Overview) -> None:
        self.form.tiers.offer(overview)
        self.team.offer_models(overview)
        self.run_view.overview = overview

    def show_run(self, run_id: str) -> None:
        self._run_id = run_id
        self.tabs.buttons[_RUNS].setChecked(True)
        self._tell("")

    def _choose_tab(self, index: int) -> None:
        self._run_id = None
        self._tell("")
        if index == _TEAM:
            self.team.load()
        elif index == _MEMORY:
            self._repo.work(_learned, self._show_memory)

    def _tell(self, problem: str) -> None:
        self.failure.tell(problem)
        self._follow()

    def _follow(self) -> None:
        opened, runs = self._repo.opened, self._repo.runs
        self._bar.setVisible(opened is not None)
        self._problems.tell(" ".join(opened.problems) if opened else "")
        self._notices.setHidden(self._problems.isHidden() and self.failure.isHidden())
        if opened is None:
            self._recent.show_cards(("Recent", [*map(self._recent_line, self._repo.recent)]))
            self._stack.setCurrentWidget(self._welcome)
            return
        if opened.root != self._root:
            self._root = opened.root
            self._run_id = next(
                (r.id for r in runs if r.standing in ("Running", "Needs you")), None
            )
            self.tabs.buttons[_RUNS if self._run_id else _NEW_TASK].setChecked(True)
        self._name.set_label(shortened(opened.root.name, 28))
        self._name.setToolTip(plain_tip(str(opened.root)))
        self._branch.setText(shortened(opened.branch or "no branch", 24))
        self.form.show_repository(opened)
        if run := next((run for run in runs if run.id == self._run_id), None):
            self._stack.setCurrentWidget(self.run_view)
            self.run_view.show_run(run)
            return
        self._stack.setCurrentWidget(self._views[self.tabs.index])
        if (listed := [(run.id, run.standing) for run in runs]) != self._listed:
            self._listed = listed
            none = [described(Label("No runs yet. Start one under New task.", "muted"), "")]
            self._runs.show_cards(
                (
                    "Open",
                    [self._run_line(run) for run in runs if run.fate == "open"] + none * (not runs),
                ),
                ("Past", [self._run_line(run) for run in runs[:_LISTED] if run.fate != "open"]),
            )

    def _run_line(self, run: Run) -> Item:
        title = row(
            ElidedLabel(headline(run.task, 200), "strong"), show_standing(Label(), run), STRETCH
        )
        began = f"{datetime.fromtimestamp(run.created):%d %b %Y, %H:%M}"
        about = f"{run.workflow.capitalize()} · {began} · {cost_of(run.steps)}"
        return described(title, about, Button("Show", partial(self.show_run, run.id)))

    def _recent_line(self, root: Path) -> Item:
        return described(
            ElidedLabel(root.name, "strong"), str(root), Button("Open", partial(self._open, root))
        )

    def _show_memory(self, learned: dict[str, list[str]]) -> None:
        shown = learned if any(learned.values()) else {"Memory": [_NOTHING_LEARNED]}
        self._memory.show_cards(
            *(
                (
                    title,
                    [
                        described(Label(shortened(text, 600), wrap=True), "")
                        for text in texts[::-1][:_LISTED]
                    ],
                )
                for title, texts in shown.items()
            )
        )

    def _fill_menu(self, menu: QMenu) -> None:
        for root in self._repo.recent:
            if root != self._root:
                add_action(menu, root.name, partial(self._open, root)).setToolTip(
                    plain_tip(str(root))
                )
        menu.addSeparator()
        add_action(menu, "Open another repository…", self._browse)
        add_action(menu, "Close this repository", partial(self._open, None))

    def _browse(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Open a repository"):
            self._open(Path(folder))

    def _open(self, root: Path | None) -> None:
        if self.team.may_leave():
            self._tell("")
            self._repo.open(root)


def _learned(repository: Repository) -> dict[str, list[str]]:
    memory = Memory(repository.files)
    return {
        "Damaged": [f"{memory.damage}. A run sets it aside."] * bool(memory.damage),
        "Decisions": [*decisions.in_force(repository.files), *memory.texts("decisions")],
        "Conventions": memory.conventions([]),
        "Patterns": memory.texts("patterns"),
        "Gotchas": memory.texts("gotchas"),
        "From runs that are not merged": [lesson.text for lesson in repository.unmerged_lessons()],
    }
