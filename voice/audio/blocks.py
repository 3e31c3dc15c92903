"""What the devices' threads do: move 10 ms blocks, and pair what is heard with what was played."""

from collections import deque
from collections.abc import Callable

import numpy as np
import soxr

from coterie.voice.audio.samples import (
    BLOCKS_PER_S,
    HEARING_RATE,
    PLAYING_RATE,
    Samples,
    silence,
)
from coterie.voice.audio.track import Track

Listener = Callable[[Samples, Samples], object]  # Takes what was heard and what was played.
Callback = Callable[[Samples, int, object, object], None]

_HEARD = HEARING_RATE // BLOCKS_PER_S
_PLAYED = PLAYING_RATE // BLOCKS_PER_S
_STEP = PLAYING_RATE // HEARING_RATE
# soxr's streams come in bursts, and the echo canceller needs each played block on time.
_LOW_PASS = (np.sinc(np.arange(-24, 25) / _STEP) * np.hamming(49) / _STEP).astype(np.float32)
_SPARE_BLOCKS = 2


class Blocks:
    def __init__(self, listener: Listener) -> None:
        self.track: Track | None = None
        self.moved = {"input": 0, "output": 0}  # A count that stands still shows a dead stream.
        self._listener = listener
        self._played: deque[Samples] = deque(maxlen=BLOCKS_PER_S)
        self._backlogs: deque[int] = deque(maxlen=BLOCKS_PER_S)
        self._tail = silence(len(_LOW_PASS) - 1)

    def input_callback(self, rate: int) -> Callback:
        resample, pending = _resampler(rate, HEARING_RATE), silence(0)
        self._played.clear()

        def callback(block: Samples, _count: int, _times: object, _flags: object) -> None:
            nonlocal pending
            self.moved["input"] += 1
            pending = np.concatenate([pending, resample(block.mean(axis=1))])
            while len(pending) >= _HEARD:
                self._listener(pending[:_HEARD], self._next_played())
                pending = pending[_HEARD:]

        return callback

    def output_callback(self, rate: int) -> Callback:
        resample, pending = _resampler(PLAYING_RATE, rate), silence(0)

        def callback(block: Samples, count: int, _times: object, _flags: object) -> None:
            nonlocal pending
            self.moved["output"] += 1
            while len(pending) < count:
                pending = np.concatenate([pending, resample(self._play())])
            block[:], pending = pending[:count, None], pending[count:]

        return callback

    def _play(self) -> Samples:
        track = self.track
        block = track.take(_PLAYED) if track else silence(_PLAYED)
        joined = np.concatenate([self._tail, block])
        self._tail = joined[_PLAYED:]
        self._played.append(np.convolve(joined, _LOW_PASS, "valid")[::_STEP])
        return block

    def _next_played(self) -> Samples:
        """The two devices' clocks drift, and a block that comes after its own echo is no use."""
        self._backlogs.append(len(self._played))
        if len(self._backlogs) == BLOCKS_PER_S:
            for _ in range(min(self._backlogs) - _SPARE_BLOCKS):
                self._played.popleft()
            self._backlogs.clear()
        return self._played.popleft() if self._played else silence(_HEARD)


def _resampler(source: int, target: int) -> Callable[[Samples], Samples]:
    if source == target:
        return lambda samples: samples
    resample: Callable[[Samples], Samples]
    resample = soxr.ResampleStream(source, target, 1, quality="LQ").resample_chunk
    return resample
