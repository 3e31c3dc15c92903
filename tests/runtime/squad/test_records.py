import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.squad.records import decisions, log, roster
from coterie.runtime.squad.records.markdown import rows, sections
from coterie.runtime.squad.records.memory import MEMORY, Memory
from coterie.runtime.squad.routing import ranked
from coterie.runtime.squad.state import Lesson
from coterie.runtime.squad.team_settings import team_settings
from coterie.storage.errors import CoterieError
from coterie.tools.repo.files import Files
from tests.support.repos import put

TEAM = """# Kiosk
## Coordinator
| Name | Role | Notes |
|---|---|---|
| Squad | Coordinator | — |
## Members
| Name | Role | Charter | Status |
|------|------|---------|--------|
| **Mara** | Lead | [charter](x) | ✅ Active |
| Ivo | Backend | — | Active |
| Old | Backend | — | 🔇 Inactive |
| Ralph | Monitor | — | Active |
## Coding Agent
| Name | Role |
|---|---|
| @copilot | Agent |
"""


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        TEAM,
        "\ufeff" + TEAM.replace("\n", "\r\n"),
        TEAM.encode("utf-16"),
        TEAM.replace("## Members", "## TEAM ROSTER ").replace("| Ivo", "\n| Ivo"),
        "## Agents\n### Mara\n- **Role:** Lead\n### Ivo\n- Role: Backend\n"
        "### X\n- Status: Inactive\n",
    ],
)
def test_a_roster_as_it_is_written(files, content):
    put(files.root, {".squad/team.md": content})
    assert [(s.name, s.role) for s in roster.seats(files)] == [("Mara", "Lead"), ("Ivo", "Backend")]
    assert not roster.init_team(files, "kiosk")


def test_init_fills_an_empty_roster_and_keeps_what_is_there(files):
    table = "| Name | Role | Charter | Status |\n|-|-|-|-|\n"
    empty = f"# T\n## Members\n\n{table}\n## Project Context\nx\n"
    put(files.root, {".squad/team.md": empty, ".gitignore": "dist\r\n.squad/log/"})
    assert roster.init_team(files, "kiosk")
    assert [s.name for s in roster.seats(files)] == [
        "Lead",
        "Backend",
        "Frontend",
        "Tester",
        "Docs",
    ]
    assert all(files.exists(s.charter) and files.exists(s.history) for s in roster.seats(files))
    assert files.text(".squad/team.md").endswith("Active |\n\n## Project Context\nx\n")
    ignored = (files.root / ".gitignore").read_bytes()
    assert ignored.startswith(b"dist\r\n.squad/log/\r\n") and ignored.count(b"/log/") == 1


@pytest.mark.parametrize(
    ("text", "path", "name"),
    [
        ("Fix the sum", "calc.py", "Backend"),
        ("Fix the sum", "web/Sum.tsx", "Frontend"),
        ("Make the buttons blue", "app.py", "Frontend"),
        ("Add tests for the parser", "", "Tester"),
        ("Explain the api", "README.md", "Docs"),
        ("Lead, fix the sum", "calc.py", "Lead"),
    ],
)
def test_routing(files, text, path, name):
    roster.init_team(files, "x")
    assert ranked(roster.seats(files), roster.rules(files), text, path)[0].name == name


def test_decisions_in_their_many_forms():
    text = (
        "# Squad Decisions\n## Active Decisions\nNone yet.\n## Governance\n- Be kind\n"
        "### 2031-04-02T09-15-00Z: Cents\n**By:** Mara\n**What:** Use\ncents.\n**Why:** Floats.\n"
        "# Decision: Logs\n**Author:** Ivo\n### Detail\nAs JSON.\n"
        "## 2031-04-03: Old\n**Status:** superseded\n"
    )
    assert decisions.parse_decisions(text) == ["Use cents.", "Decision: Logs. Detail: As JSON."]


