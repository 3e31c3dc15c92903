"""On the real sandbox."""

import os
import socket
import subprocess
import sys
import zipfile

import psutil
import pytest

from coterie.storage.errors import CoterieError
from coterie.tools.repo.checkout import Checkout
from coterie.tools.repo.checks import Checked, usual_checks
from coterie.tools.repo.files import Files
from coterie.tools.repo.packages import install
from coterie.tools.repo.sandbox import Sandbox, system_sandbox
from coterie.tools.repo.shell import Ran, run_sandboxed
from coterie.tools.repo.worktree import Worktree
from tests.support.repos import commit, git, make_repo, put


@pytest.fixture
def root(tmp_path, monkeypatch):
    assert system_sandbox(), "These tests need bubblewrap; ./run setup installs it."
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    put(tmp_path / "user", {".ssh/key": "hunter2"})
    files = {"src/pkg.py": "WHERE = 'checkout'\n", ".gitignore": ".venv\nnode_modules\n.env\n"}
    return make_repo(tmp_path / "user" / "project", files)


class Box:
    def __init__(self, root, checks=()):
        folder, checkout = root.parent / "runs", Checkout(root)
        self.tree = Worktree(checkout, folder / "work", checkout.head)
        self.sandbox = Sandbox(self.tree, folder / "private", checks)

    async def run(self, command, *, writable=True, limit_s=30):
        folder = self.tree.root
        return await run_sandboxed(
            self.sandbox, folder, command, writable=writable, limit_s=limit_s
        )


async def test_no_secret_and_no_network(root, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "hunter2")
    monkeypatch.setenv("PATH", f"{root.parent}:{root.parent}/bin:{os.environ['PATH']}")
    put(root, {".env": "hunter2"})
    git(root, "remote", "add", "origin", "https://me:hunter2@example.com/x")
    box = Box(root)
    ran = await box.run(
        "env; cat ~/.ssh/key .env /proc/*/environ; git remote -v; git log --format=%s"
    )
    assert "hunter2" not in ran.output and "Start" in ran.output
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        ran = await box.run(
            f"python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'"
        )
    assert "ConnectionRefusedError" in ran.output


async def test_writes_go_only_to_the_worktree(root):
    box = Box(root)
    for command in ("touch /usr/x", "touch /x", "echo x > .git", "git tag x", "git config a.b c"):
        assert not (await box.run(command)).passed, command
    assert (await box.run("touch made ../beside ~/at-home")).passed
    assert not (await box.run("touch other", writable=False)).passed
    assert [path.parent for path in root.parent.rglob("made")] == [box.tree.root]
    assert not (root.parent / "beside").exists() and not (root.parent / "at-home").exists()


@pytest.mark.parametrize("writable", [True, False])
async def test_an_editable_install_runs_the_worktrees_code(root, writable):
    make_venv(root, {"pkg.pth": str(root / "src"), "dep.py": "V = 7"})
    put(root, {"node_modules/left/index.js": "module.exports = 8"})
    box = Box(root)
    put(box.tree.root, {"src/pkg.py": "WHERE = 'worktree'\n"})
    command = "python -c 'import pkg, dep; print(pkg.WHERE, dep.V)'; node -p 'require(\"left\")'"
    assert (await box.run(command, writable=writable)).output == "worktree 7\n8\n"
    assert not (await box.run("touch .venv/x || touch node_modules/x")).passed
    assert [*box.tree.changed("HEAD")] == ["src/pkg.py"]


async def test_an_interpreter_that_a_check_gives_by_path(root, tmp_path):
    make_venv(tmp_path, {"dep.py": "V = 7"})
    check = f"{tmp_path}/.venv/bin/python -c 'import dep; print(dep.V)'"
    assert (await Box(root, [check]).run(check)).output == "7\n"


def make_venv(root, packages):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    put(next(root.glob(".venv/lib/*/site-packages")), packages)


async def test_a_submodule_is_there_to_read(root, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.txt": "shared"})
    git(
        root, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", str(library), "sub"
    )
    commit(root, {})
    box = Box(root)
    ran = await box.run("cat sub/lib.txt; echo x > sub/lib.txt")
    assert (ran.output.startswith("shared"), ran.passed, box.tree.changed("HEAD")) == (
        True,
        False,
        {},
    )
    with pytest.raises(CoterieError, match="submodule sub"):
        box.tree.files.read("sub/lib.txt")


async def test_limits_of_time_and_output_leave_no_process(root):
    box = Box(root)
    assert (
        "still running" in (await box.run("setsid sleep 98765 & sleep 98765", limit_s=0.5)).stopped
    )
    assert not any(
        "98765" in p.info["cmdline"] for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"]
    )
    flood = await box.run("yes")
    assert ("printed more" in flood.stopped, len(flood.output) < 40_000) == (True, True)


async def test_a_new_dependency_is_private_to_the_run(root, tmp_path, monkeypatch):
    make_venv(root, {})
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "V = 9")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    box = Box(root)
    assert (await install(box.sandbox, "pip", ["tiny"])).passed
    assert (await box.run("python -c 'import tiny; print(tiny.V)'")).output == "9\n"
    assert not [*root.rglob("tiny*")]
    for name in ("--index-url=x", "./setup", "git+https://example.com/x", "a b", "x.tar.gz"):
        with pytest.raises(CoterieError, match="not the name"):
            await install(box.sandbox, "pip", [name])


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"tests/test_a.py": "def test_a(): ..."}, ["python3 -m pytest -q"]),
        ({"test_a.py": "class A(TestCase): ..."}, ["python3 -m unittest"]),
        (
            {"package.json": '\ufeff{"scripts": {"test": "jest"}}', "go.mod": ""},
            ["go test ./...", "npm test"],
        ),
        ({"package.json": "[", "Makefile": "test:\n\ttrue"}, ["make test"]),
        ({"contest.py": ""}, []),
    ],
)
def test_the_usual_checks(tmp_path, files, checks):
    put(tmp_path, files)
    assert usual_checks(Files(tmp_path), [*files]) == checks


def test_failing_tests_are_read_from_the_output():
    output = (
        "FAILED t.py::a[1 2] - assert 0\nFAIL: b (t.T.b)\nFAILED (failures=1)\nnot ok 1 - c d\n"
        "--- FAIL: TestE (0.00s)\ntest m::f ... FAILED\n"
    )
    names = {"t.py::a[1 2]", "b (t.T.b)", "c d", "TestE", "m::f"}
    assert Checked((Ran("x", 1, output, 0),)).failing == names
    assert Checked((Ran("x", 0, output, 0),)).passed
