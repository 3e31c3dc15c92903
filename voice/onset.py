"""What the user's words amount to, given what was going on when they began."""

from collections.abc import Sequence
from dataclasses import dataclass

from coterie.voice.hearing.whisper import Transcript
from coterie.voice.phrases import Phrases, after_wake_phrase, is_echo_of
from coterie.voice.turns import Reading

# Echo dies soon after the reply is paused, so longer speech than this is the user's.
_ECHO_S = 0.6
_SCRAP_S = 0.25


@dataclass(frozen=True, slots=True)
class Onset:
    over_reply: bool = False  # Coterie had the floor.
    invited: bool = False  # It had just asked something.
    sounding: Sequence[str] = ()  # The lines that may have been in the air.
    wake_phrase: str = ""  # What the words must start with.

    def _is_echo(self, text: str, spoken_s: float, phrases: Phrases) -> bool:
        if not self.sounding or spoken_s >= _ECHO_S or phrases.means(text, "hush"):
            return False
        return is_echo_of(text, " ".join(self.sounding))

    def reading(self, transcript: Transcript, spoken_s: float, phrases: Phrases) -> Reading:
        text = transcript.text
        if phrases.means(text, "noise") or self._is_echo(text, spoken_s, phrases):
            return Reading()
        is_signal = any(phrases.means(text, what) for what in ("yes", "no", "hush"))
        if self.sounding and spoken_s < _SCRAP_S and not is_signal:
            return Reading()
        if self.over_reply and not self.invited and phrases.means(text, "aside"):
            return Reading()
        if self.wake_phrase:
            if (rest := after_wake_phrase(text, self.wake_phrase)) is None:
                return Reading()
            text = rest or text
        return Reading(text, phrases.patience_s(Transcript(text, transcript.finality)))
