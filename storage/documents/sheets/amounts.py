"""Numbers as people write them in cells."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

_SIGN = "[-−–+]"
_CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₦₱元円]|Rs\.?|kr\.?|zł"
    "|USD|EUR|GBP|BRL|INR|CNY|RMB|JPY|CHF|CAD|AUD|NZD|MXN|SEK|NOK|DKK|PLN|ZAR|SGD|HKD)"
)
_AMOUNT = re.compile(
    rf"(?P<a>{_SIGN}|\()? ?(?P<before>{_CURRENCY})? ?(?P<b>{_SIGN}|\()? ?"
    r"(?P<digits>[.,]?\d[\d.,'’ ]*?)(?P<power>[eE][-+]\d{1,2})?"
    rf" ?(?P<c>[-)])? ?(?P<after>{_CURRENCY}|%)?(?P<d>\))?"
)
# By decimal mark. Groups are of three digits, or of two in India.
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}(?P<gap>[{other}'’ ])(?:\d{{2,3}}(?P=gap))*\d{{3}})(?:[{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN = re.compile(r"-?\d+\.\d\d?", re.ASCII)  # The commonest form, which has one reading.
_MAX_CHARACTERS = 40


@dataclass(frozen=True, slots=True)
class Amount:
    readings: dict[str, Decimal]  # By decimal mark: 1,234 has two, and 1,23 has one.
    unit: str = ""

    def value(self, mark: str) -> Decimal:
        return self.readings.get(mark, next(iter(self.readings.values())))

    @property
    def ambiguous(self) -> bool:
        return len({*self.readings.values()}) > 1


def read_amount(cell: str | Decimal) -> Amount | None:
    if isinstance(cell, Decimal):
        return Amount({".": cell, ",": cell})
    return _read_text(cell) if len(cell) <= _MAX_CHARACTERS else None


@lru_cache(maxsize=2**16)  # Most columns repeat their cells.
def _read_text(cell: str) -> Amount | None:
    if _PLAIN.fullmatch(cell):
        return Amount({".": Decimal(cell)})
    match = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell).strip().lstrip("'"))
    if match is None:
        return None
    signs = "".join(match[name] or "" for name in "abcd").replace("+", "")
    if signs not in ("", "-", "−", "–", "()"):
        return None
    readings = {}
    for mark, pattern in _DIGITS.items():
        if pattern.fullmatch(match["digits"]):
            plain = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
            readings[mark] = Decimal("-" * bool(signs) + plain + (match["power"] or ""))
    return Amount(readings, match["before"] or match["after"] or "") if readings else None


def written(value: Decimal, unit: str = "", places: int = 0) -> str:
    """With all of its digits, and at least `places` decimals."""
    places = max(places, -int(value.normalize().as_tuple().exponent))
    sign, digits = "-" * (value < 0), f"{abs(value):,.{places}f}"
    if unit[-1:].isalpha() or unit == "Rs.":
        return f"{sign}{digits} {unit}"
    return f"{sign}{digits}%" if unit == "%" else f"{sign}{unit}{digits}"
