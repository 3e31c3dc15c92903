import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from coterie.voice.audio.track import Track

ACTIONS = st.sampled_from(["add", "add", "take", "take", "pause", "resume", "skip"])


@given(st.lists(st.tuples(ACTIONS, st.integers(1, 30_000))))
def test_what_is_played_is_what_was_added_at_that_position(steps):
    track, fading = Track(), False
    for action, count in steps:
        start, was_paused = track.position, track.paused
        if action == "add":
            track.add(np.arange(track.length, track.length + count, dtype=np.float32))
        elif action == "take":
            block = track.take(count)
            assert len(block) == count
            if not fading and track.paused:
                assert track.position == start and not block.any()
            elif not fading:
                assert track.position == min(start + count, track.length)
                assert (block[: track.position - start] == np.arange(start, track.position)).all()
            fading = False
        else:
            getattr(track, action)()
            fading |= track.paused != was_paused
        assert 0 <= track.position <= track.length
