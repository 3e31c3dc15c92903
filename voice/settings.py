"""What the user can set about voice."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field


@dataclass(frozen=True, slots=True)
class VoiceSettings:
    microphone: str = ""  # All or part of a device's name. Empty is the system's choice.
    speaker: str = ""
    language: str = "en"
    transcriber: str = "whisper-base"  # A name in the catalog, or a CTranslate2 folder.
    voice: str = ""  # A name in the catalog, or a Piper file. Empty is the language's first.
    speed: Annotated[float, Field(ge=0.5, le=2)] = 1.0
    push_to_talk: bool = False
    wake_phrase: Annotated[str, Field(max_length=100)] = ""
