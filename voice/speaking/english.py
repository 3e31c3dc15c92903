"""Rewrites prices, dates, units and abbreviations as they are said. Piper reads bare numbers."""

import re
import tomllib
from collections.abc import Callable, Iterable
from importlib import resources

_TABLES = tomllib.loads(
    (resources.files("coterie.assets") / "voice/english.toml").read_text("utf-8")
)
_MONTHS: list[str] = _TABLES["months"]
MONTH = "|".join([*_MONTHS, "Sept", *(month[:3] for month in _MONTHS)])
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
_ALONE = r"(?<![\w.,:/-])"  # Not in the middle of something else.
_ENDS = r"(?![\w/]|[.,:-]\d)"
_DAY = r"([12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_SCALES: dict[str, str] = _TABLES["scales"]
_ROMAN: list[str] = _TABLES["numerals"]
_FRACTIONS = {"2": "half", "3": "third", "4": "quarter", "5": "fifth", "8": "eighth"}

Found = re.Match[str]


def as_said(text: str) -> str:
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))


def _ordinal(number: str | int) -> str:
    n = int(number)
    return f"{n}{'th' if 11 <= n % 100 <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def _month(written: str) -> str:
    return next(month for month in _MONTHS if month.startswith(written))


def _year(digits: str) -> str:
    century, rest = digits[:2], digits[2:]
    if digits.startswith("200"):
        return digits
    return f"{century} {'hundred' if rest == '00' else re.sub('^0', 'oh ', rest)}"


def _decade(found: Found) -> str:
    tens = "hundreds tens twenties thirties forties fifties sixties seventies eighties nineties"
    if found[0] == "2000s":
        return "two thousands"
    return f"{found[1] or ''} {tens.split()[int(found[2])]}".strip()


def _price(found: Found) -> str:
    sign, amount, scale = found.groups()
    one, many, one_small, many_small = _TABLES["currencies"][sign]
    if scale:
        return f"{amount} {_SCALES.get(scale, scale.strip())} {many}"
    whole, _, fraction = amount.partition(".")
    if len(fraction) > 2:
        return f"{amount} {many}"
    small = int(fraction.ljust(2, "0"))
    parts = [f"{whole} {one if whole == '1' else many}"] * (whole != "0" or not small)
    parts += [f"{small} {one_small if small == 1 else many_small}"] * bool(small)
    return " and ".join(parts)


def _time(found: Found) -> str:
    hour, minute, half = int(found[1]), found[2] or "00", found[3]
    minutes = "" if minute == "00" else " " + re.sub("^0", "oh ", minute)
    if half:
        return f"{hour}{minutes} {half.upper()}M"
    return f"{hour}{minutes or (" o'clock" if 1 <= hour <= 12 else ' hundred')}"


def _quantity(found: Found) -> str:
    one, *many = _TABLES["units"][found[2]]
    return f"{found[1]} {one if found[1] == '1' else [*many, f'{one}s'][0]}"


def _fraction(found: Found) -> str:
    if found[1] >= found[2]:
        return f"{found[1]} over {found[2]}"
    return f"{found[1]} {_FRACTIONS[found[2]]}{'s' * (found[1] != '1')}"


def _numeral(found: Found) -> str:
    number = _ROMAN.index(found[2]) + 2
    if found[1] in ("War", "Part", "Chapter", "Volume", "Type", "Phase", "Stage", "Act"):
        return f"{found[1]} {number}"
    return f"{found[1]} the {_ordinal(number)}" if len(found[2]) > 1 else found[0]


def _digits(found: Found) -> str:
    return ", ".join(" ".join(group) for group in re.findall(r"\d+", found[0]))


