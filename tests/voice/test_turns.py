"""Turn taking on virtual time: the only clock is the frames that a test gives it."""

from hypothesis import given
from hypothesis import strategies as st

from coterie.voice.hearing.vad import FRAME_S
from coterie.voice.turns import (
    BROKEN_OFF_S,
    FINISHED_S,
    MAX_TURN_S,
    UNSURE_S,
    Reading,
    Step,
    TurnTaking,
)

WHOLE = Reading("What time is it?", FINISHED_S)
HALF = Reading("What is the", BROKEN_OFF_S)


class Clock:
    """Answers each request for a transcript with `reading`, `delay_s` later."""

    def __init__(self, reading=WHOLE, delay_s=0.2):
        self.turns, self.reading, self.delay_s = TurnTaking(), reading, delay_s
        self.now, self.log, self._due = 0.0, [], None

    def note(self, steps):
        for step in steps:
            self.log.append((step, self.now))
            if step is Step.TRANSCRIBE:
                assert self._due is None
                self._due = self.now + self.delay_s, self.reading

    def run(self, seconds, speech=False, deaf=False):
        for _ in range(round(seconds / FRAME_S)):
            self.now += FRAME_S
            self.note([] if deaf else self.turns.hear(speech))
            if self._due and self.now >= self._due[0]:
                (_, reading), self._due = self._due, None
                self.note(self.turns.read(reading))
        return self

    def when(self, wanted):
        return [time for step, time in self.log if step is wanted]


def test_the_reply_starts_before_the_turn_is_confirmed():
    clock = Clock().run(0.8, speech=True).run(2)
    [proposed], [concluded] = clock.when(Step.PROPOSE), clock.when(Step.CONCLUDE)
    assert proposed - 0.8 < 0.35
    assert FINISHED_S <= concluded - 0.8 < FINISHED_S + 2 * FRAME_S


def test_the_words_decide_how_long_a_pause_may_be():
    for patience_s in (FINISHED_S, UNSURE_S, BROKEN_OFF_S):
        clock = Clock(Reading("Some words", patience_s)).run(0.8, True).run(patience_s - 0.1)
        assert not clock.when(Step.CONCLUDE)
        assert len(clock.run(0.2).when(Step.CONCLUDE)) == 1


def test_half_a_sentence_is_only_drafted():
    clock = Clock(HALF).run(0.8, True).run(1.5)
    assert clock.when(Step.DRAFT) and not clock.when(Step.PROPOSE)


def test_speech_that_resumes_withdraws_the_proposal_and_joins_the_turn():
    clock = Clock().run(0.8, True).run(0.4).run(0.5, True).run(2)
    steps = [step for step, _ in clock.log if step is not Step.TRANSCRIBE]
    assert steps == [Step.BEGIN, Step.PROPOSE, Step.WITHDRAW, Step.PROPOSE, Step.CONCLUDE]


def test_a_caption_of_all_but_the_last_instant_is_not_transcribed_again():
    clock = Clock().run(1, True).run(2)
    assert len(clock.when(Step.TRANSCRIBE)) == len(clock.when(Step.CONCLUDE)) == 1


def test_a_cough_pauses_a_reply_and_words_end_it():
    clock = Clock(Reading())
    clock.turns.replying = True
    clock.run(0.3, True).run(1)
    assert [step for step, _ in clock.log] == [Step.BEGIN, Step.TRANSCRIBE, Step.DISMISS]
    clock.reading = WHOLE
    assert clock.run(1.5, True).when(Step.INTERRUPT) and not clock.turns.replying


def test_a_wordless_drone_does_not_hold_a_reply_for_ever():
    assert Clock(Reading()).run(5, True).when(Step.DISMISS)


def test_an_endless_turn_is_ended():
    [concluded] = Clock(HALF).run(MAX_TURN_S + 5, True).when(Step.CONCLUDE)
    assert concluded > MAX_TURN_S


def test_the_talk_key_outlasts_any_silence_and_ends_the_turn_when_let_go():
    clock = Clock(HALF)
    clock.note(clock.turns.hold())
    assert not clock.run(1, True).run(10).run(0.5, True).when(Step.CONCLUDE)
    clock.note(clock.turns.release())
    assert clock.run(0.5, deaf=True).when(Step.CONCLUDE)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["speech", "speech", "quiet", "quiet", "hold", "release", "abandon"]),
            st.floats(0.03, 2.5),
            st.sampled_from([WHOLE, HALF, Reading(), Reading("Well", UNSURE_S)]),
            st.booleans(),
        )
    ),
    st.floats(0, 1.5),
)
def test_every_turn_that_begins_ends_once_and_leaves_no_proposal(events, delay_s):
    clock = Clock(delay_s=delay_s)
    for action, seconds, clock.reading, clock.turns.replying in events:
        if action in ("speech", "quiet"):
            clock.run(seconds, action == "speech")
        else:
            clock.note(getattr(clock.turns, action)())
    clock.note(clock.turns.release())
    clock.run(4, deaf=True)
    hearing = proposed = False
    for step, _ in clock.log:
        assert hearing == (step is not Step.BEGIN)
        assert not (proposed and step is Step.DISMISS)
        hearing = step not in (Step.CONCLUDE, Step.DISMISS)
        proposed = step is Step.PROPOSE or (proposed and hearing and step is not Step.WITHDRAW)
    assert not hearing and not proposed


def test_a_held_key_does_not_lift_the_limit_on_a_turn():
    clock = Clock()
    clock.note(clock.turns.hold())
    clock.run(MAX_TURN_S + 10, speech=True).run(10)
    assert len(clock.when(Step.CONCLUDE)) == 1
    clock.note(clock.turns.release())
    assert len(clock.when(Step.CONCLUDE)) == 2
