"""A message as a list of rows."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from coterie.app.window.controls import shortened
from coterie.app.window.transcript.blocks import Block, MarkdownSplitter, plain_blocks
from coterie.app.window.transcript.citations import Origin, excerpt, marked, origins
from coterie.app.window.transcript.records import previewed, summary_line
from coterie.app.window.transcript.rows import (
    Activity,
    Byline,
    Caption,
    Files,
    Fold,
    More,
    Note,
    Opening,
    Records,
    Row,
)
from coterie.storage.messages import (
    SOURCES_LINE,
    Attachment,
    Data,
    MemberWork,
    Message,
    Part,
    Source,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
)

_PREVIEW_CHARACTERS = 1200
_PREVIEW_LINES = 14
_PREVIEW_PASSAGES = 2
_EXCERPT_CHARACTERS = 200
_MEMBER_STATES = {  # What to call each, and in what colour.
    "streaming": ("Working…", "accent"),
    "complete": ("Done", "good"),
    "stopped": ("Stopped", "muted"),
    "failed": ("Failed", "danger"),
}


class RowMaker:
    """Makes one message's rows, and remembers how far its texts have been split."""

    def __init__(self) -> None:
        self._splitters: defaultdict[str, MarkdownSplitter] = defaultdict(MarkdownSplitter)

    def body(
        self,
        message: Message,
        toggled: Collection[str],
        *,
        live: bool,
        asking: str | None = None,
    ) -> list[Row]:
        """`toggled` has the keys that the user clicked, and `asking` the call that awaits them."""
        if message.role == "user":
            return [*_attachments(message), *_question(message, toggled)]
        reply = _Reply(message, toggled, asking, self._splitters)
        byline = Byline(message.id, message.agent or "assistant", message.route, message.sent_to)
        return [byline, *reply.rows(message.id, message.parts, live)]


def ending(message: Message) -> list[Row]:
    """What to say under a reply that did not finish."""
    if message.status == "failed":
        return [Note(message.error or "The reply failed.", "danger", message.parent_id)]
    if message.status == "streaming":
        return [Note("This reply was interrupted.", "warning", message.parent_id)]
    return []


def every_part(parts: Sequence[Part]) -> Iterator[Part]:
    """With those of a team's members, however deep."""
    for part in parts:
        yield part
        if isinstance(part, MemberWork):
            yield from every_part(part.parts)


