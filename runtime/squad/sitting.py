"""A run while it is going: from its start or resumption to its end, a pause or a question."""

import asyncio
import logging
import shutil
from collections.abc import Awaitable, Callable, Mapping
from contextlib import ExitStack

from coterie.runtime.squad.engine import Engine, drop_unfinished
from coterie.runtime.squad.moves import Ended, gate
from coterie.runtime.squad.protected import is_record
from coterie.runtime.squad.records import roster
from coterie.runtime.squad.state import TIERS, Question, Run, Status, Workflow, headline
from coterie.runtime.squad.workflows.cycle import cycle
from coterie.runtime.squad.workflows.pipeline import pipeline
from coterie.runtime.squad.workflows.team import team
from coterie.runtime.turn import describe_failure
from coterie.storage.errors import CoterieError
from coterie.tools.repo.files import Files

logger = logging.getLogger(__name__)

WORKFLOWS: dict[Workflow, Callable[[Engine], Awaitable[Status]]] = {
    "team": team,
    "cycle": cycle,
    "pipeline": pipeline,
}
_PASSED_AS_BEFORE = "The checks pass, as they did before. None shows that this works, so read it."
CHANGES = "changes"  # Among a run's answers: one of these, given before it was asked.
_DIRTY = {
    "include": "Include them in the run",
    "leave": "Leave them out",
    "commit": "Commit them first",
}


