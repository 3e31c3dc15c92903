"""The columns and rows of a table that a question means."""

import operator
import re
from calendar import month_name
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

from coterie.storage.documents.sheets.dates import readings
from coterie.storage.documents.sheets.table import Row, Table, shown
from coterie.storage.documents.words import content_words
from coterie.storage.errors import CoterieError

_TOTAL_ROW = re.compile(r"(?i)(?:grand |sub-? ?)?(?:totals?|sum|soma|合计|总计|小计|कुल|योग)\b\W*")
_NOT_A_MEASURE = re.compile(
    r"(?i)\b(?:id|no|nr|number|code|zip|postcode|phone|year|date|ref|sku|rank|invoice)\W*$|#"
)
_GROUPED = re.compile(r"(?i)\b(?:by|per|each|every|which|what|por)\s+((?:\w+ ?){1,3})")
_EXCEPT = re.compile(r"(?i)\b(?:except|excluding|without|apart from|other than|not|exceto)\b")
_TESTS = {
    **dict.fromkeys(["over", "above", "more than", "greater than"], operator.gt),
    **dict.fromkeys(["under", "below", "less than"], operator.lt),
    "at least": operator.ge,
    "at most": operator.le,
}
_SCALES = {"k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_BOUND = re.compile(
    rf"(?ai)\b(?P<denied>not? )?(?P<test>{'|'.join(_TESTS)})"
    rf" [$€£]?(?P<number>\d[\d,]*(?:\.\d+)?)(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
)
_MONTHS = {name: n for n, name in enumerate(month_name) if name}
_MONTH = f"(?:{'|'.join(_MONTHS)})"
_IN_MONTHS = re.compile(
    rf"(?ai)\b(?:in|for|of|during) ({_MONTH}\b(?:(?:,|,? and|,? or) {_MONTH}\b)*)"
)
_YEAR = re.compile(r"(?<![-/])\b(?:19|20)\d\d\b(?![-/])")
_SPAN_OF_YEARS = re.compile(r"(?i)\b(?:before|after|since|until|between|to) (?:\w+ )?\d{4}\b")
_EXCEPT_PERIOD = re.compile(rf"{_EXCEPT.pattern} (?:(?:in|for|during) )?(?:{_MONTH}|\d{{4}})\b")
_RESTRICTION = re.compile(
    r"(?i)\b(?:for|on|in|at|from|to|by|since|until|before|after|between|during|last|where|only)"
    r" (?:the |my |our )?(\w+)"
)


@dataclass(slots=True)
class Selection:
    rows: list[Row]
    columns: list[int]  # To be worked on.
    group: int | None = None
    conditions: list[str] = field(default_factory=list)  # In words.
    totals_left_out: int = 0
    used: set[str] = field(default_factory=set)  # The question's words that it accounts for.


def select(table: Table, question: str) -> Selection:
    words = {*content_words(question)}
    rows = [row for row in table.rows if not _sums_up(table, row)]
    names = {c: {*content_words(name)} for c, name in enumerate(table.header)}
    measures = [c for c in table.amounts if not _NOT_A_MEASURE.search(table.header[c])]
    closeness = {c: len(names[c] & words - {"total"}) / (len(names[c]) or 1) for c in table.amounts}
    named = [
        c
        for c in measures
        if closeness[c] and closeness[c] == max(map(closeness.__getitem__, measures))
    ]
    chosen = Selection(rows, named or measures, totals_left_out=len(table.rows) - len(rows))
    chosen.used = {word for name in names.values() for word in name}
    labels = [column for column in names if column not in measures]
    for phrase in _GROUPED.findall(question):
        grouping = (c for c in labels if names[c] & {*content_words(phrase)[:1]})
        chosen.group = next(grouping, chosen.group)
    for column in labels:
        # The 2000 of "over 2000" is no year, and no label.
        _keep_named(table, column, _BOUND.sub(" ", question), chosen)
    if len(chosen.columns) == 1:
        for bound in _BOUND.finditer(question):
            _keep_within(table, chosen.columns[0], bound, chosen)
    return chosen


