"""mcp.json: its servers, and edits that keep everything else in it."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from coterie.storage.errors import CoterieError
from coterie.storage.files import private_folder, write_atomically
from coterie.tools.mcp import jsonc
from coterie.tools.mcp.entry import is_entry, read_entry

MAX_BYTES = 1_000_000
MAX_SERVERS = 200
_USUAL = "mcpServers"
# Claude Desktop and Cursor, VS Code's mcp.json and settings.json, and servers with no wrapper.
_SECTIONS = ((_USUAL,), ("servers",), ("mcp", "servers"), ())
_FENCE = re.compile(r"(?m)^[ \t]*```.*$")
_Place = tuple[str, ...]


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        """Each server's entry as it is written."""
        return {name: written for name, (_, written) in _servers(self._text()).items()}

    def add(self, pasted: str) -> list[str]:
        """Adds all of the servers or none. One that is already there as pasted is left out."""
        offered, added = _pasted_servers(pasted), []

        def change(text: str) -> str:
            present = _servers(text)
            place = next((place for place, _ in present.values()), (_USUAL,))
            if not present and not jsonc.parse(text).get(_USUAL):
                text = _with_section(text)
            for name, written in offered.items():
                if name not in present:
                    added.append(name)
                elif present[name][1] != written:
                    raise CoterieError(
                        f"There is already a server named {name!r}. Edit it, or rename this one."
                    )
            return jsonc.with_new_members(text, place, {name: offered[name] for name in added})

        self._edit(change)
        return added

    def written(self, name: str) -> str:
        """A server as `replace` takes it."""
        return json.dumps({name: _entry_of(self._text(), name)[1]}, indent=2, ensure_ascii=False)

    def replace(self, name: str, pasted: str) -> None:
        offered = _pasted_servers(pasted)
        if [*offered] != [name]:
            raise CoterieError(f"Give only {name!r}, under that name. Add any other separately.")
        self._edit(
            lambda text: jsonc.with_member(text, _entry_of(text, name)[0], name, offered[name])
        )

    def remove(self, name: str) -> None:
        self._edit(lambda text: jsonc.without_member(text, _entry_of(text, name)[0], name))

    def set_enabled(self, name: str, enabled: bool) -> None:
        def change(text: str) -> str:
            place, written = _entry_of(text, name)
            if not isinstance(written, dict):
                raise CoterieError(f"The entry of {name!r} is not an object; fix or remove it.")
            if not enabled:
                return jsonc.with_member(text, (*place, name), "disabled", True)
            for key in ("disabled", "enabled"):
                text = jsonc.without_member(text, (*place, name), key)
            return text

        self._edit(change)

    def _edit(self, change: Callable[[str], str]) -> None:
        try:
            with FileLock(private_folder(self.path.parent) / ".mcp.lock", mode=0o600):
                try:
                    _servers(text := self._text())
                except CoterieError as error:
                    raise CoterieError(f"Fix {self.path} first. {error}") from None
                _servers(text := change(text))
                write_atomically(self.path, _encoded(text))
        except OSError as error:
            raise CoterieError(f"Could not save {self.path}: {error.strerror}.") from None

    def _text(self) -> str:
        try:
            with self.path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
            _check_size(len(content))
            return content.decode(json.detect_encoding(content))
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise CoterieError(f"It cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise CoterieError("It is not Unicode text; save it as UTF-8.") from None


def unknown_server(name: str, names: list[str]) -> CoterieError:
    known = f"The servers are: {', '.join(names)}." if names else "None has been added."
    return CoterieError(f"There is no MCP server named {name!r}. {known}")


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # Which is how JSON writes a lone surrogate.


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise CoterieError(f"It is larger than {MAX_BYTES // 10**6} MB.")


def _servers(text: str) -> dict[str, tuple[_Place, Any]]:
    _check_size(len(_encoded(text)))
    document = jsonc.parse(text)
    if is_entry(document):
        raise CoterieError(f'The server needs a name: {{"{_USUAL}": {{"NAME": {{...}}}}}}.')
    servers: dict[str, tuple[_Place, Any]] = {}
    for place in _SECTIONS:
        for name, written in _section(document, place).items():
            if place or is_entry(written):
                if name in servers:
                    raise CoterieError(f"Two servers are named {name!r}; rename one.")
                servers[name] = place, written
    if len(servers) > MAX_SERVERS:
        raise CoterieError(f"It has more than {MAX_SERVERS} servers; remove some.")
    for key in document.keys() - {_USUAL}:
        if re.fullmatch(r"(?i)mcp[ _-]?servers?", key) and key not in servers:
            raise CoterieError(f'Write the key {key!r} as "{_USUAL}".')
    return servers


def _section(document: Any, place: _Place) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise CoterieError(f'It must have the form {{"{_USUAL}": {{"NAME": {{...}}}}}}.')
    if not place:
        return document
    inner = document.get(place[0])
    return {} if not inner or is_entry(inner) else _section(inner, place[1:])


def _with_section(text: str) -> str:
    if jsonc.parse(text).get(_USUAL) == {}:
        return text  # It may hold comments.
    return jsonc.with_member(text, (), _USUAL, {})


def _entry_of(text: str, name: str) -> tuple[_Place, Any]:
    servers = _servers(text)
    if name not in servers:
        raise unknown_server(name, [*servers])
    return servers[name]


def _pasted_servers(pasted: str) -> dict[str, Any]:
    """Also as a README gives them: in a code fence, or without the outer braces."""
    text = _FENCE.sub("", pasted)
    if text.lstrip().startswith('"'):
        text = f"{{{text}\n}}"
    servers = {name: written for name, (_, written) in _servers(text).items()}
    if not servers:
        raise CoterieError(f'No server was found. Paste {{"{_USUAL}": {{"NAME": {{...}}}}}}.')
    for name, written in servers.items():
        try:
            read_entry(name, written)
        except CoterieError as error:
            raise CoterieError(f"{name!r} cannot be added. {error}") from None
    return servers
