"""Stands in for sounddevice: a room whose time passes only when a test lets it."""

import asyncio

import numpy as np
import soxr

RATE, BLOCK = 16_000, 160


class PortAudioError(Exception):
    pass


class Room:
    PortAudioError = PortAudioError

    def __init__(self):
        self.plugged = {"Built-in": {"rates": (16_000, 48_000), "channels": (1, 2)}}
        self.streams = []
        self.echo = None  # An impulse response from the speaker to the microphone.
        self.played = []  # The peak of each 10 ms.
        self._voice = np.zeros(0, np.float32)
        self._ringing = np.zeros(RATE)
        self._hiss = np.random.default_rng(0)
        self._initialize()

    def _terminate(self):
        assert not self.streams, "PortAudio was restarted under an open stream."

    def _initialize(self):
        self._seen = [*self.plugged]

    def query_devices(self, device=None, kind=None):
        listed = [
            {
                "name": name,
                "index": index,
                "max_input_channels": 2,
                "max_output_channels": 2,
                "default_samplerate": self.plugged.get(name, {"rates": [48_000]})["rates"][-1],
            }
            for index, name in enumerate(self._seen)
        ]
        if kind and not listed:
            raise PortAudioError("Error querying device -1")
        return listed[device or 0] if kind else listed

    def InputStream(self, *arguments, callback):
        return _Stream(self, "input", *arguments, callback)

    def OutputStream(self, *arguments, callback):
        return _Stream(self, "output", *arguments, callback)

    def device(self, direction):
        return next((s.name for s in self.streams if s.direction == direction), None)

    @property
    def now(self):
        return len(self.played) / 100

    @property
    def speaking(self):
        return len(self._voice) > 0

    def sounds(self, since=0, gap_s=0.3):
        """The start and end of each stretch in which the speaker was audible."""
        loud = np.flatnonzero(np.array(self.played) > 0.005) / 100
        loud = loud[loud >= since]
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > gap_s) + 1)
        return [(run[0], run[-1]) for run in runs if len(run)]

    def say(self, samples):
        self._voice = np.concatenate([self._voice, samples])

    def step(self):
        """10 ms pass."""
        live = [s for s in self.streams if s.name in self.plugged and not s.dead]
        played = sum((s.pull() for s in live if s.direction == "output"), np.zeros(BLOCK))
        self.played.append(np.abs(played).max())
        if self.echo is not None and played.any():
            returned = np.convolve(played.clip(-0.4, 0.4), self.echo)
            self._ringing[: len(returned)] += returned
        heard = self._ringing[:BLOCK] + self._hiss.normal(0, 2e-4, BLOCK)
        self._ringing = np.concatenate([self._ringing[BLOCK:], np.zeros(BLOCK)])
        voice, self._voice = self._voice[:BLOCK], self._voice[BLOCK:]
        heard[: len(voice)] += voice
        for stream in live:
            if stream.direction == "input":
                stream.push(heard.astype(np.float32))

    async def run(self, seconds):
        for _ in range(round(seconds * 100)):
            self.step()
            await asyncio.sleep(0)


class _Stream:
    def __init__(self, room, direction, rate, block, device, channels, _type, _latency, callback):
        self.direction, self.name, self.dead = direction, room._seen[device or 0], False
        offer = room.plugged.get(self.name)
        if not offer:
            raise PortAudioError("Device unavailable")
        if rate not in offer["rates"] or channels not in offer["channels"]:
            raise PortAudioError("Invalid sample rate or number of channels")
        self._room, self._callback, self._shape = room, callback, (block, channels)
        rates = (RATE, rate) if direction == "input" else (rate, RATE)
        self._resample = soxr.ResampleStream(*rates, 1, quality="LQ").resample_chunk
        self._pending = np.zeros(block if direction == "input" else 3 * BLOCK, np.float32)

    def start(self):
        self._room.streams = [*self._room.streams, self]

    def close(self):
        self._room.streams = [stream for stream in self._room.streams if stream is not self]

    def pull(self):
        block = np.zeros(self._shape, np.float32)
        self._callback(block, len(block), None, None)
        joined = np.concatenate([self._pending, self._resample(block[:, -1].copy())])
        played, self._pending = np.split(joined, [BLOCK])
        return played

    def push(self, samples):
        self._pending = np.concatenate([self._pending, self._resample(samples)])
        count, channels = self._shape
        while len(self._pending) >= count:
            block, self._pending = np.split(self._pending, [count])
            self._callback(np.tile(block[:, None], channels), count, None, None)
