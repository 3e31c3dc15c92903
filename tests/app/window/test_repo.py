import asyncio
import threading

import pytest
from PySide6.QtWidgets import QLabel

from coterie.app.window.repo.page import RepoPage
from tests.support.repos import make_repo, put
from tests.support.squads import FIX, PROJECT, TASK, Script, call
from tests.support.window import wait_until


@pytest.fixture
def root(tmp_path):
    return make_repo(tmp_path / "calc", PROJECT)


@pytest.fixture
def open_panel(open_window, root):
    def opened(**replies):
        driver = open_window(prepare=Script(**replies).install)
        driver.window.open_repository(root)
        panel = driver.window.current_page.panel
        wait_until(panel.form.isVisible)
        return driver, panel

    return opened


def start(driver, panel, workflow="team"):
    panel.form.task.setPlainText(TASK)
    panel.form.workflow.set(workflow)
    driver.click("Start")


def reach(panel, standing):
    wait_until(lambda: panel.run_view.run and panel.run_view.run.standing == standing)


def labels(widget):
    return [label.text() for label in widget.findChildren(QLabel) if label.isVisible()]


def test_from_a_task_to_the_merge(open_panel, root):
    driver, panel = open_panel(build=[[call("ask_user", question="<b>Plus?</b>"), FIX]])
    assert panel.form.checks.toPlainText() == "python3 -m unittest"
    put(root, {"notes.txt": "mine"})
    start(driver, panel)
    driver.click("Leave them out")
    wait_until(lambda: "Backend asks: <b>Plus?</b>" in labels(panel))
    panel.run_view.question.words.setText("Yes")
    driver.click("Send", panel)
    reach(panel, "Passed")
    driver.click("Changes")
    wait_until(lambda: "+    return a + b" in panel.run_view.diff.toPlainText())
    driver.click("Tests")
    assert "[exit 0]" in panel.run_view.tests.toPlainText()
    driver.click("Merge")
    reach(panel, "Merged")
    assert "a + b" in (root / "calc.py").read_text()


def test_chat_works_during_a_run_which_can_be_paused_undone_and_discarded(
    open_panel, answer_dialog
):
    stalled = threading.Event()

    async def stall():
        stalled.set()
        await asyncio.Future()

    driver, panel = open_panel(build=[[stall], [FIX]], words=["Hello there."])
    start(driver, panel, "pipeline")
    wait_until(stalled.is_set)
    driver.window.show_chat()
    assert driver.send("Tell me a joke").reply.text == "Hello there."
    driver.window.show_page(RepoPage)
    driver.click("Pause")
    reach(panel, "Paused")
    answer_dialog("Go on")
    driver.click("Resume")
    reach(panel, "Passed")
    answer_dialog("Undo")
    driver.click("Undo step 6")
    reach(panel, "Paused")
    assert len(panel.run_view.activity.rows) == 5
    answer_dialog("Discard")
    driver.click("Discard")
    reach(panel, "Discarded")


def test_a_charter_and_a_model_are_saved_in_their_own_places(open_panel, root, home):
    driver, panel = open_panel()
    driver.click("Team")
    driver.click("Create the team")
    driver.click("Backend")
    panel.team.charter.appendPlainText("Be terse.")
    driver.click("Save")
    wait_until(lambda: "Be terse." in (root / ".squad/agents/backend/charter.md").read_text())
    panel.team.model.edited.emit("smollm2-135m")
    wait_until(lambda: driver.app.settings.squad.roles == {"backend": "smollm2-135m"})


def test_a_folder_that_is_no_repository(open_panel, tmp_path):
    driver, panel = open_panel()
    driver.window.session.repo.open(tmp_path)
    wait_until(lambda: "not a git repository" in panel.failure.label.text())
    assert panel.form.isVisible()
