"""`pipeline`: six stages on three tiers of model, with each failure sent back a tier higher."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from coterie.runtime.squad.engine import Engine, Member
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.moves import Ended, baseline, blocking, build, gate, guard_tests
from coterie.runtime.squad.planning import brief_for, make_plan
from coterie.runtime.squad.prompts import prompt
from coterie.runtime.squad.review import review
from coterie.runtime.squad.state import TIERS, Finding, Goal, Plan, Question, Rerun, Status, Step
from coterie.runtime.squad.workflows import roles
from coterie.runtime.squad.workflows.logbook import Logbook
from coterie.tools.repo.checks import Checked

_MOST_FAILS = 3
_EXECUTORS = ("squad-executor-mechanical", "squad-executor", "squad-executor-complex")
_TIER_OF_CLASS = {"MECHANICAL": 0, "STANDARD": 1, "COMPLEX": 2}
_TOP = 2


async def pipeline(engine: Engine) -> Status:
    line, run = _Pipeline(engine), engine.run
    await line.lock_goal()
    if run.mode == "accept":
        return "passed" if (await line.accept(whole=True)).ok else "failed"
    await line.recon()
    await line.plan()
    done = 0
    while done < len(line.orders):
        if run.mode != "full" and done >= len(run.grants):
            return "planned"
        await line.execute(done)
        verdict = await line.accept(whole=done == len(line.orders) - 1, order=done)
        done = done + 1 if verdict.ok else await line.go_back(verdict, done)
    return "passed"


class _Pipeline:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._run, self._log = engine, engine.run, Logbook(engine)
        self._goal, self._plan = Goal(""), Plan("", ())
        self._baseline = self._checked = self._before_order = Checked()
        self._notes, self._findings = "", list[Finding]()
        self._raised: dict[Rerun, int] = {"Recon": 0, "Plan": 0, "Executor": 0}
        self._fails = 0

    @property
    def orders(self) -> range:
        return range(len(self._plan.todos))

    async def lock_goal(self) -> None:
        engine, strategist = self._engine, self._member("Strategy", "pm", _TOP)
        step = await engine.step("Strategy", "Lock the goal", roles.strategy, strategist)
        assert step.goal
        self._goal = step.goal
        record = partial(self._log.open, step.goal)
        await engine.step(
            "Archive", "Archive the last log", None, Member("squad-mech"), record=record
        )

    async def recon(self) -> None:
        self._checked = self._before_order = await baseline(self._engine, "Recon")
        self._baseline = self._baseline if self._baseline.results else self._checked
        work = partial(roles.recon, checked=self._checked)
        member = self._member("squad-recon", "recon", 1 + self._raised["Recon"])
        self._notes = (
            await self._engine.step("Recon", "Map the code", work, member, record=self._log.recon)
        ).text

    async def plan(self) -> None:
        async def work(job: Job) -> None:
            await make_plan(job, self._checked, self._findings, self._notes)
            job.step.plan = job.run.agreed if job.run.agreed and not self._fails else job.step.plan

        member = self._member("squad-pm", "pm", _TOP)
        step = await self._engine.step(
            "Plan", "Write the work orders", work, member, record=self._log.plan
        )
        if step.plan:
            self._plan = step.plan
        else:
            self._count_fail(step)
            await self.plan()

    async def execute(self, order: int) -> None:
        engine = self._engine
        brief = brief_for(self._plan, order, engine.wish, self._checked)
        for tier in range(
            min(_TIER_OF_CLASS[self._plan.judgment] + self._raised["Executor"], _TOP), _TOP + 1
        ):
            built = await build(
                engine,
                "Execute",
                self._member(_EXECUTORS[tier], "executor" if tier else "mechanical", tier),
                replace(
                    brief, findings=self._findings, may_refuse=tier < _TOP, mechanical=not tier
                ),
                record=partial(self._log.executor, order),
                tools=self._delegation(tier),
            )
            if built.outcome != "refused":
                break
        await guard_tests(engine, built)

    async def accept(self, *, whole: bool, order: int | None = None) -> Step:
        engine, pm = self._engine, self._member("squad-pm", "pm", _TOP)
        tested = await gate(engine, "Accept", since=None if whole else self._before_order)
        self._checked = tested.checked or Checked()
        objections = blocking(tested)
        if self._goal.high_stakes and whole and not objections:
            judge = partial(review, task=engine.wish.text)
            reviewer = self._member("High-stakes review", "pm", _TOP)
            reviewed = await engine.step(
                "Accept", "Review the risks", judge, reviewer, record=self._log.review
            )
            objections = blocking(reviewed)
        goal = self._goal if whole else replace(self._goal, criteria=())
        work = partial(roles.accept, goal=goal, objections=objections, order=order)
        record = partial(self._log.verdict, self._checked, whole)
        verdict = await engine.step("Accept", "Judge the work", work, pm, record=record)
        if verdict.ok:
            self._findings, self._before_order = [], self._checked
        return verdict

    async def go_back(self, verdict: Step, order: int) -> int:
        """Returns the work order to go on with."""
        self._count_fail(verdict)
        await self._ask_about_old_failures()
        stage = verdict.rerun or "Executor"
        self._raised[stage] += 1
        if stage == "Executor":
            return order
        if stage == "Recon":
            await self.recon()
        await self.plan()
        if self._run.mode == "full":
            return 0
        question = Question(
            "The plan was revised, which voids your grant.",
            {"grant": "Execute its first work order", "stop": "Stop"},
        )
        if await self._engine.decide("Plan", question) == "stop":
            raise Ended("The revised plan was not granted.")
        return 0

    def _count_fail(self, step: Step) -> None:
        self._fails, self._findings = self._fails + 1, blocking(step)
        if self._fails == _MOST_FAILS:
            raise Ended(f"Three FAILs stop a run. {self._findings[0].text}")

    async def _ask_about_old_failures(self) -> None:
        """Where some tests were put right, and the rest are out of the task's reach."""
        left, work = self._checked.failing, partial(roles.is_out_of_reach, checked=self._checked)
        if not (left and left < self._baseline.failing) or self._raised["Executor"]:
            return
        if (await self._engine.step("Accept", "Look at the old failures", work)).ok:
            question = Question(
                "These tests failed before this run, and the task does not seem to touch them.",
                {"fix": "Try to fix them too", "stop": "Stop, and keep the work"},
                "\n".join(sorted(left)),
            )
            if await self._engine.decide("Accept", question) == "stop":
                raise Ended("Tests that failed before this run still fail.")

    def _delegation(self, tier: int) -> Callable[[Job], list[Callable[..., object]]]:
        helpers = {
            "intern": self._member("squad-mech", "helper", 0),
            "execution": self._member("squad-helper", "helper", max(tier - 1, 0)),
        }
        return lambda job: [roles.Delegation(job, helpers).delegate] if tier else []

    def _member(self, name: str, role: str, tier: int) -> Member:
        return Member(name, role, prompt(role), model=self._run.tiers[TIERS[min(tier, _TOP)]])
