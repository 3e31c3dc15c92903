"""The user's tools folder, followed as it changes: NAME.toml is HTTP, NAME.py is Python."""

import asyncio
import hashlib
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from coterie.storage.errors import CoterieError
from coterie.storage.files import change_stamp, write_atomically
from coterie.tools import files
from coterie.tools.files import ToolFile, tool_file
from coterie.tools.python.source import PythonTools
from coterie.tools.python.workers import Version, Workers
from coterie.tools.seam import Problem, ToolError, ToolSource, ToolSpec


@dataclass(frozen=True, slots=True)
class _Entry:
    file: ToolFile
    source: ToolSource | None = None  # None while the file is off or cannot be read.

    def described(self) -> ToolFile:
        if self.source is None:
            return self.file
        names = [*self.file.tool_names, *(spec.name for spec in self.source.specs())]
        problems = tuple(self.source.problems())
        return replace(self.file, tool_names=tuple(dict.fromkeys(names)), problems=problems)


class FolderTools(ToolSource):
    """The tools of a new or changed Python file are known after `discover`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries: dict[Path, tuple[object, _Entry]] = {}
        self._lock = threading.Lock()
        self._workers = Workers()

    def specs(self) -> Sequence[ToolSpec]:
        return [spec for source in self._sources() for spec in source.specs()]

    def problems(self) -> Sequence[Problem]:
        return [problem for file in self.files() for problem in file.problems]

    def expects(self, name: str) -> bool:
        return any(name in file.tool_names for file in (*_examples(), *self.files()))

    async def discover(self, *, afresh: bool = False) -> None:
        sources = await asyncio.to_thread(self._sources)
        python = [source for source in sources if isinstance(source, PythonTools)]
        await self._workers.keep_only([] if afresh else [source.version for source in python])
        await asyncio.gather(*(source.discover(afresh=afresh) for source in python))

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        for source in await asyncio.to_thread(self._sources):
            if any(spec.name == name for spec in source.specs()):
                return await source.call(name, arguments)
        raise ToolError(f"The file of {name} has just changed. Try again.")

    async def aclose(self) -> None:
        await self._workers.aclose()

    def files(self) -> list[ToolFile]:
        """The user's files, then the examples of which they have no copy."""
        own = [entry.described() for entry in self._scan()]
        taken = {file.name.casefold() for file in own}
        return own + [file for file in _examples() if file.name not in taken]

    def find(self, name: str) -> ToolFile | None:
        """By its name, by one of its tools, or by its name without the ending."""
        known, wanted = self.files(), name.removeprefix("tools/").casefold()
        named = [
            *((file.name, file) for file in known),
            *((tool, file) for file in known for tool in file.tool_names),
            *((file.stem, file) for file in known),
        ]
        return next((file for key, file in named if key.casefold() == wanted), None)

    def read(self, name: str) -> str:
        return files.read_text(self._require(name).path)

    def create(self, name: str, text: str) -> None:
        file = tool_file(self.folder / name)
        if file is None or not re.fullmatch(r"[\w-]{1,64}\.\w+", name):
            raise CoterieError("Name the file with letters, digits, - and _, a letter first.")
        for known in self.files():
            if known.name.casefold() == name.casefold():
                raise CoterieError(f"There is already a {known.name}; choose another name.")
        self._write(file, text)

    def save(self, name: str, text: str) -> None:
        self._write(self._require(name), text)

    def set_enabled(self, name: str, enabled: bool) -> None:
        file = self._require(name)
        if file.enabled == enabled:
            return
        if file.kind == "http" and file.path.name == file.name:
            from coterie.tools.http.definition import with_enabled

            text = with_enabled(files.read_text(file.path), enabled)
            write_atomically(self.folder / file.name, text)
            return
        target = self.folder / (file.name if enabled else file.name + files.OFF)
        if target.exists():
            raise CoterieError(f"{target} is in the way; remove or rename it.")
        file.path.rename(target)

    def remove(self, name: str) -> None:
        if (file := self._require(name)).example:
            raise CoterieError(f"{file.name} ships with Coterie, and is already off.")
        file.path.unlink()

    def _write(self, file: ToolFile, text: str) -> None:
        files.check_text(file, text)
        write_atomically(self.folder / file.path.name, text)

    def _require(self, name: str) -> ToolFile:
        if file := self.find(name):
            return file
        raise CoterieError(f"There is no tool file for {name!r} in {self.folder}.")

    def _sources(self) -> list[ToolSource]:
        return [entry.source for entry in self._scan() if entry.source]

    def _scan(self) -> list[_Entry]:
        """Only changed files are read again."""
        with self._lock:
            paths = sorted(self.folder.glob("*"))
            # A Python file may import these.
            helpers = [change_stamp(p) for p in paths if p.match("_*.py")]
            entries = {}
            for path in paths:
                stamp, known = (change_stamp(path), helpers), self._entries.get(path)
                if known and known[0] == stamp:
                    entries[path] = known
                elif file := tool_file(path):
                    entries[path] = stamp, self._load(file, helpers)
            self._entries = entries
            return [entry for _, entry in entries.values()]

    def _load(self, file: ToolFile, helpers: object) -> _Entry:
        try:
            content = files.read_bytes(file.path)
            file = replace(file, tool_names=files.names_in(file, content))
            if not file.enabled:
                return _Entry(file)
            if file.kind == "http":
                return _http(file)
        except CoterieError as error:
            return _Entry(replace(file, problems=(Problem(file.origin, str(error)),)))
        digest = hashlib.sha256(content + repr(helpers).encode()).hexdigest()[:16]
        return _Entry(file, PythonTools(Version(file.path, digest), file.origin, self._workers))


def _http(file: ToolFile) -> _Entry:
    from coterie.tools.http.definition import parse_definition
    from coterie.tools.http.source import HttpTool

    tool = parse_definition(files.read_text(file.path), file.stem)
    file = replace(file, enabled=tool.enabled, tool_names=(tool.name,), description=tool.summary)
    return _Entry(file, HttpTool(tool, file.origin) if tool.enabled else None)


@cache
def _examples() -> tuple[ToolFile, ...]:
    found = filter(None, map(tool_file, sorted(files.EXAMPLES.glob("*.toml"))))
    return tuple(_http(file).file for file in found)
