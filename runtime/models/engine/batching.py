"""Which tokens go into one step of evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass

from coterie.runtime.models.engine.native import MAX_BATCH, Chunk
from coterie.runtime.models.engine.pace import GROUP
from coterie.runtime.models.engine.reuse import common_prefix
from coterie.runtime.models.engine.session import Session
from coterie.runtime.models.engine.slots import Slot
from coterie.runtime.models.seam import GUESSES

_SHORT_STEP_S = 0.3  # When a step cannot be aborted, is likely to be, or holds up a reply.
_LONG_STEP_S = 3.0
_DECODE_TOKENS = 4  # A session with no more than this left is generating, not reading.


@dataclass(frozen=True, slots=True)
class Share:
    session: Session
    slot: Slot
    chunk: Chunk

    def helps(self, tokens: list[int]) -> bool:
        """Most of this work is also the start of `tokens`."""
        end = self.chunk.position + len(self.chunk.tokens) // 2
        return common_prefix(self.session.tokens[: end + 1], tokens) > end


def plan_step(sessions: Sequence[Session]) -> list[Share]:
    """Every generating session gets its tokens, and prompts share the rest, shortest first."""
    model = sessions[0].model
    alone = len(sessions) == 1 and sessions[0].request.priority not in GUESSES
    seconds = _LONG_STEP_S if alone and model.native.abortable else _SHORT_STEP_S
    room = min(max(int(seconds / model.pace.reading_s), 16), MAX_BATCH)
    # The CPU kernels are fastest on 16 tokens at a time, and attention on 64.
    room -= room % (64 if room > 64 else 16)
    shares = []
    for session in sorted(sessions, key=lambda session: session.remaining):
        slot = session.slot
        assert slot is not None
        start, size = len(slot.tokens), session.remaining
        if size > _DECODE_TOKENS:
            size = min(size, room)
        if start < session.fixed_length < start + size:
            size = session.fixed_length - start
        if size > 0:
            room -= size
            tokens, outputs = session.tokens[start : start + size], 0
            if size == session.remaining:
                forecast = _worth_trying(session) if len(sessions) == 1 else []
                tokens, outputs = tokens + forecast, 1 + len(forecast)
            shares.append(Share(session, slot, Chunk(slot.id, start, tokens, outputs)))
    return shares


def _worth_trying(session: Session) -> list[int]:
    """As much of the forecast as makes whole groups."""
    forecast = session.forecast
    if len(forecast) < GROUP and not session.model.pace.short_forecasts_pay:
        return []
    return forecast[: max(0, len(forecast) - (session.remaining + len(forecast)) % GROUP)]
