"""The routes that the user corrected, in a file that several processes share."""

import json
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from coterie.storage.errors import CoterieError
from coterie.storage.files import change_stamp, private_folder, write_atomically
from coterie.storage.messages import new_id

_VERSION = 1
_LOCK_TIMEOUT_S = 10


@dataclass(frozen=True, slots=True)
class Correction:
    text: str
    agent: str
    chat_id: str | None


Listing = tuple[Correction, ...]


class _NewerFileError(CoterieError):
    pass


class Corrections:
    """With no path, they last as long as this object."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self._listing: Listing = ()
        self._stamp: object = None

    def current(self) -> Listing:
        """The oldest first, with what other processes have added. Routing outlives a bad file."""
        with self._lock:
            if self._path is not None:
                try:
                    if (stamp := change_stamp(self._path)) != self._stamp:
                        self._listing, self._stamp = _read(self._path), stamp
                except OSError, ValueError, _NewerFileError:
                    self._listing, self._stamp = (), None
            return self._listing

    def add(self, new: Correction) -> None:
        self._change(lambda listing: (*(old for old in listing if old.text != new.text), new))

    def remove_chat(self, chat_id: str) -> None:
        if any(correction.chat_id == chat_id for correction in self.current()):
            self._change(lambda listing: tuple(old for old in listing if old.chat_id != chat_id))

    def _change(self, edit: Callable[[Listing], Listing]) -> None:
        if self._path is None:
            with self._lock:
                self._listing = edit(self._listing)
            return
        try:
            private_folder(self._path.parent)
            with FileLock(self._path.with_suffix(".lock"), _LOCK_TIMEOUT_S, mode=0o600):
                rows = [asdict(correction) for correction in edit(_salvage(self._path))]
                content = json.dumps({"version": _VERSION, "corrections": rows}, indent=1)
                write_atomically(self._path, content)
        except OSError as error:
            raise CoterieError(
                f"The router's corrections could not be saved ({error}). "
                f"Check the space and permissions of {self._path.parent}."
            ) from error
        with self._lock:
            self._stamp = None


def _salvage(path: Path) -> Listing:
    try:
        return _read(path)
    except FileNotFoundError:
        return ()
    except ValueError:
        path.rename(path.with_suffix(f".damaged-{new_id()}.json"))
        return ()


def _read(path: Path) -> Listing:
    match json.loads(path.read_text(encoding="utf-8-sig")):
        case {"version": int(version)} if version > _VERSION:
            raise _NewerFileError(f"A newer Coterie wrote {path}. Upgrade to correct routes.")
        case {"corrections": list(rows)}:
            return tuple(map(_correction, rows))
    raise ValueError("no list of corrections")


def _correction(row: object) -> Correction:
    match row:
        case {"text": str(text), "agent": str(agent), "chat_id": str() | None as chat_id}:
            return Correction(text, agent, chat_id)
    raise ValueError("not a correction")
