"""How values are read from text, and what code works out from them."""

from datetime import date, time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.runtime.grounding.check.tokens import scan, states
from coterie.runtime.grounding.evidence import Finding
from coterie.runtime.grounding.figures import with_figures
from coterie.storage.messages import Data, Record, ToolCall

TODAY = date(2031, 5, 5)


def same(said, known):
    [ours], [theirs] = scan(said), scan(known)
    return states(ours, theirs, TODAY)


def figures(question, *rows):
    return with_figures(
        Finding(ToolCall("x", {}), Data(tuple(map(Record, rows)))), question
    ).summary


@given(st.text("019 ,.:/-$%'eakmpnt年", max_size=30) | st.text(max_size=30))
def test_tokens_come_in_order_and_leave_out_no_letter_or_digit(text):
    reached = 0
    for token in scan(text):
        assert reached <= token.start < token.end
        assert not any(map(str.isalnum, text[reached : token.start]))
        reached = token.end
    assert not any(map(str.isalnum, text[reached:]))


@given(st.decimals(0, 10**9, places=2))
def test_a_number_is_the_same_with_separators(amount):
    assert same(f"{amount:,}", f"{amount}")
    assert not same(f"{amount + Decimal('0.01'):,}", f"{amount}")


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)), st.integers(0, 23), st.integers(0, 59))
def test_a_date_or_a_time_is_the_same_in_words(day, hour, minute):
    assert same(f"{day:%A, %B} {day.day}, {day.year}", day.isoformat())
    assert same(f"{day.day} {day:%B %Y}", day.isoformat())
    spoken = f"{hour % 12 or 12}:{minute:02} {'am' if hour < 12 else 'pm'}"
    assert same(spoken, f"{time(hour, minute):%H:%M}")
    assert not same(spoken, f"{time((hour + 12) % 24, minute):%H:%M}")


@pytest.mark.parametrize(
    ("field", "unit_field", "one", "other"),
    [
        ("price", "currency", "EUR", "USD"),
        ("price", "currency", "ISK", "HUF"),
        ("weight", "weight_unit", "kg", "lb"),
    ],
)
def test_only_amounts_in_one_unit_are_added_up(field, unit_field, one, other):
    question, first = f"What is the total {field}?", {field: "10", unit_field: one}
    assert figures(question, first, first) == {f"total of all {field}": "20"}
    assert figures(question, first, {field: "500", unit_field: other}) == {}


def test_huge_numbers_have_an_average():
    found = figures("What is the average mass?", {"mass": "2e+30"}, {"mass": "4e+30"})
    assert found == {"average mass": "3" + "0" * 30}
