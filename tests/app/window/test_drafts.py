from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from coterie.app.window.chat.drafts import Drafts
from coterie.app.window.chat.unsent import Unsent
from coterie.app.window.remembered import Remembered
from coterie.storage.messages import Message, Text
from tests.support.window import store_chat, wait_until


class Box:
    held = Unsent()

    def unsent(self):
        return self.held

    def show_unsent(self, unsent):
        self.held = unsent

    def set_editing(self, editing):
        pass


ACTIONS = st.sampled_from(["type", "switch", "edit", "give back", "send"])


@given(st.lists(st.tuples(ACTIONS, st.sampled_from([None, "a", "b"]))))
def test_each_word_is_sent_or_kept_exactly_once(steps):
    box, kept, written, sent = Box(), {}, [], []
    drafts = Drafts(box, kept)
    for number, (action, chat) in enumerate(steps):
        word = Unsent(f"w{number}")
        if action == "type":
            box.held += word
        elif action == "give back":
            drafts.give_back(chat, word)
        elif action == "switch":
            drafts.switch_to(chat)
        elif action == "edit":
            drafts.edit(Message("a", None, "user", (Text("old"),)))
        else:
            sent.append(box.held)
            drafts.show()
        written += [word.text] * (action in ("type", "give back"))
    drafts.put_by()
    found = " ".join(unsent.text for unsent in (*sent, *kept.values())).split()
    assert Counter(word for word in found if word != "old") == Counter(written)


def test_drafts_are_read_as_they_were_saved(tmp_path):
    drafts = st.builds(Unsent, st.text(), st.lists(st.text(), max_size=2, unique=True).map(tuple))

    @given(st.dictionaries(st.text(), drafts.filter(bool), max_size=2))
    def check(kept):
        (tmp_path / "window.json").unlink(missing_ok=True)
        Remembered(drafts=kept).save(tmp_path / "window.json")
        assert Remembered.load(tmp_path / "window.json").drafts == kept

    check()


def test_a_draft_behind_an_edit_outlives_a_chat_that_another_program_deletes(open_window):
    driver = open_window()
    chat = store_chat(driver.app, "Chat", ["Hi", "Hello"])
    driver.window.session.refresh_chats()
    wait_until(lambda: driver.window.session.chats)
    driver.open(chat)
    driver.type("precious")
    driver.chat.edit_last()
    driver.app.store.delete(chat.id)
    driver.window.session.refresh_chats()
    wait_until(lambda: driver.chat.chat_id is None)
    assert driver.composer.text() == "precious"


def test_two_windows_keep_each_others_drafts(tmp_path):
    path = tmp_path / "window.json"
    Remembered(drafts={"sent": Unsent("Old"), "idle": Unsent("Kept")}).save(path)
    first, second = Remembered.load(path), Remembered.load(path)
    del first.drafts["sent"]
    first.drafts |= {"a": Unsent("Only first"), "": Unsent("One")}
    second.drafts[""] = Unsent("Two")
    first.save(path)
    second.save(path)
    texts = {key: draft.text for key, draft in Remembered.load(path).drafts.items()}
    assert texts == {"idle": "Kept", "a": "Only first", "": "One\n\nTwo"}
