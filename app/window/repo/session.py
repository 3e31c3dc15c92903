"""The open repository and its runs, as the Qt thread knows them."""

import asyncio
import copy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from coterie.app.window.core import Core
from coterie.storage.errors import CoterieError

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.runtime.squad.engine import Means
    from coterie.runtime.squad.repository import Ready, Repository
    from coterie.runtime.squad.sitting import Sitting
    from coterie.runtime.squad.state import Run, Workflow

_DRAW_EVERY_S = 0.15


@dataclass(frozen=True, slots=True)
class Opened:
    root: Path
    branch: str | None
    checks: list[str]
    workflow: Workflow
    problems: list[str]


class RepoSession(QObject):
    changed = Signal()
    switched = Signal()  # Another repository is open, or none.
    began = Signal(str)  # A run's id.
    failed = Signal(str)
    news = Signal(str)  # A run has ended, or needs the user.

    def __init__(self, core: Core) -> None:
        super().__init__()
        self.core = core
        self.opened: Opened | None = None
        self.recent: list[Path] = []
        self._stored: list[Run] = []
        self._going: dict[Path, Run] = {}

    @property
    def busy(self) -> bool:
        return bool(self._going)

    @property
    def runs(self) -> list[Run]:
        """Newest first."""
        runs = {run.id: run for run in self._stored}
        if going := self.opened and self._going.get(self.opened.root):
            runs[going.id] = going
        return sorted(runs.values(), key=lambda run: run.created, reverse=True)

    def is_going(self, run: Run) -> bool:
        """In this window, and not in a terminal."""
        return any(run.id == going.id for going in self._going.values())

    def start(self) -> None:
        self.core.call(lambda app: setattr(app.squads, "on_begin", self._follow))

    def refresh(self) -> None:
        self.core.run(
            lambda app: asyncio.to_thread(_read, app),
            lambda read: self._take(*read),
            self.failed.emit,
        )

    def open(self, path: Path | None) -> None:
        def opened(_: None) -> None:
            self.refresh()
            self.switched.emit()

        self.core.work(lambda app: app.squads.open(path), opened, self.failed.emit)

    def work[T](
        self, work: Callable[[Repository], T], then: Callable[[T], object] | None = None
    ) -> None:
        if opened := self.opened:
            self.core.run(
                lambda app: asyncio.to_thread(lambda: work(app.squads.repository(opened.root))),
                then,
                self.failed.emit,
            )

    def change(self, work: Callable[[Repository], object]) -> None:
        self.work(work, lambda _: self.refresh())

    def begin(
        self,
        prepare: Callable[[Repository, Means], Ready],
        then: Callable[[], object] | None = None,
    ) -> None:
        if opened := self.opened:
            self.core.run(
                lambda app: app.squads.begin(opened.root, prepare, attended=True),
                lambda _: then() if then else None,
                self.failed.emit,
            )

    def steer(self, act: Callable[[Sitting], object]) -> None:
        if opened := self.opened:
            self.core.call(lambda app: act(app.squads.sittings[opened.root]))

    def _follow(self, root: Path, sitting: Sitting) -> None:
        """On the loop. A member's activity changes far more often than is worth drawing."""
        loop, pending = asyncio.get_running_loop(), False

        def send() -> None:
            nonlocal pending
            pending, run, over = False, copy.deepcopy(sitting.run), sitting.over
            self.core.post(lambda: self._take_run(root, run, over))

        def soon(_: Run) -> None:
            nonlocal pending
            if not pending:
                pending = True
                loop.call_later(_DRAW_EVERY_S, send)

        sitting.listen(soon)
        send()
        self.core.post(lambda: self.began.emit(sitting.run.id))

    def _take_run(self, root: Path, run: Run, over: bool) -> None:
        before = self._going.pop(root, None)
        if not over:
            self._going[root] = run
        elif self.opened and self.opened.root == root:
            self._stored = [run, *(other for other in self._stored if other.id != run.id)]
        if (
            before
            and run.standing not in (before.standing, "Running")
            and (run.note or run.question)
        ):
            more = run.question.text if run.question else run.note
            self.news.emit(f"The squad in {root.name}: {run.standing.lower()}. {more}")
        self.changed.emit()

    def _take(self, recent: list[Path], opened: Opened | None, runs: list[Run]) -> None:
        self.recent, self.opened, self._stored = recent, opened, runs
        self.changed.emit()


def _read(app: Coterie) -> tuple[list[Path], Opened | None, list[Run]]:
    from coterie.runtime.squad.team_settings import team_settings

    if (root := app.squads.current) is None:
        return app.squads.recent, None, []
    repository = app.squads.repository(root)
    runs = repository.store.runs()
    problems, checks = [*repository.store.problems], list[str]()
    workflow: Workflow = "team"
    try:
        checks, workflow = repository.checks(), team_settings(repository.files).workflow
        repository.checkout.require_ready()
    except CoterieError as error:
        problems.append(str(error))
    return (
        app.squads.recent,
        Opened(root, repository.checkout.branch, checks, workflow, problems),
        runs,
    )
