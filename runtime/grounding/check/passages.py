"""Checks a sentence against passages of text, which it may put in other words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from pathlib import PurePath

from coterie.runtime.grounding.check import lexicon
from coterie.runtime.grounding.check.clauses import Clause, clauses_of, tokens_of
from coterie.runtime.grounding.check.mentions import Item
from coterie.runtime.grounding.check.quantities import Quantity, same_unit
from coterie.runtime.grounding.check.tokens import Token, name_words, states
from coterie.runtime.grounding.evidence import Fault, Finding, Verdict
from coterie.runtime.sentences import split_sentences
from coterie.storage.messages import Citation

_MOST_NEW_WORDS = 0.34  # As a share of a sentence's telling words.
_CLEARLY_BETTER = 0.55
_TEXTS = lexicon.stems("text document passage file page excerpt")


@dataclass(frozen=True, slots=True)
class _Statement:
    """One clause of a passage."""

    call_id: str
    record: int
    tokens: Sequence[Token]
    negated: bool
    circles: tuple[frozenset[str], ...]  # The keys in it, in its sentence and in its passage.

    def overlap(self, keys: set[str]) -> float:
        def share(circle: frozenset[str]) -> float:
            return sum(
                1 if key in circle else 0.7 * bool(lexicon.kin(key) & circle) for key in keys
            )

        clause, sentence, passage = map(share, self.circles)
        return 0.6 * clause + sentence + 0.3 * passage

    def cited(self, start: int, end: int) -> Citation:
        return Citation(start, end, self.call_id, self.record, "text")


class PassageCheck:
    def __init__(self, question: Sequence[Token], findings: Sequence[Finding], today: date) -> None:
        self._today = today
        self._asked = _telling(question)
        self._requests = [_topic(clause.items) for clause in clauses_of(question)]
        self._statements = [s for finding in findings for s in _statements_of(finding)]
        self._keys = frozenset(key for s in self._statements for key in s.circles[-1])
        self._file_words = {
            word
            for finding in findings
            for record in finding.data.records
            if record.source
            for word in name_words(PurePath(record.source.path).name)
        }
        self._pages = {
            (finding.call.id, index): record.source.page
            for finding in findings
            for index, record in enumerate(finding.data.records)
            if record.source
        }

    def check(self, tokens: Sequence[Token], *, foreign: bool) -> Verdict:
        faults: list[Fault] = []
        citations: list[Citation] = []
        clauses = [c for c in clauses_of(tokens) if not self._truly_silent(c)]
        said = [item for clause in clauses for item in clause.items if isinstance(item, Token)]
        whole = _telling(said)
        for clause in clauses:
            own = [item for item in clause.items if isinstance(item, Token)]
            for token in own:
                if token.is_value and token.word != "one" and not self._is_page(token, tokens):
                    source = self._source_of(token, _telling(own), whole)
                elif _is_name(token, tokens):
                    source = self._source_of(token, _telling(own) - _names(own, tokens), whole)
                else:
                    continue
                if source:
                    citations.append(source.cited(token.start, token.end))
                else:
                    faults.append(Fault(token.start, token.end))
            agrees = foreign or self._agrees(clause, _telling(own), whole)
            if not agrees or self._denies_the_text(clause):
                faults.append(Fault(own[0].start, own[-1].end))
        faults += self._new_words(said)
        if whole and not citations and self._statements:
            closest = max(self._statements, key=lambda statement: statement.overlap(whole))
            citations.append(closest.cited(tokens[0].start, tokens[-1].end))
        return Verdict(tuple(faults), _joined(citations))

    def _truly_silent(self, clause: Clause) -> bool:
        """As in "the lease does not mention parking", when no passage does."""
        if any(isinstance(item, Token) and item.is_value for item in clause.items):
            return False
        if not clause.pleads_silence or _telling(clause.words) <= lexicon.kin(*self._keys):
            return False
        return not self._holds_what_was_asked(clause)

    def _denies_the_text(self, clause: Clause) -> bool:
        """For a denial that the passages do not bear out, whatever else they deny.

        "It does not mention dogs" must not pass for "no pets are allowed".
        """
        if clause.pleads_silence and clause.keys & lexicon.SILENCE - self._keys:
            return True
        return _is_about_the_text(clause) and self._holds_what_was_asked(clause)

    def _holds_what_was_asked(self, denial: Clause) -> bool:
        """A word of the presenter's own, as in "the precise deposit", shows no gap in the text."""
        denied = _topic(denial.items)
        asked = denied & lexicon.kin(*self._asked)
        # Of "what is the rent, and is there parking?", only the half that the denial speaks of.
        requests = [keys for keys in self._requests if keys & lexicon.kin(*denied)]
        return any(map(self._holds, [denied, asked, *(requests or self._requests)]))

    def _holds(self, keys: set[str]) -> bool:
        """Whether one passage has all of these words, or one sentence most of them."""
        keys = keys - self._file_words

        def count(circle: frozenset[str]) -> int:
            return sum(not lexicon.kin(key).isdisjoint(circle) for key in keys)

        circles = {statement.circles[1:] for statement in self._statements}
        return bool(keys) and any(
            count(passage) == len(keys) or 2 * count(sentence) > len(keys)
            for sentence, passage in circles
        )

    def _is_page(self, token: Token, tokens: Sequence[Token]) -> bool:
        before = next((t.word for t in reversed(tokens) if t.end <= token.start), "")
        return before == "page" and token.text in map(str, self._pages.values())

    def _source_of(self, token: Token, near: set[str], whole: set[str]) -> _Statement | None:
        """Where the value stands, unless the words around it fit another value better."""
        near, whole = near - {token.key}, whole - {token.key}
        about = near or whole or self._asked

        def fit(statement: _Statement) -> float:
            return statement.overlap(about) + 0.3 * statement.overlap(whole - about)

        own = [s for s in self._statements if any(self._is_same(token, t) for t in s.tokens)]
        if not own and not token.is_value:  # It may be in the file's name.
            own = [s for s in self._statements if token.key in s.circles[-1]]
        if not own:
            return None
        best = max(own, key=fit)
        rivals = (
            s for s in self._statements if any(_could_replace(t, token, whole) for t in s.tokens)
        )
        return None if any(fit(rival) > fit(best) + _CLEARLY_BETTER for rival in rivals) else best

    def _is_same(self, said: Token, known: Token) -> bool:
        if isinstance(said.value, Quantity) and isinstance(known.value, Quantity):
            agree = not said.value.unit or same_unit(said.value.unit, known.value.unit)
            return agree and states(said, known, self._today, foreign=True)
        return said.key == known.key or states(said, known, self._today)

    def _agrees(self, clause: Clause, keys: set[str], whole: set[str]) -> bool:
        """Whether the statement closest to the clause denies what it denies."""
        if not (keys := keys or (whole or self._asked if clause.negated else keys)):
            return not clause.negated
        scores = [statement.overlap(keys) for statement in self._statements]
        best = max(scores, default=0)
        closest = (s for s, n in zip(self._statements, scores, strict=True) if n > best - 0.3)
        return any(s.negated == clause.negated for s in closest) if best else not clause.negated

    def _new_words(self, said: Sequence[Token]) -> list[Fault]:
        words = [token for token in said if token.is_content]
        reversals = [w for w in said if w.key not in self._keys and self._is_reversed(w)]
        words = [word for word in words if word.key not in lexicon.NEUTRAL]
        new = [word for word in words if not lexicon.kin(word.key) & self._keys]
        # Taking the question's word for granted is how a wrong answer comes to sound right.
        weight = sum(1.4 if word.key in self._asked else 1 for word in new)
        too_many = weight > _MOST_NEW_WORDS * (len(words) + 1)
        return [Fault(word.start, word.end) for word in [*reversals, *(new if too_many else ())]]

    def _is_reversed(self, word: Token) -> bool:
        telling = word.is_content or word.word in ("before", "after", "above", "below")
        return telling and bool(lexicon.opposites(word.key) & self._keys)


