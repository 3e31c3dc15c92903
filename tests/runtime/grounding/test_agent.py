import pytest

from coterie.runtime.grounding.agent import NOT_LOOKED_UP
from coterie.storage.messages import Text, ToolCall
from tests.support.turns import add_agent, take, write

SHOP = '''
from coterie.tools.native import read_only

@read_only
def find_bikes(town: str) -> list:
    """Find the bikes for sale in a town, with their prices."""
    if town == "Down":
        raise ConnectionError("The shop is offline.")
    rows = [("Swift", 410, True), ("Tern", 255, False), ("Heron", 980, True)]
    return [{"name": n, "price": p, "electric": e} for n, p, e in rows] * (town != "Nowhere")
'''


def find(town="York"):
    return [ToolCall("find_bikes", {"town": town})]


@pytest.fixture
async def ask(app, home):
    write(home / "tools/shop.py", SHOP)
    add_agent(home, "shop", "Sells bikes.", kind="grounded", tools="[find_bikes]")
    await app.toolbox.discover()
    return lambda text, **options: take(app, text, agent="shop", **options)


async def test_the_presenter_sees_only_the_question_and_the_data(ask, script):
    script("Nice to meet you.")
    chat = (await ask("Hello, I am called Zanzibar")).reply.chat_id
    model = script(find(), "A draft that nobody sees.", "Swift costs 410.")
    taken = await ask("Which bikes are there?", chat=chat)
    assert taken.text == "Swift costs 410."
    presenter = model.requests[-1]
    assert not presenter.tools
    assert not any(m.tool_calls or "Zanzibar" in m.text for m in presenter.messages)
    assert "York" in presenter.messages[-1].text
    [text] = [part for part in taken.reply.parts if isinstance(part, Text)]
    assert [(c.record, c.field) for c in text.citations] == [(0, "name"), (0, "price")]


async def test_a_wrong_sentence_is_never_shown_and_the_data_takes_its_place(ask, script):
    script(find(), "", ["Tern costs 4", "10. It is not electric."])
    taken = await ask("How much is the Tern bike?")
    assert taken.text == "Name: Tern; price: 255. It is not electric."
    assert not any("410" in text.text for text in taken.of(Text))


@pytest.mark.parametrize(
    ("question", "said", "told"),
    [
        ("What do the bikes cost in total?", "The total is 1,645.", "The total is 1,645."),
        ("What do the bikes cost in total?", "The total is 1,700.", "1645"),
        ("How many bikes are electric?", "There are 2.", "There are 2."),
        ("Is the Tern bike electric?", "Yes.", "electric: no"),
    ],
)
async def test_figures_come_from_code(ask, script, question, said, told):
    script(find(), "", said)
    text = (await ask(question)).text
    assert told in text
    assert "1,700" not in text


async def test_a_question_about_the_last_records_is_put_to_the_same_call(app, ask, script):
    script(find(), "", "Swift costs 410.")
    chat = (await ask("Which bikes are for sale in York?")).reply.chat_id
    model = script("Tern is the cheapest, at 255.")
    taken = await take(app, "Which is the cheapest?", chat=chat)
    assert (taken.reply.agent, taken.text) == ("shop", "Tern is the cheapest, at 255.")
    assert [call.arguments for call in taken.of(ToolCall)] == [{"town": "York"}]
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("text", "agent"),
    [
        ("Order the Tern", "shop"),
        ("Write a poem about the Tern", "writer"),
        ("Who was Plato?", "general"),
    ],
)
async def test_naming_a_record_keeps_its_agent_unless_another_is_meant(
    app, ask, script, text, agent
):
    script(find(), "", "Swift costs 410.")
    chat = (await ask("Which bikes are for sale in York?")).reply.chat_id
    script("Very well.", "Very well.")
    assert (await take(app, text, chat=chat)).reply.agent == agent


@pytest.mark.parametrize(("bike", "kept"), [("Tern", True), ("Swift", False)])
async def test_non_reverses_a_yes_or_no_field(ask, script, bike, kept):
    script(find(), "", said := f"{bike} is a non-electric bike.")
    assert ((await ask("Which bikes are there?")).text == said) == kept


