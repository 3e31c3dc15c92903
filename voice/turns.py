"""Who has the floor. A state machine with no clock but the frames that it is given."""

from dataclasses import dataclass
from enum import Enum, auto

from coterie.voice.hearing.vad import FRAME_S

# The silence that ends a turn, by how its words sound.
FINISHED_S, UNSURE_S, BROKEN_OFF_S = 0.5, 1.15, 2.0
HINT_S = 0.09  # A silence this long may be the end, so the work on the words begins.
CAPTION_EVERY_S = 0.9
MAX_TURN_S = 300
_GIVE_UP_S = 0.4  # Of silence after a sound that held no words.
_WORDLESS_S = 3  # A sound that goes on for so long with no words is music or a machine.
_SHORT_TURN_S, _MOST_THRIFT = 4, 3
_TAIL_S = 0.1
_WITHDRAW_AFTER_S = 0.12  # Less may be a breath, and the reply under way may still be right.


class Step(Enum):
    BEGIN = auto()  # Record, and pause any reply.
    TRANSCRIBE = auto()  # Answer with `read`. Only one is asked for at a time.
    INTERRUPT = auto()  # The paused reply is not wanted.
    DRAFT = auto()  # Work ahead on `words`, which will grow.
    PROPOSE = auto()  # Start a reply to `words`, unheard and with no tools.
    WITHDRAW = auto()
    CONCLUDE = auto()  # `words` are the user's turn.
    DISMISS = auto()  # It was no turn, so a paused reply goes on.


@dataclass(frozen=True, slots=True)
class Reading:
    """What the sound so far amounts to. No words: noise, echo, or an "mm-hm" during a reply."""

    words: str = ""
    patience_s: float = _GIVE_UP_S  # The silence after which the user has finished.

    @property
    def finished(self) -> bool:
        return bool(self.words) and self.patience_s <= FINISHED_S

    @property
    def broken_off(self) -> bool:
        return self.patience_s >= BROKEN_OFF_S


class TurnTaking:
    def __init__(self) -> None:
        self.replying = False  # Set by the caller. INTERRUPT clears it.
        self.hearing = False
        self.words = ""
        self._held = False
        self._proposed_at: int | None = None
        self._reading: Reading | None = None  # Of all the speech so far.
        self._frames = self._voiced = self._quiet = 0
        self._asked_at = 0
        self._asking: tuple[int, bool] | None = None  # The voiced frames, and if in a pause.
        self._began_voiced = 0

    @property
    def spoken_s(self) -> float:
        return (self._voiced - self._began_voiced) * FRAME_S

    @property
    def quiet_s(self) -> float:
        return self._quiet * FRAME_S

    @property
    def in_pause(self) -> bool:
        return self.quiet_s >= HINT_S * self._thrift

    @property
    def _too_long(self) -> bool:
        return self._frames * FRAME_S >= MAX_TURN_S

    @property
    def _thrift(self) -> float:
        """A long turn costs more to transcribe, so that is done less often."""
        return min(max(1, (self._frames - self._quiet) * FRAME_S / _SHORT_TURN_S), _MOST_THRIFT)

    def hear(self, speech: bool) -> list[Step]:
        """One frame has passed."""
        steps = self._begin() if speech else []
        if not self.hearing:
            return steps
        self._frames += 1
        if speech and not self._too_long:
            self._voiced, self._quiet, self._reading = self._voiced + 1, 0, None
            since = None if self._proposed_at is None else self._voiced - self._proposed_at
            if since and since * FRAME_S >= _WITHDRAW_AFTER_S:
                steps += self._withdraw()
        else:
            self._quiet += 1
        return steps + self._advance()

    def read(self, reading: Reading) -> list[Step]:
        assert self._asking
        (voiced, in_pause), self._asking = self._asking, None
        if not self.hearing or voiced < self._began_voiced:
            return self._advance()
        steps = []
        # A caption that lacks only the last word's dying tail saves reading it all again.
        nearly_all = reading.finished and (self._voiced - voiced) * FRAME_S <= _TAIL_S
        current = (in_pause and voiced == self._voiced) or (nearly_all and self.in_pause)
        if current:
            self._reading = reading
        if not reading.words:
            if self.spoken_s >= _WORDLESS_S and not self.words and not self._held:
                return self._end(Step.DISMISS)
            return self._advance()
        self.words = reading.words
        if self.replying:
            self.replying = False
            steps.append(Step.INTERRUPT)
        if current and not reading.broken_off:
            self._proposed_at = self._voiced
            steps.append(Step.PROPOSE)
        else:
            steps += [*self._withdraw(), Step.DRAFT]
        return steps + self._advance()

    def hold(self) -> list[Step]:
        """The talk key is down, so no silence ends the turn."""
        self._held = True
        return self._begin()

    def release(self) -> list[Step]:
        """The user has finished, whatever their words, and no more frames may come."""
        self._held, self._quiet = False, round(MAX_TURN_S / FRAME_S)
        return self._advance()

    def abandon(self) -> list[Step]:
        self._held = False
        return self._end(Step.DISMISS) if self.hearing else []

    def _begin(self) -> list[Step]:
        if self.hearing:
            return []
        self.hearing, self.words, self._reading = True, "", None
        self._frames = self._quiet = self._asked_at = 0
        self._began_voiced = self._voiced = self._voiced + 1  # Earlier answers are now stale.
        return [Step.BEGIN]

    def _advance(self) -> list[Step]:
        if not self.hearing:
            return []
        if reading := self._reading:
            if (self._held and not self._too_long) or self.quiet_s < reading.patience_s:
                return []
            return self._end(Step.CONCLUDE if reading.words else Step.DISMISS)
        due = (self._frames - self._asked_at) * FRAME_S >= CAPTION_EVERY_S * self._thrift
        if self._asking or not (due or self.in_pause):
            return []
        self._asking, self._asked_at = (self._voiced, self.in_pause), self._frames
        return [Step.TRANSCRIBE]

    def _withdraw(self) -> list[Step]:
        proposed, self._proposed_at = self._proposed_at is not None, None
        return [Step.WITHDRAW] * proposed

    def _end(self, step: Step) -> list[Step]:
        withdrawal = self._withdraw()
        self.hearing, self._reading = False, None
        return [*withdrawal, step] if step is Step.DISMISS else [step]
