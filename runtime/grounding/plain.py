"""The data itself, put into sentences by code."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePath

from coterie.runtime.grounding.evidence import Finding
from coterie.runtime.grounding.view import spoken
from coterie.runtime.sentences import split_sentences
from coterie.storage.documents.words import content_words
from coterie.storage.messages import Citation, Source, Text, ToolResult, joined
from coterie.tools.relevance import words_of

_MARKUP = re.compile(r"[\\`*\[\]<>]|(?<!\w)_|_(?!\w)")
_MAX_ERROR_CHARACTERS = 500


def literal(text: str) -> str:
    """So that Markdown draws it as it is."""
    return _MARKUP.sub(r"\\\g<0>", text)


def together(texts: Iterable[Text], separator: str = "") -> Text:
    whole = Text("")
    for text in texts:
        for part in (Text(separator * bool(whole.text)), text):
            [merged] = joined((whole,), part)
            assert isinstance(merged, Text)
            whole = merged
    return whole


def fields_plainly(finding: Finding, record: int | None, names: Iterable[str]) -> Text:
    fields = finding.data.summary if record is None else finding.data.records[record].fields
    pairs = []
    for number, name in enumerate(names):
        label = literal(words_of(name))
        label = f"{label if number else label[:1].upper() + label[1:]}: "
        value = _cited(spoken(fields[name]), finding, record, name)
        pairs.append(together([Text(label), value]))
    return together([together(pairs, "; "), Text(".")])


def closest_quote(findings: Sequence[Finding], about: str, length: int) -> Text | None:
    """The run of so many sentences that has most in common with `about`."""
    wanted = {*content_words(about)}
    places = [
        (finding, index, split_sentences(finding.data.records[index].fields["text"]))
        for finding in findings
        for index in (finding.shown if finding.data.prose else ())
    ]
    quotes = [
        (finding, index, " ".join("".join(sentences[start : start + length]).split()))
        for finding, index, sentences in places
        for start in range(max(1, len(sentences) - length + 1))
    ]
    if not quotes:
        return None
    finding, index, quote = max(quotes, key=lambda q: len(wanted & {*content_words(q[2])}))
    return together([Text("“"), _cited(quote, finding, index, "text"), Text("”")])


def as_points(finding: Finding, records: Iterable[int]) -> Text:
    texts = ((" ".join(finding.data.records[n].fields["text"].split()), n) for n in records)
    return together((together([Text("- "), _cited(t, finding, n, "text")]) for t, n in texts), "\n")


def passages_plainly(finding: Finding) -> Text:
    """For data that is its own answer."""
    records = enumerate(finding.data.records)
    lines = (
        _cited(r.fields["text"], finding, index, "text")
        if r.source
        else Text(literal(r.fields["text"]))
        for index, r in records
    )
    return together(lines, "\n")


def sources_line(citations: Iterable[Citation], findings: Sequence[Finding]) -> Text | None:
    by_call = {finding.call.id: finding for finding in findings}
    cited: dict[Source, Citation] = {}
    for citation in citations:
        finding, index = by_call[citation.call_id], citation.record
        if index is not None and (source := finding.data.records[index].source):
            cited.setdefault(source, citation)
    if not cited:
        return None

    def link(source: Source, name: str) -> Text:
        citation = cited[source]
        return _cited(name, by_call[citation.call_id], citation.record, citation.field)

    files = []
    for _, group in groupby(sorted(cited, key=lambda s: (s.path, s.page or 0)), lambda s: s.path):
        first, *others = group
        places = (link(other, str(other.page or other.place)) for other in others)
        files.append(together([link(first, _name_of(first, plural=bool(others))), *places], ", "))
    return together([Text("Source: " if len(files) == 1 else "Sources: "), together(files, "; ")])


def shortfall(result: ToolResult) -> str:
    """What to say of a call that gave no data."""
    if result.refused:
        return literal(result.text)
    if result.is_error:
        cause = " ".join(result.text[:_MAX_ERROR_CHARACTERS].split())
        return f"I couldn't do that. `{result.name}` failed: {literal(cause)}"
    return f"`{result.name}` ran and returned nothing."


def _name_of(source: Source, *, plural: bool) -> str:
    place = f"page{'s' * plural} {source.page}" if source.page else source.place
    return ", ".join(filter(None, [PurePath(source.path).name, place]))


def _cited(value: str, finding: Finding, record: int | None, field: str) -> Text:
    text = literal(value)
    return Text(text, (Citation(0, len(text), finding.call.id, record, field),))
