"""The command line, environment and folder that a stdio server starts with."""

import io
import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dotenv import dotenv_values

from coterie.tools.mcp.entry import Entry
from coterie.tools.mcp.variables import fill, hide
from coterie.tools.seam import ToolError
from coterie.tools.secrets import Secrets

_LONGEST_ENV_FILE = 1_000_000
# Beyond the SDK's few: what it takes to reach the desktop, a proxy and a package mirror. The
# rest stays behind, because it holds the keys to other services.
_INHERITED = re.compile(
    r"LANG(UAGE)?|LC_\w+|TZ|TMPDIR|(WAYLAND_)?DISPLAY|XAUTHORITY|DBUS_SESSION_BUS_ADDRESS|XDG_\w+"
    r"|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_(FILE|DIR)|\w+_CA_(BUNDLE|CERTS)|DOCKER_HOST|JAVA_HOME"
    r"|(NPM_CONFIG|UV|PIP)_(REGISTRY|CAFILE|CERT|CACHE(_DIR)?|SYSTEM_CERTS|NATIVE_TLS"
    r"|DEFAULT_INDEX|(EXTRA_)?INDEX(_URL)?)",
    re.IGNORECASE,
)
# Where shell profiles add to PATH. A program started from a desktop icon never reads those.
_USER_FOLDERS = (
    *(".local/bin", "bin", ".cargo/bin", "go/bin", ".bun/bin", ".deno/bin", ".volta/bin"),
    *(".npm-global/bin", ".local/share/pnpm", "Library/pnpm", ".docker/bin", ".nix-profile/bin"),
    *(".nvm/versions/node/*/bin", ".config/nvm/versions/node/*/bin"),
    *(".local/share/fnm/aliases/default/bin", "Library/*/fnm/aliases/default/bin"),
    *(".local/share/mise/shims", ".asdf/shims", ".pyenv/shims"),
)
_SYSTEM_FOLDERS = (
    *("/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/snap/bin"),
    *("/usr/bin", "/bin"),
)
_COMES_WITH = {"npx": "Node.js", "node": "Node.js", "uvx": "uv", "bunx": "Bun"}


@dataclass(frozen=True, slots=True, repr=False)
class Launch:
    command: list[str]
    env: dict[str, str]
    folder: Path


def plan_launch(entry: Entry, base: Path, secrets: Secrets) -> Launch:
    """Blocks. Relative paths start at `base`."""
    folder = base / _expanded(fill(entry.cwd, secrets))
    if not folder.is_dir():
        raise ToolError(f'Its "cwd", {folder}, is not a folder.')
    own = _from_file(base / _expanded(fill(entry.env_file, secrets))) if entry.env_file else {}
    own |= {name: fill(value, secrets) for name, value in entry.env.items()}
    env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)} | own
    hide(env.items(), secrets)
    path = _search_path(own.get("PATH", os.environ.get("PATH", "")))
    words = [fill(entry.command, secrets), *(fill(arg, secrets, left=own) for arg in entry.args)]
    program, *args = _resolved([*map(_expanded, words)], folder, path)
    node = Path(program).with_name("node")
    if node.exists() and "/" in words[0]:  # Such a script looks on PATH for the node beside it.
        path = os.pathsep.join([str(node.parent), path])
    return Launch([program, *args], env | {"PATH": path}, folder)


def _expanded(word: str) -> str:
    return str(Path.home()) + word[1:] if word == "~" or word.startswith("~/") else word


def _from_file(path: Path) -> dict[str, str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LONGEST_ENV_FILE + 1)
    except OSError as error:
        raise ToolError(f'Its "envFile", {path}, cannot be read: {error.strerror}.') from None
    except UnicodeError:
        raise ToolError(f'Its "envFile", {path}, must be saved as UTF-8.') from None
    if len(text) > _LONGEST_ENV_FILE:
        raise ToolError(f'Its "envFile", {path}, has over {_LONGEST_ENV_FILE:,} characters.')
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _search_path(given: str) -> str:
    found = [
        str(folder)
        for pattern in _USER_FOLDERS
        for folder in sorted(Path.home().glob(pattern), key=_version, reverse=True)
    ]
    folders = [*given.split(os.pathsep), *found, *_SYSTEM_FOLDERS, str(Path(sys.executable).parent)]
    return os.pathsep.join(filter(None, dict.fromkeys(folders)))


def _version(folder: Path) -> list[int]:
    return [*map(int, re.findall(r"\d+", folder.parent.name))]


def _resolved(words: list[str], folder: Path, path: str) -> list[str]:
    def find(name: str) -> str | None:
        return shutil.which(str(folder / name) if "/" in name else name, path=path)

    if not find(words[0]):
        with suppress(ValueError):  # Cursor takes a whole command line there.
            first, *rest = map(_expanded, shlex.split(words[0]))
            if find(first) or "/" not in first:
                words = [first, *rest, *words[1:]]
    if len(words) > 2 and re.fullmatch(r"(?i)cmd(\.exe)? /c", " ".join(words[:2])):
        words = words[2:]  # Written for Windows.
    if program := find(words[0]):
        return [program, *words[1:]]
    name = words[0]
    if "/" in name:
        raise ToolError(f'{name} is missing or not executable. Correct its "command".')
    raise ToolError(
        f"The command {name} was not found. Install {_COMES_WITH.get(name, 'it')}, "
        'or give its full path as "command".'
    )
