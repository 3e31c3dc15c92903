import asyncio
import json

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QInputMethodEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from coterie.app.wiring import Coterie
from coterie.runtime.models.seam import Notice, Working
from coterie.storage.errors import CoterieError
from coterie.storage.messages import Message, Text, Thinking, ToolCall
from tests.support.window import spin, store_chat, wait_until


def labels(widget):
    return "\n".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def stored(driver):
    [chat] = driver.app.store.chats()
    return driver.app.store.messages(chat.id)


def listed(driver):
    return [entry.text for entry in driver.window.sidebar.chats.entries if entry.chat]


def start(driver, text, until):
    driver.type(text)
    driver.enter()
    wait_until(lambda: until in driver.visible_text() + labels(driver.transcript))


def choose(button, text):
    button.menu().aboutToShow.emit()
    next(action for action in button.menu().actions() if text in action.text()).trigger()


def test_a_turn_shows_who_answered_and_why_and_joins_the_list(open_window):
    driver = open_window("Dear **Sam**")
    reply = driver.send("Write an email to Sam about the trip").reply
    assert driver.visible_text() == "Write an email to Sam about the trip\nDear Sam"
    assert "writer" in labels(driver.transcript)
    assert f"% sure · {reply.route.reason}" in labels(driver.transcript)
    assert driver.composer.text() == ""
    wait_until(lambda: listed(driver) == ["Write an email to Sam about the trip"])


def test_thinking_and_tool_calls_fold(open_window):
    call = ToolCall("calculate", {"expression": "17*23"})
    driver = open_window([Thinking("Use the tool"), call], "It is 391.")
    driver.send("@calculator Multiply 17 by 23")
    assert "391" in labels(driver.transcript)
    assert "Use the tool" not in driver.visible_text()
    driver.click("Thinking Use the tool")
    assert "Use the tool" in driver.visible_text()
    driver.transcript.requests.toggle.emit(f"{driver.transcript.branch[-1].id}/1")
    assert '"expression": "17*23"' in driver.visible_text()


def test_the_wait_and_notices_are_explained(open_window):
    driver = open_window(
        [Notice("Old turns were dropped."), Working("Reading", 0.5), asyncio.Event()]
    )
    start(driver, "Hi", until="Reading… 50%")
    assert "Old turns were dropped." in labels(driver.transcript)


def test_escape_stops_and_keeps_the_partial_reply(open_window):
    driver = open_window(["Half", asyncio.Event()])
    start(driver, "Hi", until="Half")
    QTest.keyClick(driver.composer.edit, Qt.Key.Key_Escape)
    driver.wait_until_idle()
    assert "Stopped" in labels(driver.transcript)
    assert (stored(driver)[-1].text, stored(driver)[-1].status) == ("Half", "stopped")


def test_a_failure_shows_inline_and_can_be_tried_again(open_window):
    driver = open_window([CoterieError("Out of memory.")], "Fine now.")
    driver.send("Hi")
    assert "Out of memory." in labels(driver.transcript)
    driver.click("Try again")
    wait_until(lambda: "Fine now." in driver.visible_text())


def test_a_failure_before_any_reply_shows_too(open_window):
    def missing():
        raise CoterieError("The model is gone.")

    driver = open_window(prepare=lambda app: setattr(app, "team", missing))
    driver.send("Hi")
    assert "The model is gone." in labels(driver.transcript)
    assert driver.buttons("Try again")


def test_a_model_that_dies_while_loading_can_be_loaded_again(open_window, monkeypatch):
    async def die():
        raise CoterieError("The engine stopped: illegal instruction.")

    driver = open_window()
    status = driver.chat.model_status
    with monkeypatch.context() as patch:
        patch.setattr(driver.model, "load", die)
        driver.window.session.load_model()
        wait_until(lambda: status.line.text() == "Could not be loaded")
    assert "illegal instruction" in labels(driver.window.banner)
    choose(status.switcher, "Load it again")
    wait_until(lambda: status.line.text().startswith("Ready"))


