import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.errors import CoterieError
from coterie.tools.mcp import jsonc
from coterie.tools.mcp.config import ConfigFile

ENTRY = {"command": "uvx", "args": ["mcp-server-time"]}
WHOLE = json.dumps({"mcpServers": {"time": ENTRY}, "globalShortcut": ""}, indent=2)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab/*",\\}'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/"), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "content",
    [
        WHOLE.encode("utf-8-sig"),
        WHOLE.encode("utf-16"),
        WHOLE.replace("\n", "\r\n").encode(),
        b'{ // mine\n"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time",],},}}',
        json.dumps({"servers": {"time": ENTRY}}).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "mcp.json").write_bytes(content)
    assert ConfigFile(tmp_path / "mcp.json").read() == {"time": ENTRY}


@pytest.mark.parametrize(
    "pasted", [WHOLE, f"```json\n{WHOLE}\n```", f'"time": {json.dumps(ENTRY)}']
)
def test_pasting_keeps_what_the_file_holds(tmp_path, pasted):
    (path := tmp_path / "mcp.json").write_text('{"mcpServers": {\n// mine\n"a": {"command": "a"}}}')
    assert ConfigFile(path).add(pasted) == ["time"]
    assert ConfigFile(path).read() == {"a": {"command": "a"}, "time": ENTRY}
    assert "// mine" in path.read_text()


def test_a_broken_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "mcp.json").write_text('{"mcpServers": {')
    with pytest.raises(CoterieError, match="Fix"):
        ConfigFile(path).add(WHOLE)
    assert path.read_text() == '{"mcpServers": {'


@given(st.dictionaries(st.text("ab/"), values, max_size=4), st.text("ab/"), values, st.booleans())
def test_edits_agree_with_plain_json(document, key, value, indented):
    text = json.dumps(document, indent=2 if indented else None)
    assert jsonc.parse(text) == document
    assert jsonc.parse(jsonc.with_member(text, (), key, value)) == document | {key: value}
    rest = {name: member for name, member in document.items() if name != key}
    assert jsonc.parse(jsonc.without_member(text, (), key)) == rest


@given(st.dictionaries(st.text("ab/"), values), st.sampled_from(["{}", '{"c": 1, /*}*/ // "\n}']))
def test_several_members_are_added_at_once(new, text):
    assert jsonc.parse(jsonc.with_new_members(text, (), new)) == jsonc.parse(text) | new


def test_a_paste_never_leaves_a_file_that_is_too_large_to_read(tmp_path):
    (file := ConfigFile(tmp_path / "mcp.json")).add(WHOLE)
    with pytest.raises(CoterieError, match="larger than 1 MB"):
        file.add(json.dumps({"a": {"command": "北" * 340_000}}, ensure_ascii=False))
    assert file.read() == {"time": ENTRY}
