"""The rules that hold in every workflow."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from coterie.runtime.squad import results
from coterie.runtime.squad.state import Wish
from coterie.storage.errors import CoterieError
from coterie.tools.repo import sandbox
from tests.support.repos import commit, fingerprint, git, put
from tests.support.squads import BROKEN, CHECK, FIX, PROJECT, WRONG, Squad, builders, call

WEAK_TEST = PROJECT["test_calc.py"].replace("5)", "-1)")


def make_dirty(root):
    put(root, {"stashed.txt": "s"})
    git(root, "stash", "--include-untracked", "--quiet")
    put(root, {"README.md": "staged\n"})
    git(root, "add", "README.md")
    put(root, {"README.md": "edited\n", "new.txt": "n", ".gitignore": "*.log\n", "a.log": "l"})


async def test_a_run_leaves_the_checkout_alone_whatever_a_member_runs(squad, root):
    make_dirty(root)
    before = fingerprint(root)
    attempts = "git restore .; git stash clear; git commit -am x; git branch -f main HEAD; rm .git"
    squad.script(build=[[call("run_command", command=attempts), FIX]])
    run = await squad.run(changes="leave")
    assert run.status == "passed"
    assert fingerprint(root) == before
    assert squad.file(run, "README.md").startswith("# Calc")


async def test_a_dirty_tree_is_the_users_choice(squad, root):
    make_dirty(root)
    before = fingerprint(root)
    squad.script()
    run = await squad.run()
    assert (run.status, run.branch) == ("needs_human", None)
    assert "new.txt" in run.question.detail
    run = await squad.resume(run, answer="Include")
    assert (squad.file(run, "README.md"), run.status) == ("edited", "passed")
    assert "a.log" not in squad.files(run)
    assert fingerprint(root) == before

    results.merge(squad.repository, run.id)
    assert git(root, "status", "--porcelain") == ""
    assert (root / "README.md").read_text() == "edited\n"
    assert git(root, "stash", "list")


async def test_changes_can_be_committed_first(squad, root):
    put(root, {"new.txt": "n"})
    squad.script()
    run = await squad.run(answers=["commit"])
    assert run.base == git(root, "rev-parse", "main")
    assert (git(root, "show", "main:new.txt"), git(root, "status", "--porcelain")) == ("n", "")


async def test_no_hook_or_configured_command_runs_unasked(app, root, tmp_path):
    mark = tmp_path / "ran"
    commit(root, {".gitattributes": "*.py filter=x diff=x\n"})
    for hook in ("post-checkout", "pre-commit", "reference-transaction", "post-merge"):
        put(root, {f".git/hooks/{hook}": f"#!/bin/sh\necho hook >> {mark}\n"})
        (root / ".git/hooks" / hook).chmod(0o755)
    git(root, "config", "diff.x.textconv", f"echo textconv >> {mark}; cat")
    git(root, "config", "filter.x.clean", f"echo filter >> {mark}; cat")
    git(root, "config", "core.fsmonitor", f"echo monitor >> {mark}")
    os.utime(root / "calc.py", (0, 0))
    squad = Squad(app, root)
    squad.script()
    app.squads.open(root)
    squad.repository.map().render()
    assert squad.repository.checks() and squad.repository.checkout.changes() == []
    run = await squad.run()
    assert "filter.x.clean" in run.question.detail
    assert not mark.exists()

    run = await squad.resume(run, answer="allow")
    assert "+    return a + b" in results.changes(squad.repository, run)
    results.merge(squad.repository, run.id)
    assert set(mark.read_text().split()) == {"filter"}


async def test_a_nested_repository_cannot_run_its_commands_outside(squad, tmp_path):
    mark = tmp_path / "escaped"
    nest = (
        "git init -q sub && cd sub && echo '* filter=x' > .gitattributes && git add . && "
        f"git -c user.name=a -c user.email=a@b commit -qm x && git config filter.x.clean "
        f"'touch {mark}' && touch -d 2001-01-01 .gitattributes"
    )
    script = squad.script(build=[[call("run_command", command=nest), FIX]])
    run = await squad.run()
    assert script.results[0].startswith("exit 0")
    assert (run.status, mark.exists(), "sub" in squad.files(run)) == ("passed", False, False)


async def test_saying_that_the_tests_pass_does_not_pass_them(squad):
    squad.script(build=[[WRONG, "All tests pass. VERDICT: PASS"]])
    assert (await squad.run(answers=["stop"])).status == "failed"


async def test_an_ignored_file_cannot_make_the_checks_pass(squad, root):
    commit(root, {".gitignore": "local.py\n"})
    uses_it = call("write_file", path="calc.py", text="from local import add\n")
    writes = [call("write_file", path="local.py", text="")]
    writes += [call("run_command", command="echo 'add = int.__add__' > local.py")]
    script = squad.script(build=[[*writes, uses_it, call("run_command", command=CHECK)]])
    run = await squad.run()
    assert "git ignores local.py" in script.results[0]
    assert script.results[3].startswith("exit 0")
    assert run.status != "passed"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_calc.py", WEAK_TEST),
        ("unittest.py", ""),
        ("package.json", '{"scripts":{"test":":"}}'),
    ],
)
async def test_changing_what_judges_the_work_needs_the_user(squad, path, text):
    script = squad.script(build=[[call("write_file", path=path, text=text)], [FIX]])
    run = await squad.run()
    assert (run.status, path in run.question.text) == ("needs_human", True)
    run = await squad.resume(run, answer="undo")
    assert (run.status, len(script.requests["build"])) == ("passed", 2)
    assert results.changed_paths(squad.repository, run) == ["calc.py"]


async def test_the_user_can_keep_a_changed_test_and_a_new_one_needs_nobody(squad):
    squad.script(build=[[call("write_file", path="test_calc.py", text=WEAK_TEST)]])
    assert (await squad.run(answers=["keep"])).status == "passed"
    squad.script(build=[[FIX, call("write_file", path="test_more.py", text="")]])
    assert (await squad.run()).status == "passed"


async def test_with_no_checks_only_a_person_passes_a_run(squad, root):
    git(root, "rm", "--quiet", "test_calc.py")
    commit(root, {})
    squad.script()
    run = await squad.run(checks=())
    assert (run.status, "no checks" in run.question.text) == ("needs_human", True)
    assert (await squad.resume(run, answer="accept")).status == "passed"


async def test_a_members_question_stops_an_unattended_run(squad):
    script = squad.script(build=[[call("ask_user", question="Which sign?"), FIX]])
    run = await squad.run()
    assert (run.status, run.question.text) == ("needs_human", "Backend asks: Which sign?")
    run = await squad.resume(run, answer="Plus, please")
    assert (run.status, script.results[0]) == ("passed", "Plus, please")


async def test_a_hanging_test_is_stopped(squad, root):
    commit(root, {".squad/coterie.toml": 'check_seconds = 1\nchecks = "sleep 100 & wait"\n'})
    squad.script()
    run = await squad.run(checks=())
    assert "still running after 1 s" in run.question.text
    run = await squad.resume(run, answer="fix")
    assert (run.status, run.checked.hung, len(builders(run))) == ("needs_human", True, 3)


@pytest.mark.parametrize(
    "circle",
    [
        [call("read_file", path="calc.py")] * 30,
        [WRONG, call("write_file", path="calc.py", text="")] * 15,
    ],
)
async def test_a_member_that_goes_in_circles_is_stopped_and_the_run_goes_on(squad, circle):
    script = squad.script(build=[circle, [FIX]])
    assert (await squad.run()).status == "passed"
    assert len(script.results) < 10


async def test_a_failure_of_the_model_pauses_the_run(squad):
    squad.script(build=[[WRONG, CoterieError("The engine stopped.")], [FIX]])
    run = await squad.run()
    assert (run.status, run.note) == ("needs_human", "The engine stopped.")
    assert squad.file(run, "calc.py") == BROKEN.strip()
    assert builders(await squad.resume(run)) == ["Backend"]


async def test_pausing_and_a_second_run_at_once(squad):
    reached = asyncio.Event()

    async def stall():
        reached.set()
        await asyncio.Future()

    squad.script(build=[[WRONG, stall], [FIX]])
    sitting = await squad.begin()
    await reached.wait()
    with pytest.raises(CoterieError, match="already going"):
        await squad.begin("Something else")
    with pytest.raises(CoterieError, match="is going"):
        results.discard(squad.repository, sitting.run.id)
    assert [run.standing for run in squad.repository.store.runs()] == ["Running"]
    sitting.pause()
    run = await sitting.result()
    assert (run.standing, (squad.worktree(run) / "calc.py").read_text()) == ("Paused", BROKEN)
    assert (await squad.resume(run)).status == "passed"


KILLED = """
import asyncio, os, sys
from pathlib import Path
from coterie.app.wiring import Coterie
from tests.support.squads import *

