"""What is settled with the user before a workflow starts or goes on."""

import asyncio
import shutil
from collections.abc import Mapping

from coterie.runtime.squad.engine import Engine
from coterie.runtime.squad.moves import Ended
from coterie.runtime.squad.protected import GIT_FILES
from coterie.runtime.squad.records import log, roster
from coterie.runtime.squad.records.memory import MEMORY
from coterie.runtime.squad.state import TIERS, Question, headline
from coterie.tools.repo.checkout import Checkout
from coterie.tools.repo.files import Files

CHANGES = "changes"  # Among a run's answers: one of these, given before it was asked.
_DIRTY = {
    "include": "Include them in the run",
    "leave": "Leave them out",
    "commit": "Commit them first",
}
_FILES_LISTED = 30


async def set_out(engine: Engine, tiers: Mapping[str, str]) -> None:
    await _agree_to_filters(engine)
    if engine.run.workflow == "pipeline":
        await _confirm_tiers(engine, tiers)
    if engine.run.head is None:
        await _branch_off(engine)
    await engine.open()
    await engine.do(_bring_ignored_team, engine)


def filters_question(commands: Mapping[str, str]) -> Question:
    return Question(
        "This repository has git run these commands on its files, outside the sandbox.",
        {"allow": "Allow them for this run", "stop": "Stop"},
        "\n".join(f"{key} = {value}" for key, value in commands.items()),
    )


async def _agree_to_filters(engine: Engine) -> None:
    """Without them, git-crypt's files would be committed in the clear."""
    git = engine.checkout.git
    if commands := await engine.do(git.configured_commands):
        question = filters_question(commands)
        if await engine.ask(question, "start") != "allow":
            del engine.run.answers[question.keyed("start").key]
            raise Ended("The repository's git filters were not allowed.")
        git.muted.clear()


async def _confirm_tiers(engine: Engine, given: Mapping[str, str]) -> None:
    wanted = {}
    for tier in reversed(TIERS):
        name = given.get(tier) or engine.run.tiers.get(tier) or getattr(engine.means.settings, tier)
        model = await engine.do(engine.means.model, name or None)  # A missing one stops the run.
        wanted[tier] = name or model.name
    if not all(given.get(tier) for tier in TIERS):
        listing = "\n".join(f"{tier}: {name}" for tier, name in wanted.items())
        question = Question("Use these models?", {"yes": "Use them", "stop": "Stop"}, listing)
        if await engine.ask(question, "tiers", remember=False) != "yes":
            raise asyncio.CancelledError
    engine.run.tiers = wanted


async def _branch_off(engine: Engine) -> None:
    run, checkout = engine.run, engine.checkout
    changes = await engine.do(checkout.changes)
    ours = await engine.do(lambda: [path for path in changes if _is_team_file(checkout, path)])
    choice = "leave"
    if theirs := sorted({*changes} - {*ours}):
        more = [f"and {len(theirs) - _FILES_LISTED} more"] * (len(theirs) > _FILES_LISTED)
        listing = "\n".join(theirs[:_FILES_LISTED] + more)
        question = Question("You have uncommitted changes.", _DIRTY, listing)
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


def _is_team_file(checkout: Checkout, path: str) -> bool:
    """What `squad init` or the charter editor wrote always goes along, unasked."""
    if path not in GIT_FILES:
        return roster.is_team_path(path) or path.partition("/")[0] in (log.LOG, log.ARCHIVE)
    before = (checkout.git.maybe("cat-file", "blob", f"HEAD:{path}") or "").splitlines()
    now = Files(checkout.root).read_or_new(path).lines
    return all(map(roster.is_team_path, {*before} ^ {*now}))


def _bring_ignored_team(engine: Engine) -> None:
    source, tree = engine.checkout.root / ".squad", engine.desk.tree
    engine.run.records_ignored = any(map(tree.is_ignored, (".squad/team.md", MEMORY)))
    if engine.run.records_ignored and source.is_dir() and not (tree.root / ".squad").exists():
        shutil.copytree(source, tree.root / ".squad", symlinks=True)
