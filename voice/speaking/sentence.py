"""One sentence on its way to sound, while its later words may still be unwritten."""

from bisect import bisect_right
from difflib import SequenceMatcher

import numpy as np
import soxr

from coterie.voice.audio.samples import PLAYING_RATE, Samples, silence
from coterie.voice.speaking.synthesiser import Synthesiser

_MARGIN_FRAMES = 9  # How far to each side the sound of a frame reaches, to within -50 dB.
_LEAD_IN_PHONEMES = 12  # What is already said, planned again so that the rest follows on from it.
_DRIFT_PHONEMES = 4  # A word's sounds can change once the words after it are known.
_PAUSE_AFTER_S = 0.18


class Sentence:
    """Its methods block, but for `phonemes_within`."""

    def __init__(self, voice: Synthesiser) -> None:
        self.whole = False
        self._voice = voice
        self._phonemes: list[str] = []
        self._ends: list[int] = []
        self._frames: Samples = np.zeros((0, 0), np.float32)
        self._sounded = 0
        self._resampler = soxr.ResampleStream(voice.rate, PLAYING_RATE, 1)

    @property
    def frames_ready(self) -> int:
        """The last frames of an opening wait, since what follows shapes their sound."""
        return max(0, self._frames.shape[1] - self._sounded - _MARGIN_FRAMES * (not self.whole))

    def extend(self, text: str, *, whole: bool) -> None:
        """`text` is all so far. Unless `whole`, its last word only shapes those before it."""
        phonemes = self._voice.phonemes(text)
        start = self._end_of_planned(phonemes)
        stop = len(phonemes) if whole else _last_word(phonemes)
        if stop > start:
            first = _last_word(phonemes[: max(0, start - _LEAD_IN_PHONEMES)])
            plan = self._voice.plan(phonemes[first:])
            left = plan.ends[start - first - 1] if start else 0
            frames = plan.frames[:, left : None if whole else plan.ends[stop - first - 1]]
            shift = self._frames.shape[1] - left
            self._ends += [end + shift for end in plan.ends[start - first : stop - first]]
            self._frames = np.hstack([self._frames, frames]) if self._frames.size else frames
            self._phonemes = phonemes[:stop]
        self.whole = whole

    def sound(self, most_frames: int) -> Samples:
        """The next stretch, at the playing rate."""
        start, hop = self._sounded, self._voice.hop
        self._sounded = stop = start + min(most_frames, self.frames_ready)
        left = max(0, start - _MARGIN_FRAMES)
        samples = self._voice.sound(self._frames[:, left : stop + _MARGIN_FRAMES])
        last = self.whole and not self.frames_ready
        wanted = samples[(start - left) * hop : (stop - left) * hop]
        pause = silence(round(last * _PAUSE_AFTER_S / self._voice.speed * PLAYING_RATE))
        return np.concatenate([self._resampler.resample_chunk(wanted, last), pause])

    def phonemes_within(self, samples: int) -> int:
        frame = samples / PLAYING_RATE * self._voice.rate / self._voice.hop
        return bisect_right(self._ends, frame)

    def _end_of_planned(self, phonemes: list[str]) -> int:
        planned, size = self._phonemes, len(self._phonemes)
        if phonemes[:size] == planned:
            return size
        tail = max(0, size - _LEAD_IN_PHONEMES)

        def likeness(end: int) -> float:
            return SequenceMatcher(None, planned[tail:], phonemes[tail:end]).ratio()

        near = range(max(1, size - _DRIFT_PHONEMES), size + _DRIFT_PHONEMES + 1)
        return min(max(near, key=likeness), len(phonemes))


def _last_word(phonemes: list[str]) -> int:
    return max((at + 1 for at, phoneme in enumerate(phonemes) if phoneme == " "), default=0)
