import pytest

from coterie.app.parts.surroundings import Surroundings
from coterie.storage.messages import Message, Route, Text
from coterie.tools.seam import Caller
from tests.support.turns import write


@pytest.mark.parametrize(
    ("text", "routed", "confidence", "agent"),
    [
        ("Is it too late to learn the piano?", "organiser", 0.6, "general"),
        ("What is on my list?", "organiser", 0.6, "organiser"),
        ("How much is a fair tip?", "documents", 0.6, "general"),
        ("What does the lease say?", "documents", 0.9, "documents"),
    ],
)
async def test_a_doubtful_route_to_a_narrow_agent_goes_to_the_general_one(
    app, text, routed, confidence, agent
):
    route = Surroundings(app).reconsider(Route(routed, confidence, ""), Caller(text), None)
    assert route.agent == agent


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("How many weeks are there in a school term?", "general"),
        ("How many days are in a year?", "general"),
        ("How many litres are in a gallon?", "calculator"),
        ("How many days until Christmas?", "calculator"),
    ],
)
def test_the_calculator_keeps_only_what_it_can_work_out(app, text, agent):
    route = Surroundings(app).reconsider(Route("calculator", 0.9, ""), Caller(text), None)
    assert route.agent == agent


def last_from(agent):
    return Message("chat", None, "assistant", (Text("A reply."),), agent=agent)


@pytest.mark.parametrize(
    ("text", "agent"),
    [("I could do with figs on there too", "organiser"), ("I will get to it", "general")],
)
def test_one_more_thing_for_the_list_stays_with_the_organiser(app, text, agent):
    route = Route("general", 0.5, "")
    assert Surroundings(app).reconsider(route, Caller(text), last_from("organiser")).agent == agent


async def test_one_word_keeps_a_question_with_the_documents_only_just_after_them(app, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (folder / "lease.txt").write_text("Either side may end the lease with two months of notice.")
    await app.change_settings({"documents.folders": [str(folder)]})
    await app.documents.catch_up()
    asked = Route("general", 0.5, ""), Caller("How much notice do I have to give?")
    for agent in ("documents", "general"):
        assert Surroundings(app).reconsider(*asked, last_from(agent)).agent == agent


async def test_a_path_goes_to_the_tools_once_one_takes_it(app, home):
    asked = Route("general", 0.7, ""), Caller("What files are in /srv/scans?"), None
    assert Surroundings(app).reconsider(*asked).agent == "general"
    write(home / "tools/files.py", 'def names(path: str) -> str:\n    "List files."\n    return ""')
    await app.toolbox.discover()
    assert Surroundings(app).reconsider(*asked).agent == "tools"
