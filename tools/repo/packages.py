"""Installs dependencies where only one run sees them."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from typing import Literal

from coterie.storage.errors import CoterieError
from coterie.tools.repo.sandbox import Sandbox
from coterie.tools.repo.shell import Ran, run_limited

Manager = Literal["pip", "npm"]
_LIMIT_S = 600
# A name from the registry with perhaps a version: no option, path, archive or URL.
_NAMES = {
    "pip": re.compile(r"[A-Za-z0-9][\w.-]*(\[[\w,.-]+\])?([<>=!~]=?[\w.*]+,?)*"),
    "npm": re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*(@[\w.^~*-]+)?"),
}


def check_names(manager: Manager, packages: Sequence[str]) -> None:
    for name in packages or [""]:
        if not _NAMES[manager].fullmatch(name) or name.endswith((".whl", ".zip", "gz", ".tar")):
            raise CoterieError(f"{name!r} is not the name of a package that {manager} can fetch.")


async def install(sandbox: Sandbox, manager: Manager, packages: Sequence[str]) -> Ran:
    """This needs the network and the user's registry settings, so none of a package's code runs."""
    check_names(manager, packages)
    path = os.pathsep.join(map(str, sandbox.programs))
    program = shutil.which("python3" if manager == "pip" else "npm", path=path)
    if program is None:
        raise CoterieError(f"{'Python' if manager == 'pip' else 'npm'} is not installed.")
    folder = sandbox.node_packages.parent
    if manager == "pip":
        line = [sys.executable, "-P", "-m", "pip", "--python", program, "install", "--upgrade"]
        line += ["--only-binary=:all:", "--no-input", "--target", str(sandbox.python_packages)]
    else:
        line = [program, "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", "."]
    shown = f"{manager} install {' '.join(packages)}"
    return await run_limited(shown, [*line, *packages], folder, os.environ, _LIMIT_S)
