"""An outline of a repository's most important code, within a budget of tokens."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from coterie.tools.repo.files import Files
from coterie.tools.repo.git import Git
from coterie.tools.repo.map.imports import import_graph
from coterie.tools.repo.map.index import read_outlines
from coterie.tools.repo.map.ranking import (
    code_names_in,
    identifiers_in,
    page_rank,
    relevance,
    words_in,
)

DEFAULT_TOKENS = 2048
_MISSES = 20  # This many lines in a row that do not fit end the map.
# A syllable, a run of spaces, or any other byte. Tokenizers join more than this, never less.
_PIECE = re.compile(
    rb" ?[A-Z]?[b-df-hj-np-tv-xz]?[hlrt]?[aeiouy]{1,2}"
    rb"(?:[lnrs][dgt](?![aeiouy])|[b-df-hj-np-tv-z])?"
    rb"| {2,}(?= )| ?[A-Za-z]|(?s:.)"
)


def tokens_in(text: str) -> int:
    """Errs on the high side, so that a budget holds whichever model reads the text."""
    return len(_PIECE.findall(text.encode(errors="replace")))


class RepoMap:
    """Making one blocks."""

    def __init__(self, git: Git, cache: Path) -> None:
        self.files = Files(git.folder)
        self.paths = git.files()
        self.outlines = read_outlines(git.folder, self.paths, cache)

    @cached_property
    def graph(self) -> dict[str, set[str]]:
        modules = {
            match[1]: path.removesuffix("go.mod").rstrip("/")
            for path in self.paths
            if path.endswith("go.mod")
            if (match := re.search(r'(?m)^module\s+"?([^\s"]+)', self.files.text(path)))
        }
        return import_graph(self.outlines, modules)

    def ranks(self, task: str = "") -> dict[str, float]:
        return page_rank(self.graph, relevance(self.outlines, task))

    def render(self, task: str = "", tokens: int = DEFAULT_TOKENS) -> str:
        shown: dict[str, set[int]] = {}
        misses = 0
        for path, index in self._by_importance(task, most_files=tokens // 4):
            symbols, have, needed = self.outlines[path].symbols, shown.get(path, set()), set()
            while index >= 0 and index not in have:
                needed.add(index)
                index = symbols[index].parent
            text = "".join(self._line(path, each) for each in needed)
            cost = tokens_in(text if path in shown else _heading(path) + text)
            if cost <= tokens:
                shown[path], tokens, misses = have | needed, tokens - cost, 0
            elif (misses := misses + 1) == _MISSES:
                break
        return "".join(
            _heading(path) + "".join(self._line(path, index) for index in sorted(indexes))
            for path, indexes in shown.items()
        )

    def _by_importance(self, task: str, most_files: int) -> Iterator[tuple[str, int]]:
        ranks, named, words = self.ranks(task), code_names_in(task), words_in(task)
        best = heapq.nlargest(most_files, ranks, key=ranks.__getitem__)
        uses = self._uses(set(best))
        entries = []
        for path in best:
            weights = []
            for index, symbol in enumerate(self.outlines[path].symbols):
                weight = 1 + math.log1p(uses[path][symbol.name])
                weight *= 0.3 if symbol.parent >= 0 or symbol.kind == "constant" else 1
                weight *= 0.1 if symbol.name.startswith("_") else 1
                if task:
                    weight *= (
                        30 if symbol.name in named else 3 ** len(words & words_in(symbol.name))
                    )
                weights.append((-weight, index))
            # Each further line from one file is worth less than the first from another.
            ordered = enumerate(sorted(weights) or [(-0.02, -1)], 1)
            entries += [(ranks[path] * w / place, path, index) for place, (w, index) in ordered]
        return ((path, index) for _, path, index in sorted(entries))

    def _uses(self, paths: set[str]) -> dict[str, Counter[str]]:
        """For each file, how many of those that use it mention each name."""
        uses: dict[str, Counter[str]] = defaultdict(Counter)
        defined = {path: {symbol.name for symbol in self.outlines[path].symbols} for path in paths}
        for user, used in self.graph.items():
            if targets := used & paths:
                outline = self.outlines[user]
                names = identifiers_in(" ".join(outline.imports)).union(outline.names)
                for target in targets:
                    uses[target].update(names & defined[target])
        return uses

    def _line(self, path: str, index: int) -> str:
        symbols, depth = self.outlines[path].symbols, 1
        symbol = above = symbols[index]
        while above.parent >= 0:
            above, depth = symbols[above.parent], depth + 1
        return f"{' ' * depth}{symbol.signature}\n"


def _heading(path: str) -> str:
    return f"{path}:\n" if path.isprintable() else f"{path!a}:\n"
