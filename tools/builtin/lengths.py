"""Lengths of time, such as "3 weeks ago" or "10 working days"."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from coterie.tools.seam import ToolError

OUT_OF_RANGE = "That date falls outside the years 1 to 9999."
_NUMBER_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
_LENGTH = re.compile(
    r"([+-]?) ?(\d{1,9}(?:\.\d+)?) ?((?:business|working|work|week) ?day|year|month|fortnight|week"
    r"|day|hour|hr|h|minute|min|second|sec)s?\b"
)
_UNITS = {"h": "hour", "hr": "hour", "min": "minute", "sec": "second"}
_BACKWARDS = r"\b(?:ago|earlier|back|minus|last)\b"
_FILLER = r"\b(?:in|and|plus|later|ahead)\b|[,\s]"


@dataclass(frozen=True, slots=True)
class Length:
    amounts: tuple[tuple[float, str], ...]

    @property
    def has_time(self) -> bool:
        return any(unit in _UNITS.values() or (unit == "day" and n % 1) for n, unit in self.amounts)

    def reversed(self) -> Length:
        return Length(tuple((-amount, unit) for amount, unit in self.amounts))

    def after(self, start: datetime) -> datetime:
        delta, working_days = relativedelta(), 0
        try:
            for amount, unit in self.amounts:
                if unit in ("year", "month"):
                    delta += relativedelta(
                        months=_whole(amount * (12 if unit == "year" else 1), unit)
                    )
                elif unit == "working day":
                    working_days += _whole(amount, unit)
                else:
                    delta += timedelta(**{f"{unit}s": amount})
            return _after_working_days(start + delta, working_days)
        except ValueError, OverflowError:
            raise ToolError(OUT_OF_RANGE) from None

    def __str__(self) -> str:
        return " ".join(
            f"{'-' if n < 0 else '+'} {counted(abs(n), unit)}" for n, unit in self.amounts
        )


def counted(amount: float, unit: str) -> str:
    return f"{amount:.12g} {unit}{'' if amount == 1 else 's'}"


def read_length(text: str) -> Length | None:
    """None unless the whole of the lower-case text is a length."""
    backwards = re.search(_BACKWARDS, text)
    text = re.sub(r"\b(?:an?|next|last)\b", "1", re.sub(r"(?<=\d),(?=\d{3})", "", text))
    for number, word in enumerate(_NUMBER_WORDS):
        text = re.sub(rf"\b{word}\b", str(number), text)
    if re.sub(f"{_BACKWARDS}|{_FILLER}", "", _LENGTH.sub("", text)):
        return None
    amounts, sign = [], "+"
    for written_sign, digits, unit in _LENGTH.findall(text):
        sign = "-" if backwards else written_sign or sign  # "-1 year 2 months" goes back by both.
        amount = float(sign + digits)
        if unit == "fortnight":
            amount, unit = amount * 2, "week"
        amounts.append(
            (amount, "working day" if unit[1:].endswith("day") else _UNITS.get(unit, unit))
        )
    return Length(tuple(amounts)) if amounts else None


def _whole(amount: float, unit: str) -> int:
    if amount % 1:
        raise ToolError(f"Part of a {unit} has no fixed length. Give the time in days.")
    return int(amount)


def _after_working_days(when: datetime, days: int) -> datetime:
    if not days:
        return when
    step = timedelta(1 if days > 0 else -1)
    weeks, rest = divmod(abs(days) - 1, 5)
    when += step * 7 * weeks
    for _ in range(rest + 1):
        when += step
        while when.weekday() > 4:
            when += step
    return when
