"""Reads when a reminder is due, from the words that people use."""

import re
from calendar import day_name, month_name
from datetime import datetime, time, timedelta

from dateutil.relativedelta import relativedelta

from coterie.storage.organiser.clock import Clock
from coterie.storage.organiser.schedule import LAST_DAY, Repeat, Schedule, Unit
from coterie.tools.builtin.lengths import Length, read_length
from coterie.tools.builtin.moments import in_year, read_moment
from coterie.tools.seam import ToolError

_DAYS = [name.lower() for name in day_name]
_WEEKDAY = f"(?:{'|'.join(_DAYS)})"
_MONTH = "(?:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in month_name if name) + ")"
_ONES = re.findall(r"\w+", "one two three four five six seven eight nine ten eleven twelve")
_SPELLED = {word: n for n, word in enumerate(_ONES, 1)} | {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "ninety": 90,
}
_WORD = f"(?:{'|'.join(_SPELLED)})"
_COUNT = rf"(?:\d+(?:\.\d+)?|{_WORD}(?:[ -]{_WORD})?|an?|half an?|a quarter of an)"
_UNIT = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|h|day|week|fortnight|month|year)s?\b"
_HALF = r"(?: and a half)?"
_AMOUNT = rf"{_COUNT}{_HALF}[ -]?{_UNIT}{_HALF}"
LENGTH = rf"{_AMOUNT}(?:,? (?:and )?{_AMOUNT})*"
_HOUR = rf"(?:\d\d?|{'|'.join(_ONES)})"
BARE_HOUR = rf"(?:(?:half|quarter) (?:past|to) )?{_HOUR}(?:\.\d\d)?(?: o['’]?clock)?"
_NTH = r"\d\d?(?:st|nd|rd|th)"
_PARTS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20}
_PART = f"(?:{'|'.join(_PARTS)})"
_PIECES = {
    "length": rf"(?:in|after) {LENGTH}(?:['’]? time)?|{LENGTH} from now",
    "repeat": rf"(?:every|each) (?:other |\d+ |{_WORD} )?"
    rf"(?:(?:week ?day|weekend|{_PART})s?\b|{_UNIT}"
    rf"|{_WEEKDAY}(?:(?:,| and|, and) {_WEEKDAY})*)|daily|weekly|monthly|yearly|hourly"
    rf"|on (?:weekdays|weekends|{_WEEKDAY}s(?:(?:,| and) {_WEEKDAY}s)*)",
    "day": rf"(?:on |for |by )?(?:(?:the )?day after tomorrow|today|tonight|tomorrow"
    rf"|(?:{_WEEKDAY},? )?(?:{_MONTH} (?:the )?(?:{_NTH}|\d\d?(?![:\d]| ?[ap]m))"
    rf"|(?:the )?(?:{_NTH}|\d\d?) (?:of )?{_MONTH})(?:,? \d{{4}})?|(?:next |this )?{_WEEKDAY}"
    rf"|\d{{4}}-\d\d-\d\d|\d\d?/\d\d?(?:/\d+)?|the {_NTH}|the last day|next (?:week|month|year))",
    "time": rf"(?:at |by |for |@ ?|t)?(?:noon|midday|midnight|{_HOUR}(?:[:.]\d\d)? ?[ap]\.?m\b\.?"
    rf"|\d\d?:\d\d(?::\d\d)?)|at {BARE_HOUR}",
    "part": rf"(?:in the |this |at )?{_PART}",
}
_PIECE = re.compile("|".join(rf"(?P<{k}>{v})(?!\w)" for k, v in _PIECES.items()), re.IGNORECASE)
_ANY = "(?:" + "|".join(_PIECES.values()) + r")(?!\w)"
WHEN = rf"{_ANY}(?:,? (?:of )?{_ANY}){{0,3}}"
_USUAL_TIME = time(9)
_EARLIEST_HOUR = 7
_EXAMPLES = 'Write it like "tomorrow at 9am", "in 20 minutes" or "every Monday at 8:00".'


