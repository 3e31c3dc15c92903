"""A spoken conversation: sound goes in, the turn taking decides, and the dialogue acts."""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Sequence

from coterie.runtime.orchestrator import Orchestrator
from coterie.storage.errors import describe_failure
from coterie.voice.audio.line import Line
from coterie.voice.audio.samples import Samples
from coterie.voice.dialogue import Dialogue
from coterie.voice.events import Level, State, Status, VoiceEvent
from coterie.voice.hearing.recording import Recording
from coterie.voice.hearing.vad import FRAME_S
from coterie.voice.models import SpeechModels
from coterie.voice.onset import Onset
from coterie.voice.phrases import after_wake_phrase
from coterie.voice.reply import Saying
from coterie.voice.settings import VoiceSettings
from coterie.voice.turns import Reading, Step, TurnTaking

FOLLOW_UP_S = 8  # For so long after a reply, no wake phrase is needed.
# Speech that resumes within this belongs to the same turn; longer if no reply has been heard.
_SAME_TURN_S, _SAME_TURN_UNANSWERED_S = 1.7, 4
_ECHO_TAIL_S = 0.5
_TICK_S = 0.1
_TICKS_BETWEEN_RESTS = 450  # Keeps the model from being unloaded while it may be spoken to.
_METER_FLOOR_DB = -60


