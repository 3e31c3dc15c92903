"""The built-in agent files and the user's own, which replace those of the same name."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from coterie import assets
from coterie.runtime.agents.definition import (
    MAX_FILE_BYTES,
    AgentDefinition,
    format_agent,
    name_key,
    parse_agent,
)
from coterie.runtime.agents.kinds import check_kind
from coterie.runtime.agents.membership import check_nesting, resolved
from coterie.storage.errors import CoterieError
from coterie.storage.files import change_stamp, write_atomically

GENERAL = "general"  # Replies when no agent fits.
CALCULATOR = "calculator"
DOCUMENTS = "documents"  # Replies to a message that has a file attached.
ORGANISER = "organiser"
REPO = "repo"
WEATHER = "weather"
TOOLS = "tools"
_BUILT_IN = Path(assets.__file__).parent / "agents"
_Written = dict[Path, AgentDefinition]
_Faults = dict[Path, str]


class UnknownAgentError(CoterieError):
    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(f"There is no agent {name!r}; the agents are {', '.join(known)}.")


@dataclass(frozen=True, slots=True)
class AgentFile:
    definition: AgentDefinition
    path: Path | None  # The user's file; None for a built-in agent that is unchanged.
    built_in: bool  # Deleting the user's file brings the built-in agent back.


@dataclass(frozen=True, slots=True)
class Roster:
    files: tuple[AgentFile, ...]
    problems: tuple[str, ...]  # The files that were skipped and why, a line each.

    @property
    def definitions(self) -> tuple[AgentDefinition, ...]:
        return tuple(file.definition for file in self.files)

    def find(self, name: str) -> AgentFile | None:
        key = name_key(name)
        return next((f for f in self.files if name_key(f.definition.name) == key), None)

    def require(self, name: str) -> AgentFile:
        if file := self.find(name):
            return file
        raise UnknownAgentError(name, [agent.name for agent in self.definitions])


class AgentLibrary:
    def __init__(self, folder: Path, check_tools: Callable[[tuple[str, ...]], object]) -> None:
        self.folder = folder
        self._check_tools = check_tools

    def roster(self) -> Roster:
        """The agents as the files are now. Only changed files are read again."""
        return self._roster(*self._read_folder())

    def save(self, agent: AgentDefinition, replacing: str | None = None) -> None:
        """Write a new agent, or the edited form of the one named by `replacing`."""
        roster = self.roster()
        edited = roster.find(replacing) if replacing else None
        if (namesake := roster.find(agent.name)) and namesake is not edited:
            raise CoterieError(f"There is already an agent called {agent.name!r}.")
        path = edited.path if edited and edited.path else self.folder / f"{agent.name}.md"
        if path.exists() and not (edited and edited.path):
            raise CoterieError(f"{path} is in the way; fix or remove it, or choose another name.")
        self._check_change(roster, path, agent)
        write_atomically(path, format_agent(agent))

    def delete(self, name: str) -> None:
        roster = self.roster()
        file = roster.find(name)
        if file is None or file.path is None:
            raise CoterieError(f"You have no agent file for {name!r} to delete.")
        self._check_change(roster, file.path, None)
        file.path.unlink()

    def _check_change(self, now: Roster, path: Path, agent: AgentDefinition | None) -> None:
        """Refuse to give a file a content, or none, that stops it or a working team."""
        written = {f.path: f.definition for f in now.files if f.path and f.path != path}
        faults: _Faults = {}
        self._roster(written | {path: agent} if agent else written, faults)
        if path in faults:
            raise CoterieError(faults[path])
        for other, fault in faults.items():
            raise CoterieError(
                f"That would break {written[other].name!r}; change it first. {fault}"
            )

    def _read_folder(self) -> tuple[_Written, _Faults]:
        written: _Written = {}
        faults: _Faults = {}
        for path in _agent_files(self.folder):
            with _noting(faults, path):
                written[path] = _read(path)
        return written, faults

    def _roster(self, written: _Written, faults: _Faults) -> Roster:
        """Skipping a file can break a team that needs it, so this goes on until none is skipped."""
        while True:
            skipped = len(faults)
            files = _merged({p: agent for p, agent in written.items() if p not in faults}, faults)
            own = {key: (f.path, f.built_in) for key, f in files.items() if f.path}
            known = {key: file.definition for key, file in files.items()}
            for key, (path, built_in) in own.items():
                with _noting(faults, path):
                    known[key] = resolved(known[key], known)
                    files[key] = AgentFile(known[key], path, built_in)
                    self._check_tools(known[key].tools)
                    check_kind(known[key])
            if len(faults) == skipped:
                for key, (path, _) in own.items():
                    with _noting(faults, path):
                        check_nesting(known[key], known)
            if len(faults) == skipped:
                problems = (f"Skipped the agent file {p}: {faults[p]}" for p in sorted(faults))
                return Roster(tuple(files.values()), tuple(problems))


def _merged(written: _Written, faults: _Faults) -> dict[str, AgentFile]:
    built_in = sorted(map(_read, _agent_files(_BUILT_IN)), key=lambda a: a.name != GENERAL)
    files = {name_key(agent.name): AgentFile(agent, None, True) for agent in built_in}
    for path, agent in written.items():
        known = files.get(name_key(agent.name))
        if known and known.path:
            faults[path] = f"{known.path.name} already defines {agent.name!r}."
        else:
            files[name_key(agent.name)] = AgentFile(agent, path, built_in=known is not None)
    return files


@contextmanager
def _noting(faults: _Faults, path: Path) -> Iterator[None]:
    try:
        yield
    except (CoterieError, OSError) as error:
        faults[path] = str(error)


def _agent_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*.[mM][dD]"))


def _read(path: Path) -> AgentDefinition:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CoterieError(f"It is larger than {MAX_FILE_BYTES:,} bytes.")
    return _parse_file(path, change_stamp(path))


@functools.lru_cache(maxsize=1024)
def _parse_file(path: Path, _stamp: object) -> AgentDefinition:
    try:
        return parse_agent(path.read_text(encoding="utf-8-sig"), default_name=path.stem)
    except UnicodeDecodeError as error:
        raise CoterieError("It is not UTF-8 text; save it as UTF-8.") from error