_SIGNS = "".join(_TABLES["currencies"])
_WRITTEN: list[tuple[str, str | Callable[[Found], str]]] = [
    (
        rf"(?<![\w/])({_any_of(_TABLES['abbreviations'])})(?![\w/])",
        lambda m: str(_TABLES["abbreviations"][m[1]]),
    ),
    (r"\b(?:No\. ?|#)(?=\d)", "number "),
    (r"(?<=[a-z] )St\.(?= [A-Z])|^St\.(?= [A-Z])", "Saint"),
    (r"\bSt\.", "Street"),
    (
        rf"{_ALONE}(\d{{4}})-(0[1-9]|1[0-2])-{_DAY}(?:T(?=\d)|{_ENDS})",
        lambda m: f"{_MONTHS[int(m[2]) - 1]} {int(m[3])}, {m[1]}{' at ' * m[0].endswith('T')}",
    ),
    (rf"{_ALONE}(?:\+\d{{1,3}}[ -])?\(?\d{{3,4}}\)?[ -]\d{{3}}[ -]\d{{4}}{_ENDS}", _digits),
    (
        rf"{_ALONE}{_DAY} ({MONTH})\b(?:\.(?= \d))?",
        lambda m: f"the {_ordinal(m[1])} of {_month(m[2])}",
    ),
    (r"\b([Tt]he) the\b(?= \d)", r"\1"),
    (rf"\b({MONTH})\.? {_DAY}{_ENDS}", lambda m: f"{_month(m[1])} {_ordinal(m[2])}"),
    (
        rf"((?:\b(?:[Ii]n|[Ss]ince|until|year|{MONTH})|\d(?:st|nd|rd|th),) )(1[1-9]\d\d|20\d\d)"
        rf"(?:( to | and |[-–])(1[1-9]\d\d|20\d\d))?{_ENDS}",
        lambda m: m[1] + _year(m[2]) + (f"{m[3]}{_year(m[4])}" if m[3] else ""),
    ),
    (rf"{_ALONE}(1\d|20)?(\d)0s\b(?<!\b[01]0s)", _decade),
    (rf"(?<=[\d%])(?:–| – |-(?=[{_SIGNS}]))(?=[\d{_SIGNS}])", " to "),
    (rf"{_ALONE}({_NUMBER}|\d\d?:\d\d)-({_NUMBER}|\d\d?:\d\d){_ENDS}", r"\1 to \2"),
    (r"(?<![\w.,:])(\d\d?)(?::([0-5]\d))? ?([ap])(?:\.m\.|m\b)", _time),
    (r"(?<![\w.,:])(\d\d?)(?::([0-5]\d))? ?([AP])(?:\.M\.|M\b)", _time),
    (r"(?<![\w.,:])([01]?\d|2[0-3]):([0-5]\d)(?::00)?()(?![\w]|[.:]\d)", _time),
    (r"(?<![\w)])[-−](?=[\d$€£])", "minus "),
    (rf"([{_SIGNS}]) ?({_NUMBER})((?:[kKmMB]|bn)\b| (?:thousand|[mb]illion|trillion)\b)?", _price),
    (rf"({_NUMBER}) ?([{_SIGNS}])", lambda m: as_said(m[2] + m[1])),
    (rf"(?<![\w.])({_NUMBER}) ?({_any_of(_TABLES['units'])})(?![\w/²°'’])", _quantity),
    (rf"{_ALONE}([1-7])/([23458]){_ENDS}", _fraction),
    (rf"\b([A-Z][a-z]+) ({_any_of(_ROMAN)})\b", _numeral),
    (r"(?<=[\d)]) ?[*×] ?(?=[\d(])|(?<=\d) x (?=\d)", " times "),
    (r"(?<=[\d)])(?: / | ?÷ ?)(?=[\d(])", " divided by "),
    (r"(?<=[\d)]) [-−] (?=[\d(])", " minus "),
    (r"(?<=\w)\^(?=\w)", " to the power of "),
    (r"(?<!\S)(?:~ ?|≈)(?=\d)", "about "),
    (r" ≈ ", " is about "),
    (r" = ", " equals "),
    (r" < ", " is less than "),
    (r" > ", " is greater than "),
    (r" ?(?:->|→) ?", " to "),
    (r"(?<=[a-z])/(?=(?:hour|day|night|week|month|year|person)\b)", " per "),
]
_RULES = [(re.compile(pattern), replacement) for pattern, replacement in _WRITTEN]
