"""Turns a task into TODOs."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from coterie.runtime.squad.job import Job
from coterie.runtime.squad.member_tools import MemberTools
from coterie.runtime.squad.mind import Mind
from coterie.runtime.squad.moves import Brief
from coterie.runtime.squad.prompts import listed, paragraphs, prompt
from coterie.runtime.squad.protected import is_record
from coterie.runtime.squad.rewriting.locate import locate
from coterie.runtime.squad.rewriting.target import Target
from coterie.runtime.squad.state import Finding, Judgment, Plan, Todo, Wish
from coterie.runtime.squad.wording import is_high_stakes, is_mechanical, parts_of
from coterie.storage.errors import CoterieError
from coterie.tools.repo.checks import Checked


class _TodoForm(BaseModel):
    title: Annotated[str, Field(min_length=1, max_length=600)]
    files: Annotated[list[str], Field(max_length=12)]


class _PlanForm(BaseModel):
    approach: Annotated[str, Field(max_length=1200)]
    todos: Annotated[list[_TodoForm], Field(min_length=1, max_length=12)]
    judgment: Judgment = "COMPLEX"


async def located_parts(job: Job, checked: Checked) -> list[tuple[str, list[Target]]]:
    """The task's commands with where each is done. Those about the same place are one."""
    wish, repo_map = job.engine.wish, await job.desk.map()
    parts: list[tuple[str, list[Target]]] = []
    for text in parts_of(wish.text):
        targets = await job.desk.do(locate, repo_map, text, wish.files, checked)
        if parts and not (
            targets
            and targets[0].named
            and targets[0].label not in (t.label for t in parts[-1][1][:1])
        ):
            parts[-1] = f"{parts[-1][0]}\n{text}", parts[-1][1]
        else:
            parts.append((text, targets))
    return (
        parts
        if len(parts) > 1
        else [(wish.text, await job.desk.do(locate, repo_map, wish.text, wish.files, checked))]
    )


async def explore(mind: Mind, text: str) -> str:
    """With the stage's tools, which in a read-only stage change nothing."""
    tools = MemberTools(mind.job)
    return await mind.work(paragraphs(text, prompt("explore")), tools.allowed(), tools.state)


async def make_plan(
    job: Job, checked: Checked, findings: Sequence[Finding], notes: str = ""
) -> None:
    wish = job.engine.wish
    mind = await Mind.of(job, wish.text, wish.files)
    if not mind.uses_tools:
        job.step.plan = await _plan_by_parts(mind, checked)
        return
    rejected = listed("The last plan was rejected:", [finding.text for finding in findings])
    text = paragraphs(await mind.outline(wish.text, wish.files), f"Task: {wish.text}", rejected)
    form = await mind.fill(
        _PlanForm, paragraphs(text, notes or await explore(mind, text), prompt("plan"))
    )
    if form is None:
        job.step.findings.append(Finding("CRITICAL", f"{job.member.name} gave no plan."))
        job.outcome = "failed"
        return
    todos = tuple(Todo(todo.title, _allowed(job, todo.files)) for todo in form.todos)
    job.step.plan = Plan(form.approach, todos, form.judgment)


def plan_text(plan: Plan) -> str:
    todos = [f"{todo.title} ({', '.join(todo.files) or 'no file named'})" for todo in plan.todos]
    return paragraphs(plan.approach, listed("TODOs:", todos))


def brief_for(plan: Plan, number: int, wish: Wish, checked: Checked) -> Brief:
    """With one TODO, nothing is gained by a model's retelling of the task."""
    todo = plan.todos[number]
    if len(plan.todos) == 1:
        return Brief(wish.text, checked, [*dict.fromkeys((*wish.files, *todo.files))])
    last = number == len(plan.todos) - 1
    return Brief(todo.title, checked, todo.files, context=wish.text, whole=last)


async def _plan_by_parts(mind: Mind, checked: Checked) -> Plan:
    """A small model pads a plan with steps that nobody asked for, so code makes the list."""
    job, wish = mind.job, mind.job.engine.wish
    parts = await located_parts(job, checked)
    # A file in the plan draws the search to it, which a mere guess must not do.
    todos = tuple(Todo(text, tuple(t.path for t in found[:1] if t.named)) for text, found in parts)
    places = ", ".join(dict.fromkeys(found[0].label for _, found in parts if found))
    question = paragraphs(wish.text, places and f"Look at {places}.", prompt("approach"))
    approach = await mind.sentence(question, "I will")
    judgment: Judgment = "MECHANICAL" if is_mechanical(wish.text) else "STANDARD"
    return Plan(
        approach, todos, "COMPLEX" if len(todos) > 2 or is_high_stakes(wish.text) else judgment
    )


def _allowed(job: Job, paths: Sequence[str]) -> tuple[str, ...]:
    names = []
    for path in paths:
        try:
            if not is_record(name := job.desk.files.name_of(path)):
                names.append(name)
        except CoterieError as error:
            job.step.findings.append(Finding("WARNING", f"Left out of the plan: {error}"))
    return tuple(names)
