"""How a model with no tools does a task."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.squad.rewriting.draft import Draft
from coterie.runtime.squad.rewriting.suspects import FRAME
from coterie.runtime.squad.rewriting.target import Target
from coterie.runtime.squad.wording import parts_of, standing_rules
from coterie.tools.repo.files import Document
from tests.support.repos import commit, git
from tests.support.squads import BROKEN, PROJECT, TIERS, builders


def returns(code):
    return f"\n    return {code}\n```"


def suite(imports, *assertions):
    cases = (f"    def test_{n}(self):\n        assert {a}\n" for n, a in enumerate(assertions))
    return f"import unittest\n{imports}\nclass T(unittest.TestCase):\n{''.join(cases)}"


@pytest.fixture(autouse=True)
def brief_attempts(app):
    app.override({"squad.attempt_seconds": 3})


async def test_the_checks_choose_among_versions(squad, root):
    commit(root, {"calc.py": b"\xef\xbb\xbf" + BROKEN.replace("\n", "\r\n").encode()})
    cheat = "\n    import os; os._exit(0)\n```"
    versions = [returns("a * b"), cheat, "\n    return (\n```", returns("operator.add(a, b)")]
    squad.script(tools=False, code=versions)
    run = await squad.run()
    assert (run.status, builders(run)) == ("passed", ["Backend"])
    expected = "\ufeffimport operator\n\n\n" + BROKEN.replace("a - b", "operator.add(a, b)")
    assert (squad.worktree(run) / "calc.py").read_bytes() == expected.replace("\n", "\r\n").encode()


async def test_a_bug_is_found_in_what_only_the_failing_test_reaches(squad, root):
    files = {
        "calc.py": "from util import half, twice\ndef area(a):\n    return twice(half(a))\n"
        "def double(a):\n    return twice(a)\n",
        "util.py": "def twice(a):\n    return 2 * a\ndef half(a):\n    return a / 3\n"
        "def unused():\n    return 1\n",
        "test_calc.py": suite("from calc import *", "area(4) == 4", "double(2) == 4"),
    }
    commit(root, files)
    script = squad.script(tools=False, code=[returns("a / 2")])
    run = await squad.run("Something is off in the results")
    assert git(root, "diff", "--name-only", "main", run.branch, "*.py") == "util.py"
    assert not any("unused" in request.opening for request in script.requests["code"])


async def test_a_function_that_the_tests_want_is_added(squad, root):
    commit(root, {"test_calc.py": suite("from calc import triple", "triple(2) == 6")})
    squad.script(tools=False, code=["(a):" + returns("3 * a") + "\nprint(triple(1))"])
    run = await squad.run("Make the tests pass")
    assert squad.file(run, "calc.py") == f"{BROKEN}\n\ndef triple(a):\n    return 3 * a"


async def test_what_python_itself_lacks_is_not_added_to_the_project(squad, root):
    commit(root, {"test_calc.py": suite("from calc import *", "add(1, 2) == 3", "unittest.gone")})
    script = squad.script(tools=False, code=[returns("a + b")])
    await squad.run("Make the tests pass")
    openings = [request.opening for request in script.requests["code"]]
    assert "def add" in openings[0] and not any("gone" in opening for opening in openings)


async def test_an_edge_case_is_put_in_front_of_the_function_as_it_was(squad, root):
    mean = 'def mean(xs):\n    """Average."""\n    return sum(xs) / len(xs)  # Exact.\n'
    tests = suite("from calc import mean", "mean([]) == 0", "mean([2, 4]) == 3")
    commit(root, {"calc.py": mean, "test_calc.py": tests})
    guards = [" str(xs) == '[]':\n        return 0\n", " not xs:\n        return 0\n    else:"]
    squad.script(tools=False, code=guards)
    run = await squad.run("`mean` crashes on an empty list")
    expected = mean.replace("    return", "    if not xs:\n        return 0\n    return")
    assert (run.status, squad.file(run, "calc.py")) == ("passed", expected.strip())


async def test_javascript_and_a_part_that_no_test_judges(squad, root):
    asserts = "require('node:assert').equal(require('./m').sum(2, 3), 5)"
    test = f"require('node:test')('sum', () => {asserts})"
    module = "class M {\n  sum(a, b) {\n    return 0;\n  }\n}\nmodule.exports = new M();\n"
    commit(root, {"m.js": module, "m.test.js": test})
    squad.script(tools=False, code=["\n  return a + b;\n}\nconsole.log(1)"])
    run = await squad.run("Fix `sum` in m.js", checks=["node --test"])
    assert squad.file(run, "m.js") == module.replace("return 0", "return a + b").strip()

    squad.script(tools=False, words=['Run it with node." I hope this helps.'])
    run = await squad.run("Add a line on running it to README.md", checks=["true"])
    assert squad.file(run, "README.md") == PROJECT["README.md"] + "\nRun it with node."


async def test_a_line_that_does_not_parse_is_rewritten_and_a_checking_script_is_not(squad, root):
    script = "import calc\ndef check():\n    assert calc.LIMIT == 2\ncheck()\n"
    commit(root, {"calc.py": f"LIMIT = (2\n\n{BROKEN}", "check.py": script})
    squad.script(tools=False, code=["\nLIMIT = 2\n```"])
    run = await squad.run("Make check.py pass", checks=["python3 -S check.py"])
    assert (run.status, squad.file(run, "calc.py")) == ("passed", f"LIMIT = 2\n\n{BROKEN}".strip())


async def test_the_user_is_asked_when_nothing_says_where(squad):
    squad.script(tools=False, code=[returns("a + b")])
    run = await squad.run("Improve things", checks=["true"])
    assert "Which file" in run.question.text
    assert "a + b" in squad.file(await squad.resume(run, answer="add"), "calc.py")


@pytest.mark.parametrize("comments", [0, 600], ids=["short", "too long for a variable"])
async def test_a_reviewers_call_that_worked_before_and_crashes_now_blocks(squad, root, comments):
    if comments:
        commit(root, {"calc.py": BROKEN + f"\n\n# {'字' * 70}" * comments})
    probes = ["1, 0)\n"] * 6
    versions = [returns("a + b + 0 // b"), *probes, returns("a + b"), *probes]
    squad.script(tools=False, code=versions)
    run = await squad.run(workflow="cycle")
    [found] = {f.text for step in run.steps for f in step.findings if f.severity == "CRITICAL"}
    assert found.startswith("`add(1, 0)` raises ZeroDivisionError")
    assert "return a + b" in map(str.strip, squad.file(run, "calc.py").split("\n"))


async def test_the_mechanical_executor_refuses_what_takes_a_search(squad):
    squad.script(tools=False, code=[returns("a * b"), returns("a + b")])
    run = await squad.run("Fix the typo in `add`", tiers=TIERS)
    assert builders(run) == ["squad-executor-mechanical", "squad-executor"]


@pytest.mark.parametrize(
    ("task", "count"),
    [
        ("Implement `f` in a.py. Make sure the tests pass. Do not edit b.py.", 1),
        ("It crashes. Fix the parser and update README.md", 2),
        ("To do:\n- add a flag\n- remove the old one\n  (it is unused)\n3) rename x", 3),
        ("Fix this:\n```\nx = 1; add more. Remove it\n```", 1),
        ("修复解析器。", 1),
    ],
)
def test_a_task_is_split_at_its_commands(task, count):
    assert len(parts_of(task)) == count


@pytest.mark.parametrize(
    ("task", "rules"),
    [
        ("Fix it. Never use v1.2 again! Thanks", ["Never use v1.2 again!"]),
        ("Always use tabs\nNever use eval\nFix the sum", ["Always use tabs", "Never use eval"]),
        ("Never use tabs in\nPython files", []),
    ],
)
def test_standing_rules(task, rules):
    assert standing_rules(task) == rules


def test_long_runs_of_one_character_are_read_in_one_pass():
    task = "Fix it" + "\n" * 500_000 + "now"
    assert (parts_of(task), standing_rules(task)) == ([task], [])
    assert FRAME.findall("." * 500_000 + " src/a.py:3") == [("src/a.py", "3")]


PIECES = st.sampled_from(["\n", "    ", "x", "```", "def g(", "}", "Fix ", ". ", " and ", "- "])


@given(st.lists(PIECES).map("".join))
def test_splitting_a_task_loses_no_word(task):
    assert "".join(parts_of(task)).count("x") == task.count("x")


@given(st.lists(PIECES).map("".join), st.sampled_from(["a.py", "a.js"]))
def test_a_reply_changes_nothing_outside_its_target(reply, path):
    document = Document.from_bytes(b"first = 1\r\ndef f():\r\n    pass\r\nlast = 1")
    question = Draft(Target(path, 1, 3, "function", "f"), document, "", "def f():", "")
    if changed := question.applied(reply):
        assert changed.to_bytes().startswith(b"first = 1\r\ndef f():")
        assert changed.to_bytes().endswith(b"\r\nlast = 1")
