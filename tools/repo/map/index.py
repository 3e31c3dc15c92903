"""The outlines of a repository's files. Only files with new content are parsed."""

import json
import os
import re
import stat
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from coterie.storage.files import write_atomically
from coterie.tools.repo.files import MAX_FILE_BYTES, text_of
from coterie.tools.repo.map.languages import language_of
from coterie.tools.repo.map.outline import Outline, Symbol

VERSION = 1  # Raise it when a query or an outline changes.
_NOT_OURS = re.compile(r"(?:^|/)(?:node_modules|vendor|third_party|site-packages)/|[.-]min\.js$")
_MINIFIED_LINE = 500  # An average length that no person's code has.


def read_outlines(root: Path, paths: Sequence[str], cache: Path) -> dict[str, Outline]:
    """Blocks."""
    known, kept, outlines, parsed = _load(cache), {}, {}, False
    for path in paths:
        language = language_of(path)
        if language is None or _NOT_OURS.search(path):
            continue
        if (content := _content(f"{root}/{path}")) is None:
            continue
        # By content, so that a checkout and its worktrees share the cache.
        key = f"{language.name} {len(content)} {zlib.crc32(content)} {zlib.adler32(content)}"
        if key not in known:
            from coterie.tools.repo.map.syntax import outline_of

            known[key], parsed = None, True
            with suppress(ValueError):
                known[key] = outline_of(text_of(content), language)
        kept[key] = entry = known[key]
        if entry:
            outlines[path] = Outline([*map(Symbol._make, entry[0])], *entry[1:])
    if parsed:
        with suppress(OSError):
            write_atomically(cache, json.dumps([VERSION, kept], separators=(",", ":")))
    return outlines


def _content(path: str) -> bytes | None:
    with suppress(OSError):
        about = os.lstat(path)
        if stat.S_ISREG(about.st_mode) and about.st_size <= MAX_FILE_BYTES:
            content = Path(path).read_bytes()
            lines = content.count(b"\n") or content.count(b"\r")
            return content if len(content) <= _MINIFIED_LINE * (lines + 4) else None
    return None


def _load(cache: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        version, entries = json.loads(cache.read_bytes())
        if version == VERSION:
            return dict(entries)
    return {}
