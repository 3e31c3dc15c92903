"""A repository's checks: which commands they are, and what their output says."""

import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from coterie.tools.repo.files import Files
from coterie.tools.repo.map.ranking import names_file
from coterie.tools.repo.shell import TIMED_OUT, Ran

_BY_MANIFEST = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "mix.exs": "mix test",
    "pom.xml": "mvn --offline --quiet test",
    "build.gradle": "gradle --offline test",
    "build.gradle.kts": "gradle --offline test",
    "Package.swift": "swift test",
    "pubspec.yaml": "dart test",
    "build.zig": "zig build test",
    ".rspec": "bundle exec rspec",
    "phpunit.xml": "vendor/bin/phpunit",
    "phpunit.xml.dist": "vendor/bin/phpunit",
}
_TEST_FILE = re.compile(
    r"(?i:(?:^|/)(?:tests?|specs?|__tests__|testdata|__snapshots__)/"
    r"|(?:^|/)(?:tests?|test[_-][^/]*|[^/]*[._-](?:tests?|spec))\.\w+$)|[a-z](?:Tests?|Spec)\.\w+$"
)
_SCRIPT = re.compile(r"(?i)(?:test|check|verify)[^/]*$|\.sh$")
# pytest, unittest, TAP, node, Jest, Vitest, Go, Cargo and RSpec.
_FAILING = re.compile(
    r"^(?:(?:FAILED|ERROR) ([^\s(]\S*(?:\[.*?\])?)(?: - .*)?|(?:FAIL|ERROR): (\w+ \(.*\))"
    r"| *not ok \d+ - (.+)| *✖ (.+?) \([\d.]+ms\)| *● (.+)| FAIL +(.+ > .+)| *--- FAIL: (\S+).*"
    r"|test (\S+) \.\.\. FAILED|rspec (\S+).*)$",
    re.MULTILINE,
)
_UNDEFINED = re.compile(
    r"(?:cannot import name|module '[\w.]+' has no attribute|NameError: name"
    r"|does not provide an export named) '(\w+)'|TypeError: (?:\w+\.)?(\w+) is not a function"
)
_OF_PYTHON = re.compile(rf"module '(?:{'|'.join(sys.stdlib_module_names)})[.']")
_NO_MODULE = re.compile(r"No module named '?(\w+)")


@dataclass(frozen=True, slots=True)
class Checked:
    """The exit codes decide. What is read from the output only steers the work."""

    results: tuple[Ran, ...] = ()

    @property
    def passed(self) -> bool:
        return bool(self.results) and all(ran.passed for ran in self.results)

    @property
    def seconds(self) -> float:
        return sum(ran.seconds for ran in self.results)

    @property
    def output(self) -> str:
        """Of the commands that failed."""
        return "\n".join(ran.output for ran in self.results if not ran.passed)

    @property
    def summary(self) -> str:
        shown = [ran for ran in self.results if not ran.passed] or self.results
        return "; ".join(ran.summary for ran in shown) or "no checks"

    @property
    def failing(self) -> frozenset[str]:
        """The tests' names, or the command where its output has none."""
        names: set[str] = set()
        for ran in self.results:
            if not ran.passed:
                found = {"".join(groups) for groups in _FAILING.findall(ran.output)}
                names |= found if found and not ran.stopped else {ran.command}
        return frozenset(names)

    @property
    def undefined(self) -> str:
        """A function or class that the tests want and the code lacks."""
        # What Python itself has dropped, such as unittest.makeSuite, is not ours to write.
        ours = (m for m in _UNDEFINED.finditer(self.output) if not _OF_PYTHON.match(m[0]))
        return next(("".join(match.groups("")) for match in ours), "")

    @property
    def missing_module(self) -> str:
        return match[1] if (match := _NO_MODULE.search(self.output)) else ""

    @property
    def hung(self) -> bool:
        return any(ran.stopped.startswith(TIMED_OUT) for ran in self.results)

    def judges_by(self, path: str) -> bool:
        return judges(path, " ".join(ran.command for ran in self.results))

    def improves_on(self, before: Checked) -> bool:
        return self.failing < before.failing or (
            bool(before.undefined) and self.undefined != before.undefined and not self.hung
        )

    def breaks_nothing_in(self, before: Checked) -> bool:
        return self.failing <= before.failing or self.improves_on(before)


def is_test(path: str) -> bool:
    return bool(_TEST_FILE.search(path))


def judges(path: str, commands: str) -> bool:
    """Whether a file is a test, or a script that these commands run to check the work."""
    if path == "Makefile":
        return bool(re.search(r"\bmake\b", commands))
    return is_test(path) or bool(_SCRIPT.search(path) and names_file(commands, path))


def usual_checks(files: Files, paths: Sequence[str]) -> list[str]:
    """Guessed from the files alone, so that nothing runs."""
    present = set(paths)
    checks = [command for manifest, command in _BY_MANIFEST.items() if manifest in present]
    tests = [path for path in paths if is_test(path)]
    with suppress(ValueError, KeyError, TypeError):
        if "no test specified" not in json.loads(files.text("package.json"))["scripts"]["test"]:
            checks.append("npm test")
    if "npm test" not in checks and any(re.search(r"[.-]test\.[cm]?js$", p) for p in tests):
        checks.append("node --test")
    if python := [p for p in tests if re.search(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$", p)]:
        checks.append(_python_check(files, python))
    if not checks and (target := re.search(r"(?m)^(test|check):", files.text("Makefile"))):
        checks.append(f"make {target[1]}")
    return [*dict.fromkeys(checks)]


def _python_check(files: Files, tests: Sequence[str]) -> str:
    texts = [files.text(path) for path in tests[:50]]
    settings = "".join(map(files.text, ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")))
    plain = all("TestCase" in text and "pytest" not in text for text in texts)
    # unittest finds tests only beside it and in packages.
    folders = {path.rpartition("/")[0] for path in tests} - {""}
    found = all(files.matching(f"{folder}/__init__.py") for folder in folders)
    named = all(path.rpartition("/")[2].startswith("test") for path in tests)
    if plain and found and named and "pytest" not in settings:
        return "python3 -m unittest"
    return "python3 -m pytest -q"
