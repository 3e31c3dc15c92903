"""config.toml: reading it, explaining what is wrong with it, and changing it in place."""

import dataclasses
import difflib
import threading
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from coterie.app.settings_tables import TABLES, check_address, table_as_meant
from coterie.runtime.models.engine.settings import EngineSettings
from coterie.runtime.models.remote.settings import RemoteSettings
from coterie.runtime.models.seam import Sampling
from coterie.runtime.routing.seam import RouterSettings
from coterie.runtime.squad.settings import SquadSettings
from coterie.runtime.tracing.settings import TracingSettings
from coterie.storage.documents.settings import DocumentSettings, RetrieverSettings
from coterie.storage.errors import CoterieError
from coterie.storage.extensions import CLASSIFIERS, STORES
from coterie.storage.files import change_stamp, write_atomically
from coterie.storage.history.stores import HistorySettings
from coterie.storage.models.catalog import catalog, embedders, find_embedder
from coterie.storage.models.languages import find_language
from coterie.voice.settings import VoiceSettings

MAX_FILE_BYTES = 1_000_000
_CHOICES = ("theme", "squad.method")
_EXTENSIBLE = {"router.classifier": CLASSIFIERS, "history.store": STORES}
_ROLES = "squad.roles."  # Any name may follow.


@dataclass(frozen=True, slots=True)
class Settings:
    model: str | None = None  # None is the best model that is installed.
    embedder: str = field(default_factory=lambda: embedders()[0].name)  # A name in the catalog.
    theme: Literal["system", "light", "dark"] = "system"
    sampling: Sampling = field(default_factory=Sampling)
    engine: EngineSettings = field(default_factory=EngineSettings)
    router: RouterSettings = field(default_factory=RouterSettings)
    history: HistorySettings = field(default_factory=HistorySettings)
    documents: DocumentSettings = field(default_factory=DocumentSettings)
    voice: VoiceSettings = field(default_factory=VoiceSettings)
    squad: SquadSettings = field(default_factory=SquadSettings)
    tracing: TracingSettings = field(default_factory=TracingSettings)
    models: dict[str, RemoteSettings] = field(default_factory=dict)
    retrievers: dict[str, RetrieverSettings] = field(default_factory=dict)

    def remote_name(self, name: str | None) -> str | None:
        """As `models` spells it, if it is there."""
        return next((known for known in self.models if known == (name or "").casefold()), None)


_ADAPTER = TypeAdapter(Settings)


class SettingsFile:
    """Follows the file, which the user or another front end may change at any time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._overrides: dict[str, object] = {}
        self._settings = Settings()
        self._problems: list[str] = []
        self._version: object = None
        self._lock = threading.Lock()

    def read(self) -> tuple[Settings, list[str]]:
        """The settings, and a line for each one that is wrong and has been passed over."""
        with self._lock:
            version = change_stamp(self._path), {**self._overrides}
            if version != self._version:
                self._load()
                self._settings, self._version = changed(self._settings, self._overrides), version
            return self._settings, self._problems

    def override(self, changes: Mapping[str, object]) -> None:
        self._overrides |= changes

    def save(self, changes: Mapping[str, object]) -> None:
        """Write only these keys, keeping the user's comments and layout. None removes a key."""
        _write(self._path, changes)
        self._overrides = {k: value for k, value in self._overrides.items() if k not in changes}

    def _load(self) -> None:
        try:
            given = _flattened(tomllib.loads(_read(self._path)))
        except CoterieError as error:
            self._problems = [str(error)]  # The last settings that could be read stay in force.
            return
        self._settings, self._problems = Settings(), []
        for key, value in given.items():
            try:
                self._settings = changed(self._settings, {key: value})
            except CoterieError as error:
                self._problems.append(f"{self._path}: {error}")


