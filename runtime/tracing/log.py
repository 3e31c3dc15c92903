"""The local log: a file of JSON lines for each chat or run, so that it goes when they do."""

import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from coterie.runtime.tracing.spans import CONVERSATION
from coterie.storage.files import private_folder, write_atomically

MAX_FILE_BYTES = 8_000_000  # Past this, the older half goes.
KEPT_DAYS = 30


@dataclass(frozen=True, slots=True)
class Logged:
    name: str
    trace: str
    id: str
    parent: str | None
    start_ns: int
    end_ns: int
    attributes: dict[str, Any]


class TraceLog:
    """Every call blocks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, spans: Iterable[Logged]) -> None:
        lines: defaultdict[Path, str] = defaultdict(str)
        for span in spans:
            lines[self._file(span.attributes[CONVERSATION])] += json.dumps(asdict(span)) + "\n"
        private_folder(self._folder)
        for path, text in lines.items():
            with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.seek(max(file.tell() - 1, 0))
                is_torn = file.read(1) not in (b"", b"\n")  # By a crash.
                file.write(b"\n" * is_torn + text.encode())
            if path.stat().st_size > MAX_FILE_BYTES:
                write_atomically(
                    path, path.read_bytes()[-MAX_FILE_BYTES // 2 :].partition(b"\n")[2]
                )

    def traces(self, conversation: str | None = None) -> list[list[Logged]]:
        """Oldest first. With None, those of the chat or run that was traced last."""
        files = [self._file(conversation)] if conversation else self._folder.glob("*.jsonl")
        traces: defaultdict[str, list[Logged]] = defaultdict(list)
        with suppress(FileNotFoundError, ValueError):  # There may be no file.
            for span in _read(max(files, key=lambda path: path.stat().st_mtime_ns)):
                traces[span.trace].append(span)
        return sorted(traces.values(), key=lambda spans: min(span.start_ns for span in spans))

    def forget(self, conversation: str) -> None:
        self._file(conversation).unlink(missing_ok=True)

    def drop_old(self) -> None:
        for path in self._folder.glob("*.jsonl"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                    path.unlink()

    def _file(self, conversation: str) -> Path:
        return self._folder / f"{re.sub(r'[^\w-]', '_', conversation[:100])}.jsonl"


def _read(path: Path) -> Iterator[Logged]:
    for line in path.read_bytes().splitlines():
        with suppress(ValueError, TypeError):  # Cut short by a crash.
            yield Logged(**json.loads(line))
