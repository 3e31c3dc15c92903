"""Voice, joined to the settings, the model library and the engine."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.storage.errors import CoterieError
from coterie.storage.models.catalog import catalog
from coterie.storage.models.languages import languages
from coterie.voice.settings import VoiceSettings

if TYPE_CHECKING:
    from coterie.app.wiring import Coterie
    from coterie.voice.conversation import Conversation
    from coterie.voice.events import VoiceEvent
    from coterie.voice.models import SpeechModels


async def open_conversation(app: Coterie, tell: Callable[[VoiceEvent], object]) -> Conversation:
    """With every model loaded, and the likeliest agent ready for the first words."""
    settings = app.settings.voice
    loading = asyncio.create_task(asyncio.to_thread(_load_models, app, settings))
    try:
        await app.orchestrator.warm_up()
    finally:
        models = await loading
    from coterie.voice.conversation import Conversation

    return Conversation(app.orchestrator, models, settings, tell)


def _load_models(app: Coterie, settings: VoiceSettings) -> SpeechModels:
    from coterie.voice.models import SpeechModels

    transcriber, voice = settings.choices
    if not voice:
        raise CoterieError(
            f"Piper has no voice for {languages()[settings.language].name}. Choose one for the "
            "replies on the Voice page, or with `voice.voice`."
        )
    in_catalog = transcriber in catalog()
    whisper = app.library.file_of(transcriber).parent if in_catalog else _on_disk(transcriber)
    piper = app.library.file_of(voice) if voice in catalog() else _on_disk(voice)
    return SpeechModels(whisper, piper, settings.language, app.engine.cores_kept_free)


def _on_disk(name: str) -> Path:
    if not (path := Path(name).expanduser()).exists():
        raise CoterieError(f"There is no {path}. Put it back, or choose another on the Voice page.")
    return path
