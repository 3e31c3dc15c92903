import pytest

from coterie.runtime.agents.calling import narrowed
from coterie.tools.builtin.source import builtin_tools

TOOLS = builtin_tools().specs()


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("How many days until Christmas?", "today", "Christmas"),
        ("how long since 4 July", "4 July", "today"),
        ("How many hours till 6pm? ", "now", "6pm"),
    ],
)
def test_until_and_since_count_from_the_present(text, start, end):
    [tool] = narrowed(TOOLS, text)
    allowed = {name: schema["enum"] for name, schema in tool.parameters["properties"].items()}
    assert allowed == {"start": [start], "end": [end]}


@pytest.mark.parametrize(
    "text",
    [
        "How many days from 1 May until Christmas?",
        "How many days until the 2032 Olympics?",
        "What is twelve times nine?",
        "Now double that",
        "How many days until my birthday?",
        "十二乘以九是多少",
    ],
)
def test_nothing_is_ruled_out_when_the_message_may_not_hold_the_arguments(text):
    assert list(narrowed(TOOLS, text) or TOOLS) == list(TOOLS)


def test_arithmetic_needs_a_number():
    assert "calculate" not in [tool.name for tool in narrowed(TOOLS, "How tall is Everest?")]
