"""`coterie squad`."""

import argparse
import asyncio
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from coterie.app.cli.approval import is_attended
from coterie.app.cli.squad_progress import follow, report, show_steps, summary
from coterie.app.cli.terminal import printable, warn
from coterie.app.wiring import Coterie
from coterie.runtime.squad import results
from coterie.runtime.squad.engine import Means
from coterie.runtime.squad.records import roster
from coterie.runtime.squad.repository import Order, Ready, Repository
from coterie.runtime.squad.state import TIERS, Mode, Run, Wish, Workflow, headline
from coterie.storage.errors import CoterieError

_EXIT_CODES = {"passed": 0, "planned": 0, "failed": 1, "needs_human": 3}
_ACTIONS = {
    "init": "write a ready team into .squad/",
    "run": "start a run on a branch of its own",
    "resume": "go on with a run",
    "follow-up": "ask for more on a run's branch",
    "status": "list the runs, and the steps of one",
    "diff": "print a run's changes",
    "undo": "take back a step and those after it",
    "merge": "merge a run into the branch that it started from",
    "pr": "print a run's pull request description, or open the pull request",
    "discard": "delete a run's branch and worktree",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    for each in (parser, shared):  # Before or after the action.
        each.add_argument("--repo", type=Path, help="the repository; by default this folder's")
        each.add_argument("--workflow", choices=get_args(Workflow), type=str.lower)
        each.add_argument("--mode", choices=get_args(Mode), type=str.lower, help="of the pipeline")
        each.add_argument("--check", action="append", metavar="CMD", help="must exit 0; repeatable")
        for tier in reversed(TIERS):
            each.add_argument(f"--{tier}", metavar="MODEL", help=f"the pipeline's {tier} tier")
        each.add_argument("--unattended", action="store_true", help="stop at the first question")
        each.add_argument("--json", action="store_true", help="print JSON lines")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    for name, about in _ACTIONS.items():
        action = actions.add_parser(name, help=about, description=about, parents=[shared])
        if name in ("run", "follow-up"):
            action.add_argument("task", metavar="TASK", help="- reads standard input")
            action.add_argument("--file", action="append", default=[], help="a file to work on")
        if name not in ("init", "run"):
            action.add_argument("run", metavar="RUN", nargs="?", help="by default the latest")
        if name == "run":
            about = "what to do with uncommitted changes"
            action.add_argument("--changes", choices=("include", "leave", "commit"), help=about)
    actions.choices["resume"].add_argument("--answer", metavar="TEXT", help="to its question")
    actions.choices["undo"].add_argument("--step", type=int, metavar="N", help="as status lists it")
    actions.choices["merge"].add_argument("--anyway", action="store_true", help="though it failed")
    actions.choices["pr"].add_argument("--open", action="store_true", help="push, and open with gh")


def run(args: argparse.Namespace) -> int:
    app = Coterie.for_command_line()
    repository = app.squads.repository(args.repo or Path())
    match args.action:
        case "init":
            _init(repository, as_json=args.json)
        case "run" | "resume" | "follow-up":
            return asyncio.run(_sit(app, repository, args))
        case "status":
            _status(repository, args)
        case "diff":
            print(printable(results.changes(repository, repository.find(args.run))))
        case "pr":
            act = results.open_pull_request if args.open else results.description
            print(printable(act(repository, repository.find(args.run))))
        case "undo":
            report(
                results.undo(repository, repository.find(args.run).id, args.step), as_json=args.json
            )
        case "merge":
            report(
                results.merge(repository, repository.find(args.run).id, anyway=args.anyway),
                as_json=args.json,
            )
        case "discard":
            report(results.discard(repository, repository.find(args.run).id), as_json=args.json)
    return 0


def _init(repository: Repository, *, as_json: bool) -> None:
    written = roster.init_team(repository.files, repository.root.name)
    names = [seat.name for seat in roster.seats(repository.files)]
    folder = repository.root / roster.team_folder(repository.files)
    words = f"{'Wrote' if written else 'Kept'} the team in {folder}: {', '.join(names)}."
    print(json.dumps({"members": names, "written": written}) if as_json else printable(words))


def _status(repository: Repository, args: argparse.Namespace) -> None:
    runs = [repository.find(args.run)] if args.run else repository.store.runs()
    for problem in repository.store.problems:
        warn(problem)
    if not runs:
        warn(f"{repository.root} has no runs.")
    for each in reversed(runs[1:]):
        print(
            json.dumps(summary(each))
            if args.json
            else printable(f"{each.id}  {each.standing}  {headline(each.task)}")
        )
    for latest in runs[:1]:
        if not args.json:
            show_steps(latest)
        report(latest, as_json=args.json, repo=args.repo)


async def _sit(app: Coterie, repository: Repository, args: argparse.Namespace) -> int:
    attended = is_attended() and not args.unattended
    try:
        sitting = await app.squads.begin(
            repository.root, _preparation(repository, args), attended=attended
        )
        finished: Run = await follow(sitting, attended=attended)
    finally:
        await app.aclose()
    report(finished, as_json=args.json, repo=args.repo)
    if sitting.error:
        raise CoterieError(sitting.error)
    return _EXIT_CODES[finished.status]


def _preparation(
    repository: Repository, args: argparse.Namespace
) -> Callable[[Repository, Means], Ready]:
    tiers, checks = {tier: getattr(args, tier) or "" for tier in TIERS}, args.check or ()
    if args.action == "resume":
        run_id = repository.find(args.run).id
        grant = "coterie squad resume --mode execute" if args.mode == "execute" else None
        return lambda repo, means: repo.resume(
            run_id, means, tiers=tiers, answer=args.answer, grant=grant, checks=checks
        )
    task = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if args.task == "-" else args.task
    files = tuple(
        str(Path(name).resolve()) if Path(name).exists() and not args.repo else name
        for name in args.file
    )
    if args.action == "follow-up":
        run_id, wish = repository.find(args.run).id, Wish(task, files)
        return lambda repo, means: repo.resume(
            run_id, means, tiers=tiers, follow_up=wish, checks=checks
        )
    order = Order(task, files, args.workflow, args.mode or "full", checks, tiers, args.changes)
    return lambda repo, means: repo.start(order, means)
