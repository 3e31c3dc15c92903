from hypothesis import given
from hypothesis import strategies as st

from coterie.tools.repo.checks import Checked
from coterie.tools.repo.shell import Ran

FAILURES = [
    "FAILED {} - assert 1 == 2",
    "not ok 3 - {}",
    "✖ {} (1.5ms)",
    "  ● {}",
    "--- FAIL: {} (0.00s)",
    "test {} ... FAILED",
    "rspec {} # adds up",
]


@given(st.sets(st.text("abc_:/.", min_size=1)), st.sampled_from(FAILURES), st.text("ok .=\n"))
def test_failing_tests_are_picked_out_of_any_runners_output(names, form, noise):
    output = "\n".join([noise, *map(form.format, names), noise])
    assert Checked((Ran("check", 1, output, 0),)).failing == (names or {"check"})
