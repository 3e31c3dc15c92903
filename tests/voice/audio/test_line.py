import asyncio
import builtins

import numpy as np
import pytest

from coterie.storage.errors import CoterieError
from coterie.voice.audio import devices
from coterie.voice.audio import line as line_module
from coterie.voice.audio.line import Line
from coterie.voice.audio.track import Track

HEADSET = {"rates": (48_000,), "channels": (1, 2)}


def tone(pitch, rate):
    return (0.3 * np.sin(2 * np.pi * pitch * np.arange(rate) / rate)).astype(np.float32)


def pitch_of(blocks):
    samples = np.concatenate(blocks)
    return np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples)


@pytest.fixture
async def line(room, monkeypatch):
    monkeypatch.setattr(line_module, "CHECK_S", 0.01)
    line = Line(lambda *pair: line.pairs.append(pair), lambda: None)
    line.pairs = []
    yield line
    await line.use(None, None)


async def watched_until(line, room, condition):
    watching = asyncio.create_task(line.watch())
    async with asyncio.timeout(30):
        while not condition():
            await room.run(0.01)
            await asyncio.sleep(0.001)
    watching.cancel()


@pytest.mark.parametrize("rate", [44_100, 48_000])
async def test_a_device_with_one_stereo_format_is_adapted_to(room, line, rate):
    room.plugged["Built-in"] = {"rates": (rate,), "channels": (2,)}
    await line.use("", "")
    line.play(track := Track())
    track.add(tone(440, 48_000))
    room.say(tone(1000, 16_000))
    await room.run(0.8)
    heard, played = zip(*line.pairs, strict=True)
    assert {len(block) for block in (*heard, *played)} == {160}
    assert (pitch_of(heard), pitch_of(played)) == pytest.approx((1000, 440), abs=3)
    assert room.sounds() and track.position == pytest.approx(0.8 * 48_000, rel=0.1)


async def test_a_headset_is_replaced_when_unplugged_and_found_when_it_returns(room, line):
    room.plugged["USB Headset"] = HEADSET
    assert "USB Headset" in (await line.rescan()).microphones
    await line.use("headset", "headset")
    assert (room.device("input"), line.problem) == ("USB Headset", "")

    del room.plugged["USB Headset"]
    await watched_until(line, room, lambda: line.problem)
    assert room.device("input") == "Built-in" and "'headset' is not here" in line.problem

    room.plugged["USB Headset"] = HEADSET
    await watched_until(line, room, lambda: not line.problem)
    assert room.device("input") == room.device("output") == "USB Headset"


async def test_with_no_microphone_it_says_so_and_waits_for_one(room, line):
    room.plugged.clear()
    await line.use("", "")
    await watched_until(line, room, lambda: "There is no microphone" in line.problem)
    assert not line.microphone_open
    room.plugged["USB Headset"] = HEADSET
    await watched_until(line, room, lambda: line.pairs and not line.problem)


async def test_a_stream_that_dies_of_an_underrun_is_reopened_and_the_reply_goes_on(room, line):
    await line.use("", "")
    line.play(track := Track())
    track.add(tone(440, 48_000))
    await room.run(0.3)
    room.streams[0].dead = True
    await watched_until(line, room, lambda: not track.ahead_s)
    assert sum(peak > 0.1 for peak in room.played) > 90


def test_a_missing_portaudio_is_explained(monkeypatch):
    def refuse(name, *rest, real=builtins.__import__):
        if name == "sounddevice":
            raise OSError("PortAudio library not found")
        return real(name, *rest)

    monkeypatch.setattr(builtins, "__import__", refuse)
    with pytest.raises(CoterieError, match="needs the PortAudio library"):
        devices.rescan()


def test_a_pause_fades_out_and_the_cut_word_is_said_again():
    track = Track()
    track.add(np.ones(48_000, np.float32))
    track.take(30_000)
    track.pause()
    fading = track.take(480)
    assert (fading[0], fading[-1]) == (1, 0) and not track.take(480).any()
    assert track.position == 30_480
    track.resume()
    assert track.position == 30_480 - 19_200
