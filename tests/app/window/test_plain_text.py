import pytest
from PySide6.QtGui import QTextOption

from coterie.app.window.pages.tool_editors import Editor
from coterie.app.window.pages.tool_inspector import text_box
from coterie.app.window.repo.widgets import Listing
from coterie.app.window.transcript.approval import _Arguments
from tests.support.window import wait_until


@pytest.mark.parametrize(
    ("text", "anywhere"), [("x" * 5000, True), ("x " * 5000, False)], ids=[1, 2]
)
def test_an_endless_word_is_wrapped_without_a_search_for_its_end(qapp, text, anywhere):
    listing, arguments = Listing("Changes"), _Arguments()
    listing.show_text(text)
    arguments.show_arguments({"data": text})
    for box in (listing, arguments):
        assert (box.wordWrapMode() == QTextOption.WrapMode.WrapAnywhere) == anywhere
        assert text in box.toPlainText()


def test_an_editor_keeps_no_break_spaces(open_window):
    window, saved, text = open_window().window, [], 'PRICE = "5\u00a0€"\n'
    fields = [text_box(text, "Text")]
    editor = Editor(window, window.session, "", "", fields, lambda _, text: saved.append(text))
    editor.save()
    assert wait_until(lambda: saved) == [text]
