"""Finds the place that an edit means, or says what is really there."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from heapq import nlargest

from coterie.storage.errors import CoterieError
from coterie.tools.repo.files import Document, lines_of

_NEAREST_LINES = 30


def edited(document: Document, old: str, new: str) -> Document:
    """`old` must occur once, exactly or but for its whitespace."""
    wanted, replacement = _trimmed(lines_of(old)), _trimmed(lines_of(new))
    if not wanted:
        raise CoterieError("`old` is empty. Quote the lines to replace, or use write_file.")
    lines = document.lines
    for same in (str, _squeezed):
        if starts := _occurrences(lines, wanted, same):
            _require_one(starts)
            end = starts[0] + len(wanted)
            moved = _reindented(replacement, wanted, lines[starts[0] : end])
            return document.with_lines(starts[0], end, moved)
    text, part = document.text, "\n".join(wanted)
    if found := [match.start() for match in re.finditer(re.escape(part), text)]:
        _require_one(starts := [text.count("\n", 0, position) for position in found[:10]])
        end = starts[0] + len(wanted)
        changed = "\n".join(lines[starts[0] : end]).replace(part, "\n".join(replacement), 1)
        return document.with_lines(starts[0], end, changed.split("\n"))
    start = _nearest(lines, wanted)
    shown = "\n".join(lines[start : start + min(len(wanted) + 1, _NEAREST_LINES)])
    raise CoterieError(f"`old` is not in the file. The nearest lines, from {start + 1}:\n{shown}")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _trimmed(lines: list[str]) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def _squeezed(line: str) -> str:
    return " ".join(line.split())


def _occurrences(lines: Sequence[str], wanted: list[str], same: Callable[[str], str]) -> list[int]:
    have, want = [*map(same, lines)], [*map(same, wanted)]
    return [n for n, line in enumerate(have) if line == want[0] and have[n : n + len(want)] == want]


def _require_one(starts: Sequence[int]) -> None:
    if len(starts) > 1:
        places = ", ".join(str(start + 1) for start in starts[:10])
        raise CoterieError(f"`old` occurs more than once, at lines {places}. Quote more lines.")


def _reindented(new: list[str], quoted: list[str], real: Sequence[str]) -> list[str]:
    """Each indent that the model wrote becomes the one that the file has in its place."""
    pairs = zip(quoted, real, strict=True)
    meant = {indent_of(wrote): indent_of(has) for wrote, has in pairs if wrote.strip()}

    def moved(line: str) -> str:
        known = max((indent for indent in meant if line.startswith(indent)), key=len, default=None)
        return line if known is None or not line.strip() else meant[known] + line[len(known) :]

    return [*map(moved, new)]


def _nearest(lines: Sequence[str], wanted: list[str]) -> int:
    quoted = wanted[:_NEAREST_LINES]
    words = set(re.findall(r"\w+", " ".join(quoted)))
    shared = [len(words.intersection(re.findall(r"\w+", line))) for line in lines]
    likely = nlargest(20, range(len(lines)), key=lambda n: sum(shared[n : n + len(quoted)]))
    matcher = SequenceMatcher(None, b=_squeezed(" ".join(quoted))[:1000], autojunk=False)

    def likeness(start: int) -> float:
        matcher.set_seq1(_squeezed(" ".join(lines[start : start + len(quoted)]))[:1000])
        return matcher.ratio()

    return max(likely, key=likeness, default=0)
