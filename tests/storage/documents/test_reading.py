import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.storage.documents.formats import TOO_LONG, named_in
from coterie.storage.documents.passages import read_passages
from coterie.storage.documents.readers import markup
from coterie.storage.documents.sentences import MAX_SENTENCE, paragraphs, sentences

END = "The ferry leaves from Oban."
PROSE = st.lists(
    st.sampled_from(["Dr", "cat", "Then", "1", "- ", "北京", "x" * 300, *' \n.?。"']), max_size=30
).map("".join)


def read(path, text):
    path.write_text(text)
    passages, problem = read_passages(path.resolve())
    return "\n".join(passage.text for passage in passages), problem


def nested_list(levels):
    return "".join(f"{'  ' * level}- item\n" for level in range(levels))


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("old.html", "<font>A line.<br>" * 400 + "<p>"),
        ("picture.html", f'<img src="data:image/png;base64,{"A" * 11_000_000}"><p>'),
        ("picture.md", f"![](data:image/png;base64,{'A' * 4_000_000})\n\n"),
        ("outline.md", nested_list(49) + "\n"),
    ],
    ids=lambda value: value[:12],
)
def test_markup_is_read_to_its_end(tmp_path, name, start):
    text, problem = read(tmp_path / name, start + END)
    assert (text.endswith(END), problem) == (True, "")


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_markup_that_is_too_deep_is_named(tmp_path, name):
    text, problem = read(tmp_path / name, "<div>item" * 3000 if "html" in name else nested_list(50))
    assert "item" in text
    assert "nested too deeply" in problem


def test_markdown_past_the_limit_is_not_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(markup, "MAX_CHARACTERS", len(END))
    assert read(tmp_path / "a.md", f"{END} Or not.") == (END, TOO_LONG)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("What is in Data.txt?", ["/data.txt"]),
        ("Open sublease.pdf and main.cpp", []),
        ("Summarise old lease.pdf", ["/old lease.pdf"]),
        ("总结lease.pdf的内容", ["/lease.pdf"]),
    ],
)
def test_a_file_is_named_only_by_its_whole_name(text, expected):
    paths = ["/some/folder/a.txt", "/data.txt", "/lease.pdf", "/old lease.pdf", "/main.c"]
    assert named_in(text, paths) == expected


@given(PROSE)
def test_sentences_lose_nothing_and_can_each_be_quoted(text):
    found = [*sentences(text)]
    assert "".join("".join(found).split()) == "".join(text.split())
    assert all(0 < len(sentence) <= MAX_SENTENCE for sentence in found)


@given(PROSE)
def test_paragraphs_lose_nothing_and_know_their_lines(text):
    lines, found = text.split("\n"), ""
    for paragraph, first, last in paragraphs(lines):
        assert paragraph.replace(" ", "") == "".join(lines[first - 1 : last]).replace(" ", "")
        found += paragraph
    assert "".join(found.split()) == "".join(text.split())
