"""Turns a reply's Markdown, as it streams, into lines to say. Its splits make no difference."""

import re
import unicodedata
from dataclasses import dataclass

from markdown_it import MarkdownIt

from coterie.runtime.sentences import SentenceSplitter
from coterie.storage.messages import SOURCES_LINE
from coterie.voice.speaking import english

_MARKDOWN = MarkdownIt("commonmark").enable("strikethrough")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})([^`]*)")
_BLOCK_MARKS = re.compile(r"\s*(?:(?:#{1,6}|[-+*•]|\[[ xX]\])\s+|>\s*)*")
_ADDRESS = re.compile(r"\b(?:https?://(?:www\.)?|www\.)(?:[^\s/@]*@)?([\w.-]*\w)(?:\S*[\w/])?")
_DOTTED = re.compile(r"(?<=\w\w)\.(?=[a-z]{2})")
# Emphasis and links that a sentence's end has cut in two.
_LOOSE_MARKS = re.compile(r"\]\(\S*\)|[*`\[\]]|~~|(?<!\w)_+|_+(?!\w)")
_STILL_OPEN = re.compile(r"[`\[<|&\\_~]")
# A word after which nothing can change how the text up to it is said.
_SAFE_WORD = re.compile(
    rf"(?<!\S)(?!(?:{english.MONTH}|Sources?)\b)[^\W\d_]+(?:['’][a-z]+)?,?(?= )"
)
_ANY_WORD = "this"
_LONG_RUN = re.compile(r"\S{60}(?=\S)")


@dataclass(frozen=True, slots=True)
class Line:
    source: str  # Joined, the sources of all lines are the text.
    spoken: str


class Script:
    def __init__(self, *, is_english: bool, code_notice: str) -> None:
        self._is_english = is_english
        self._code_notice = code_notice
        self._splitter = SentenceSplitter()
        self._fence = ""
        self._in_sources = False

    def feed(self, fragment: str) -> list[Line]:
        return [*map(self._line, self._splitter.feed(fragment))]

    def finish(self) -> list[Line]:
        lines = [*map(self._line, self._splitter.finish())]
        self._fence, self._in_sources = "", False
        return lines

    def opening(self) -> Line | None:
        """The start of the unfinished line, as far as it is certain, and then one more word."""
        pending = self._splitter.pending
        if self._fence or self._in_sources or pending.lstrip().startswith("Source"):
            return None
        certain = _STILL_OPEN.split(pending, maxsplit=1)[0]
        end = max((word.end() for word in _SAFE_WORD.finditer(certain)), default=0)
        if not (spoken := self.say(pending[:end])):
            return None
        following = re.match(r" ([^\W\d_][a-z]*)(?!\w)", pending[end:])
        return Line(pending[:end], f"{spoken} {following[1] if following else _ANY_WORD}")

    def say(self, text: str) -> str:
        """One line of prose."""
        text = _BLOCK_MARKS.sub("", text, count=1).strip()
        if text.startswith("|"):
            text = ", ".join(filter(None, map(str.strip, text.split("|"))))
        text = "".join(
            " " if token.type.endswith("break") or token.content == "<br>" else token.content
            for line in _MARKDOWN.parseInline(text)
            for token in line.children or ()
            if token.type != "html_inline" or token.content == "<br>"
        )
        text = with_breaks(_ADDRESS.sub(r"\1", text))
        if self._is_english:
            text = _DOTTED.sub(" dot ", english.as_said(text))
        text = "".join(filter(_is_pronounced, _LOOSE_MARKS.sub("", text)))
        return " ".join(text.split()) if any(map(str.isalnum, text)) else ""

    def _line(self, source: str) -> Line:
        if fence := _FENCE.fullmatch(source):
            if not self._fence:
                self._fence = fence[1]
                return Line(source, self._code_notice)
            if fence[1].startswith(self._fence) and not fence[2].strip():
                self._fence = ""
                return Line(source, "")
        self._in_sources |= source.startswith("\n") and bool(SOURCES_LINE.match(source.lstrip()))
        return Line(source, "" if self._fence or self._in_sources else self.say(source))


def with_breaks(text: str) -> str:
    """A word is voiced in one go, at a cost that grows with the square of its length."""
    return _LONG_RUN.sub(r"\g<0> ", text)


def _is_pronounced(character: str) -> bool:
    """Piper would read out the name of each emoji and ornament."""
    if character.isspace() or character == "°":
        return True
    return unicodedata.category(character) not in ("So", "Sk", "Cc", "Cs") and (
        character not in "\u200d\ufe0f"
    )
