"""Sums, averages, counts and extremes of a spreadsheet, over all of its rows, as sentences."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from unicodedata import normalize

from coterie.storage.documents.formats import TOO_MUCH_MEMORY, UnreadableError
from coterie.storage.documents.seam import Passage
from coterie.storage.documents.sheets.amounts import written
from coterie.storage.documents.sheets.selection import Selection, select, unmet_restrictions
from coterie.storage.documents.sheets.table import Row, Table, place_of, shown
from coterie.storage.documents.words import content_words
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Source

_OPERATIONS = {
    "average": r"\b(?:average|mean|média)\b|平均|औसत",
    "highest": r"\b(?:highest|largest|biggest|max(?:imum)?|(?<!at )most|maior)\b|最高|最大",
    "lowest": r"\b(?:lowest|smallest|min(?:imum)?|(?<!at )least|cheapest|menor)\b|最低|最小",
    "count": r"\b(?:how many|count|number of|quant[oa]s)\b|多少[行条]",
    "total": r"\b(?:totals?|sum|add (?:\w+ ){0,3}up|altogether|som[ae]r?)\b|合计|总|求和|कुल|जोड़"
    r"|\bhow much\b.*\b(?:spen[dt]|earn|ma[kd]e|s(?:ell|old))",
}
_ABOUT_THE_FILE = "spreadsheet sheet table workbook excel csv xlsx column row total all each month"
_MAX_LINES = 30
_MAX_PLACES = 8  # Of an average.


def operation_in(question: str) -> str | None:
    return next(
        (name for name, words in _OPERATIONS.items() if re.search(words, question, re.I)), None
    )


def work_out(path: Path, question: str) -> Iterator[Passage]:
    """A parser may crash: use a worker."""
    from coterie.storage.documents.readers.lines import opening
    from coterie.storage.documents.readers.sheets import read_tables

    try:
        with opening(path):
            tables = [table for table in read_tables(path) if table.rows]
        return iter([*_passages(path, tables, question)])
    except UnreadableError as error:
        cause = str(error)
    except MemoryError:
        cause = TOO_MUCH_MEMORY
    raise CoterieError(f"{path.name} was not read: {cause}.")


def _passages(path: Path, tables: Sequence[Table], question: str) -> Iterator[Passage]:
    question = re.sub(re.escape(path.name), " ", question, flags=re.IGNORECASE)
    words = {*content_words(question)}
    tables = [t for t in tables if t.sheet and {*content_words(t.sheet)} <= words] or tables
    accounted = {*content_words(f"{path.stem} {_ABOUT_THE_FILE}")}
    lines = []
    for table in tables:
        chosen = select(table, question)
        accounted |= chosen.used | {*content_words(table.sheet)}
        place = place_of(table.sheet, table.rows[0].number, table.rows[-1].number)
        lead = f"In {table.sheet}: " if len(tables) > 1 else ""
        texts = _sentences(table, chosen, operation_in(question) or "total", words)
        lines += [Passage(lead + text, Source(str(path), place=place)) for text in texts]
    if not lines:
        raise CoterieError(f"{path.name} has no column of numbers to work with.")
    # Said first, so that a figure for all rows is never taken for the one that was asked for.
    if unmet := [*unmet_restrictions(question, accounted)]:
        yield Passage(
            f"I could not pick rows by “{unmet[0]}”, so that is ignored.", lines[0].source
        )
    yield from lines[:_MAX_LINES]
    if len(lines) > _MAX_LINES:
        yield Passage(f"{len(lines) - _MAX_LINES} more lines are left out.", lines[0].source)


def _sentences(table: Table, chosen: Selection, operation: str, words: set[str]) -> Iterator[str]:
    where = f" where {' and '.join(chosen.conditions)}" if chosen.conditions else ""
    names = ({*content_words(table.header[column])} for column in chosen.columns)
    if operation == "count" and not chosen.conditions[-1:] and any(name & words for name in names):
        operation = "total"  # "How many units", where a column holds them.
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for row in chosen.rows if chosen.group is not None else ():
        label = shown(row[chosen.group or 0]) or "(blank)"
        groups[spellings.setdefault(normalize("NFKC", label).casefold(), label)].append(row)
    if operation == "count" or not chosen.rows:
        yield f"There {'is' if len(chosen.rows) == 1 else 'are'} {_rows(len(chosen.rows))}{where}."
        yield from (f"{name}: {_rows(len(rows))}." for name, rows in groups.items())
        return
    for column in chosen.columns:
        name = table.name(column)
        counted = [row for row in chosen.rows if table.value(row, column) is not None]
        if not counted:
            continue
        if operation in ("highest", "lowest"):
            yield _extreme(table, column, operation, groups or {"": counted}, where)
        else:
            figure = _figure(table, column, counted, operation)
            label = name if name.casefold() == operation else f"{operation} {name}"
            yield f"The {label} is {figure}, over {_rows(len(counted))}{where}."
            for group, rows in groups.items():
                if figure := _figure(table, column, rows, operation):
                    yield f"{group}: {figure}."
        yield from _caveats(table, column, chosen.rows)
    if chosen.totals_left_out and chosen.columns:
        yield f"That leaves out {_rows(chosen.totals_left_out)} of totals in the sheet itself."


def _figure(table: Table, column: int, rows: Sequence[Row], operation: str) -> str:
    """Amounts in different currencies are kept apart."""
    by_unit: defaultdict[str, list[Decimal]] = defaultdict(list)
    for row in rows:
        if (value := table.value(row, column)) is not None:
            by_unit[table.amounts[column][row.number].unit].append(value)
    if len(by_unit) == 2 and "" in by_unit:
        bare = by_unit.pop("")
        next(iter(by_unit.values())).extend(bare)
    figures = []
    for unit, values in by_unit.items():
        total = sum(values, Decimal())
        places = max(-int(value.as_tuple().exponent) for value in values)
        average = Decimal(f"{total / len(values):.{min(max(2, places), _MAX_PLACES)}f}")
        result = average if operation == "average" else total
        figures.append(written(result, unit, 2 if places > 0 else 0))
    return " and ".join(figures)


def _extreme(
    table: Table, column: int, operation: str, groups: dict[str, list[Row]], where: str
) -> str:
    if "" in groups:
        groups = {f"row {r.number} ({', '.join(table.labels(r)[:3])})": [r] for r in groups[""]}
    sums = {
        name: sum(values)
        for name, rows in groups.items()
        if (values := [v for row in rows if (v := table.value(row, column)) is not None])
    }
    best = (max if operation == "highest" else min)(sums.values())
    winners = [name for name, total in sums.items() if total == best]
    figure = _figure(table, column, groups[winners[0]], "total")
    summed = "total " * any(len(rows) > 1 for rows in groups.values())
    listed = " and ".join(winners[:5]).replace(" ()", "")
    return f"The {operation} {summed}{table.name(column)}{where} is {figure}, for {listed}."


def _caveats(table: Table, column: int, rows: Sequence[Row]) -> Iterator[str]:
    amounts = table.amounts[column]
    if odd := [row for row in rows if row[column] != "" and row.number not in amounts]:
        example = f"such as “{shown(odd[0][column])[:40]}” in row {odd[0].number}"
        yield f"{table.name(column)} is not a number in {_rows(len(odd))}, {example}."
    unclear = (row for row in rows if row.number in amounts and amounts[row.number].ambiguous)
    if table.decimal_mark(column) is None and (row := next(unclear, None)):
        yield (
            f"“{shown(row[column])}” could be read two ways, and was "
            f"taken as {table.value(row, column)}."
        )


def _rows(count: int) -> str:
    return f"{count:,} row{'' if count == 1 else 's'}"
