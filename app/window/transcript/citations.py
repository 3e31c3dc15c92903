"""Where a value came from, and where in a drawn block it lies.

A citation never becomes part of the Markdown or its HTML, so no text can pose as one.
"""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from coterie.app.window.chips import file_name
from coterie.app.window.controls import shortened
from coterie.app.window.plain_text import qt_length
from coterie.app.window.transcript.blocks import Block, Mark
from coterie.storage.messages import Citation, Data, Record, Source, Text, ToolResult

_PRIVATE_USE = range(0xE000, 0xF900)
_MARKUP = " \t\r\n*_~`"


@dataclass(frozen=True, slots=True)
class Origin:
    tool: str
    data: Data
    citation: Citation
    words: str  # As the answer has them.

    @property
    def record(self) -> Record:
        index = self.citation.record
        return Record(self.data.summary) if index is None else self.data.records[index]

    @property
    def passage(self) -> str:
        return self.record.fields.get("text", "") if self.data.prose else ""

    @property
    def title(self) -> str:
        index, count = self.citation.record, len(self.data.records)
        noun = "passage" if self.data.prose else "record"
        which = "summary" if index is None else f"{noun} {index + 1} of {count}" * (count > 1)
        return " · ".join(filter(None, [shortened(self.tool, 60), which]))

    def tip(self) -> str:
        source, field, fields = self.record.source, self.citation.field, self.record.fields
        if self.passage:
            lines = [f"“{excerpt(self.passage, self.words, 320)}”"]
        else:
            # The first field usually names the record.
            names = dict.fromkeys(
                name for name in (next(iter(fields), ""), field) if name in fields
            )
            lines = [f"{shortened(name, 60)}: {shortened(fields[name], 200)}" for name in names]
        title = html.escape(source_name(source) if source else self.title)
        body = "".join(f"{html.escape(line)}<br>" for line in lines)
        action = "Click to open the file" if source else "Click to see it in full"
        wrapping = "pre-wrap" if len(body) > 70 else "pre"
        return f'<p style="white-space:{wrapping}"><b>{title}</b><br>{body}<i>{action}</i></p>'


class Drawn(NamedTuple):
    """A mark in a document, counted as Qt counts."""

    start: int
    end: int
    origin: Origin


def origins(text: Text, results: Mapping[str, ToolResult]) -> Iterator[Origin]:
    """The citations that point at something."""
    for citation in text.citations:
        result, index = results.get(citation.call_id), citation.record
        if result and result.data and (index is None or 0 <= index < len(result.data.records)):
            yield Origin(
                result.name, result.data, citation, text.text[citation.start : citation.end]
            )


def place_name(source: Source) -> str:
    return f"page {source.page}" if source.page else shortened(source.place, 40)


def source_name(source: Source) -> str:
    return " · ".join(filter(None, [file_name(source.path), place_name(source)]))


def excerpt(passage: str, words: str, limit: int) -> str:
    """The start of a passage, or the part of it that holds these words."""
    found = passage.find(words[:40])
    if found + min(len(words), 40) <= limit * 3 // 4:
        return shortened(passage, limit)
    start = found - limit // 3
    return "…" + shortened(passage[passage.find(" ", start, found) + 1 or start :], limit)


def marked(block: Block, text: str, cited: Sequence[Origin]) -> Block:
    """The block with a mark for each citation of `text` that falls in it."""
    first, last = block.span
    marks = []
    for origin in cited:
        start, end = max(first, origin.citation.start), min(last, origin.citation.end)
        if start < end and (words := text[start:end].strip(_MARKUP)):
            start = text.index(words, start)
            ends = (_offset_in(block, text, offset) for offset in (start, start + len(words)))
            marks.append(Mark(next(ends), next(ends), origin))
    return replace(block, marks=tuple(marks)) if marks else block


def locate(block: Block, drawn: str, draw: Callable[[Block], str]) -> list[Drawn]:
    """Find a block's marks in its drawn text, by drawing a copy with a signpost at each end."""
    used = {*block.text, *drawn}
    free = (sign for sign in map(chr, _PRIVATE_USE) if sign not in used)
    signed = [*zip(block.marks, free, free, strict=False)]
    posts = [post for m, one, other in signed for post in ((m.start, one), (m.end, other))]
    text = block.text
    for offset, sign in sorted(posts, reverse=True):
        text = text[:offset] + sign + text[offset:]
    copy, signs = draw(replace(block, text=text)), {ord(sign): None for _, sign in posts}
    found = []
    for mark, one, other in signed:
        start, end = copy.find(one), copy.find(other)
        if not 0 <= start < end or not (words := copy[start:end].translate(signs)):
            continue  # It is in markup that is not drawn, such as a link's address.
        # A signpost can upset the markup beside it, which moves the text by a little.
        about = len(copy[:start].translate(signs))
        places = (match.start() for match in re.finditer(f"(?={re.escape(words)})", drawn))
        if nearest := min(((abs(place - about), place) for place in places), default=None):
            before = qt_length(drawn[: nearest[1]])
            found.append(Drawn(before, before + qt_length(words), mark.origin))
    return found


def _offset_in(block: Block, text: str, offset: int) -> int:
    """A block may lack its lines' indents or repeat a table's head, so this counts from the end."""
    below = text[offset : block.span[1]].split("\n")
    lines = block.text.split("\n")[-len(below) :]
    return max(0, len(block.text) - len("\n".join([below[0], *lines[1:]])))
