"""`coterie map`. It loads neither the settings nor a model."""

import argparse
from pathlib import Path

from coterie.app.cli.terminal import printable, warn
from coterie.app.paths import Paths
from coterie.storage.errors import CoterieError
from coterie.tools.repo.git import Git, repository_root
from coterie.tools.repo.map.repo_map import DEFAULT_TOKENS, RepoMap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("repo", metavar="REPO", type=Path, nargs="?", default=Path())
    parser.add_argument("--tokens", type=int, default=DEFAULT_TOKENS, metavar="N", help="at most")
    parser.add_argument("--task", default="", metavar="TEXT", help="favour the code that it names")


def run(args: argparse.Namespace) -> int:
    if args.tokens < 1:
        raise CoterieError("--tokens must be 1 or more.")
    root = repository_root(args.repo)
    repo_map = RepoMap(Git(root), Paths.from_environment().repository(root) / "map.json")
    if not repo_map.outlines:
        warn(f"{root} has no source files in a language that the map reads.")
    print(printable(repo_map.render(args.task, args.tokens)), end="")
    return 0
