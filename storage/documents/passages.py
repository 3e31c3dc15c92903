"""A file as passages that know where they come from."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from coterie.storage.documents.formats import (
    MAX_CHARACTERS,
    TOO_LONG,
    UnreadableError,
    format_of,
    is_spreadsheet,
)
from coterie.storage.documents.readers.lines import Line, opening
from coterie.storage.documents.seam import Passage
from coterie.storage.documents.sheets.table import place_of
from coterie.storage.messages import Source

_PASSAGE_CHARACTERS = 600
_NOT_TEXT = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff]")


def read_passages(path: Path) -> tuple[list[Passage], str]:
    """What could be read, and why the rest could not. A parser may crash: use a worker."""
    groups: list[list[Line]] = []
    size = total = 0
    problem = ""
    try:
        with opening(path):
            for line in _lines(path):
                if (total := total + len(line.text)) > MAX_CHARACTERS:
                    raise UnreadableError(TOO_LONG)
                size += len(line.text)
                if not groups or size > _PASSAGE_CHARACTERS or _apart(groups[-1][-1], line):
                    groups.append([])
                    size = len(line.text)
                groups[-1].append(line)
    except UnreadableError as error:
        problem = str(error)
    return [_passage(str(path), lines) for lines in groups], problem


def _apart(before: Line, line: Line) -> bool:
    return (before.page, before.heading) != (line.page, line.heading)


def _passage(path: str, lines: Sequence[Line]) -> Passage:
    first, last = lines[0], lines[-1]
    place = first.heading
    if first.span and last.span:
        unit = "row" if is_spreadsheet(path) else "line"
        place = place_of(first.heading, first.span[0], last.span[1], unit)
    text = "\n".join(_NOT_TEXT.sub(" ", line.text) for line in lines)
    return Passage(text, Source(path, first.page, _NOT_TEXT.sub(" ", place)))


def _lines(path: Path) -> Iterator[Line]:
    # Each parser takes longer to import than most files take to read.
    match format_of(path.name):
        case "pdf":
            from coterie.storage.documents.readers.pdf import read_pdf as read
        case "word":
            from coterie.storage.documents.readers.word import read_word as read
        case "markdown":
            from coterie.storage.documents.readers.markup import read_markdown as read
        case "html":
            from coterie.storage.documents.readers.markup import read_html as read
        case "csv" | "workbook":
            from coterie.storage.documents.readers.sheets import read_rows as read
        case "code":
            from coterie.storage.documents.readers.plain import read_code as read
        case "foreign":
            raise UnreadableError(
                f"{path.suffix} files are not supported; save it as PDF, .docx or .xlsx"
            )
        case _:
            from coterie.storage.documents.readers.plain import read_prose as read
    return read(path)
