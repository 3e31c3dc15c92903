"""Tools for dates and times."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta
from dateutil.tz import datetime_ambiguous, datetime_exists

from coterie.tools.builtin.given import (
    clock_in,
    counted_from_today,
    days_away_in,
    time_there_in,
    tried_on,
)
from coterie.tools.builtin.lengths import counted
from coterie.tools.builtin.moments import Moment, in_year, read_moment, read_phrase
from coterie.tools.builtin.places import find_zone
from coterie.tools.builtin.sequels import next_city
from coterie.tools.builtin.stories import ending_in
from coterie.tools.native import marked, narrowed_by, read_only
from coterie.tools.seam import ToolError


def clock(zone: tzinfo | None = None) -> datetime:
    """What clocks show now in the zone, or on this machine."""
    return datetime.now(zone).replace(tzinfo=None)


@read_only
@marked(complete=next_city)
@tried_on(clock_in)
def current_time(city: str = "") -> str:
    """Get the current time and date."""
    zone, where = find_zone(city)
    return f"It is {read_moment('now', clock(zone))}{where}"


@read_only
@tried_on(time_there_in)
def convert_time(time: str, from_city: str, to_city: str) -> str:
    """Convert a time to another time zone."""
    (source, there), (target, here) = find_zone(from_city), find_zone(to_city)
    there, here = there or " local time", here or " local time"
    # A small model copies "3pm London time" whole.
    time = re.sub(rf"(?i) (?:in )?{re.escape(from_city)}(?: time)?$", "", time)
    start = read_moment(time, clock(source))
    if not start.has_time:
        raise ToolError(f"{time!r} has no time of day. Write it like 15:30 or 2027-03-14 3pm.")
    zoned = start.when.replace(tzinfo=source)
    if word := _other_zone_in(time, zoned):
        raise ToolError(f"{word} is not the time{there}. Give the zone as from_city alone.")
    if not datetime_exists(zoned):
        raise ToolError(f"There is no {start}{there}: the clocks go forward then.")
    end = replace(start, when=zoned.astimezone(target).replace(tzinfo=None))
    days = 0 if start.has_date else (end.when.date() - start.when.date()).days
    note = {0: "", 1: ", the next day", -1: ", the day before"}.get(days, f", {days:+} days")
    if datetime_ambiguous(zoned):
        note += " (the first of two: the clocks go back then)"
    return f"{start}{there} is {end}{here}{note}"


@read_only
@narrowed_by(counted_from_today)
@tried_on(days_away_in)
def days_between(start: str, end: str) -> str:
    """Count the days or hours between two dates or times, such as today and May 1."""
    now = clock()
    first, last = read_moment(start, now), read_moment(end, now)
    timed = first.has_time and last.has_time
    if not timed:
        first, last = (
            replace(m, when=datetime.combine(m.when, time()), has_time=False) for m in (first, last)
        )
    if first == last and not timed and first.when.date() != now.date():
        first = read_moment("today", now)  # Small models ask for "days until" in this way.
    first, last = _in_order(first, last)
    early, late = sorted([first.when, last.when])
    if timed:
        span = late - early
        minutes, seconds = divmod(span.seconds, 60)
        length = _listed(day=span.days, hour=minutes // 60, minute=minutes % 60, second=seconds)
    else:
        length = counted((late - early).days, "day")
        if (parts := relativedelta(late, early)).years:
            length += f" ({_listed(year=parts.years, month=parts.months, day=parts.days)})"
    return f"{last} is {length} {'before' if last.when < first.when else 'after'} {first}"


@read_only
@tried_on(ending_in)
def find_date(when: str) -> str:
    """Get a date and its weekday, such as "2 days ago" or "3 weeks from May 1"."""
    start, length = read_phrase(when, clock())
    return f"{start} {length} = {start.shifted(length)}" if length else str(start)


def _other_zone_in(text: str, zoned: datetime) -> str:
    """Reading a time passes over a zone at its end, as in "3pm EST"."""
    if named := re.search(r"(?i)\d ?(?:[ap]m)? ([a-z]{1,3}t|utc)$", text):
        with suppress(ToolError):  # Such as Oct.
            if zoned.replace(tzinfo=find_zone(named[1])[0]).utcoffset() != zoned.utcoffset():
                return named[1]
    return ""


def _in_order(first: Moment, last: Moment) -> tuple[Moment, Moment]:
    """Fill in a missing year or day so that the first comes first, as in "until 25 December"."""
    if not last.has_year:
        when = in_year(last.when, first.when.year)
        last = replace(last, when=when if when >= first.when else in_year(when, when.year + 1))
    elif not first.has_year:
        when = in_year(first.when, last.when.year, -1)
        first = replace(first, when=when if when <= last.when else in_year(when, when.year - 1, -1))
    elif last.has_time and not last.has_date:
        when = datetime.combine(first.when, last.when.time())
        last = replace(last, when=when if when >= first.when else when + timedelta(1))
    return first, last


def _listed(**amounts: int) -> str:
    return ", ".join(counted(n, unit) for unit, n in amounts.items() if n) or "0 minutes"
