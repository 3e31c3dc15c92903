import json
import shutil
import stat
import sysconfig
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.app.cli.main import main
from coterie.app.install.hosts import HOSTS, Connection
from coterie.tools.mcp import jsonc
from tests.support.repos import make_repo

ROOT = Path(__file__).parents[3]
JSON = '\ufeff{\r\n\t// Mine\r\n\t"b": 1,\r\n\t"mcpServers": {\r\n\t\t"a": {"é": 1}\r\n\t}\r\n}\r\n'
TOML = '\ufeff# Mine\r\nmodel = "x"\r\n\r\n[mcp_servers.a]\r\nurl = "é" # Kept\r\n'


@pytest.fixture(autouse=True)
def command(tmp_path, monkeypatch):
    """A user's home of its own, and a copy of the `coterie` command."""
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    copy = Path(shutil.copy(Path(sysconfig.get_path("scripts"), "coterie"), tmp_path))
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    return copy


def saved(host, text):
    path = HOSTS[host].user_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def servers(path):
    text = path.read_text(encoding="utf-8-sig")
    return (
        tomllib.loads(text)["mcp_servers"]
        if path.suffix == ".toml"
        else jsonc.parse(text)["mcpServers"]
    )


@pytest.mark.parametrize("host", HOSTS)
def test_a_new_file_gets_an_entry_that_checks_out(host, command, home):
    assert [main(["connect", host, *more]) for more in (["--check"], [], ["--check"])] == [1, 0, 0]
    entry = servers(HOSTS[host].user_file())["coterie"]
    assert (entry["command"], entry["args"]) == (str(command), ["mcp"])
    assert entry["env"]["COTERIE_HOME"] == str(home)


@pytest.mark.parametrize(("host", "text"), [("claude-code", JSON), ("codex", TOML)])
def test_everything_else_in_the_file_stays(host, text):
    path = saved(host, text)
    path.chmod(0o640)
    main(["connect", host])
    once = path.read_bytes()
    assert [*servers(path)] == ["a", "coterie"]
    assert once.count(b"\n") == once.count(b"\r\n")
    main(["connect", host])
    assert path.read_bytes() == once
    main(["connect", host, "--remove"])
    assert path.read_bytes().decode().rstrip() == text.rstrip()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


def test_a_stale_entry_is_reported_and_mended_with_the_users_keys_kept(capsys):
    text = (
        '[mcp_servers.coterie]\ncommand = "/old/coterie"\ntool_timeout_sec = 9\nenv = {A = "b"}\n'
    )
    path = saved("codex", text)
    assert main(["connect", "codex", "--check"]) == 1
    assert "/old/coterie does not exist" in capsys.readouterr().err
    assert path.read_text() == text
    assert [main(["connect", "codex", *more]) for more in ([], ["--check"])] == [0, 0]
    entry = servers(path)["coterie"]
    assert (entry["tool_timeout_sec"], entry["env"]["A"]) == (9, "b")


def test_a_command_that_lost_its_executable_bit_is_reported(command, capsys):
    main(["connect", "cursor"])
    command.chmod(0o644)
    assert main(["connect", "cursor", "--check"]) == 1
    assert "is not executable" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("host", "text"),
    [("cursor", '{"a": '), ("cursor", "[]"), ("cursor", '{"mcpServers": 3}'), ("codex", "a = ")],
)
def test_a_damaged_file_is_left_alone(host, text, capsys):
    path = saved(host, text)
    assert main(["connect", host]) == 1
    assert str(path) in capsys.readouterr().err
    assert path.read_text() == text


def test_a_teams_entry_holds_no_path_and_is_the_plugins(tmp_path):
    repo = make_repo(tmp_path / "repo", {"src/a.py": ""})
    assert main(["connect", "claude-code", "--repo", str(repo / "src")]) == 0
    manifest = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    assert servers(repo / ".mcp.json") == manifest["mcpServers"]
    assert (
        manifest["version"]
        == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    )
    assert main(["connect", "claude-desktop", "--repo", str(repo)]) == 1
    (repo / ".codex").symlink_to(tmp_path)
    assert main(["connect", "codex", "--repo", str(repo)]) == 1


TOML_PIECES = [
    "# Mine",
    'model = "x"',
    'mcp_servers.dotted.url = "d"',
    '[mcp_servers.a]\nurl = "é" # Kept',
    '[profile]\nname = "p"',
    '[mcp_servers.b]\nargs = [\n  "x",\n]',
    '[mcp_servers.coterie]\ncommand = "old"',
]


def test_any_toml_keeps_its_other_settings_through_adding_and_removing():
    def others(path):
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
        listed = settings.pop("mcp_servers", {})
        return settings, {name: entry for name, entry in listed.items() if name != "coterie"}

    @given(st.sets(st.sampled_from(TOML_PIECES)), st.sampled_from(["\n", "\r\n"]), st.booleans())
    def check(pieces, newline, ends_line):
        text = "\n".join(sorted(pieces, key=TOML_PIECES.index)) + "\n" * ends_line
        path = saved("codex", text.replace("\n", newline))
        before, connection = others(path), Connection(HOSTS["codex"], None)
        assert connection.add() and not connection.faults()
        assert others(path) == before
        assert connection.remove() and not connection.remove()
        assert others(path) == before

    check()
