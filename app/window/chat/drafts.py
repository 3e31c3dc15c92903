"""Keeps what is written and not sent, through changes of chat, edits and failures."""

from coterie.app.window.chat.composer import Composer
from coterie.app.window.chat.unsent import Unsent
from coterie.storage.messages import Message


class Drafts:
    """The composer holds the draft of the chat in view, or an edit. `kept` holds the others."""

    def __init__(self, composer: Composer, kept: dict[str, Unsent]) -> None:
        self.editing: Message | None = None
        self._composer, self._kept = composer, kept
        self._key = ""  # The chat in view; "" is the new chat.
        self.show()

    def show(self) -> None:
        """Put the chat's draft in the composer, in place of what was sent or given up."""
        self._set_editing(None)
        self._composer.show_unsent(self._kept.pop(self._key, Unsent()))

    def put_by(self) -> None:
        """Keep what is in the composer, which is about to go. An edit joins the draft before."""
        unsent = self._composer.unsent()
        if not self.editing or unsent.text != self.editing.text:
            self._keep(self._key, self._kept.get(self._key, Unsent()) + unsent)

    def switch_to(self, chat_id: str | None) -> None:
        self.put_by()
        self._key = chat_id or ""
        self.show()

    def name_new_chat(self, chat_id: str) -> None:
        self._key = chat_id

    def edit(self, message: Message) -> None:
        self.put_by()
        self._set_editing(message)
        self._composer.show_unsent(Unsent(message.text))

    def give_back(self, chat_id: str | None, unsent: Unsent) -> None:
        key = chat_id or ""
        if key == self._key and not self.editing:
            self._composer.show_unsent(unsent + self._composer.unsent())
        else:
            self._keep(key, unsent + self._kept.get(key, Unsent()))

    def take(self, chat_id: str) -> Unsent:
        """Remove the draft of a chat that is out of view."""
        return self._kept.pop(chat_id, Unsent())

    def _keep(self, key: str, unsent: Unsent) -> None:
        if unsent:
            self._kept[key] = unsent

    def _set_editing(self, message: Message | None) -> None:
        self.editing = message
        self._composer.set_editing(message is not None)
