"""Whisper, made to encode only the sound that there is.

Its decoder was trained on 30 s windows, and loops when given a shorter one. So the states of the
missing part are taken from a window that was encoded once, in which that part is padding.
That window must start with speech: after noise, the padding doubles the errors.
"""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import StorageView
from ctranslate2.models import Whisper as NativeWhisper
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens
from tokenizers import Tokenizer as Vocabulary

from coterie.storage.errors import CoterieError
from coterie.voice.audio.samples import HEARING_RATE, Samples

_WINDOW_FRAMES = 3000  # Of 10 ms; the encoder makes one state of every two.
_PADDING_FRAMES = 200
_TOKENS_PER_S, _SPARE_TOKENS = 12, 16  # More than anyone says, in any script.
_MAX_LENGTH = 448
_BEAMS = 5
_STOPS = (".", "?", "!")
# Mean log-probabilities of a token.
_CLEAR, _UNLIKELY, _GIBBERISH = -0.35, -1.0, -1.5
_SAID_TWICE = re.compile(r"(?i)^(\w.{6,}?)\W+\1\W*$")  # Perhaps only the short window's doing.
_NO_SPEECH = 0.6
_REPETITIVE = 2.4  # A compression ratio. This, -1.0 and 0.6 are Whisper's own thresholds.


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str = ""
    finality: float = 0  # How sure Whisper is, by words and tone, that a sentence ended here.


class Whisper:
    """Its methods block. `sample` is a second or two of any speech."""

    def __init__(self, folder: Path, language: str, threads: int, sample: Samples) -> None:
        try:
            self._model = NativeWhisper(str(folder), compute_type="int8", intra_threads=threads)
            vocabulary = Vocabulary.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # Neither library has a base class for its errors.
            raise CoterieError(
                f"The speech model in {folder} cannot be used ({error}). "
                "Pull it again, or choose another."
            ) from error
        self._tokenizer = Tokenizer(vocabulary, self._model.is_multilingual, "transcribe", language)
        self._prompt = [*self._tokenizer.sot_sequence, self._tokenizer.no_timestamps]
        self._suppressed = get_suppressed_tokens(self._tokenizer, [-1])
        self._stops = [self._tokenizer.encode(stop)[0] for stop in _STOPS]
        self._features = FeatureExtractor(self._model.n_mels)
        self._padding = self._encode(
            sample[: _PADDING_FRAMES * HEARING_RATE // 100], _WINDOW_FRAMES
        )

    def transcribe(self, audio: Samples, careful: bool) -> Transcript:
        """Up to 30 s. With `careful`, what is unclear is worked over again."""
        frames = (len(audio) * 100 // HEARING_RATE + _PADDING_FRAMES) // 2 * 2
        states = self._encode(audio, min(frames, _WINDOW_FRAMES))
        states = np.concatenate([states, self._padding[:, states.shape[1] :]], axis=1)
        most = _SPARE_TOKENS + len(audio) * _TOKENS_PER_S // HEARING_RATE
        result = self._decode(states, most, beams=1)
        finality = self._finality(result)
        if careful and _likelihood(result) < _CLEAR and not _is_silence(result):
            result = self._decode(states, most, _BEAMS)
        if careful and (self._loops(result, most) or _SAID_TWICE.search(self._text(result))):
            result = self._decode(self._encode(audio, _WINDOW_FRAMES), most, _BEAMS)
        if _is_silence(result) or self._loops(result, most):
            return Transcript()
        return Transcript(self._text(result), finality)

    def _encode(self, audio: Samples, frames: int) -> Samples:
        features = self._features(audio)[:, :frames]
        padded = np.pad(features, ((0, 0), (0, frames - features.shape[1])))
        return np.array(self._model.encode(StorageView.from_array(padded[None].copy())))

    def _decode(self, states: Samples, most_tokens: int, beams: int) -> Any:
        [result] = self._model.generate(
            StorageView.from_array(states),
            [self._prompt],
            beam_size=beams,
            max_length=min(2 * most_tokens, _MAX_LENGTH),  # It writes up to half of this.
            suppress_tokens=self._suppressed,
            return_scores=True,
            return_no_speech_prob=True,
            return_logits_vocab=beams == 1,
        )
        return result

    def _finality(self, result: Any) -> float:
        tokens = result.sequences_ids[0]
        if not tokens or tokens[-1] not in self._stops:
            return 0
        logits = np.array(result.logits[0][len(tokens) - 1]).ravel()
        shares = np.exp(logits - logits.max())
        return float(shares[self._stops].sum() / shares.sum())

    def _text(self, result: Any) -> str:
        return str(self._tokenizer.decode(result.sequences_ids[0]).strip())

    def _loops(self, result: Any, most_tokens: int) -> bool:
        text, tokens = self._text(result).encode(), result.sequences_ids[0]
        return len(tokens) >= most_tokens or len(text) > _REPETITIVE * len(zlib.compress(text))


def _likelihood(result: Any) -> float:
    count = len(result.sequences_ids[0])
    return float(result.scores[0] * count / (count + 1))


def _is_silence(result: Any) -> bool:
    return _likelihood(result) < (_UNLIKELY if result.no_speech_prob > _NO_SPEECH else _GIBBERISH)
