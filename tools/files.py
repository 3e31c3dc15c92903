"""A file in the tools folder, as far as it is known without running it."""

import ast
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from coterie import assets
from coterie.storage.errors import CoterieError
from coterie.tools.seam import Problem

MAX_FILE_BYTES = 1_000_000
Kind = Literal["http", "python"]
SUFFIXES: dict[Kind, str] = {"http": ".toml", "python": ".py"}
OFF = ".off"  # Added to the name of a Python file that is turned off.
EXAMPLES = Path(assets.__file__).parent / "tools"

_FILE_NAME = re.compile(r"(?P<name>[^._#~].*\.(?:(?P<http>toml)|py))(?P<off>\.off)?", re.IGNORECASE)
_FUNCTION = re.compile(r"(?m)^(?:async +)?def +([^\W_]\w*)")
_NAME_KEY = re.compile(r"""(?m)^[ \t]*name\s*=\s*["']([^"'\n]+)""")


@dataclass(frozen=True, slots=True)
class ToolFile:
    name: str  # Such as notes.py, also while it is turned off.
    path: Path
    kind: Kind
    enabled: bool
    tool_names: tuple[str, ...] = ()  # As far as its text tells, for when it is off or broken.
    description: str = ""
    problems: tuple[Problem, ...] = ()

    @property
    def origin(self) -> str:
        return f"tools/{self.name}"

    @property
    def stem(self) -> str:
        return Path(self.name).stem

    @property
    def example(self) -> bool:
        """It ships with Coterie, and turning it on copies it into the folder."""
        return self.path.parent == EXAMPLES


def tool_file(path: Path) -> ToolFile | None:
    """None for a file whose name is no tool's, such as a helper module or an editor's copy."""
    if parts := _FILE_NAME.fullmatch(path.name):
        return ToolFile(
            parts["name"], path, "http" if parts["http"] else "python", not parts["off"]
        )
    return None


def template(kind: Kind) -> str:
    return read_text(EXAMPLES / "templates" / f"new{SUFFIXES[kind]}")


def read_bytes(path: Path) -> bytes:
    try:
        if not path.is_file():  # Opening a pipe would wait for ever.
            raise CoterieError("It is not a file, or a link to one that is gone.")
        check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise CoterieError(f"It cannot be read: {error.strerror}.") from error


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise CoterieError("It is not UTF-8 text; save it as UTF-8.") from error


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise CoterieError(f"It is larger than {MAX_FILE_BYTES:,} bytes.")


def check_text(file: ToolFile, text: str) -> None:
    """Refuse text of which it is plain, without running it, that it cannot work."""
    check_size(len(text.encode()))
    if file.kind == "http":
        from coterie.tools.http.definition import parse_definition

        parse_definition(text, file.stem)
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except SyntaxError as error:
        raise CoterieError(f"Line {error.lineno or 1}: {error.msg}.") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise CoterieError(f"It is not valid Python: {error}.") from error


def names_in(file: ToolFile, content: bytes) -> tuple[str, ...]:
    text = content.decode("utf-8-sig", "replace")
    if file.kind == "python":
        return tuple(_FUNCTION.findall(text))
    return tuple(_NAME_KEY.findall(text)[:1] or [file.stem])
