import pytest

from coterie.tools.builtin.source import builtin_tools


def recognized(message):
    found = ((s.name, s.recognize(message)) for s in builtin_tools().specs() if s.recognize)
    return [(name, *arguments.values()) for name, arguments in found if arguments is not None]


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("What is 15% of 240?", ("calculate", "15% of 240")),
        ("what's (2 + 3) times 7", ("calculate", "(2 + 3) times 7")),
        ("(19 + 23) * 37 =", ("calculate", "(19 + 23) * 37")),
        ("Convert 8 miles to kilometers.", ("convert_units", 8, "miles", "kilometers")),
        ("How many grams are there in an ounce?", ("convert_units", "grams", 1, "ounce")),
        ("What time is it in New York right now?", ("current_time", "New York")),
        ("What's the time?", ("current_time",)),
    ],
)
def test_a_message_that_is_one_whole_request_needs_no_model(message, call):
    assert recognized(message) == [call]


@pytest.mark.parametrize(
    "message",
    [
        "What is 1984?",
        "What is 5 plus that?",
        "What is 2 + 2, and what time is it?",
        "How many players are in a team?",
        "Convert 20 dollars to euros",
        "What time is it in Paris if it is noon here?",
        "How many days are in a year?",
        "How many days are in a month?",
    ],
)
def test_anything_else_is_left_to_the_model(message):
    assert not recognized(message)
