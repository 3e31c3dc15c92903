import pytest

from coterie.tools.mcp.entry import Entry
from coterie.tools.mcp.launch import plan_launch
from coterie.tools.seam import ToolError
from coterie.tools.secrets import Secrets

ENTRY = Entry.model_validate({"command": "sh", "envFile": ".env", "env": {"MODE": "own"}})


def test_an_env_file_is_read_as_windows_saves_it_and_gives_way_to_env(tmp_path):
    (tmp_path / ".env").write_bytes('\ufeffCITY="São Paulo"\r\n\r\nMODE=file\r\n'.encode())
    env = plan_launch(ENTRY, tmp_path, Secrets()).env
    assert (env["CITY"], env["MODE"]) == ("São Paulo", "own")


def test_an_endless_env_file_is_refused(tmp_path):
    (tmp_path / ".env").symlink_to("/dev/zero")
    with pytest.raises(ToolError, match="over 1,000,000 characters"):
        plan_launch(ENTRY, tmp_path, Secrets())
