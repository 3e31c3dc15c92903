"""Reads dates and times as people write them, and refuses to guess."""

import re
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, datetime, time, timedelta

from dateutil import parser
from dateutil.easter import easter
from dateutil.relativedelta import relativedelta

from coterie.tools.builtin.lengths import OUT_OF_RANGE, Length, read_length
from coterie.tools.seam import ToolError

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_NEARBY = {
    "day after tomorrow": 2,
    "day before yesterday": -2,
    "today": 0,
    "tomorrow": 1,
    "yesterday": -1,
}
_REWRITES = {
    r"\b(?:the|on|at|o'clock)\b": "",
    r"\b(?:12 ?)?(?:noon|midday)\b": "12:00",
    r"\b(?:12 ?)?midnight\b": "0:00",
    r"\b(\d\d?)\.(\d\d) ?(?=[ap]\.?m)": r"\1:\2",
    r"christmas eve": "24 december",
    r"(?:christmas|xmas)(?: day)?": "25 december",
    r"new year'?s eve|end of +(?:this )?year": "31 december",
    r"new year(?:'?s)?(?: day)?": "1 january",
    r"halloween": "31 october",
    r"valentine'?s(?: day)?": "14 february",
    r"(\d{4})年(\d\d?)月(\d\d?)日": r"\1-\2-\3",
}
_EXAMPLES = "Write it like 2027-03-14, 15:30 or 3 weeks from today."
_NUMERIC_DATE = re.compile(r"(?<![\d/.:-])(\d\d?)[/.-](\d\d?)(?:[/.-](\d+))?(?![\d:])")
# The ways to join a date and a length of time. The date may be left out.
_PHRASES = (
    r"(?:add|subtract) (?P<length>.+?) (?:to|from) (?P<start>.+)",
    r"(?P<length>.+?) (?:from|after|before) (?P<start>.+)",
    r"(?P<start>.+?)(?P<length>(?: ?\+| -|(?<=[a-z])-| plus| minus| in) ?\d.*)",
    r"(?P<start>)(?P<length>.+)",
)


@dataclass(frozen=True, slots=True)
class Moment:
    """A reading of the clock and the calendar, with no zone, and which parts of it were given."""

    when: datetime
    has_time: bool = False
    has_date: bool = True
    has_year: bool = True

    def shifted(self, length: Length) -> Moment:
        when = length.after(self.when)
        has_date = self.has_date or not length.has_time or when.date() != self.when.date()
        return Moment(when, self.has_time or length.has_time, has_date)

    def __str__(self) -> str:
        when = self.when
        day = (
            f"{_WEEKDAYS[when.weekday()].title()}, {when.day} {_MONTHS[when.month - 1]} {when.year}"
        )
        clock = f"{when:%H:%M:%S}".removesuffix(":00")
        return (
            f"{clock} on {day}"
            if self.has_time and self.has_date
            else clock
            if self.has_time
            else day
        )


def read_moment(text: str, now: datetime) -> Moment:
    start, length = read_phrase(text, now)
    return start.shifted(length) if length else start


def read_phrase(text: str, now: datetime) -> tuple[Moment, Length | None]:
    """A date or time and, for a phrase such as "3 weeks before Easter", the way from there."""
    text = " ".join(text[:200].lower().replace("’", "'").replace("_", " ").split())
    for phrase in _PHRASES:
        if (found := re.fullmatch(phrase, text)) and (length := read_length(found["length"])):
            start = found["start"] or "today"
            if start in ("today", "now"):
                start = "now" if length.has_time else "today"
            joining = text[found.end("length") : found.start("start")]
            backwards = joining == " before " or text.startswith("subtract ")
            return _read_plain(start, now), length.reversed() if backwards else length
    return _read_plain(text, now), None


def _read_plain(text: str, now: datetime) -> Moment:
    cleaned = text
    for pattern, replacement in _REWRITES.items():
        cleaned = re.sub(pattern, replacement, cleaned)
    cleaned = " ".join(cleaned.split())
    today = datetime.combine(now, time())
    if cleaned in ("now", "current time"):
        return Moment(now.replace(second=0, microsecond=0), has_time=True)
    if cleaned in ("", "current date", "today's date"):
        return Moment(today)
    try:
        return _read_calendar(_with_plain_day(cleaned, today), today)
    except ValueError, OverflowError:
        raise ToolError(f"{text!r} is not a date or time that exists. {_EXAMPLES}") from None


def _with_plain_day(text: str, today: datetime) -> str:
    """The text with a named or all-numeric day rewritten as year-month-day."""
    if found := re.search("|".join(_NEARBY), text):
        day = today + timedelta(_NEARBY[found[0]])
    elif found := re.search(r"easter(?: sunday)?(?: (\d{4}))?", text):
        days = (datetime.combine(easter(int(found[1] or today.year + n)), time()) for n in (0, 1))
        day = next(day for day in days if found[1] or day >= today)
    elif found := re.match(
        rf"(next |last |this )?({'|'.join(_WEEKDAYS)})(?=,?( \d\d?(:\d\d ?([ap]m)?| ?[ap]m))?$)",
        text,
    ):
        ahead = (_WEEKDAYS.index(found[2]) - today.weekday()) % 7
        day = today + timedelta({"next ": ahead or 7, "last ": ahead - 7}.get(found[1], ahead))
    elif found := _NUMERIC_DATE.search(text):
        first, second, year = int(found[1]), int(found[2]), found[3]
        if year and len(year) != 4:
            raise ToolError(
                f"{found[0]} is ambiguous. Write it as year-month-day, like 2027-03-14."
            )
        if first != second and 0 < first <= 12 and 0 < second <= 12:
            readings = f"{first} {_MONTHS[second - 1]} or {second} {_MONTHS[first - 1]}"
            raise ToolError(f"{found[0]} could be {readings}. Write the month's name.")
        return text
    else:
        return text
    return text.replace(found[0], day.date().isoformat(), 1)


def _read_calendar(text: str, today: datetime) -> Moment:
    # dateutil fills gaps from a default in silence; two defaults show where the gaps were.
    defaults = datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1)
    one, other = (
        parser.parse(text.upper(), default=default, ignoretz=True) for default in defaults
    )
    has_year, has_month, has_day, has_time = (
        getattr(one, part) == getattr(other, part) for part in ("year", "month", "day", "hour")
    )
    if has_time and not (has_year or has_month or has_day):
        return Moment(datetime.combine(today, one.time()), has_time=True, has_date=False)
    if not (has_month and has_day):
        raise ToolError(f"{text!r} is not a whole date or time. {_EXAMPLES}")
    if has_year and f"{one.year:04}" not in text:
        raise ToolError(f"The year in {text!r} is unclear. Write all four digits.")
    return Moment(one if has_year else in_year(one, today.year), has_time, has_year=has_year)


def in_year(when: datetime, year: int, step: int = 1) -> datetime:
    """The same day in that year or, for 29 February, in the next one that has it."""
    if not MINYEAR <= year <= MAXYEAR:
        raise ToolError(OUT_OF_RANGE)
    while (moved := when + relativedelta(year=year)).day != when.day:
        year += step
    return moved
