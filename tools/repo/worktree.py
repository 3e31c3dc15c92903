"""A git worktree that belongs to one run. Every call blocks."""

import shutil
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from coterie.storage.errors import CoterieError
from coterie.tools.repo.checkout import Checkout, stage
from coterie.tools.repo.files import Files
from coterie.tools.repo.git import PLAIN_DIFF, Git, GitError

Settle = Callable[[Sequence[str]], bool]  # Resolves conflicts in these files, if it can.


class ConflictError(CoterieError):
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = ", ".join(paths[:5])
        super().__init__(f"The changes conflict in {self.paths}.")


class Worktree:
    def __init__(self, checkout: Checkout, root: Path, commit: str) -> None:
        """Opens the worktree at `root`, or makes it at `commit`."""
        self.checkout, self.root = checkout, root
        if not self._is_whole():
            remove_worktree(checkout, root)
            root.parent.mkdir(parents=True, exist_ok=True)
            checkout.git("worktree", "add", "--quiet", "--detach", str(root), commit)
        self.git_folder = Path(Git(root)("rev-parse", "--absolute-git-dir"))
        self.git = checkout.git.using(root, GIT_DIR=str(self.git_folder), GIT_WORK_TREE=str(root))

    @property
    def head(self) -> str:
        return self.git("rev-parse", "HEAD")

    @cached_property
    def submodules(self) -> list[str]:
        return self.git.submodules()

    @cached_property
    def files(self) -> Files:
        return Files(self.root, self.submodules)

    def take_branch(self, branch: str) -> None:
        """Commits go to the branch from now on. What others have added to it is merged first."""
        ref = f"refs/heads/{branch}"
        holder = self.git("for-each-ref", "--format=%(worktreepath)", ref)
        if holder and Path(holder).resolve() != self.root.resolve():
            raise CoterieError(f"{branch} is checked out in {holder}. Switch away from it first.")
        if tip := self.git.maybe("rev-parse", "--verify", ref):
            self.merge(tip, "Merge edits by hand")
        self.git("update-ref", ref, "HEAD")
        self.git("symbolic-ref", "HEAD", ref)

    def release_branch(self) -> None:
        """git lets nobody else check out a branch that a worktree is on."""
        self.git("update-ref", "--no-deref", "HEAD", self.head)

    def clear_stale_locks(self) -> None:
        """For the holder of the run's lock, after a process was killed while git was at work."""
        for lock in self.git_folder.glob("*.lock"):
            lock.unlink()

    def snapshot(self) -> str:
        """The id of a tree with the files as they are now."""
        changed = self.git.paths("ls-files", "--modified", "--others", "--exclude-standard")
        stage(self.git, changed)
        return self.git("write-tree")

    def commit(self, message: str) -> str:
        """Returns HEAD, which is new if anything had changed."""
        if (tree := self.snapshot()) != self.git("rev-parse", "HEAD^{tree}"):
            self.git(
                "update-ref", "HEAD", self.git("commit-tree", tree, "-p", "HEAD", stdin=message)
            )
        return self.head

    def restore(self, tree: str) -> None:
        """Put the files back as a tree or commit has them. Ignored files stay."""
        if self.snapshot() != tree:
            self.git("read-tree", "--reset", "-u", tree)

    def restore_paths(self, tree: str, paths: Sequence[str]) -> None:
        self.snapshot()
        listed = "--pathspec-from-file=-", "--pathspec-file-nul"
        options = "--staged", "--worktree", f"--source={tree}"
        self.git("restore", *options, *listed, stdin="\0".join(paths))

    def rewind(self, commit: str, keep_as: str) -> None:
        """Go back to `commit`. Whatever came after it stays within reach of the ref `keep_as`."""
        if (latest := self.commit("Unfinished work")) != commit:
            self.git("update-ref", keep_as, latest)
            self.git("read-tree", "--reset", "-u", commit)
            self.git("update-ref", "HEAD", commit)

    def remove_ignored(self, but: Sequence[str]) -> None:
        self.git("clean", "-ffdxq", *(f"--exclude=/{name}" for name in but))

    def is_ignored(self, path: str) -> bool:
        asking = self.git.using(GIT_LITERAL_PATHSPECS="0")  # check-ignore refuses the setting.
        return asking.maybe("check-ignore", "--quiet", "--", f"./{path}") is not None

    def changed(self, since: str, until: str | None = None) -> dict[str, str]:
        """By path: A, D, M or T, as in `git status`."""
        fields = self.git.paths("diff-tree", "-r", "--name-status", since, until or self.snapshot())
        return dict(zip(fields[1::2], fields[::2], strict=True))

    def diff(self, since: str, paths: Sequence[str]) -> str:
        return diff(self.git, since, self.snapshot(), paths)

    def text_at(self, tree: str, path: str) -> str:
        return self.git.maybe("cat-file", "blob", f"{tree}:{path}") or ""

    def pick(self, commit: str) -> None:
        self._combine("cherry-pick", "--keep-redundant-commits", commit)

    def merge(self, commit: str, message: str, settle: Settle | None = None) -> None:
        self._combine("merge", "--ff", "--no-edit", "-m", message, commit, settle=settle)

    def revert(self, commits: Sequence[str]) -> None:
        """Newest first. The result is left uncommitted."""
        if commits:
            self._combine("revert", "--no-commit", *commits)
            self.git("revert", "--quit")

    def _combine(self, command: str, *arguments: str, settle: Settle | None = None) -> None:
        before = self.head
        try:
            self.git(command, *arguments)
        except GitError as error:
            entries = self.git.paths("ls-files", "--unmerged")
            unmerged = sorted({entry.partition("\t")[2] for entry in entries})
            if unmerged and settle and settle(unmerged):
                stage(self.git, unmerged)
                self.snapshot()
                self.git("commit", "--quiet", "--no-edit", "--cleanup=strip")
                return
            self.git.maybe(command, "--quit")
            self.git("reset", "--quiet", "--hard", before)
            if unmerged:
                raise ConflictError(unmerged) from error
            raise

    def _is_whole(self) -> bool:
        """git locks a worktree while it makes it, and writes the index last."""
        if not (self.root / ".git").is_file():
            return False
        folder = Git(self.root).maybe("rev-parse", "--absolute-git-dir")
        return folder is not None and Path(folder, "index").exists()


def diff(git: Git, since: str, until: str, paths: Sequence[str]) -> str:
    return git("diff-tree", "-p", *PLAIN_DIFF, since, until, "--", *paths) if paths else ""


def remove_worktree(checkout: Checkout, root: Path) -> None:
    """`git worktree prune` would also drop the user's own worktrees on an unmounted disk."""
    shutil.rmtree(root, ignore_errors=True)
    checkout.git.maybe("worktree", "remove", "--force", "--force", str(root))
