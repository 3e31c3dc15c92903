"""Keeps the microphone and the speaker open, through unplugging and streams that die."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from coterie.storage.errors import CoterieError
from coterie.voice.audio import devices
from coterie.voice.audio.blocks import Blocks, Listener
from coterie.voice.audio.devices import NOUNS, Devices, Direction
from coterie.voice.audio.samples import HEARING_RATE, PLAYING_RATE, Samples
from coterie.voice.audio.track import Track

CHECK_S = 0.5
_STALLED_CHECKS = 3  # A Bluetooth headset takes a second to start.
_RETRY_CHECKS = 4
_RETURN_CHECKS = 20  # How often to look for the chosen device while another stands in.


class Line:
    """It belongs to the event loop, where `listener` and `changed` are called."""

    def __init__(self, listener: Listener, changed: Callable[[], object]) -> None:
        self.problem = ""
        self.busy = False  # Someone is speaking, so now is no time to look for a better device.
        self._loop = asyncio.get_running_loop()
        self._listener, self._changed = listener, changed
        self._blocks = Blocks(self._hand_over)
        self._wanted: dict[Direction, str] = {}
        self._streams: dict[Direction, tuple[str, Any]] = {}  # Only the audio thread changes it.

    @property
    def microphone_open(self) -> bool:
        return "input" in self._streams

    @property
    def working(self) -> bool:
        return self._streams.keys() == self._wanted.keys()

    def play(self, track: Track | None) -> None:
        self._blocks.track = track

    async def use(self, microphone: str | None, speaker: str | None) -> None:
        """Devices by name: "" is the system's choice, and None closes the stream."""
        named: dict[Direction, str | None] = {"output": speaker, "input": microphone}
        self._wanted = {direction: name for direction, name in named.items() if name is not None}
        await self._on_audio_thread(self._settle)

    async def rescan(self) -> Devices:
        def reopen() -> Devices:
            self._close(*self._streams)
            found = devices.rescan()
            self._settle()
            return found

        return await self._on_audio_thread(reopen)

    async def watch(self) -> None:
        """Runs until cancelled."""
        moved, stalled, troubled = {**self._blocks.moved}, 0, 0
        while True:
            await asyncio.sleep(CHECK_S)
            before, moved = moved, {**self._blocks.moved}
            stalled = (stalled + 1) * any(moved[way] == before[way] for way in [*self._streams])
            troubled = (troubled + 1) * bool(self.problem)
            patience = _RETURN_CHECKS if self.working else _RETRY_CHECKS
            if stalled >= _STALLED_CHECKS or (
                troubled >= patience and not (self.working and self.busy)
            ):
                stalled = troubled = 0
                await self.rescan()

    def _hand_over(self, heard: Samples, played: Samples) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._listener, heard, played)

    async def _on_audio_thread[T](self, work: Callable[[], T]) -> T:
        try:
            return await self._loop.run_in_executor(devices.AUDIO_THREAD, work)
        finally:
            self._changed()

    def _settle(self) -> None:
        wanted, problems = self._wanted, []
        self._close(*(way for way, (name, _) in self._streams.items() if wanted.get(way) != name))
        for direction, name in wanted.items():
            try:
                device = devices.find(direction, name) if name else None
                if direction not in self._streams:
                    self._streams[direction] = name, self._open(direction, device)
                if name and device is None:
                    noun = NOUNS[direction]
                    problems.append(f"The {noun} {name!r} is not here, so the system's is in use.")
            except CoterieError as error:
                problems.append(str(error))
        self.problem = " ".join(dict.fromkeys(reversed(problems)))

    def _open(self, direction: Direction, device: int | None) -> Any:
        if direction == "input":
            return devices.open_stream(direction, device, HEARING_RATE, self._blocks.input_callback)
        return devices.open_stream(direction, device, PLAYING_RATE, self._blocks.output_callback)

    def _close(self, *directions: Direction) -> None:
        for direction in directions:
            self._streams[direction][1].close()
            del self._streams[direction]