def test_regenerating_and_editing_keep_the_earlier_versions(open_window):
    driver = open_window("First", "Second", "Third")
    driver.send("Question")
    driver.click("Regenerate")
    driver.wait_until_idle()
    assert driver.visible_text() == "Question\nSecond"
    assert "2/2" in labels(driver.transcript)
    driver.type("a draft")
    driver.click("Edit message")
    driver.send(" again")
    assert driver.visible_text() == "Question again\nThird"
    assert driver.composer.text() == "a draft"
    driver.click("Previous version")
    assert driver.visible_text() == "Question\nSecond"
    driver.click("Previous version")
    assert driver.visible_text() == "Question\nFirst"
    first = driver.transcript.branch[-1]
    wait_until(lambda: driver.app.store.chat(first.chat_id).head == first.id)


def test_correcting_the_route_answers_again_and_teaches(open_window):
    driver = open_window(["Still going", asyncio.Event()], "Done")
    start(driver, text := "What is the capital of Peru?", until="Still going")
    assert driver.transcript.branch[-1].agent == "general"
    choose(driver.buttons("Wrong agent?")[0], "writer")
    driver.wait_until_idle()
    assert driver.transcript.branch[-1].agent == "writer"
    driver.window.new_chat()
    assert driver.send(text).reply.agent == "writer"


def test_a_reply_goes_on_and_is_saved_in_another_chat(open_window):
    more = asyncio.Event()
    driver = open_window(["Before", more, " after"], "Other")
    start(driver, "One", until="Before")
    first = driver.chat.chat_id
    driver.window.new_chat()
    driver.send("Two")
    driver.window.core.call(lambda _: more.set())
    driver.wait_until_idle()
    assert driver.visible_text() == "Two\nOther"
    assert driver.app.store.messages(first)[-1].text == "Before after"


def test_coming_back_to_a_reply_picks_it_up(open_window):
    more = asyncio.Event()
    driver = open_window(["Before", more, " after"])
    start(driver, "One", until="Before")
    first = driver.chat.chat_id
    driver.window.new_chat()
    driver.window.open_chat(first)
    assert driver.buttons("Stop")
    driver.window.core.call(lambda _: more.set())
    wait_until(lambda: driver.visible_text() == "One\nBefore after")


def test_closing_mid_reply_keeps_it_with_the_drafts(open_window):
    driver = open_window(["Half", asyncio.Event()])
    start(driver, "Hi", until="Half")
    driver.type("in the chat")
    driver.window.new_chat()
    driver.type("in a new one")
    driver.close()
    again = open_window()
    assert again.composer.text() == "in a new one"
    again.open(again.app.store.chats()[0])
    assert (again.visible_text(), again.composer.text()) == ("Hi\nHalf", "in the chat")


def test_a_reply_cut_off_by_a_crash_is_marked(open_window):
    driver = open_window()
    chat = store_chat(driver.app, "Chat", ["Hi"])
    cut = Message(chat.id, chat.head, "assistant", (Text("Ha"),), "general", status="streaming")
    driver.app.store.append(cut)
    driver.open(chat)
    assert "interrupted" in labels(driver.transcript)


def test_a_message_that_cannot_be_stored_comes_back(open_window, monkeypatch):
    driver = open_window()

    def full(*_):
        raise CoterieError("The disk is full.")

    monkeypatch.setattr(driver.app.store, "create", full)
    driver.send("Precious")
    assert driver.composer.text() == "Precious"
    assert "The disk is full." in labels(driver.chat)


def test_a_huge_paste_is_held_apart_and_never_lost(open_window):
    driver = open_window()
    driver.type("Summarise:")
    QApplication.clipboard().setText(pasted := "word " * 500_000)
    driver.composer.edit.paste()
    assert driver.composer.edit.text() == "Summarise:"
    assert "limit" in driver.send().error
    assert driver.composer.text() == f"Summarise:\n\n{pasted}"


