"""The steps that all workflows share: checking, building, and asking the user when stuck."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from coterie.runtime.squad.engine import Access, Engine, Member
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.member_tools import MemberTools
from coterie.runtime.squad.mind import Mind
from coterie.runtime.squad.prompts import listed, paragraphs, prompt
from coterie.runtime.squad.protected import RECORD_PLACES, changed_tests
from coterie.runtime.squad.rewriting.search import Search
from coterie.runtime.squad.state import YOU, Finding, Question, Step, headline
from coterie.runtime.squad.wording import is_about_hanging
from coterie.storage.errors import CoterieError
from coterie.tools.repo.checks import Checked

_OUTPUT_SHOWN = 2000
_FILES_SHOWN = 4


class Ended(Exception):
    """The workflow is over, and has not passed."""


@dataclass(frozen=True, slots=True)
class Brief:
    task: str
    checked: Checked  # The checks' result for the files that the member starts from.
    files: Sequence[str] = ()
    findings: Sequence[Finding] = ()  # What was wrong with the last attempt.
    context: str = ""  # The task that this is one part of.
    whole: bool = True  # The checks must pass with this work, which is not one part of several.
    may_refuse: bool = False  # There is a tier above to take the work.
    mechanical: bool = False  # It gets one try, since more would be judgment.


async def baseline(engine: Engine, stage: str) -> Checked:
    """The checks before any change. If they cannot run, the user is asked what to do."""

    async def check(job: Job) -> None:
        while True:
            job.say(f"Running {'; '.join(job.run.checks)}" if job.run.checks else "No checks found")
            checked = job.step.checked = await job.check()
            job.say(checked.summary)
            if not await _made_runnable(job, checked):
                return

    return (await engine.step(stage, "Run the checks as they are", check)).checked or Checked()


async def build(
    engine: Engine,
    stage: str,
    member: Member,
    brief: Brief,
    *,
    access: Access = "write",
    record: Callable[[Step], object] | None = None,
    tools: Callable[[Job], Sequence[Callable[..., object]]] = lambda job: (),
) -> Step:
    """Follow it with `guard_tests`."""

    async def work(job: Job) -> None:
        mind = await Mind.of(job, brief.task, brief.files)
        if mind.uses_tools:
            await _build_with_tools(mind, brief, tools(job))
        else:
            await _rewrite(mind, brief)

    return await engine.step(
        stage, headline(brief.task), work, member, access=access, record=record
    )


async def guard_tests(engine: Engine, built: Step) -> None:
    """A change to the tests that judge the work stays only if the user says so."""
    if not built.commit:
        return
    tree, goal, before = engine.desk.tree, engine.run.goal, f"{built.commit}^"
    named = [*engine.run.checks, *(goal.criteria if goal else ())]
    if not (tests := await engine.do(changed_tests, tree, before, built.commit, named)):
        return

    async def ask(job: Job) -> None:
        question = Question(
            f"{built.member} changed {', '.join(tests[:5])}, by which the work is judged.",
            {"keep": "Keep the change", "undo": "Undo it"},
            (await engine.do(tree.diff, before, tests))[:20_000],
        )
        job.step.text = await job.ask(question)
        if job.step.text != "keep":
            await engine.do(tree.restore_paths, before, tests)

    await engine.step(built.stage, "Decide on the changed tests", ask, Member(YOU), access="write")


async def gate(
    engine: Engine,
    stage: str,
    member: str = "",
    *,
    since: Checked | None = None,
    start: str | None = None,
) -> Step:
    """Run the checks on exactly what is committed. With `since`, they need only be no worse."""

    async def check(job: Job) -> None:
        await engine.do(job.desk.tree.remove_ignored, RECORD_PLACES)
        job.say(f"Running {'; '.join(job.run.checks)}")
        checked = job.step.checked = await job.check()
        job.say(checked.summary)
        if not (
            checked.passed or not job.run.checks or (since and checked.breaks_nothing_in(since))
        ):
            failing = ", ".join(sorted(checked.failing)[:5])
            job.step.findings.append(
                Finding("CRITICAL", f"The checks fail: {failing}", checked.summary)
            )
        elif not await job.changes(start):
            job.step.findings.append(Finding("CRITICAL", "Nothing was changed."))
        job.outcome = "failed" if job.step.findings else "ok"

    return await engine.step(stage, "Run the checks", check, Member(member))


async def when_stuck(
    engine: Engine, stage: str, why: str, rejected: Sequence[Finding], options: dict[str, str]
) -> str:
    """Returns one of the options, unless the user stops the run."""
    detail = "\n".join(f"{finding.severity}: {finding.text}" for finding in rejected)
    question = Question(why, options | {"stop": "Stop, and keep the work"}, detail)
    if (answer := await engine.decide(stage, question)) == "stop":
        raise Ended(f"{why} {rejected[0].text if rejected else ''}".strip())
    return answer


def blocking(*steps: Step) -> list[Finding]:
    return [found for step in steps for found in step.findings if found.severity == "CRITICAL"]


async def _made_runnable(job: Job, checked: Checked) -> bool:
    """Whether something was put right, so that the checks are worth running again."""
    if checked.hung and not is_about_hanging(job.engine.wish.text):
        question = Question(
            f"The checks were still running after {job.run.check_seconds} s, before any change.",
            {"wait": "Allow five times as long", "fix": "Have the squad fix the hang"},
            checked.summary,
        )
        waits = await job.ask(question) == "wait"
        job.run.check_seconds *= 5 if waits else 1
        return waits
    module, paths = checked.missing_module, await job.desk.do(job.desk.tree.git.files)
    ours = module in job.engine.wish.text or any(f"/{module}" in f"/{path}" for path in paths)
    if not module or ours or f"Installing {module}" in job.step.activity:
        return False
    question = Question(
        f"The checks need the Python module {module}, which is not installed.",
        {"install": f"Download {module} for this run", "skip": "Go on without it"},
        checked.summary,
        words="Another package's name",
    )
    if (answer := await job.ask(question)) == "skip" or f"Installing {answer}" in job.step.activity:
        return False
    ran = await job.install(
        "pip", [module] if answer == "install" else answer.split(), approved=True
    )
    if not ran.passed:
        raise CoterieError(f"`{ran.command}` failed: {' '.join(ran.output.split())[-300:]}")
    return True


async def _build_with_tools(
    mind: Mind, brief: Brief, more: Sequence[Callable[..., object]]
) -> None:
    job = mind.job
    tools = MemberTools(job)
    text = paragraphs(
        await mind.outline(brief.task, brief.files),
        *[
            await job.desk.do(_shown, job, p, mind.room // 2 // _FILES_SHOWN)
            for p in brief.files[:_FILES_SHOWN]
        ],
        brief.context and prompt("context", task=brief.context),
        f"Task: {brief.task}",
        listed(
            "The last attempt was rejected:", [f"{f.text} {f.evidence}" for f in brief.findings]
        ),
        brief.checked.output and prompt("failure", failure=brief.checked.output[-_OUTPUT_SHOWN:]),
        prompt("build", checks="; ".join(job.run.checks) or "none"),
    )
    job.step.files = [*brief.files]
    job.step.text = await mind.work(text, [*tools.allowed(), *more], tools.state)
    if brief.may_refuse and job.step.text.lstrip("*# ").startswith("REFUSED"):
        job.outcome, job.writes = "refused", False


async def _rewrite(mind: Mind, brief: Brief) -> None:
    job = mind.job
    faults = [f.text for f in brief.findings if not f.text.startswith("The checks fail")]
    task = paragraphs(brief.task, listed("The last attempt was rejected:", faults))
    search = Search(mind, task, brief.context, brief.files, brief.checked)
    if not await search.targets():
        answer = await job.ask_in_words("Which file or function should change?")
        search = Search(mind, f"{task}\nSee `{answer}`.", brief.context, brief.files, brief.checked)
    seconds = job.engine.means.settings.attempt_seconds
    await search.run(seconds, whole=brief.whole, once=brief.mechanical)
    changed = ", ".join(dict.fromkeys(search.labels))
    job.step.text = f"Wrote {changed}." if changed else "Found no version that does better."
    if brief.mechanical and (not changed or (brief.whole and search.checked.output)):
        job.step.text = "REFUSED: step 1 does not follow from the work order alone."
        job.outcome, job.writes = "refused", False


def _shown(job: Job, path: str, room: int) -> str:
    text = job.desk.files.text(path)
    return f"{path}:\n```\n{text}```" if text and len(text) <= room else f"See {path}."
