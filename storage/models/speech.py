"""Fetches the models that hear and speak."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coterie.storage.models.catalog import CatalogModel
from coterie.storage.models.hub import HubRefusedError, Repository
from coterie.storage.models.progress import Job

# Converts the checkpoint in the first folder into the second; returns the files, model first.
WhisperImport = Callable[[Path, Path, Job], list[Path]]

_CONVERTED = ("model.bin", "config.json", "tokenizer.json", "vocabulary.txt")
_CHECKPOINT = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
_ROOM_FACTOR = 1.5  # The checkpoint, and a copy at half its size.


def fetch_whisper(offer: CatalogModel, work: Path, job: Job, convert: WhisperImport) -> list[Path]:
    """Ready made, or from its publisher's checkpoint where the hub has only that."""
    activity = f"Downloading {offer.name}"
    with suppress(HubRefusedError):
        targets = {file: work / file for file in _CONVERTED}
        Repository(offer.repository, job).download(targets, activity)
        return [*targets.values()]
    job.notice(f"The model hub refused {offer.repository}. Converting {offer.checkpoint} instead.")
    checkpoint = work / "checkpoint"
    checkpoint.mkdir(exist_ok=True)
    targets = {file: checkpoint / file for file in _CHECKPOINT}
    Repository(offer.checkpoint, job).download(targets, activity, _ROOM_FACTOR)
    return convert(checkpoint, work, job)
