from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.organiser.entries import Memory
from coterie.storage.organiser.statements import current

WORDS = ["I", "my", "live in", "is", "not", "name", "Porto", "and", "now", "4", "don't", "like"]
STATEMENTS = st.lists(st.sampled_from(WORDS), min_size=1, max_size=5).map(" ".join)


@given(st.lists(STATEMENTS, min_size=1, max_size=6))
def test_the_newest_statement_holds_and_none_replaces_an_allergy(texts):
    memories = [*map(Memory, ["I am allergic to nuts", *texts])]
    kept = current(memories)
    assert (kept[0], kept[-1]) == (memories[0], memories[-1])
    assert current(kept) == kept
