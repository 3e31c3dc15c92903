"""A Piper voice, run as its two halves so that a sentence can be heard before it is finished.

The first half plans the frames of speech for some phonemes. The second turns frames into sound,
and smooths over a place where two plans were joined.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from coterie.storage.errors import CoterieError
from coterie.storage.onnx_sessions import open_session
from coterie.voice.audio.samples import Samples

_LONGEST_PAUSE_FRAMES = 7  # For a space or a stop, and again for the padding after it.
_PEAK = 0.7
_PAUSES = frozenset(" ,;:.!?")


@dataclass(frozen=True, slots=True)
class Plan:
    frames: Samples  # A column for each frame.
    ends: Sequence[int]  # The frame at which each phoneme is over.


class Synthesiser:
    """Its methods block."""

    def __init__(self, model: Path, threads: int) -> None:
        # Imported after onnx_sessions, which turns the runtime's telemetry off.
        import onnx
        from piper_tts import PhonemeType, PiperConfig, PiperVoice
        from piper_tts.patch_voice_with_alignment import add_alignment_output
        from piper_tts.split_voice_for_streaming import split_model

        self.speed = 1.0
        self._gain = 1.0
        try:
            config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
            if config.phoneme_type == PhonemeType.PINYIN:
                raise ValueError("its phonemiser would download a model of its own")
            graph = onnx.load(model)
            add_alignment_output(graph)
            halves = [
                open_session(half.SerializeToString(), threads) for half in split_model(graph)
            ]
            self._planner, self._sounder = halves
            self._piper = PiperVoice(self._planner, config)
            self.rate, self.hop = config.sample_rate, config.hop_length
            self.language = config.espeak_voice
            # Piper scales each whole sentence, which a stream cannot wait for.
            trial = self.say("1, 2, 3, 4.", self.rate)
            self._gain = _PEAK / max(float(np.abs(trial).max()), 0.05)
        except Exception as error:  # These libraries have no base class for their errors.
            raise CoterieError(
                f"The voice {model} cannot be used ({error}). Pull it again, or choose another."
            ) from error

    def say(self, text: str, rate: int) -> Samples:
        samples = self.sound(self.plan(self.phonemes(text)).frames)
        resampled: Samples = soxr.resample(samples, self.rate, rate)
        return resampled

    def phonemes(self, text: str) -> list[str]:
        # Piper reads what is in double brackets as phonemes.
        sentences = self._piper.phonemize(text.replace("[", " "))
        known = self._piper.config.phoneme_id_map
        joined = [phoneme for sentence in sentences for phoneme in (*sentence, " ")]
        while joined and joined[-1] == " ":
            joined.pop()
        return [phoneme for phoneme in joined if phoneme in known]

    def plan(self, phonemes: list[str]) -> Plan:
        config = self._piper.config
        ids = np.array([self._piper.phonemes_to_ids(phonemes)])
        scales = [config.noise_scale, config.length_scale / self.speed, config.noise_w_scale]
        given = {"input": ids, "input_lengths": np.array([ids.size])} | self._speaker()
        frames, lengths = self._planner.run(None, given | {"scales": np.array(scales, np.float32)})
        lengths = lengths.ravel().astype(int)
        # The ids are a start mark, each phoneme, and an end mark, with padding after each but it.
        sizes = [2, *(len(config.phoneme_id_map[phoneme]) + 1 for phoneme in phonemes), 1]
        is_pause = np.repeat([True, *(phoneme in _PAUSES for phoneme in phonemes), True], sizes)
        kept = np.where(is_pause, lengths.clip(max=_LONGEST_PAUSE_FRAMES), lengths)
        columns = np.concatenate(
            [
                np.arange(n) + start
                for n, start in zip(kept, lengths.cumsum() - lengths, strict=True)
            ]
        )
        return Plan(frames[0][:, columns], kept.cumsum()[np.cumsum(sizes)[1:-1] - 1].tolist())

    def sound(self, frames: Samples) -> Samples:
        given = {"z": np.ascontiguousarray(frames[None])} | self._speaker()
        samples: Samples = self._sounder.run(None, given)[0].ravel()
        return (samples * self._gain).clip(-1, 1)

    def _speaker(self) -> dict[str, object]:
        config = self._piper.config
        return {"sid": np.array([config.default_speaker_id])} if config.num_speakers > 1 else {}
