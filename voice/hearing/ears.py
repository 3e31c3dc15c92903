"""Says of each frame from the microphone whether the user is speaking in it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from coterie.voice.audio.samples import Samples, level_db
from coterie.voice.hearing.echo import EchoFilter
from coterie.voice.hearing.vad import FRAME_S, VoiceDetector

_STARTS, _GOES_ON = 0.5, 0.35  # Silero's own thresholds.
# The detector is slow to let go, so a fall this far below the loudest recent speech ends it too.
_FALL_DB = 30
_FORGET_DB_PER_FRAME = 5 * FRAME_S
# Scraps of echo are brief. What sounds like speech for longer is the user, however faint.
_RECENT_FRAMES, _LASTING_FRAMES = 20, 9


@dataclass(frozen=True, slots=True)
class Heard:
    samples: Samples
    speech: bool
    level_db: float


class Ears:
    def __init__(self) -> None:
        self.echo = EchoFilter()
        self._detector = VoiceDetector()
        self._recent: deque[bool] = deque(maxlen=_RECENT_FRAMES)
        self._peak_db = -100.0
        self._speech = False

    def feed(self, heard: Samples, played: Samples) -> Iterator[Heard]:
        for frame in self.echo.feed(heard, played):
            level = level_db(frame.samples)
            threshold = _GOES_ON if self._speech else _STARTS
            voiced = self._detector.probability(frame.samples) >= threshold
            self._recent.append(voiced)
            self._peak_db = max(self._peak_db - _FORGET_DB_PER_FRAME, level if voiced else -100)
            lasts = sum(self._recent) >= _LASTING_FRAMES and not self.echo.wary
            is_user = self._speech or lasts or not frame.may_be_echo
            self._speech = voiced and is_user and level > self._peak_db - _FALL_DB
            if self._speech:
                self.echo.note_user()
            yield Heard(frame.samples, self._speech, level)
