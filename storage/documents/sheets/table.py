"""A grid of cells as a table: where its header is, and what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from coterie.storage.documents.formats import MAX_CELLS, TOO_MANY_CELLS, UnreadableError
from coterie.storage.documents.sheets.amounts import Amount, read_amount

Cell = str | Decimal

_HEADER_WITHIN = 30
_YEAR = re.compile(r"(19|20)\d\d")


@dataclass(frozen=True, slots=True)
class Row:
    number: int  # As a spreadsheet program shows it.
    cells: tuple[Cell, ...]

    def __getitem__(self, column: int) -> Cell:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    sheet: str
    preamble: Sequence[Row]  # Titles above the header.
    header: Sequence[str]
    rows: Sequence[Row]
    usual_mark: str  # The decimal mark to assume when no cell shows it.

    def name(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    @cached_property
    def amounts(self) -> dict[int, dict[int, Amount]]:
        """By row number, for each column that is mostly numbers."""
        columns = {}
        for column in range(len(self.header)):
            filled = [row for row in self.rows if row[column] != ""]
            if any(read_amount(row[column]) for row in filled[:200]):
                read = {row.number: a for row in filled if (a := read_amount(row[column]))}
                if 2 * len(read) >= len(filled):
                    columns[column] = read
        return columns

    def decimal_mark(self, column: int) -> str | None:
        """The one that this column's numbers show, or else the other columns'."""
        return self._marks[column]

    def value(self, row: Row, column: int) -> Decimal | None:
        amount = self.amounts[column].get(row.number)
        return amount.value(self.decimal_mark(column) or self.usual_mark) if amount else None

    def labels(self, row: Row) -> list[str]:
        return [cell for cell in row.cells if isinstance(cell, str) and _is_text(cell)]

    @cached_property
    def _marks(self) -> dict[int, str | None]:
        marks = {}
        for column, amounts in self.amounts.items():
            shown = Counter(m for a in amounts.values() if len(a.readings) == 1 for m in a.readings)
            marks[column] = max(shown, key=shown.__getitem__, default=None)
        others = next(filter(None, marks.values()), None)
        return {column: mark or others for column, mark in marks.items()}


def table_of(sheet: str, grid: Iterable[Iterable[Cell]], decimal_mark: str = ".") -> Table:
    rows = [Row(n, cells) for n, cells in enumerate(map(_tidy, grid), 1) if cells]
    width = max((len(row.cells) for row in rows), default=0)
    if len(rows) * width > MAX_CELLS:
        raise UnreadableError(TOO_MANY_CELLS)
    at = _header_position(rows[:_HEADER_WITHIN])
    if at is None:
        return Table(sheet, (), [""] * width, rows, decimal_mark)
    header = [shown(rows[at][column]) for column in range(width)]
    body = [row for row in rows[at + 1 :] if row.cells != rows[at].cells]
    return Table(sheet, rows[:at], header, body, decimal_mark)


def shown(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:f}"


def place_of(sheet: str, first: int, last: int, unit: str = "row") -> str:
    span = f"{unit} {first}" if first == last else f"{unit}s {first}-{last}"
    return f"{sheet}, {span}" if sheet else span


def _tidy(row: Iterable[Cell]) -> tuple[Cell, ...]:
    cells = [" ".join(cell.split()) if isinstance(cell, str) else cell for cell in row]
    while cells and cells[-1] == "":
        cells.pop()
    return tuple(cells)


def _header_position(rows: Sequence[Row]) -> int | None:
    """The fullest row of names that comes before the first full row of data."""
    width = max(map(_filled, rows), default=0)
    named: list[int] = []
    for position, row in enumerate(rows):
        if all(cell == "" or _is_text(cell) or _YEAR.fullmatch(shown(cell)) for cell in row.cells):
            named.append(position)
        elif width == 1:
            return named[-1] if named else None
        # In a narrow table, a title such as "Account: 1234" fills a row too.
        elif _filled(row) == width and (width > 2 or any(_filled(rows[n]) > 1 for n in named)):
            break
    best = max(named, key=lambda n: _filled(rows[n]), default=None)
    if best is None or best == len(rows) - 1:
        return None
    return best if 2 * _filled(rows[best]) + (rows[best][0] == "") > width else None


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _is_text(cell: Cell) -> bool:
    return cell != "" and read_amount(cell) is None
