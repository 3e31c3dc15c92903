"""The files that a member may not change, and those that it may change only if the user agrees."""

import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress

from coterie.runtime.squad.state import Run
from coterie.tools.repo.checks import judges
from coterie.tools.repo.worktree import Worktree

RECORD_PLACES = (
    ".squad",
    ".ai-team",
    ".pi",
    "compute-squad-archive",
    "docs/checks",
    "COMPUTE_SQUAD_LOG.md",
)
GIT_FILES = (".gitignore", ".gitattributes")  # A team adds lines for its records to these.
_RECORD = re.compile(
    rf"(?i)(?:{'|'.join(map(re.escape, RECORD_PLACES))})(?:/|$)"
    r"|docs/(?:plans|solutions)/(?:[\w-]+/)?\d{4}-\d\d-\d\d-"
)
# These decide which tests run and how, so that even a new one matters.
_RUNNER = re.compile(
    r"(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|(?:site|user)customize\.py|\.rspec|\.npmrc"
    r"|(?:pytest|unittest)(?:\.py|/__\w+\.py)|(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+"
    r"|phpunit\.xml(?:\.dist)?|\.cargo/config(?:\.toml)?)$"
)


def is_record(path: str) -> bool:
    """Code alone writes these, so no member can forge a verdict, a grant or a rule."""
    return bool(_RECORD.match(path))


def without_records(run: Run, paths: Iterable[str]) -> list[str]:
    """Less the team's records, and git's files where only the lines for those were added."""
    worked_on = {path for step in run.steps if step.commit for path in step.files}
    return [p for p in paths if not is_record(p) and (p in worked_on or p not in GIT_FILES)]


def changed_tests(tree: Worktree, before: str, after: str, named: Sequence[str]) -> list[str]:
    """`named` holds the checks and the criteria. The checks passing names every test they run."""
    text, touched = " ".join(named), []
    for path, change in tree.changed(before, after).items():
        if _RUNNER.search(path) or (judges(path, text) and change != "A"):
            touched.append(path)
        elif path.endswith(("package.json", "pyproject.toml", "setup.cfg", "tox.ini")):
            old, new = (_test_settings(path, tree.text_at(at, path)) for at in (before, after))
            touched += [path] * (old != new)
    return touched


def _test_settings(path: str, text: str) -> object:
    with suppress(ValueError, AttributeError, RecursionError):
        if path.endswith(".json"):
            manifest = json.loads(text or "{}")
            scripts = [s for name, s in manifest.get("scripts", {}).items() if "test" in name]
            return scripts, manifest.get("jest"), manifest.get("mocha")
        if path.endswith(".toml"):
            return tomllib.loads(text).get("tool", {}).get("pytest")
    return re.findall(r"(?ms)^\[(?:tool:)?pytest\].*?(?=^\[|\Z)", text)
