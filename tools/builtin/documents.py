"""Tools that read the user's documents. Their docstrings are prompt text."""

import asyncio
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from pathlib import Path

from coterie.storage.documents.formats import format_of, is_spreadsheet, name_of, named_in, title_of
from coterie.storage.documents.library import DocumentLibrary, attached_paths
from coterie.storage.documents.quoting import excerpts, key_sentences
from coterie.storage.documents.seam import Passage, Scope
from coterie.storage.documents.sheets.totals import operation_in, work_out
from coterie.storage.documents.words import content_words
from coterie.storage.documents.worker import Worker
from coterie.storage.messages import Data, Record
from coterie.tools.builtin.lengths import counted
from coterie.tools.curator import EXCERPTS, NOTE
from coterie.tools.native import NativeTools, marked
from coterie.tools.seam import Arguments, Caller, ToolError, ToolSource, current_caller

_PATIENCE_S = 100
_DEADLINE_S = 240
_EXCERPT_TOKENS = 170
_SUMMARY_TOKENS = 600
_LISTED = 100
_NAMED_PROBLEMS = 3
_SUMMARISE = re.compile(
    r"(?i)\b(?:summar(?:y|i[sz]e)|tl;?dr|overview|gist|(?:key|main) (?:points|ideas|findings)"
    r"|sum (?:\w+ )?up\b(?! the \w+ column)|resum[aoei]r?)\b|总结|摘要|概括|सारांश"
    r"|\bwhat(?:['’]s| is) (?:\S+ ){1,5}about\W*$|^\W*what(?:['’]s| is) (?:in )?this(?: \w+)?\W*$"
)
_LIST = re.compile(
    r"(?i)^\W*(?:list|show(?: me)?|what|which|how many) (?:all |are )?(?:my |the )?"
    r"(?:documents|files)(?: (?:do|can|have|are|did|were|could(?:n['’]t)?)\b(?: (?:you|i|not|there"
    r"|have|see|read|be|indexed|know|about|unreadable))*)?\W*$"
)
_KINDS = {
    "pdf": r"\bpdf\b",
    "word": r"\b(?:word|docx)\b",
    "sheet": r"(?i)\b(?:spreadsheet|sheet|workbook|excel|csv|xlsx|planilha)\b|表格",
}
_NO_DOCUMENTS = (
    "You have no documents here yet. Attach a file, or add a folder on the Documents page "
    "or with `coterie documents add FOLDER`."
)


