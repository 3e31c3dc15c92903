"""What the user can set about voice."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from coterie.storage.models.catalog import catalog
from coterie.storage.models.languages import languages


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

    @property
    def choices(self) -> tuple[str, str]:
        """The transcriber and the voice, which is empty for a language that has none."""
        usual = next(iter(languages()[self.language].voices), "").casefold()
        return self.transcriber, self.voice or usual

    @property
    def downloads(self) -> list[str]:
        return [name for name in self.choices if name in catalog()]
