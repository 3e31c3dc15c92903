from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.organiser.clock import Clock
from coterie.tools.builtin.organiser.requests import understand
from coterie.tools.builtin.organiser.when import length_of, schedule_of, seconds_of
from coterie.tools.seam import ToolError


class Wednesday(Clock):
    zone = ZoneInfo("Europe/London")

    def now(self):
        return datetime(2031, 3, 26, 14, 10, tzinfo=self.zone).timestamp()


def due(words):
    clock = Wednesday()
    return f"{clock.wall(schedule_of(words, clock).due(clock.zone)):%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("in 20 minutes", "2031-03-26 14:30"),
        ("in an hour and a half", "2031-03-26 15:40"),
        ("in half an hour", "2031-03-26 14:40"),
        ("in twenty five minutes", "2031-03-26 14:35"),
        ("at 5", "2031-03-26 17:00"),
        ("at 9", "2031-03-26 21:00"),
        ("at 9am", "2031-03-27 09:00"),
        ("tomorrow at 9", "2031-03-27 09:00"),
        ("tomorrow at 3", "2031-03-27 15:00"),
        ("tomorrow evening at 7:15", "2031-03-27 19:15"),
        ("tonight", "2031-03-26 20:00"),
        ("at quarter to six", "2031-03-26 17:45"),
        ("at midnight", "2031-03-27 00:00"),
        ("on Wednesday at noon", "2031-04-02 12:00"),
        ("on January 5th", "2032-01-05 09:00"),
        ("on the 3rd of April at 16:30", "2031-04-03 16:30"),
        ("2031-06-01T08:00", "2031-06-01 08:00"),
        ("in 2 weeks", "2031-04-09 14:10"),
        ("every Monday and Friday at 8am", "2031-03-28 08:00"),
        ("every month on the 1st", "2031-04-01 09:00"),
        ("on Wednesday at 10", "2031-04-02 10:00"),
        ("every 2 hours", "2031-03-26 16:10"),
    ],
)
def test_when(words, expected):
    assert due(words) == expected


@pytest.mark.parametrize("words", ["soonish", "today at 9am", "at 25:00", "on 3/4", "in 0 minutes"])
def test_an_unclear_or_past_time_is_refused(words):
    with pytest.raises(ToolError):
        due(words)


def test_a_daily_time_holds_through_a_change_of_the_clocks():
    clock = Wednesday()
    schedule = schedule_of("every day at 8am", clock)
    for _ in range(7):
        schedule = schedule.after(schedule.due(clock.zone), clock.zone)
    assert str(clock.wall(schedule.due(clock.zone))) == "2031-04-03 08:00:00"


@pytest.mark.parametrize(
    ("message", "tool", "arguments"),
    [
        ("Remind me to call Mum tomorrow at 6pm.", "set_reminder", ["call Mum", "tomorrow at 6pm"]),
        ("Can you remind me at 5 to book for 8pm?", "set_reminder", ["book for 8pm", "at 5"]),
        (
            "In ten minutes, remind me about the oven",
            "set_reminder",
            ["the oven", "In ten minutes"],
        ),
        ("remind me on Friday to pay rent at 9", "set_reminder", ["pay rent", "on Friday at 9"]),
        ("Give me a nudge about the keys at 5pm", "set_reminder", ["the keys", "at 5pm"]),
        ("Set an alarm for 7am", "set_reminder", ["", "7am"]),
        ("Set a 10-minute timer for the pasta", "set_timer", ["10-minute", "pasta"]),
        ("timer 90 seconds please", "set_timer", ["90 seconds"]),
        (
            "Add milk, eggs and rice to my shopping list",
            "add_to_list",
            [["milk", "eggs", "rice"], "shopping"],
        ),
        ("I need stamps, put it on my errands", "add_to_list", [["stamps"], "errands"]),
        ("Make a note: remind me to smile", "save_note", ["remind me to smile"]),
        ("Please remember that I live in Porto.", "remember", ["I live in Porto"]),
        ("What's on my packing list?", "show_entries", ["list", "packing"]),
        ("What reminders do I have?", "show_entries", ["reminder", ""]),
        ("What do you remember about me?", "show_entries", ["memory", ""]),
        ("Cross milk off the shopping list", "tick_off", ["milk", "shopping"]),
        ("Cancel the dentist reminder", "delete_entry", ["reminder", "dentist"]),
        ("Forget that I live in Porto", "delete_entry", ["memory", "I live in Porto"]),
    ],
)
def test_usual_requests_need_no_model(message, tool, arguments):
    assert [(name, [*given.values()]) for name, given in understand(message)] == [(tool, arguments)]


@pytest.mark.parametrize(
    "message", ["Remind me what we said", "Do you remember my name?", "Don't add milk to the list"]
)
def test_other_messages_add_nothing(message):
    assert understand(message) == ()


@given(st.integers(0, 99), st.integers(1, 59))
def test_lengths_add_up(hours, minutes):
    lead = f"{hours} hours and " * bool(hours)
    assert seconds_of(length_of(f"{lead}{minutes} min")) == 3600 * hours + 60 * minutes


PIECES = """every other in at on the 0 3 12 31st 99 99999 7:30 pm May Monday next week days half an
hour night tomorrow"""


@given(st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=5).map(" ".join))
def test_any_words_give_a_future_time_or_a_refusal(words):
    clock = Wednesday()
    try:
        schedule = schedule_of(words, clock)
    except ToolError:
        return
    assert schedule.due(clock.zone) > clock.now()
