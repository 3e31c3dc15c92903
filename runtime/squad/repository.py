"""An open repository, and how its runs are started and resumed. Every call but `begin` blocks."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from coterie.runtime.squad.engine import Engine, Means
from coterie.runtime.squad.outset import CHANGES
from coterie.runtime.squad.records.log import logged_plan
from coterie.runtime.squad.sitting import Sitting, understood
from coterie.runtime.squad.state import Lesson, Mode, Run, Wish, Workflow
from coterie.runtime.squad.store import RunStore
from coterie.runtime.squad.team_settings import team_settings
from coterie.storage.errors import CoterieError
from coterie.tools.repo.checkout import Checkout
from coterie.tools.repo.checks import usual_checks
from coterie.tools.repo.files import Files
from coterie.tools.repo.map.repo_map import RepoMap

MAX_TASK_CHARACTERS = 20_000
_THE_PLAN = re.compile(r"(?i)\bWO-\d|\bwork order|\bthe plan\b")


@dataclass(frozen=True, slots=True)
class Order:
    """A new run, as the user asks for it."""

    task: str
    files: Sequence[str] = ()
    workflow: Workflow | None = None
    mode: Mode = "full"
    checks: Sequence[str] = ()
    tiers: Mapping[str, str] = field(default_factory=dict)
    changes: str | None = None  # What to do with uncommitted ones, if the user has said.


@dataclass(frozen=True, slots=True)
class Ready:
    """A run whose locks are held. `begin` must follow."""

    engine: Engine
    held: ExitStack
    tiers: Mapping[str, str]

    def begin(self, *, attended: bool) -> Sitting:
        """On the event loop."""
        self.engine.attended = attended
        return Sitting(self.engine, self.held, self.tiers)


class Repository:
    """Opening one runs nothing of the repository's."""

    def __init__(self, checkout: Checkout, folder: Path) -> None:
        self.checkout, self.root = checkout, checkout.root
        self.files = Files(self.root)
        self.store = RunStore(folder)

    def map(self) -> RepoMap:
        return RepoMap(self.checkout.git, self.store.folder / "map.json")

    def checks(self) -> list[str]:
        return [*team_settings(self.files).checks] or usual_checks(
            self.files, self.checkout.git.files()
        )

    def find(self, run_id: str | None = None) -> Run:
        """By its id or branch; with None, the latest that is neither merged nor discarded."""
        runs = self.store.runs()
        if run_id is None:
            if run := next((run for run in runs if run.fate == "open"), None):
                return run
            raise CoterieError(f"{self.root} has no open run. `coterie squad run TASK` starts one.")
        name = run_id.removeprefix("coterie/")
        return next((run for run in runs if run.id == name), None) or self.store.load(
            Path(name).name
        )

    def unmerged_lessons(self, but: str = "") -> list[Lesson]:
        """Oldest first. Those of merged runs are in the repository, where they can be edited."""
        runs = (run for run in reversed(self.store.runs()) if run.id != but and run.lessons)
        kept = (run for run in runs if run.records_ignored or not self._is_merged(run))
        return [*dict.fromkeys(lesson for run in kept for lesson in run.lessons)]

    def start(self, order: Order, means: Means) -> Ready:
        wish, settings = self._wish(order.task, order.files), team_settings(self.files)
        for_pipeline = order.mode != "full" or any(order.tiers.values())
        workflow = order.workflow or ("pipeline" if for_pipeline else settings.workflow)
        if workflow != "pipeline" and order.mode != "full":
            raise CoterieError(f"Only the pipeline has modes; {workflow} always runs in full.")
        branch, planned = self.checkout.require_ready(), self._planned_for(wish.text)
        if planned and order.mode == "execute":
            return self.resume(planned.id, means, tiers=order.tiers, grant=wish.text)
        if workflow != "pipeline":
            means.model(None)  # A missing model is better told now than at the first step.
        with ExitStack() as held:
            held.enter_context(self.store.holding(None))
            run = Run(
                self.store.new_id(wish.text, self._has_branch),
                [wish],
                workflow,
                order.mode,
                branch,
                [check for check in order.checks if check.strip()] or self.checks(),
                settings.check_seconds,
                settings.retries,
                [*means.settings.reviewers],
                grants=[wish.text] * (order.mode == "execute"),
            )
            if order.changes:
                run.answers[CHANGES] = order.changes
            if order.mode in ("execute", "accept"):
                self._take_plan(run, planned)
            held.enter_context(self.store.holding(run.id))
            return self._ready(run, means, held, order.tiers)

    def resume(
        self,
        run_id: str,
        means: Means,
        *,
        tiers: Mapping[str, str] | None = None,
        answer: str | None = None,
        grant: str | None = None,
        follow_up: Wish | None = None,
        checks: Sequence[str] = (),
    ) -> Ready:
        """`grant` is the user's words that let one more work order be executed."""
        with ExitStack() as held:
            held.enter_context(self.store.holding(None))
            held.enter_context(self.store.holding(run_id))
            run = self.store.load(run_id)
            if run.fate != "open":
                raise CoterieError(f"The run {run.id} was {run.fate}. Start a new one.")
            if answer is not None:
                if run.question is None:
                    raise CoterieError(f"The run {run.id} has no question to answer.")
                run.answers[run.question.key] = understood(run.question, answer)
            if follow_up:
                run.wishes.append(self._wish(follow_up.text, follow_up.files))
                run.grants, run.agreed, run.agreed_goal = [], None, None
                run.mode = "plan" if run.status == "planned" else "full"
            elif grant is not None:
                if run.status != "planned":
                    raise CoterieError(f"The run {run.id} has no plan that waits to be executed.")
                run.mode = "execute"
                run.grants.append(grant)
            if checks and not follow_up and [*checks] != run.checks:
                raise CoterieError("The checks of a run change only with a follow-up.")
            run.checks = [*checks] or run.checks
            return self._ready(run, means, held, tiers or {})

    def _ready(self, run: Run, means: Means, held: ExitStack, tiers: Mapping[str, str]) -> Ready:
        settings = team_settings(self.files)
        # A checkout of its own, since a run may be allowed git's filters.
        engine = Engine(run, Checkout(self.root), self.store, means)
        engine.team_settings = settings
        engine.inherited = self.unmerged_lessons(but=run.id)
        return Ready(engine, held.pop_all(), tiers)

    def _is_merged(self, run: Run) -> bool:
        return run.fate == "merged" or bool(
            run.status == "passed" and run.head and self.checkout.contains(run.head)
        )

    def _wish(self, text: str, files: Sequence[str]) -> Wish:
        if not text.strip():
            raise CoterieError("Describe the change that you want.")
        if len(text) > MAX_TASK_CHARACTERS:
            raise CoterieError(
                f"A task can have {MAX_TASK_CHARACTERS:,} characters. Name a file for the rest."
            )
        own = Files(self.root, self.checkout.git.submodules())
        names = tuple(map(own.name_of, files))
        for name in names:
            own.read_or_new(name)  # Says so if it is binary or huge.
        return Wish(text.strip().replace("\r\n", "\n"), names)

    def _planned_for(self, task: str) -> Run | None:
        planned = [
            run for run in self.store.runs() if (run.status, run.fate) == ("planned", "open")
        ]
        same = [run for run in planned if run.wishes[-1].text == task]
        return next(iter(same or planned * bool(_THE_PLAN.search(task))), None)

    def _take_plan(self, run: Run, planned: Run | None) -> None:
        if planned:
            run.wishes = [planned.wishes[-1]]
            run.agreed_goal, run.agreed, run.agreed_at = planned.goal, planned.plan, planned.base
        elif logged := logged_plan(self.files):
            run.agreed_goal, run.agreed, base = logged
            run.wishes = [Wish(run.agreed_goal.text)]
            run.agreed_at = base if base and self.checkout.contains(base) else None
        if run.mode == "accept" and run.agreed_at is None:
            # With no plan on record, the task is the plan and the latest work is what is judged.
            parent = (
                None
                if self.checkout.changes()
                else self.checkout.git.maybe("rev-parse", "--verify", "-q", "HEAD^")
            )
            run.agreed_at = parent or self.checkout.head

    def _has_branch(self, run_id: str) -> bool:
        return bool(
            self.checkout.git.maybe("rev-parse", "--verify", f"refs/heads/coterie/{run_id}")
        )
