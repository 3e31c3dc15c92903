"""The sound of the turn in progress, in memory alone, cut into stretches that Whisper can take."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from coterie.voice.audio.samples import Samples
from coterie.voice.hearing.ears import Heard
from coterie.voice.hearing.vad import FRAME_S
from coterie.voice.hearing.whisper import Transcript

LEAD_IN_FRAMES = round(0.5 / FRAME_S)
# A long turn is cut at a pause, so that its end waits only for the last stretch.
_CUT_AFTER_FRAMES = round(8 / FRAME_S)
_PAUSE_FRAMES = round(0.2 / FRAME_S)
_LONGEST_FRAMES = round(20 / FRAME_S)
_LULL_FRAMES = 4
_FEWEST_SPEECH_FRAMES = 3


@dataclass(slots=True)
class _Stretch:
    frames: list[Heard] = field(default_factory=list)
    transcript: Transcript | None = None


class Recording:
    def __init__(self) -> None:
        self._lead_in: deque[Heard] = deque(maxlen=LEAD_IN_FRAMES)
        self._stretches: list[_Stretch] = []

    def begin(self) -> None:
        """Speech is noticed a little after it starts, so the last frames belong to it."""
        self._stretches = [_Stretch([*self._lead_in])]

    def clear(self) -> None:
        self._stretches = []
        self._lead_in.clear()

    def add(self, frame: Heard) -> None:
        self._lead_in.append(frame)
        if not self._stretches:
            return
        frames = self._stretches[-1].frames
        frames.append(frame)
        if len(frames) >= _LONGEST_FRAMES:
            levels = [each.level_db for each in frames[_CUT_AFTER_FRAMES:]]
            lull = int(np.convolve(levels, np.ones(_LULL_FRAMES), "valid").argmin())
            self._cut(_CUT_AFTER_FRAMES + lull + _LULL_FRAMES // 2)
        elif len(frames) >= _CUT_AFTER_FRAMES and not any(
            f.speech for f in frames[-_PAUSE_FRAMES:]
        ):
            self._cut(len(frames) - _PAUSE_FRAMES // 2)

    def reader(
        self, transcribe: Callable[[Samples, bool], Transcript], *, careful: bool
    ) -> Callable[[], Transcript]:
        """A blocking call that gives the words so far, safe to make while more sound arrives."""
        *closed, last = self._stretches or [_Stretch()]  # The turn may have just been dropped.
        frames = [*last.frames]

        def words_in(frames: list[Heard], careful: bool) -> Transcript:
            if sum(frame.speech for frame in frames) < _FEWEST_SPEECH_FRAMES:
                return Transcript()
            return transcribe(np.concatenate([frame.samples for frame in frames]), careful)

        def read() -> Transcript:
            parts = []
            for stretch in closed:
                stretch.transcript = stretch.transcript or words_in(stretch.frames, True)
                stretch.frames = []
                parts.append(stretch.transcript)
            said = [part for part in (*parts, words_in(frames, careful)) if part.text]
            return Transcript(
                " ".join(part.text for part in said), said[-1].finality if said else 0
            )

        return read

    def _cut(self, at: int) -> None:
        last = self._stretches[-1]
        self._stretches.append(_Stretch(last.frames[at:]))
        last.frames = last.frames[:at]
