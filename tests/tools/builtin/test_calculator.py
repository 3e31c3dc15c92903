import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.messages import ToolCall
from coterie.tools.builtin.source import builtin_tools
from coterie.tools.builtin.stories import measure_in
from tests.support.turns import take


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("What is 18% of 2,350?", "18% of 2,350 = 423"),
        ("2*3*4", "2 * 3 * 4 = 24"),
        ("What's half of 423?", "half of 423 = 211.5"),
        ("What is a third of 1,200?", "a third of 1,200 = 400"),
        ("Convert 3pm Tokyo time to Mumbai time", "15:00 in Tokyo is 11:30 in Mumbai"),
        ("What is 09:00 in UTC in Tokyo?", "is 18:00 in Tokyo"),
        ("How many days until tomorrow?", "is 1 day after"),
        ("What is the average of 17, 42 and 88?", "mean(17, 42, 88) = 49"),
        ("Add up 1,200, 350, and 4.5", "= 1554.5"),
        ("median of 9, 1 and 4", "= 4"),
        ("Rent went from £800 to £920. What's the percentage increase?", "= 15"),
        ("What's the percent decrease from 1,000 to 750?", "= 25"),
        ("I'm 5 foot 9, what's that in cm?", "69 inches = 175.26 cm"),
        ("6'1\" in cm", "= 185.42 cm"),
        ("5 ft 3 in in cm", "= 160.02 cm"),
        ("5 ft 3 in cm", "= 160.02 cm"),
        ("Convert 11 stone 4 to kg", "158 lb"),
        ("7 lb 6 oz in grams", "118 oz"),
        ("It needs 350 g of flour, how many ounces is that?", "350 g ≈ 12.3459 ounces"),
        ("It starts at 7:40pm and lasts 2 hours 35 minutes. When does it end?", "= 22:15"),
    ],
)
async def test_a_whole_question_is_answered_with_no_model(app, script, asked, answer):
    model = script("Unused.")
    assert answer in (await take(app, asked, agent="calculator")).text
    assert model.requests == []


@pytest.mark.parametrize(
    "asked",
    [
        "What is the average of 4,8 and 15?",
        "The average of 4 and 8, doubled",
        "Rates went from 4% to 5%. What's the percentage increase?",
        "It went from 800 to 2k. What's the percentage increase?",
        "It went from 80 to 92 in 3 years. What's the percentage increase?",
        "It went from 80 to 92. What's the percentage increase a month?",
        "I have two bags of 5 kg, how many pounds is that?",
        "I run 5 km a day, how many miles is that a week?",
        "It weighs 3 lb 20, what's that in kg?",
        "It starts at 9am and takes 2 hours. When should I leave?",
        "It leaves at 9am and takes 12 hours. When does it land in Tokyo?",
    ],
)
def test_a_story_with_more_to_it_is_left_to_the_model(asked):
    assert not any(tool.recognize(asked) for tool in builtin_tools().specs() if tool.recognize)


@given(st.integers(1, 9), st.integers(0, 11), st.sampled_from(["{} foot {}", "{}'{}", "{}ft {}in"]))
def test_feet_and_inches_are_read_as_one_length(feet, inches, form):
    read = measure_in(f"{form.format(feet, inches)} to cm")
    assert read == {"value": 12 * feet + inches, "from_unit": "inches", "to_unit": "cm"}


async def test_a_small_models_sum_is_shown_as_it_was_set_up(app, script):
    call = ToolCall("calculate", {"expression": "237 * 1.15"})
    script([call], "Each of you pays 272.55 dollars.", trained_on_tools=False)
    reply = await take(app, "Four of us share 237 plus 15%. How much each?", agent="calculator")
    assert reply.text == "237 * 1.15 = 272.55"


async def test_a_small_model_gets_two_rounds(app, script):
    calls = ([ToolCall("calculate", {"expression": f"{n} eggs"})] for n in range(6))
    model = script(*calls, trained_on_tools=False)
    reply = await take(app, "I have 12 eggs and use 5. How many are left?", agent="calculator")
    assert "couldn't do that" in reply.text
    assert len(model.requests) == 2