def test_shift_enter_breaks_the_line_and_the_box_grows(open_window):
    driver = open_window()
    edit = driver.composer.edit
    height = edit.height()
    driver.type("a")
    QTest.keyClick(edit, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    driver.type("b")
    assert driver.composer.text() == "a\nb"
    wait_until(lambda: edit.height() > height)


def test_enter_while_composing_does_not_send(open_window):
    driver = open_window()
    driver.type("a")
    QApplication.sendEvent(driver.composer.edit, QInputMethodEvent("にほん", []))
    driver.enter()
    assert not driver.window.replies.busy
    commit = QInputMethodEvent()
    commit.setCommitString("日本")
    QApplication.sendEvent(driver.composer.edit, commit)
    driver.send()
    assert stored(driver)[0].text == "a日本"


@pytest.mark.parametrize("key", [Qt.Key.Key_Return, Qt.Key.Key_Tab])
def test_an_at_sign_completes_names(open_window, key):
    driver = open_window()
    driver.type("😀 @WR")
    QTest.keyClick(driver.composer.edit.popup, key)
    assert driver.composer.text() == "😀 @writer "
    assert driver.send("two plus two").reply.agent == "writer"


def test_the_picker_overrides_the_router(open_window):
    driver = open_window()
    choose(driver.buttons("Who answers: Auto")[0], "writer")
    assert driver.send("What is 17 times 23?").reply.agent == "writer"


def test_the_draft_is_evaluated_while_it_is_typed(open_window):
    driver = open_window()
    driver.click("Try: Why is the sky blue?")
    prepared = driver.model.prepared
    wait_until(lambda: prepared and "sky blue?" in prepared[-1][0].messages[-1].text)
    assert driver.app.store.chats() == []


def test_search_jumps_to_the_message_even_in_an_earlier_version(open_window):
    driver = open_window()
    texts = [f"Message {number}" for number in range(400)]
    texts[101] = "The quokka smiles"
    chat = store_chat(driver.app, "Animals", texts)
    driver.app.store.append(Message(chat.id, None, "user", (Text("Another start"),)))
    sidebar = driver.window.sidebar
    sidebar.search.setText("QUOKKA")
    wait_until(lambda: any(entry.snippet for entry in sidebar.chats.entries))
    QTest.keyClick(sidebar.search, Qt.Key.Key_Return)
    wait_until(lambda: "The quokka smiles" in driver.visible_text())
    assert driver.transcript.selected_text() == "quokka"


def test_rename_export_and_delete(open_window, answer_dialog, monkeypatch, tmp_path):
    driver = open_window("Answer")
    driver.send("Question")
    [menu] = wait_until(lambda: driver.buttons("Chat actions"))
    answer_dialog("Save", "旅行 <b>")
    choose(menu, "Rename")
    wait_until(lambda: listed(driver) == ["旅行 <b>"])
    for kind in ("Markdown", "JSON"):
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_, k=kind: (tmp_path / k, ""))
        choose(menu, kind)
        wait_until((tmp_path / kind).exists)
    assert "Answer" in (tmp_path / "Markdown").read_text(encoding="utf-8")
    assert json.loads((tmp_path / "JSON").read_bytes())[0]["title"] == "旅行 <b>"
    answer_dialog("Cancel")
    choose(menu, "Delete")
    assert driver.app.store.chats()
    answer_dialog("Delete")
    choose(menu, "Delete")
    wait_until(lambda: listed(driver) == [])
    assert driver.chat.welcome.isVisible()


@pytest.mark.parametrize("store", ["sqlite", "json"])
def test_what_another_process_writes_appears_without_polling(open_window, home, store):
    home.mkdir()
    (home / "config.toml").write_text(f'[history]\nstore = "{store}"\n')
    driver = open_window()
    other = Coterie()
    chat = store_chat(other, "From the terminal", ["Hi"])
    wait_until(lambda: listed(driver) == ["From the terminal"])
    driver.open(chat)
    other.store.append(Message(chat.id, chat.head, "assistant", (Text("Hello"),), "general"))
    wait_until(lambda: driver.visible_text() == "Hi\nHello")
    driver.type("unsent")
    other.store.delete(chat.id)
    other.store.close()
    wait_until(lambda: driver.chat.chat_id is None)
    assert driver.composer.text() == "unsent"
    spin(0.7)
    reads = []
    driver.window.session.chats_changed.connect(lambda: reads.append(1))
    spin(1)
    assert reads == []
