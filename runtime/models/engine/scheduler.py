"""Batches the sessions' tokens by priority, and owns the one thread that runs llama.cpp."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from coterie.runtime.models.engine.batching import Share, plan_step
from coterie.runtime.models.engine.held import HeldModel
from coterie.runtime.models.engine.native import Logits, Outcome
from coterie.runtime.models.engine.session import Session
from coterie.runtime.models.engine.threads import to_completion
from coterie.runtime.models.seam import GUESSES, ContextOverflowError, Priority

# Speech also needs the cores between its requests: to be heard before them, and said after them.
_AFTER_SPEECH_S = 1.5


class Scheduler:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="llama")
        self._sessions: list[Session] = []
        self._closed: list[Session] = []
        self._running: list[Share] = []
        self._changed = asyncio.Event()
        self._stepping = asyncio.Lock()
        self._holds = 0
        self._squads_resume: asyncio.TimerHandle | None = None

    async def between_steps[Result](self, work: Callable[[], Result]) -> Result:
        """Run `work` on llama.cpp's thread while no step is under way."""
        async with self._stepping:
            self._release_closed()
            return await to_completion(self._thread, work)

    @contextmanager
    def open(self, session: Session) -> Iterator[Session]:
        """Until it closes, an open session keeps those of lower priority waiting."""
        self._sessions.append(session)
        try:
            yield session
        finally:
            self._sessions.remove(session)
            self._closed.append(session)
            if session.request.priority is Priority.VOICE:
                self._rest_squads()
            # A draft is replaced at each keystroke, so its short step is left to finish.
            if session.request.priority not in GUESSES and all(
                share.session is session for share in self._running
            ):
                self._abort()
            self._changed.set()

    @contextmanager
    def held(self) -> Iterator[None]:
        """No step starts meanwhile. One under way is finished only if speech may need it."""
        self._holds += 1
        needed = Priority.VOICE, Priority.DRAFT
        if all(share.session.request.priority not in needed for share in self._running):
            self._abort()
        try:
            yield
        finally:
            self._holds -= 1
            self._rest_squads()
            self._changed.set()

    async def evaluate(
        self, session: Session, tokens: list[int], forecast: Sequence[int] = ()
    ) -> list[Logits]:
        """The logits after `tokens`, the whole sequence, and after any of `forecast` tried."""
        if session.slot and tokens[: len(session.tokens)] != session.tokens:
            session.release()
        session.tokens, session.forecast = tokens, [*forecast]
        session.waiter = asyncio.get_running_loop().create_future()
        if all(
            session.request.priority < share.session.request.priority and not share.helps(tokens)
            for share in self._running
        ):
            self._abort()
        self._changed.set()
        return await session.waiter

    async def run(self) -> None:
        while True:
            await self._changed.wait()
            self._changed.clear()
            async with self._stepping:
                self._release_closed()
                if self._holds or not (ready := self._ready()):
                    continue
                try:
                    await self._step(ready)
                except Exception as error:
                    for session in ready:
                        _fail(session, error)
                self._changed.set()

    def _ready(self) -> list[Session]:
        """The sessions of the best priority on one model, once all of them have asked."""
        live = [session for session in self._sessions if session.yields_to not in self._sessions]
        best = min((session.request.priority for session in live), default=None)
        peers = [session for session in live if session.request.priority == best]
        resting = best is Priority.SQUAD and self._squads_resume
        if resting or not peers or not all(session.waiting for session in peers):
            return []
        model = min(peers, key=lambda session: session.served_at).model
        return [session for session in peers if session.model is model]

    async def _step(self, ready: list[Session]) -> None:
        model = ready[0].model
        for session in ready:
            session.served_at = time.monotonic()
            if session.slot is None:
                # One at a time: a cached prompt is answered without waiting for any other.
                await self._seat(session)
                return
            session.drop_wrong_forecast()
        shares = plan_step(ready)
        tokens = sum(len(share.chunk.tokens) for share in shares)
        reading = tokens > len(shares)
        self._running, model.native.abort_requested = shares, False
        chunks, began = [share.chunk for share in shares], time.monotonic()
        try:
            outcome, logits = await self._native(
                lambda: model.cache.process(chunks, reading and model.native.abortable)
            )
        finally:
            self._running = []
        if outcome is Outcome.FULL:
            await self._make_room(model, ready)
        elif outcome is Outcome.DONE:
            model.pace.note(tokens, time.monotonic() - began)
            for share in shares:
                await self._advance(share, logits[share.slot.id])

    async def _seat(self, session: Session) -> None:
        slots = session.model.slots
        slot = session.slot = await self._native(
            lambda: slots.claim(session.tokens, session.request)
        )
        if slot is None:
            self._displace(session)
            return
        if session.cached_tokens is None:
            session.cached_tokens = len(slot.tokens)
        _answer(session, [] if slot.logits is None else [slot.logits])

    async def _advance(self, share: Share, logits: list[Logits]) -> None:
        session, slot = share.session, share.slot
        slot.tokens += share.chunk.tokens
        slot.logits = logits[-1] if logits else None
        if len(slot.tokens) == session.fixed_length:
            await self._native(lambda: session.model.slots.save_fixed(slot))
        if session.request.priority is Priority.IDLE and not session.remaining:
            await self._native(lambda: session.model.cache.store(slot.id, len(slot.tokens)))
        _answer(session, logits)

    async def _make_room(self, model: HeldModel, ready: list[Session]) -> None:
        self._release_closed()
        if not await self._native(model.slots.evict_idle):
            self._displace(min(ready, key=_rank))

    def _displace(self, needy: Session) -> None:
        """The least important session on the model steps aside until another one closes."""
        seated = [s for s in self._sessions if s.model is needy.model and s.slot and s is not needy]
        if not seated:
            if not self._closed:
                _fail(needy, ContextOverflowError("The context is full; start a new chat."))
            return
        rivals = sorted([needy, *seated], key=_rank)
        rivals[-1].release()
        rivals[-1].yields_to = rivals[0]

    def _rest_squads(self) -> None:
        def resume() -> None:
            self._squads_resume = None
            self._changed.set()

        if self._squads_resume:
            self._squads_resume.cancel()
        self._squads_resume = asyncio.get_running_loop().call_later(_AFTER_SPEECH_S, resume)

    def _release_closed(self) -> None:
        while self._closed:
            self._closed.pop().release()

    def _abort(self) -> None:
        if self._running:
            self._running[0].session.model.native.abort_requested = True

    async def _native[Result](self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)


def _rank(session: Session) -> tuple[int, float]:
    return session.request.priority, session.opened_at


def _answer(session: Session, logits: list[Logits]) -> None:
    if session.waiter is None or session.waiter.done():
        return
    if session.remaining <= 0 and logits:
        session.waiter.set_result(logits)
    elif session.report and session.remaining * session.model.pace.reading_s > 1:
        cached = session.cached_tokens or 0
        session.report(max(0.0, 1 - session.remaining / (len(session.tokens) - cached)))


def _fail(session: Session, error: Exception) -> None:
    if session.waiter is not None and not session.waiter.done():
        session.waiter.set_exception(error)
