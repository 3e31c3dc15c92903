"""A stretch of one file that a model is asked to write anew."""

import re
from dataclasses import dataclass
from typing import Literal

from coterie.tools.repo.map.languages import language_of

_FILLER = re.compile(
    r'(?s)""".*?"""|\'\'\'.*?\'\'\'|/\*.*?\*/|(?:#|//|--) [^\n]*|\bpass\b|\bend\b|\.\.\.'
    r"|\breturn(?: None| null| nil| undefined)?\b|[\s{};]"
    r"|(?:raise|throw|panic|todo!|unimplemented!)(?i:[^\n]*(?:implement|todo)[^\n]*|\(\))"
)


@dataclass(frozen=True, slots=True)
class Target:
    path: str
    start: int  # Lines. The two are equal where something new is to be put.
    end: int
    kind: Literal["function", "lines", "new"]
    name: str = ""
    owner: str = ""  # The class that holds it.
    stub: bool = False
    suspected: bool = False  # A failing test reaches it.
    named: bool = False  # The task does.
    score: float = 0

    @property
    def label(self) -> str:
        return f"{self.name} in {self.path}" if self.name else self.path

    @property
    def is_prose(self) -> bool:
        return self.kind == "new" and self.path.lower().endswith((".md", ".rst", ".txt"))

    @property
    def language(self) -> str:
        return language.name if (language := language_of(self.path)) else ""


def header_size(lines: list[str], language: str) -> int:
    """How many lines a function has before its body, with Python's docstring."""
    opener = re.compile(r":\s*(?:#.*)?$" if language == "python" else r"(?:\{|\bdo|=)\s*$")
    depth = 0
    for number, line in enumerate(lines, 1):
        depth += line.count("(") - line.count(")")
        if depth <= 0 and (opener.search(line) or language in ("ruby", "lua")):
            rest = "\n".join(lines[number:])
            docstring = re.match(r"(?s)\s*[rRuU]?(\"\"\"|''').*?\1", rest)
            return number + (docstring[0].count("\n") + 1 if docstring else 0)
    return 0


def is_stub(lines: list[str], language: str) -> bool:
    size = header_size(lines, language)
    return bool(size) and not _FILLER.sub("", "\n".join(lines[size:]))
