"""The `coterie` command. It imports only the command that was asked for."""

import argparse
import gc
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from coterie.app.cli.terminal import warn
from coterie.storage.errors import CoterieError, describe_failure

_YOUNG_OBJECTS = 50_000  # Imports make many that last, and each collection walks them in vain.

COMMANDS = {
    "ask": "run one turn and print the reply",
    "voice": "talk hands-free, with no window",
    "squad": "hand a repository a task, and follow, merge or undo the run",
    "map": "print an outline of a repository's most important code",
    "route": "route the cases on standard input",
    "history": "list, search, rename, delete, export or move chats",
    "tools": "list, try and allow tools",
    "documents": "add, index and search your folders",
    "organiser": "show or delete notes, lists, reminders and what is remembered",
    "models": "list, download, import or remove models",
    "serve": "answer OpenAI's chat API on this machine",
    "mcp": "offer the agents, the repo map and the squads as MCP tools",
    "connect": "add `coterie mcp` to Claude Code, Claude Desktop, Codex or Cursor",
    "trace": "show where the latest turn's time and tokens went",
    "desktop": "add Coterie to the application menu",
    "update": "update Coterie from where it was installed",
    "doctor": "check the set-up, and whether it is ready for offline use",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    debugging = bool(os.environ.get("COTERIE_DEBUG"))
    logging.basicConfig(level=logging.WARNING if debugging else logging.CRITICAL)
    try:
        return _dispatch(argv)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does; without this Python complains again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CoterieError, OSError) as error:
        warn(f"coterie: {describe_failure(error)}")
    except Exception as error:
        if debugging:
            raise
        warn(f"coterie: unexpected {error!r}; set COTERIE_DEBUG=1 for the traceback.")
    return 1


def _dispatch(argv: Sequence[str]) -> int:
    parser = _Parser(
        prog="coterie",
        description="A private team of assistants. With no command, opens the window.",
        usage="coterie [REPO] | coterie COMMAND ...",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(prog="coterie", dest="chosen_command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command_parser = commands.add_parser(name, help=summary, description=summary)
        if argv and argv[0] == name:
            gc.set_threshold(_YOUNG_OBJECTS)
            command = importlib.import_module(f"coterie.app.cli.{name}")
            command.add_arguments(command_parser)
            return int(command.run(command_parser.parse_args(argv[1:])))
    # A folder is told from a mistyped command by being one, or by being written as a path.
    is_repo = len(argv) == 1 and (Path(argv[0]).is_dir() or os.sep in argv[0])
    if not is_repo and parser.parse_args(argv).version:
        from importlib.metadata import version

        print(version("coterie"))
        return 0
    from coterie.app.window.launch import open_window

    return open_window(Path(argv[0]) if is_repo else None)