async def test_a_failed_listing_is_replaced_for_each_record_that_it_names(ask, script):
    script(find(), "", "Swift costs 410, Tern costs 255, and Heron costs 990.")
    text = (await ask("List the bikes")).text
    assert all(price in text for price in ("410", "255", "980")), text


async def test_a_text_that_was_asked_for_is_shown_as_it_is(app, home, script):
    note = "from coterie.tools.native import read_only\n@read_only\ndef read_note() -> str:\n"
    write(home / "tools/note.py", f'{note}    "Read the note."\n    return "Gate code 4471."')
    await app.toolbox.discover()
    script([ToolCall("read_note", {})], "")
    assert (await take(app, "Read the note", agent="tools")).text == "Gate code 4471."


async def test_a_short_receipt_is_shown_as_it_is(app, home, script):
    write(
        home / "tools/bell.py", 'def ring() -> str:\n    "Ring the bell."\n    return "Rang twice."'
    )
    await app.toolbox.discover()
    script([ToolCall("ring", {})], "", "The bell was rung.")
    assert (await take(app, "Ring the bell", agent="tools", answer="once")).text == "Rang twice."


@pytest.mark.parametrize(("town", "said"), [("Down", "shop is offline"), ("Nowhere", "nothing")])
async def test_a_failed_or_empty_tool_is_reported_by_code(ask, script, town, said):
    script(find(town), "I found a great bike for you!")
    text = (await ask("Find me a bike")).text
    assert said in text
    assert "great" not in text


async def test_a_turn_that_needs_no_tool_takes_one_pass(ask, script):
    model = script("You're welcome!")
    assert ((await ask("Thanks a lot")).text, len(model.requests)) == ("You're welcome!", 1)


async def test_a_gatherer_that_skips_its_tools_is_made_to_call_or_says_nothing(ask, script):
    model = script("Yes, it is cheap.", find(), "", "Swift costs 410.")
    assert (await ask("What is the price of the Swift bike?")).text == "Swift costs 410."
    assert model.requests[1].tool_choice == "required"
    script("I've ordered the bike for you.")
    assert (await ask("Order a bike for me")).text == NOT_LOOKED_UP


async def test_on_the_real_model_every_price_is_one_of_the_data(ask, home):
    fields = {"kind": "grounded", "tools": "[find_bikes]", "tool_choice": "required"}
    add_agent(home, "shop", "Sells bikes.", **fields)
    taken = await ask("What is the price of the Tern bike in York?")
    assert taken.calls[0][0] == "find_bikes"
    numbers = {word.strip(".,;") for word in taken.text.split() if word[0].isdigit()}
    numbers = {number.removesuffix(".00") for number in numbers}
    assert "255" in numbers
    assert numbers <= {"255", "410", "980", "3"}


@pytest.mark.parametrize(
    ("text", "is_forecast"),
    [
        ("What's the weather like today?", True),
        ("Is it going to rain in New York tomorrow?", True),
        ("how's the weather in Oslo", True),
        ("What is the weather like in Rome in May?", False),
        ("Why does it rain?", False),
    ],
)
async def test_with_the_weather_tool_off_no_forecast_is_made_up(app, script, text, is_forecast):
    script("Sunny.")
    assert ("my tools are off" in (await take(app, text)).text) == is_forecast


async def test_a_denial_is_not_shown_before_the_passage_that_refutes_it(app, home, script):
    note = "from coterie.tools.native import read_only\n@read_only\ndef read_note() -> str:\n"
    write(
        home / "tools/note.py", f'{note}    "Read the note."\n    return "The gate code is 4471."'
    )
    add_agent(home, "notes", "Reads the note.", kind="grounded", tools="[read_note]")
    await app.toolbox.discover()
    script([ToolCall("read_note", {})], "", "The text does not mention a secret gate code.")
    text = (await take(app, "What is the gate code?", agent="notes")).text
    assert "4471" in text
    assert "not mention" not in text
