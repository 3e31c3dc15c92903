"""`coterie ask`: one turn."""

import argparse
import asyncio
import sys
from contextlib import suppress
from pathlib import Path

from coterie.app.cli.approval import ask_approval, is_attended
from coterie.app.cli.events import EventPrinter
from coterie.app.cli.progress import reporter
from coterie.app.cli.terminal import warn
from coterie.app.wiring import Coterie
from coterie.runtime.events import Done, Failed
from coterie.storage.errors import CoterieError, describe_failure
from coterie.storage.messages import Text
from coterie.tools.seam import ApprovalRequest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", help="the message, or - to read it from standard input")
    parser.add_argument("--agent", help="the agent to ask, in place of the router's choice")
    parser.add_argument("--chat", metavar="ID", help="the chat to continue")
    parser.add_argument("--model", help="the model for this turn, in place of the setting")
    parser.add_argument(
        "--attach",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="a file to ask about",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON event a line")
    parser.add_argument("--no-stream", action="store_true", help="print the reply once it is whole")


def run(args: argparse.Namespace) -> int:
    printer = EventPrinter(as_json=args.json)
    try:
        asyncio.run(_ask(args, printer))
    except (CoterieError, OSError) as error:
        printer.show(Failed(describe_failure(error)))
        raise
    return 0


async def _ask(args: argparse.Namespace, printer: EventPrinter) -> None:
    app = Coterie.for_command_line()
    if args.model:
        app.override({"model": args.model})
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if args.text == "-" else args.text
    named = args.agent and app.agents.roster().find(args.agent)
    model = (named and named.definition.model) or app.settings.model
    app.library.prepare(app.local([model]), reporter())
    # The engine loads the model while this process loads the history, the tools and the router.
    loading = asyncio.create_task(app.model(model).load())
    try:
        await _get_ready(app, args.agent)
        app.orchestrator.attended = is_attended()
        turn = app.orchestrator.turn(args.chat, text, agent=args.agent, files=args.attach)
        async for event in turn:
            if isinstance(event, Failed):
                raise CoterieError(event.message)
            if args.no_stream and isinstance(event, Done):
                printer.show(Text(event.reply.text))
            if isinstance(event, ApprovalRequest):
                turn.answer(event, await ask_approval(event))
            elif not (args.no_stream and isinstance(event, Text)):
                printer.show(event)
        for problem in app.store.problems:
            warn(problem)
        for root, sitting in app.squads.sittings.items():  # It would be paused at the exit.
            from coterie.app.cli.squad_progress import follow, tell_outcome

            tell_outcome(await follow(sitting, attended=False), root)
    finally:
        loading.cancel()
        with suppress(asyncio.CancelledError, CoterieError):
            await loading
        await app.aclose()


async def _get_ready(app: Coterie, agent: str | None) -> None:
    """With no later turn for them to join, this one waits for new servers and changed files."""
    await asyncio.to_thread(lambda: app.orchestrator)  # It imports what the next two share.
    await asyncio.gather(
        asyncio.to_thread(lambda: (app.store, app.toolbox)),
        asyncio.to_thread(lambda: app.embedder),
    )
    await app.toolbox.discover()
    roster = app.agents.roster()
    for problem in filter(None, [*roster.problems, app.traces.problem]):
        warn(problem)
    for fault in app.toolbox.problems():
        warn(f"{fault.origin}: {fault.message}")
    if agent:
        roster.require(agent)
    elif app.settings.documents.folders:
        await app.documents.catch_up()
