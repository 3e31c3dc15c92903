"""The sequences that share a model's KV cache, and which of them a prompt starts from."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from coterie.runtime.models.engine.native import Chunk, Logits, NativeModel
from coterie.runtime.models.engine.parking import Parking
from coterie.runtime.models.engine.reuse import Reuse, common_prefix, find_reuse
from coterie.runtime.models.engine.snapshots import Snapshot, Snapshots
from coterie.runtime.models.seam import Priority, Request

_TAIL_WORTH_KEEPING = 24  # A shorter tail is a draft that changed, and is overwritten.
_WORTH_SAVING = 8
_READ_SPEEDUP = 50  # Reading a token's state from disk beats evaluating it by at least this much.


@dataclass(eq=False, slots=True)
class Slot:
    id: int
    tokens: list[int] = field(default_factory=list)
    logits: Logits | None = None  # After the last token, if they were asked for.
    chat_id: str | None = None
    draft_from: int | None = None  # Where text starts that was never sent, and is never saved.
    reply_from: int | None = None  # Where a reply starts that is dropped when it ends.
    busy: bool = False
    used_at: float = 0.0


class Slots:
    def __init__(self, native: NativeModel, cache: Parking, snapshots: Snapshots) -> None:
        self._native = native
        self._cache = cache
        self._snapshots = snapshots
        self._slots = [Slot(index) for index in range(native.sequences)]

    def claim(self, prompt: list[int], request: Request) -> Slot | None:
        """A slot that holds as much of `prompt` as is known, or None if all are busy.

        It holds the whole prompt only if it also has the logits that follow.
        """
        if all(slot.busy for slot in self._slots):
            return None
        chat_id = request.chat_id

        def reuse_of(held: list[int], has_logits: bool, own: bool, shortest: int) -> Reuse:
            wanted = prompt if has_logits and held == prompt else prompt[:-1]
            shift = request.trimmed and own and self._native.shiftable
            shortest = shortest if self._native.rewindable else len(held)
            return find_reuse(held, wanted, shortest=shortest, shift=shift)

        def slot_reuse(slot: Slot) -> Reuse:
            own = slot.chat_id == chat_id and not slot.busy
            shortest = self._native.shortest_prefix(slot.id)
            return reuse_of(slot.tokens, slot.logits is not None, own, shortest)

        def gain(snapshot: Snapshot) -> float:
            size = len(snapshot.tokens)
            shortest = size if 0 < self._native.window < size else 0  # Only the window is saved.
            reuse = reuse_of(snapshot.tokens, False, snapshot.belongs_to(chat_id), shortest)
            return reuse.length - size / _READ_SPEEDUP

        source = self._best(slot_reuse)
        known = slot_reuse(source).length
        if len(prompt) - known > _WORTH_SAVING:
            snapshot = max(self._snapshots.usable_by(chat_id), key=gain, default=None)
            if snapshot and gain(snapshot) > known + _WORTH_SAVING:
                self._restore(snapshot, chat_id)
                source = self._best(slot_reuse)
        reuse = slot_reuse(source)
        sent = reuse.prefix if source.draft_from is None else min(reuse.prefix, source.draft_from)
        slot = self._derive(source, reuse)
        slot.draft_from = sent if request.priority == Priority.DRAFT else None
        slot.chat_id, slot.busy = chat_id, True
        source.used_at = slot.used_at = time.monotonic()
        if request.one_of_many and self._native.rewindable and len(slot.tokens) + 1 >= len(prompt):
            slot.reply_from = len(slot.tokens)
            self._cache.staying.add(slot.id)
        while self._cache.overfull and self.evict_idle():
            pass
        return slot

    def release(self, slot: Slot) -> None:
        if slot.reply_from is not None:
            self.truncate(slot, slot.reply_from)
            self._cache.staying.remove(slot.id)
        slot.busy, slot.reply_from, slot.used_at = False, None, time.monotonic()

    def evict_idle(self) -> bool:
        """Move the least recently used sequence to disk. False if there is none."""
        idle = [slot for slot in self._slots if slot.tokens and not slot.busy]
        if idle:
            self._evict(min(idle, key=lambda slot: slot.used_at))
        return bool(idle)

    def save_fixed(self, slot: Slot) -> None:
        """Write out a sequence that holds nothing of any chat."""
        self._save(slot, None)

    def save_recent(self) -> None:
        """Write out the threads of the chat in use, so that it carries on warm."""
        slots = sorted(
            (slot for slot in self._slots if slot.chat_id), key=lambda s: s.used_at, reverse=True
        )
        # Sequences that share cells are written whole, so the total needs its own bound.
        room = self._native.context_length
        for slot in slots:
            if slot.chat_id == slots[0].chat_id and len(slot.tokens) <= room:
                room -= len(slot.tokens)
                self._save_thread(slot)

    def forget(self, chat_id: str) -> None:
        for slot in self._slots:
            if slot.chat_id == chat_id and not slot.busy:
                self.truncate(slot, 0)

    def truncate(self, slot: Slot, length: int) -> None:
        if length < len(slot.tokens):
            self._cache.truncate(slot.id, length)
            del slot.tokens[length:]
            slot.logits = None

    def _best(self, reuse: Callable[[Slot], Reuse]) -> Slot:
        return max(self._slots, key=lambda s: (reuse(s).length, not s.busy, -len(s.tokens)))

    def _derive(self, source: Slot, reuse: Reuse) -> Slot:
        if reuse.moved and self._drop_middle(source, reuse):
            return source
        lost = len(source.tokens) - reuse.prefix
        # A model that cannot rewind keeps the source, as a point to come back to.
        reusable = not source.busy and self._native.rewindable
        if reusable and lost <= min(_TAIL_WORTH_KEEPING, reuse.prefix):
            self.truncate(source, reuse.prefix)
            return source
        slot = self._vacant(spare=source)
        if slot is source:
            self.truncate(slot, reuse.prefix)
        elif reuse.prefix:
            self._cache.copy(source.id, slot.id, reuse.prefix)
            slot.tokens = source.tokens[: reuse.prefix]
            slot.logits = None if lost else source.logits
        return slot

    def _drop_middle(self, slot: Slot, reuse: Reuse) -> bool:
        """Close the gap that old turns leave, in place of evaluating the later ones again."""
        # A shift moves a cell for every sequence that shares it.
        sharing = [
            other
            for other in self._slots
            if other is not slot and common_prefix(other.tokens, slot.tokens) > reuse.prefix
        ]
        if any(other.busy for other in sharing) or not self._cache.bring([slot.id]):
            return False
        for other in sharing:
            self.truncate(other, reuse.prefix)
        resume = reuse.prefix + reuse.dropped
        last = slot.tokens[resume + reuse.moved - 1]
        self.truncate(slot, resume + reuse.moved - 1)
        self._cache.close_gap(slot.id, reuse.prefix, resume)
        del slot.tokens[reuse.prefix : resume]
        # llama.cpp rotates the keys in its next step, which must not be aborted halfway.
        self._native.process([Chunk(slot.id, len(slot.tokens), [last], 0)], abortable=False)
        slot.tokens.append(last)
        return True

    def _vacant(self, spare: Slot | None = None) -> Slot:
        """An empty slot, or `spare` untouched if it is the only one that is not busy."""
        idle = (slot for slot in self._slots if not slot.busy)
        slot = min(idle, key=lambda s: (s is spare, bool(s.tokens), s.used_at))
        if slot is not spare:
            self._evict(slot)
        return slot

    def _evict(self, slot: Slot) -> None:
        def covers(other: Slot) -> bool:
            shared = common_prefix(other.tokens, slot.tokens)
            return other is not slot and len(slot.tokens) - shared <= _TAIL_WORTH_KEEPING

        if slot.chat_id and not any(map(covers, self._slots)):
            self._save_thread(slot)
        self.truncate(slot, 0)

    def _save_thread(self, slot: Slot) -> None:
        if slot.draft_from is not None:
            self.truncate(slot, slot.draft_from if self._native.rewindable else 0)
        self._save(slot, slot.chat_id)

    def _save(self, slot: Slot, chat_id: str | None) -> None:
        if len(slot.tokens) >= _WORTH_SAVING:
            self._snapshots.add(
                list(slot.tokens),
                chat_id,
                lambda path: self._cache.save(slot.id, slot.tokens, path),
            )

    def _restore(self, snapshot: Snapshot, chat_id: str | None) -> None:
        slot = self._vacant()
        while not snapshot.read(partial(self._cache.restore, slot.id, len(snapshot.tokens))):
            self._cache.truncate(slot.id, 0)
            if not self.evict_idle():
                if not any(other.tokens for other in self._slots):
                    snapshot.path.unlink(missing_ok=True)  # There was room, so it is damaged.
                return
        slot.tokens, slot.chat_id, slot.draft_from = list(snapshot.tokens), chat_id, None
