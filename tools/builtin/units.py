"""Unit conversion, by pint, for units as people spell them."""

import math
import re
import threading
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from coterie.tools.builtin.exact import show
from coterie.tools.builtin.given import tried_on
from coterie.tools.builtin.sequels import next_conversion
from coterie.tools.builtin.stories import measure_in
from coterie.tools.native import marked, read_only
from coterie.tools.seam import ToolError

if TYPE_CHECKING:
    from pint import Unit, UnitRegistry

_CURRENCY = re.compile(
    r"[$€£¥₹₩₽₺₿]|\b(?:dollar|euro|yen|yuan|rupee|peso|franc|rouble|ruble|won|lira|krona|krone"
    r"|sterling|bitcoin|usd|eur|gbp|jpy|cny|inr|cad|aud|nzd|chf|mxn|brl|krw|sek|nok|pln|zar|btc)s?\b",
    re.IGNORECASE,
)
# pint evaluates arithmetic in a unit, so only words with small powers are let through to it.
_WORD = r"(?:[^\W\d]|[°%])+(?:\^-?\d)?"
_UNIT = re.compile(rf"{_WORD}(?: ?[*/·] ?{_WORD}| {_WORD}){{0,7}}")
_REWRITES = {
    r"^(?:degrees? ?|deg ?|[°º] ?)(?=[cfk]$|celsius|centigrade|fahrenheit|kelvin)": "",
    r"\.|^(?:us|u\.s\.) ": "",
    r"(?<=[a-z])-(?=[a-z])": " ",
    r"(?:/| per )100 ?(?:km|kilomet(?:er|re)s?)$": "/hundred_km",
    r"\bfl(?:uid)? ?(?:oz|ounces?)\b": "fluid_ounce",
    r"^(?:imperial|uk|british) ": "imperial_",
    r"^sq ?(?=ft|m|km|in|yd|cm|f)": "square ",
    r"^cu ": "cubic ",
    r"\*\*": "^",
    r"(?<=[a-z])[2²]\b": "^2",
    r"(?<=[a-z])[3³]\b": "^3",
}
# Everyday meanings that pint lacks, or gives to something else. They are tried first.
_EVERYDAY = {
    "c": "degC",
    "℃": "degC",
    "centigrade": "degC",
    "f": "degF",
    "℉": "degF",
    "k": "kelvin",
    "kilo": "kg",
    "kilos": "kg",
    "st": "stone",
    "kmh": "km/hour",
    "kmph": "km/hour",
    "kwh": "kWh",
    "kw": "kW",
    "mpg": "mile/gallon",
    "'": "foot",
    '"': "inch",
}
# Tried last: "oz" is a volume when the other unit is one.
_SECOND_MEANINGS = {
    "oz": "fluid_ounce",
    "ounce": "fluid_ounce",
    "c": "cup",
    "m": "minute",
    "nm": "N*m",
}
_NOTES = {
    r"\b(?:gallon|quart|pint|cup|fluid_ounce|ton)\b": " (US measure)",
    r"\bcalorie\b": " (small calories; food labels count kcal)",
}
_LOCK = threading.Lock()  # Calls run in threads, and pint's registry changes as it parses.


@read_only
@marked(complete=next_conversion)
@tried_on(measure_in)
def convert_units(value: float, from_unit: str, to_unit: str) -> str:
    """Convert a measurement, such as 60 F to C or 2 pints to ml."""
    from_unit, to_unit = " ".join(from_unit.split()), " ".join(to_unit.split())
    if _CURRENCY.search(f"{from_unit} {to_unit}"):
        raise ToolError(
            "Currencies cannot be converted offline. Give the rate, and multiply by it."
        )
    with _LOCK:
        result, source, target = _convert(value, from_unit, to_unit)
    if not math.isfinite(result):
        raise ToolError("That value is too large to convert.")
    # Twelve digits leave the float's own noise out, so that exact conversions show as exact.
    sign, number = show(Fraction(f"{result:.12g}"), 6)
    if len(number.strip("-0.")) > 10:
        sign, number = show(result, 6)
    note = "".join(note for units, note in _NOTES.items() if re.search(units, f"{source} {target}"))
    return f"{value:.15g} {from_unit} {sign} {number} {to_unit}{note}"


def _convert(value: float, from_unit: str, to_unit: str) -> tuple[float, Unit, Unit]:
    pairs = list(product(_meanings(from_unit), _meanings(to_unit)))
    for source, target in pairs:
        quantity = _registry().Quantity(value, source)
        if source.is_compatible_with(target):
            result = float(quantity.to(target).magnitude)
            # Temperatures are shifted through kelvin, which leaves noise around zero.
            shifted = source.is_compatible_with("kelvin")
            return round(result, 10) if shifted else result, source, target
        if value and {_kind(source), _kind(target)} == {"length ** 2", "1 / length ** 2"}:
            return float((1 / quantity).to(target).magnitude), source, target  # mpg and L/100 km
    source, target = pairs[0]
    raise ToolError(
        f"{from_unit} ({_kind(source)}) cannot be converted to {to_unit} ({_kind(target)}): "
        "they measure different things."
    )


def _kind(unit: Unit) -> str:
    return re.sub(r"[\[\]]", "", str(unit.dimensionality))


def _meanings(name: str) -> list[Unit]:
    text = name[:100]
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    lower = text.lower()
    spellings = [_EVERYDAY.get(lower), _data_unit(text)]
    # Case tells mW from MW, but ML and MM are just ml and mm in capitals.
    for spelling in (
        (lower, text) if lower in ("ml", "mm", "mg", "cm", "ft", "pt") else (text, lower)
    ):
        spellings += [spelling.replace(" ", "_"), spelling]
    spellings.append(_SECOND_MEANINGS.get(lower.removesuffix("s") if len(lower) > 2 else lower))
    units = []
    for candidate in spellings:
        if candidate and _UNIT.fullmatch(candidate):
            with suppress(Exception):  # pint's parser raises many kinds of error.
                units.append(_registry().parse_units(candidate))
    if not units:
        raise ToolError(
            f"{name[:100]!r} is not a known unit. Name one unit, like km, lb or celsius."
        )
    return units


def _data_unit(text: str) -> str | None:
    """gb and GB are gigabytes; Gb and Gbps count bits."""
    if not (match := re.fullmatch(r"([kmgtp])(i?)(b)(ps|/s)?", text, re.IGNORECASE)):
        return None
    prefix = match[1].upper() + match[2].lower()
    bits = match[3] == "b" and (match[1].isupper() or match[4] == "ps")
    return f"{'k' if prefix == 'K' else prefix}{'bit' if bits else 'B'}{'/s' if match[4] else ''}"


@cache
def _registry() -> UnitRegistry[Any]:
    from pint import UnitRegistry  # Slow to import and to build, so not before it is needed.

    registry: UnitRegistry[Any] = UnitRegistry()
    registry.define("hundred_km = 100 * kilometer")
    return registry
