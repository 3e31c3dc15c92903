"""How far a run has come: its stages, and each member's steps."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QWidget

from coterie.app.window.controls import (
    STRETCH,
    Button,
    ElidedLabel,
    Label,
    Picture,
    clear,
    column,
    frame,
    plain_tip,
    row,
    set_kind,
    shortened,
)
from coterie.app.window.repo.widgets import cost_of
from coterie.app.window.theme import app_icon, avatar
from coterie.runtime.squad.state import STAGES, Run, Step

_MARKS = {
    "running": ("dot", "accent"),
    "ok": ("check", "good"),
    "failed": ("close", "danger"),
    "refused": ("refused", "warning"),
    "conflict": ("warning", "warning"),
}
_SHORT = {"Verify Implementation": "Verify Code"}


class StageTrack(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._line = row(gap=6)
        self.cells: dict[str, tuple[QFrame, Label, Label]] = {}
        self.setLayout(self._line)

    def show_run(self, run: Run) -> None:
        if (*self.cells,) != STAGES[run.workflow]:
            clear(self._line)
            self.cells = {stage: self._add(stage) for stage in STAGES[run.workflow]}
        for stage, (bar, time, tokens) in self.cells.items():
            steps = [step for step in run.current_steps if step.stage == stage]
            outcomes = [step.outcome for step in steps if step.checked or step.outcome != "ok"]
            state = "running" if any(s.outcome == "running" for s in steps) else "done"
            if state == "done" and outcomes[-1:] == ["failed"] and run.status != "passed":
                state = "failed"
            set_kind(bar, f"stage-{state}" if steps else "stage")
            taken, _, count = cost_of(steps).partition(" · ") if steps else ("", "", "")
            time.setText(taken or ("skipped" if run.status == "passed" else ""))
            tokens.setText(count)
            bar.setAccessibleName(f"{stage}: {state if steps else 'not begun'}")

    def _add(self, stage: str) -> tuple[QFrame, Label, Label]:
        bar, time, tokens = frame("stage"), ElidedLabel(kind="small"), ElidedLabel(kind="small")
        name = ElidedLabel(_SHORT.get(stage, stage), "strong")
        self._line.addWidget(frame("", column(bar, 4, name, time, tokens, gap=0)), 1)
        return bar, time, tokens


class Activity(QWidget):
    """Rows are kept and brought up to date, so that a click or a scroll is not lost."""

    def __init__(self, undo: Callable[[int, Step], object]) -> None:
        super().__init__()
        self._undo, self._keys = undo, list[str]()
        self.rows: list[_StepRow] = []
        self._lines = column(gap=0)
        self.setLayout(column(self._lines, STRETCH))

    def show_run(self, run: Run, *, editable: bool) -> None:
        keys = [f"{run.id} {step.key}" for step in run.steps]
        if keys[: len(self._keys)] != self._keys:
            clear(self._lines)
            self.rows = []
        self._keys = keys
        for number in range(len(self.rows) + 1, len(keys) + 1):
            self.rows.append(_StepRow(number, run.steps[number - 1], self._undo))
            self._lines.insertWidget(0, self.rows[-1])  # The latest stays in view.
        for line, step in zip(self.rows, run.steps, strict=True):
            line.show_step(step, editable=editable)


class _StepRow(QWidget):
    def __init__(self, number: int, step: Step, undo: Callable[[int, Step], object]) -> None:
        super().__init__()
        self._mark, self._cost = Picture("dot", 14), Label(kind="small")
        self._about = Label(kind="small", wrap=True)
        self._undo = Button(f"Undo step {number}", lambda: undo(number, step), "icon", "undo")
        face = Picture(
            avatar(step.member.removeprefix("squad-")) if step.member else app_icon(), 22
        )
        who = Label(step.member or "Coterie", "strong")
        heading = row(who, ElidedLabel(step.title), STRETCH)
        line = row(
            column(face, STRETCH),
            column(heading, self._about, gap=1),
            self._cost,
            self._mark,
            self._undo,
            gap=10,
            margins=(2, 7, 2, 7),
        )
        line.setStretch(1, 1)
        self.setLayout(column(line, frame("rule"), gap=0))

    def show_step(self, step: Step, *, editable: bool) -> None:
        latest = step.activity[-1] if step.activity else ""
        said = latest if step.outcome == "running" or not step.text else step.text
        self._about.tell(shortened(said, 220))
        self._about.setToolTip(plain_tip("\n".join([step.model, *step.activity[-8:]]).strip()))
        self._cost.setText(cost_of([step]))
        self._mark.set_source(*_MARKS[step.outcome])
        self._mark.setAccessibleName(step.outcome)
        self._undo.setVisible(editable)
