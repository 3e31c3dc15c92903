"""JSON with comments and trailing commas, and edits that leave the rest of the text as it was."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from coterie.storage.errors import CoterieError

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
# A web page indents with no-break spaces.
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|[\ufeff\xa0]")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_INDENT = re.compile(r"[ \t]*")


@dataclass(frozen=True, slots=True)
class _Member:
    key: str
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    """Text that holds nothing but comments is an empty object."""
    try:
        return json.loads(_plain(text).rstrip() or "{}", object_pairs_hook=_without_twins)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise CoterieError(
            f"It is not valid JSON at line {error.lineno}, column {error.colno}: {cause}."
        ) from None
    except RecursionError, ValueError:
        raise CoterieError("It is nested too deeply, or holds too long a number.") from None


def with_member(text: str, path: Sequence[str], key: str, value: Any) -> str:
    """Set a key of the object at `path`."""
    plain = _plain(text)
    members = _members(plain, _find(plain, path))[0] if plain.strip() else []
    if old := {member.key: member for member in members}.get(key):
        written = _written(value, _newline_of(text) + _indent_at(text, old.start))
        return text[: old.value_start] + written + text[old.end :]
    return with_new_members(text, path, {key: value})


def with_new_members(text: str, path: Sequence[str], new: Mapping[str, Any]) -> str:
    """Add keys that the object at `path` lacks."""
    if not new:
        return text
    newline = _newline_of(text)
    if not _plain(text).strip():
        text = f"{text}{newline}{{}}{newline}".lstrip()
    plain = _plain(text)
    opening = _find(plain, path)
    members, closing = _members(plain, opening)
    outer = _indent_at(text, opening)
    lead = newline + ((members and _indent_at(text, members[-1].start)) or outer + "  ")
    last = members[-1].end if members else opening + 1
    comma = "," if members and "," not in _blanked(_COMMENT, text)[last:closing] else ""
    added = ",".join(f"{lead}{_written(k, lead)}: {_written(v, lead)}" for k, v in new.items())
    before = text[:last] + comma + text[last:closing].rstrip()
    return before + added + newline + outer + text[closing:]


def without_member(text: str, path: Sequence[str], key: str) -> str:
    plain = _plain(text)
    members, closing = _members(plain, _find(plain, path))
    index = next((i for i, member in enumerate(members) if member.key == key), None)
    if index is None:
        return text
    member, bare = members[index], _blanked(_COMMENT, text)
    comma = bare.find(",", member.end, closing)
    if comma < 0 and index:
        comma = bare.find(",", members[index - 1].end)
    start = len(text[: member.start].rstrip(" \t"))
    rest_of_line = re.compile(r"[ \t]*,?[ \t]*\r?\n").match(text, member.end)
    end = rest_of_line.end() if rest_of_line and text[start - 1] == "\n" else member.end
    kept = (c for at, c in enumerate(text) if at != comma and not start <= at < end)
    return without_member("".join(kept), path, key)  # JSON lets a key repeat.


def _written(value: Any, line_start: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", line_start)


def _newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _plain(text: str) -> str:
    """Strict JSON, with every character where it was."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _without_twins(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON keeps the last of two keys, which would drop a server in silence."""
    merged = dict(pairs)
    for key, value in pairs:
        if isinstance(value, dict) and value != merged[key]:
            raise CoterieError(f"The key {key!r} is there twice; join the two, or rename one.")
    return merged


def _find(plain: str, path: Sequence[str]) -> int:
    opening = plain.index("{")
    for key in path:
        opening = {member.key: member for member in _members(plain, opening)[0]}[key].value_start
    return opening


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object that opens here, and where it closes."""
    decoder, members, end = json.JSONDecoder(), [], opening + 1
    while plain[start := _after(_BETWEEN, plain, end)] != "}":
        key, end = decoder.raw_decode(plain, start)
        value_start = _after(_BETWEEN, plain, end)
        end = decoder.raw_decode(plain, value_start)[1]
        members.append(_Member(key, start, value_start, end))
    return members, start


def _indent_at(text: str, position: int) -> str:
    line = text.rfind("\n", 0, position) + 1
    return text[line : _after(_INDENT, text, line)]


def _after(run: re.Pattern[str], text: str, position: int) -> int:
    return found.end() if (found := run.match(text, position)) else position