def _statements_of(finding: Finding) -> Iterator[_Statement]:
    for index, record in enumerate(finding.data.records if finding.data.prose else ()):
        sentences = [tokens_of(text) for text in split_sentences(record.fields.get("text", ""))]
        source = record.source
        title = name_words(f"{PurePath(source.path).name} {source.place}") if source else []
        passage = frozenset([*title, *(token.key for tokens in sentences for token in tokens)])
        for tokens in sentences:
            sentence = frozenset(token.key for token in tokens)
            for clause in clauses_of(tokens):
                own = [item for item in clause.items if isinstance(item, Token)]
                circles = frozenset(token.key for token in own), sentence, passage
                yield _Statement(finding.call.id, index, own, clause.negated, circles)


def _telling(tokens: Sequence[Token]) -> set[str]:
    return {t.key for t in tokens if t.is_value or (t.is_content and t.key not in lexicon.FRAMING)}


def _topic(items: Sequence[Item]) -> set[str]:
    """What a question or a denial is about."""
    keys = _telling([item for item in items if isinstance(item, Token)])
    return keys - lexicon.NEUTRAL - lexicon.SILENCE


def _is_about_the_text(clause: Clause) -> bool:
    """As "the text does not cover pets", and unlike "the text says that pets are not allowed"."""
    words = [word for word in clause.words if word.is_content or word.word in lexicon.NEGATORS]
    return any(a.key in _TEXTS and b.word in lexicon.NEGATORS for a, b in pairwise(words))


def _is_name(token: Token, sentence: Sequence[Token]) -> bool:
    if not (token.is_capital and token.is_content):
        return False
    if token is not sentence[0]:
        return True
    return (
        any(t.is_capital and t.is_content for t in sentence[1:2])
        and token.key not in lexicon.NEUTRAL
    )


def _names(tokens: Sequence[Token], sentence: Sequence[Token]) -> set[str]:
    return {token.key for token in tokens if _is_name(token, sentence)}


def _could_replace(known: Token, said: Token, sentence: set[str]) -> bool:
    if known.key in sentence and not said.is_value:
        return False
    if isinstance(said.value, Quantity) and isinstance(known.value, Quantity):
        return not said.value.unit or same_unit(said.value.unit, known.value.unit)
    return known.kind == said.kind if said.is_value else known.is_capital and known.is_content


def _joined(citations: Sequence[Citation]) -> tuple[Citation, ...]:
    """The words of one name make one citation."""
    joined: list[Citation] = []
    for new in citations:
        if joined and new.start - (last := joined[-1]).end <= 1 and new.record == last.record:
            joined[-1] = Citation(last.start, new.end, new.call_id, new.record, new.field)
        else:
            joined.append(new)
    return tuple(joined)
