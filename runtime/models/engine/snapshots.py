"""Evaluated prompts on disk: bounded, and keyed by model and settings."""

import array
import os
import shutil
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coterie.runtime.models.engine.fingerprint import digest
from coterie.storage.files import private_folder

# llama_state_seq_save_file starts with a magic number, a version and the token count.
_HEADER = struct.Struct("=III")
_DISK_HEADROOM_BYTES = 2 * 2**30
_NO_CHAT = digest(None)


@dataclass(frozen=True, slots=True)
class Snapshot:
    path: Path
    tokens: list[int]

    def belongs_to(self, chat_id: str | None) -> bool:
        return self.path.name.split("-")[1] == digest(chat_id)

    def read(self, reader: Callable[[Path], bool]) -> bool:
        """The file is set aside meanwhile, so one that crashes the engine is not tried twice."""
        aside = self.path.with_suffix(".tmp")
        try:
            self.path.replace(aside)
            succeeded = reader(aside)
            aside.replace(self.path).touch()
        except OSError:
            return False
        return succeeded


class SnapshotFolder:
    """Where every model's snapshots are."""

    def __init__(self, engine_folder: Path) -> None:
        self.path = engine_folder / "prompts"
        self.forgotten: set[str] = set()  # Work still under way must not write these again.

    def has_room(self, size: int) -> bool:
        with suppress(OSError):
            return size <= shutil.disk_usage(private_folder(self.path)).free - _DISK_HEADROOM_BYTES
        return False

    def forget(self, chat_id: str) -> None:
        self.forgotten.add(chat_id)
        for path in self.path.glob(f"*-{digest(chat_id)}-*"):
            path.unlink(missing_ok=True)


class Snapshots:
    """It is only a cache, so a disk that fails costs time and nothing else."""

    def __init__(
        self, folder: SnapshotFolder, key: str, limit_bytes: int, token_bytes: int
    ) -> None:
        self._folder = folder.path
        self._forgotten = folder.forgotten
        self._has_room = folder.has_room
        self._key = key
        self._limit_bytes = limit_bytes
        self._token_bytes = token_bytes
        self._tokens: dict[Path, list[int]] = {}

    def usable_by(self, chat_id: str | None) -> list[Snapshot]:
        """The fixed prefixes, and that chat's own sequences."""
        found = []
        for owner in {_NO_CHAT, digest(chat_id)}:
            for path in self._folder.glob(f"{self._key}-{owner}-*.kv"):
                with suppress(OSError, ValueError, struct.error):
                    # llama.cpp aborts on a file that was cut short, so the name gives the size.
                    if path.stem.endswith(f"-{path.stat().st_size}"):
                        found.append(Snapshot(path, self._tokens.get(path) or _read_tokens(path)))
        self._tokens = {snapshot.path: snapshot.tokens for snapshot in found}
        return found

    def add(self, tokens: list[int], chat_id: str | None, write: Callable[[Path], bool]) -> None:
        if chat_id in self._forgotten:
            return
        known = self.usable_by(chat_id)
        if any(snapshot.tokens[: len(tokens)] == tokens for snapshot in known):
            return
        size = len(tokens) * self._token_bytes
        if size > self._limit_bytes or not self._has_room(size):
            return
        stem = f"{self._key}-{digest(chat_id)}-{digest(tokens)}"
        scratch = self._folder / f"{stem}.tmp"
        with suppress(OSError):
            try:
                if write(scratch) and chat_id not in self._forgotten:
                    # After a power cut, a file that was only renamed could hold zeros.
                    with scratch.open("rb+") as file:
                        os.fsync(file.fileno())
                    scratch.replace(self._folder / f"{stem}-{scratch.stat().st_size}.kv")
            finally:
                scratch.unlink(missing_ok=True)
            for old in known:
                if chat_id and old.belongs_to(chat_id) and tokens[: len(old.tokens)] == old.tokens:
                    old.path.unlink()
            self._prune()

    def _prune(self) -> None:
        """Fixed prefixes serve every chat, so they go last; otherwise the oldest go first."""
        files = [(path, path.stat()) for path in self._folder.iterdir()]
        files.sort(key=lambda file: (_NO_CHAT in file[0].name, file[1].st_mtime), reverse=True)
        total = 0
        for path, stat in files:
            total += stat.st_size
            if total > self._limit_bytes or path.suffix == ".tmp":
                path.unlink()


def _read_tokens(path: Path) -> list[int]:
    with path.open("rb") as file:
        _, _, count = _HEADER.unpack(file.read(_HEADER.size))
        return array.array("i", file.read(min(count * 4, path.stat().st_size))).tolist()
