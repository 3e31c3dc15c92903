"""The peer for a spoken question that needs a tool: each stock stage waits for the one before.

Pipecat cannot be it, since llama-server drops this model's tools. The calls are made as the
model's card prescribes. Usage: WHISPER_FOLDER PIPER_VOICE.onnx LLAMA_SERVER_PORT
"""

import json
import re
import sys

import httpx2
import numpy as np
import sounddevice
from faster_whisper import WhisperModel

from coterie.voice.hearing.vad import FRAME, VoiceDetector
from tests.bench import model_card
from tests.bench.llama_server import stream_chat
from tests.bench.voice_clips import STOCK

TOOL = {
    "name": "stock_level",
    "description": "Get the number of a product in stock.",
    "parameters": {
        "type": "object",
        "properties": {"product": {"type": "string"}},
        "required": ["product"],
    },
}
_SILENT_FRAMES = 6  # 200 ms, as in Pipecat.


def utterance(detector):
    frames, quiet, began = [], 0, False
    with sounddevice.InputStream(16_000, FRAME, channels=1, latency="low") as microphone:
        while not began or quiet < _SILENT_FRAMES:
            frames.append(microphone.read(FRAME)[0][:, 0])
            speech = detector.probability(frames[-1]) > 0.5
            began, quiet = began or speech, 0 if speech else quiet + 1
            frames = frames if began else frames[-16:]
    return np.concatenate(frames)


def first_sentence(http, question, calls_so_far, talk_so_far):
    asked = {"role": "user", "content": question}
    messages = [model_card.system_message([TOOL]), *calls_so_far, asked]
    calling = "".join(stream_chat(http, messages, temperature=0))
    calls_so_far += [asked, {"role": "assistant", "content": calling}]
    calls = model_card.read_calls(calling) or []
    results = [{**given, "in_stock": STOCK.get(str(given.get("product")))} for _, given in calls]
    print(question, results, flush=True)
    messages = [
        {"role": "system", "content": "Answer briefly from the tool's result."},
        *talk_so_far,
        {"role": "user", "content": f"{question}\nResult: {json.dumps(results)}"},
    ]
    text = ""
    for piece in stream_chat(http, messages, max_tokens=60):
        if re.search(r"[.!?]\s", text := text + piece):
            break
    talk_so_far += [messages[-1], {"role": "assistant", "content": text}]
    return text


def main(whisper_folder, voice_file, port):
    from piper_tts import PiperVoice

    whisper = WhisperModel(whisper_folder, "cpu", compute_type="int8")
    voice, detector = PiperVoice.load(voice_file), VoiceDetector()
    http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)
    first_sentence(http, "How many lamps are in stock?", [], [])  # So that both prompts are cached.
    print("READY", flush=True)
    history = [], []
    while True:
        segments, _ = whisper.transcribe(utterance(detector), language="en")
        question = " ".join(segment.text for segment in segments)
        for chunk in voice.synthesize(first_sentence(http, question, *history)):
            sounddevice.play(chunk.audio_float_array, chunk.sample_rate, latency="low")
            sounddevice.wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
