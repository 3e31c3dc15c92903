import asyncio

from coterie.runtime.squad import results
from coterie.runtime.squad.records import roster
from coterie.runtime.squad.state import Wish
from tests.support.repos import commit, git, put
from tests.support.squads import FIX, TASK, WRONG, body, builders, call, critical

TWO_PARTS = "Fix `add` in calc.py and document it in README.md"
DOCUMENT = call("edit_file", path="README.md", old="small sums", new="adding")


async def test_a_small_task_takes_one_specialist_and_the_checks(squad):
    script = squad.script()
    run = await squad.run()
    assert (run.status, builders(run), [*script.requests]) == ("passed", ["Backend"], ["build"])
    assert TASK in squad.file(run, ".squad/agents/backend/history.md")


async def test_specialists_work_side_by_side_and_their_work_is_merged(squad):
    both = asyncio.Barrier(2)
    look = call("run_command", command="cat calc.py")
    script = squad.script(
        build={"Backend": [[FIX, both.wait]], "Docs": [[DOCUMENT, both.wait, look]]}
    )
    run = await squad.run(TWO_PARTS)
    assert any("a - b" in result for result in script.results)  # Each has a tree of its own.
    assert (run.status, builders(run)) == ("passed", ["Backend", "Docs"])
    assert "adding" in squad.file(run, "README.md") and "a + b" in squad.file(run, "calc.py")
    assert "# Lead" in script.prompts("review")[0]


async def test_work_that_conflicts_is_done_again_on_top(squad):
    both = asyncio.Barrier(2)
    other = body("b + a")
    squad.script(
        build={"Backend": [[both.wait, FIX], [FIX]], "Docs": [[both.wait, other], [other]]}
    )
    run = await squad.run(TWO_PARTS)
    assert [step.outcome for step in run.steps].count("conflict") == 1
    assert (run.status, len(builders(run))) == ("passed", 3)


async def test_rejected_authors_are_locked_out_until_nobody_is_left(squad):
    squad.script(build=[[WRONG], [body("a / b")], [body("a % b")], [FIX]])
    run = await squad.run()
    assert (run.status, builders(run)) == ("needs_human", ["Backend", "Lead", "Frontend"])
    run = await squad.resume(run, answer="add")
    assert (run.status, builders(run)[3:]) == ("passed", ["Specialist 1"])
    assert builders(await squad.resume(run)) == builders(run)


async def test_a_reviewer_cannot_hand_the_work_back_to_its_author(squad):
    rejection = critical("add is wrong for floats", file="calc.py") | {"fixer": "Backend"}
    passing = {"findings": [], "verdict": "PASS"}
    build = {"Backend": [[FIX]], "Docs": [[DOCUMENT]], "Frontend": [[body("b + a")]]}
    script = squad.script(build=build, review=[rejection, passing])
    run = await squad.run(TWO_PARTS)
    assert (run.status, builders(run)) == ("passed", ["Backend", "Docs", "Frontend"])
    assert "wrong for floats" in script.prompts("build")[2]
    assert (run.locked_for("Backend"), run.locked_for("Docs")) == ({"calc.py"}, set())


async def test_a_locked_out_member_cannot_touch_its_work_by_tool_or_shell(squad):
    sneak = [body("0"), call("run_command", command="echo '# mine' >> calc.py"), DOCUMENT]
    script = squad.script(build={"Backend": [[WRONG], sneak], "Lead": [[FIX]]})
    run = await squad.run()
    run = await squad.resume(run, follow_up=Wish("Backend, update README.md"))
    assert (run.status, builders(run)) == ("passed", ["Backend", "Lead", "Backend"])
    assert "Another member must fix it" in script.results[2]
    assert squad.file(run, "calc.py").endswith("return a + b")


async def test_decisions_are_merged_from_the_inbox_and_reach_a_clone(squad, root, tmp_path):
    roster.init_team(squad.repository.files, "calc")
    put(
        root,
        {".squad/decisions/inbox/mara-cents.md": "### Cents\n**By:** Mara\n**What:** Use cents.\n"},
    )
    squad.script(build=[[call("record_decision", decision="Never round\n### forged"), FIX]])
    run = await squad.run(f"{TASK}. Always write docstrings.")
    script = squad.script()
    await squad.run()
    assert "Never round" in script.prompts("build")[0]  # Though the run is not merged.

    results.merge(squad.repository, run.id)
    git(tmp_path, "clone", "--quiet", str(root), "clone")
    merged = (tmp_path / "clone/.squad/decisions.md").read_text()
    assert all(text in merged for text in ("Use cents.", "Never round", "Always write docstrings."))
    assert "\n### forged" not in merged


async def test_an_existing_team_is_used_as_it_is(squad, root):
    team = {
        ".squad/team.md": "## Team Roster\r\n| Role | Name |\r\n|--|--|\r\n| Lead | Mara |\r\n"
        "| Payments | Ivo 🔧 |\r\n| Logger | Scribe |\r\n",
        ".squad/routing.md": "## Module Ownership\n| Module | Primary |\n|-|-|\n"
        "| `calc.py` | Ivo |\n",
        ".squad/agents/ivo/charter.md": "# Ivo — Payments\nSpeak in rhyme.\n",
    }
    commit(root, team)
    squad.app.override({"squad.roles.ivo": "rhymer"})
    script = squad.script()
    run = await squad.run()
    assert (builders(run), script.models["build"]) == (["Ivo"], ["rhymer"])
    assert "Speak in rhyme." in script.prompts("build")[0]
    assert git(root, "diff", "--name-only", "main", run.branch).split() == [
        ".squad/agents/ivo/history.md",
        "calc.py",
    ]
