"""What a transcript's words say about the turn: a command, an aside, or more to come."""

import re
import tomllib
from difflib import SequenceMatcher
from importlib import resources
from typing import Literal, get_args

from coterie.voice.hearing.whisper import Transcript
from coterie.voice.turns import BROKEN_OFF_S, FINISHED_S, UNSURE_S

Command = Literal["stop_listening", "repeat", "new_chat"]

_SURE, _VERY_SURE = 0.8, 0.93  # Of Whisper's finality.
_WORD = re.compile(r"\w+(?:['’]\w+)*")
_TRAILS_OFF = ("...", "…", ",", "-", "–", "—", ":", "，", "、")
_SOUNDS_ALIKE = 0.8
_ECHOED_SHARE = 0.75


class Phrases:
    def __init__(self, language: str) -> None:
        text = (resources.files("coterie.assets") / "voice/phrases.toml").read_text("utf-8")
        tables = tomllib.loads(text)
        english, own = tables["en"], tables.get(language, {})
        self.says: dict[str, str] = english["says"] | own.get("says", {})
        self._dangling, self._doubtful = own.get("dangling", []), own.get("doubtful", [])

        def any_of(name: str) -> str:
            return f"(?:{'|'.join([*english[name], *own.get(name, [])])})"

        courtesy, murmur = any_of("courtesies"), f"(?:{english['murmurs']})"
        names = "yes", "no", "hush", *get_args(Command)
        self._patterns = {
            name: re.compile(
                f"(?:{courtesy} ){{0,3}}(?:{any_of(name)} ){{1,3}}(?:{courtesy} ){{0,3}}"
            )
            for name in names
        }
        self._patterns["aside"] = re.compile(f"(?>(?:{any_of('asides')}|{murmur}) ){{1,4}}")
        self._patterns["noise"] = re.compile(f"(?>{murmur} )*|{any_of('phantoms')} ")

    def means(
        self, text: str, what: Command | Literal["yes", "no", "hush", "aside", "noise"]
    ) -> bool:
        """Whether the text is this and nothing more."""
        return bool(self._patterns[what].fullmatch("".join(f"{word} " for word in words_of(text))))

    def command_in(self, text: str) -> Command | None:
        return next((name for name in get_args(Command) if self.means(text, name)), None)

    def patience_s(self, transcript: Transcript) -> float:
        text = transcript.text
        last = (words_of(text) or [""])[-1]
        if self.command_in(text) or any(self.means(text, what) for what in ("yes", "no", "hush")):
            return FINISHED_S
        doubtful = last in self._doubtful
        if text.endswith(_TRAILS_OFF) or last in self._dangling:
            return BROKEN_OFF_S
        if transcript.finality >= (_VERY_SURE if doubtful else _SURE):
            return FINISHED_S
        return BROKEN_OFF_S if doubtful and not transcript.finality else UNSURE_S


def words_of(text: str) -> list[str]:
    return [re.sub("['’]", "", word) for word in _WORD.findall(text.casefold())]


def after_wake_phrase(text: str, phrase: str) -> str | None:
    """The rest of the text, or None if it does not start with something like the phrase."""
    wanted, found = words_of(phrase), [*_WORD.finditer(text)]

    def likeness(count: int) -> float:
        start = "".join(words_of(text[: found[count - 1].end()]))
        return SequenceMatcher(None, start, "".join(wanted)).ratio()

    # Whisper spells an unusual name in many ways, and as more or fewer words.
    count = max(range(1, min(len(found), len(wanted) + 2) + 1), key=likeness, default=0)
    if not count or likeness(count) < _SOUNDS_ALIKE:
        return None
    rest = text[found[count].start() :] if count < len(found) else ""
    return rest[:1].upper() + rest[1:]


def is_echo_of(text: str, spoken: str) -> bool:
    """Whether the text is mostly one run of words that Coterie has just said."""
    words = words_of(text)
    run = SequenceMatcher(None, words, words_of(spoken)).find_longest_match().size
    return bool(words) and run >= _ECHOED_SHARE * len(words)
