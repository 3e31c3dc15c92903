import json
import os
from pathlib import Path

import pytest

from coterie.runtime.squad import results
from coterie.storage.errors import CoterieError
from tests.support.repos import commit, fingerprint, git, put
from tests.support.squads import BROKEN, FIX, TIERS, WRONG


async def test_merging_after_the_branch_has_moved_on(squad, root):
    squad.script()
    run = await squad.run()
    commit(root, {"other.txt": "o"})
    put(root, {"README.md": "uncommitted\n"})
    assert "moved on" in results.merge(squad.repository, run.id).note
    assert "a + b" in (root / "calc.py").read_text()
    assert git(root, "status", "--porcelain") == "M README.md"
    assert (git(root, "branch"), len(git(root, "worktree", "list").split("\n"))) == ("* main", 1)


@pytest.mark.parametrize("change", [commit, put])
async def test_a_conflict_never_reaches_the_checkout(squad, root, change):
    squad.script()
    run = await squad.run()
    change(root, {"calc.py": BROKEN.replace("a - b", "sum((a, b))")})
    before = fingerprint(root)
    with pytest.raises(CoterieError, match=r"calc\.py"):
        results.merge(squad.repository, run.id)
    assert fingerprint(root) == before
    assert git(root, "rev-parse", run.branch) == run.head


@pytest.mark.parametrize("workflow", ["team", "cycle", "pipeline"])
async def test_two_runs_from_one_commit_both_merge_with_their_records(squad, root, workflow):
    runs = []
    for text in ("Mind the sign", "Prefer integers"):
        goal = {"goal": text, "criteria": [], "questions": [], "high_stakes": False}
        squad.script(lessons=[{"patterns": [], "gotchas": [text], "decisions": []}], goal=[goal])
        tiers = TIERS if workflow == "pipeline" else {}
        runs.append(await squad.run(f"Fix `add`. {text}.", workflow=workflow, tiers=tiers))
    for run in runs:
        results.merge(squad.repository, run.id)
    kept = "".join(
        p.read_text() for p in root.rglob("*.*") if p.is_file() and ".git" not in p.parts
    )
    assert "Mind the sign" in kept and "Prefer integers" in kept and "<<<<" not in kept
    if workflow == "cycle":
        assert len(json.loads((root / ".pi/workflow-memory.json").read_text())["gotchas"]) == 2


async def test_only_a_person_merges_a_failed_run_and_it_is_kept_until_discarded(squad, root):
    squad.script(build=[[WRONG]])
    run = await squad.run(answers=["stop"])
    with pytest.raises(CoterieError, match="has not passed"):
        results.merge(squad.repository, run.id)
    assert "a * b" in squad.file(run, "calc.py")
    results.discard(squad.repository, run.id)
    assert (git(root, "branch"), squad.worktree(run).exists()) == ("* main", False)

    script = squad.script(build=[[FIX]])
    await squad.run()
    assert "was rejected. The checks fail: test_add" in script.prompts("build")[0]


async def test_a_pull_request_is_opened_with_gh(squad, root, tmp_path, monkeypatch):
    squad.script()
    run = await squad.run("--help Fix `add`")
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    git(root, "remote", "add", "origin", str(tmp_path / "remote.git"))
    put(tmp_path, {"bin/gh": '#!/bin/sh\nprintf "%s\\n" "$@"; cat\n'})
    (tmp_path / "bin/gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    said = results.open_pull_request(squad.repository, run)
    assert f"pr\ncreate\n--head={run.branch}\n--base=main\n--title=--help Fix `add`\n" in said
    assert "-> exit 0" in said and "`calc.py`" in said
    assert git(tmp_path / "remote.git", "rev-parse", run.branch) == run.head


def test_a_run_stored_in_version_1_opens(squad):
    stored = (Path(__file__).parent / "version_1.json").read_text()
    put(squad.repository.store.folder_of(json.loads(stored)["id"]), {"run.json": stored})
    run = squad.repository.find()
    assert (run.status, run.checked.passed, run.plan.todos[0].files) == (
        "passed",
        True,
        ("calc.py",),
    )
    assert json.loads(squad.repository.store.encoded(run)).items() >= json.loads(stored).items()


async def test_an_edit_by_hand_under_github_shows_in_the_diff(squad):
    squad.script()
    run = await squad.run()
    put(squad.worktree(run), {".github/workflows/ci.yml": "on: push\n"})
    run = await squad.resume(run)
    assert results.changed_paths(squad.repository, run) == [".github/workflows/ci.yml", "calc.py"]


async def test_a_task_past_the_limit_starts_no_run(squad):
    with pytest.raises(CoterieError, match="20,000 characters"):
        await squad.run("x" * 20_001)
    assert squad.repository.store.runs() == []
