"""Approvals, attachments, and the pages for tools, documents and the organiser."""

import json
import sys

from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QLabel, QPlainTextEdit

from coterie.app.window.pages import tool_editors
from coterie.app.window.pages.documents import DocumentsPage
from coterie.app.window.pages.organiser import OrganiserPage
from coterie.app.window.pages.tool_inspector import ToolInspector
from coterie.app.window.pages.tools import ToolsPage
from coterie.app.window.transcript.table import Table
from coterie.storage.messages import ToolCall
from tests.support.documents import write_pdf
from tests.support.turns import add_agent, write
from tests.support.window import wait_until


def words_in(widget):
    labels = [label.text() for label in widget.findChildren(QLabel) if label.isVisible()]
    return "\n".join([*labels, *(box.toPlainText() for box in widget.findChildren(QPlainTextEdit))])


def test_a_tool_runs_once_its_arguments_are_approved_and_its_records_show(open_window, home):
    tool = 'def order(item: str) -> list:\n    """Order an item."""\n'
    write(home / "tools/shop.py", tool + '    return [{"item": item, "n": n} for n in (1, 2)]')
    add_agent(home, "shop", kind="grounded", tools="[order]")
    driver = open_window([ToolCall("order", {"item": "<b>tea</b>"})], "")
    wait_until(lambda: any(spec.name == "order" for spec in driver.window.session.overview.tools))
    driver.type("@shop Order some tea")
    driver.enter()
    wait_until(lambda: driver.buttons("Allow once"))
    assert "<b>tea</b>" in words_in(driver.transcript)
    driver.click("Allow once")
    driver.wait_until_idle()
    [table] = wait_until(
        lambda: [t for t in driver.transcript.findChildren(Table) if t.isVisible()]
    )
    assert table.model().rowCount() == 2


def test_a_click_on_a_source_opens_it(open_window, tmp_path):
    driver = open_window("The key is under the fern.")
    driver.composer.files.add([str(write(tmp_path / "house.txt", "The key is under the fern."))])
    driver.send("Where is the key?")
    driver.click("Open house.txt · line 1")
    from PySide6.QtWidgets import QApplication

    from coterie.app.window.opening import TextViewer

    [viewer] = wait_until(
        lambda: [w for w in QApplication.topLevelWidgets() if isinstance(w, TextViewer)]
    )
    assert viewer.text.textCursor().selectedText() == "The key is under the fern."
    viewer.close()


def test_servers_are_added_tried_and_their_errors_shown(open_window):
    driver = open_window()
    page = driver.window.show_page(ToolsPage)
    dying = {"command": sys.executable, "args": ["-c", "exit('No licence for this seat')"]}
    editor = tool_editors.add_servers(page, driver.window.session)
    editor.fields[0].setPlainText("{oops")
    editor.save()
    wait_until(editor.refusal.isVisible)
    servers = {"time": {"command": "mcp-server-time"}, "dying": dying}
    editor.fields[0].setPlainText(json.dumps({"mcpServers": servers}))
    editor.save()
    wait_until(lambda: "It exited with status 1: No licence for this seat" in words_in(page))
    driver.click("2 tools")
    driver.click("Inspect time.get_current_time")
    inspector = page.findChild(ToolInspector)
    inspector.inputs["timezone"].setText("Asia/Tokyo")
    inspector.run_button.click()
    wait_until(lambda: "+09:00" in inspector.output.toPlainText())
    inspector.close()


def test_a_server_that_fails_is_put_right_in_place(open_window):
    driver = open_window()
    wrong = {"time": {"command": "mcp-server-time", "args": ["--no-such-option"]}}
    write(driver.app.paths.mcp_config, f"// Mine\n{json.dumps({'mcpServers': wrong})}")
    page = driver.window.show_page(ToolsPage)
    tool_editors.edit_server(page, driver.window.session, "time")
    editor = wait_until(lambda: page.findChild(tool_editors.Editor))
    mended = editor.fields[0].toPlainText().replace('"--no-such-option"', "")
    editor.fields[0].setPlainText(mended.replace('"time"', '"clock"'))
    editor.save()
    wait_until(editor.refusal.isVisible)
    editor.fields[0].setPlainText(mended)
    editor.save()
    wait_until(lambda: driver.buttons("2 tools"))
    assert driver.app.paths.mcp_config.read_text().startswith("// Mine")


def test_a_folder_is_indexed_and_its_unreadable_files_named(open_window, tmp_path):
    write(tmp_path / "docs/a.txt", "Bees.")
    write_pdf(tmp_path / "docs/scan.pdf", [None])
    page = open_window().window.show_page(DocumentsPage)
    page.add(tmp_path / "docs")
    wait_until(lambda: "1 file" in words_in(page) and "It is scanned" in words_in(page))


def test_a_timer_is_announced_and_a_memory_can_be_deleted(open_window, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path=/nonexistent")
    driver = open_window()
    driver.send("Set a timer for 1 second")
    driver.send("Remember that I keep bees")
    assert wait_until(lambda: driver.window.announcements.texts) == ["Time is up: Timer (1 second)"]
    page = driver.window.show_page(OrganiserPage)
    driver.click("Delete I keep bees")
    wait_until(lambda: "bees" not in words_in(page))
    assert driver.app.organiser.recall("bees").standing == ()


def test_a_dropped_folder_is_taken_as_a_copy(open_window, tmp_path):
    driver, data, actions = open_window(), QMimeData(), Qt.DropAction
    (folder := tmp_path / "notes").mkdir()
    data.setUrls([QUrl.fromLocalFile(str(folder))])
    offered = actions.MoveAction | actions.CopyAction
    keys = Qt.KeyboardModifier.ShiftModifier  # Proposes a move.
    drop = QDropEvent(QPointF(), offered, data, Qt.MouseButton.LeftButton, keys)
    driver.window.show_page(DocumentsPage).dropEvent(drop)
    assert drop.isAccepted() and drop.dropAction() == actions.CopyAction
    wait_until(lambda: driver.app.settings.documents.folders)
