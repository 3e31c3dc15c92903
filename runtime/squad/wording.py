"""What code reads from the English of a task. Any other language makes one part of it."""

import re
from itertools import pairwise

_VERBS = (
    "add|change|correct|create|delete|describe|document|extend|fix|implement|improve|make|mention"
    "|move|refactor|remove|rename|replace|rewrite|simplify|update|write|complete|finish"
)
_LEAD_IN = r"(?:(?:please|also|then|and|now|next|finally),? |[\w-]+[,:] )*"
_COMMAND = re.compile(rf"(?i){_LEAD_IN}(?:{_VERBS})\b")
# "Make the tests pass" is how the work will be judged, and no work of its own.
_CONDITION = re.compile(r"(?i)\W*(?:\w+ )?make (?:sure|.*\b(?:pass|green)\b)")
_PIECE = re.compile(
    r"(?is)```.*?```|(?P<gap>(?<!\n)\n++ *+(?:[-*•]|\d+[.)]) +|(?<=[.;!])\s+"
    rf"|,? and (?:then )?(?=(?:{_VERBS}) ))"
)
_TESTS = re.compile(r"(?i)\b(?:add|write|create|extend) (?:[\w-]+ ){0,3}(?:unit)?tests?\b")
_ADDS = re.compile(rf"(?i){_LEAD_IN}(?:add|create|describe|document|mention|write)\b")
_STANDING = re.compile(
    r"(?im)(?:^|(?<=[.!]))[ \t]*((?:always|never|from now on)\b[^\n]*?"
    # With no full stop, it ends with its line unless the next one may go on with it.
    rf"(?:[.!](?=\s|$)|(?=\Z|\n\n|\n(?:always|never|from now on|{_VERBS})\b)))"
)
_HEADER = re.compile(
    r"(?i)\b(?:parameter|argument|signature|docstring|type hint|annotat|async|renam)"
)
_MECHANICAL = re.compile(r"(?i)\b(?:typo|spelling|rename|bump|comment|docstring|whitespace)s?\b")
_HIGH_STAKES = re.compile(
    r"(?i)\b(?:auth(?:enticat\w+|ori[sz]\w+)?|login|passwords?|payments?|billing|migrations?"
    r"|privacy|secrets?|credentials?|production)\b"
)


def parts_of(task: str) -> list[str]:
    """Each command in the task, with the sentences that go with it."""
    text = task.strip()
    gaps = [gap for gap in _PIECE.finditer(text) if gap["gap"]]
    starts = [0, *(gap.end() for gap in gaps)]
    ends = [*(gap.start() for gap in gaps), len(text)]
    commands = [
        number
        for number, (start, end) in enumerate(zip(starts, ends, strict=True))
        if _COMMAND.match(text[start:end]) and not _CONDITION.match(text[start:end])
    ]
    firsts = [0, *commands[1:], len(starts)]  # What comes before the first command goes with it.
    return [text[starts[first] : ends[after - 1]] for first, after in pairwise(firsts)]


def is_command(text: str) -> bool:
    """Whether it asks for a change, where "describe the parser" asks for an answer."""
    return bool(_COMMAND.match(text)) and not re.match(r"(?i)\W*(?:please )?describe", text)


def standing_rules(task: str) -> list[str]:
    """Preferences that are meant to outlast the task."""
    return _STANDING.findall(task)


def asks_for_tests(text: str) -> bool:
    return bool(_TESTS.search(text))


def asks_to_add(text: str) -> bool:
    return bool(_ADDS.match(text.strip()))


def may_change_header(text: str) -> bool:
    return bool(_HEADER.search(text))


def is_mechanical(text: str) -> bool:
    return bool(_MECHANICAL.search(text.partition("\n")[0]))


def is_about_hanging(text: str) -> bool:
    return bool(
        re.search(r"(?i)\b(?:hang|freez|infinite|endless|forever|deadlock|time.? ?out)", text)
    )


def is_high_stakes(text: str) -> bool:
    return bool(_HIGH_STAKES.search(text))
