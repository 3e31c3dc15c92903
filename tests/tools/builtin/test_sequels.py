import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.tools.builtin import sequels
from tests.support.turns import take


@pytest.mark.parametrize(
    ("first", "then", "answer"),
    [
        ("What's 940 times 12?", "And a third of that?", "a third of 11280 = 3760"),
        ("What is 7 - 19?", "that squared", "(-12) squared = 144"),
        ("12 * 8", "Split that between four people", "96 / 4 = 24"),
        ("12 * 8", "minus 6", "96 - 6 = 90"),
        ("12 * 8", "Now add 25%", "96 + 25% = 120"),
        ("12 * 8", "What's 50% of that?", "50% of 96 = 48"),
        ("2 km in m", "and 3.5?", "3.5 km = 3500 m"),
        ("2 km in m", "and in cm?", "2 km = 200000 cm"),
        ("What time is it in Oslo?", "What about Lima?", "in Lima"),
    ],
)
async def test_the_calculator_goes_on_without_a_model(app, script, first, then, answer):
    model = script("Unused.")
    chat = (await take(app, first, agent="calculator")).reply.chat_id
    assert (await take(app, then, chat=chat, agent="calculator")).text.endswith(answer)
    assert model.requests == []


@pytest.mark.parametrize(
    ("said", "answer"),
    [
        ("It is 1,400 pounds.\n\nSource: lease.txt, lines 1-5", "= 700"),
        ("It is 1,400 pounds, or 5 weeks of rent.", "Unsure."),
        ("It is 2 million pounds.", "Unsure."),
    ],
)
async def test_that_is_the_one_figure_that_another_agent_just_gave(app, script, said, answer):
    script(said)
    chat = (await take(app, "12 * 8", agent="calculator")).reply.chat_id
    await take(app, "How big is a deposit?", chat=chat, agent="general")
    script("Unsure.")
    assert (await take(app, "Half of that", chat=chat, agent="calculator")).text.endswith(answer)


def test_a_rounded_result_is_not_built_on():
    assert sequels.next_step("times 3", {}, "sqrt(2) ≈ 1.41421356237") is None


@pytest.mark.parametrize(
    "text",
    ["And thanks", "and remind me later", "And what else?", "Remove it", "Delete the list", "And?"],
)
def test_a_sentence_is_not_put_on_the_list(text):
    assert sequels.next_on_list(text, {"list": "shopping"}, "") is None


_WORDS = ["and", "also", "that", "add", "remove", "in", "by", "split", "3", "ten", "%", ",", "?"]


@given(st.lists(st.sampled_from(_WORDS) | st.text(max_size=4), max_size=8).map(" ".join))
def test_any_message_is_left_alone_or_spelled_out_with_what_came_before(text):
    for complete, arguments, kept in (
        (sequels.next_step, {}, "777"),
        (sequels.next_on_list, {"list": "camping"}, "camping"),
        (sequels.next_conversion, {"value": 2, "from_unit": "km", "to_unit": "m"}, "km"),
    ):
        assert kept in (complete(text, arguments, "7 * 111 = 777") or kept)
