import pytest

from coterie.app.parts.surroundings import Surroundings
from coterie.storage.messages import Route
from coterie.tools.seam import Caller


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
