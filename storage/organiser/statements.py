"""Which remembered statements a newer one has replaced.

Wording decides this, not embeddings: to those, two allergies look more alike than two addresses,
and dropping an allergy is far worse than keeping an old address.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

from coterie.storage.organiser.entries import MAX_ENTRIES, Book, Entry, Memory

_SPELLED_OUT = {
    r"\bcan'?t\b|\bcannot\b": "can not",
    r"n't\b": " not",
    r"\bI'm\b": "I am",
    r"\b(I|we)'ve\b": r"\1 have",
    r"\bfavorite\b": "favourite",
    r"\b(?:has )?changed to\b": "is",
    r"\b(?:now|nowadays|these days|from now on|actually|currently|new(?= (?-i:[a-z]))|just|again"
    r"|instead|any ?more|still|really|do|does|a|an)\b|[.,!]+(?!\w)": " ",
    r"\b(?:not|no longer|never)\b": " ",
}
# A person has one of each of these at a time.
_ONE_AT_A_TIME = {
    "name": r"(?:my name is|call me|I am called|I go by|I prefer to be called) ",
    "home": r"(?:I|we) (?:live|am living|are living|(?:have )?moved) (?:in|at|to) ",
    "employer": r"I work (?:at|for) (?!home|night|weekend)",
    "job": r"(?:I work as|my job is) ",
    "age": r"I am \d+(?: years old)?$",
    "car": r"I drive (?!to|on|in|at|for|my|the)",
    "parking": r"(?:I (?:have )?parked|(?:my|the) car is parked) ",
    "language": r"(?:always )?(?:answer|reply|respond)(?: to)?(?: me)? in (?-i:[A-Z])",
}
_STATEMENT = re.compile(r"(?i)(?:(?:my|our|the) )?(?!I |we )(.+?) (is|are) (.+)")
_ATTRIBUTE = re.compile(
    r"(?i)\bfavourite\b|\b(?:name|number|code|pin|password|address|e-?mail|birthday|anniversary"
    r"|size|colou?r|age|weight|height|postcode|plate|budget|deadline|day|date|time|zone|spot|type"
    r"|goal|title|username|id|language)$"
)
_WHEREABOUTS = re.compile(r"(?i)(?:in|on|under|behind|inside|next to) (?:the|my|our) ")
_PERSON = re.compile(
    r"(?i)\b(?:wife|husband|partner|son|daughter|mum|mom|mother|dad|father|brother|sister|friend"
    r"|kids|children|boss)$"
)


def replacements(memories: Sequence[Memory]) -> dict[str, Memory]:
    """By the id of each outdated memory, the one that now holds. The oldest comes first."""
    newest: dict[str, Memory] = {}
    replaced = {}
    for memory in reversed(memories):
        topics = _topics(memory.text)
        if winner := next((newest[topic] for topic in topics if topic in newest), None):
            replaced[memory.id] = winner
        newest |= {topic: winner or memory for topic in topics if topic not in newest}
    return replaced


def current(memories: Sequence[Memory]) -> list[Memory]:
    replaced = replacements(memories)
    return [memory for memory in memories if memory.id not in replaced]


def remove_with_outdated(book: Book, entries: Sequence[Entry]) -> None:
    """What a deleted memory had replaced must not come back in its place."""
    gone = {entry.id for entry in entries}
    outdated = [old for old, new in replacements(book.all(Memory)).items() if new.id in gone]
    for entry_id in [*outdated, *gone]:
        if book.get(entry_id):
            book.remove(entry_id)


@lru_cache(MAX_ENTRIES)
def _topics(text: str) -> tuple[str, ...]:
    """Two statements with a topic in common cannot both hold, or say the same."""
    text = text.replace("’", "'")
    denies = re.search(r"(?i)n't\b|\b(?:not|no longer|never)\b", text)
    for pattern, replacement in _SPELLED_OUT.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    text = " ".join(text.split())
    topics = [re.sub(r"^i (?:love|hate|dislike|enjoy) ", "i like ", text.casefold())]
    # A denial replaces only its opposite, and a second clause may hold something else.
    if denies or re.search(r"(?i)\b(?:and|but|also|other|another)\b", text):
        return tuple(topics)
    topics += [name for name, opening in _ONE_AT_A_TIME.items() if re.match(opening, text, re.I)]
    if found := _STATEMENT.fullmatch(text):
        subject, value = found[1].casefold(), found[3]
        if _ATTRIBUTE.search(subject):
            topics.append(f"{subject} =")
        elif _WHEREABOUTS.match(value) and not _PERSON.search(subject):
            topics.append(f"{subject} @")
        elif found[2] == "is":
            shape = re.sub(r"\S*\d\S*(?: ?[ap]m)?|\b[A-Z][a-z]+days?\b", "#", value)
            is_name = re.fullmatch(r"(?:called |named )?[A-Z]\S*(?: [A-Z]\S*)*", shape)
            named = is_name and not _PERSON.search(subject) and found[1].islower()
            topics.append(f"{subject} = {'name' if named else shape}")
    return tuple(topics)
