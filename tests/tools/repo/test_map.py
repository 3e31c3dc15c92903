import random
import string
from pathlib import Path

import pytest

from coterie.runtime.models.seam import Priority
from coterie.tools.repo.git import Git
from coterie.tools.repo.map import syntax
from coterie.tools.repo.map.repo_map import RepoMap
from tests.support.repos import make_repo, put
from tests.support.turns import coterie

FILES = {
    "core.py": "def shared(): ...\n",
    "refunds.py": "def pay_back(order): ...\n",
    **{f"user{n}.py": f"from core import shared\ndef use{n}(): ...\n" for n in range(9)},
}


@pytest.fixture
def root(tmp_path):
    return make_repo(tmp_path / "repo", FILES)


def map_of(root):
    return RepoMap(Git(root), root.parent / "map.json")


def test_the_most_used_file_comes_first_unless_the_task_says_otherwise(root):
    assert map_of(root).render(tokens=14) == "core.py:\n def shared()\n"
    for task in ("A refund fails", "Fix pay_back", "see refunds.py"):
        assert map_of(root).render(task).startswith("refunds.py:\n def pay_back(order)\n")


def test_ignored_binary_huge_and_linked_files_are_left_out(root, tmp_path):
    left_out = {"gen/a.py": "def a(): ...", "b.py": b"\0def b", "c.py": "def c(): ...\n" * 99_999}
    put(root, left_out | {".gitignore": "gen/\n", "new.py": "def é(): ...\r".encode("utf-16")})
    put(tmp_path, {"secret.py": "def secret(): ..."})
    (root / "link.py").symlink_to(tmp_path / "secret.py")
    (root / "user0.py").unlink()
    outlines = map_of(root).outlines
    assert outlines.keys() ^ FILES.keys() == {"new.py", "user0.py"}
    assert outlines["new.py"].symbols[0].name == "é"


def test_only_changed_files_are_parsed_again(root, monkeypatch):
    map_of(root)
    parsed, parse = [], syntax.outline_of
    monkeypatch.setattr(syntax, "outline_of", lambda *given: parsed.append(given) or parse(*given))
    put(root, {"core.py": "def sharex(): ...\n"})
    assert ("sharex" in map_of(root).render(), len(parsed)) == (True, 1)
    (root.parent / "map.json").write_text("[1, 2")
    assert "sharex" in map_of(root).render()


async def test_a_real_tokenizer_stays_within_the_budget(tmp_path, tiny_model):
    chance, maps = random.Random(0), []
    for name, letters in {
        "noise": string.ascii_letters + "_",
        "other": "数据处理字段привет",
    }.items():
        words = ["".join(chance.choices(letters, k=chance.randint(2, 20))) for _ in range(900)]
        files = {f"{w}.py": f"def {w[::-1]}({w[1:]}): ...\n" for w in words}
        maps.append(map_of(make_repo(tmp_path / name / "repo", files)))
    own = RepoMap(Git(Path(__file__).parents[3]), tmp_path / "own.json")
    for budget in (1, 30, 256, 2048):
        texts = [each.render(tokens=budget) for each in (*maps, own)]
        counts = (await tiny_model.count_tokens(texts, Priority.CHAT)).counts
        assert max(counts) <= budget, counts
    assert counts[-1] > 1024


def test_the_command(root, tmp_path):
    assert coterie("map", "--tokens", 14, cwd=root).stdout == "core.py:\n def shared()\n"
    refused = coterie("map", tmp_path)
    assert (refused.returncode, "not a git repository" in refused.stderr) == (1, True)
