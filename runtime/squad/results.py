"""What a person does with a run that is not going: read it, undo, merge or discard it. Blocks."""

import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from coterie.runtime.squad.engine import take_stock
from coterie.runtime.squad.outset import filters_question
from coterie.runtime.squad.prompts import listed, paragraphs
from coterie.runtime.squad.protected import without_records
from coterie.runtime.squad.records import log
from coterie.runtime.squad.records.memory import MEMORY, Memory
from coterie.runtime.squad.repository import Repository
from coterie.runtime.squad.state import YOU, Run, headline
from coterie.storage.errors import CoterieError
from coterie.tools.repo.checkout import Checkout
from coterie.tools.repo.git import GitError
from coterie.tools.repo.worktree import ConflictError, Worktree, diff, remove_worktree

_GH_TIMEOUT_S = 120


def changed_paths(repository: Repository, run: Run) -> list[str]:
    if not (run.base and run.head):
        return []
    with suppress(GitError):  # git may have cleared away a discarded run's commits.
        differing = repository.checkout.git.paths(
            "diff-tree", "-r", "--name-only", run.agreed_at or run.base, run.head
        )
        return without_records(run, differing)
    return []


def changes(repository: Repository, run: Run) -> str:
    paths = changed_paths(repository, run)
    return diff(repository.checkout.git, run.agreed_at or run.base or "", run.head or "", paths)


def description(repository: Repository, run: Run) -> str:
    """The body of a pull request. Code writes it, from what happened."""
    checks = [step.checked for step in run.steps if step.checked]
    results = [ran.summary for ran in checks[-1].results] if checks else []
    if checks and checks[0].passed:
        results.append(
            "They passed before the change too, so they show only that it breaks nothing."
        )
    work = [
        f"{step.member}: {headline(step.text, 300)}"
        for step in run.steps
        if step.commit and step.text and step.member != YOU
    ]
    findings = [
        headline(f.text, 300)
        for step in run.steps
        for f in step.findings
        if f.severity == "WARNING"
    ]
    return paragraphs(
        *(wish.text for wish in run.wishes),
        listed("## Changes", [*work, *(f"`{path}`" for path in changed_paths(repository, run))]),
        listed("## Checks", results or ["There were none."]),
        listed("## Warnings", [*dict.fromkeys(findings)]),
        listed("## Decisions", [each.text for each in run.lessons if each.kind == "decision"]),
        listed(
            "## Decided by a person",
            [f"{s.title} → {s.text}" for s in run.steps if s.member == YOU],
        ),
    )


def undo(repository: Repository, run_id: str, number: int | None = None) -> Run:
    """Take back a step, counted from 1, and those after it. Edits by hand stay."""
    with _opened(repository, run_id) as (run, tree):
        if number is None:  # The last that a member changed files in.
            number = max(
                (n for n, s in enumerate(run.steps, 1) if s.commit and s.files and s.member),
                default=0,
            )
        if not 1 <= number <= len(run.steps):
            raise CoterieError(f"The run has no such step; it has {len(run.steps)}.")
        undone, commits = (
            run.steps[number - 1 :],
            tree.git("rev-list", "HEAD", f"^{run.base}").split(),
        )
        try:
            tree.revert([commit for commit in commits if any(s.commit == commit for s in undone)])
        except ConflictError as error:
            raise CoterieError(
                f"That would lose your own edits to {error.paths}, so nothing was undone."
            ) from error
        run.head = tree.commit(f"Undo “{undone[0].title}”")
        keys = tuple(f"{step.key}#" for step in undone)
        run.answers = {key: text for key, text in run.answers.items() if not key.startswith(keys)}
        del run.steps[number - 1 :], run.wishes[undone[0].wish + 1 :]
        run.status, run.question = "needs_human", None
        run.note = f"“{undone[0].title}” and the steps after it are undone. Resume, or follow up."
        return run


def merge(repository: Repository, run_id: str, *, anyway: bool = False) -> Run:
    """The merge is made in the run's worktree, so that a conflict never reaches the checkout."""
    with _opened(repository, run_id) as (run, tree):
        checkout = tree.checkout
        if run.status != "passed" and not anyway:
            raise CoterieError(f"The run {run.id} has not passed. `--anyway` merges it as it is.")
        if (branch := checkout.require_ready()) != run.base_branch:
            raise CoterieError(
                f"The run started from {run.base_branch}, not {branch}. Switch back first."
            )
        moved = tree.git.maybe("merge-base", "--is-ancestor", checkout.head, "HEAD") is None
        try:
            tree.merge(
                checkout.head,
                f"Merge {branch} into {run.branch}",
                lambda paths: _settle_records(tree, run, paths),
            )
            checkout.advance(tree.head, run.snapshot)
        except ConflictError as error:
            raise CoterieError(
                f"{branch} has changed {error.paths} too, so nothing was merged. "
                f"`git merge {run.branch}` lets you resolve it."
            ) from error
        except GitError as error:
            tree.git("reset", "--quiet", "--hard", run.head or "HEAD")
            raise CoterieError(f"Nothing was merged. {error}") from error
        run.note = (
            f"Merged into {branch}."
            + " It had moved on, and the checks ran without its new commits." * moved
        )
        run.fate = "merged"
        _clear_away(repository, run)
        return run


