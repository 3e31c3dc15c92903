"""What a query matches, in both stores.

Text is reduced to terms: its words without case or accents. A query word matches where its terms
occur in a row, the last of them as a prefix. The SQLite index holds these terms, so a change to
them needs a migration that rebuilds it.
"""

import bisect
import re
import unicodedata

from coterie.storage.errors import CoterieError
from coterie.storage.history.store import SearchHit
from coterie.storage.messages import Chat, Message

MAX_QUERY_CHARACTERS = 1000
_SNIPPET_LEAD = 30
_SNIPPET_LENGTH = 140
# One call on a whole paste would hold the GIL, and so the window, for too long.
_PIECE = re.compile(r"(?s).{1,20000}\S*")

# Scripts that put no spaces between words, or join particles to a word's front. Each character
# starts a term of two, so that a query matches anywhere.
_UNSPACED = re.compile(
    "["
    "\u05d0-\u05f2\u0620-\u06ff\u0750-\u077f"  # Hebrew, Arabic
    "\u0e00-\u109f\u1200-\u139f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar, Ethiopic, Khmer
    "\u3005-\u9fff\U00020000-\U0003ffff"  # Kana, Han
    "\ua000-\ua4cf\uac00-\ud7af"  # Yi, Hangul
    "]+"
)
# Marks that writers may leave out: accents, Hebrew and Arabic vowel points, the nukta, and
# invisible joiners and selectors. The vowel signs of Indic scripts spell the word, and stay.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u093c"
    "\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f]"
)
_UNSTROKED = str.maketrans("øłđħı", "oldhi")
# A stretch of text that ends between two words, where the script has such places.
_STRETCH = re.compile(r".{1,120}\S{0,1000}", re.DOTALL)


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        bare = _OPTIONAL.sub("", unicodedata.normalize("NFD", chr(code).casefold()))
        letters = unicodedata.normalize("NFC", bare).translate(_UNSTROKED)
        self[code] = "".join(map(_spaced, letters))
        return self[code]


def _spaced(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LMN":
        return character
    if category in ("Sc", "Sm", "So") or character in "#%&@":
        return f" {character} "  # A term of its own, so that C++ and an emoji can be found.
    return " "


_FOLDING = _Folding()


def _pairs(run: re.Match[str]) -> str:
    return " ".join(["", *map(str.__add__, run[0], run[0][1:] + " ", strict=False)])


def terms(text: str) -> str:
    """The terms of `text`, each after one space."""
    return "".join(_terms_of(piece[0]) for piece in _PIECE.finditer(text))


def _terms_of(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).translate(_FOLDING)
    if not folded.isascii():
        folded = _UNSPACED.sub(_pairs, folded)
    return " ".join(["", *folded.split()])


class Query:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_QUERY_CHARACTERS:
            raise CoterieError(
                f"A search takes up to {MAX_QUERY_CHARACTERS:,} characters; use fewer words."
            )
        self.phrases = list(dict.fromkeys(filter(None, map(terms, text.split()))))

    def matches(self, text_terms: str) -> bool:
        return all(phrase in text_terms for phrase in self.phrases)

    def hit(self, chat: Chat, message: Message | None) -> SearchHit:
        """The result for a message that matched, or with None for the chat's title."""
        if message is None:
            return SearchHit(chat, None, self._snippet(chat.title))
        return SearchHit(chat, message.id, self._snippet(message.text))

    def _snippet(self, text: str) -> str:
        """One line of `text` around the first match."""
        start = max(0, self._first_match(text) - _SNIPPET_LEAD)
        if start:
            start = text.find(" ", start, start + _SNIPPET_LEAD // 2) + 1 or start
        end = start + _SNIPPET_LENGTH
        return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))

    def _first_match(self, text: str) -> int:
        for stretch in _STRETCH.finditer(text):
            found = terms(stretch[0])
            if places := [found.index(phrase) for phrase in self.phrases if phrase in found]:
                return stretch.start() + _place_in_text(stretch[0], min(places))
        return 0


def _place_in_text(text: str, place_in_terms: int) -> int:
    return bisect.bisect(range(len(text)), place_in_terms, key=lambda n: len(terms(text[: n + 1])))
