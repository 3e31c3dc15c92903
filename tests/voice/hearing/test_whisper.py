import json

import numpy as np
import pytest
from faster_whisper import WhisperModel
from safetensors.numpy import save_file

from coterie.storage.errors import CoterieError
from coterie.storage.models.progress import Job
from coterie.voice.hearing.whisper import Whisper
from coterie.voice.hearing.whisper_import import convert
from coterie.voice.phrases import words_of
from tests.support import voices

TEXT = "Remind me to water the flowers on Sunday morning."


def test_stock_faster_whisper_reads_the_model_and_hears_what_the_short_window_does(
    library, speech_models, user
):
    stock = WhisperModel(str(library.file_of("whisper-base").parent), "cpu", compute_type="int8")
    audio = user(0.3, TEXT, 0.1)
    heard = " ".join(segment.text for segment in stock.transcribe(audio, language="en")[0])
    ours = speech_models.whisper.transcribe(audio, careful=True)
    assert words_of(heard) == words_of(ours.text) == words_of(TEXT)


def test_half_a_question_sounds_less_final_than_the_whole(speech_models, user):
    whole = user(0.3, "How far away is the nearest train station?", 0.1)
    cut = whole[: len(whole) * 4 // 10]
    sure, unsure = (speech_models.whisper.transcribe(a, True).finality for a in (whole, cut))
    assert sure > 0.8 > unsure


def test_a_fan_holds_no_words(speech_models):
    text = speech_models.whisper.transcribe(voices.fan(2), careful=True).text
    assert speech_models.phrases.means(text, "noise")


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(CoterieError, match="cannot be used"):
        Whisper(tmp_path, "en", 1, np.zeros(160, np.float32))


def test_another_kind_of_checkpoint_is_refused(tmp_path):
    sizes = "encoder_layers", "encoder_attention_heads", "decoder_layers", "decoder_attention_heads"
    (tmp_path / "config.json").write_text(json.dumps(dict.fromkeys(sizes, 1)))
    (tmp_path / "generation_config.json").write_text("{}")
    save_file({"other": np.zeros(1, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(CoterieError, match="not a Whisper checkpoint"):
        convert(tmp_path, tmp_path, Job(lambda progress: None))
