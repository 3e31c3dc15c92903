"""Which files are read, as what, and up to what size."""

import os
import re
from collections.abc import Iterable
from typing import Literal

Format = Literal["pdf", "word", "markdown", "html", "text", "code", "csv", "workbook", "foreign"]

MAX_FILE_BYTES = 200_000_000
MAX_TEXT_FILE_BYTES = 30_000_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_CHARACTERS = 3_000_000  # Of one file's text, in the index.
MAX_CELLS = 10_000_000  # Of one sheet.
TOO_LONG = f"only its first {MAX_CHARACTERS:,} characters are searched; split it"
TOO_MANY_CELLS = f"a sheet has over {MAX_CELLS:,} cells; split it"
TOO_MUCH_MEMORY = "it needs too much memory; split it"

_SUFFIXES: dict[Format, str] = {
    "pdf": "pdf",
    "word": "docx",
    "markdown": "md markdown mdx",
    "html": "html htm xhtml",
    "text": "txt text rst org adoc tex",
    "csv": "csv tsv",
    "workbook": "xlsx xlsm xlsb xls ods",
    "code": "py pyi js mjs cjs jsx ts tsx vue svelte java kt scala go rs c h cc cpp cxx hpp cs m "
    "swift rb php pl lua r jl dart ex exs hs clj zig sh bash zsh ps1 bat sql css scss proto tf "
    "json yaml yml toml ini cfg xml",
    # Documents that people expect to be read, so they are told that they were not.
    "foreign": "doc rtf odt pages numbers ppt pptx odp epub",
}
_FORMATS = {f".{suffix}": name for name, listed in _SUFFIXES.items() for suffix in listed.split()}


class UnreadableError(Exception):
    """Its text says why, and what to do, in words that can follow the file's name."""


def format_of(path: str) -> Format | None:
    return _FORMATS.get(path[path.rfind(".") :].lower())


def is_spreadsheet(path: str) -> bool:
    return format_of(path) in ("csv", "workbook")


def name_of(path: str) -> str:
    return path.rpartition(os.sep)[2]


def title_of(path: str) -> str:
    """The file's name without its suffix."""
    name = name_of(path)
    return name.rpartition(".")[0] or name


def named_in(text: str, paths: Iterable[str]) -> list[str]:
    """The files whose whole name the text spells, the longest name first."""
    text = text.casefold()
    names = {path: name for path in paths if (name := name_of(path).casefold()) in text}
    spelled = set()
    for name in sorted(set(names.values()), key=len, reverse=True):
        # ASCII, as Chinese puts no space around a name. "old lease.pdf" uses up "lease.pdf".
        text, count = re.subn(rf"(?a)(?<![\w-]){re.escape(name)}(?!\w)", " ", text)
        if count:
            spelled.add(name)
    return sorted((path for path in names if names[path] in spelled), key=lambda p: -len(names[p]))
