"""CSV files and workbooks, by row."""

import csv
import datetime
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from coterie.storage.documents.formats import (
    MAX_CELLS,
    MAX_TEXT_FILE_BYTES,
    TOO_MANY_CELLS,
    UnreadableError,
    format_of,
)
from coterie.storage.documents.readers.lines import (
    ENCRYPTED,
    Line,
    check_package,
    labelled,
    read_text,
)
from coterie.storage.documents.sentences import pieces
from coterie.storage.documents.sheets.amounts import read_amount
from coterie.storage.documents.sheets.table import Cell, Table, shown, table_of

_SEPARATORS = "\t;,|"  # In a tie the first wins, as a comma may be inside a number.
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_SAMPLE_CHARACTERS = 20_000


def read_rows(path: Path) -> Iterator[Line]:
    for table in read_tables(path):
        for header, rows in (((), table.preamble), (table.header, table.rows)):
            for row in rows:
                for text in pieces(labelled(header, map(shown, row.cells))):
                    yield Line(text, heading=table.sheet, span=(row.number, row.number))


def read_tables(path: Path) -> Iterator[Table]:
    return _read_csv(path) if format_of(path.name) == "csv" else _read_workbook(path)


def _read_csv(path: Path) -> Iterator[Table]:
    text = read_text(path)
    if declared := _DECLARED.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _separator(text[:_SAMPLE_CHARACTERS])
    csv.field_size_limit(MAX_TEXT_FILE_BYTES)
    rows = _split(text, separator, strict=separator != "\t")
    try:
        yield table_of("", rows, decimal_mark="," if separator == ";" else ".")
    except csv.Error as error:
        raise UnreadableError("a quotation mark in it is never closed; fix that row") from error


def _split(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    last = ["\0"]  # It comes out as a row of its own unless an open quotation swallows it.
    lines = itertools.chain(io.StringIO(text), last)
    row: list[str] = []
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        if row != last:
            yield row
    if strict and row != last:
        raise csv.Error


def _separator(sample: str) -> str:
    """The one that splits the most rows into the same number of cells."""
    first, *rest = sample.split("\n")[:50]
    if "," not in first and all(read_amount(line) for line in rest if line.strip()):
        return ";"  # One column of numbers, whose commas are their own.

    def agreeing(separator: str) -> int:
        widths = Counter(len(row) for row in _split(sample, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    return max(_SEPARATORS, key=agreeing)


def _read_workbook(path: Path) -> Iterator[Table]:
    check_package(path)
    try:
        workbook = CalamineWorkbook.from_path(path)
    except PasswordError as error:
        raise UnreadableError(ENCRYPTED) from error
    with workbook:
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                yield table_of(about.name, _grid(workbook, about.name))


def _grid(workbook: CalamineWorkbook, name: str) -> Iterator[Iterator[Cell]]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    except CalamineError as error:
        if "Cell limit" in str(error):  # Its own, higher limit has no class.
            raise UnreadableError(TOO_MANY_CELLS) from error
        raise
    last_row, last_column = sheet.end or (0, 0)
    if (last_row + 1) * (last_column + 1) > MAX_CELLS:
        raise UnreadableError(TOO_MANY_CELLS)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return (map(_cell, row) for row in rows)


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return Decimal(f"{value:.15g}")  # The digits that a spreadsheet shows, with no binary dust.
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "minutes")
    return str(getattr(value, "value", value))  # An error has one, such as #DIV/0!.