def discard(repository: Repository, run_id: str) -> Run:
    """Its record stays, and with it its lessons."""
    with repository.store.holding(run_id):
        run = repository.store.load(run_id)
        if run.fate != "open":
            raise CoterieError(f"The run {run.id} was {run.fate} already.")
        if run.head and (repository.store.folder_of(run.id) / "work").is_dir():
            take_stock(run, _worktree(repository, run))
        run.fate, run.question = "discarded", None
        run.note = (
            "Discarded."
            + f" `git branch NAME {(run.head or '')[:12]}` brings its work back for now."
            * bool(run.head)
        )
        _clear_away(repository, run)
        repository.store.save(run)
        return run


def open_pull_request(repository: Repository, run: Run) -> str:
    """Pushes the branch, and returns the pull request's address."""
    if not (gh := shutil.which("gh")):
        raise CoterieError("Opening a pull request needs GitHub's `gh`, which is not installed.")
    if not run.branch or run.fate != "open":
        raise CoterieError(f"The run {run.id} has no branch to open a pull request from.")
    repository.checkout.push(run.branch)
    options = [f"--head={run.branch}", f"--base={run.base_branch}", f"--title={headline(run.task)}"]
    try:
        done = subprocess.run(
            [gh, "pr", "create", *options, "--body-file=-"],
            input=description(repository, run),
            cwd=repository.root,
            capture_output=True,
            encoding="utf-8",
            timeout=_GH_TIMEOUT_S,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise CoterieError(f"gh gave no answer in {_GH_TIMEOUT_S} s.") from error
    if done.returncode:
        raise CoterieError(
            f"The branch is pushed, but gh failed: {' '.join(done.stderr.split())[:400]}"
        )
    return done.stdout.strip()


@contextmanager
def _opened(repository: Repository, run_id: str) -> Iterator[tuple[Run, Worktree]]:
    with repository.store.holding(run_id):
        run = repository.store.load(run_id)
        if run.fate != "open":
            raise CoterieError(f"The run {run.id} was {run.fate}.")
        if run.head is None:
            raise CoterieError(f"The run {run.id} has no work yet.")
        tree = _worktree(repository, run)
        take_stock(run, tree)
        try:
            repository.store.save(run)
            yield run, tree
            repository.store.save(run)
        finally:
            if run.fate == "open":
                tree.release_branch()


def _worktree(repository: Repository, run: Run) -> Worktree:
    checkout = Checkout(repository.root)
    if commands := checkout.git.configured_commands():
        if run.answers.get(filters_question(commands).keyed("start").key) != "allow":
            raise CoterieError(
                "The repository's git filters have changed. Resume the run to allow them."
            )
        checkout.git.muted.clear()
    return Worktree(checkout, repository.store.folder_of(run.id) / "work", run.head or "")


def _settle_records(tree: Worktree, run: Run, paths: Sequence[str]) -> bool:
    """Two runs from one commit both add to these files, which is no real conflict."""
    if not {*paths} <= {MEMORY, log.LOG}:
        return False
    if log.LOG in paths:
        tree.git("checkout", "--theirs", "--", log.LOG)
        log.archive(tree.files)
        tree.git("checkout", "--ours", "--", log.LOG)
    if MEMORY in paths:
        tree.git("checkout", "--theirs", "--", MEMORY)
        Memory(tree.files).add(run.lessons)
    return True


def _clear_away(repository: Repository, run: Run) -> None:
    git, folder = repository.checkout.git, repository.store.folder_of(run.id)
    for place in (*folder.glob("apart-*"), folder / "work"):
        remove_worktree(repository.checkout, place)
    shutil.rmtree(folder / "private", ignore_errors=True)
    if run.branch:
        git.maybe("branch", "--delete", "--force", run.branch)
    for ref in git("for-each-ref", "--format=%(refname)", f"refs/coterie/{run.id}/").split():
        git("update-ref", "-d", ref)
