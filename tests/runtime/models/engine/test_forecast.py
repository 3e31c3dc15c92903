import asyncio
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.models.engine.forecast import Forecaster
from coterie.runtime.models.engine.pace import Pace
from tests.support.engine import request

TEXT = (
    "The old ferry leaves the harbour at nine in the morning and takes the children of the three "
    "small islands to the school that stands on the hill above the town of Merrow by the sea."
)
COPY = request("Repeat: Good morning.", "Good morning.", f"Repeat: {TEXT}", max_tokens=36)


@pytest.fixture(autouse=True)
def steady_pace(monkeypatch):
    monkeypatch.setattr(Pace, "note", lambda *_: None)


@given(
    st.lists(st.integers(0, 1) | st.sampled_from([0xD800, 262_143]), min_size=1, max_size=12),
    st.lists(st.integers(0, 2), max_size=20),
    st.randoms(),
)
def test_the_logits_given_are_always_those_of_the_real_tokens(motif, noise, draw):
    whole = motif * 8 + noise + motif * 8

    async def evaluate(tokens, forecast):
        assert len(tokens + forecast) <= len(whole)
        return [tokens + forecast[:n] for n in range(draw.randint(0, len(forecast)) + 1)]

    async def follow():
        forecaster, length = Forecaster(evaluate, range(2, len(whole))), 1
        while length <= len(whole):
            assert await forecaster.logits_after(whole[:length]) == whole[:length]
            length += draw.choice([1, 1, 1, 3])  # A grammar forces several at once.

    asyncio.run(follow())


async def test_copied_text_takes_fewer_steps_and_reads_the_same(open_rig):
    async with open_rig(prompt_cache_gb=0) as rig:
        rig.model.pace.group_cost = 4  # Only a match of 32 tokens is then followed.
        plain, plain_steps = await rig.ask(COPY), len(rig.steps)
    async with open_rig(prompt_cache_gb=0) as rig:
        forecast = await rig.ask(COPY)
    assert TEXT[:100] in plain.text
    assert forecast.text == plain.text
    assert len(rig.steps) < plain_steps * 0.6


async def test_a_model_with_a_sliding_window_gets_no_forecasts(rig):
    rig.model.native.window = 2048
    await rig.ask(COPY)
    assert max(chunk.outputs for [chunk] in rig.steps) == 1


async def test_a_wrong_forecast_leaves_nothing_in_the_sequence(rig):
    counting = request("Go on counting: item 1 is here, item 2 is here, item 3 is", max_tokens=40)
    counting = replace(counting, opening="item 4 is here, item 5 is here,")
    reply = await rig.ask(counting)
    chunks = [chunk for [chunk] in rig.steps]
    assert any(
        after.position < before.position + len(before.tokens)
        for before, after in pairwise(chunks)
        if before.outputs > 1
    )
    [slot] = [slot for slot in rig.model.slots._slots if slot.tokens]
    written = slot.tokens[reply.usage.prompt_tokens :][: reply.usage.output_tokens - 1]
    assert reply.text.encode().startswith(rig.model.vocabulary.spelling(written))
    assert rig.model.native.length_of(slot.id) == len(slot.tokens)


@pytest.mark.parametrize("limit", [9, 10, 11])
async def test_a_forecast_stops_at_the_length_limit(rig, limit):
    reply = await rig.ask(replace(COPY, sampling=replace(COPY.sampling, max_tokens=limit)))
    [last] = rig.steps[-1]
    assert reply.usage.output_tokens == limit
    assert last.position + len(last.tokens) < reply.usage.prompt_tokens + limit
