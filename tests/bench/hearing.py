"""Word error rate beside stock faster-whisper, and what listening costs in memory and CPU."""

import os
import time
from pathlib import Path

import numpy as np
import psutil
from faster_whisper import WhisperModel

from coterie.app.wiring import Coterie
from coterie.voice.hearing.ears import Ears
from coterie.voice.hearing.recording import Recording
from coterie.voice.phrases import words_of
from tests.bench import setup, voice_clips
from tests.support import voices
from tests.support.engine import engines
from tests.support.pulse import sound_server
from tests.support.window import spin, wait_until

_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]


def normalised(text):
    return [_NUMBERS[int(w)] if w.isdigit() and int(w) <= 10 else w for w in words_of(text)]


def errors(said, heard):
    """The edit distance in words."""
    row = range(len(heard) + 1)
    for number, word in enumerate(said, 1):
        above, row = row, [number]
        for at, other in enumerate(heard):
            row.append(min(above[at] + (word != other), above[at + 1] + 1, row[-1] + 1))
    return row[-1]


def as_in_conversation(models, sound):
    """Through the echo filter and the detector, up to the first hint of the last pause."""
    sound = np.pad(sound, (8000, 16_000 - len(sound) % 160))
    frames = [*Ears().feed(sound, np.zeros_like(sound))]
    if not (spoken := [n for n, frame in enumerate(frames) if frame.speech]):
        return ""
    recording = Recording()
    for number, frame in enumerate(frames[: spoken[-1] + 4]):
        recording.add(frame)
        if number == spoken[0]:
            recording.begin()
    return recording.reader(models.whisper.transcribe, careful=True)().text


def word_error_rates(library, clips):
    models = voices.load_speech_models(library)
    stock = WhisperModel(str(library.file_of("whisper-base").parent), "cpu", compute_type="int8")
    for name, hear in {
        "Coterie": lambda sound: as_in_conversation(models, sound),
        "stock": lambda sound: " ".join(s.text for s in stock.transcribe(sound, language="en")[0]),
    }.items():
        wrong = total = 0
        began = time.perf_counter()
        for sound, text in clips:
            wrong += errors(said := normalised(text), normalised(hear(sound)))
            total += len(said)
        each_ms = 1000 * (time.perf_counter() - began) / len(clips)
        print(f"{name:8} {wrong / total:.1%} ({wrong} of {total} words), {each_ms:.0f} ms a clip")


def cost_of_listening(paths, question):
    with sound_server() as server:
        os.environ.update(server.variables)
        with setup.launched(paths) as driver:
            driver.click("Talk")
            wait_until(lambda: driver.window.voice.microphone_open, timeout_s=300)
            server.say(question)
            wait_until(lambda: len(driver.transcript.branch) == 2)
            driver.wait_until_idle()
            setup.wait_for_idle_engine(paths)
            both = [psutil.Process(), *engines(paths.home)]
            for process in both:
                process.cpu_percent()
            spin(30)
            print(f"listening: {sum(p.cpu_percent() for p in both):.1f}% of a core")
            print(f"memory: {sum(p.memory_info().rss for p in both) / 1e9:.2f} GB")


def main():
    parser = setup.parser(__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds speech/ and questions/")
    args = parser.parse_args()
    with setup.fresh_home(args.model) as paths:
        # First, while this process holds only the window's own models.
        cost_of_listening(
            paths, voice_clips.read(args.data / "questions/short/manifest.jsonl")[1][0]
        )
        word_error_rates(
            Coterie(paths).library, voice_clips.read(args.data / "speech/manifest.jsonl")
        )


if __name__ == "__main__":
    main()