class DocumentTools:
    def __init__(self, library: DocumentLibrary) -> None:
        self._library = library

    def source(self) -> ToolSource:
        tools: dict[Callable[..., object], Callable[[str], Arguments | None]] = {
            self.search_documents: self._as_search,
            self.summarise_document: self._as_summary,
            self.total_spreadsheet: self._as_total,
            self.list_documents: lambda text: {} if _LIST.match(text) else None,
        }
        return NativeTools(
            marked(
                read_only=True,
                deadline_s=_DEADLINE_S,
                recognize=recognize,
                last_resort=tool == self.search_documents,
            )(tool)
            for tool, recognize in tools.items()
        )

    async def search_documents(self, query: str) -> Data:
        """Search the user's documents."""
        scope = await self._caught_up()
        return await asyncio.to_thread(self._search, query, scope)

    async def summarise_document(self, file: str = "") -> Data:
        """Get the main points of one document."""
        scope = await self._caught_up(vectors=False)

        def summarise() -> Data:
            path = self._require(file, scope, self._library.files(scope))
            passages = self._library.passages(path, scope)
            data = _passages(key_sentences(passages, _SUMMARY_TOKENS), self._unread(scope, [path]))
            return replace(data, summary={EXCERPTS: name_of(path)} | data.summary)

        return await asyncio.to_thread(summarise)

    async def total_spreadsheet(self, question: str) -> Data:
        """Work out a total, average, count or extreme over all the rows of a spreadsheet."""
        scope = await self._caught_up(vectors=False)
        path = await asyncio.to_thread(lambda: self._require(question, scope, self._sheets(scope)))
        async with aclosing(Worker(partial(work_out, Path(path), question)).results()) as lines:
            return _passages([line async for line in lines], final=True)

    async def list_documents(self) -> Data:
        """List the user's documents, and those that could not be read."""
        scope = await self._caught_up(vectors=False)
        files = await asyncio.to_thread(self._library.files, scope)
        note = await asyncio.to_thread(self._unread, scope)
        lines = [f"You have {counted(len(files), 'document')}{':' if files else '.'}"]
        lines += [f"- {name_of(path)}" for path in files[:_LISTED]]
        lines += [f"- and {len(files) - _LISTED} more"] * (len(files) > _LISTED)
        record = Record({"text": "\n".join(lines)})
        return Data((record,), {NOTE: note} if note else {}, prose=True, final=True)

    def names_one(self, text: str, scope: Scope) -> bool:
        files = self._library.files(scope) if re.search(r"\w\.[A-Za-z]{2,4}\b", text) else []
        return bool(named_in(text, files))

    def covers(self, text: str, scope: Scope, *, in_view: bool = False) -> bool:
        """One word is enough to go on only while the documents are `in_view` in the chat."""
        least = 0.45 if scope.files else 0.7
        matches = self._library.matches(text, scope)
        return len(content_words(text)) >= (1 if in_view else 2) and any(
            m.hit().score >= least for m in matches
        )

    def _as_search(self, text: str) -> Arguments:
        return {"query": text[:1000]}

    def _as_summary(self, text: str) -> Arguments | None:
        asks = _SUMMARISE.search(text[:1000]) and not self._as_total(text)
        return {"file": text[:1000]} if asks else None

    def _as_total(self, text: str) -> Arguments | None:
        if not operation_in(text := text[:1000]):
            return None
        scope = _scope()
        path = self._meant(text, scope, [*self._library.files(scope), *attached_paths(scope)])
        is_sheet = is_spreadsheet(path) if path else re.search(_KINDS["sheet"], text)
        return {"question": text} if is_sheet else None

    async def _caught_up(self, *, vectors: bool = True) -> Scope:
        scope = _scope()
        if not scope.files and not (await asyncio.to_thread(self._library.roots)).folders:
            raise ToolError(_NO_DOCUMENTS)
        await self._library.catch_up(scope, _PATIENCE_S, vectors=vectors)
        return scope

    def _search(self, query: str, scope: Scope) -> Data:
        library = self._library
        within = next(iter(named_in(query, library.files(scope))), None)
        self._refuse_if_unread(query, scope)
        wanted = re.sub(re.escape(name_of(within)), " ", query, flags=re.I) if within else query
        hits = library.search(wanted, scope, within=within)
        if within and not hits:
            return _passages(key_sentences(library.passages(within, scope), _EXCERPT_TOKENS))
        if not hits:
            rest = self._unread(scope) or "Indexing is still under way." * library.is_reading(scope)
            return Data.saying(f"I found nothing about that in your documents. {rest}")
        found = excerpts(wanted, hits, library.embedder, _EXCERPT_TOKENS)
        return _passages(found, self._unread(scope, attached_paths(scope)))

    def _sheets(self, scope: Scope) -> list[str]:
        return [path for path in self._library.files(scope) if is_spreadsheet(path)]

    def _require(self, words: str, scope: Scope, files: Sequence[str]) -> str:
        self._refuse_if_unread(words, scope)
        if path := self._meant(words, scope, files):
            return path
        if not files:
            raise ToolError(f"You have no such file here. {self._unread(scope)}".strip())
        names = ", ".join(map(name_of, files[:5])) + ", …" * (len(files) > 5)
        raise ToolError(f"It is not clear which file is meant. Name one, such as {names}.")

    def _meant(self, words: str, scope: Scope, files: Sequence[str]) -> str | None:
        """By its name, then as the latest attachment, the only one, or by what it holds."""
        if spelled := named_in(words, files):
            return spelled[0]
        kinds = [kind for kind, pattern in _KINDS.items() if re.search(pattern, words, re.I)]
        files = [*dict.fromkeys(f for f in files if not kinds or _kind_of(f) in kinds)]
        said = {*content_words(words)}
        titles = {path: {*content_words(title_of(path))} for path in files}
        shares = {path: len(own & said) / len(own) for path, own in titles.items() if own & said}
        best = max(shares.values(), default=0)
        closest = [path for path, share in shares.items() if share == best]
        attached = [path for path in attached_paths(scope) if path in titles]
        for choice in (
            [p for p in attached if p in closest],
            attached,
            closest[:1] * (len(closest) == 1),
        ):
            if choice:
                return choice[-1]
        if len(files) == 1:
            return files[0]
        hits = (hit.passage.source.path for hit in self._library.search(words, scope))
        return next((path for path in hits if path in (closest or titles)), None)

    def _refuse_if_unread(self, words: str, scope: Scope) -> None:
        """An answer from other files must not pass for one about this file."""
        problems, read = self._library.problems(scope), {*self._library.files(scope)}
        attached = attached_paths(scope)
        named = [path for path in named_in(words, [*problems, *read]) if path not in read]
        if meant := named or ([] if read.intersection(attached) else attached):
            raise ToolError(self._unread(scope, meant) or f"{name_of(meant[-1])} holds no text.")

    def _unread(self, scope: Scope, among: Iterable[str] | None = None) -> str:
        problems = self._library.problems(scope)
        paths = [path for path in (problems if among is None else among) if path in problems]
        lines = [f"{name_of(path)} was not read in full: {problems[path]}." for path in paths]
        more = len(lines) - _NAMED_PROBLEMS
        return " ".join(lines[:_NAMED_PROBLEMS] + [f"Nor were {more} more."] * (more > 0))


def _scope() -> Scope:
    caller = current_caller.get(Caller())
    return Scope(caller.chat_id, caller.files)


def _kind_of(path: str) -> str | None:
    return "sheet" if is_spreadsheet(path) else format_of(path)


def _passages(passages: Iterable[Passage], note: str = "", *, final: bool = False) -> Data:
    records = tuple(Record({"text": passage.text}, passage.source) for passage in passages)
    return Data(records, {NOTE: note} if note else {}, prose=True, final=final)
