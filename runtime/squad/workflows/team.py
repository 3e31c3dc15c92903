"""`team`: a coordinator routes, specialists build side by side, and nobody fixes their own work."""

import shutil
from collections.abc import Sequence
from functools import partial

from coterie.runtime.squad import routing
from coterie.runtime.squad.engine import Engine, Member, together
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.moves import (
    Brief,
    baseline,
    blocking,
    build,
    gate,
    guard_tests,
    when_stuck,
)
from coterie.runtime.squad.planning import located_parts
from coterie.runtime.squad.records import decisions, roster
from coterie.runtime.squad.records.roster import Seat
from coterie.runtime.squad.review import review
from coterie.runtime.squad.state import Finding, Lesson, Plan, Status, Step, Todo, headline
from coterie.runtime.squad.wording import standing_rules
from coterie.tools.repo.checks import Checked


async def team(engine: Engine) -> Status:
    crew = await _Crew.assemble(engine)
    before = await baseline(engine, "Route")
    assignments = await crew.route(before)
    built = await crew.build(assignments, before)
    while True:
        verdict = await gate(engine, "Test", crew.tester)
        checked = verdict.checked or before
        if verdict.ok and len(assignments) > 1:  # A small task takes the short way.
            verdict = await crew.review(built)
        if verdict.ok:
            break
        built = await crew.hand_over(built, verdict, checked)
    await engine.step("Record", "Record what was learned", record=crew.record)
    return "passed"


