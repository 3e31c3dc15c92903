"""The numbers and dates that a message gives, so that a model cannot make up others."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from coterie.tools.builtin.moments import read_moment
from coterie.tools.native import recognized_by
from coterie.tools.seam import Arguments, Choices, ToolError

_UNTIL_OR_SINCE = re.compile(r"(?i)\b(?:(?P<since>since)|until|till) (?P<date>[^?!]+?)[\s?!.]*$")
_ASKS = r"(?i)(?:(?:what|how much)(?: is|['’]?s)|calculate|work out|convert)?\s*"
_WHOLE_REQUEST = re.compile(rf"{_ASKS}(.*?)[\s=?.]*")
_AMOUNT = r"(?P<value>-?\d+(?:\.\d+)?|an?(?= )|one(?= )) ?(?P<from_unit>[^\d]+?)"
_CONVERSIONS = (
    re.compile(rf"(?i){_AMOUNT} (?:in|to|into) (?P<to_unit>[^\d]+)"),
    re.compile(
        rf"(?i)how many (?P<to_unit>[^\d]+?)(?: are| is)?(?: there)? (?:in|is|are) {_AMOUNT}"
    ),
)
_TIME_NOW = re.compile(r"(?i)(?:what time is it|the time)(?: in (.+?))?(?: right now| now)?")
_TIME_THERE = re.compile(
    r"(?i)(?P<time>noon|midnight|\d\d?(?::\d\d)? ?[ap]m|\d\d?:\d\d) (?:in )?"
    r"(?P<from_city>.+?)(?: time)? (?:in|to|into) (?P<to_city>.+?)(?: time)?"
)
_DAYS_AWAY = re.compile(r"(?i)how many days(?: are there| is it| left)? (?:until|till|since) .+")
_LONGEST_REQUEST = 200
_NUMBER = re.compile(
    r"[\d¼-¾⅐-⅞π]|\b(zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|\w+illion|dozen|half|quarter"
    r"|pi|e)s?\b",
    re.IGNORECASE,
)


def asked_for(message: str) -> str:
    """A short message without its "what is" and its question mark."""
    match = _WHOLE_REQUEST.fullmatch(message) if len(message) <= _LONGEST_REQUEST else None
    return match[1] if match else ""


def conversion_in(message: str) -> Arguments | None:
    match = next(filter(None, (form.fullmatch(asked_for(message)) for form in _CONVERSIONS)), None)
    # The converter's month and year are averages, which is not what such a question is after.
    if match is None or match["from_unit"].casefold().removesuffix("s") in ("month", "year"):
        return None
    return match.groupdict() | {"value": 1 if match["value"].isalpha() else float(match["value"])}


def clock_in(message: str) -> Arguments | None:
    match = _TIME_NOW.fullmatch(asked_for(message))
    return match and ({"city": match[1]} if match[1] else {})


def time_there_in(message: str) -> Arguments | None:
    match = _TIME_THERE.fullmatch(asked_for(message))
    return match and match.groupdict()


def days_away_in(message: str) -> Arguments | None:
    dates = counted_from_today(message) if _DAYS_AWAY.fullmatch(asked_for(message)) else {}
    return {name: only for name, (only,) in dates.items()} or None


def tried_on[**P](
    read: Callable[[str], Arguments | None],
) -> Callable[[Callable[P, str]], Callable[P, str]]:
    """Recognize a message from which `read` takes arguments that the tool has an answer to."""

    def mark(tool: Callable[..., str]) -> Callable[P, str]:
        def recognize(message: str) -> Arguments | None:
            with suppress(ToolError):
                if (arguments := read(message)) is not None and tool(**arguments):
                    return arguments
            return None

        return recognized_by(recognize)(tool)

    return mark


def has_a_number(text: str) -> bool:
    return _NUMBER.search(text) is not None


def needs_a_number(message: str) -> Choices | None:
    return {} if has_a_number(message) else None


def counted_from_today(message: str) -> Choices:
    """Asked for the days until or since a date, a model guesses at today's, years out."""
    match = _UNTIL_OR_SINCE.search(message)
    if match is None or re.search(r"(?i)\b(from|between)\b", message):
        return {}
    try:
        moment = read_moment(match["date"], datetime.now())
    except ToolError:
        return {}
    present, other = ["now" if moment.has_time else "today"], [match["date"]]
    return {"start": other, "end": present} if match["since"] else {"start": present, "end": other}
