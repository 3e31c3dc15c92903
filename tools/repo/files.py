"""The files under one folder, as text, with no way out of it."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from pathlib import Path

from coterie.storage.errors import CoterieError

MAX_FILE_BYTES = 1_000_000
# UTF-32's little-endian mark starts with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")


@dataclass(frozen=True, slots=True)
class Document:
    """A file's lines, and all that it takes to write the same bytes back."""

    lines: tuple[str, ...] = ()
    endings: tuple[str, ...] = ()  # The last is empty where the file has no final newline.
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def from_bytes(cls, content: bytes) -> Document:
        text, encoding, mark = _decoded(content)
        pairs = [pair for pair in _LINE.findall(text) if any(pair)]
        return cls(tuple(p[0] for p in pairs), tuple(p[1] for p in pairs), encoding, mark)

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def with_lines(self, start: int, end: int, new: Sequence[str]) -> Document:
        """Lines that stay keep their own endings, and new ones take their neighbour's."""
        nearby = (*self.endings[start:], *reversed(self.endings[:start]), "\n")
        usual = next(ending for ending in nearby if ending)
        endings = [usual] * len(new)
        if set(self.endings[start:end]) - {usual, ""}:  # Matching is slow, and seldom needed.
            matcher = SequenceMatcher(None, self.lines[start:end], new)
            for old, kept, size in matcher.get_matching_blocks():
                endings[kept : kept + size] = self.endings[start + old : start + old + size]
        endings = [e or usual for e in (*self.endings[:start], *endings, *self.endings[end:])]
        if endings and self.endings[-1:] == ("",):
            endings[-1] = ""
        lines = (*self.lines[:start], *new, *self.lines[end:])
        return replace(self, lines=lines, endings=tuple(endings))

    def to_bytes(self) -> bytes:
        text = "".join(map(str.__add__, self.lines, self.endings, strict=True))
        try:
            return self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise CoterieError(
                f"The file is in {self.encoding}, which has no {text[error.start]!r}. "
                "Use an escape sequence."
            ) from error


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, a form feed or U+2028 ends no line."""
    return [line for line, ending in _LINE.findall(text) if line or ending]


def text_of(content: bytes) -> str:
    """With the same lines as a `Document`. Raises ValueError for a binary file."""
    return _decoded(content)[0].replace("\r\n", "\n").replace("\r", "\n")


def _decoded(content: bytes) -> tuple[str, str, bytes]:
    mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
    body = content[len(mark) :]
    encoding = _MARKS.get(mark) or _encoding_of(body)
    return body.decode(encoding), encoding, mark


def _encoding_of(body: bytes) -> str:
    if b"\0" in body:
        raise ValueError("binary")
    try:
        body.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # A wrong guess garbles only what a model sees, as long as the bytes come back the same.
        guess = from_bytes(body).best()
        names = guess.could_be_from_charset if guess else []
        for name in sorted(names, key=lambda name: name != "cp1252"):
            if not name.startswith("utf") and body.decode(name).encode(name) == body:
                return name
        return "latin-1"
    return "utf-8"


class Files:
    def __init__(self, root: Path, submodules: Sequence[str] = ()) -> None:
        self.root = root.resolve()
        self._submodules = submodules

    def name_of(self, path: str) -> str:
        """The file's real path from the root."""
        try:
            real = Path(os.path.realpath(self.root / path.strip()))
        except ValueError as error:
            raise CoterieError(f"{path!r} is not a file's name.") from error
        if not real.is_relative_to(self.root):
            raise CoterieError(f"{path} leads outside the repository.")
        name = real.relative_to(self.root).as_posix()
        if ".git" in name.casefold().split("/"):
            raise CoterieError(f"{path} is one of git's own files.")
        for submodule in self._submodules:
            if f"{name}/".startswith(f"{submodule}/"):
                raise CoterieError(
                    f"{path} is in the submodule {submodule}. Open that as a repository of its own."
                )
        return name

    def exists(self, path: str) -> bool:
        return (self.root / self.name_of(path)).is_file()

    def read(self, path: str, limit: int = MAX_FILE_BYTES) -> Document:
        file = self.root / self.name_of(path)
        if not file.is_file():
            raise CoterieError(f"There is no file {path}.")
        if (size := file.stat().st_size) > limit:
            raise CoterieError(f"{path} has {size:,} bytes; the limit is {limit:,}.")
        try:
            return Document.from_bytes(file.read_bytes())
        except ValueError as error:
            raise CoterieError(f"{path} is a binary file.") from error

    def read_or_new(self, path: str, limit: int = MAX_FILE_BYTES) -> Document:
        return self.read(path, limit) if self.exists(path) else Document()

    def text(self, path: str) -> str:
        """Empty where there is no such file, or it cannot be read."""
        try:
            return self.read(path).text
        except CoterieError, OSError:
            return ""

    def write(self, path: str, document: Document) -> None:
        """In place, which keeps the mode."""
        file, content = self.root / self.name_of(path), document.to_bytes()
        if file.exists() and not file.is_file():
            raise CoterieError(f"{path} is not a plain file.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)

    def write_text(self, path: str, text: str) -> None:
        old = self.read_or_new(path)
        self.write(path, old.with_lines(0, len(old.lines), lines_of(text)))

    def append(self, path: str, text: str) -> None:
        old = self.read_or_new(path, 100 * MAX_FILE_BYTES)
        self.write(path, old.with_lines(len(old.lines), len(old.lines), lines_of(text)))

    def remove(self, path: str) -> None:
        if not self.exists(path):
            raise CoterieError(f"There is no file {path}.")
        link = self.root / path.strip()
        inside = link.is_symlink() and link.parent.resolve().is_relative_to(self.root)
        (link if inside else self.root / self.name_of(path)).unlink()

    def matching(self, pattern: str) -> list[str]:
        found = (path for path in self.root.glob(pattern) if path.is_file())
        return sorted(path.relative_to(self.root).as_posix() for path in found)
