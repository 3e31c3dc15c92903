from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QWidget

from coterie.app.window.transcript.blocks import MarkdownSplitter
from coterie.app.window.transcript.citations import Origin, marked
from coterie.app.window.transcript.text_row import TextRow
from coterie.storage.messages import Citation, Data

AROUND = st.lists(
    st.sampled_from(
        ["word ", "42 ", "😀 ", "**b** ", "&amp; ", "\n", "\n\n", "\n- ", "\n> ", "\n```\n"]
    ),
    max_size=8,
).map("".join)


@settings(max_examples=60)
@given(AROUND, AROUND, st.sampled_from(["{}", "**{}**", "`{}`", "[{}](https://a.example)"]))
def test_a_mark_lies_on_its_value_whatever_the_markup(qapp, before, after, markup):
    text = f"{before}{markup.format('1942')} {after}"
    start, parent, under = text.index("1942"), QWidget(), []
    origin = Origin("tool", Data(), Citation(start, start + 4, "call", None, "year"), "1942")
    for block in (b for b in MarkdownSplitter().split(text) if b.kind != "fence"):
        row = TextRow(parent)
        row.show_row(marked(block, text, [origin]))
        for mark in row.marks:
            cursor = QTextCursor(row.document)
            cursor.setPosition(mark.start)
            cursor.setPosition(mark.end, QTextCursor.MoveMode.KeepAnchor)
            under.append(cursor.selectedText())
    assert under == ["1942"]
