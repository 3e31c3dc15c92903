"""Answers a question about a repository with passages of it. Blocks."""

import heapq
import re

from coterie.runtime.squad.protected import is_record
from coterie.storage.messages import Data, Record, Source
from coterie.tools.repo.checks import is_test
from coterie.tools.repo.map.outline import Symbol
from coterie.tools.repo.map.ranking import (
    code_names_in,
    identifiers_in,
    names_file,
    relevance,
    words_in,
)
from coterie.tools.repo.map.repo_map import RepoMap

_PASSAGES = 3
_CHARACTERS = 700  # Of all passages together, since each token delays the answer.
_FILES_READ = 30
_ABOUT_THE_WHOLE = words_in(
    "repo repository project codebase code overview about summary summarise summarize describe "
    "explain tell give open structure purpose main"
)
_PLACE = re.compile(r"(?i)\b(?:where|which (?:file|module))\b")
_SUBJECT = re.compile(r"(?i)\b(\w+) (?:defined|declared|used|called|function|method|class)\b")
_USERS = re.compile(r"(?i)\b(?:used|uses|called|calls|imported|imports)\b")


def look_up(repo_map: RepoMap, question: str) -> Data:
    words, names = words_in(question) - _ABOUT_THE_WHOLE, code_names_in(question)
    names |= set(_SUBJECT.findall(question))
    if not words and not names:
        return _overview(repo_map)
    found = _closest(repo_map, question, words, names)
    exact = [(path, s) for path, s in found if s.name in identifiers_in(question)]
    if exact and _USERS.search(question):
        return _uses(repo_map, exact[0][1].name)
    if found and _PLACE.search(question):
        lines = (
            _record(repo_map, p, s, f"{s.name} is in {p}, at line {s.start + 1}.")
            for p, s in exact or found[:1]
        )
        return Data(tuple(lines), prose=True, final=True)
    if exact and (about := _docstring(repo_map, *exact[0])):  # Better than any retelling of it.
        path, symbol = exact[0]
        text = f"{symbol.name} is in {path}. Its description is: {about}"
        return Data((_record(repo_map, path, symbol, text),), prose=True, final=True)
    found = exact or found
    if not found:
        return Data.saying(f"I found nothing about that in {repo_map.files.root.name}.")
    room = _CHARACTERS // len(found)
    return Data(
        tuple(_record(repo_map, p, s, _code(repo_map, p, s)[:room]) for p, s in found), prose=True
    )


def _closest(
    repo_map: RepoMap, question: str, words: set[str], names: set[str]
) -> list[tuple[str, Symbol]]:
    scores, identifiers = {}, identifiers_in(question)
    relevant = relevance(repo_map.outlines, question)
    # In a small repository every file is read, as the words may be in a body alone.
    for path in heapq.nlargest(_FILES_READ, repo_map.outlines, key=lambda p: relevant.get(p, 0)):
        lines = repo_map.files.text(path).split("\n")
        for symbol in repo_map.outlines[path].symbols:
            own = words_in(symbol.name)
            score = 6 * (symbol.name in names) + 2 * (symbol.name in identifiers and bool(own))
            score += (
                2 * len(own & words) + len(words & words_in(path)) + 3 * names_file(question, path)
            )
            score += len(words & words_in(" ".join(lines[symbol.start : symbol.end][:30])))
            scores[path, symbol] = score / (3 if is_test(path) else 1)
    best = heapq.nlargest(_PASSAGES, scores, key=scores.__getitem__)
    return [place for place in best if scores[place] >= max(scores[best[0]] * 0.7, 1)]


def _uses(repo_map: RepoMap, name: str) -> Data:
    homes = {
        p
        for p, outline in repo_map.outlines.items()
        if any(s.name == name for s in outline.symbols)
    }
    near = sorted(path for path, used in repo_map.graph.items() if path in homes or used & homes)
    records = [
        _record(repo_map, path, symbol, f"{name} is used by {symbol.name} in {path}.")
        for path in near[:_FILES_READ]
        for symbol in repo_map.outlines[path].symbols
        if symbol.kind == "function" and symbol.name != name
        if name in identifiers_in(_code(repo_map, path, symbol))
    ]
    unused = Data.saying(f"I found no function that uses {name}.")
    return Data(tuple(records[:10]), prose=True, final=True) if records else unused


def _overview(repo_map: RepoMap) -> Data:
    root, records = repo_map.files.root, []
    for path in (path for path in repo_map.paths if re.fullmatch(r"(?i)readme(\.\w+)?", path)):
        prose = (p for p in re.split(r"\n\s*\n", repo_map.files.text(path)) if p[:1].isalpha())
        if first := next((" ".join(p.split()) for p in prose if " " in p.strip()), ""):
            records.append(Record({"text": first[:_CHARACTERS]}, Source(str(root / path))))
    ranks = repo_map.ranks()
    main = heapq.nlargest(
        5,
        (p for p in ranks if not is_test(p) and repo_map.outlines[p].symbols),
        key=ranks.__getitem__,
    )
    count = sum(not is_record(path) for path in repo_map.paths)
    most_used = f" The most used are {', '.join(main)}." if main else ""
    records.append(Record({"text": f"{root.name} has {count:,} files.{most_used}"}))
    return Data(tuple(records), prose=True, final=True)


def _docstring(repo_map: RepoMap, path: str, symbol: Symbol) -> str:
    found = re.search(r'(?s):\n\s*"""\s*(.+?)(?:\n\s*\n|""")', _code(repo_map, path, symbol)[:2000])
    return " ".join(found[1].split()) if found else ""


def _code(repo_map: RepoMap, path: str, symbol: Symbol) -> str:
    return "\n".join(repo_map.files.text(path).split("\n")[symbol.start : symbol.end])


def _record(repo_map: RepoMap, path: str, symbol: Symbol, text: str) -> Record:
    place = f"lines {symbol.start + 1}-{symbol.end}"
    return Record({"text": text}, Source(str(repo_map.files.root / path), place=place))