class Conversation:
    """It belongs to the event loop."""

    def __init__(
        self,
        orchestrator: Orchestrator,
        models: SpeechModels,
        settings: VoiceSettings,
        tell: Callable[[VoiceEvent], object],
    ) -> None:
        self.line = Line(self.hear, self._report)
        self.dialogue = Dialogue(orchestrator, models, self.line.play, tell, self._ended)
        self._models, self._settings, self._tell = models, settings, tell
        self._turns, self._recording, self._onset = TurnTaking(), Recording(), Onset()
        self._muted = self._key_down = self._continuing = False
        self._now = 0.0  # Seconds of sound heard.
        self._spoke_at = self._replied_at = -float("inf")
        self._last_lines: Sequence[str] = ()
        self._loudest_db = float(_METER_FLOOR_DB)
        self._fault = ""
        self._status: Status | None = None
        self._transcribing: asyncio.Task[None] | None = None

    async def run(self, *, muted: bool = False) -> None:
        """Until it is cancelled, or the user says to stop listening."""
        try:
            await self.mute(muted)
            self.dialogue.rest()
            async with asyncio.TaskGroup() as group:
                chores = [group.create_task(chore) for chore in (self.line.watch(), self._tick())]
                await self.dialogue.dismissed.wait()
                for chore in chores:
                    chore.cancel()
        except ExceptionGroup as failures:  # A group's own text names no cause.
            raise failures.exceptions[0] from None
        finally:
            self._muted = True
            self._turns.abandon()
            await asyncio.gather(self.line.use(None, None), self.dialogue.aclose())
            if self._transcribing:
                await self._transcribing

    async def configure(self, settings: VoiceSettings) -> None:
        """For settings that leave the models as they are."""
        self._settings, self._models.voice.speed = settings, settings.speed
        await self.line.use(settings.microphone if self._listens else None, settings.speaker)

    async def mute(self, muted: bool) -> None:
        """Closes the microphone. What was being said is dropped."""
        self._muted = muted
        if muted:
            self._key_down = False
            self._do(self._turns.abandon())
        await self.configure(self._settings)

    async def press(self, down: bool) -> None:
        """The talk key. The turn lasts as long as it is down."""
        if down != self._key_down and not self._muted:
            self._key_down = down
            self._do(self._turns.hold() if down else self._turns.release())
            await self.configure(self._settings)

    def hear(self, heard: Samples, played: Samples) -> None:
        if not self._listens:
            return
        for frame in self._models.ears.feed(heard, played):
            self._now += FRAME_S
            self._loudest_db = max(self._loudest_db, frame.level_db)
            self._recording.add(frame)
            self._do(self._turns.hear(frame.speech))

    @property
    def _listens(self) -> bool:
        return not self._muted and (self._key_down or not self._settings.push_to_talk)

    @property
    def _needs_waking(self) -> bool:
        asleep = not self.dialogue.saying and self._now - self._replied_at > FOLLOW_UP_S
        return bool(self._settings.wake_phrase) and asleep and not self._key_down

    def _do(self, steps: Iterable[Step]) -> None:
        dialogue, words = self.dialogue, self._turns.words
        for step in steps:
            phrase = self._onset.wake_phrase
            only_wakes = bool(phrase) and after_wake_phrase(words, phrase) == ""
            match step:
                case Step.BEGIN:
                    self._begin()
                case Step.TRANSCRIBE:
                    self._transcribing = asyncio.create_task(self._transcribe())
                case Step.INTERRUPT:
                    dialogue.interrupt(continuing=self._continuing)
                case Step.DRAFT:
                    dialogue.draft(words)
                case Step.PROPOSE if not only_wakes:
                    dialogue.propose(words)
                case Step.WITHDRAW:
                    dialogue.withdraw()
                case Step.CONCLUDE:
                    self._recording.clear()
                    self._fault, self._spoke_at = "", self._now - self._turns.quiet_s
                    if only_wakes:
                        dialogue.say(self._models.phrases.says["woken"])
                    else:
                        dialogue.conclude(words)
                case Step.DISMISS:
                    self._recording.clear()
                    if self._onset.sounding:
                        self._models.ears.echo.note_false_alarm()
                    dialogue.resume()
            self._report()

    def _begin(self) -> None:
        saying = self.dialogue.saying
        sounding = saying.speech.lately() if saying else []
        just_ended = self._now - self._replied_at < _ECHO_TAIL_S
        self._onset = Onset(
            over_reply=saying is not None,
            invited=saying is not None and saying.invites_answer,
            sounding=() if self._key_down else sounding or (self._last_lines if just_ended else ()),
            wake_phrase=self._settings.wake_phrase if self._needs_waking else "",
        )
        limit_s = _SAME_TURN_S if sounding else _SAME_TURN_UNANSWERED_S
        self._continuing = not self._key_down and self._now - self._spoke_at < limit_s
        self._recording.begin()
        self.dialogue.begin()

    async def _transcribe(self) -> None:
        onset, phrases, spoken_s = self._onset, self._models.phrases, self._turns.spoken_s
        try:
            transcript = await self._models.transcribe(
                self._recording, careful=self._turns.in_pause
            )
            reading = onset.reading(transcript, spoken_s, phrases)
        except Exception as error:
            self._fault, reading = describe_failure(error), Reading()
        self._turns.replying = bool(self.dialogue.saying) and not self.dialogue.asking
        self._do(self._turns.read(reading))

    def _ended(self, saying: Saying) -> None:
        self._replied_at, self._last_lines = self._now, saying.speech.lately()
        if not saying.task.cancelled() and isinstance(error := saying.task.exception(), Exception):
            self._fault = describe_failure(error)
        if not (self._turns.hearing or self.dialogue.saying or self._muted):
            self.dialogue.rest()

    async def _tick(self) -> None:
        for tick in itertools.count(1):
            await asyncio.sleep(_TICK_S)
            if (
                tick % _TICKS_BETWEEN_RESTS == 0
                and self._listens
                and not (self._turns.hearing or self.dialogue.saying)
            ):
                self.dialogue.rest()
            if self._turns.hearing and not self._key_down and not self.line.microphone_open:
                self._do(self._turns.release())  # Unplugged: what was heard is the turn.
            if not self._turns.hearing:
                self.dialogue.use_lull()
            self.line.busy = self._turns.hearing or self.dialogue.saying is not None
            self._tell(Level(min(1, 1 - self._loudest_db / _METER_FLOOR_DB)))
            self._loudest_db = _METER_FLOOR_DB
            self._report()

    def _report(self) -> None:
        saying, caption = self.dialogue.saying, ""
        state: State
        if self._turns.hearing and (self._turns.words or not self._onset.wake_phrase):
            state, caption = "hearing", self._turns.words
        elif saying:
            caption = "".join(saying.speech.lately()[-1:])
            state = "asking" if self.dialogue.asking else "speaking" if caption else "thinking"
        elif self._muted:
            state = "muted"
        else:
            awake = self._listens and self.line.microphone_open and not self._needs_waking
            state = "listening" if awake else "waiting"
        status = Status(state, self.line.microphone_open, caption, self.line.problem or self._fault)
        if status != self._status:
            self._status = status
            self._tell(status)
