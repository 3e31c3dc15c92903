"""What every workflow runs on.

A workflow is a plain function that takes steps. Each finished step is saved with its commit, so
to resume is to call the function again: the steps that it has taken return at once.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from coterie.runtime.models.seam import Model, Sampling
from coterie.runtime.squad.desk import Desk, FileThread
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.protected import is_record
from coterie.runtime.squad.settings import SquadSettings
from coterie.runtime.squad.state import YOU, Lesson, Question, Run, Step, Wish, headline
from coterie.runtime.squad.store import RunStore
from coterie.runtime.squad.team_settings import TeamSettings
from coterie.runtime.tracing.spans import Tracer, current
from coterie.tools.outbound import gatekeeper
from coterie.tools.repo.checkout import Checkout
from coterie.tools.repo.sandbox import Sandbox
from coterie.tools.repo.worktree import ConflictError, Worktree, remove_worktree

# "apart" is a writer with a worktree of its own, whose work is merged when it ends.
Access = Literal["read", "write", "apart"]


@dataclass(frozen=True, slots=True)
class Member:
    name: str
    role: str = ""
    charter: str = ""
    history: str = ""
    model: str = ""  # Its tier's or its seat's. The user's choice for its name or role comes first.


@dataclass(frozen=True, slots=True)
class Means:
    """What a run draws on outside its repository."""

    model: Callable[[str | None], Model]
    settings: SquadSettings
    sampling: Sampling
    tracer: Tracer


class Engine:
    desk: Desk  # From `open` on.

    def __init__(self, run: Run, checkout: Checkout, store: RunStore, means: Means) -> None:
        self.run, self.checkout, self.store, self.means = run, checkout, store, means
        self.team_settings = TeamSettings()
        self.inherited: list[Lesson] = []  # From runs that were never merged.
        self.attended = False
        self.listeners: list[Callable[[Run], object]] = []
        self.folder = store.folder_of(run.id)
        self._thread = FileThread()
        self.do = self._thread.do
        self._taken: Counter[str] = Counter()
        self._asking = asyncio.Lock()
        self._merging = asyncio.Lock()
        self._answer: asyncio.Future[str] | None = None

    @property
    def wish(self) -> Wish:
        return self.run.wishes[-1]

    @property
    def position(self) -> str:
        """The commit that the next step starts from, even if it was taken before."""
        keys = {f"{stem}/{n}" for stem, count in self._taken.items() for n in range(1, count + 1)}
        return next(
            (s.start for s in self.run.current_steps if s.key not in keys), self.run.head or ""
        )

    async def open(self) -> None:
        """Make or find the worktree, and settle what has happened in it since the last step."""
        run = self.run
        assert run.head
        self.desk = await self.do(self._desk_at, "work", run.head)
        await self.do(self.desk.tree.clear_stale_locks)
        await self.do(take_stock, run, self.desk.tree)
        await self.save()

    async def close(self) -> None:
        try:
            if hasattr(self, "desk"):
                await self.do(drop_unfinished, self.run, self.desk.tree)
                await self.do(self.desk.tree.release_branch)
        finally:
            await self.do(self.store.save, self.run)
            self._thread.shutdown(wait=False)

    async def step(
        self,
        stage: str,
        title: str,
        work: Callable[[Job], Awaitable[object]] | None = None,
        member: Member | None = None,
        *,
        access: Access = "read",
        record: Callable[[Step], object] | None = None,
        subject: str = "",
    ) -> Step:
        """`record` blocks, and writes the team's files once the member's work is settled."""
        name = member.name if member else ""
        stem = f"{len(self.run.wishes) - 1}/{stage}/{name}/{title}"
        self._taken[stem] += 1
        key = f"{stem}/{self._taken[stem]}"
        if done := next((step for step in self.run.steps if step.key == key), None):
            return done
        step = Step(key, stage, headline(title, 100), self.run.head or "", name)
        began = time.monotonic()
        self.run.steps.append(step)
        await self.save()
        desk = self.desk
        if access == "apart":
            async with self._merging:
                place = f"apart-{self.run.steps.index(step)}"
                await self.do(remove_worktree, self.checkout, self.folder / place)
                desk = await self.do(self._desk_at, place, self.run.head or "")
        try:
            job = Job(self, desk, step, member or Member(""), writes=access != "read")
            with (
                current()
                .child("squad", " ".join(dict.fromkeys([stage, name])).strip())
                .running() as span
            ):
                if work:
                    with gatekeeper.set(job.note_leaving):
                        await work(job)
                async with self._merging:
                    await self._settle(job, record, subject or f"{name or stage}: {step.title}")
                    step.seconds = time.monotonic() - began
                    await self.save()
                span.set({"gen_ai.agent.name": name or None, "coterie.outcome": step.outcome})
        finally:
            if desk is not self.desk:
                await self.do(remove_worktree, self.checkout, desk.tree.root)
        return step

    async def decide(self, stage: str, question: Question) -> str:
        """A decision of the user's, as a step that can be undone."""

        async def ask(job: Job) -> None:
            job.step.text = await job.ask(question)

        return (await self.step(stage, question.text, ask, Member(YOU))).text

    async def ask(self, question: Question, scope: str, *, remember: bool = True) -> str:
        """Wait for the user, unless they have answered this in this scope before."""
        question = question.keyed(scope)
        key = question.key
        async with self._asking:
            if key not in self.run.answers:
                self._answer = asyncio.get_running_loop().create_future()
                self.run.question, self.run.status = question, "needs_human"
                await self.save()
                self.run.answers[key] = await self._answer
                self.run.question, self.run.status = None, "running"
                await self.save()
            return self.run.answers[key] if remember else self.run.answers.pop(key)

    def answer(self, text: str) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(text)

    async def save(self) -> None:
        await self.do(self.store.write, self.run.id, self.store.encoded(self.run))
        self.tell()

    def tell(self) -> None:
        for listener in [*self.listeners]:
            listener(self.run)

    def model_name(self, member: Member) -> str | None:
        if self.run.workflow == "pipeline":  # The user confirmed these, so nothing overrides them.
            return member.model
        roles = self.means.settings.roles
        chosen = roles.get(member.name.casefold()) or roles.get(member.role.casefold())
        return chosen or member.model or None

    async def _settle(
        self, job: Job, record: Callable[[Step], object] | None, subject: str
    ) -> None:
        """A command can do what the tools refuse, so the tree itself is judged."""
        step, tree, before = job.step, job.desk.tree, self.run.head
        outcome = job.outcome
        start = await self.do(lambda: tree.head)
        changed = await self.do(tree.changed, start)
        locked = self.run.locked_for(step.member)
        if barred := [p for p in changed if not job.writes or is_record(p) or p in locked]:
            await self.do(tree.restore_paths, start, barred)
            job.say(f"Changes that were not allowed are undone: {', '.join(barred[:5])}")
        if own := [path for path in changed if path not in barred]:
            step.files = own
        if record:
            await self.do(record, replace(step, outcome=outcome))
        head = await self.do(tree.commit, subject)
        if job.desk is not self.desk:
            try:
                if head != start:
                    await self.do(self.desk.tree.pick, head)
            except ConflictError as error:
                outcome = "conflict"
                job.say(str(error))
            head = await self.do(lambda: self.desk.tree.head)
        step.outcome, step.commit, self.run.head = outcome, head if head != before else None, head

    def _desk_at(self, name: str, commit: str) -> Desk:
        tree = Worktree(self.checkout, self.folder / name, commit)
        sandbox = Sandbox(tree, self.folder / "private", self.run.checks)
        return Desk(tree, sandbox, self.store.folder / "map.json", self._thread)


def drop_unfinished(run: Run, tree: Worktree) -> None:
    """Blocks."""
    if run.head and any(step.outcome == "running" for step in run.steps):
        tree.rewind(run.head, f"refs/coterie/{run.id}/unfinished-{time.time_ns()}")
        run.steps = [step for step in run.steps if step.outcome != "running"]


def take_stock(run: Run, tree: Worktree) -> None:
    """Take in what the user has edited, in the worktree or on the branch. Blocks."""
    drop_unfinished(run, tree)
    tree.commit("Edits by hand")
    tree.take_branch(run.branch or "")
    if tree.head != run.head:
        run.head = tree.head
        if run.status == "passed":
            run.status, run.note = "needs_human", "It was edited by hand. Resume it to check it."


async def together[T](works: Sequence[Awaitable[T]]) -> list[T]:
    """Like `gather`, but a failure leaves nothing running."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
