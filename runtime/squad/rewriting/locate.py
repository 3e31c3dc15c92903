"""Where a task is to be done, going by its words and by the failing tests. Blocks."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from coterie.runtime.squad.protected import is_record
from coterie.runtime.squad.rewriting.suspects import FRAME, Place, Sources, suspicion
from coterie.runtime.squad.rewriting.target import Target, is_stub
from coterie.runtime.squad.wording import asks_for_tests, asks_to_add
from coterie.tools.repo.checks import Checked, is_test
from coterie.tools.repo.map.languages import language_of
from coterie.tools.repo.map.ranking import code_names_in, names_file, relevance, words_in
from coterie.tools.repo.map.repo_map import RepoMap

_MOST_TARGETS = 6
_MOST_LINES = 120  # More than a small model can copy without losing some.
_WINDOW_LINES = 25
_NEW_NAME = re.compile(
    r"(?i)\b(?:add|create|write|implement) (?:an? |the )?(?:new )?(?:"
    r"(?:function|method|class|helper) (?:called |named )?`?(\w+)|`?(\w+)(?:\([^()]*\))?`? "
    r"(?:function|method|class|helper)\b|`?(\w+)\()"
)
_NOT_NAMES = frozenset(("that", "to", "which", "for", "in", "a", "new", "helper", "the"))
_NEW_FILE = re.compile(r"(?<![\w./-])\w[\w./-]*\.(?:[a-z]{1,5})\b(?!\()")


def locate(repo_map: RepoMap, task: str, files: Sequence[str], checked: Checked) -> list[Target]:
    """The likeliest first. `files` are those that the user or a plan named."""
    sources = Sources(repo_map)
    mentioned = [p for p in repo_map.paths if not is_record(p) and names_file(task, p)]
    mentioned.sort(key=lambda path: task.find(path.rpartition("/")[2]))
    named = [*dict.fromkeys([*files, *mentioned, *_new_files(repo_map, task)])]
    if asks_for_tests(task):
        return [*_new_test(sources, task, named)]
    named = [path for path in named if not checked.judges_by(path)]
    if named and not language_of(named[0]):
        return [_passage(sources, named[0], task)]
    suspects = suspicion(sources, checked) if checked.output else {}
    targets = [
        *_missing(sources, task, named, checked),
        *_symbols(sources, task, named, suspects),
        *_outside_functions(sources, checked),
        *(replace(_passage(sources, path, task), score=0.5) for path in named),
    ]
    targets = [target for target in targets if not checked.judges_by(target.path)]
    best = heapq.nlargest(_MOST_TARGETS, targets, key=lambda target: target.score)
    return [target for target in best if target.score * 3 >= best[0].score]


def _symbols(
    sources: Sources, task: str, named: Sequence[str], suspects: dict[Place, float]
) -> Iterator[Target]:
    outlines, words, names = sources.map.outlines, words_in(task), code_names_in(task)
    relevant = relevance({p: o for p, o in outlines.items() if not is_test(p)}, task)
    closest = heapq.nlargest(10, relevant, key=relevant.__getitem__)
    for path in dict.fromkeys([*named, *closest, *(path for path, _ in suspects)]):
        symbols = outlines[path].symbols if path in outlines else []
        for symbol in symbols:
            if symbol.kind == "type" or symbol.end - symbol.start > _MOST_LINES:
                continue
            code = sources.code((path, symbol))
            target = Target(path, symbol.start, symbol.end, "function", symbol.name)
            stub = symbol.kind == "function" and is_stub(code, target.language)
            own = words_in(symbol.name)
            is_named = symbol.name in names or (bool(own) and own <= words and path in named)
            suspected = suspects.get((path, symbol), 0)
            score = 5 * suspected**2 + 3 * is_named + 2 * len(own & words) / max(len(own), 1)
            score += min(len(words & words_in("\n".join(code))), 5) / 5 + (path in named)
            if stub and (suspected or is_named or path in named):
                score += 12
            if suspects and not (suspected or is_named):
                score /= 4
            if score >= 1:
                yield replace(
                    target,
                    kind="function" if symbol.kind == "function" else "lines",
                    owner=symbols[symbol.parent].name if symbol.parent >= 0 else "",
                    stub=stub,
                    suspected=bool(suspected),
                    named=is_named,
                    score=score,
                )


def _missing(
    sources: Sources, task: str, named: Sequence[str], checked: Checked
) -> Iterator[Target]:
    """What the tests or the task want, and no file defines."""
    outlines = {path: o for path, o in sources.map.outlines.items() if not is_test(path)}
    asked = ["".join(groups) for groups in _NEW_NAME.findall(task)]
    defined = {symbol.name for outline in outlines.values() for symbol in outline.symbols}
    wanted = (n for n in (checked.undefined, *asked) if n and n not in _NOT_NAMES)
    if not (name := next((n for n in wanted if n not in defined), "")):
        return
    if name not in asked and f"NameError: name '{name}'" in checked.output:
        return  # More likely a slip inside the function that uses it.
    target = Target("", 0, 0, "new", name, suspected=name in checked.output, named=True, score=30)
    for path, outline in outlines.items():
        for kind in outline.symbols:
            owner = re.escape(kind.name)
            if kind.kind == "type" and re.search(
                rf"\b{owner}\.{name}\b|\b{owner}\b.*\bmethod\b|\bmethod\b.*\b{owner}\b", task
            ):
                end = kind.end - (not path.endswith(".py"))
                yield replace(target, path=path, start=end, end=end, owner=kind.name)
                return
    in_error = [
        p
        for p in outlines
        if re.search(rf"\b{re.escape(p.rsplit('/')[-1].split('.')[0])}\b", checked.output)
    ]
    relevant = relevance(outlines, task)
    choices = [*named, *in_error, *sorted(outlines, key=lambda path: -relevant.get(path, 0))]
    for path in choices[:1]:
        end = len(sources.lines(path))
        yield replace(target, path=path, start=end, end=end)


def _outside_functions(sources: Sources, checked: Checked) -> Iterator[Target]:
    """A traceback that ends in a bad import, or in a line that does not parse."""
    for name, line in FRAME.findall(checked.output)[-1:]:
        for path, outline in sources.map.outlines.items():
            number = int(line) - 1
            inside = any(
                s.kind == "function" and s.start <= number < s.end for s in outline.symbols
            )
            if f"/{name}".endswith(f"/{path}") and (not inside or "SyntaxError" in checked.output):
                yield replace(_around(path, sources.lines(path), number), suspected=True, score=12)


def _new_test(sources: Sources, task: str, named: Sequence[str]) -> Iterator[Target]:
    tests = {path: outline for path, outline in sources.map.outlines.items() if is_test(path)}
    relevant = relevance(tests, task)
    written = [path for path in tests if tests[path].symbols or tests[path].imports]
    for path in [*filter(is_test, named), *sorted(written, key=lambda p: -relevant.get(p, 0))][:1]:
        end = len(sources.lines(path))
        yield Target(path, end, end, "new", named=True, score=1)


def _new_files(repo_map: RepoMap, task: str) -> Iterator[str]:
    for path in _NEW_FILE.findall(task):
        known = any(f"/{other}".endswith(f"/{path}") for other in repo_map.paths)
        plausible = language_of(path) or path.endswith((".md", ".txt"))
        if plausible and not known and ".." not in path and not path.istitle():
            yield path


def _passage(sources: Sources, path: str, task: str) -> Target:
    """All of a short file; else the lines that have most in common with the task."""
    lines = sources.lines(path)
    if not lines or asks_to_add(task):
        return Target(path, len(lines), len(lines), "new", named=True, score=1)
    if len(lines) <= _WINDOW_LINES and not any("```" in line for line in lines):
        return Target(path, 0, len(lines), "lines", named=True, score=1)
    words = words_in(task)
    best = max(range(len(lines)), key=lambda n: len(words & words_in(lines[n])))
    return replace(_around(path, lines, best), named=True, score=1)


def _around(path: str, lines: list[str], number: int) -> Target:
    def joins(number: int) -> bool:
        return 0 <= number < len(lines) and lines[number].strip()[:3] not in ("", "```")

    start = end = min(number, len(lines) - 1)
    while joins(start - 1) and end - start < _WINDOW_LINES // 2:
        start -= 1
    while joins(end + 1) and end - start < _WINDOW_LINES:
        end += 1
    return Target(path, start, end + 1, "lines")
