"""The team's coordinator. It is code, and only routes."""

import re
from collections.abc import Sequence

from coterie.runtime.squad.records.roster import Rule, Seat
from coterie.runtime.squad.wording import asks_for_tests
from coterie.tools.repo.checks import is_test

_ROLES = {
    "test": r"test|\bqa\b|quality",
    "docs": r"\bdoc|writer|devrel",
    "front": r"front|\bui\b|\bux\b|design",
    "back": r"back|\bapi\b|core|server|data",
    "lead": r"lead|architect",
}
_FRONT_FILE = re.compile(
    r"\.(?:[jt]sx|s?css|html|vue|svelte|qml)$|(?:^|/)(?:components|ui|frontend)/"
)


def has_role(seat: Seat, kind: str) -> bool:
    return bool(re.search(_ROLES[kind], seat.role, re.IGNORECASE))


def with_role(seats: Sequence[Seat], kind: str) -> Seat | None:
    return next((seat for seat in seats if has_role(seat, kind)), None)


def ranked(seats: Sequence[Seat], rules: Sequence[Rule], text: str, path: str) -> list[Seat]:
    """Best first: by name, the longest module, the kind of file, keywords, role, then the lead."""
    kind = _kind_of_work(text, path)

    def fit(seat: Seat) -> tuple[object, ...]:
        own = [rule for rule in rules if _means(rule.member, seat)]
        modules = [r.module for r in own if r.module and f"{path}/".startswith(f"{r.module}/")]
        keywords = sum(_says(text, word) for rule in own for word in rule.keywords)
        aside = any(has_role(seat, other) for other in ("test", "docs") if other != kind)
        return (
            bool(
                re.search(
                    rf"(?i)(?:^|[.:\n] *){re.escape(seat.name)}[,:] |@{re.escape(seat.name)}\b",
                    text,
                )
            ),
            max(map(len, modules), default=0),
            kind in ("test", "docs") and has_role(seat, kind),
            not aside,
            keywords,
            has_role(seat, kind),
            has_role(seat, "lead"),
        )

    return sorted(seats, key=fit, reverse=True)


def can_fix(seat: Seat, paths: Sequence[str]) -> bool:
    """A writer is not handed code, nor a tester the code that it judges."""
    kinds = {_kind_of_work("", path) for path in paths} or {"back"}
    return all(kinds == {kind} for kind in ("test", "docs") if has_role(seat, kind))


def _kind_of_work(text: str, path: str) -> str:
    if asks_for_tests(text) or is_test(path):
        return "test"
    if path.lower().endswith((".md", ".rst", ".adoc")):
        return "docs"
    return "front" if _FRONT_FILE.search(path) else "back"


def _means(cell: str, seat: Seat) -> bool:
    return _says(cell, seat.name) or cell.casefold() == seat.role.casefold()


def _says(text: str, phrase: str) -> bool:
    return bool(re.search(rf"(?i)(?<!\w){re.escape(phrase)}s?(?!\w)", text))
