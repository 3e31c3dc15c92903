"""What a sandboxed command may read besides the worktree, and the environment that it gets."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from coterie.tools.repo.checkout import Checkout

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/snap")
# Programs and package caches under the home folder. Their credentials lie elsewhere.
_IN_HOME = """
    .asdf .bun/bin .cargo/bin .cargo/git .cargo/registry .deno/bin .dotnet/sdk .local/lib
    .local/pipx/venvs .local/share/fnm .local/share/mise .local/share/pipx/venvs
    .local/share/uv/python .local/share/uv/tools .m2/repository .nuget/packages .nvm/versions
    .pub-cache/hosted .pyenv .rbenv .rustup .sdkman/candidates .volta/tools go/pkg/mod
"""
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include")
_SCRIPTS = (".py", ".sh", ".js", ".mjs")
_VARIABLES = re.compile(
    r"LANG|LC_\w+|TZ|USER|(JAVA|CARGO|RUSTUP|VOLTA)_HOME|(PYENV|RBENV)_(ROOT|VERSION)|GOROOT"
    r"|RUSTUP_TOOLCHAIN|CONDA_PREFIX|VIRTUAL_ENV|DEVELOPER_DIR|SDKROOT"
)
# Untracked, yet the code needs them: installed packages, and what an editable install built.
_BORROWED = re.compile(
    r"(?:^|/)(?:(?:node_modules|vendor|deps|[^/]+\.egg-info)/?|_version\.py|[^/]+\.(?:so|dylib))$"
)


def borrowed_from(checkout: Checkout, submodules: Sequence[str]) -> list[str]:
    """The paths that a worktree lacks and the checkout lends it."""
    untracked = checkout.git.paths("ls-files", "--others", "--directory")
    needed = (
        path.rstrip("/")
        for path in untracked
        if _BORROWED.search(path) or (checkout.root / path / "pyvenv.cfg").is_file()
    )
    present = [path for path in submodules if (checkout.root / path).is_dir()]
    home = Path.home().resolve()
    return [
        path
        for path in (*needed, *present)
        if not home.is_relative_to((checkout.root / path).resolve())
    ]


def environments_in(root: Path, borrowed: Sequence[str]) -> list[Path]:
    """Python's virtual environments, the likeliest first."""
    found = (path for path in borrowed if (root / path / "pyvenv.cfg").is_file())
    return [root / path for path in sorted(found, key=lambda p: (p.count("/"), p != ".venv"))]


def program_folders(root: Path, borrowed: Sequence[str]) -> list[Path]:
    own = [environment / "bin" for environment in environments_in(root, borrowed)[:1]]
    own += [root / "node_modules" / ".bin"] * ("node_modules" in borrowed)
    return [*own, *(Path(entry) for entry in os.get_exec_path() if entry.startswith("/"))]


def readable(root: Path, programs: Sequence[Path], checks: Sequence[str]) -> list[Path]:
    """The installations of the programs on PATH and of those that the checks give by path."""
    home = Path.home()
    wanted = [*map(Path, SYSTEM), *(home / name for name in _IN_HOME.split())]
    named = [Path(word) for word in re.findall(r"(?<![\w./])/[^\s'\";&|]+", " ".join(checks))]
    wanted += [path for path in named if path.suffix in _SCRIPTS]
    for folder in (*programs, *(path.parent for path in named if path.parent.name == "bin")):
        wanted += _installation(folder, home)
        for python in folder.glob("python3"):  # A virtual environment's is a chain of links.
            while python.is_symlink() and python.exists():
                python = Path(os.path.normpath(python.parent / python.readlink()))
                wanted += _installation(python.parent, home)
    kept: list[Path] = []
    for path in sorted(set(wanted)):
        covered = any(path.is_relative_to(k) and not home.is_relative_to(k) for k in kept)
        hides_secrets = home.is_relative_to(path.resolve()) and str(path) not in SYSTEM
        if os.access(path, os.F_OK) and not (covered or hides_secrets or path.is_relative_to(root)):
            kept.append(path)
    return kept


def _installation(programs: Path, home: Path) -> Iterator[Path]:
    prefix = programs.parent
    yield programs
    if programs.name == "bin" and prefix != home:
        whole = any(os.access(prefix / mark, os.F_OK) for mark in ("pyvenv.cfg", "conda-meta"))
        yield from [prefix] if whole else (prefix / name for name in _BESIDE_PROGRAMS)


def environment(programs: Sequence[Path], scratch: Path) -> dict[str, str]:
    """Only variables that are known to hold no secret."""
    kept = {name: value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)}
    return kept | {
        "PATH": os.pathsep.join(map(str, programs)),
        "HOME": str(Path.home()),
        "TMPDIR": str(scratch),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "GOCACHE": str(scratch / "go"),
        "CARGO_TARGET_DIR": str(scratch / "cargo"),
        "CARGO_NET_OFFLINE": "true",
        "CI": "true",  # Test runners then neither watch nor ask.
        "NO_COLOR": "1",
        "TERM": "dumb",
        # A cached file counts as current if its source has the same size and second.
        "PYTHONDONTWRITEBYTECODE": "1",
        "UV_NO_SYNC": "1",
        "npm_config_update_notifier": "false",
    }
