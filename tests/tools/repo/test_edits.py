import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.errors import CoterieError
from coterie.tools.repo.edits import edited
from coterie.tools.repo.files import Document, Files

CODE = "def f(a):\n\tif a:\n\t\treturn 1\n\treturn 2\n"


def edit(content, old, new):
    return edited(Document.from_bytes(content), old, new).to_bytes()


@given(
    st.lists(st.tuples(st.text("abé€ \f", min_size=1), st.sampled_from(["\n", "\r\n", "\r"]))),
    st.integers(0, 20),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]),
    st.booleans(),
)
def test_every_other_byte_stays(lines, place, encoding, ends):
    lines.insert(place, ("x = 1", "\r\n"))
    text = "".join(line + ending for line, ending in lines)
    text = text if ends else text.rstrip("\r\n")
    assert edit(text.encode(encoding), "x = 1", "x = 2") == text.replace("1", "2").encode(encoding)


def test_new_lines_take_their_neighbours_ending():
    assert edit(b"a\r\nb\r\nc", "c", "c\nd") == b"a\r\nb\r\nc\r\nd"


def test_whitespace_that_drifted_follows_the_file():
    changed = edit(CODE.encode(), "  if a:  \n    return 1", "  if a:\n    log()\n    return 3")
    assert changed.decode() == CODE.replace("return 1", "log()\n\t\treturn 3")


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("return", "more than once, at lines 3, 4"),
        ("if b:\n  return 1", "nearest lines, from 2:\n\tif a:\n\t\treturn 1"),
        ("\n", "is empty"),
    ],
)
def test_a_miss_says_what_is_there(old, message):
    with pytest.raises(CoterieError, match=message):
        edit(CODE.encode(), old, "x")


def test_a_character_that_the_encoding_lacks_is_refused():
    with pytest.raises(CoterieError, match="has no '字'"):
        edit("café = 1 # déjà vu, très élevé".encode("cp1252"), "1", "字")


def test_the_mode_stays_and_no_path_leads_out(tmp_path):
    (root := tmp_path / "tree").mkdir()
    (root / "run.sh").touch(0o755)
    (root / "out").symlink_to(tmp_path)
    files = Files(root, ["lib/sub"])
    files.write_text("run.sh", "echo")
    assert (root / "run.sh").stat().st_mode & 0o111
    for path in ("../x", "out/x", str(tmp_path / "x"), ".git", "a/.GIT/config", "lib/sub/x", "\0"):
        with pytest.raises(CoterieError):
            files.write_text(path, "x")
    assert [path.name for path in tmp_path.iterdir()] == ["tree"]


def test_a_file_with_one_kind_of_ending_is_rewritten_without_comparing_lines(monkeypatch):
    monkeypatch.delattr("coterie.tools.repo.files.SequenceMatcher")
    assert Document.from_bytes(b"a\r\nb").with_lines(0, 2, "cde").to_bytes() == b"c\r\nd\r\ne"