def unmet_restrictions(question: str, accounted: set[str]) -> Iterator[str]:
    """Words such as "travel" in "the total for travel", which chose no row."""
    for phrase in (*_BOUND.finditer(question), *_SPAN_OF_YEARS.finditer(question)):
        if not {*content_words(phrase[0])} <= accounted:
            yield phrase[0]
    for word in _RESTRICTION.findall(question):
        if not {*content_words(word)} <= accounted:
            yield word


def _sums_up(table: Table, row: Row) -> bool:
    # Telling labels from numbers is the slow part, so it comes second.
    has_the_word = any(isinstance(cell, str) and _is_total(cell) for cell in row.cells)
    return has_the_word and any(map(_is_total, table.labels(row)[:2]))


def _is_total(label: str) -> bool:
    return bool(_TOTAL_ROW.fullmatch(label))


def _keep_within(table: Table, column: int, bound: re.Match[str], chosen: Selection) -> None:
    test, denied = _TESTS[bound["test"].lower()], bool(bound["denied"])
    scale = _SCALES[bound["scale"].lower()] if bound["scale"] else 1
    limit = Decimal(bound["number"].replace(",", "")) * scale
    values = ((row, table.value(row, column)) for row in chosen.rows)
    chosen.rows = [row for row, v in values if v is not None and test(v, limit) != denied]
    chosen.conditions.append(f"{table.name(column)} is {bound[0]}")
    chosen.used |= {*content_words(bound[0])}


def _period_in(text: str) -> tuple[list[str], list[str]]:
    """The months and the years that it names."""
    listed = _IN_MONTHS.search(text)
    months = re.findall(_MONTH, listed[1].title()) if listed else []
    return months, [] if _SPAN_OF_YEARS.search(text) else _YEAR.findall(text)


def _keep_period(
    table: Table, column: int, ways: list[dict[str, date]], text: str, keep: bool, chosen: Selection
) -> None:
    months, years = _period_in(text)
    if not (period := f"{' or '.join(months)} {' or '.join(years)}".strip()):
        return
    inside, *others = [
        {
            cell
            for cell, day in days.items()
            if not months or day.month in map(_MONTHS.get, months)
            if not years or str(day.year) in years
        }
        for days in ways
    ]
    if unclear := [cell for other in others for cell in inside ^ other]:
        raise CoterieError(
            f"“{min(unclear)}” in {table.name(column)} could be day first or month first; "
            "write the dates as year-month-day."
        )
    chosen.rows = [row for row in chosen.rows if (shown(row[column]) in inside) == keep]
    chosen.conditions.append(f"{table.name(column)} is {'' if keep else 'not '}in {period}")
    chosen.used |= {*content_words(period)}


def _keep_named(table: Table, column: int, question: str, chosen: Selection) -> None:
    cells = {c for c in {shown(row[column]) for row in table.rows} if c and not _is_total(c)}
    ways = [*readings(cells)] if cells else []
    denial = _EXCEPT.search(question)
    cut = denial.start() if denial else len(question)
    for text, keep in ((question[:cut], True), (question[cut:], False)):
        if ways:
            # "Without travel in March" leaves out travel, and "except in March" that month.
            _keep_period(table, column, ways, text, not _EXCEPT_PERIOD.match(text), chosen)
            continue
        words = {*content_words(text)} - chosen.used
        named = {c for c in cells if (own := {*content_words(c)}) and own <= words}
        if named:
            chosen.rows = [row for row in chosen.rows if (shown(row[column]) in named) == keep]
            spellings = {cell.casefold(): cell for cell in sorted(named, reverse=True)}
            listed = " or ".join(sorted(spellings.values()))
            chosen.conditions.append(f"{table.name(column)} is {'' if keep else 'not '}{listed}")
            chosen.used |= {word for cell in named for word in content_words(cell)}
