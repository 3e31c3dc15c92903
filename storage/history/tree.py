"""Walks over a chat's tree of message versions."""

from collections import defaultdict
from collections.abc import Iterable

from coterie.storage.messages import Message


class MessageTree:
    def __init__(self, messages: Iterable[Message] = ()) -> None:
        self._by_id: dict[str, Message] = {}
        self._children: defaultdict[str | None, list[str]] = defaultdict(list)
        for message in messages:
            self.put(message)

    def __contains__(self, message_id: str) -> bool:
        return message_id in self._by_id

    def __getitem__(self, message_id: str) -> Message:
        return self._by_id[message_id]

    def put(self, message: Message) -> None:
        """Add a message, or replace the one with its id."""
        if message.id not in self._by_id:
            self._children[message.parent_id].append(message.id)
        self._by_id[message.id] = message

    def branch(self, head: str | None) -> list[Message]:
        """The conversation that ends at `head`, oldest first."""
        found: dict[str, Message] = {}
        while head is not None and head in self._by_id and head not in found:
            found[head] = self._by_id[head]
            head = found[head].parent_id
        return list(reversed(found.values()))

    def versions(self, message_id: str) -> list[str]:
        """The ids of a message and its siblings, oldest first."""
        return list(self._children[self._by_id[message_id].parent_id])

    def latest_leaf(self, message_id: str) -> str:
        """Where the conversation below a message ends, taking the newest version at each fork."""
        seen = set()  # A file that was edited by hand may hold a loop.
        while message_id not in seen and (children := self._children.get(message_id)):
            seen.add(message_id)
            message_id = children[-1]
        return message_id
