"""Owner-only folders, and writes that a crash cannot leave half done."""

import itertools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def unused_name(stem: str, is_taken: Callable[[str], object], ending: str = "") -> str:
    """The first of stem, stem-2, stem-3 and so on that is free."""
    names = (f"{stem}-{n}{ending}" if n > 1 else stem + ending for n in itertools.count(1))
    return next(name for name in names if not is_taken(name))


def change_stamp(path: Path) -> object:
    """Differs after any change to the file. None where there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with an owner-only file. Readers see the old content or the new."""
    path = path.resolve()  # A symlinked file, as dotfile managers make, stays a symlink.
    descriptor, name = tempfile.mkstemp(dir=private_folder(path.parent), prefix=".", suffix=".tmp")
    scratch = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Make the renames and deletions in `folder` outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
