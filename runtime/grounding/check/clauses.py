"""A sentence as clauses, each of which says one thing about one subject."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from coterie.runtime.grounding.check import lexicon
from coterie.runtime.grounding.check.mentions import Item, Mention
from coterie.runtime.grounding.check.tokens import Token, scan

_BREAKS = lexicon.CONJUNCTIONS | {*",;()，；—|", "with", "without"}
_IDIOM = re.compile(rf"\b{lexicon.any_of(lexicon.IDIOMS)}\b", re.IGNORECASE)
_LIST_MARK = re.compile(r"\s*(?:[-*•+]|\d{1,2}[.)])\s")
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u024f]")


@dataclass(slots=True)
class Clause:
    opener: str = ""
    items: list[Item] = field(default_factory=list)
    negated: bool = False

    @property
    def words(self) -> list[Token]:
        """Those that are no part of a mention."""
        return [item for item in self.items if isinstance(item, Token) and item.kind == "word"]

    @property
    def mentions(self) -> list[Mention]:
        return [item for item in self.items if isinstance(item, Mention)]

    @property
    def keys(self) -> set[str]:
        return {word.key for word in self.words}

    def has(self, words: Iterable[str]) -> bool:
        return not {word.word for word in self.words}.isdisjoint(words)

    @property
    def is_list_item(self) -> bool:
        """It has no verb of its own, as "pool" in "it has no gym, pool or bar"."""
        plain = lexicon.DETERMINERS | {"or", "nor"}
        verbs = self.keys & lexicon.POSSESSIVES
        bare = all(word.is_content or word.word in plain for word in self.words)
        return self.opener in (",", "and") and bare and not verbs

    @property
    def pleads_silence(self) -> bool:
        """As in "the data does not say", and unlike "the text says that pets are not allowed"."""
        words = self.words
        reported = (n for n, w in enumerate(words) if w.word == "that" and n)
        start = next((n for n in reported if words[n - 1].key in lexicon.SILENCE), 0)
        if any(word.word in lexicon.NEGATORS for word in words[:start]):
            start = 0
        return self.negated and any(word.key in lexicon.SILENCE for word in words[start:])


def tokens_of(sentence: str) -> list[Token]:
    """Without a list's bullet or number, and without phrases that only look like claims."""
    blanked = _IDIOM.sub(lambda idiom: " " * len(idiom[0]), sentence.replace("’", "'"))
    start = mark.end() if (mark := _LIST_MARK.match(sentence)) else 0
    return scan(" " * start + blanked[start:])


def clauses_of(items: Iterable[Item]) -> list[Clause]:
    clauses = [Clause()]
    for item in items:
        if isinstance(item, Token) and item.word in _BREAKS:
            clauses.append(Clause(item.word))
        else:
            clauses[-1].items.append(item)
    clauses = [clause for clause in clauses if clause.items]
    for number, clause in enumerate(clauses):
        denials = lexicon.NEGATORS | lexicon.REFUSALS
        count = sum(word.word in denials and word.word != "nor" for word in clause.words)
        clause.negated = (count + (clause.opener == "without")) % 2 == 1
        continues = number and clause.is_list_item and clauses[number - 1].negated
        if continues and any(later.has({"or", "nor"}) for later in clauses[number:]):
            clause.negated = True
    return clauses


def is_foreign(sentence: str, tokens: Sequence[Token]) -> bool:
    """Whether the English word lists would misread it."""
    words = [token.text for token in tokens if token.kind == "word" and not token.is_capital]
    other = len(_OTHER_SCRIPT.findall(sentence))
    known = sum(word in lexicon.FUNCTION and len(word) > 2 for word in words)
    return other > 3 * known + 3 or sum(word in lexicon.FOREIGN for word in words) > known
