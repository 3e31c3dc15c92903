"""A run on the terminal: its progress and questions on standard error, its result on the output."""

import asyncio
import json
import shlex
import signal
import sys
from pathlib import Path

from coterie.app.cli.approval import read_line
from coterie.app.cli.terminal import printable, spelt_out, warn
from coterie.runtime.squad.sitting import Sitting
from coterie.runtime.squad.state import Question, Run, Step
from coterie.storage.errors import CoterieError


async def follow(sitting: Sitting, *, attended: bool) -> Run:
    """Ctrl+C pauses it."""
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    told = {step.key for step in sitting.run.steps if step.outcome != "running"}
    begun = {*told}

    def show(run: Run) -> None:
        changed.set()
        for step in run.steps:
            if step.key not in begun:
                begun.add(step.key)
                warn(f"{step.stage}: {_named(step)}")
            if step.outcome != "running" and step.key not in told:
                told.add(step.key)
                for line in step.activity[-1:] + [f"{f.severity} {f.text}" for f in step.findings]:
                    warn(f"  {line}")

    async def put_questions() -> None:
        while await changed.wait():
            changed.clear()
            if question := sitting.run.question:
                await _put(sitting, question)

    sitting.listen(show)
    asking = asyncio.create_task(put_questions()) if attended else None
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, sitting.pause)
    try:
        return await sitting.result()
    finally:
        if asking:
            asking.cancel()


def summary(run: Run) -> dict[str, object]:
    question = run.question and {"text": run.question.text, "options": [*run.question.options]}
    more = {"note": run.note, "question": question, "fate": run.fate}
    return {"run": run.id, "status": run.status, "branch": run.branch, **more}


def tell_outcome(run: Run, repo: Path | None) -> None:
    if run.question:
        _show(run.question)
    if hint := _hint(run, f" --repo {shlex.quote(str(repo))}" if repo else ""):
        warn(hint)


def report(run: Run, *, as_json: bool, repo: Path | None = None) -> None:
    tell_outcome(run, repo)
    print(
        json.dumps(summary(run)) if as_json else printable(f"{run.id}: {run.standing}. {run.note}")
    )


def show_steps(run: Run) -> None:
    for number, step in enumerate(run.steps, 1):
        tokens = step.usage.prompt_tokens + step.usage.output_tokens
        figures = f"{step.outcome:8}{step.seconds:6.1f} s{tokens:7,} tokens"
        print(printable(f"{number:3}  {figures}  {step.stage}: {_named(step)}"))


def _hint(run: Run, where: str) -> str:
    resume = f"coterie squad resume {run.id}{where}"
    if run.fate != "open" or run.status == "running":
        return ""
    if run.question and run.question.key.startswith("tiers"):
        return f"To go on: {resume} --top MODEL --mid MODEL --bottom MODEL"
    resume += "".join(f" --{tier} {shlex.quote(name)}" for tier, name in run.tiers.items())
    if run.question:
        return f"To go on: {resume} --answer {'|'.join(run.question.options) or 'TEXT'}"
    return {
        "passed": f"The work is on {run.branch}. To merge it: coterie squad merge {run.id}{where}",
        "planned": f"To execute the next work order: {resume} --mode execute",
        "failed": f"To ask for more: coterie squad follow-up TASK {run.id}{where}",
    }.get(run.status, f"To go on: {resume}")


async def _put(sitting: Sitting, question: Question) -> None:
    _show(question)
    while sitting.run.question is question:
        print("> ", end="", file=sys.stderr, flush=True)
        if not (line := await read_line()):
            sitting.pause()
            return
        try:
            sitting.answer(line)
            return
        except CoterieError as error:
            warn(str(error))


def _show(question: Question) -> None:
    warn(question.text)
    for line in question.detail.splitlines():
        warn(f"  {spelt_out(line)}")
    for word, meaning in question.options.items():
        warn(f"  [{word}] {meaning}")


def _named(step: Step) -> str:
    return f"{step.title} ({step.member})" if step.member else step.title
