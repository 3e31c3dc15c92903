"""One run: where it stands, what it has made, and what can be done with it."""

import shutil
from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from coterie.app.window.controls import (
    STRETCH,
    Button,
    Callout,
    ElidedLabel,
    Item,
    Label,
    Picture,
    column,
    frame,
    plain_tip,
    row,
    scrolling,
    shortened,
)
from coterie.app.window.dialogs import Dialog, confirm
from coterie.app.window.pages.page import Sections, described
from coterie.app.window.repo.progress import Activity, StageTrack
from coterie.app.window.repo.question import QuestionCard
from coterie.app.window.repo.session import RepoSession
from coterie.app.window.repo.task_form import TierPickers
from coterie.app.window.repo.widgets import Listing, Tabs, show_standing
from coterie.app.window.session import Overview
from coterie.runtime.squad import results
from coterie.runtime.squad.state import Run, Step, Wish, headline

_TABS = ("Activity", "Plan", "Findings", "Tests", "Changes", "Pull request")
_SEVERITIES = {"CRITICAL": "tag-danger", "WARNING": "tag-warning", "INFO": "tag"}


class RunView(QWidget):
    def __init__(self, repo: RepoSession) -> None:
        super().__init__()
        self._repo = repo
        self.overview: Overview | None = None
        self.run: Run | None = None
        self._drawn: object = None
        self._title, self._tag, self._about = (
            ElidedLabel(kind="heading"),
            Label(),
            ElidedLabel(kind="small"),
        )
        self.note, self.question, self.track = (
            Callout("info"),
            QuestionCard(self._answer),
            StageTrack(),
        )
        self._actions = {
            "pause": Button("Pause", lambda: repo.steer(lambda sitting: sitting.pause())),
            "resume": Button("Resume", self._resume, "primary"),
            "execute": Button("Execute", lambda: self._resume(grant="Execute"), "primary"),
            "merge": Button("Merge", self._merge, "primary"),
            "force": Button("Merge anyway…", self._merge),
            "discard": Button("Discard", self._discard, "icon", "trash"),
        }
        self.tabs, self._stack = Tabs(_TABS), QStackedWidget()
        self.activity, self._plan, self._findings = Activity(self._undo), Sections(), Sections()
        self.tests = Listing("Test output", "The checks have not run yet.")
        self.diff = Listing("Changes", "Nothing has changed yet.")
        self.description = Listing("Pull request description")
        self._open_pull = Button("Open the pull request", self._pull_request)
        copy = Button("Copy", lambda: copy.copy(self.description.toPlainText()), glyph="copy")
        pull = frame("", column(self.description, row(STRETCH, copy, self._open_pull)))
        lists = [scrolling(column(w, STRETCH)) for w in (self.activity, self._plan, self._findings)]
        for page in (*lists, self.tests, self.diff, pull):
            self._stack.addWidget(page)
        self.follow_up = QLineEdit(placeholderText="Ask for a follow-up on this branch")
        self.follow_up.setAccessibleName("Follow-up")
        self._more = frame(
            "",
            row(self.follow_up, Button("Send the follow-up", self._send_follow_up, "send", "send")),
        )

        words = column(row(self._title, self._tag, STRETCH), self._about, gap=2)
        heading = row(words, *self._actions.values())
        heading.setStretch(0, 1)
        parts = heading, 2, self.track, self.note, self.question, self.tabs, self._stack, self._more
        layout = column(*parts, gap=8, margins=(24, 16, 24, 14))
        layout.setStretchFactor(self._stack, 1)
        self.setLayout(layout)

        self.tabs.chosen.connect(self._stack.setCurrentIndex)
        self.tabs.chosen.connect(self._fill_tab)
        self.follow_up.returnPressed.connect(self._send_follow_up)
        self._clock = QTimer(self, interval=1000)
        self._clock.timeout.connect(self._tick)

    def show_run(self, run: Run) -> None:
        if self.run is None or self.run.id != run.id:
            self.tabs.buttons[0].setChecked(True)
            self._stack.setCurrentIndex(0)
        self.run, going = run, self._repo.is_going(run)
        idle = run.fate == "open" and not going and run.status != "running"
        self._title.setText(headline(run.wishes[-1].text, 200))
        self._title.setToolTip(plain_tip(run.wishes[-1].text))
        show_standing(self._tag, run)
        self._about.setText(" · ".join(filter(None, [run.workflow.capitalize(), run.branch])))
        self.note.set_tone("danger" if run.standing == "Failed" else "info")
        self.note.tell(shortened(run.note, 400))
        self.question.show_question(run.question if run.fate == "open" else None)
        shown = {
            "pause": going,
            "resume": idle and run.standing == "Paused",
            "execute": idle and run.status == "planned",
            "merge": idle and run.status == "passed",
            "force": idle and run.status == "failed" and bool(run.head),
            "discard": idle,
        }
        for name, button in self._actions.items():
            button.setVisible(shown[name])
        self._more.setVisible(idle and bool(run.head))
        self._open_pull.setVisible(idle and bool(shutil.which("gh")))
        count = sum(len(step.findings) for step in run.steps)
        self.tabs.buttons[2].setText(f"Findings ({count})" if count else "Findings")
        self.track.show_run(run)
        self.activity.show_run(run, editable=idle)
        self._fill_tab()
        self._clock.start() if going or run.status == "running" else self._clock.stop()

    def _tick(self) -> None:
        if self.run and self.isVisible():
            self.show_run(self.run) if self._repo.is_going(self.run) else self._repo.refresh()

    def _fill_tab(self) -> None:
        if (run := self.run) is None:
            return
        tab, done = _TABS[self.tabs.index], sum(step.outcome != "running" for step in run.steps)
        if (drawn := (tab, run.id, run.head, done)) == self._drawn:
            return
        self._drawn = drawn
        match tab:
            case "Plan":
                self._plan.show_cards(*_plan_cards(run))
            case "Findings":
                self._findings.show_cards(*_finding_cards(run))
            case "Tests":
                ran = run.checked.results if run.checked else ()
                self.tests.show_text(
                    "\n".join(f"$ {r.command}\n{r.output}[{r.verdict}]\n" for r in ran)
                )
            case "Changes":
                self._repo.work(
                    lambda repository: results.changes(repository, run), self.diff.show_text
                )
            case "Pull request":
                self._repo.work(
                    lambda repository: results.description(repository, run),
                    self.description.show_text,
                )

    def _answer(self, text: str) -> None:
        if self.run and self._repo.is_going(self.run):
            self._repo.steer(lambda sitting: sitting.answer(text))
        else:
            self._resume(answer=text)

    def _send_follow_up(self) -> None:
        if text := self.follow_up.text().strip():
            self._resume(follow_up=Wish(text), then=self.follow_up.clear)

    def _resume(
        self,
        *,
        answer: str | None = None,
        grant: str | None = None,
        follow_up: Wish | None = None,
        then: Callable[[], object] | None = None,
    ) -> None:
        assert self.run
        run_id, tiers = self.run.id, {}
        if self.run.workflow == "pipeline" and self.overview:
            pickers = TierPickers()
            pickers.offer(self.overview, self.run.tiers)
            dialog = Dialog(
                self, "Go on with these models?", pickers, {"Cancel": "", "Go on": "primary"}
            )
            dialog.setMinimumWidth(580)
            if dialog.answer() != "Go on":
                return
            tiers = pickers.chosen
        self._repo.begin(
            lambda repository, means: repository.resume(
                run_id, means, tiers=tiers, answer=answer, grant=grant, follow_up=follow_up
            ),
            then,
        )

    def _undo(self, number: int, step: Step) -> None:
        kept = "This step and those after it are taken back. Your own edits stay."
        if (run := self.run) and confirm(self, f"Undo “{headline(step.title, 50)}”?", kept, "Undo"):
            self._repo.change(lambda repository: results.undo(repository, run.id, number))

    def _merge(self) -> None:
        if (run := self.run) and (
            run.status == "passed"
            or confirm(self, "Merge a run that failed?", run.note, "Merge anyway")
        ):
            self._repo.change(lambda repository: results.merge(repository, run.id, anyway=True))

    def _discard(self) -> None:
        kept = "Its branch and worktree are deleted. Its record and its lessons stay."
        if (run := self.run) and confirm(self, "Discard this run?", kept, "Discard"):
            self._repo.change(lambda repository: results.discard(repository, run.id))

    def _pull_request(self) -> None:
        if run := self.run:
            self._repo.work(
                lambda repository: results.open_pull_request(repository, run),
                lambda address: self.note.tell(f"The pull request is open: {address}"),
            )