def test_two_decisions_with_one_heading_are_both_kept(files):
    for ending in ("one", "two"):
        decisions.drop(files, Lesson("decision", f"{'字' * 90} {ending}", "Mara"), "")
    decisions.merge_inbox(files)
    assert sorted(text[-3:] for text in decisions.in_force(files)) == ["one", "two"]


@given(st.lists(st.sampled_from(["\n", "## ", "### ", "|", "-", "a", "**What:**", "`", " "])))
def test_any_markdown_can_be_read(pieces):
    text = "".join(pieces)
    assert all("\n" not in decision for decision in decisions.parse_decisions(text))
    assert all(
        "\n" not in cell for part in sections(text).values() for row in rows(part) for cell in row
    )


def test_a_full_memory_takes_new_lessons_and_loses_none(files):
    put(
        files.root,
        {
            MEMORY: json.dumps(
                {"gotchas": [f"g{n}" for n in range(50)], "patterns": ["Inject the clock"]}
            )
        },
    )
    Memory(files).add([Lesson("gotcha", "new", ""), Lesson("pattern", "inject the clocks", "")])
    stored = json.loads(files.text(MEMORY))
    assert (len(stored["gotchas"]), stored["gotchas"][-1]) == (50, "new")
    assert stored["patterns"] == [{"text": "Inject the clock", "count": 2}]
    assert "g0" in files.text(files.matching("docs/solutions/*/*.md")[0])


def test_team_settings(files):
    put(files.root, {".squad/coterie.toml": '\ufeffWorkflow = "Cycle"\r\nchecks = "make"\r\n'})
    assert (team_settings(files).workflow, team_settings(files).checks) == ("cycle", ("make",))
    put(files.root, {".squad/coterie.toml": 'model = "x"'})
    with pytest.raises(CoterieError, match=r"coterie\.toml: `model`"):
        team_settings(files)


@pytest.mark.parametrize("filler", ["\n", "---\n", "<!--", "# a\n"])
def test_a_record_of_any_shape_is_read_in_one_pass(filler):
    text = "### 2031-01-01: Cents\n" + filler * 200_000
    assert decisions.parse_decisions(text)[0].startswith("Cents")
    assert sections(text) == {}


def test_records_grow_past_the_limit_on_other_files(files):
    seat, long = roster.Seat("Mara", "Lead", ".squad/agents/mara"), f"{'x' * 999}\n" * 1001
    put(files.root, {seat.history: long, ".squad/decisions.md": long})
    roster.add_learning(files, seat, "Use cents.")
    assert (files.root / seat.history).read_text().endswith("Use cents.\n")
    for _ in range(2):  # Each run takes in the checkout's inbox again.
        decisions.drop(files, Lesson("decision", "Use cents.", "Mara"), "")
        decisions.merge_inbox(files)
    assert decisions.in_force(files) == ["Use cents."]


def test_json_that_nests_too_deep_is_passed_over(files):
    put(files.root, dict.fromkeys([".squad/config.json", ".pi/conventions/a.json"], "[" * 900_000))
    assert not roster.keeps_state_elsewhere(files)
    assert Memory(files).conventions(["a.py"]) == []


TEXTS = st.lists(st.sampled_from(["\n", "## ", "Goal: ", "- ", "WO-2 ", "a", " "])).map("".join)


@given(TEXTS, TEXTS)
def test_a_logged_plan_reads_back_whatever_its_words(tmp_path_factory, goal, title):
    files = Files(tmp_path_factory.mktemp("log"))
    log.append(files, "Goal — Locked", 0, {"Goal": f"g{goal}"})
    log.append(files, "PM — Plan", 0, {"Work orders": [f"WO-1: t{title}"]})
    found, plan, _ = log.logged_plan(files)
    assert found.text.split() == f"g{goal}".split()
    assert [todo.title.split() for todo in plan.todos] == [f"t{title}".split()]
