import asyncio
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from coterie.app.window.transcript import text_row
from coterie.app.window.transcript.text_row import INDENT
from tests.support.window import spin, store_chat, wait_until

LEFT = Qt.MouseButton.LeftButton


def opened_on(driver, texts):
    driver.open(store_chat(driver.app, "Chat", texts))
    return driver.transcript


def numbered(count):
    return [f"Message {number}" + "\n\nmore" * (number % 4) for number in range(count)]


def positions(transcript):
    return {place: shown.widget.y() for place, shown in transcript.shown.items()}


@pytest.mark.parametrize("size", [10, 5000])
def test_streaming_renders_nothing_of_the_history(open_window, monkeypatch, size):
    driver = open_window(["word "] * 50)
    transcript = opened_on(driver, numbered(size))
    rendered, to_html = [], text_row.to_html
    monkeypatch.setattr(text_row, "to_html", lambda text: rendered.append(text) or to_html(text))
    driver.send("Go on")
    assert rendered
    assert all(text.startswith("word") for text in rendered)
    assert len(transcript.findChildren(QWidget)) < 300


def test_a_long_reply_is_rendered_only_where_it_is_in_view(open_window):
    driver = open_window("".join(f"Paragraph {number}.\n\n" for number in range(5000)))
    driver.send("Write a lot")
    assert "Paragraph 4999." in driver.visible_text()
    assert len(driver.transcript.shown) < 40


def test_it_follows_at_the_bottom_and_stays_put_when_scrolled_up(open_window):
    more = asyncio.Event()
    driver = open_window(["Line\n\n" * 60, "First end", more, "\n\nLine" * 60, " second end"])
    driver.type("Go")
    driver.enter()
    wait_until(lambda: "First end" in driver.visible_text())
    driver.transcript.turn_page(-1)
    before = positions(driver.transcript)
    driver.window.core.call(lambda _: more.set())
    driver.wait_until_idle()
    assert positions(driver.transcript) == before
    driver.click("Go to the latest message")
    assert "second end" in driver.visible_text()


def test_scrolling_moves_by_exactly_the_distance_and_reaches_both_ends(open_window):
    driver = open_window()
    transcript = opened_on(driver, numbered(300))
    bar = transcript.verticalScrollBar()
    for _ in range(40):
        before = positions(transcript)
        bar.setValue(bar.value() - 90)
        after = positions(transcript)
        assert {after[place] - before[place] for place in before.keys() & after.keys()} == {90}
    bar.setValue(0)
    assert driver.visible_text().startswith("Message 0")
    bar.setValue(bar.maximum() // 2)
    assert 100 < min(transcript.shown)[0] < 200
    bar.setValue(bar.maximum())
    assert "Message 299" in driver.visible_text()


def test_a_selection_runs_across_paragraphs_code_and_messages(open_window):
    transcript = opened_on(open_window(), ["Question", "One **two**\n\n```\nthree\n```\n\nFour"])
    rows, viewport = list(transcript.text_rows().values()), transcript.viewport()
    end = rows[-1].geometry().bottomRight()
    QTest.mousePress(viewport, LEFT, pos=rows[0].pos())
    QTest.mouseMove(viewport, end)
    QTest.mouseRelease(viewport, LEFT, pos=end)
    QTest.keyClick(transcript, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text() == "Question\n\nOne two\n\nthree\n\nFour"


def test_copy_code_gives_the_whole_block_exactly(open_window):
    code = "\n".join(f"def f{n}():\n\treturn '<{n}> &amp;'\n" for n in range(400)) + "end"
    driver = open_window()
    transcript = opened_on(driver, ["Code?", f"```python\n{code}\n```\nAfter."])
    transcript.scroll_to((0, 0))
    driver.click("Copy code")
    assert QApplication.clipboard().text() == code


def test_code_is_highlighted_and_keeps_its_spacing(open_window):
    code = "\ndef f():\n\n    return  1"
    transcript = opened_on(open_window(), ["Code?", f"```Python\n{code}\n```"])
    document = list(transcript.text_rows().values())[-1].document
    wait_until(lambda: len(document.firstBlock().textFormats()) > 3)
    assert document.toPlainText() == code


def test_a_link_opens_only_on_a_click(open_window, monkeypatch):
    visited = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: visited.append(url.toString()))
    reply = "[the web page](https://example.com)\n\n[a local file](notes.txt)"
    transcript = opened_on(open_window(), ["Links?", reply])
    spin(0.05)
    assert visited == []
    for row in list(transcript.text_rows().values())[1:]:
        QTest.mouseClick(transcript.viewport(), LEFT, pos=row.pos() + QPoint(INDENT + 20, 12))
    assert visited == ["https://example.com"]


def test_a_local_image_is_never_drawn(open_window, tmp_path):
    driver = open_window()
    path = tmp_path / "picture.png"
    driver.window.grab().save(str(path))
    reply = f'![a]({path}) ![b]({path.as_uri()}) <img src="{path}">'
    opened_on(driver, [reply, reply])
    assert "\ufffc" not in driver.visible_text()
    assert driver.visible_text().count("<img") == 2


def test_right_to_left_text_starts_at_the_right(open_window):
    transcript = opened_on(open_window(), ["你好", "مرحبا بالعالم"])
    row = list(transcript.text_rows().values())[-1]
    assert row.position_at(QPoint(row.width() - 1, 10)) == 0
    assert row.position_at(QPoint(row.width() // 2, 10)) == len("مرحبا بالعالم")


def test_rows_fill_the_view_in_order_after_any_scrolling_and_resizing(open_window):
    driver = open_window()
    transcript = opened_on(driver, numbered(60))
    bar = transcript.verticalScrollBar()

    @settings(max_examples=15)
    @given(st.lists(st.tuples(st.integers(-6000, 6000), st.integers(520, 900)), max_size=4))
    def check(moves):
        for by, height in moves:
            bar.setValue(bar.value() + by)
            driver.window.resize(1000, height)
            spin(0)
            boxes = [shown.widget.geometry() for _, shown in sorted(transcript.shown.items())]
            assert all(a.bottom() + 1 == b.top() for a, b in itertools.pairwise(boxes))
            assert boxes[0].top() <= 22  # The gaps at the two ends have no widgets.
            assert boxes[-1].bottom() + 1 >= transcript.viewport().height() - 16

    check()
