"""The sound of one reply, between the synthesiser and the speaker's own thread."""

import threading

import numpy as np

from coterie.voice.audio.samples import PLAYING_RATE, Samples, silence

_REWIND = round(0.4 * PLAYING_RATE)  # After a pause, the word that was cut is said again.


class Track:
    """Each reply has its own, so sound that arrives for an abandoned one is never played."""

    def __init__(self) -> None:
        self.position = 0  # Samples played. The time spent waiting for more does not count.
        self.length = 0
        self.paused = False
        self._samples = silence(0)  # The last of them.
        self._volume = 1.0
        self._lock = threading.Lock()

    @property
    def ahead_s(self) -> float:
        return (self.length - self.position) / PLAYING_RATE

    def add(self, samples: Samples) -> None:
        with self._lock:
            kept = self.length - self.position + _REWIND
            self._samples = np.concatenate([self._samples[-kept:], samples])
            self.length += len(samples)

    def pause(self) -> None:
        self.paused = True

    def resume(self) -> None:
        with self._lock:
            if self.paused and self.position < self.length:
                self.position = max(self.position - _REWIND, self.length - len(self._samples))
            self.paused = False

    def skip(self) -> None:
        with self._lock:
            self.position = self.length

    def take(self, count: int) -> Samples:
        """Exactly `count` samples. A pause fades over one such block, so that it does not click."""
        block = silence(count)
        with self._lock:
            before, self._volume = self._volume, float(not self.paused)
            if before or self._volume:
                start = len(self._samples) - (self.length - self.position)
                taken = self._samples[start : start + count]
                block[: len(taken)] = taken
                self.position += len(taken)
            if before != self._volume:
                block *= np.linspace(before, self._volume, count, dtype=np.float32)
        return block
