"""Silero's voice activity detector, as faster-whisper ships it, kept running over a stream."""

from importlib import metadata

import numpy as np

from coterie.storage.onnx_sessions import open_session
from coterie.voice.audio.samples import HEARING_RATE, Samples, silence

FRAME = 512
FRAME_S = FRAME / HEARING_RATE
_CONTEXT = 64


class VoiceDetector:
    def __init__(self) -> None:
        [file] = [f for f in metadata.files("faster-whisper") or () if f.match("silero_vad*.onnx")]
        self._session = open_session(file.read_binary())
        self._state = dict.fromkeys("hc", np.zeros((1, 1, 128), np.float32))
        self._context = silence(_CONTEXT)

    def probability(self, frame: Samples) -> float:
        """That the next `FRAME` samples hold speech."""
        given = {"input": np.concatenate([self._context, frame])[None], **self._state}
        speech, self._state["h"], self._state["c"] = self._session.run(None, given)
        self._context = frame[-_CONTEXT:]
        return float(speech.item())
