"""What a spoken conversation tells its front end."""

from dataclasses import dataclass
from typing import Literal

from coterie.runtime.turn import Turn

# "waiting" is for the wake phrase, the talk key or a microphone.
State = Literal["waiting", "listening", "hearing", "thinking", "speaking", "asking", "muted"]


@dataclass(frozen=True, slots=True)
class Status:
    state: State
    microphone_open: bool
    caption: str = ""  # The user's words while they speak, and then Coterie's.
    problem: str = ""
    type: Literal["status"] = "status"


@dataclass(frozen=True, slots=True)
class Level:
    fraction: float
    type: Literal["level"] = "level"


@dataclass(frozen=True, slots=True)
class Began:
    """The user has finished. The turn's events can be followed from their start."""

    turn: Turn
    text: str
    starts_chat: bool
    type: Literal["began"] = "began"


@dataclass(frozen=True, slots=True)
class NewChat:
    """The user asked for one."""

    type: Literal["new_chat"] = "new_chat"


VoiceEvent = Status | Level | Began | NewChat
