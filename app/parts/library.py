"""The model library, joined to the importer that lives with the voice."""

from collections.abc import Callable
from pathlib import Path

from coterie.runtime.models.library import ModelLibrary
from coterie.storage.models.catalog import embedders
from coterie.storage.models.progress import Job


def open_library(
    folder: Path, embedder: Callable[[], str] = lambda: embedders()[0].name
) -> ModelLibrary:
    return ModelLibrary(folder, embedder, _import_whisper)


def _import_whisper(checkpoint: Path, folder: Path, job: Job) -> list[Path]:
    from coterie.voice.hearing.whisper_import import convert

    return convert(checkpoint, folder, job)
