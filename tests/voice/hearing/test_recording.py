import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from coterie.voice.hearing.ears import Heard
from coterie.voice.hearing.recording import Recording
from coterie.voice.hearing.vad import FRAME_S
from coterie.voice.hearing.whisper import Transcript


def numbers_in(samples, _careful):
    """Each frame here is one sample, which holds its number if it is speech."""
    assert len(samples) * FRAME_S <= 30
    return Transcript(" ".join(str(int(sample)) for sample in samples if sample))


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 900), st.booleans(), st.booleans()), max_size=6))
def test_speech_is_read_once_and_in_order_however_it_is_cut(runs):
    recording, spoken = Recording(), []
    recording.begin()
    for count, speech, read in runs:
        for _ in range(count + 6):
            spoken += [len(spoken) + 1] * speech
            sample = np.array([len(spoken) * speech], np.float32)
            recording.add(Heard(sample, speech, -20 if speech else -70))
        if read:
            recording.reader(numbers_in, careful=False)()
    heard = [*map(int, recording.reader(numbers_in, careful=True)().text.split())]
    assert heard == sorted({*heard})
    # A cut may leave two frames alone, which are too few to hold a word.
    assert len(spoken) - len(heard) <= 2 * len(runs)


def test_a_turn_that_was_dropped_before_its_reading_began_has_no_words():
    recording = Recording()
    recording.begin()
    recording.clear()
    assert recording.reader(numbers_in, careful=True)() == Transcript()
