"""What the pipeline's roles do, where the other workflows have nothing like it."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from coterie.runtime.squad.engine import Member
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.member_tools import MemberTools
from coterie.runtime.squad.mind import Mind
from coterie.runtime.squad.planning import explore, located_parts
from coterie.runtime.squad.prompts import listed, paragraphs, prompt
from coterie.runtime.squad.review import probe_changes
from coterie.runtime.squad.state import Finding, Goal, Rerun, headline
from coterie.runtime.squad.wording import is_high_stakes
from coterie.tools.repo.checks import Checked

_MOST_SUBTASKS = 5
_Line = Annotated[str, Field(max_length=400)]


class _GoalForm(BaseModel):
    goal: _Line
    criteria: Annotated[list[_Line], Field(max_length=6)]
    questions: Annotated[list[_Line], Field(max_length=3)]
    high_stakes: bool


class _CriterionForm(BaseModel):
    evidence: _Line
    met: bool


class _AcceptForm(BaseModel):
    criteria: Annotated[list[_CriterionForm], Field(max_length=40)]
    rerun: Rerun = "Executor"


async def strategy(job: Job) -> None:
    wish = job.engine.wish
    goal = job.run.agreed_goal or Goal(
        headline(wish.text, 300), high_stakes=is_high_stakes(wish.text)
    )
    mind = await Mind.of(job, wish.text, wish.files)
    # A small model cannot judge criteria in words, so its run has only those that code checks.
    if mind.uses_tools and not job.run.agreed_goal:
        text = paragraphs(
            await mind.outline(wish.text, wish.files), f"Task: {wish.text}", prompt("goal")
        )
        form = await mind.fill(_GoalForm, text)
        assumed: tuple[str, ...] = ()
        if form and form.questions and job.engine.attended:
            answer = await job.ask_in_words(" ".join(form.questions))
            form = await mind.fill(
                _GoalForm, paragraphs(text, f"{' '.join(form.questions)} {answer}")
            )
        elif form:
            assumed = tuple(f"Left to the squad: {question}" for question in form.questions)
        if form:
            goal = Goal(
                form.goal, tuple(form.criteria), assumed, form.high_stakes or goal.high_stakes
            )
    job.step.goal = goal


async def recon(job: Job, checked: Checked) -> None:
    wish = job.engine.wish
    targets = [target for _, found in await located_parts(job, checked) for target in found]
    job.step.files = [*dict.fromkeys(target.path for target in targets)]
    job.step.text = listed("Likely places:", [*dict.fromkeys(target.label for target in targets)])
    mind = await Mind.of(job, wish.text, job.step.files)
    if mind.uses_tools:
        text = paragraphs(
            await mind.outline(wish.text, wish.files), f"Task: {wish.text}", job.step.text
        )
        job.step.text = paragraphs(job.step.text, await explore(mind, text))


async def accept(job: Job, goal: Goal, objections: Sequence[Finding], order: int | None) -> None:
    """A fresh context, which never sees the executor's account."""
    step, paths = job.step, await job.changes()
    step.findings += objections
    if not objections:
        mind = await Mind.of(job, goal.text, paths)
        if not mind.uses_tools:
            await probe_changes(mind, paths, job.start)
        if goal.criteria:
            await _judge_criteria(mind, goal, paths)
    if any(finding.severity == "CRITICAL" for finding in step.findings):
        job.outcome, step.rerun = "failed", step.rerun or "Executor"
    else:
        step.completes, step.rerun = order, None


async def is_out_of_reach(job: Job, checked: Checked) -> None:
    targets = [target for _, found in await located_parts(job, checked) for target in found]
    changed = await job.changes()
    if any(t.suspected and (t.named or t.path in changed) for t in targets):
        job.outcome = "failed"


async def _judge_criteria(mind: Mind, goal: Goal, paths: list[str]) -> None:
    job = mind.job
    diff = await job.desk.do(job.desk.tree.diff, job.start, paths)
    text = paragraphs(
        f"Goal: {goal.text}",
        listed("Criteria:", [*goal.criteria]),
        f"```\n{diff[: mind.room]}\n```",
    )
    notes = await explore(mind, text) if mind.uses_tools else ""
    form = await mind.fill(_AcceptForm, paragraphs(text, notes, prompt("accept")))
    results = form.criteria if form else []
    job.step.rerun = form.rerun if form else None
    for number, criterion in enumerate(goal.criteria):
        result = results[number] if number < len(results) else None
        state = "Not checked" if result is None else "Met" if result.met else "Not met"
        evidence = result.evidence if result else "The verdict leaves it out."
        job.step.findings.append(
            Finding("INFO" if state == "Met" else "CRITICAL", f"{state}: {criterion}", evidence)
        )


class Delegation:
    """Work goes only down, and a helper has no helpers."""

    def __init__(self, job: Job, helpers: Mapping[str, Member]) -> None:
        self._job, self._helpers = job, helpers

    async def delegate(self, to: Literal["intern", "execution"], subtask: str) -> str:
        """Hand over a fully specified subtask: a look-up to intern, an edit to execution."""
        job = self._job
        if sum(len(step.delegated) for step in job.run.steps) >= _MOST_SUBTASKS:
            return "not run: helper cap reached"
        helper = Job(job.engine, job.desk, job.step, self._helpers[to], writes=to == "execution")
        number = len(job.step.delegated)
        job.step.delegated.append("")
        tools = MemberTools(helper)
        reply = await (await Mind.of(helper, subtask)).work(subtask, tools.allowed(), tools.state)
        job.step.delegated[number] = f"[{to}] {subtask} -> {reply}"
        return reply
