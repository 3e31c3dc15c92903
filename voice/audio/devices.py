"""Finds PortAudio's devices and opens streams on them. Call these on `AUDIO_THREAD` alone."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from coterie.storage.errors import CoterieError
from coterie.voice.audio.samples import BLOCKS_PER_S

Direction = Literal["input", "output"]
NOUNS: dict[Direction, str] = {"input": "microphone", "output": "speaker"}

AUDIO_THREAD = ThreadPoolExecutor(1, "portaudio")  # PortAudio is not thread-safe.
_BUFFER_S = 0.04  # Shorter buffers run dry while the model has every core.


@dataclass(frozen=True, slots=True)
class Devices:
    microphones: tuple[str, ...]
    speakers: tuple[str, ...]


def portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise CoterieError(
            "Voice needs the PortAudio library, which is missing. `./run setup` installs it."
        ) from error
    return sounddevice


def rescan() -> Devices:
    """PortAudio sees devices come and go only when it starts, which ends any open stream."""
    backend = portaudio()
    backend._terminate()
    backend._initialize()
    return Devices(tuple(_indexes("input")), tuple(_indexes("output")))


def find(direction: Direction, name: str) -> int | None:
    """The device with this name, or else the first whose name contains it."""
    known = _indexes(direction)
    close = (index for each, index in known.items() if name.strip().casefold() in each.casefold())
    return known.get(name, next(close, None))


def open_stream(
    direction: Direction, device: int | None, rate: int, callback_for: Callable[[int], object]
) -> Any:
    """A running stream: mono at `rate` if the device allows, else in a format that it offers."""
    backend, noun = portaudio(), NOUNS[direction]
    try:
        facts = backend.query_devices(device, direction)
    except (backend.PortAudioError, ValueError) as error:
        raise CoterieError(f"There is no {noun}. Plug one in, or turn it on.") from error
    kind = backend.InputStream if direction == "input" else backend.OutputStream
    rates = dict.fromkeys([rate, round(facts["default_samplerate"]), 48_000, 44_100])
    counts = dict.fromkeys([1, 2, facts[f"max_{direction}_channels"]])
    refusal = None
    for offered, channels in ((r, count) for r in rates for count in counts):
        stream = None
        try:
            stream = kind(
                offered,
                offered // BLOCKS_PER_S,
                device,
                channels,
                "float32",
                _BUFFER_S,
                callback=callback_for(offered),
            )
            stream.start()
        except backend.PortAudioError as error:
            refusal = refusal or error.args[0]
            if stream is not None:
                stream.close()
        else:
            return stream
    raise CoterieError(
        f"The {noun} {facts['name']!r} cannot be opened ({refusal}). "
        "Close what else is using it, or choose another."
    )


def _indexes(direction: Direction) -> dict[str, int]:
    """By name. Windows lists a device once for each of its audio systems; the first is taken."""
    indexes: dict[str, int] = {}
    for facts in portaudio().query_devices():
        if facts[f"max_{direction}_channels"]:
            indexes.setdefault(facts["name"], facts["index"])
    return indexes
