"""One grounded answer as it grows: each sentence passes the check, or data takes its place."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from coterie.runtime.grounding import plain
from coterie.runtime.grounding.check import lexicon
from coterie.runtime.grounding.check.actions import unbacked_actions
from coterie.runtime.grounding.check.cells import field_words
from coterie.runtime.grounding.check.checker import Checker
from coterie.runtime.grounding.check.clauses import clauses_of, tokens_of
from coterie.runtime.grounding.check.tokens import name_words
from coterie.runtime.grounding.evidence import Finding
from coterie.runtime.grounding.view import last_request, title_first
from coterie.runtime.sentences import split_sentences
from coterie.storage.documents.words import content_words
from coterie.storage.messages import Citation, Text
from coterie.tools.curator import COUNT, EXCERPTS, LEFT_OUT

_MAX_PLAIN_FIELDS = 16
_ASKS = re.compile(r"(?i)[?？]|\b(?:what|when|where|how|tell me|give me|know)\b")
_LISTS = re.compile(r"(?i)(?:please )?(?:list|compare|show (?:me )?(?:all|each|every))\b")
_MAX_FAILURES = 2
_SENTENCES = 2  # And one for each record that the presenter reads.


class Answer:
    """Its methods block."""

    def __init__(self, question: str, findings: Sequence[Finding], today: date) -> None:
        self.outcomes: Counter[str] = Counter()  # Of sentences: kept, rewritten, dropped, plain.
        self._question = question
        self._findings = findings
        self._tables = [finding for finding in findings if not finding.data.prose]
        self._digests = [finding for finding in findings if EXCERPTS in finding.data.summary]
        self._checker = Checker(question, findings, today)
        self._said = Text("")
        self._focus: tuple[Finding, int] | None = None
        self._failed, self._heard = 0, 0.0

    @property
    def is_enough(self) -> bool:
        """A small model goes on to repeat itself, or to stray."""
        shown = sum(len(finding.shown) for finding in self._findings)
        return self._failed >= _MAX_FAILURES or self._heard >= _SENTENCES + shown

    def add(self, sentence: str) -> list[Text]:
        if not sentence.strip() or sentence.strip() in self._said.text:
            self._failed += 1
            return []
        if (text := self._checker.passed(sentence)) is None:
            self._failed += 1
            self._heard += 1
            replacements = [*self._in_place_of(sentence)]
            self.outcomes["dropped"] += not replacements
            return replacements
        if not self._is_news(text):
            self._heard += 0.4
            return []
        self._heard += 1
        self.outcomes["kept" if text.text == sentence else "rewritten"] += 1
        space = 0 if self._said.text else len(text.text) - len(text.text.lstrip())
        return [self._say(_without_start(text, space), "")]

    def _is_news(self, text: Text) -> bool:
        """Not "I can help with that", which would only keep the user waiting."""
        silent = any(clause.pleads_silence for clause in clauses_of(tokens_of(text.text)))
        return bool(text.citations) or silent or any(unbacked_actions(text.text, ()))

    def finish(self) -> list[Text]:
        """What the question asks for and the presenter left out, and the sources."""
        texts: list[Text] = []
        request = last_request(self._question)
        questions = " ".join(filter(_ASKS.search, split_sentences(request)))
        for finding in self._tables:
            record = self._record_of(finding)
            asked = (
                self._named(finding, record, questions)
                if self._has_answer(finding, request)
                else None
            )
            texts += self._plainly(finding, record, asked)
            if _LISTS.match(request):
                stated = [name for name, _ in self._stated(finding)]
                for other in sorted({*finding.shown} - self._spoken_of(finding)):
                    texts += self._plainly(finding, other, stated, again=True)
            if finding.data.summary and (asked is None or record is not None):
                texts += self._plainly(finding, None, self._asked_of_whole(finding, request, asked))
        for finding in self._digests:
            rest = sorted({*range(len(finding.data.records))} - self._spoken_of(finding))
            # A retelling that touches few parts of a document is no summary of it.
            if 2 * len(rest) > len(finding.data.records):
                self.outcomes["plain"] += 1
                lead = f"Key passages of {plain.literal(finding.data.summary[EXCERPTS])}:\n\n"
                points = plain.together([Text(lead), plain.as_points(finding, rest)])
                texts.append(self._say(points, "\n\n"))
        if not self._said.citations and (quote := plain.closest_quote(self._findings, request, 2)):
            searched = any(r.source for f in self._findings for r in f.data.records)
            lead = "The closest passage says: " if searched else "The result says: "
            texts.append(self._quoted(lead, quote))
        if sources := plain.sources_line(self._said.citations, self._findings):
            texts.append(self._say(sources, "\n\n"))
        return texts

    def _in_place_of(self, sentence: str) -> Iterator[Text]:
        cited = self._checker.check(sentence).citations
        for finding in self._tables:
            own = [c for c in cited if c.call_id == finding.call.id and c.record is not None]
            # Later sentences lean on the one that first names a record. Others can just go.
            for record in dict.fromkeys(c.record for c in own):
                if record not in self._spoken_of(finding):
                    fields = [c.field for c in own if c.record == record]
                    named = self._named(finding, record, sentence)
                    yield from self._plainly(finding, record, [*fields, *named])
        if not self._digests and (quote := plain.closest_quote(self._findings, sentence, 1)):
            words = {*content_words(quote.text)}
            is_meant = len(words & {*content_words(sentence)}) >= 2
            if is_meant and not words <= {*content_words(self._said.text)}:
                yield self._quoted("The text says: " * (not self.outcomes["plain"]), quote)

    def _quoted(self, lead: str, quote: Text) -> Text:
        self.outcomes["plain"] += 1
        return self._say(plain.together([Text(lead), quote]), " ")

    def _plainly(
        self, finding: Finding, record: int | None, names: Sequence[str] | None, again: bool = False
    ) -> list[Text]:
        """The named fields that have not been stated, or with None all of them."""
        data = finding.data
        fields = title_first(data.summary if record is None else data.records[record].fields)
        stated = set() if again else self._stated(finding)
        new = [
            name
            for name, text in fields.items()
            if (names is None or name in names) and (name, text) not in stated and name != LEFT_OUT
        ]
        if not new:
            return []
        if record is not None and len(data.records) > 1 and self._focus != (finding, record):
            new = [*dict.fromkeys([next(iter(fields)), *new])]  # Say which record this is.
        self.outcomes["plain"] += 1
        text = plain.fields_plainly(finding, record, new[:_MAX_PLAIN_FIELDS])
        self._checker.records.turn_to((finding.call.id, record))
        return [self._say(text, " ")]

    def _asked_of_whole(self, finding: Finding, request: str, asked: object) -> list[str]:
        summary = finding.data.summary
        if asked is None:
            return [name for name in summary if (name, summary[name]) != (COUNT, "1")]
        counts = "how many" in request.casefold() and len(finding.data.records) > 1
        figures = [name for name in summary if name.startswith((f"{COUNT} with", "total of all"))]
        said = {text for _, text in self._stated(finding) if not text[:1].isdigit()}
        named = [name for name in self._named(finding, None, request) if summary[name] not in said]
        return figures or [*named, *[COUNT] * counts]

    def _named(self, finding: Finding, record: int | None, text: str) -> list[str]:
        """The fields that the text speaks of. Of two that share a word, only the closer."""
        data = finding.data
        fields = data.summary if record is None else data.records[record].fields
        keys = {token.key for token in tokens_of(text) if token.is_content}
        keys -= {*name_words(finding.call.name)} | lexicon.NEUTRAL - lexicon.ASKING
        near = lexicon.kin(*keys) - lexicon.kin("people") | keys
        hits = {name: _words_of_field(name, text) & near for name, text in fields.items()}
        given = {str(value).casefold() for value in finding.call.arguments.values()}
        exact = {name for name in fields if field_words(name) & keys}
        claimed = lexicon.kin(*(word for name in exact for word in field_words(name) & keys))
        return [
            name
            for name, words in hits.items()
            if words and not any(words < other for other in hits.values())
            if name in exact or not words <= claimed
            if fields[name].casefold() not in given
        ]

    def _spoken_of(self, finding: Finding) -> set[int | None]:
        return {c.record for c in self._said.citations if c.call_id == finding.call.id}

    def _has_answer(self, finding: Finding, request: str) -> bool:
        """A bare count answers only a question for one."""
        only_count = {name for name, _ in self._stated(finding)} <= {COUNT}
        return bool(self._spoken_of(finding)) and (
            not only_count or "how many" in request.casefold()
        )

    def _record_of(self, finding: Finding) -> int | None:
        if self._focus and self._focus[0] is finding:
            return self._focus[1]
        return finding.shown[0] if finding.shown else None

    def _stated(self, finding: Finding) -> set[tuple[str, str]]:
        data = finding.data
        return {
            (
                c.field,
                (data.summary if c.record is None else data.records[c.record].fields)[c.field],
            )
            for c in self._said.citations
            if c.call_id == finding.call.id
        }

    def _say(self, text: Text, separator: str) -> Text:
        text = plain.together([Text(separator * bool(self._said.text)), text])
        self._said = plain.together([self._said, text])
        for citation in text.citations:
            for finding in self._tables:
                if finding.call.id == citation.call_id and citation.record is not None:
                    self._focus = finding, citation.record
        return text


def _words_of_field(name: str, text: str) -> frozenset[str]:
    """A time that is a bare number is a length of time."""
    words = field_words(name)
    return (
        words | lexicon.stems("duration")
        if lexicon.stem("time") in words and text.isdigit()
        else words
    )


def _without_start(text: Text, length: int) -> Text:
    moved = (
        Citation(c.start - length, c.end - length, c.call_id, c.record, c.field)
        for c in text.citations
    )
    return Text(text.text[length:], tuple(moved))
