"""Says a text while it is being written, and knows how much of it has been heard."""

import asyncio
import re
from bisect import bisect_right
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from coterie.runtime.tracing.spans import UNTRACED, Span
from coterie.voice.audio.samples import PLAYING_RATE
from coterie.voice.audio.track import Track
from coterie.voice.speaking.script import Line, Script, with_breaks
from coterie.voice.speaking.sentence import Sentence
from coterie.voice.speaking.synthesiser import Synthesiser

_THREAD = ThreadPoolExecutor(1, "speech")
_POLL_S = 0.03
_LOW_S = 0.5  # With less sound than this in hand, part of a sentence is better than a gap.
_ENOUGH_S = 3.0  # More would take the cores from the model, for words that may never be heard.
_FIRST_CHARACTERS = 7  # A shorter start would be over before the next words are written.
# How much is done in one go, when the sound is running low and when it is not.
_FRAMES = (28, 120)
_CHARACTERS = (36, 250)


@dataclass(slots=True)
class _Voiced:
    line: Line
    start: int  # In the track.
    sentence: Sentence
    planned: int = 0  # Characters of the spoken line.


class Speech:
    def __init__(self, voice: Synthesiser, script: Script, span: Span = UNTRACED) -> None:
        self.track = Track()
        self.stopped = False
        self._voice, self._script = voice, script
        self._lines: deque[Line] = deque()  # Whole, and not yet wholly planned.
        self._voiced: list[_Voiced] = []
        self._written = asyncio.Event()
        self._working = False
        self._parent = span
        self._stage: Span | None = None  # Up to the first sound, and then up to the end.
        self._task = asyncio.create_task(self._keep_ahead())

    @property
    def drained(self) -> bool:
        """All whole lines have been played. Raises what kept them from being said."""
        if self._task.done() and not self.stopped:
            self._task.result()
        return self.stopped or not self.left_s

    @property
    def left_s(self) -> float:
        """Of the whole lines. Infinite while some of their sound is still to be made."""
        last = self._voiced[-1].sentence if self._voiced else None
        unmade = self._lines or self._working or (last and last.frames_ready)
        return float("inf") if unmade else self.track.ahead_s

    def write(self, fragment: str) -> None:
        self._add(self._script.feed(fragment))

    def flush(self) -> None:
        """The text has come to an end, at least for now."""
        self._add(self._script.finish())

    def interject(self, text: str) -> None:
        """Say something that is no part of the text, just as it is written."""
        self.flush()
        self._add([Line("", with_breaks(text))])

    def chime(self) -> None:
        """Two soft notes, which say that work is going on."""
        time = np.arange(PLAYING_RATE // 6, dtype=np.float32) / PLAYING_RATE
        for pitch in (523, 659):
            self.track.add(0.06 * np.sin(2 * np.pi * pitch * time) * np.sin(np.pi * 6 * time) ** 2)

    async def played(self) -> None:
        while not self.drained:  # noqa: ASYNC110  The speaker's thread sets no events.
            await asyncio.sleep(_POLL_S)

    def skip(self) -> None:
        """Drop the rest of an interjection."""
        self._task.cancel()
        self._lines = deque(line for line in self._lines if line.source)
        self._voiced = [each for each in self._voiced if each.line.source]
        self.track.skip()
        self._task = asyncio.create_task(self._keep_ahead())

    def stop(self) -> None:
        self.stopped = True
        if self._stage:
            self._stage.end()
        self.track.pause()
        self._task.cancel()

    def lately(self) -> list[str]:
        """The line being played and the one before it, as they are said."""
        return [each.line.spoken for each in self._begun() if each.line.spoken][-2:]

    def heard(self) -> str:
        """The start of the text, up to the last word that has been played."""
        if not (begun := self._begun()):
            return ""
        *earlier, last = begun
        source = last.line.source
        played = last.sentence.phonemes_within(self.track.position - last.start)
        # What is spoken differs from what is written, so the two are matched by their sounds.
        ends = [0, *(word.end() for word in re.finditer(r"\S+", source))]
        count = bisect_right(
            ends, played + 1, key=lambda n: len(self._voice.phonemes(self._script.say(source[:n])))
        )
        return "".join(each.line.source for each in earlier) + source[: ends[count - 1]]

    def _begun(self) -> list[_Voiced]:
        return [each for each in self._voiced if each.start < self.track.position]

    def _add(self, lines: list[Line]) -> None:
        self._lines += lines
        self._written.set()

    async def _keep_ahead(self) -> None:
        while True:
            self._written.clear()
            self._working = True
            while self.track.ahead_s < _ENOUGH_S and await self._advance():
                pass
            self._working = False
            with suppress(TimeoutError):
                await asyncio.wait_for(self._written.wait(), _POLL_S)

    async def _advance(self) -> bool:
        """Do the next piece of work, if there is one."""
        at_ease = self.track.ahead_s >= _LOW_S
        last = self._voiced[-1] if self._voiced else None
        run = partial(asyncio.get_running_loop().run_in_executor, _THREAD)
        if last and last.sentence.frames_ready:
            sound = await run(last.sentence.sound, _FRAMES[at_ease])
            if self._stage and self.track.length == self._voiced[0].start:
                self._stage.end()
                self._stage = self._parent.child("voice", "speak")
            self.track.add(sound)
            return True
        whole = bool(self._lines)
        line = self._lines[0] if whole else None if at_ease else self._script.opening()
        if line is None or (not whole and len(line.source.strip()) < _FIRST_CHARACTERS):
            return False
        self._stage = self._stage or self._parent.child("voice", "synthesise")
        if not last or last.sentence.whole:
            self._voiced.append(last := _Voiced(line, self.track.length, Sentence(self._voice)))
        cut = line.spoken.find(" ", last.planned + _CHARACTERS[at_ease])
        text, whole = (line.spoken, whole) if cut < 0 else (line.spoken[:cut], False)
        planned = text.rfind(" ") if cut < 0 else cut
        if not whole and planned <= last.planned:
            return False
        last.line, last.planned = line, planned
        await run(partial(last.sentence.extend, text, whole=whole))
        if whole:
            self._lines.popleft()
        return True