def length_of(text: str) -> Length:
    text = re.sub(r"^(?:in|after|for) | from now$|['’]? time$", "", text.lower().strip())
    text = re.sub(
        rf"\b({_WORD})[ -]({_WORD})\b", lambda m: str(_SPELLED[m[1]] + _SPELLED[m[2]]), text
    )
    text = re.sub(rf"\b{_WORD}\b", lambda m: str(_SPELLED[m[0]]), text.replace("-", " "))
    text = (
        text.replace("a quarter of an", "0.25").replace("half an", "0.5").replace("half a ", "0.5 ")
    )
    text = re.sub(
        r"(\d+|\ban?)( \w+)? and a half", lambda m: f"{_number(m[1])}.5{m[2] or ''}", text
    )
    if (length := read_length(text)) is None or any(n <= 0 for n, _ in length.amounts):
        raise ToolError(f'{text!r} is not a length of time. Write it like "10 minutes".')
    return length


def seconds_of(length: Length) -> float:
    start = datetime(2001, 1, 1)
    return (length.after(start) - start).total_seconds()


def schedule_of(text: str, clock: Clock) -> Schedule:
    text, pieces = _taken_apart(text)
    instant = clock.now()
    now = clock.wall(instant)
    length = length_of(pieces["length"]) if "length" in pieces else None
    if length and length.has_time:
        return Schedule.at(instant + seconds_of(length))
    day = length.after(now) if length else _day(pieces.get("day", ""), now)
    part = re.search(_PART, text)
    times = _times(pieces.get("time", ""), part[0] if part else "", earliest_hour=_EARLIEST_HOUR)
    if "repeat" in pieces:
        return _repeating(pieces, day or now, times, clock)
    times = times or [now.time().replace(microsecond=0) if length else _USUAL_TIME]
    days = [day] if day else [now, now + timedelta(1)]
    if day and re.fullmatch(rf"(?:on )?{_WEEKDAY}", pieces.get("day", "")):
        days.append(day + timedelta(7))
        times = times[:1]  # Nobody calls this evening by the day's name.
    later = (when for d in days for t in times if (when := datetime.combine(d, t)) > now)
    if (first := next(later, None)) is None:
        raise ToolError(f"{text.capitalize()} has already passed. Give a later time.")
    return Schedule(first)


def moved(old: Schedule, text: str, clock: Clock) -> Schedule:
    """What the words leave out stays as it was: the day, the time, or the half of the day."""
    text, pieces = _taken_apart(re.sub(rf"(?i)^{BARE_HOUR}$", r"at \g<0>", text.strip()))
    whole = "repeat" in pieces or "length" in pieces
    if old.repeat and "repeat" not in pieces and (whole or "day" in pieces or old.next.tzinfo):
        raise ToolError('That reminder repeats, so say all of it, like "every Monday at 8:00".')
    if whole:
        return schedule_of(text, clock)
    was, part = clock.wall(old.due(clock.zone)), re.search(_PART, text)
    day = schedule_of(f"{pieces['day']} 23:59", clock).next if "day" in pieces else was
    times = _times(pieces.get("time", ""), part[0] if part else "", earliest_hour=0) or [was.time()]
    nearest = min(times, key=lambda each: abs(datetime.combine(was, each) - was))
    new = Schedule(datetime.combine(day, nearest), old.repeat).after(clock.now(), clock.zone)
    if new is None:
        raise ToolError(f"{text.capitalize()} has already passed. Give a later time.")
    return new


def _taken_apart(text: str) -> tuple[str, dict[str | None, str]]:
    text = " ".join(re.sub(r"(?<=\d)t(?=\d)", " ", text.lower()).split())[:200]
    pieces = {found.lastgroup: found[0] for found in _PIECE.finditer(text)}
    if not pieces or re.sub(r"\W|\bof\b", "", _PIECE.sub("", text)):
        raise ToolError(f"I can't tell when {text!r} is. {_EXAMPLES}")
    return text, pieces


