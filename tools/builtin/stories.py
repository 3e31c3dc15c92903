"""Everyday word problems that have one reading, and that a small model sets up wrongly."""

import re

from coterie.tools.builtin.given import asked_for, conversion_in, has_a_number
from coterie.tools.seam import Arguments

_FIGURE = r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_LIST = re.compile(
    r"(?i)(?:(?:the )?(?P<name>average|mean|median|sum|total) of|add(?: up)?) "
    rf"(?P<listed>{_FIGURE}(?:(?:, |,? and ){_FIGURE})+)"
)
_FUNCTIONS = {"average": "mean", "mean": "mean", "median": "median"}
_FROM_TO = re.compile(rf"(?i)\bfrom [$€£]?({_FIGURE}) to [$€£]?({_FIGURE})(?![\w%]| ?per ?cent)")
_CHANGE = re.compile(
    r"(?i)(?:\bper ?cent(?:age)?|%) (?:increase|rise|change|(?P<fall>decrease|drop|fall))"
    r"(?: is (?:that|it))?\s*$"
)
_THAT_IN = re.compile(
    rf"(?i)(?P<lead>\D*?)(?<![\w.-])(?P<value>{_FIGURE}) ?(?P<from_unit>[^\d,.;]+?)"
    r"(?: of [a-z ]+| tall| long| wide| high)?[,.;] (?:so )?"
    r"(?:(?:what|how much)(?: is|['’]?s) that in (?P<unit>\D+)|how many (?P<units>\D+) is that)"
)
_LANDING = re.compile(
    r"(?i)\D*\b(?:leaves?|departs?|starts?|begins?) at "
    r"(?P<time>\d\d?:\d\d(?: ?[ap]m)?|\d\d? ?[ap]m)"
    r",? and (?:it )?(?:takes|lasts|runs)(?: for)? (?P<length>[\w .]+?)[,.] (?:when|what time) "
    r"(?:does|do|will) \w+ (?:land|arrive|end|finish)"
)
# A large unit, the small one that follows it, and how many of those it holds.
_MIXED = (
    (r"f(?:oo|ee)?t|['’]", r"inch(?:es)?|in(?= in\b| to\b|,|\.|$)|[\"”]", 12, "inches"),
    (r"stones?|st", r"pounds?|lbs?", 14, "lb"),
    (r"pounds?|lbs?", r"ounces?|oz", 16, "oz"),
)


def sum_in(message: str) -> Arguments | None:
    """An average or total of a list, or a change in per cent."""
    text = asked_for(message)
    if match := _LIST.fullmatch(text):
        function = _FUNCTIONS.get((match["name"] or "").lower(), "sum")
        figures = (figure.replace(",", "") for figure in re.findall(_FIGURE, match["listed"]))
        return {"expression": f"{function}({', '.join(figures)})"}
    rest = _FROM_TO.sub("", text, count=1)
    if (span := _FROM_TO.search(text)) and (change := _CHANGE.search(rest)):
        old, new = span.groups()
        gap = f"{old} - {new}" if change["fall"] else f"{new} - {old}"
        if not (has_a_number(rest) or "-" in old + new):
            return {"expression": f"({gap}) / {old} * 100"}
    return None


def measure_in(message: str) -> Arguments | None:
    """A plain conversion, or one like "It needs 350 g of flour, how many ounces is that?"."""
    text = _in_one_unit(asked_for(message))
    match = _THAT_IN.fullmatch(text)
    if match is None or has_a_number(match["lead"]):
        return conversion_in(text)
    value, wanted = float(match["value"].replace(",", "")), match["unit"] or match["units"]
    return {"value": value, "from_unit": match["from_unit"], "to_unit": wanted}


def ending_in(message: str) -> Arguments | None:
    """As in "It starts at 7pm and lasts 2 hours. When does it end?"."""
    match = _LANDING.fullmatch(asked_for(message))
    return match and {"when": f"{match['time']} + {match['length']}"}


def _in_one_unit(text: str) -> str:
    """With "69 inches" for "5 foot 9"."""
    for large, small, factor, unit in _MIXED:
        pattern = rf"(?i)(?<![\d.,-])(\d{{1,3}}) ?(?:{large}) ?(\d\d?(?:\.\d+)?)(?: ?(?:{small}))?"
        if (found := re.search(pattern, text)) and float(found[2]) < factor:
            total = int(found[1]) * factor + float(found[2])
            return f"{text[: found.start()]}{total:g} {unit}{text[found.end() :]}"
    return text
