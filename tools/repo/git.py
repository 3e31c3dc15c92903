"""Runs git without running anything that the repository configures. Every call blocks."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from coterie.storage.errors import CoterieError

_INERT = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "commit.gpgSign": "false",
    "log.showSignature": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "merge.autoStash": "false",
    "merge.verifySignatures": "false",
    "rerere.enabled": "false",
    "submodule.recurse": "false",
}
# Set inside a hook or an alias, these would point git at another repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_COMMAND_KEYS = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$"
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=dirty")


class GitError(CoterieError):
    pass


class Git:
    def __init__(self, folder: Path, environment: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.muted: dict[str, str] = {}  # Settings that override the repository's own.
        self._environment = {**(environment or {})}

    def using(self, folder: Path | None = None, **environment: str) -> Git:
        other = Git(folder or self.folder, self._environment | environment)
        other.muted = self.muted
        return other

    def __call__(self, *arguments: str, stdin: str = "", timeout_s: float | None = None) -> str:
        done = self._run(arguments, stdin, timeout_s)
        if done.returncode:
            said = os.fsdecode(done.stderr or done.stdout).removeprefix("fatal: ")
            raise GitError(f"git {arguments[0]} failed: {' '.join(said.split())[:400]}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def maybe(self, *arguments: str) -> str | None:
        try:
            return self(*arguments)
        except GitError:
            return None

    def paths(self, command: str, *arguments: str) -> list[str]:
        return [path for path in self(command, "-z", *arguments).split("\0") if path]

    def files(self) -> list[str]:
        """Tracked files, and the others that .gitignore lets in."""
        listed = self.paths("ls-files", "--cached", "--others", "--exclude-standard")
        return sorted(set(listed))

    def submodules(self) -> list[str]:
        entries = self.paths("ls-files", "--stage")
        return [entry.partition("\t")[2] for entry in entries if entry.startswith("160000")]

    def configured_commands(self) -> dict[str, str]:
        """The filters and merge drivers that the repository itself sets, as the user's do not."""
        listed = self.maybe("config", "-z", "--show-scope", "--get-regexp", _COMMAND_KEYS) or ""
        fields = listed.split("\0")
        entries = zip(fields[::2], (field.partition("\n") for field in fields[1::2]), strict=False)
        return {key: value for scope, (key, _, value) in entries if scope in ("local", "worktree")}

    def mute_configured_commands(self) -> None:
        for key in self.configured_commands():
            if key.startswith("filter."):
                self.muted |= {key: "", f"{key.rpartition('.')[0]}.required": "false"}
            else:
                self.muted[key] = "false"

    def _run(
        self, arguments: tuple[str, ...], stdin: str, timeout_s: float | None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = {k: value for k, value in os.environ.items() if k not in _REDIRECTS}
        settings, given = _INERT | self.muted, int(environment.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(settings.items(), given):
            environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        environment |= {
            "GIT_CONFIG_COUNT": str(given + len(settings)),
            "GIT_OPTIONAL_LOCKS": "0",  # Or `git status` would rewrite the user's index.
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_NO_LAZY_FETCH": "1",
            "LC_ALL": "C",
        }
        try:
            return subprocess.run(
                ["git", "-C", self.folder, *arguments],
                input=os.fsencode(stdin),
                capture_output=True,
                env=environment | self._environment,
                timeout=timeout_s,
                start_new_session=True,  # Ctrl+C pauses a run, and must not cut a commit short.
                check=False,
            )
        except FileNotFoundError as error:
            raise CoterieError("git is not installed; repositories need it.") from error
        except subprocess.TimeoutExpired as error:
            raise GitError(f"git {arguments[0]} gave no answer in {timeout_s:g} s.") from error


def repository_root(path: Path) -> Path:
    """The top of the checkout that holds `path`."""
    folder = path.expanduser().resolve()
    if not folder.is_dir():
        raise CoterieError(f"{path} is not a folder.")
    try:
        return Path(Git(folder)("rev-parse", "--show-toplevel"))
    except GitError as error:
        if "not a git repository" not in str(error):
            raise
        raise CoterieError(
            f"{folder} is not a git repository. Run `git init` there and commit your files."
        ) from error
