"""What the map knows about one file."""

from typing import Literal, NamedTuple

Kind = Literal["type", "function", "constant"]


class Symbol(NamedTuple):
    name: str
    kind: Kind
    start: int  # Lines, from 0, with `end` left out.
    end: int
    parent: int  # The index of the symbol that holds it, or -1.
    signature: str


class Outline(NamedTuple):
    symbols: list[Symbol]
    imports: list[str]  # As written.
    package: str
    names: list[str]  # The words that it uses, in a language where files share names.
