"""`cycle`: plan, verify, then implement, verify and compound each TODO."""

import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field

from coterie.runtime.squad.engine import Engine, Member, together
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.mind import Mind
from coterie.runtime.squad.moves import (
    Brief,
    baseline,
    blocking,
    build,
    gate,
    guard_tests,
    when_stuck,
)
from coterie.runtime.squad.planning import brief_for, make_plan, plan_text
from coterie.runtime.squad.prompts import listed, paragraphs, prompt
from coterie.runtime.squad.records.memory import Memory, write_plan, write_solution
from coterie.runtime.squad.review import review
from coterie.runtime.squad.state import Finding, Plan, Question, Status, Step, headline
from coterie.storage.errors import CoterieError
from coterie.tools.repo.checks import Checked

_FOCUS = ("wrong results and edge cases", "security, lost data and speed")
_Lines = Annotated[list[Annotated[str, Field(max_length=300)]], Field(max_length=3)]


async def cycle(engine: Engine) -> Status:
    checked = await baseline(engine, "Plan")
    plan = await _verified_plan(engine, checked)
    for number in range(len(plan.todos)):
        brief = brief_for(plan, number, engine.wish, checked)
        attempts, checked = await _verified_work(engine, brief)
        await _compound(engine, number, brief, attempts)
        await _push(engine)
    await engine.step("Done", "Finish the run")
    return "passed"


async def _verified_plan(engine: Engine, checked: Checked) -> Plan:
    planner, findings = Member("Planner", "planner", prompt("planner")), list[Finding]()
    for attempt in itertools.count(1):
        work = partial(make_plan, checked=checked, findings=findings)
        planned = await engine.step("Plan", "Plan the work", work, planner)
        judge = (
            partial(review, task=engine.wish.text, plan=plan_text(planned.plan))
            if planned.plan
            else None
        )
        findings = blocking(
            planned, *(await _reviews(engine, "Verify Plan", judge) if judge else ())
        )
        if findings and await _is_waived(
            engine, "Verify Plan", attempt, findings, may_skip=bool(judge)
        ):
            findings = []
        if (plan := planned.plan) and not findings:
            break
    assert plan
    title = headline(engine.wish.text)
    await engine.step(
        "Verify Plan", "Save the plan", record=lambda _: write_plan(engine.desk.files, title, plan)
    )
    return plan


async def _verified_work(engine: Engine, brief: Brief) -> tuple[list[Step], Checked]:
    stage, since, before = "Verify Implementation", engine.position, brief.checked
    implementer, steps = Member("Implementer", "implementer", prompt("implementer")), []
    for attempt in itertools.count(1):
        built = await build(engine, "Implement", implementer, brief)
        await guard_tests(engine, built)
        tested = await gate(engine, stage, since=None if brief.whole else before, start=since)
        judge = partial(review, task=brief.task, since=since)
        verdicts = [tested, *(await _reviews(engine, stage, judge) if tested.ok else ())]
        steps += [built, *verdicts]
        checked, findings = tested.checked or before, blocking(*verdicts)
        if not findings or await _is_waived(engine, stage, attempt, findings, may_skip=tested.ok):
            break
        brief = replace(brief, checked=checked, findings=findings)
    return steps, checked


async def _reviews(
    engine: Engine, stage: str, judge: Callable[[Job], Awaitable[None]]
) -> list[Step]:
    """Each model that the user listed reviews; one model reviews twice, with two aims."""
    models = engine.run.reviewers or [""]
    seats = zip(range(1, max(len(models), 2) + 1), itertools.cycle(models), itertools.cycle(_FOCUS))
    reviewers = [
        Member(f"Reviewer {number}", "reviewer", prompt("reviewer", focus=focus), model=model)
        for number, model, focus in seats
    ]
    return await together(
        [engine.step(stage, "Try to break it", judge, each) for each in reviewers]
    )


async def _is_waived(
    engine: Engine, stage: str, attempt: int, findings: Sequence[Finding], *, may_skip: bool
) -> bool:
    if attempt % engine.run.retries:
        return False
    options = {"retry": "Try again"} | ({"skip": "Skip this review"} if may_skip else {})
    return (
        await when_stuck(engine, stage, f"{stage} failed {attempt} times.", findings, options)
        == "skip"
    )


class _LessonsForm(BaseModel):
    patterns: _Lines
    gotchas: _Lines
    decisions: _Lines


async def _compound(engine: Engine, number: int, brief: Brief, attempts: list[Step]) -> None:
    title, faults = headline(brief.task), [finding.text for finding in blocking(*attempts)]
    accounts = [step.text for step in attempts if step.stage == "Implement" and step.commit]
    story = paragraphs(
        brief.task, listed("What was done:", accounts), listed("What went wrong:", faults)
    )

    async def learn(job: Job) -> None:
        job.step.completes = number
        job.step.lessons += [lesson for step in attempts for lesson in step.lessons]
        mind = await Mind.of(job, brief.task, brief.files)
        # A small model's lessons are platitudes, which would cost every later prompt.
        if form := mind.uses_tools and await mind.fill(
            _LessonsForm, paragraphs(story, prompt("compound"))
        ):
            for text in form.patterns:
                job.learn("pattern", text)
            for text in form.gotchas:
                job.learn("gotcha", text)
            for text in form.decisions:
                job.learn("decision", text)
        for fault in faults[:1]:
            job.learn("gotcha", f"[auto] {title}: {fault}")
        if not job.step.lessons:
            job.learn("pattern", f"{title}: {' '.join(accounts)}")

    def save(step: Step) -> None:
        if notice := Memory(engine.desk.files).add(step.lessons):
            step.findings.append(Finding("WARNING", notice))
        write_solution(engine.desk.files, title, engine.run.id, story)

    subject = f"chore(workflow): TODO #{number + 1} - {title}"
    member = Member("Compounder", "compounder", prompt("planner"))
    await engine.step(
        "Compound", f"Learn from TODO {number + 1}", learn, member, record=save, subject=subject
    )


async def _push(engine: Engine) -> None:
    async def push(job: Job) -> None:
        # A repository's own settings cannot send anything off this computer.
        question = Question(
            "This repository's settings ask for a push after each TODO.",
            {"push": "Push", "no": "Don't push"},
        )
        if engine.means.settings.push_each_todo or await engine.ask(question, "push") == "push":
            try:
                job.say(
                    f"Pushed to {await engine.do(engine.checkout.push, engine.run.branch or '')}"
                )
            except CoterieError as error:
                job.step.findings.append(Finding("WARNING", f"Not pushed: {error}"))

    if engine.means.settings.push_each_todo or engine.team_settings.push_each_todo:
        await engine.step("Compound", "Push the branch", push)
