"""Real speech models, and a Piper voice that plays the user."""

from contextlib import nullcontext

import numpy as np

from coterie.storage.onnx_sessions import onnxruntime
from coterie.voice.audio.samples import HEARING_RATE
from coterie.voice.models import SpeechModels
from coterie.voice.settings import VoiceSettings
from coterie.voice.speaking.synthesiser import Synthesiser


def load_speech_models(library):
    names = VoiceSettings().downloads
    library.prepare(names, lambda progress: None)
    whisper, voice = map(library.file_of, names)
    onnxruntime.set_seed(1)  # Piper varies its speech at random.
    return SpeechModels(whisper.parent, voice, "en", nullcontext)


class Speaker:
    """With `steady`, the same text always gives the same sound."""

    def __init__(self, library, name, steady=True):
        library.prepare([name], lambda progress: None)
        self.voice = Synthesiser(library.file_of(name), threads=2)
        if steady:
            self.voice._piper.config.noise_scale = self.voice._piper.config.noise_w_scale = 0
            self.voice.speed = 0.85

    def __call__(self, *pieces):
        """Texts, and numbers for seconds of silence."""
        return np.concatenate(
            [
                trimmed(self.voice.say(piece, HEARING_RATE))
                if isinstance(piece, str)
                else np.zeros(round(piece * HEARING_RATE), np.float32)
                for piece in pieces
            ]
        )


def trimmed(samples):
    first, last = np.flatnonzero(np.abs(samples) > np.abs(samples).max() / 100)[[0, -1]]
    return samples[first : last + 1]


def fan(seconds, seed=0):
    hiss = np.random.default_rng(seed).normal(0, 0.1, round(seconds * HEARING_RATE))
    hum = 0.03 * np.sin(2 * np.pi * 120 * np.arange(len(hiss)) / HEARING_RATE)
    return (np.convolve(hiss, np.ones(12) / 12, "same") + hum).astype(np.float32)


def clatter(seconds, seed=0):
    """Ringing knocks, as of dishes."""
    random = np.random.default_rng(seed)
    sound, time = np.zeros(round(seconds * HEARING_RATE)), np.arange(4000) / HEARING_RATE
    for start in random.integers(0, len(sound) - len(time), round(seconds * 4)):
        ring = np.sin(2 * np.pi * random.uniform(600, 5000) * time) + random.normal(0, 0.4, 4000)
        sound[start : start + len(time)] += 0.3 * ring * np.exp(-time * random.uniform(20, 90))
    return sound.clip(-1, 1).astype(np.float32)


def echo_path(gain, reverberant):
    """An impulse response that starts 140 ms late."""
    tail = np.random.default_rng(0).normal(0, 0.04, 3200) * np.exp(-np.arange(3200) / 700)
    return gain * np.concatenate([np.zeros(2240), [1], tail * reverberant])
