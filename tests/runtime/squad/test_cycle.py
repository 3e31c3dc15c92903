import asyncio
import json

import pytest

from coterie.runtime.squad.state import STAGES
from tests.support.repos import commit, git
from tests.support.squads import FIX, WRONG, body, builders, call, critical

PASS = {"findings": [], "verdict": "PASS"}
MEMORY = ".pi/workflow-memory.json"


@pytest.fixture(autouse=True)
def two_tries(root):
    commit(root, {".pi/workflow-settings.json": '{"maxRetries": 2}'})


async def test_the_stages_in_order_with_each_model_reviewing_side_by_side(squad, root):
    commit(root, {"docs/checks/speed.md": "Nothing may be quadratic."})
    squad.app.override({"squad.reviewers": ["one", "two", "three"]})
    script = squad.script(explore=[[], [asyncio.Barrier(3).wait]])
    run = await squad.run(workflow="cycle")
    assert (*dict.fromkeys(step.stage for step in run.steps),) == STAGES["cycle"]
    assert sorted(script.models["review"]) == sorted(["one", "two", "three"] * 2)
    assert all("quadratic" in prompt for prompt in script.prompts("review"))
    assert json.loads(squad.file(run, MEMORY))["patterns"] == [
        {"text": "Test each operator", "count": 1}
    ]


async def test_a_read_only_stage_cannot_write_by_tool_or_shell(squad):
    attempts = [FIX, call("run_command", command="echo x > calc.py; /bin/rm README.md")]
    script = squad.script(explore=[attempts], build=[[]])
    run = await squad.run(workflow="cycle")
    assert "no tool 'write_file'" in script.results[0]
    assert "Read-only file system" in script.results[1]
    assert git(squad.root, "diff", "main", run.branch, "calc.py", "README.md") == ""


@pytest.mark.parametrize(
    "verdict",
    [
        "LGTM",
        "VERDICT: PASS",
        "",
        {"findings": []},
        {"findings": [], "verdict": "FAIL"},
        critical("It loses data") | {"verdict": "PASS"},
    ],
)
async def test_the_gate_fails_closed(squad, verdict):
    script = squad.script(review=[verdict])
    run = await squad.run(workflow="cycle")
    assert (run.status, builders(run), len(script.requests["plan"])) == ("needs_human", [], 2)


async def test_one_critical_finding_blocks_and_only_a_person_skips_it(squad):
    warning = {"findings": [{"scenario": "Odd name", "severity": "WARNING"}], "verdict": "PASS"}
    blocked = critical("It overflows")
    squad.script(review=[warning, PASS, PASS, blocked, blocked, PASS])
    run = await squad.run(workflow="cycle")
    assert (run.status, run.question.detail) == ("needs_human", "CRITICAL: It overflows")
    run = await squad.resume(run, answer="skip")
    assert run.status == "passed"
    assert "[auto]" in json.loads(squad.file(run, MEMORY))["gotchas"][0]


async def test_failing_checks_cannot_be_skipped(squad):
    script = squad.script(build=[[WRONG]])
    run = await squad.run(workflow="cycle")
    assert ([*run.question.options], len(script.requests["review"])) == (["retry", "stop"], 2)


async def test_a_scenario_is_run_to_confirm_or_refute_it(squad):
    negative = critical(
        "Wrong below zero", command="python3 -c 'import calc; assert calc.add(-1, 0) < 0'"
    )
    squad.script(build=[[body("abs(a + b)")], [FIX]], review=[PASS, PASS, negative])
    run = await squad.run(workflow="cycle")
    found = [finding for step in run.steps for finding in step.findings]
    assert [finding.severity for finding in found] == ["CRITICAL"] * 2 + ["INFO"] * 2
    assert (run.status, "AssertionError" in found[0].evidence) == ("passed", True)


@pytest.mark.parametrize("pushes", [False, True])
async def test_each_todo_has_its_own_commit_and_pushes_only_if_set(squad, root, tmp_path, pushes):
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    git(root, "remote", "add", "origin", str(tmp_path / "remote.git"))
    squad.app.override({"squad.push_each_todo": pushes})
    todos = [
        {"title": "Write notes", "files": ["../out", "n.md"]},
        {"title": "Fix it", "files": []},
    ]
    notes = call("write_file", path="n.md", text="n")
    squad.script(plan=[{"approach": "", "todos": todos}], build=[[notes], [FIX]])
    run = await squad.run(workflow="cycle")
    subjects = git(root, "log", "--format=%s", "--grep=^chore", run.branch).split("\n")
    assert subjects == [
        "chore(workflow): TODO #2 - Fix it",
        "chore(workflow): TODO #1 - Write notes",
    ]
    assert (run.status, run.plan.todos[0].files) == ("passed", ("n.md",))
    assert bool(git(tmp_path / "remote.git", "branch")) == pushes
    assert len((await squad.resume(run)).steps) == len(run.steps)


async def test_a_repositorys_own_setting_pushes_nothing_unasked(squad, root):
    commit(root, {".pi/workflow-settings.json": '{"git": {"pushPerTodo": true}}'})
    squad.script()
    assert "push" in (await squad.run(workflow="cycle")).question.options


async def test_a_little_memory_is_always_there_and_the_rest_on_demand(squad, root):
    stored = {
        "conventions": ["Type everything"],
        "rules": [
            {"pattern": "*.py", "rule": "Snake case"},
            {"pattern": "web/", "rule": "Use rem"},
        ],
        "gotchas": ["The card reader sleeps"],
        "theirs": 1,
    }
    commit(root, {MEMORY: json.dumps(stored)})
    script = squad.script(build=[[call("recall", subject="card reader"), FIX]])
    run = await squad.run(workflow="cycle")
    told = [
        text in script.prompts("build")[0] for text in ("Type every", "Snake", "rem\n", "sleeps")
    ]
    assert (told, script.results[0]) == ([True, True, False, False], "The card reader sleeps")
    assert json.loads(squad.file(run, MEMORY)).items() >= stored.items()


async def test_damaged_memory_is_set_aside(squad, root):
    commit(root, {MEMORY: '{"gotchas": ["precious"'})
    squad.script()
    run = await squad.run(workflow="cycle")
    assert "precious" in squad.file(run, f"{MEMORY}.damaged")
    assert any("is damaged" in found.text for step in run.steps for found in step.findings)
