"""Which code the failing tests reach and the passing ones do not, without running any of it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from coterie.tools.repo.checks import Checked
from coterie.tools.repo.map.outline import Symbol
from coterie.tools.repo.map.ranking import identifiers_in, names_file
from coterie.tools.repo.map.repo_map import RepoMap

Place = tuple[str, Symbol]
_DEPTH = 4
_MOST_FILES = 200
_MOST_TESTS = 200
FRAME = re.compile(r"""(?<![\w./-])([\w./-]+\.\w+)(?:", line |:)(\d+)""")
_SCRIPT_TEST = re.compile(r"(?m)^[ \t]*(?=(?:test|it)(?:\.\w+)?\()")


class Sources:
    """Each file is read once."""

    def __init__(self, repo_map: RepoMap) -> None:
        self.map = repo_map
        self._lines: dict[str, list[str]] = {}

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.map.files.text(path).split("\n")[:-1]
        return self._lines[path]

    def code(self, place: Place) -> list[str]:
        return self.lines(place[0])[place[1].start : place[1].end]


def suspicion(sources: Sources, checked: Checked) -> dict[Place, float]:
    """Ochiai's measure on the calls that the text shows, and a bonus for a traceback's frames."""
    repo_map, output = sources.map, checked.output
    tests = [path for path in repo_map.outlines if checked.judges_by(path)]
    failing_names = "\n".join(checked.failing)
    files = [path for path in tests if names_file(output, path)] or tests
    cases = [case for path in files[:20] for case in _cases(sources, path, failing_names)]
    if not any(failed for _, failed in cases):  # The output names no test, so any may have failed.
        cases = [("\n".join(sources.lines(path)), True) for path in files[:20]] or [(output, True)]
    cases = sorted(cases, key=lambda case: not case[1])[:_MOST_TESTS]
    defined: dict[str, list[Place]] = defaultdict(list)
    for path in _reachable(repo_map, files):
        for symbol in repo_map.outlines[path].symbols:
            defined[symbol.name].append((path, symbol))
    reached: dict[bool, Counter[Place]] = {True: Counter(), False: Counter()}
    for text, failed in cases:
        reached[failed].update(_called(sources, text, defined))
    failures = sum(failed for _, failed in cases)
    scores = {
        place: count / math.sqrt(failures * (count + reached[False][place]))
        for place, count in reached[True].items()
    }
    for name, line in set(FRAME.findall(output)):
        for path in (p for p in repo_map.outlines if f"/{name}".endswith(f"/{p}")):
            for symbol in repo_map.outlines[path].symbols:
                if symbol.start < int(line) <= symbol.end:
                    scores[path, symbol] = min(scores.get((path, symbol), 0.5) + 0.3, 1.3)
    return {place: score for place, score in scores.items() if not checked.judges_by(place[0])}


def _cases(sources: Sources, path: str, failing: str) -> Iterable[tuple[str, bool]]:
    failed = identifiers_in(failing)
    for symbol in sources.map.outlines[path].symbols:
        if symbol.kind == "function" and symbol.name.casefold().startswith("test"):
            yield "\n".join(sources.code((path, symbol))), symbol.name in failed
    for block in _SCRIPT_TEST.split("\n".join(sources.lines(path)))[1:]:
        title = re.search(r"""(["'`])(.+?)\1""", block)
        yield block, bool(title and title[2] in failing)


def _reachable(repo_map: RepoMap, tests: list[str]) -> list[str]:
    found = dict.fromkeys(tests)
    for _ in range(_DEPTH):
        found |= dict.fromkeys(used for path in [*found] for used in sorted(repo_map.graph[path]))
    imports_nothing = len(found) == len(tests)
    return [*(repo_map.outlines if imports_nothing else found)][:_MOST_FILES]


def _called(sources: Sources, text: str, defined: dict[str, list[Place]]) -> set[Place]:
    reached: set[Place] = set()
    for _ in range(_DEPTH + 1):
        new = {place for name in identifiers_in(text) for place in defined.get(name, ())}
        for path, kind in [place for place in new if place[1].kind == "type"]:
            # Making an object runs its constructor, and operators run methods that nobody names.
            new |= {
                (path, symbol)
                for symbol in sources.map.outlines[path].symbols
                if kind.start < symbol.start < kind.end
                and (symbol.name.startswith("__") or symbol.name == "constructor")
            }
        new -= reached
        reached |= new
        text = "\n".join(line for p in new if p[1].kind != "type" for line in sources.code(p))
    return reached
