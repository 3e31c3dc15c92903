"""Keeps only the sequences at work in llama.cpp's cache, and the rest in scratch files.

On a CPU, plain attention decodes a long chat about twice as fast as flash attention. But it reads
every cell in the cache, whichever sequence that belongs to.
"""

import tempfile
import weakref
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coterie.runtime.models.engine.native import Chunk, Logits, NativeModel, Outcome
from coterie.runtime.models.engine.snapshots import SnapshotFolder

_SHORTEST_PAGE = 256
_PAGES_IN_CONTEXT = 32  # Each is an open file, and macOS allows 256.
_CONTEXTS_KEPT = 2  # With one, two agents in a long chat would keep pushing each other out.


class _Page:
    """A run of cells in a file with no name, so that nothing outlasts the process."""

    def __init__(self, folder: Path, tokens: int) -> None:
        self.tokens = tokens
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def rewound(self) -> Path:
        self._file.seek(0)  # On macOS, opening the path shares this offset.
        return Path("/dev/fd", str(self._file.fileno()))


@dataclass(frozen=True, slots=True)
class _Stored:
    """The first `length` tokens of a sequence. The last page may hold more, which are stale."""

    pages: tuple[_Page, ...] = ()
    length: int = 0


class Parking:
    """To its callers, every sequence is still in the cache. One that cannot be stored stays."""

    def __init__(self, native: NativeModel, folder: SnapshotFolder, token_bytes: int) -> None:
        self._native = native
        self._folder = folder
        self._page_tokens = max(_SHORTEST_PAGE, native.context_length // _PAGES_IN_CONTEXT)
        self._page_bytes = self._page_tokens * token_bytes
        self._stored: defaultdict[int, _Stored] = defaultdict(_Stored)
        self._present: set[int] = set()
        # Sequences that grow side by side have interleaved cells, which are slow to write.
        self.staying: set[int] = set()

    @property
    def overfull(self) -> bool:
        pages = {page for stored in self._stored.values() for page in stored.pages}
        return sum(page.tokens for page in pages) > _CONTEXTS_KEPT * self._native.context_length

    def bring(self, sequences: Collection[int]) -> bool:
        """Have these in the cache, and no others but those staying. False if they do not fit."""
        for other in self._present.difference(sequences, self.staying):
            if self.store(other, self._native.length_of(other)):
                self._native.remove(other, 0)
                self._present.remove(other)
        return all(map(self._load, sequences))

    def process(
        self, chunks: Sequence[Chunk], abortable: bool
    ) -> tuple[Outcome, dict[int, list[Logits]]]:
        if not self.bring([chunk.sequence for chunk in chunks]):
            return Outcome.FULL, {}
        for chunk in chunks:  # Urgent work never waits for many pages, nor a short turn for any.
            unstored = chunk.position - self._stored[chunk.sequence].length
            if unstored >= self._page_tokens and chunk.sequence not in self.staying:
                self.store(chunk.sequence, chunk.position - chunk.position % self._page_tokens)
        return self._native.process(chunks, abortable)

    def truncate(self, sequence: int, length: int) -> None:
        self._native.remove(sequence, length)
        self._stored[sequence] = self._first(sequence, length)
        if not length:
            self._present.discard(sequence)

    def close_gap(self, sequence: int, start: int, end: int) -> None:
        """For a sequence that was brought, and takes a step before any other does."""
        self._native.remove(sequence, start, end)
        self._native.shift(sequence, end, start - end)
        self._stored[sequence] = self._first(sequence, start)

    def copy(self, source: int, target: int, length: int) -> None:
        if source in self._present:
            self.store(source, length)  # So that the two share their pages too.
            self._native.copy(source, target, 0, length)
            self._present.add(target)
        self._stored[target] = self._first(source, length)

    def save(self, sequence: int, tokens: Sequence[int], path: Path) -> bool:
        there = sequence in self._present or self.bring([sequence])
        return there and self._native.save(sequence, tokens, path)

    def restore(self, sequence: int, length: int, path: Path) -> bool:
        self.bring([sequence])
        return self._native.restore(sequence, length, path)

    def store(self, sequence: int, length: int) -> bool:
        """Write what is not yet stored of the first `length` tokens."""
        if not self._native.plain_attention:
            return False
        if self._stored[sequence].length >= length:
            return True
        spare = self._native.spare_sequence
        with suppress(OSError):
            while (done := self._stored[sequence].length) < length:
                if not self._folder.has_room(self._page_bytes):
                    break
                start = done - done % self._page_tokens
                end = min(start + self._page_tokens, length)
                self._stored[sequence] = self._first(sequence, start)
                page = _Page(self._folder.path, end - start)
                self._native.copy(sequence, spare, start, end)
                if not self._native.save(spare, [], page.rewound()):
                    break
                self._stored[sequence] = _Stored((*self._stored[sequence].pages, page), end)
                self._native.remove(spare, 0)
        self._native.remove(spare, 0)
        return self._stored[sequence].length == length

    def _first(self, sequence: int, length: int) -> _Stored:
        stored = self._stored[sequence]
        length = min(length, stored.length)
        return _Stored(stored.pages[: -(-length // self._page_tokens)], length)

    def _load(self, sequence: int) -> bool:
        if sequence in self._present:
            return True
        stored, spare = self._stored[sequence], self._native.spare_sequence
        for number, page in enumerate(stored.pages):
            start = number * self._page_tokens
            end = min(start + page.tokens, stored.length)
            holders = (o for o in self._present if page in self._stored[o].pages)
            holder = next((o for o in holders if self._stored[o].length >= end), spare)
            if holder == spare and not self._native.restore(spare, 0, page.rewound()):
                self._native.remove(sequence, 0)
                return False
            self._native.copy(holder, sequence, start, end)
            self._native.remove(spare, 0)
        self._present.add(sequence)
        return True
