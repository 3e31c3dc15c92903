"""What every reader makes of its file, and the steps that they share."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from coterie.storage.documents.formats import (
    MAX_FILE_BYTES,
    MAX_TEXT_FILE_BYTES,
    MAX_UNPACKED_BYTES,
    TOO_MUCH_MEMORY,
    UnreadableError,
)

ENCRYPTED = "it is protected by a password; save a copy without one"
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_MAX_HEADING = 80


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence, a row of a table or a line of code."""

    text: str
    page: int | None = None
    heading: str = ""  # Or the sheet.
    span: tuple[int, int] | None = None  # Its first and last line or row in the file.


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """Check a file before a parser gets it, and put any failure into words."""
    try:
        if path.resolve() != path or not path.is_file():
            raise UnreadableError("it has been moved or deleted")
        _check_size(path.stat().st_size, MAX_FILE_BYTES)
        path.open("rb").close()  # Parsers report a lack of permission as damage.
        yield
    except UnreadableError, GeneratorExit:
        raise
    except MemoryError as error:
        raise UnreadableError(TOO_MUCH_MEMORY) from error
    except BaseException as error:  # A panic in a Rust parser is no Exception.
        cause = error.strerror if isinstance(error, OSError) else None
        damaged = f"it is damaged, or not really a {path.suffix} file; save it again"
        raise UnreadableError(cause.lower() if cause else damaged) from error


def read_text(path: Path) -> str:
    _check_size(path.stat().st_size, MAX_TEXT_FILE_BYTES)
    matches = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1)
    # Left to itself, it takes UTF-8 with many accents for Chinese.
    match = next((m for m in matches if "utf_8" in m.could_be_from_charset), matches.best())
    if match is None or "\0" in (text := str(match)):
        raise UnreadableError("it is not text; save it as UTF-8 text, Word or PDF")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_package(path: Path) -> None:
    """An Office file is a zip archive, unless it is encrypted."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES)
    elif "EncryptedPackage".encode("utf-16-le") in path.read_bytes():
        raise UnreadableError(ENCRYPTED)


def as_heading(text: str) -> str:
    return " ".join(text.split())[:_MAX_HEADING]


def labelled(header: Sequence[str], cells: Iterable[str]) -> str:
    """A row that can be read without the rest of its table."""
    pairs = ((header[n] if n < len(header) else "", cell) for n, cell in enumerate(cells))
    row = "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell.strip())
    return " ".join(row.split())


def table_rows(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """A table in a text. With two columns it usually pairs names with values."""
    width = max(map(len, rows), default=0)
    has_header = width > 2 and len(rows) > 1 and len(rows[0]) == width
    for row in rows[has_header:]:
        if len(row) == width == 2 and row[1].strip():
            yield labelled([row[0].rstrip(": ")], row[1:])
        else:
            yield labelled(rows[0] if has_header else (), row)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise UnreadableError(f"it holds more than {limit // 1_000_000} MB; split it")