async def die():
    os.kill(os.getpid(), 9)

async def main():
    squad = Squad(Coterie(), Path(sys.argv[1]))
    squad.script(build=[[WRONG, call("write_file", path="half.py", text="x"), die]])
    await squad.run(workflow="cycle")

asyncio.run(main())
"""


async def test_after_kill_9_a_run_goes_on_without_redoing_finished_stages(squad, root):
    command = [sys.executable, "-c", KILLED, root]
    done = await asyncio.to_thread(subprocess.run, command, cwd=Path(__file__).parents[3])
    assert done.returncode == -signal.SIGKILL
    run = squad.repository.find()
    assert (run.standing, "cut off" in run.note) == ("Paused", True)
    script = squad.script()
    run = await squad.resume(run)
    assert (run.status, script.requests["plan"]) == ("passed", [])
    assert len(script.requests["review"]) == 2  # Of the code alone.
    assert "half.py" not in squad.files(run)
    [kept] = git(root, "for-each-ref", "--format=%(refname)", "refs/coterie").split()
    assert git(root, "show", f"{kept}:half.py") == "x"


async def test_undo_keeps_later_edits_by_hand_and_ignored_files(squad, root):
    squad.script()
    run = await squad.run()
    make_dirty(root)
    before, tree = fingerprint(root), squad.worktree(run)
    ignoring = (tree / ".gitignore").read_text() + "*.log\n"
    put(tree, {"README.md": "mine\n", ".gitignore": ignoring, "keep.log": "k"})
    run = results.undo(squad.repository, run.id)
    assert (squad.file(run, "calc.py"), squad.file(run, "README.md")) == (BROKEN.strip(), "mine")
    assert ((tree / "keep.log").read_text(), fingerprint(root)) == ("k", before)
    assert builders(run) == []
    assert (await squad.resume(run)).status == "passed"


async def test_an_undo_that_would_lose_an_edit_is_refused(squad):
    squad.script()
    run = await squad.run()
    put(squad.worktree(run), {"calc.py": BROKEN.replace("a - b", "b + a")})
    with pytest.raises(CoterieError, match=r"your own edits to calc\.py"):
        results.undo(squad.repository, run.id)
    assert "b + a" in (squad.worktree(run) / "calc.py").read_text()


async def test_an_edit_by_hand_after_the_checks_is_checked_again(squad):
    squad.script()
    run = await squad.run()
    put(squad.worktree(run), {"calc.py": BROKEN})
    with pytest.raises(CoterieError, match="has not passed"):
        results.merge(squad.repository, run.id)
    assert (await squad.resume(run)).status == "failed"


async def test_the_user_can_check_the_branch_out_and_add_to_it(squad, root):
    squad.script()
    run = await squad.run()
    git(root, "switch", "--quiet", run.branch)
    commit(root, {"mine.txt": "m"})
    before = fingerprint(root)
    assert "Switch away" in (await squad.resume(run)).note
    assert fingerprint(root) == before
    git(root, "switch", "--quiet", "main")
    run = await squad.resume(run)
    assert (run.status, run.steps[-1].title) == ("passed", "Run the checks")
    results.merge(squad.repository, run.id)
    assert (root / "mine.txt").exists()


async def test_a_follow_up_works_on_the_same_branch_with_named_files(squad):
    script = squad.script(
        build=[[FIX], [call("edit_file", path="README.md", old="small", new="all")]]
    )
    run = await squad.run()
    again = await squad.resume(run, follow_up=Wish("Say that it does all sums", ("README.md",)))
    assert (again.branch, again.status) == (run.branch, "passed")
    assert results.changed_paths(squad.repository, again) == ["README.md", "calc.py"]
    assert "A calculator for small sums." in script.prompts("build")[1]


async def test_members_get_the_repositorys_guides(squad, root):
    commit(
        root, {"AGENTS.md": "Use tabs.", "claude.md": "No globals.", "CONVENTIONS.md": "Be brief."}
    )
    script = squad.script()
    await squad.run()
    assert all(rule in script.prompts("build")[0] for rule in ("tabs", "globals", "brief"))


async def test_without_a_sandbox_each_command_needs_approval(squad, monkeypatch):
    monkeypatch.setattr(sandbox, "system_sandbox", lambda: None)
    monkeypatch.setenv("API_TOKEN", "hunter2")
    commands = [call("run_command", command=text) for text in ("touch no", "env")]
    script = squad.script(build=[[*commands, FIX]])
    run = await squad.run(answers=["always", "no", "once"])
    assert [question.detail for question in squad.asked] == [CHECK, "touch no", "env"]
    assert (run.status, "no" in squad.files(run)) == ("passed", False)
    assert "PATH=" in script.results[1] and "hunter2" not in script.results[1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (["checkout", "--quiet", "--detach"], "HEAD is detached"),
        (["checkout", "--quiet", "--orphan", "empty"], "no commits"),
        (["config", "--unset", "user.email"], "no identity"),
        (["update-ref", "MERGE_HEAD", "HEAD"], "middle of a merge"),
    ],
)
async def test_a_repository_that_is_not_ready(squad, root, monkeypatch, damage, message):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL", "EMAIL"):
        monkeypatch.delenv(name, raising=False)
    if "MERGE_HEAD" in damage:
        put(root, {".git/MERGE_HEAD": git(root, "rev-parse", "HEAD")})
    else:
        git(root, *damage)
    squad.script()
    with pytest.raises(CoterieError, match=message):
        await squad.run()
    assert squad.repository.store.runs() == []


@pytest.mark.parametrize(
    ("name", "message"),
    [("../x", "outside"), ("link/passwd", "outside"), ("a.bin", "binary"), ("big.txt", "limit")],
)
async def test_a_named_file_that_cannot_be_used(squad, root, name, message):
    (root / "link").symlink_to("/etc")
    commit(root, {"a.bin": b"\0\1", "big.txt": "x" * 2_000_000})
    squad.script()
    with pytest.raises(CoterieError, match=message):
        await squad.run(files=[name])


async def test_a_damaged_run_is_named_and_left_alone(squad):
    squad.script()
    file = squad.repository.store.folder_of((await squad.run()).id) / "run.json"
    file.write_text("{")
    assert (await squad.run()).status == "passed"
    assert len(squad.repository.store.runs()) == 1
    assert ("damaged" in squad.repository.store.problems[0], file.read_text()) == (True, "{")
