"""Wraps a command so that it has no network, no secrets, and only the worktree to write to."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from coterie.tools.repo import toolchains
from coterie.tools.repo.worktree import Worktree

Kind = Literal["bubblewrap", "seatbelt"]
_ISOLATED = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_INSIDE = Path("/run/coterie")
_SEATBELT = "/usr/bin/sandbox-exec"
# Ends the process group once Coterie is gone, as bubblewrap does by itself.
_WATCHED = '(while kill -0 $PPID; do sleep 1; done; kill -KILL 0) >/dev/null 2>&1 & exec "$@"'


@functools.cache
def system_sandbox() -> Kind | None:
    """Tried once, since a container or AppArmor can deny bubblewrap its namespaces."""
    kind: Kind = "seatbelt" if sys.platform == "darwin" else "bubblewrap"
    probe = {
        "seatbelt": [_SEATBELT, "-p", "(version 1)(allow default)", "true"],
        "bubblewrap": ["bwrap", *_ISOLATED, "--ro-bind", "/", "/", "--proc", "/proc", "true"],
    }[kind]
    works = shutil.which(probe[0]) and not subprocess.run(probe, capture_output=True).returncode
    return kind if works else None


class Sandbox:
    """`private` is the run's own folder, for temporary files and installed packages."""

    def __init__(self, tree: Worktree, private: Path, checks: Sequence[str] = ()) -> None:
        self.kind = system_sandbox()
        self._tree, self._private, self._checkout = tree, private, tree.checkout.root
        self._borrowed = toolchains.borrowed_from(tree.checkout, tree.submodules)
        self.programs = toolchains.program_folders(self._checkout, self._borrowed)
        self._readable = toolchains.readable(self._checkout, self.programs, checks)
        self._git_folder = self._checkout / tree.checkout.git("rev-parse", "--git-common-dir")
        self.python_packages = private / "python"
        self.node_packages = private / "node" / "node_modules"
        self._scratch = private / "tmp"
        for folder in (self.python_packages, self.node_packages, self._scratch):
            folder.mkdir(parents=True, exist_ok=True)
        self._stand_ins = private / f"git-{tree.root.name}"
        self._write_stand_ins()

    def wrap(self, command: list[str], *, writable: bool) -> tuple[list[str], dict[str, str]]:
        """The command line to start in the worktree, and its environment."""
        if self.kind == "bubblewrap":
            packages = _INSIDE / "python"
            variables = toolchains.environment([*self.programs, packages / "bin"], Path("/tmp"))
            wrapped = [shutil.which("bwrap") or "bwrap", *self._bubblewrap(writable), *command]
            return wrapped, variables | {"PYTHONPATH": str(packages)}
        # With no mounts, the worktree's code must come before an editable install of the checkout.
        first = self._tree.root, self._tree.root / "src", self.python_packages
        variables = toolchains.environment(self.programs, self._scratch) | {
            "PYTHONPATH": os.pathsep.join(map(str, first)),
            "NODE_PATH": str(self.node_packages),
        }
        # Node looks for packages in each folder above, where git does not see the link.
        link = self._tree.root.parent / "node_modules"
        if "node_modules" in self._borrowed and not link.is_symlink():
            link.symlink_to(self._checkout / "node_modules")
        confined = [_SEATBELT, "-p", self._seatbelt(writable)] if self.kind else []
        return ["/bin/sh", "-c", _WATCHED, "sh", *confined, *command], variables

    def _bubblewrap(self, writable: bool) -> list[str]:
        """The worktree stands at the checkout's path, where an editable install looks for it."""
        root = self._checkout
        mounts: list[tuple[str | Path, ...]] = [
            ("--proc", "/proc"),
            ("--dev", "/dev"),
            ("--bind", self._scratch, "/tmp"),
            ("--tmpfs", Path.home()),
            *(("--ro-bind", path, path) for path in self._readable),
            ("--bind" if writable else "--ro-bind", self._tree.root, root),
            ("--ro-bind", self._stand_ins / "pointer", root / ".git"),
            ("--ro-bind", self._git_folder, _INSIDE / "git"),
            ("--ro-bind", self._stand_ins / "config", _INSIDE / "git" / "config"),
            ("--ro-bind", self.python_packages, _INSIDE / "python"),
            ("--ro-bind", self.node_packages, "/node_modules"),
        ]
        if (self._git_folder / "modules").is_dir():
            mounts.append(("--tmpfs", _INSIDE / "git" / "modules"))
        mounts += [("--ro-bind", root / p, root / p) for p in self._borrowed if self._make_room(p)]
        mounts.sort(key=lambda mount: len(Path(mount[-1]).parts))
        words = [str(word) for mount in mounts for word in mount]
        return [*_ISOLATED, *words, "--remount-ro", "/", "--chdir", str(root)]

    def _make_room(self, path: str) -> bool:
        """A mount needs something to stand on, and a read-only tree cannot be given it later."""
        source, place = self._checkout / path, self._tree.root / path
        if not source.exists() or place.resolve() != place or not place.parent.is_dir():
            return False
        if source.is_dir():
            place.mkdir(exist_ok=True)
            return path in self._tree.submodules or not any(place.iterdir())
        if not place.exists() and self._tree.is_ignored(path):
            place.touch()
        return place.is_file() and not place.stat().st_size

    def _write_stand_ins(self) -> None:
        """git works inside, but sees none of the settings, which can hold a remote's password."""
        self._stand_ins.mkdir(exist_ok=True)
        own = _INSIDE / "git" / "worktrees" / self._tree.git_folder.name
        (self._stand_ins / "pointer").write_text(f"gitdir: {own}\n")
        hashing = self._tree.git("rev-parse", "--show-object-format")
        (self._stand_ins / "config").write_text(
            f"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {hashing}\n"
        )

    def _seatbelt(self, writable: bool) -> str:
        def under(*paths: Path) -> str:
            return " ".join(
                f"(subpath {json.dumps(str(p.resolve()), ensure_ascii=False)})" for p in paths
            )

        tree, git = self._tree.root, self._git_folder
        lent = (self._checkout / path for path in self._borrowed)
        system = map(Path, ("/System", "/Library", "/Applications", "/dev", "/private/var/db"))
        # The last rule that matches wins.
        return f"""(version 1)
            (deny default)
            (allow process-exec process-fork sysctl-read file-read-metadata ipc-posix*)
            (allow signal process-info* (target same-sandbox))
            (allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
            (allow file-read* (literal "/") {under(*system, *self._readable, *lent)})
            (allow file-read* {under(tree, git, self._private)})
            (allow file-write* (literal "/dev/null") {under(self._scratch, *[tree] * writable)})
            (deny file-write* {under(tree / ".git")})
            (deny file-read* {under(git / "config", git / "modules")})"""
