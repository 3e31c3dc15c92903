"""The tool that looks through what is remembered, the notes and earlier chats."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date, timedelta

from coterie.storage.documents.quoting import excerpts
from coterie.storage.documents.seam import Hit, Passage
from coterie.storage.documents.sentences import sentences
from coterie.storage.documents.words import content_words
from coterie.storage.history.store import ChatStore
from coterie.storage.history.tree import MessageTree
from coterie.storage.messages import Chat, Data, Record, Source, ToolCall
from coterie.storage.organiser.entries import Entry, Item, Memory, Note
from coterie.storage.organiser.recall import Recall
from coterie.storage.organiser.statements import current
from coterie.storage.organiser.store import OrganiserStore
from coterie.tools.seam import Caller, current_caller

_ABOUT_CHATS = re.compile(
    r"(?i)\b(?:talk(?:ed|ing)?|discuss(?:ed)?|chats?|chatted|conversations?|ask(?:ed)?|told|earlier"
    r"|before|previous(?:ly)?|past|last|time|other day|yesterday|today|week|remember|remind|recall"
    r"|notes?|ever|that|gave|again)\b"
)
_THIS_CHAT = re.compile(
    r"(?i)\b(?:(?P<start>first|at the (?:start|beginning))|so far|in this (?:chat|conversation))\b"
)
_PERIODS = {"yesterday": (1, 1), "today": (0, 0), "this week": (0, 6), "last week": (1, 14)}
_CHATS_READ = 5
_CHATS_LISTED = 10
_START_MESSAGES = 3
_OUTLINE_MESSAGES = 30
_OUTLINE_WIDTH = 120
_MAX_WORDS = 6
_TOKENS = 200
_LONGEST_MESSAGE = 6000


class Past:
    def __init__(
        self,
        store: OrganiserStore,
        recall: Recall,
        history: Callable[[], ChatStore],
        own_tools: Callable[[], set[str]],
    ) -> None:
        self._store, self._recall, self._history = store, recall, history
        self._own_tools = own_tools

    def look_back(self, query: str) -> Data:
        """Search what the user said before: memories, notes and earlier chats."""
        topic = _ABOUT_CHATS.sub(" ", _THIS_CHAT.sub(" ", query))
        wanted = {*content_words(topic)}
        if not wanted and (part := _THIS_CHAT.search(query)):
            return self._outline(only_start=bool(part["start"]))
        chats = self._chats_of_period(query)
        if not wanted:
            lines = [f"- {chat.title} ({_day(chat):%d %B})" for chat in chats[:_CHATS_LISTED]]
            return _said(
                "\n".join(["Those chats were:", *lines]) if lines else "I found no such chats."
            )
        found = [*self._kept(topic, wanted), *self._spoken(topic, wanted, chats)]
        if not found:
            return _said("I found nothing about that in your notes, memories or earlier chats.")
        hits = sorted(found, key=lambda hit: -hit.score)
        passages = excerpts(topic, hits, None, _TOKENS)
        records = (Record({"text": f"{p.source.place}: {p.text}"}) for p in passages)
        return Data(tuple(records), prose=True)

    def _outline(self, *, only_start: bool) -> Data:
        history, here = self._history(), current_caller.get(Caller()).chat_id
        head = next((chat.head for chat in history.chats() if chat.id == here), None)
        branch = MessageTree(history.messages(here)).branch(head) if here and head else []
        said = [" ".join(m.text[:_OUTLINE_WIDTH].split()) for m in branch if m.role == "user"][:-1]
        if not said:
            return _said("This chat has only just begun.")
        shown = said[: _START_MESSAGES if only_start else _OUTLINE_MESSAGES]
        more = [f"and {len(said) - len(shown)} more"] * (not only_start and shown != said)
        title = "You began with:" if only_start else "In this chat you said:"
        return _said("\n".join([title, *(f"- {line}" for line in [*shown, *more])]))

    def _kept(self, topic: str, wanted: set[str]) -> Iterator[Hit]:
        book = self._store.read()
        memories = current(book.all(Memory))
        close = self._recall.nearest(topic, memories)[:1]
        entries: list[Entry] = [*memories, *book.all(Note), *book.all(Item)]
        for entry in entries:
            share = max(_share(entry.text, wanted), 0.5 * (entry in close))
            if share >= 0.5:
                yield _hit(entry.text, f"Your {entry.kind}", share + 0.1)

    def _spoken(self, topic: str, wanted: set[str], chats: list[Chat]) -> Iterator[Hit]:
        history, allowed = self._history(), {chat.id: chat for chat in chats}
        words = [word for word in re.findall(r"\w+", topic) if content_words(word)][:_MAX_WORDS]
        searches = [" ".join(words), *(word.removesuffix("s") for word in words)]
        votes = Counter(
            h.chat.id for s in searches for h in history.search(s) if h.chat.id in allowed
        )
        for chat_id, _ in votes.most_common(_CHATS_READ):
            chat = allowed[chat_id]
            branch = MessageTree(history.messages(chat_id)).branch(chat.head) if chat.head else []
            for asked, reply in zip(branch, [*branch[1:], None], strict=False):
                calls = {p.name for p in (reply.parts if reply else ()) if isinstance(p, ToolCall)}
                # What the user has since deleted from the organiser must not come back this way.
                if asked.role != "user" or calls & self._own_tools():
                    continue
                answer = reply.text if reply and reply.role == "assistant" else ""
                if (share := _share(f"{asked.text} {answer}", wanted)) >= 0.5:
                    day = f"On {_day(chat).day} {_day(chat):%B}"
                    if _tells(asked.text) or not answer:
                        yield _hit(asked.text, f"{day} you said", share)
                    if answer and (not _tells(asked.text) or "?" in asked.text):
                        about = f"{day} you asked “{' '.join(asked.text[:100].split())}” and I said"
                        yield _hit(answer, about, share)

    def _chats_of_period(self, query: str) -> list[Chat]:
        here = current_caller.get(Caller()).chat_id
        chats = [chat for chat in self._history().chats() if chat.id != here]
        for words, (nearest, farthest) in _PERIODS.items():
            if words in query.casefold():
                first, last = (date.today() - timedelta(days) for days in (farthest, nearest))
                return [
                    c
                    for c in chats
                    if _day(c) >= first and date.fromtimestamp(c.created_at) <= last
                ]
        return chats


def _tells(text: str) -> bool:
    """Whether the user's message is itself the news, and the reply only comments on it."""
    return bool(re.match(r"(?i)(?:I|my|we|our)\b", text))


def _day(chat: Chat) -> date:
    return date.fromtimestamp(chat.updated_at)


def _share(text: str, wanted: set[str]) -> float:
    return len(wanted & {*content_words(text[:_LONGEST_MESSAGE])}) / len(wanted)


def _hit(text: str, origin: str, score: float) -> Hit:
    return Hit(
        Passage("\n".join(sentences(text[:_LONGEST_MESSAGE])), Source("", place=origin)), score
    )


def _said(text: str) -> Data:
    return Data((Record({"text": text}),), prose=True, final=True)