def _number(word: str) -> int:
    return int(word) if word.isdecimal() else _SPELLED.get(word, 1)


def _day(text: str, now: datetime) -> datetime | None:
    text = re.sub(r"^(?:on|for|by) ", "", text).replace("tonight", "today")
    if not text or text == "the last day":
        return None
    if found := re.fullmatch(r"the (\d+)\w\w", text):
        months = (now + relativedelta(months=n, day=int(found[1])) for n in range(3))
        return next((d for d in months if d.day == int(found[1]) and d.date() >= now.date()), None)
    moment = read_moment(text, now)
    past = not moment.has_year and moment.when.date() < now.date()
    return in_year(moment.when, now.year + 1) if past else moment.when


def _times(text: str, part: str, *, earliest_hour: int) -> list[time]:
    """What the words may mean. A bare hour before `earliest_hour` is one of the afternoon."""
    if not text:
        return [time(_PARTS[part])] if part else []
    if re.search("noon|midday|midnight", text):
        return [time(0 if "night" in text else 12)]
    found = re.search(rf"(?<![a-z])({_HOUR})(?:[:.](\d\d))?(?::\d\d)? ?([ap](?=\.?m))?", text)
    assert found
    hour, minute = _number(found[1]), int(found[2] or 0)
    half = found[3] or (part and ("a" if part == "morning" else "p"))
    if hour > 23 or minute > 59 or (found[3] and not 1 <= hour <= 12):
        raise ToolError(f"There is no time {text.removeprefix('at ')!r}. {_EXAMPLES}")
    if half and hour <= 12:
        hours = [hour % 12 + 12 * (half == "p" and not (part == "night" and hour % 12 < 5))]
    elif hour >= 12 or found[1].startswith("0"):
        hours = [hour]
    else:
        hours = [hour + 12] if hour < earliest_hour else [hour, hour + 12]
    shift = {"half past": 30, "quarter past": 15, "quarter to": -15}
    minute += next((n for words, n in shift.items() if words in text), 0)
    return [time(*divmod((each * 60 + minute) % (24 * 60), 60)) for each in hours]


def _repeating(
    pieces: dict[str | None, str], day: datetime, times: list[time], clock: Clock
) -> Schedule:
    words, instant = pieces["repeat"], clock.now()
    count = re.search(rf"\b(\d+|{_WORD}|other)\b", words)
    every = 1 if count is None else 2 if count[1] == "other" else _number(count[1])
    if re.search(r"\bsec", words) or every < 1:
        raise ToolError("A reminder can repeat once a minute at most.")
    if short := re.search(r"\b(?:(min)|h(?:ou)?r|h\b)", words):
        minutes = every * (1 if short[1] else 60)
        return Schedule.at(instant + 60 * minutes, Repeat("minute", minutes))
    weekdays = tuple(n for n, name in enumerate(_DAYS) if name in words)
    if re.search("week ?day|weekend", words):
        weekdays = (5, 6) if "weekend" in words else (0, 1, 2, 3, 4)
    units: tuple[Unit, ...] = ("week", "month", "year")
    unit = (
        "week" if weekdays or "fortnight" in words else next((u for u in units if u in words), None)
    )
    of_month = re.search(r"the (\d+)\w\w$|last day", pieces.get("day", ""))
    nth_day = (int(of_month[1] or LAST_DAY) if of_month else day.day) if unit == "month" else 0
    repeat = Repeat(unit or "day", every * (1 + ("fortnight" in words)), weekdays, nth_day)
    start = datetime.combine(day, times[0] if times else _USUAL_TIME)
    if (first := Schedule(start, repeat).after(instant, clock.zone)) is None:
        raise ToolError(f"That never comes round. {_EXAMPLES}")
    return first