class _Crew:
    def __init__(self, engine: Engine, seats: list[Seat]) -> None:
        self._engine, self._files, self._seats = engine, engine.desk.files, seats
        self._rules = roster.rules(self._files)
        # As far as the workflow has come, where the run's own record may reach further.
        self._rejected: set[str] = set()
        self._disputed: set[str] = set()
        self.tester = tester.name if (tester := routing.with_role(seats, "test")) else ""

    @classmethod
    async def assemble(cls, engine: Engine) -> _Crew:
        files, root = engine.desk.files, engine.checkout.root

        async def listen(job: Job) -> None:
            job.step.lessons += [
                Lesson("decision", r, "the user") for r in standing_rules(engine.wish.text)
            ]

        def set_up(step: Step) -> None:
            roster.init_team(files, root.name)
            inbox = f"{roster.team_folder(files)}/decisions/inbox"
            if (root / inbox).is_dir():  # git ignores it, so the worktree has none.
                shutil.copytree(
                    root / inbox,
                    files.root / files.name_of(inbox),
                    symlinks=True,
                    dirs_exist_ok=True,
                )
            _file_decisions(engine, step.lessons)

        await engine.step("Route", "Assemble the team", listen, record=set_up)
        added = {step.text for step in engine.run.current_steps if step.title == "Add a specialist"}
        seats = [seat for seat in await engine.do(roster.seats, files) if seat.name not in added]
        return await engine.do(cls, engine, seats)

    async def route(self, before: Checked) -> list[tuple[Seat, Todo]]:
        async def assign(job: Job) -> None:
            shares: dict[str, Todo] = {}
            for text, targets in await located_parts(job, before):
                paths = [target.path for target in targets[:1]]
                free = [s for s in self._seats if not job.run.locked_for(s.name) & {*paths}]
                name = routing.ranked(free or self._seats, self._rules, text, "".join(paths))[
                    0
                ].name
                had = shares.get(name, Todo(""))
                shares[name] = Todo(f"{had.title}\n{text}".strip(), (*had.files, *paths), name)
            job.step.plan = Plan("", tuple(shares.values()), "STANDARD")
            for name, todo in shares.items():
                job.say(f"{name}: {todo.title}")

        plan = (
            await self._engine.step("Route", "Route the work", assign, Member("Coordinator"))
        ).plan
        return [(self._seat(todo.member), todo) for todo in (plan.todos if plan else ())]

    async def build(self, assignments: Sequence[tuple[Seat, Todo]], before: Checked) -> list[Step]:
        engine, wish = self._engine, self._engine.wish
        if len(assignments) == 1:
            return [await self._build(assignments[0][0], Brief(wish.text, before, wish.files))]
        briefs = [
            (seat, Brief(todo.title, before, todo.files, context=wish.text, whole=False))
            for seat, todo in assignments
        ]
        built = await together(
            [build(engine, "Build", self._member(s), b, access="apart") for s, b in briefs]
        )
        for number, (seat, brief) in enumerate(briefs):
            if built[number].outcome == "conflict":  # Done again, on top of the others' work.
                built[number] = await self._build(seat, brief)
            else:
                await guard_tests(engine, built[number])
        return built

    async def review(self, built: Sequence[Step]) -> Step:
        authors = {step.member for step in built}
        others = [seat for seat in self._seats if seat.name not in authors] or self._seats
        reviewer = (
            routing.with_role(others, "lead") or routing.with_role(others, "test") or others[0]
        )
        judge = partial(review, task=self._engine.wish.text)
        return await self._engine.step("Review", "Review the work", judge, self._member(reviewer))

    async def hand_over(self, built: list[Step], verdict: Step, checked: Checked) -> list[Step]:
        """Lock the authors out of the rejected files, and have someone else put them right."""
        engine, findings = self._engine, blocking(verdict)
        blamed = " ".join([checked.output, *(f"{f.path} {f.text}" for f in findings)])
        rejected = [step for step in built if any(path in blamed for path in step.files)] or built
        self._rejected.update(step.member for step in rejected)
        self._disputed.update(path for step in rejected for path in step.files)
        paths = sorted(self._disputed)

        async def lock(job: Job) -> None:
            job.step.locked = {step.member: step.files or paths for step in rejected}
            for step in rejected:
                job.say(f"{step.member} is locked out of {', '.join(step.files) or 'this work'}")
                lesson = f"“{headline(engine.wish.text)}” was rejected. {findings[0].text}"
                job.step.lessons.append(Lesson("gotcha", lesson, step.member))

        await engine.step("Test", "Reject the work", lock, Member(verdict.member))
        fixer = await self._fixer(paths, verdict, findings)
        brief = Brief(engine.wish.text, checked, engine.wish.files, findings)
        return [*(step for step in built if step not in rejected), await self._build(fixer, brief)]

    def record(self, _: Step) -> None:
        steps = self._engine.run.current_steps
        if roster.keeps_state_elsewhere(self._files):
            return
        lessons = [lesson for step in steps[1:] for lesson in step.lessons]
        _file_decisions(self._engine, lessons)
        for seat in self._seats:
            done = [f"{s.title}: {s.text}" for s in steps if s.member == seat.name and s.commit]
            learned = [
                each.text for each in lessons if each.by == seat.name and each.kind != "decision"
            ]
            if done or learned:
                roster.add_learning(self._files, seat, " ".join([*done, *learned]))

    async def _fixer(self, paths: list[str], verdict: Step, findings: list[Finding]) -> Seat:
        engine = self._engine
        barred = self._rejected | {verdict.member}
        if len(engine.run.wishes) > 1:
            earlier = [step for step in engine.run.steps if step not in engine.run.current_steps]
            barred |= {
                name
                for step in earlier
                for name, files in step.locked.items()
                if {*files} & {*paths}
            }
        free = [s for s in self._seats if s.name not in barred and routing.can_fix(s, paths)]
        if free:  # A reviewer may name the fixer, but only from among these.
            return routing.ranked(free, self._rules, f"@{verdict.text}", "".join(paths[:1]))[0]
        why = "Every member who could fix this has been rejected."
        await when_stuck(engine, "Test", why, findings, {"add": "Add a new specialist"})
        names = (f"Specialist {number}" for number in range(1, len(self._seats) + 2))
        name = next(name for name in names if all(seat.name != name for seat in self._seats))

        async def hire(job: Job) -> None:
            job.step.text = name

        add = partial(roster.add_member, self._files, name, "Specialist", engine.checkout.root.name)
        await engine.step("Route", "Add a specialist", hire, record=lambda _: add())
        self._seats += [
            seat for seat in await engine.do(roster.seats, self._files) if seat.name == name
        ]
        return self._seat(name)

    async def _build(self, seat: Seat, brief: Brief) -> Step:
        built = await build(self._engine, "Build", self._member(seat), brief)
        await guard_tests(self._engine, built)
        return built

    def _seat(self, name: str) -> Seat:
        return next(
            (seat for seat in self._seats if seat.name == name), Seat(name, "", ".squad/agents/_")
        )

    def _member(self, seat: Seat) -> Member:
        stale = roster.keeps_state_elsewhere(self._files)
        history = "" if stale else self._files.text(seat.history)
        return Member(seat.name, seat.role, self._files.text(seat.charter), history)


def _file_decisions(engine: Engine, lessons: Sequence[Lesson]) -> None:
    if not roster.keeps_state_elsewhere(files := engine.desk.files):
        for lesson in lessons:
            if lesson.kind == "decision":
                decisions.drop(files, lesson, f"It came up in: {headline(engine.wish.text)}")
        decisions.merge_inbox(files)