def _plan_cards(run: Run) -> list[tuple[str, list[Item]]]:
    done = {step.completes for step in run.current_steps}
    todos: list[Item] = []
    for number, todo in enumerate(run.plan.todos if run.plan else ()):
        finished = number in done or run.status == "passed"
        mark = Picture("check" if finished else "dot", 14, "good" if finished else "faint")
        title = row(mark, Label(shortened(todo.title, 300), "strong", wrap=True))
        todos.append(described(title, " · ".join(filter(None, [todo.member, *todo.files]))))
    goal = [run.goal.text, *run.goal.criteria, *run.goal.assumptions] if run.goal else []
    approach = [run.plan.approach] if run.plan and run.plan.approach else []
    return [
        ("Goal", [*map(_line, goal or [wish.text for wish in run.wishes])]),
        ("Approach", [*map(_line, approach)]),
        ("TODOs", todos),
    ]


def _finding_cards(run: Run) -> list[tuple[str, list[Item]]]:
    cards: list[tuple[str, list[Item]]] = []
    for severity, tone in _SEVERITIES.items():
        lines: list[Item] = [
            described(
                Label(shortened(found.text, 600), wrap=True),
                shortened(f"{step.member or 'Coterie'}, at {step.stage}. {found.evidence}", 500),
                column(STRETCH, Label(severity, tone), STRETCH),
            )
            for step in run.steps
            for found in step.findings
            if found.severity == severity
        ]
        cards.append((f"{severity.capitalize()} ({len(lines)})", lines))
    return cards if any(lines for _, lines in cards) else [("Findings", [_line("None so far.")])]


def _line(text: str) -> Item:
    return described(Label(shortened(text, 1500), wrap=True), "")