class _Reply:
    def __init__(
        self,
        message: Message,
        toggled: Collection[str],
        asking: str | None,
        splitters: defaultdict[str, MarkdownSplitter],
    ) -> None:
        self._toggled, self._asking, self._splitters = toggled, asking, splitters
        parts = [*every_part(message.parts)]
        self._results = {part.call_id: part for part in parts if isinstance(part, ToolResult)}
        self._cited: defaultdict[str, list[Origin]] = defaultdict(list)  # By call.
        for text in (part for part in parts if isinstance(part, Text)):
            for origin in origins(text, self._results):
                self._cited[origin.citation.call_id].append(origin)

    def rows(self, owner: str, parts: Sequence[Part], live: bool) -> Iterator[Row]:
        cited: list[Origin] = []
        for number, part in enumerate(parts):
            key = f"{owner}/{number}"
            if isinstance(part, Text):
                cited += (own := [*origins(part, self._results)])
                blocks = self._splitters[key].split(part.text)
                if own:  # The files' buttons stand in for the line that names them.
                    blocks = [
                        marked(b, part.text, own) for b in blocks if not SOURCES_LINE.match(b.text)
                    ]
                yield from blocks
            elif isinstance(part, Thinking):
                yield from self._thinking(key, part, live and part is parts[-1])
            elif isinstance(part, ToolCall):
                yield from self._tool(key, part, live)
            elif isinstance(part, MemberWork):
                yield from self._member(key, part, live)
        if files := {s: Opening(s, o.passage) for o in cited if (s := o.record.source)}:
            yield Files(tuple(files.values()))

    def _thinking(self, key: str, thought: Thinking, ongoing: bool) -> Iterator[Row]:
        is_open = key in self._toggled
        summary = "" if ongoing or is_open else shortened(thought.text, 120)
        yield Fold(key, "thought", "Thinking…" if ongoing else "Thinking", summary, is_open)
        if is_open:
            yield from plain_blocks("thought", thought.text.strip())

    def _tool(self, key: str, call: ToolCall, live: bool) -> Iterator[Row]:
        result, is_open = self._results.get(call.id), key in self._toggled
        data = result.data if result and result.data and _worth_showing(result.data) else None
        outcome = result.text if result else "running…" if live else "no result"
        lists = (v if isinstance(v, list) else [v] for v in call.arguments.values())
        given = shortened(", ".join(str(item) for items in lists for item in items), 60)
        summary = "  →  ".join(filter(None, [given, _gist(data) or shortened(outcome, 120)]))
        glyph, color, state, heading = "tool", "accent", "", "Result"
        if result and result.refused:
            glyph, color, state, heading, summary = "refused", "muted", "Not run", "Refused", given
        elif not result and call.id == self._asking:
            glyph, color, state, summary = "shield", "warning", "Needs approval", given
        elif result and result.is_error:
            glyph, color, state, heading = "warning", "danger", "Failed", "Error"
        yield Fold(key, glyph, shortened(call.name, 40), summary, is_open, color, state)
        if is_open:
            arguments = json.dumps(call.arguments, indent=2, ensure_ascii=False)
            yield from plain_blocks("detail", f"Arguments\n{arguments}\n\n{heading}\n{outcome}")
        key, cited = f"{key}/data", self._cited[call.id]
        if data and data.prose:
            yield from self._passages(key, data, cited)
        elif data:
            fields = frozenset((o.citation.record, o.citation.field) for o in cited)
            yield Records(key, data, fields, key in self._toggled)

    def _passages(self, key: str, data: Data, cited: Sequence[Origin]) -> Iterator[Row]:
        count, whole = len(data.records), key in self._toggled
        words = {at: o.words for o in reversed(cited) if (at := o.citation.record) is not None}
        if data.summary:
            yield Block("thought", summary_line(data))
        cut = count > _PREVIEW_PASSAGES
        for at in range(count) if whole else previewed(count, words, _PREVIEW_PASSAGES):
            record = data.records[at]
            text = record.fields.get("text", "")
            cut = cut or len(text) > _EXCERPT_CHARACTERS
            if record.source:
                yield Caption(Opening(record.source, text))
            shown = text if whole else excerpt(text, words.get(at, ""), _EXCERPT_CHARACTERS)
            yield from plain_blocks("cited" if at in words else "quote", shown)
        if cut:
            more = f"Show all {count:,} passages" if count > _PREVIEW_PASSAGES else "Show in full"
            yield More(key, "Show less" if whole else more)

    def _member(self, key: str, work: MemberWork, live: bool) -> Iterator[Row]:
        status = "stopped" if work.status == "streaming" and not live else work.status
        working = status == "streaming"
        # It is open while it works and folded afterwards, and a click reverses either.
        switch = f"{key}/working" if working else key
        is_open = working != (switch in self._toggled)
        state, color = _MEMBER_STATES[status]
        summary = shortened(work.request if is_open else work.error or work.request, 200)
        yield Fold(switch, None, shortened(work.agent, 40), summary, is_open, color, state)
        if not is_open:
            return
        rows: list[Row] = []
        if not working and len(work.request) > 60:  # The bar has no room for all of it.
            rows += plain_blocks("thought", work.request)
        rows += self.rows(key, work.parts, working)
        if work.error:
            rows.append(Note(work.error, "danger"))
        elif working and not work.parts:
            rows.append(Activity("Reading the request…"))
        yield from (replace(row, depth=row.depth + 1) for row in rows)


def _worth_showing(data: Data) -> bool:
    """A lone value is already on its call's bar."""
    if data.final or not data.records:
        return not data.final and len(data.summary) > 1
    first = data.records[0]
    return bool(data.records[1:] or data.summary or first.source or len(first.fields) > 1)


def _gist(data: Data | None) -> str:
    if not data or not (count := len(data.records)):
        return ""
    return f"{count:,} {'passage' if data.prose else 'record'}{'s' * (count > 1)}"


def _attachments(message: Message) -> list[Row]:
    from_user = (Source(part.path) for part in message.parts if isinstance(part, Attachment))
    files = tuple(map(Opening, from_user))
    return [Files(files, attached=True)] if files else []


def _question(message: Message, toggled: Collection[str]) -> list[Row]:
    text = message.text
    preview = "\n".join(text[:_PREVIEW_CHARACTERS].split("\n")[:_PREVIEW_LINES])
    if len(text) - len(preview) < 200:
        return [*plain_blocks("user", text)]
    is_open = message.id in toggled
    title = "Show less" if is_open else "Show the whole message"
    fold = Fold(message.id, "text", title, f"{len(text):,} characters", is_open)
    blocks = plain_blocks("user", text if is_open else preview + "…")
    return [fold, *blocks]
