import json
import shlex

import pytest

from tests.support.repos import make_repo, put
from tests.support.squads import CHECK, PROJECT
from tests.support.turns import coterie

STUB = 'def add(a, b):\n    """Return the sum of a and b."""\n    pass\n'


@pytest.fixture
def root(tmp_path):
    return make_repo(tmp_path / "my calc", PROJECT | {"calc.py": STUB})


def last_line(done):
    return json.loads(done.stdout.splitlines()[-1])


def test_from_init_to_merge_on_a_real_model(root, library):
    assert "Lead, Backend, Frontend, Tester, Docs" in coterie("squad", "init", cwd=root).stdout
    put(root, {"notes.txt": "mine"})
    options = "--repo", root, "--check", CHECK, "--unattended", "--json"
    stopped = coterie("squad", "run", "Implement `add`", *options)
    assert (stopped.returncode, last_line(stopped)["status"]) == (3, "needs_human")
    hint = stopped.stderr.splitlines()[-1].removeprefix("To go on: coterie ")
    resumed = coterie(*shlex.split(hint.replace("include|leave|commit", "leave")), "--json")
    result = last_line(resumed)
    assert (resumed.returncode, result["status"]) == (0, "passed")
    assert result["branch"] == f"coterie/{result['run']}"
    assert last_line(coterie("squad", "--json", "status", cwd=root)) == result
    assert "-    pass" in coterie("squad", "diff", cwd=root).stdout
    assert "Merged into main" in coterie("squad", "merge", cwd=root).stdout
    assert (root / "calc.py").read_text() != STUB
    assert (root / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["squad", "run", "x", "--repo", ".."], "not a git repository"),
        (["squad", "run", " "], "Describe the change"),
        (["squad", "resume"], "no open run"),
        (["squad", "merge", "nope"], "no run nope"),
        (["../missing"], "not a folder"),
    ],
)
def test_bad_input_gets_one_line(root, arguments, message):
    done = coterie(*arguments, cwd=root)
    assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (1, 1, True)