def changed(settings: Settings, changes: Mapping[str, object]) -> Settings:
    """A copy with dotted keys, such as `engine.context_length`, set to new values."""
    values = dataclasses.asdict(settings)
    known = [*_flattened(values)]
    for key, value in changes.items():
        if key.startswith(_ROLES):
            values["squad"]["roles"][key.removeprefix(_ROLES)] = "" if value is None else value
            continue
        if (section := key.partition(".")[0]) in TABLES and (name := key.partition(".")[2]):
            values[section].pop(name, None)
            values[section] |= {} if value is None else {name: table_as_meant(section, name, value)}
            continue
        if key not in known:
            close = [k for k in known if k.split(".")[-1] == key.split(".")[-1]]
            close = close or difflib.get_close_matches(key, known, n=1)
            advice = f"did you mean `{close[0]}`?" if close else "remove it."
            raise CoterieError(f"There is no setting `{key}`; {advice}")
        section, _, name = key.rpartition(".")
        (values[section] if section else values)[name] = _as_meant(key, value)
    try:
        return _ADAPTER.validate_python(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        raise CoterieError(f"`{key}` cannot be {fault['input']!r}. {fault['msg']}.") from error


def _as_meant(key: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    if key == "embedder":
        if embedder := find_embedder(value):
            return embedder.name
        raise CoterieError(f'`embedder` cannot be {value!r}. Use "english" or "multilingual".')
    if key in _EXTENSIBLE:
        _EXTENSIBLE[key].require(value.casefold())
        return value.casefold()
    if key == "router.jev_url":
        check_address(f"`{key}`", value)
    if key == "voice.language":
        if language := find_language(value):
            return language.code
        raise CoterieError(
            f'Whisper does not know the language {value!r}. Use a code such as "de".'
        )
    if key in ("voice.transcriber", "voice.voice"):
        return _speech_model(key, value.strip())
    if key in ("documents.folders", "squad.reviewers"):
        return [value] if value.strip() else []
    return value.casefold() if key in _CHOICES else value


def _speech_model(key: str, value: str) -> str:
    """A name in the catalog, or a path."""
    kind = key.removeprefix("voice.")
    names = [model.name for model in catalog().values() if model.kind == kind]
    if value.casefold() in names:
        return value.casefold()
    if Path(value).name != value or value.endswith(".onnx") or (kind == "voice" and not value):
        return value
    close = difflib.get_close_matches(value.casefold(), names, n=1, cutoff=0)
    raise CoterieError(f"`{key}` cannot be {value!r}; did you mean {close[0]!r}?")


def _write(path: Path, changes: Mapping[str, object]) -> None:
    import tomlkit

    document = tomlkit.parse(_read(path))
    for key, value in changes.items():
        table: Any = document
        *sections, name = key.split(".", 1 if key.partition(".")[0] in TABLES else -1)
        for section in sections:
            table = table.setdefault(_as_spelled(table, section), tomlkit.table(section in TABLES))
            if not isinstance(table, Mapping):
                raise CoterieError(f"{path}: `{section}` must be a section, as in [{section}].")
        if value is None:
            table.pop(_as_spelled(table, name), None)
        else:
            table[_as_spelled(table, name)] = value
    write_atomically(path, tomlkit.dumps(document))


def _read(path: Path) -> str:
    """The file's text, which is valid TOML."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CoterieError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes.")
        text = path.read_text(encoding="utf-8-sig")
        tomllib.loads(text)
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        raise CoterieError(f"{path} is not UTF-8 text; save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CoterieError(f"{path} is not valid TOML: {error}. Fix or remove it.") from error
    except OSError as error:
        raise CoterieError(f"{path} cannot be read: {error.strerror}.") from error
    return text


def _flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in table.items():
        key = prefix + name.casefold()
        if not isinstance(value, dict):
            flat[key] = value
        elif key in TABLES:
            flat |= {f"{key}.{own}": inner for own, inner in _named_tables(value)}
        else:
            flat |= _flattened(value, key + ".")
    return flat


def _named_tables(section: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads [models.gpt-4.1], without quotes, as a table "1" in a table "gpt-4"."""
    for name, table in section.items():
        if table and isinstance(table, dict) and all(isinstance(v, dict) for v in table.values()):
            yield from ((f"{name.casefold()}.{rest}", own) for rest, own in _named_tables(table))
        else:
            yield name.casefold(), table


def _as_spelled(table: Mapping[str, Any], name: str) -> str:
    return next((key for key in table if key.casefold() == name), name)
