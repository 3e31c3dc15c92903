import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.voice.hearing.whisper import Transcript
from coterie.voice.onset import Onset
from coterie.voice.phrases import Phrases, after_wake_phrase
from coterie.voice.turns import BROKEN_OFF_S, FINISHED_S, UNSURE_S

ENGLISH = Phrases("en")


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Stop listening.", "stop_listening"),
        ("Okay, please stop listening now!", "stop_listening"),
        ("Sorry, could you repeat that?", "repeat"),
        ("NEW CHAT", "new_chat"),
        ("How do I stop listening to bad advice?", None),
        ("Repeat that in French.", None),
    ],
)
def test_a_command_is_the_whole_utterance(text, command):
    assert ENGLISH.command_in(text) == command


@pytest.mark.parametrize(
    "text", ["Yes, no.", "Yes, but wait.", "Not sure.", "Okay?", "Mm-hmm.", ""]
)
def test_these_are_no_clear_yes(text):
    assert not ENGLISH.means(text, "yes")


def test_another_language_has_its_own_phrases_and_the_english_ones():
    german = Phrases("de")
    assert german.means("Ja, bitte.", "yes") and german.means("Stop!", "hush")
    assert german.patience_s(Transcript("Ich rufe dich an.", 0.9)) == FINISHED_S
    assert Phrases("sw").says == ENGLISH.says


@pytest.mark.parametrize(
    ("text", "finality", "patience_s"),
    [
        ("How far away is the sun?", 0.9, FINISHED_S),
        ("How far away", 0, UNSURE_S),
        ("How far away is the?", 0.9, BROKEN_OFF_S),
        ("I was thinking...", 0, BROKEN_OFF_S),
        ("What are clouds made of?", 0.85, UNSURE_S),
        ("yes", 0, FINISHED_S),
    ],
)
def test_patience_follows_the_words(text, finality, patience_s):
    assert ENGLISH.patience_s(Transcript(text, finality)) == patience_s


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Hey, Coterie, what time is it?", "What time is it?"),
        ("Hey coat erie what time is it?", "What time is it?"),
        ("Hey Cotterie!", ""),
        ("Hey, come here.", None),
        ("I told them hey Coterie was its name.", None),
    ],
)
def test_the_wake_phrase_may_be_misspelt(text, rest):
    assert after_wake_phrase(text, "Hey Coterie") == rest


def test_what_counts_as_words_during_a_reply():
    onset = Onset(over_reply=True, sounding=["The bridge is near the old market."])

    def words(text, spoken_s=0.5, onset=onset):
        return onset.reading(Transcript(text), spoken_s, ENGLISH).words

    for text in ("Mm-hmm.", "Uh-huh, yeah.", "Ahem.", "near the old", "Thanks for watching!"):
        assert not words(text)
    assert not words("Bye.", spoken_s=0.15)
    assert words("Stop.", spoken_s=0.15) and words("Near the old market?", spoken_s=1.2)
    assert words("Yeah.", onset=Onset(over_reply=True, invited=True))


@given(st.text(), st.text(max_size=30))
def test_any_transcript_can_be_read(text, wake_phrase):
    reading = Onset(wake_phrase=wake_phrase).reading(Transcript(text), 1, ENGLISH)
    assert reading.words[2:] in text
