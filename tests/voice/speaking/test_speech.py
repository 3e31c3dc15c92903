import asyncio

import numpy as np
import pytest
import soxr

from coterie.storage.errors import CoterieError
from coterie.voice.audio.samples import HEARING_RATE, PLAYING_RATE
from coterie.voice.phrases import words_of
from coterie.voice.speaking.sentence import Sentence
from coterie.voice.speaking.synthesiser import Synthesiser


def test_a_sentence_voiced_word_by_word_is_understood(speech_models):
    text = "Most of the people in the village live near the river."
    sentence, sounds, words = Sentence(speech_models.voice), [], text.split()
    for count in range(2, len(words) + 1):
        sentence.extend(" ".join(words[:count]), whole=count == len(words))
        if sentence.frames_ready:
            sounds.append(sentence.sound(1000))
    assert len(sounds) > 5
    audio = soxr.resample(np.concatenate(sounds), PLAYING_RATE, HEARING_RATE)
    assert words_of(speech_models.whisper.transcribe(audio, careful=True).text) == words_of(text)


async def play(speech, seconds=None):
    sound = []
    while not speech.drained and (seconds is None or len(sound) < seconds * 100):
        await asyncio.sleep(0 if speech.track.ahead_s > 0.01 else 0.01)
        if speech.track.ahead_s > 0.01 or speech.left_s < 1:
            sound.append(speech.track.take(PLAYING_RATE // 100))
    return np.concatenate(sound)


async def test_what_was_heard_is_counted_by_sounds_and_not_by_letters(speech_models):
    speech = speech_models.speech()
    speech.write("Yes. It is $1,777,777 in all, and no less than that.")
    speech.flush()
    assert speech.heard() == ""
    await play(speech, 2.5)
    assert speech.heard() == "Yes. It is"
    await play(speech)
    assert speech.heard() == "Yes. It is $1,777,777 in all, and no less than that."
    speech.stop()


async def test_no_silence_within_a_reply_reaches_half_a_second(speech_models):
    speech = speech_models.speech()
    speech.write("Well... first; second: third!\n\n- One.\n- Two?\n\nThe end.")
    speech.flush()
    loud = np.flatnonzero(np.abs(await play(speech)) > 10 ** (-45 / 20))
    speech.stop()
    assert np.diff(loud).max() < 0.5 * PLAYING_RATE


def test_speed_shortens_the_sound(user):
    usual = len(user("This is how fast it is."))
    user.voice.speed *= 2
    try:
        assert len(user("This is how fast it is.")) < 0.85 * usual
    finally:
        user.voice.speed /= 2


def test_a_damaged_voice_is_named(tmp_path):
    (tmp_path / "bad.onnx").write_bytes(b"no model")
    with pytest.raises(CoterieError, match=r"bad\.onnx cannot be used"):
        Synthesiser(tmp_path / "bad.onnx", 1)


@pytest.mark.parametrize("way", ["write", "interject"])
async def test_an_endless_word_is_voiced_in_pieces(speech_models, monkeypatch, way):
    voice, sizes = speech_models.voice, []

    def plan(phonemes, plan=voice.plan):
        sizes.append(len(phonemes))
        return plan(phonemes[:1000])

    monkeypatch.setattr(voice, "plan", plan)
    speech = speech_models.speech()
    getattr(speech, way)("9f3c" * 250)
    speech.flush()
    await play(speech, 0.1)
    speech.stop()
    assert sizes[0] < 1000
