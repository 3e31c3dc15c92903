"""The window's side of voice, with the real speech models in a simulated room."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from coterie.app.parts import voice as voice_part
from coterie.app.window.pages.voice import VoicePage
from coterie.app.window.tray import Tray
from coterie.voice.hearing.ears import Ears
from tests.support.turns import write
from tests.support.window import spin, wait_until

QUESTION = "What is the capital of Italy?"


@pytest.fixture
def talking(open_window, room, speech_models, monkeypatch):
    def opened(*replies):
        speech_models.ears = Ears()
        monkeypatch.setattr(voice_part, "_load_models", lambda *_: speech_models)
        driver = open_window(*replies)
        driver.click("Talk")
        wait_until(lambda: driver.window.voice.status and room.device("output"))
        return driver

    return opened


def run_until(room, condition):
    def step():
        for _ in range(3):
            room.step()
        return condition()

    wait_until(step)


def test_a_spoken_turn_shows_in_the_chat_which_then_takes_typing(talking, room, user):
    driver = talking("It is Rome.")
    window, bar = driver.window, driver.window.voice_bar
    wait_until(lambda: bar.title.text() == "Listening")
    assert bar.microphone.text() == "Microphone on" and "microphone on" in window.windowTitle()
    room.say(user(0.5, QUESTION))
    shown = []
    window.voice.changed.connect(lambda: shown.append((bar.title.text(), bar.caption.text())))
    run_until(room, lambda: any(bar.meter.levels))
    run_until(room, lambda: ("Speaking", "It is Rome.") in shown)
    run_until(room, lambda: not window.replies.busy)
    assert QUESTION in driver.visible_text() and "It is Rome." in driver.visible_text()

    driver.send("And of Spain?")
    assert len(driver.transcript.branch) == 4
    driver.click("Mute")
    wait_until(lambda: bar.microphone.text() == "Microphone off")
    assert room.device("input") is None
    driver.click("Turn voice off")
    wait_until(lambda: bar.isHidden() and not room.streams)
    assert window.windowTitle() == "Coterie"


def test_stop_silences_a_spoken_reply(talking, room, user):
    driver = talking("It is Rome. " * 30)
    room.say(user(0.5, QUESTION))
    run_until(room, room.sounds)
    driver.click("Stop")
    driver.wait_until_idle()
    run_until(room, lambda: driver.window.voice_bar.title.text() == "Listening")
    assert room.sounds()[-1][1] - room.sounds()[0][0] < 15
    assert driver.transcript.branch[-1].status == "stopped"


def test_the_talk_key_opens_the_microphone_while_held(home, talking, room):
    write(home / "config.toml", "[voice]\npush_to_talk = true\n")
    driver = talking()
    assert room.device("input") is None
    QTest.keyPress(driver.composer.edit, Qt.Key.Key_F8)
    wait_until(lambda: driver.window.voice.microphone_open)
    QTest.keyRelease(driver.composer.edit, Qt.Key.Key_F8)
    wait_until(lambda: not driver.window.voice.microphone_open)


def test_voice_and_reminders_carry_on_from_the_tray(talking, room, monkeypatch):
    window = talking().window
    monkeypatch.setattr(Tray, "isSystemTrayAvailable", lambda _: True)
    monkeypatch.setattr(Tray, "show", lambda _: None)
    assert not window.close() and window.isHidden()
    window.session.announced.emit("Reminder: call the dentist.")
    run_until(room, room.sounds)
    assert window.tray.toolTip() == "Coterie: microphone on"
    window.tray.bring_back()
    assert window.isVisible()


def test_without_a_microphone_it_says_so_and_chat_works(talking, room):
    driver = talking("Hello.")
    room.plugged.clear()
    wait_until(lambda: "There is no microphone" in driver.window.voice_bar.caption.text())
    assert driver.send("Hi").reply.text == "Hello."


def test_the_page_offers_devices_and_the_voices_of_the_language(open_window, room, answer_dialog):
    room.plugged["USB Headset"] = room.plugged["Built-in"]
    driver = open_window()
    fields = driver.window.show_page(VoicePage).fields
    wait_until(lambda: fields["voice.microphone"].findData("USB Headset") > 0)
    for key, value in (("voice.voice", "en_gb-cori-high"), ("voice.language", "de")):
        fields[key].edited.emit(value)
    wait_until(lambda: fields["voice.voice"].currentText() == "Thorsten (DE)")
    assert driver.app.settings.voice.choices == ("whisper-base", "de_de-thorsten-medium")

    answer_dialog("Cancel")  # To the download.
    driver.window.voice.start()
    spin(0.1)
    assert not driver.window.voice.on


@pytest.mark.parametrize("off_first", [False, True])
def test_a_new_voice_does_not_reopen_a_microphone_that_was_turned_off(
    talking, monkeypatch, off_first
):
    window, starts = talking().window, []
    voice, session = window.voice, window.session
    monkeypatch.setattr(voice, "start", lambda: starts.append(1))
    settings = session.overview.settings
    changed = replace(settings, voice=replace(settings.voice, language="de"))
    session.overview = replace(session.overview, settings=changed)
    for step in (session.changed.emit, voice.stop)[:: -1 if off_first else 1]:
        step()
    wait_until(lambda: not voice.on)
    assert not starts
