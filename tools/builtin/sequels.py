"""Spells out a short English follow-up to a call, such as "and a third of that?", in full."""

import re

from coterie.tools.builtin.given import asked_for
from coterie.tools.seam import Arguments

_LEAD = re.compile(r"(?i)(?:(?:ok(?:ay)?|so|and|now|then|what about|how about|please)[, ]+)*")
_THAT = r"(?:that|this|it|the (?:result|answer|total))"
_NUMBER = r"[$€£]?(?:\d[\d,]*(?:\.\d+)?%?|two|three|four|five|six|seven|eight|nine|ten)"
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ONE_FIGURE = re.compile(
    r"[^\d−-]{0,300}(\d+(?:,\d{3})*(?:\.\d+)?)(?![%\w]| \w+illion| thousand)\D{0,300}"
)
_STEPS = {
    rf"(?:add|plus|\+) ?(?P<n>{_NUMBER})(?: to {_THAT})?": "{that} + {n}",
    rf"(?:subtract|minus|less|take(?: away| off)?|- ) ?(?P<n>{_NUMBER})"
    rf"(?: (?:from|off) {_THAT})?": "{that} - {n}",
    rf"(?:times|\*|multipl(?:y|ied)(?: {_THAT})? by) ?(?P<n>{_NUMBER})": "{that} * {n}",
    rf"(?:/|(?:divided?|split|shared?)(?: {_THAT})? (?:by|between|among)) ?(?P<n>{_NUMBER})"
    r"(?: people| of us)?": "{that} / {n}",
}
_ITEM = r"(?P<items>[\w'’%-]+(?:,? [\w'’%-]+){0,7}?)"
_ONE_MORE = re.compile(
    rf"(?i)(?:(?:oh,? )?(?:and(?: also)?|also|plus),?(?: add)?|add) {_ITEM}"
    r"(?: too| as well)?(?:,? please)?[.!]*"
)
_ONE_LESS = re.compile(rf"(?i)(?:remove|delete|take off) (?:the )?{_ITEM}(?:,? please)?[.!]*")
# With one of these it is a sentence of its own, and no name of a thing.
_NO_ITEM = re.compile(
    r"(?i)\b(?:I|me|my|you|we|it|that|this|them|those|one|all|everything|to|from|on|at|is|are|do"
    r"|what|when|where|how|why|thanks?|then|done|bye|no|not|nothing|lists?|reminders?|timers?"
    r"|alarms?|notes?|last|first|show|read|tell|set|start|stop|cancel|remove|delete|clear|tick)\b"
)


def next_step(message: str, _: Arguments, result: str) -> str | None:
    # A rounded result would carry its error into the next step.
    last = re.search(r" = (-?[\d.]+)$", result) or _ONE_FIGURE.fullmatch(result)
    if not last or "≈" in result:
        return None
    that = f"({last[1]})" if last[1].startswith("-") else last[1]
    text = _bare(message)
    for form, step in _STEPS.items():
        if found := re.fullmatch(rf"(?:{_THAT} )?{form}", text, re.IGNORECASE):
            n = found["n"].lower()
            return step.format(that=that, n=_COUNTS.index(n) + 2 if n in _COUNTS else n)
    spelled, count = re.subn(rf"(?i)\b{_THAT}\b", that, text)
    return spelled if count == 1 else None


def next_conversion(message: str, last: Arguments, _: str) -> str | None:
    if not last:
        return None
    text = _bare(message)
    if re.fullmatch(r"-?\d+(?:\.\d+)?", text):
        return f"{text} {last['from_unit']} in {last['to_unit']}"
    unit = re.fullmatch(rf"(?i)(?:{_THAT} )?(?:in|to|into) (\D+)", text)
    return unit and f"{last['value']} {last['from_unit']} in {unit[1]}"


def next_city(message: str, _: Arguments, result: str) -> str | None:
    city = re.fullmatch(r"(?i)(?:and(?: in)?|(?:what|how) about(?: in)?|in) (\D+?)\W*", message)
    return f"the time in {city[1]}" if city and re.match(r"It is \d\d:", result) else None


def next_on_list(message: str, last: Arguments, _: str) -> str | None:
    name = last.get("list") or (last.get("words") if last.get("kind") == "list" else "")
    for form, request in ((_ONE_MORE, "add {} to"), (_ONE_LESS, "remove {} from")):
        if name and (found := form.fullmatch(message)) and not _NO_ITEM.search(found["items"]):
            return f"{request.format(found['items'])} my {name} list"
    return None


def _bare(message: str) -> str:
    return asked_for(_LEAD.sub("", message, count=1))
