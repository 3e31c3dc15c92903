"""The tools of the servers in mcp.json, followed as that file changes."""

import asyncio
import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from coterie.storage.errors import CoterieError
from coterie.storage.files import change_stamp
from coterie.tools.mcp.config import ConfigFile, unknown_server
from coterie.tools.mcp.entry import read_entry
from coterie.tools.mcp.saved import SavedFile
from coterie.tools.mcp.server import Server, accounts_of, origin_of
from coterie.tools.mcp.status import ServerStatus
from coterie.tools.seam import Problem, ToolError, ToolSource, ToolSpec


class McpTools(ToolSource):
    """Only the coroutines start or reach a server. The rest may be used from any thread."""

    def __init__(self, config: Path, state: Path) -> None:
        self.config = config
        self._file = ConfigFile(config)
        self._state = state
        self._lock = threading.Lock()
        self._stamp: object = None
        self._entries: dict[str, Server | ServerStatus] = {}  # A status, for a faulty entry.
        self._file_problem: Problem | None = None
        self._leaving: list[Server] = []
        self._listeners: list[Callable[[], None]] = []

    def specs(self) -> Sequence[ToolSpec]:
        return [spec for server in self._servers() for spec in server.specs]

    def servers(self) -> list[ServerStatus]:
        entries = self._current().values()
        return [entry.status() if isinstance(entry, Server) else entry for entry in entries]

    def problems(self) -> Sequence[Problem]:
        problems = [Problem(s.origin, s.error, s.detail) for s in self.servers() if s.error]
        return [self._file_problem, *problems] if self._file_problem else problems

    def expects(self, name: str) -> bool:
        for server, entry in self._current().items():
            known = isinstance(entry, Server) and entry.known
            if name == server or (name.startswith(f"{server}.") and not known):
                return True
        return self._file_problem is not None

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        for server in await asyncio.to_thread(self._servers):
            for spec in server.specs:
                if spec.name == name:
                    return await server.call(spec, arguments)
        raise ToolError(f"No MCP server offers a tool named {name!r}.")

    async def discover(self, *, afresh: bool = False) -> None:
        async def learn(server: Server) -> None:
            with suppress(ToolError):  # Its entry changed meanwhile.
                await server.discover(afresh=afresh)

        await asyncio.gather(*map(learn, await asyncio.to_thread(self._servers)))

    async def aclose(self) -> None:
        with self._lock:
            servers = [e for e in self._entries.values() if isinstance(e, Server)] + self._leaving
            self._entries, self._leaving, self._stamp = {}, [], None
        await asyncio.gather(*(server.aclose() for server in servers))

    def on_change(self, listener: Callable[[], None]) -> Callable[[], None]:
        """`listener` runs on any thread when `servers` may differ. Returns what removes it."""
        self._listeners.append(listener)
        return lambda: self._listeners.remove(listener)

    def add(self, pasted: str) -> list[str]:
        """Returns the names of the new servers, whose tools are known after `discover`."""
        names = self._file.add(pasted)
        self._current()
        return names

    def written(self, name: str) -> str:
        return self._file.written(name)

    def replace(self, name: str, pasted: str) -> None:
        self._file.replace(name, pasted)
        self._current()

    def remove(self, name: str) -> None:
        self._file.remove(name)
        self._current()
        SavedFile(self._state, name).delete()
        shutil.rmtree(accounts_of(name, self._state), ignore_errors=True)

    def set_enabled(self, name: str, enabled: bool) -> None:
        self._file.set_enabled(name, enabled)
        self._current()

    async def reconnect(self, name: str) -> None:
        """Start the server again. How that went is in `servers`."""
        await (await asyncio.to_thread(self._require, name)).reconnect()

    async def sign_in(self, name: str, open_url: Callable[[str], None] | None = None) -> None:
        """Waits up to five minutes for the user. `open_url` runs on the loop, so must not block."""
        await (await asyncio.to_thread(self._require, name)).sign_in(open_url)

    async def sign_out(self, name: str) -> None:
        await (await asyncio.to_thread(self._require, name)).sign_out()

    def _require(self, name: str) -> Server:
        entries = self._current()
        if name not in entries:
            raise unknown_server(name, [*entries])
        if isinstance(entry := entries[name], ServerStatus):
            raise CoterieError(f"{entry.origin}: {entry.error or 'It is turned off.'}")
        return entry

    def _servers(self) -> list[Server]:
        return [entry for entry in self._current().values() if isinstance(entry, Server)]

    def _current(self) -> dict[str, Server | ServerStatus]:
        with self._lock:
            before, self._stamp = self._stamp, change_stamp(self.config)
            if changed := self._stamp != before:
                self._reload()
            entries = self._entries
        if changed:
            self._notify()
        return entries

    def _reload(self) -> None:
        try:
            written = self._file.read()
        except CoterieError as error:
            # The servers stay as they were, since the file may be half edited.
            self._file_problem = Problem(self.config.name, str(error))
            return
        entries = {name: self._entry(name, fields) for name, fields in written.items()}
        self._leaving = [server for server in self._leaving if server.running]
        for name, old in self._entries.items():
            if isinstance(old, Server) and entries.get(name) is not old:
                old.retire()
                self._leaving.append(old)
        self._entries, self._file_problem = entries, None

    def _entry(self, name: str, written: Any) -> Server | ServerStatus:
        try:
            entry = read_entry(name, written)
        except CoterieError as error:
            if isinstance(written, dict) and written.get("disabled") is True:
                return ServerStatus(name, origin_of(name), "stdio", "", "off")
            return ServerStatus(name, origin_of(name), "stdio", "", "failed", str(error))
        old = self._entries.get(name)
        if isinstance(old, Server) and old.entry == entry:
            return old
        return Server(name, entry, self.config.parent, self._state, self._notify)

    def _notify(self) -> None:
        for listener in [*self._listeners]:
            listener()
