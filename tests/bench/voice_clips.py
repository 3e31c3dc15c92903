"""Model-written questions for the voice benchmarks, and their sound in Piper's voices."""

import json
import random

import numpy as np
import soundfile
import soxr

from coterie.storage.onnx_sessions import onnxruntime
from tests.support import voices

QUESTIONS = """
Who invented the telephone?
What is the main ingredient in bread?
Which animal is the fastest on land?
Why do onions make people cry?
Where is the Great Barrier Reef?
Tell me a fun fact about horses.
What does a thermometer measure?
How do I boil an egg?
Which gas do plants take from the air?
Who wrote the book about Oliver Twist?
What is a good name for a black cat?
How can I sleep better at night?
What is the longest river in South America?
Why does metal feel colder than wood?
Suggest a quick lunch for a busy day.
What kind of food do pandas eat?
Which instrument has black and white keys?
Is the moon bigger than the Earth?
What causes thunder during a storm?
Explain what a password manager does.
""".strip().splitlines()
STOCK = {"apples": 41, "candles": 7, "pillows": 18, "hammers": 3, "blankets": 26}
STOCK_QUESTIONS = [
    form.format(product)
    for form in ("How many {} do we have in stock?", "Check the stock of {} for me.")
    for product in STOCK
]
SUMS = [
    "What is 37 times 12?",
    "Convert 8 miles to kilometers.",
    "What time is it in Tokyo?",
    "What is 15 percent of 240?",
    "How many grams are in 5 ounces?",
]
SPEAKERS = "en_us-john-medium", "en_us-kristin-medium", "en_us-bryce-medium"


class Clips:
    """Each method writes a set of clips and returns its manifest."""

    def __init__(self, library, folder):
        onnxruntime.set_seed(0)
        self._speakers = [voices.Speaker(library, name, steady=False) for name in SPEAKERS]
        self._folder = folder
        self._random = random.Random(0)

    def spoken(self, name, texts):
        return self.write(name, [speaker(0.2, text, 0.1) for speaker, text in self._cast(texts)])

    def with_pauses(self, texts):
        """A silence of 0.3 to 1 s is spliced in between two words."""
        sounds = []
        for speaker, text in self._cast(texts):
            voice = speaker.voice
            plan = voice.plan(phonemes := voice.phonemes(text))
            gaps = [end for end, each in zip(plan.ends, phonemes, strict=True) if each == " "]
            sound = soxr.resample(voice.sound(plan.frames), voice.rate, 16_000)
            at = self._random.choice(gaps[1:]) * voice.hop * 16_000 // voice.rate
            pause = np.zeros(round(self._random.uniform(0.3, 1) * 16_000), np.float32)
            sounds.append(np.concatenate([sound[:at], pause, sound[at:]]))
        return self.write("pauses", sounds)

    def write(self, name, sounds):
        for number, sound in enumerate(sounds):
            soundfile.write(self._folder / f"{name}-{number}.flac", sound, 16_000)
        lines = (json.dumps({"file": f"{name}-{n}.flac"}) + "\n" for n in range(len(sounds)))
        (manifest := self._folder / f"{name}.jsonl").write_text("".join(lines))
        return manifest

    def _cast(self, texts):
        return ((self._speakers[n % len(SPEAKERS)], text) for n, text in enumerate(texts))


def read(manifest):
    rows = map(json.loads, manifest.read_text().splitlines())
    return [
        (soundfile.read(manifest.parent / row["file"], dtype="float32")[0], row.get("text"))
        for row in rows
    ]
