"""One job's claim on a model: the tokens that it needs evaluated."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from coterie.runtime.models.engine.forecast import LONGEST_FORECAST
from coterie.runtime.models.engine.held import HeldModel
from coterie.runtime.models.engine.native import Logits
from coterie.runtime.models.engine.reuse import common_prefix
from coterie.runtime.models.engine.slots import Slot
from coterie.runtime.models.seam import Request


@dataclass(eq=False, slots=True)
class Session:
    model: HeldModel
    request: Request
    fixed_length: int  # This much of the prompt is saved to disk once it is evaluated.
    report: Callable[[float], None] | None = None  # Told how far a long evaluation has got.
    tokens: list[int] = field(default_factory=list)
    forecast: list[int] = field(default_factory=list)  # What may follow `tokens`.
    slot: Slot | None = None
    cached_tokens: int | None = None  # What was already evaluated when it began.
    waiter: asyncio.Future[list[Logits]] | None = None
    yields_to: Session | None = None  # It lost its cells, and waits for that one to close.
    opened_at: float = field(default_factory=time.monotonic)
    served_at: float = 0.0

    @property
    def waiting(self) -> bool:
        return self.waiter is not None and not self.waiter.done()

    @property
    def remaining(self) -> int:
        return len(self.tokens) - (len(self.slot.tokens) if self.slot else 0)

    def drop_wrong_forecast(self) -> None:
        if self.slot:
            sure = max(0, len(self.slot.tokens) - LONGEST_FORECAST)
            right = common_prefix(self.slot.tokens[sure:], self.tokens[sure:-1])
            self.model.slots.truncate(self.slot, sure + right)

    def release(self) -> None:
        """Give up the slot. What it holds stays cached."""
        if self.slot:
            self.model.slots.release(self.slot)
            self.slot = None
