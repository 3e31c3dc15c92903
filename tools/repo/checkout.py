"""The user's own checkout. Only `commit_changes` and `advance` change it, and only when asked."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from coterie.storage.errors import CoterieError
from coterie.tools.repo.git import Git, GitError, repository_root

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}
_PUSH_TIMEOUT_S = 120


class Checkout:
    def __init__(self, path: Path) -> None:
        self.root = repository_root(path)
        self.git = Git(self.root)
        self.git.mute_configured_commands()

    @property
    def branch(self) -> str | None:
        return self.git.maybe("symbolic-ref", "--quiet", "--short", "HEAD")

    @property
    def head(self) -> str:
        if head := self.git.maybe("rev-parse", "--verify", "--quiet", "HEAD"):
            return head
        raise CoterieError(f"{self.root} has no commits yet. Commit your files, then try again.")

    def require_ready(self) -> str:
        """The branch that a run starts from and is merged into."""
        head, branch = self.head, self.branch
        for marker, operation in _UNFINISHED.items():
            if (self.root / self.git("rev-parse", "--git-path", marker)).exists():
                raise CoterieError(
                    f"{self.root} is in the middle of a {operation}. Finish or abort it first."
                )
        if self.git("ls-files", "--unmerged"):
            raise CoterieError(f"{self.root} has a merge conflict. Resolve it first.")
        if branch is None:
            raise CoterieError(
                f"HEAD is detached at {head[:8]}, so there is no branch to merge into. "
                "Run `git switch -c NAME` first."
            )
        # Without this setting git would make an address up from the host's name.
        strict = self.git.using(GIT_CONFIG_PARAMETERS="'user.useConfigOnly=true'")
        if not (
            strict.maybe("var", "GIT_AUTHOR_IDENT") and strict.maybe("var", "GIT_COMMITTER_IDENT")
        ):
            raise CoterieError(
                "git has no identity to commit with. Set `git config --global user.name NAME` "
                "and `git config --global user.email ADDRESS`."
            )
        return branch

    def changes(self) -> list[str]:
        """The staged, modified and untracked files."""
        options = "--porcelain", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"
        paths = (entry[3:] for entry in self.git.paths("status", *options))
        return [*dict.fromkeys(path for path in paths if not path.endswith("/"))]

    def snapshot(self, paths: Sequence[str], message: str) -> str:
        """A commit of these files as they are now, on top of HEAD but on no branch."""
        with tempfile.TemporaryDirectory() as folder:
            git = self.git.using(GIT_INDEX_FILE=f"{folder}/index")
            git("read-tree", "HEAD")
            stage(git, paths)
            return git("commit-tree", git("write-tree"), "-p", "HEAD", stdin=message)

    def commit_changes(self, paths: Sequence[str], message: str) -> str:
        self._adopt(commit := self.snapshot(paths, message))
        return commit

    def advance(self, target: str, snapshot: str | None = None) -> None:
        """Fast-forward. `snapshot` holds uncommitted files that `target` was built on."""
        head = self.head
        index = self.root / self.git("rev-parse", "--git-path", "index")
        with tempfile.TemporaryDirectory() as folder:
            saved = shutil.copy2(index, folder)
            adopts = snapshot is not None and self.git("rev-parse", f"{snapshot}^") == head
            if snapshot and adopts:
                self._adopt(snapshot)
            try:
                self.git("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", target)
            except GitError:
                if adopts:
                    self.git("update-ref", "HEAD", head)
                    shutil.copy2(saved, index)
                raise

    def contains(self, commit: str) -> bool:
        return self.git.maybe("merge-base", "--is-ancestor", commit, "HEAD") is not None

    def push(self, branch: str) -> str:
        """Returns the remote's name."""
        remotes = self.git("remote").split()
        if not remotes:
            raise CoterieError("This repository has no remote. Add one with `git remote add`.")
        remote = "origin" if "origin" in remotes else remotes[0]
        self.git("push", "--set-upstream", remote, branch, timeout_s=_PUSH_TIMEOUT_S)
        return remote

    def _adopt(self, snapshot: str) -> None:
        paths = self.git.paths("diff-tree", "-r", "--name-only", "HEAD", snapshot)
        if paths:
            listed = "--pathspec-from-file=-", "--pathspec-file-nul"
            self.git("reset", "--quiet", *listed, snapshot, stdin="\0".join(paths))
        self.git("update-ref", "-m", "commit: uncommitted changes", "HEAD", snapshot)


def stage(git: Git, paths: Sequence[str]) -> None:
    """Unlike `git add`, this never starts git in a nested repository, which may set commands."""
    if files := [path for path in paths if not path.endswith("/")]:
        options = "--add", "--remove", "--replace", "-z", "--stdin"
        git("update-index", *options, stdin="".join(f"{path}\0" for path in files))