class Sitting:
    """An unattended one stops at the first question. `held` has the run's locks."""

    def __init__(self, engine: Engine, held: ExitStack, tiers: Mapping[str, str]) -> None:
        self._engine, self._tiers = engine, tiers
        self.run = engine.run
        self.error = ""  # What stopped it, if that was neither the workflow nor the user.
        self._work = asyncio.create_task(self._go())
        self._task = asyncio.create_task(self._see_through(held))
        if not engine.attended:
            self.listen(lambda run: self.pause() if run.question else None)

    @property
    def over(self) -> bool:
        return self._task.done()

    def listen(self, listener: Callable[[Run], object]) -> None:
        self._engine.listeners.append(listener)

    def answer(self, text: str) -> None:
        if self.run.question:
            self._engine.answer(understood(self.run.question, text))

    def pause(self) -> None:
        """The step under way is given up, and is taken again on resuming."""
        if not self._work.cancelling():
            self._work.cancel()

    async def result(self) -> Run:
        await asyncio.shield(self._task)
        return self.run

    async def _see_through(self, held: ExitStack) -> None:
        engine, run = self._engine, self.run
        with held:
            try:
                run.status, run.note = await self._work
            except Ended as end:
                run.status, run.note = "failed", str(end)
            except asyncio.CancelledError:
                run.status, run.note = "needs_human", ""
            except Exception as error:
                if not isinstance(error, CoterieError | OSError):
                    logger.exception("A run failed")
                run.status = "needs_human"
                run.note = self.error = describe_failure(error)
            try:
                if hasattr(engine, "desk"):
                    await engine.do(drop_unfinished, run, engine.desk.tree)
                await engine.do(engine.store.save, run)
            except (CoterieError, OSError) as error:
                run.note = self.error = str(error)
            finally:
                engine.close()
        asyncio.get_running_loop().call_soon(engine.tell)

    async def _go(self) -> tuple[Status, str]:
        engine, run = self._engine, self.run
        run.status, run.note, run.question = "running", "", None
        await engine.save()
        await self._agree_to_filters()
        if run.workflow == "pipeline":
            await self._confirm_tiers()
        if run.head is None:
            await self._branch_off()
        await engine.open()
        await engine.do(self._bring_ignored_team)
        status = await WORKFLOWS[run.workflow](engine)
        if status == "planned":
            return status, "The plan is ready. Execute its next work order when you agree."
        if status == "failed":
            return status, "The work does not meet the plan."
        if run.checks:
            return await self._vouch()
        question = Question(
            "There are no checks, so nothing shows that this works.",
            {"accept": "Accept it unchecked", "stop": "Stop, and keep the work"},
        )
        if await engine.decide(run.steps[-1].stage, question) == "stop":
            return "failed", "There were no checks."
        return status, "You accepted it unchecked."

    async def _vouch(self) -> tuple[Status, str]:
        """A run passes only if the checks passed on the code that its branch has now."""
        engine, run = self._engine, self.run
        last = next(step for step in reversed(run.steps) if step.checked)
        while not all(map(is_record, await engine.do(engine.desk.tree.changed, last.start))):
            last = await gate(engine, last.stage)
        if last.checked and last.checked.passed:
            first = next((step.checked for step in run.current_steps if step.checked), None)
            as_before = first and first.passed and run.mode != "accept"
            return "passed", _PASSED_AS_BEFORE if as_before else "The checks pass."
        return "failed", "The checks fail since the edits by hand."

    async def _agree_to_filters(self) -> None:
        """Without them, git-crypt's files would be committed in the clear."""
        git = self._engine.checkout.git
        if commands := await self._engine.do(git.configured_commands):
            question = filters_question(commands)
            if await self._engine.ask(question, "start") != "allow":
                del self.run.answers[question.keyed("start").key]
                raise Ended("The repository's git filters were not allowed.")
            git.muted.clear()

    async def _confirm_tiers(self) -> None:
        engine, settings = self._engine, self._engine.means.settings
        wanted = {
            t: self._tiers.get(t) or self.run.tiers.get(t) or getattr(settings, t)
            for t in TIERS[::-1]
        }
        for tier, name in wanted.items():  # A model that is missing stops the run here.
            wanted[tier] = name or (await engine.do(engine.means.model, None)).name
            await engine.do(engine.means.model, name or None)
        if not all(self._tiers.get(tier) for tier in TIERS):
            question = Question(
                "Use these models?",
                {"yes": "Use them", "stop": "Stop"},
                "\n".join(f"{tier}: {name}" for tier, name in wanted.items()),
            )
            if await engine.ask(question, "tiers", remember=False) != "yes":
                raise asyncio.CancelledError
        self.run.tiers = wanted

    async def _branch_off(self) -> None:
        engine, run, checkout = self._engine, self.run, self._engine.checkout
        changes = await engine.do(checkout.changes)
        ours = [path for path in changes if await engine.do(self._is_team_file, path)]
        choice = "leave"
        if theirs := [path for path in changes if path not in ours]:
            shown = "\n".join(theirs[:30] + [f"and {len(theirs) - 30} more"] * (len(theirs) > 30))
            question = Question("You have uncommitted changes.", _DIRTY, shown)
            choice = run.answers.get(CHANGES) or await engine.ask(question, "start")
        run.base_branch = await engine.do(checkout.require_ready)
        message = f"Changes made before “{headline(run.task, 50)}”"
        if choice == "commit":
            base = await engine.do(checkout.commit_changes, changes, message)
        elif included := changes if choice == "include" else ours:
            base = run.snapshot = await engine.do(checkout.snapshot, included, message)
        else:
            base = await engine.do(lambda: checkout.head)
        run.base, run.head, run.branch = base, base, f"coterie/{run.id}"
        await engine.save()

    def _is_team_file(self, path: str) -> bool:
        """What `squad init` or the charter editor wrote always goes along, unasked."""
        if path not in (".gitignore", ".gitattributes"):
            return is_record(path)
        checkout = self._engine.checkout
        before = (checkout.git.maybe("cat-file", "blob", f"HEAD:{path}") or "").splitlines()
        return all(
            map(
                roster.is_team_line, set(before) ^ set(Files(checkout.root).read_or_new(path).lines)
            )
        )

    def _bring_ignored_team(self) -> None:
        source, tree = self._engine.checkout.root / ".squad", self._engine.desk.tree
        self.run.records_ignored = any(
            map(tree.is_ignored, (".squad/team.md", ".pi/workflow-memory.json"))
        )
        if source.is_dir() and not (tree.root / ".squad").exists() and self.run.records_ignored:
            shutil.copytree(source, tree.root / ".squad", symlinks=True)


def filters_question(commands: Mapping[str, str]) -> Question:
    return Question(
        "This repository has git run these commands on its files, outside the sandbox.",
        {"allow": "Allow them for this run", "stop": "Stop"},
        "\n".join(f"{key} = {value}" for key, value in commands.items()),
    )


def understood(question: Question, text: str) -> str:
    """An option by its word, its start or its label; else the text, where words are taken."""
    typed = text.strip().casefold()
    exact = [key for key, label in question.options.items() if typed in (key, label.casefold())]
    begun = [] if question.words else [key for key in question.options if key.startswith(typed)]
    if len(matching := exact or begun) == 1:
        return matching[0]
    if question.words and typed:
        return text.strip()
    raise CoterieError(f"Answer with {' or '.join(question.options) or 'some words'}.")
