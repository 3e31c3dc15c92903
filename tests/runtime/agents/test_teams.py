import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.agents.teams.planner import Planner
from coterie.runtime.agents.teams.requests import requests_in
from coterie.runtime.models.seam import Finished
from coterie.storage.errors import CoterieError
from coterie.storage.messages import MemberWork, Text, ToolCall, Usage
from tests.support.turns import add_agent, take


@pytest.fixture
def cast(script, home):
    """Gives each agent, known by its instructions, a reply or a function of its message."""
    for name in ("poet", "cook", "critic"):
        add_agent(home, name, f"The {name}.", f"You are {name}.")

    def cast(**parts):
        model = script("")

        async def stream(request):
            model.requests.append(request)
            part = parts[
                next((n for n in parts if f"You are {n}" in request.messages[0].text), "lead")
            ]
            said = await part(request) if callable(part) else part
            yield said if isinstance(said, ToolCall) else Text(said)
            yield Finished("stop", Usage())

        model.stream = stream
        return model

    return cast


def works(taken):
    return {p.agent: p.status for p in taken.reply.parts if isinstance(p, MemberWork)}


async def broken(_):
    raise CoterieError("Out of ink.")


async def test_members_work_at_once_and_one_failure_sinks_nobody(app, cast, home):
    add_agent(home, "crew", kind="supervisor", members="[poet, cook, critic]", delegate="all")
    both = asyncio.Barrier(2)

    async def meet(request):
        await asyncio.wait_for(both.wait(), 10)
        return "Lentil soup." if "cook" in request.messages[0].text else "Looks bland."

    model = cast(poet=broken, cook=meet, critic=meet, lead="Lentil soup, though it looks bland.")
    taken = await take(app, "Plan the dinner", agent="crew")
    assert works(taken) == {"poet": "failed", "cook": "complete", "critic": "complete"}
    assert taken.text == "Lentil soup, though it looks bland.\n\npoet could not answer: Out of ink."
    assert "cook: Lentil soup." in model.requests[-1].messages[-1].text


async def test_a_lead_chooses_members_and_they_share_the_chat(app, cast, home):
    add_agent(home, "crew", kind="supervisor", members="[poet, cook]", delegate="lead")

    async def lead(request):
        asking = request.tool_choice == "required"
        return ToolCall("ask_team", {"cook": "Suggest a dish"}) if asking else "Try dal tonight."

    model = cast(cook="Try dal.", lead=lead)
    chat = (await take(app, "I am a vegetarian", agent="cook")).reply.chat_id
    taken = await take(app, "Sort out the dinner", agent="crew", chat=chat)
    assert (works(taken), taken.text) == ({"cook": "complete"}, "Try dal tonight.")
    asked = next(r for r in model.requests if r.messages[-1].text.endswith("Suggest a dish"))
    assert "vegetarian" in str(asked.messages)


async def test_a_lead_cannot_change_a_value_that_a_tool_gave(app, cast, home):
    add_agent(home, "crew", body="Be brief.", kind="supervisor", members="[organiser]")
    cast(lead="Your timer is set for 15 minutes.")
    text = (await take(app, "Set a timer for 10 minutes", agent="crew")).text
    assert "10 minutes" in text
    assert "15" not in text


async def test_a_chain_pipes_in_order_and_nests(app, cast, home):
    add_agent(home, "pipe", kind="chain", members="[poet, critic]")
    add_agent(home, "outer", kind="chain", members="[pipe, cook]")

    def adding(word):
        return lambda request: asyncio.sleep(0, f"{request.messages[-1].text} {word}")

    cast(poet=adding("one"), critic=adding("two"), cook=adding("three"))
    assert (await take(app, "Go", agent="outer")).text == "Go one two three"
    cast(poet=broken)
    assert "step 1. poet could not answer" in (await take(app, "Go", agent="pipe")).error


async def test_stop_reaches_every_member(app, cast, home):
    add_agent(home, "crew", kind="supervisor", members="[poet, cook]", delegate="all")
    cast(poet=lambda _: asyncio.sleep(600), cook=lambda _: asyncio.sleep(600))
    turn = app.orchestrator.turn(None, "Plan the dinner", agent="crew")
    async for event in turn:
        if isinstance(event, MemberWork) and event.agent == "cook":
            turn.cancel()
    assert [part.status for part in turn.reply.parts] == ["stopped", "stopped"]


def test_a_team_cannot_contain_itself_or_a_stranger(app, home):
    add_agent(home, "a", kind="chain", members="[b]")
    add_agent(home, "b", kind="supervisor", members="[a]")
    add_agent(home, "c", kind="chain", members="[writter]")
    problems = " ".join(app.agents.roster().problems)
    assert "cannot contain itself" in problems
    assert "did you mean 'writer'" in problems


async def test_on_the_real_model_a_team_is_routed_to_and_shares_the_work(app, home):
    about = "Runs the morning briefing."
    add_agent(home, "briefing", about, kind="supervisor", members="[computer, organiser]")
    question = "@briefing How much disk space is free? Also add tea to my shopping list."
    taken = await take(app, question)
    assert works(taken) == {"computer": "complete", "organiser": "complete"}
    assert "Added tea" in taken.text
    assert (await app.team().router.route("Run my morning briefing")).agent == "briefing"


async def test_a_member_with_two_requests_still_waits_for_what_they_build_on(
    app, cast, home, monkeypatch
):
    async def route(_, request, history):
        return {"cook" if "dish" in request else "poet"}

    monkeypatch.setattr(Planner, "_members_for", route)
    add_agent(home, "crew", body="", kind="supervisor", members="[poet, cook]")
    model = cast(cook="Try dal.", poet="O dal!", lead="Try dal. O dal!")
    await take(app, "Suggest a dish. Write a poem about it. Write a title too.", agent="crew")
    asked = next(r for r in model.requests if "You are poet" in r.messages[0].text)
    assert "Try dal." in str(asked.messages)


PIECES = ["x", "Write x", "what is x", " and ", ", then ", ". ", "? ", "\n", "- ", ": ", '"', " "]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_requests_quote_the_message_and_lose_none_of_it(message):
    requests = requests_in(message)
    assert 1 <= len(requests) <= 12
    assert all(request in message for request in requests)
    assert "".join(requests).count("x") == message.count("x")


@pytest.mark.parametrize("more", [0, 1], ids=["at the limit", "past it"])
def test_a_team_has_twelve_members_and_three_levels(app, home, more):
    names = [f"m{n}" for n in range(12 + more)]
    for name in names:
        add_agent(home, name)
    add_agent(home, "wide", kind="supervisor", members=f"[{', '.join(names)}]")
    for level in range(3 + more):
        add_agent(home, f"t{level}", kind="chain", members=f"[t{level - 1}]" if level else "[m0]")
    problems = " ".join(app.agents.roster().problems)
    assert ("at most 12" in problems, "at most 3 deep" in problems) == (more, more)
