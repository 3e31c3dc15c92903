import pytest

from tests.support.repos import make_repo
from tests.support.squads import PROJECT, Script
from tests.support.turns import take


@pytest.fixture
def root(app, tmp_path):
    root = make_repo(tmp_path / "calc", PROJECT)
    app.squads.open(root)
    return root


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What does this repository do?", "A calculator for small sums."),
        ("Where is add defined in the repo?", "calc.py, at line 1"),
        ("Where is add used in this codebase?", "test_add in test_calc.py"),
        ("How is the squad doing?", "No squad has worked on calc yet."),
    ],
)
async def test_questions_about_the_open_repository(app, root, question, answer):
    taken = await take(app, question)
    assert (taken.reply.agent, answer in taken.text) == ("repo", True), taken.text


async def test_a_run_starts_only_after_confirmation(app, root):
    Script().install(app)
    request = "Ask the squad to fix `add` in calc.py"
    await take(app, request, answer="no")
    assert app.squads.sittings == {}
    taken = await take(app, request, answer="once")
    assert taken.calls == [("start_squad", {"task": "fix `add` in calc.py"})]
    assert (await app.squads.sittings[root].result()).status == "passed"
    assert "passed" in (await take(app, "Has the squad finished?")).text


async def test_the_agent_is_there_only_with_a_repository_and_leaves_other_talk_alone(
    app, root, script
):
    script("Hello.")
    for text in ("Write a Python function that reverses a string", "Fix the grammar: me goes home"):
        assert (await take(app, text)).reply.agent != "repo"
    app.squads.open(None)
    assert (await take(app, "What does this repository do?")).reply.agent != "repo"
    assert app.squads.recent == [root]
