"""Which files matter: PageRank over the imports, pulled toward what a task mentions."""

import math
import re
from collections import Counter
from collections.abc import Mapping

from coterie.tools.repo.map.outline import Outline

_DAMPING = 0.85
_ROUNDS = 20
_PULL = 0.9  # The share of the random jumps that land on a task's files.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_CODE_NAME = re.compile(r"\b(\w*(?:_|[a-z][A-Z])\w*)|\b(\w+)\(|(?<=[a-z,] )([A-Z]\w+)")
_ENDING = re.compile(r"(?<=...)(?:ing|e?[ds]|e)$")
_EMPTY = re.compile(
    "add|all|and|any|are|but|can|does|fix|for|from|get|has|have|how|into|its|make|new|not|now"
    "|only|should|that|the|their|them|then|this|use|when|where|which|with|what|why|.{1,2}"
)


def words_in(text: str) -> set[str]:
    """The stems of its words, with identifiers taken apart."""
    words = {word.lower() for word in _WORD.findall(text)}
    return {_ENDING.sub("", word) for word in words if not _EMPTY.fullmatch(word)}


def identifiers_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


def code_names_in(text: str) -> set[str]:
    """The words that are written as code, and so are no chance match for a symbol."""
    quoted = " ".join(re.findall(r"`([^`\n]+)`", text))
    return identifiers_in(quoted) | {"".join(groups) for groups in _CODE_NAME.findall(text)}


def names_file(text: str, path: str) -> bool:
    name = path.rpartition("/")[2]
    if "." not in name.strip(".") or name not in text:
        return False
    written = re.findall(rf"(?<![\w./-])[\w./-]*{re.escape(name)}(?!\w)", text)
    return any(f"/{path}".endswith("/" + each.removeprefix("./")) for each in written)


def relevance(outlines: Mapping[str, Outline], task: str) -> dict[str, float]:
    """By file, for those that the task has anything in common with. Rare words count most."""
    words, identifiers = words_in(task), code_names_in(task)
    if not words and not identifiers:
        return {}
    shared: dict[str, dict[str, float]] = {}
    for path, outline in outlines.items():
        names = {symbol.name for symbol in outline.symbols}
        spelled, place = " ".join(names).lower(), path.lower()
        shared[path] = (
            {word: 1.0 for word in words if word in spelled}
            | {word: 2.0 for word in words if word in place}
            | {f"`{name}`": 6.0 for name in names & identifiers}
        )
    files_with = Counter(term for terms in shared.values() for term in terms)
    scores = {
        path: sum(n * math.log(1 + len(outlines) / files_with[t]) for t, n in terms.items())
        + 100 * names_file(task, path)
        for path, terms in shared.items()
    }
    return {path: score**3 for path, score in scores.items() if score}


def page_rank(graph: Mapping[str, set[str]], pull: Mapping[str, float]) -> dict[str, float]:
    paths = [*graph]
    number = {path: index for index, path in enumerate(paths)}
    total = sum(pull.values())
    evenly = (1 - _PULL if total else 1) / max(len(paths), 1)
    jumps = [evenly + _PULL * pull.get(path, 0) / (total or 1) for path in paths]
    users: list[list[int]] = [[] for _ in paths]
    for path, used in graph.items():
        for target in sorted(used):
            users[number[target]].append(number[path])
    shares = [_DAMPING / len(graph[path]) if graph[path] else 0 for path in paths]
    ranks = jumps
    for _ in range(_ROUNDS):
        given = [*map(float.__mul__, ranks, shares, strict=True)]
        arriving = [sum(map(given.__getitem__, sources)) for sources in users]
        spare = 1 - sum(arriving)
        ranks = [flow + spare * jump for flow, jump in zip(arriving, jumps, strict=True)]
    # Rank flows on to the helpers that all code uses, and the task's own files must stay ahead.
    return {path: ranks[n] + bool(total) * jumps[n] for n, path in enumerate(paths)}
