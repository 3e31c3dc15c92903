"""A review: a model names scenarios, code runs those that it can, and the verdict fails closed."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from coterie.runtime.squad import probe
from coterie.runtime.squad.engine import together
from coterie.runtime.squad.job import Job
from coterie.runtime.squad.mind import Mind
from coterie.runtime.squad.planning import explore
from coterie.runtime.squad.prompts import listed, paragraphs, prompt
from coterie.runtime.squad.records.memory import extra_criteria
from coterie.runtime.squad.state import Finding, Severity, headline
from coterie.tools.repo.checks import is_test

_SCENARIO_S = 20
_NOT_A_COMMAND = (126, 127)
_PROBED_FUNCTIONS = 3
_PROBES = 3
_PROBE_BYTES = 100_000  # Of the old source as JSON. A variable can hold 128 KiB.
_PROBE_SEVERITY: dict[str, Severity] = {"regression": "CRITICAL", "crash": "WARNING"}
_SMALL_ROOM = 1200


class _FindingForm(BaseModel):
    scenario: Annotated[str, Field(min_length=1, max_length=600)]
    severity: Severity
    file: str = ""
    command: Annotated[str, Field(max_length=2000)] = ""


class _ReviewForm(BaseModel):
    findings: Annotated[list[_FindingForm], Field(max_length=8)]
    verdict: Literal["PASS", "FAIL"]
    fixer: str = ""  # Who should put it right.


async def review(job: Job, task: str, *, plan: str = "", since: str | None = None) -> None:
    """Of a plan, or else of the code's changes since a commit."""
    paths = [] if plan else await job.changes(since)
    mind = await Mind.of(job, task, paths)
    subject = "plan" if plan else "change"
    work = plan or await job.desk.do(job.desk.tree.diff, since or job.start, paths)
    room = mind.room if mind.uses_tools else _SMALL_ROOM
    shown = work if len(work) <= room else f"{work[:room]}\n[The rest is in {', '.join(paths)}.]"
    criteria = listed("Criteria:", await job.desk.do(extra_criteria, job.desk.files))
    text = paragraphs(f"Task: {task}", criteria, f"The {subject}:\n```\n{shown}\n```")
    if mind.uses_tools:
        await _judge(mind, text, subject)
    else:
        probed = await probe_changes(mind, paths, since or job.start)
        if criteria or not probed:
            await _voice_concern(mind, text, subject)
    if any(finding.severity == "CRITICAL" for finding in job.step.findings):
        job.outcome = "failed"


async def _judge(mind: Mind, text: str, subject: str) -> None:
    job = mind.job
    notes = await explore(mind, text)
    form = await mind.fill(_ReviewForm, paragraphs(text, notes, prompt("review", subject=subject)))
    if form is None:
        job.step.findings.append(_no_verdict(job))
        return
    job.step.text = form.fixer
    for found in form.findings:
        finding = Finding(found.severity, found.scenario, path=found.file)
        # A plan's code does not exist yet, so a command can neither show nor refute its faults.
        if found.command.strip() and subject == "change":
            job.say(f"Running {found.command}")
            ran = await job.command(found.command, limit_s=_SCENARIO_S)
            evidence = f"{ran.summary}\n{ran.output[-600:]}".strip()
            if ran.exit_code in _NOT_A_COMMAND:
                evidence = f"It could not be run: {evidence}"
            finding = replace(finding, evidence=evidence)
            if ran.passed:
                finding = replace(
                    finding, severity="INFO", text=f"Did not happen when run: {finding.text}"
                )
        job.step.findings.append(finding)
    if form.verdict == "FAIL" and not any(found.severity == "CRITICAL" for found in form.findings):
        job.step.findings.append(Finding("CRITICAL", f"{job.member.name} gave the verdict FAIL."))


async def _voice_concern(mind: Mind, text: str, subject: str) -> None:
    """A small model cannot tell right work from wrong, so its word alone blocks nothing."""
    question = paragraphs(text, prompt("concern", subject=subject))
    concern = await mind.sentence(question, "It goes wrong if") or "It named no scenario."
    mind.job.step.findings.append(Finding("INFO", concern, "Not run, so it blocks nothing."))


async def probe_changes(mind: Mind, paths: list[str], since: str) -> bool:
    """Have the model make up calls of the changed Python functions. Returns whether any ran."""
    job, desk = mind.job, mind.job.desk
    outlines, changed = (await desk.map()).outlines, []
    for path in paths:
        if path.endswith(".py") and path in outlines and not is_test(path):
            old, lines = (
                await desk.do(desk.tree.text_at, since, path),
                desk.files.text(path).split("\n"),
            )
            for symbol in outlines[path].symbols:
                code = "\n".join(lines[symbol.start : symbol.end])
                if (
                    symbol.kind == "function"
                    and symbol.parent < 0
                    and code not in old.replace("\r", "")
                ):
                    changed.append((path, symbol.name, code, old))
    for path, name, code, old in changed[:_PROBED_FUNCTIONS]:
        request = mind.request(
            prompt("probe", code=code[:_SMALL_ROOM]), opening=f"```python\n{name}("
        )
        request = replace(
            request, sampling=replace(request.sampling, temperature=0.9, max_tokens=48)
        )
        await mind.model.prepare(request)
        replies = await together([mind.write(request, lambda t: "\n" in t) for _ in range(_PROBES)])
        calls = [*{f"{name}({reply.partition('\n')[0]}": 0 for reply in replies if reply}]
        job.say(f"Trying {len(calls)} calls of {name}")
        script = await desk.do(Path(probe.__file__).read_text, "utf-8")
        while len(json.dumps(old)) > _PROBE_BYTES:  # Its start may still hold the function.
            old = old[: len(old) // 2].rpartition("\n\n")[0]
        given = {"PROBE": script, "GIVEN": json.dumps([path, old, calls])}
        ran = await job.command('python3 -c "$PROBE"', limit_s=_SCENARIO_S, variables=given)
        for call, kind, result in re.findall(r"(?m)^probe\t(.*)\t(\w+)\t(.*)$", ran.output):
            text = f"`{headline(call, 120)}` {headline(result, 160)}"
            job.step.findings.append(
                Finding(_PROBE_SEVERITY.get(kind, "INFO"), text, "Run in the sandbox.", path)
            )
    return bool(job.step.findings)


def _no_verdict(job: Job) -> Finding:
    return Finding("CRITICAL", f"{job.member.name} gave no verdict that could be read.")
