"""Counts and totals that a question asks for, worked out by code so that they count as data."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from coterie.runtime.grounding.check import lexicon
from coterie.runtime.grounding.check.cells import Cell, cells_of
from coterie.runtime.grounding.check.clauses import tokens_of
from coterie.runtime.grounding.evidence import Finding
from coterie.storage.messages import Data
from coterie.tools.curator import COUNT, LEFT_OUT
from coterie.tools.relevance import words_of

_TOTAL = re.compile(r"(?i)\b(?:totals?|sum|altogether|combined|add(?:s|ed)? up|in all)\b")
_AVERAGE = re.compile(r"(?i)\b(?:average|mean)\b")
_HOW_MANY = re.compile(r"(?i)\b(?:how many|number of|count)\b")
_MAX_FIGURES = 4


def with_figures(finding: Finding, question: str) -> Data:
    data = finding.data
    if data.prose or len(data.records) < 2 or LEFT_OUT in data.summary:
        return data
    columns: dict[str, list[Cell]] = {}
    for cell in cells_of([finding]):
        if cell.record is not None:
            columns.setdefault(cell.field, []).append(cell)
    keys = {token.key for token in tokens_of(question) if token.is_content or token.is_value}
    figures = [*_sums(columns, question, keys), *_counts(columns, question, keys)]
    return replace(data, summary=dict(figures[:_MAX_FIGURES]) | data.summary)


def _sums(
    columns: dict[str, list[Cell]], question: str, keys: set[str]
) -> Iterator[tuple[str, str]]:
    numeric = {
        name: [cell.amount for cell in cells if cell.amount]
        for name, cells in columns.items()
        if all(cell.amount for cell in cells) and not cells[0].words & lexicon.TITLES
    }
    named = [
        name for name in numeric if columns[name][0].words & lexicon.kin(*keys) - lexicon.NEUTRAL
    ]
    for name in named or [name for name in numeric if columns[name][0].words & lexicon.PRICES]:
        amounts = numeric[name]
        units = {amount.unit for amount in amounts}
        if len(units) > 1 or len(_units_beside(columns, name)) > 1:
            continue
        total, unit = sum((amount.amount for amount in amounts), Decimal()), units.pop()
        if _TOTAL.search(question):
            yield f"total of all {words_of(name)}", f"{total:f} {unit or ''}".strip()
        if _AVERAGE.search(question):
            mean = Decimal(f"{total / len(amounts):.2f}").normalize()  # `round` has a size limit.
            yield f"average {words_of(name)}", f"{mean:f} {unit or ''}".strip()


def _units_beside(columns: dict[str, list[Cell]], name: str) -> set[str | None]:
    """Those that other fields give this one, with currencies that have no known spelling."""
    if columns[name][0].words & lexicon.PRICES:
        for other, cells in columns.items():
            if "currency" in other.casefold() and other != name:
                return {cell.text.casefold() for cell in cells}
    return {cell.unit for cell in columns[name]}


def _counts(
    columns: dict[str, list[Cell]], question: str, keys: set[str]
) -> Iterator[tuple[str, str]]:
    for name, cells in columns.items() if _HOW_MANY.search(question) else ():
        if cells[0].truth is not None and cells[0].words & lexicon.kin(*keys) - lexicon.NEUTRAL:
            yield f"{COUNT} with {words_of(name)}", str(sum(cell.truth is True for cell in cells))
            continue
        asked = (c for c in cells if c.kind == "word" and {t.key for t in c.tokens} <= keys)
        for text in dict.fromkeys(cell.text for cell in asked if cell.tokens):
            if (count := sum(cell.text == text for cell in cells)) < len(cells):
                yield f"{COUNT} with {words_of(name)} {text}", str(count)
