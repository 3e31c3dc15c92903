import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie.tools.builtin import dates
from coterie.tools.builtin.dates import (
    convert_time,
    current_time,
    days_between,
    find_date,
)
from coterie.tools.seam import ToolError

NOW = datetime(2027, 3, 20, 16, 45, 10, tzinfo=UTC)  # US clocks have changed; Europe's have not.
DATES = st.dates(date(1000, 1, 1), date(9000, 1, 1))


@pytest.fixture(autouse=True, scope="module")
def fixed_clock():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dates, "clock", lambda zone=UTC: NOW.astimezone(zone).replace(tzinfo=None))
        yield


@pytest.mark.parametrize(
    ("place", "clock"),
    [
        ("new york", "12:45"),
        ("EST", "12:45"),
        ("America/Los_Angeles", "09:45"),
        ("Sao Paulo", "13:45"),
        ("Paris, France", "17:45"),
        ("Paris, Texas", "11:45"),
        ("Austin, TX", "11:45"),
        ("Atlanta, Georgia", "12:45"),
        ("Tbilisi, Georgia", "20:45"),
        ("New Orleans, LA", "11:45"),
        ("Portland, ME", "12:45"),
        ("Germany", "17:45"),
        ("Asia/Mumbai", "22:15"),
        ("UTC+5:45", "22:30"),
        ("Москва", "19:45"),
    ],
)
def test_places_are_found_by_their_everyday_names(place, clock):
    assert current_time(place) == f"It is {clock} on Saturday, 20 March 2027 in {place}"


def test_every_listed_place_has_a_real_zone():
    listed = tomllib.loads(files("coterie.assets").joinpath("places.toml").read_text("utf-8"))
    for zone, places in listed.items():
        for place in places.split(",") if "/" in zone else ():
            assert current_time(place)[:11] == current_time(zone)[:11]


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        (convert_time, "3pm|London|New York", "15:00 in London is 11:00 in New York"),
        (convert_time, "23:00|LA|Tokyo", "23:00 in LA is 15:00 in Tokyo, the next day"),
        (convert_time, "1 July 2027 noon|London|NYC", "is 07:00 on Thursday, 1 July 2027 in NYC"),
        (convert_time, "2027-11-07 1:30|NYC|UTC", "the clocks go back then"),
        (current_time, "Mumbai, MH", "(taken as Asia/Kolkata)"),
        (days_between, "2024-01-01|2025-01-01", "366 days (1 year)"),
        (days_between, "today|Christmas", "280 days"),
        (days_between, "Dec 25|Dec 25", "280 days after Saturday, 20 March 2027"),
        (days_between, "today|1 March", "1 March 2028"),
        (days_between, "25 December|today", "25 December 2026"),
        (days_between, "2027-05-01|2027-04-30", "1 day before"),
        (days_between, "9:15|5.40pm", "8 hours, 25 minutes"),
        (days_between, "22:00|6am", "8 hours"),
        (find_date, "45 days from today", "20 March 2027 + 45 days = Tuesday, 4 May 2027"),
        (find_date, "a month after 2028-01-31", "= Tuesday, 29 February 2028"),
        (find_date, "three weeks ago", "= Saturday, 27 February 2027"),
        (find_date, "today - 1 year 2 months", "= Tuesday, 20 January 2026"),
        (find_date, "in 10 business days", "= Friday, 2 April 2027"),
        (find_date, "90 minutes from now", "= 18:15 on Saturday"),
        (find_date, "14:50 + 3 hours and 20 minutes", "= 18:10"),
        (find_date, "2 weeks before Easter", "= Sunday, 14 March 2027"),
        (find_date, "subtract 1 day from 2028-03-01", "29 February 2028"),
        (find_date, "add 6 months to 14-Mar-2027", "14 September 2027"),
        (find_date, "the day before yesterday", "18 March"),
        (find_date, "July 4th, 2030", "Thursday"),
        (find_date, "25.12.2027", "Saturday, 25 December 2027"),
        (find_date, "12/25/2027", "Saturday, 25 December 2027"),
        (find_date, "2027年3月1日", "Monday"),
        (find_date, "next Saturday", "27 March"),
        (find_date, "last friday", "19 March"),
        (find_date, "the day after tomorrow", "Monday, 22 March"),
        (find_date, "Easter 2028", "16 April 2028"),
    ],
)
def test_dates_and_times_are_read_as_people_write_them(tool, arguments, expected):
    assert expected in tool(*arguments.split("|"))


@pytest.mark.parametrize(
    ("tool", "arguments", "reason"),
    [
        (find_date, "01/02/2027", "could be 1 February or 2 January"),
        (find_date, "1/2", "could be 1 February or 2 January"),
        (find_date, "13/02/27", "ambiguous"),
        (find_date, "1 May 27", "all four digits"),
        (find_date, "2027-02-30", "not a date or time that exists"),
        (find_date, "2027-13-01", "not a date or time that exists"),
        (find_date, "March 2027", "not a whole date"),
        (find_date, "in 1.5 months", "no fixed length"),
        (find_date, "today+99999 years", "outside the years"),
        (current_time, "USA", "several time zones"),
        (current_time, "Birmingham, AL", "several time zones"),
        (current_time, "Tokio", "Did you mean Tokyo"),
        (current_time, "../../zone", "not known"),
        (convert_time, "today|London|Paris", "no time of day"),
        (convert_time, "2027-03-14 2:30|NYC|UTC", "clocks go forward"),
    ],
)
def test_what_is_unclear_is_refused_with_the_fix(tool, arguments, reason):
    with pytest.raises(ToolError, match=reason):
        tool(*arguments.split("|"))


@given(DATES, st.integers(2, 50_000), st.sampled_from(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"]))
def test_counting_and_shifting_agree_with_the_calendar(start, days, style):
    end = start + timedelta(days)
    assert f"{days} days" in days_between(start.strftime(style), end.strftime(style))
    assert find_date(f"{start:{style}} + {days} days").endswith(f"{end:%A}, {end.day} {end:%B %Y}")


PIECES = [
    "today",
    "next",
    "friday",
    "29",
    "feb",
    "2027",
    "0001",
    "9999",
    "12",
    "31",
    ":",
    "/",
    "-",
    "pm",
    "easter",
    "3",
    "days",
    "ago",
    "noon",
]
SCRAPS = st.lists(st.sampled_from([*PIECES, " ", " "]), max_size=7).map("".join) | st.text(
    max_size=8
)


@settings(max_examples=300)
@given(SCRAPS, SCRAPS)
def test_any_input_gives_an_answer_or_a_tool_error(one, other):
    for attempt in (
        lambda: days_between(one, "29 Feb"),
        lambda: days_between(one, other),
        lambda: find_date(f"{one} + {other}"),
        lambda: convert_time(one, "Tokyo", "LA"),
        lambda: current_time(one),
    ):
        with suppress(ToolError):
            assert attempt()


def test_a_zone_inside_the_time_must_agree_with_the_city():
    assert "is 04:00 in Tokyo" in convert_time("3pm EST", "New York", "Tokyo")
    assert "is 23:00 on" in convert_time("3pm 14 Oct", "London", "Tokyo")
    with pytest.raises(ToolError, match="EST is not the time in London"):
        convert_time("3pm EST", "London", "Tokyo")


def test_a_missing_year_cannot_lead_past_the_calendar():
    with pytest.raises(ToolError, match="outside the years"):
        days_between("31 December 9999", "1 January")
