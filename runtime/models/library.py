"""Every model that Coterie can use: what a name means, and whether it has to be fetched.

All calls block. Only `pull`, `prepare` and `add` use the network or import the heavy libraries.
"""

import difflib
import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.runtime.models.installer import Installer, require_chat_model
from coterie.storage.errors import CoterieError
from coterie.storage.models import inventory
from coterie.storage.models.catalog import PURPOSES, CatalogModel, catalog, embedders, find_embedder
from coterie.storage.models.folder import ModelFolder, StoredModel
from coterie.storage.models.gguf_header import shard_names
from coterie.storage.models.inventory import ModelEntry
from coterie.storage.models.names import HubReference, name_of_file, tidy_name
from coterie.storage.models.progress import Job, Progress, PullCancelled, Report

if TYPE_CHECKING:
    from coterie.storage.models.speech import WhisperImport

__all__ = [
    "ModelEntry",
    "ModelFile",
    "ModelLibrary",
    "ModelMissingError",
    "Progress",
    "PullCancelled",
]


class ModelMissingError(CoterieError):
    """The model is not on this machine, but `prepare` can fetch it."""


@dataclass(frozen=True, slots=True)
class ModelFile:
    name: str
    path: Path


class ModelLibrary:
    """`embedder` gives the name of the embedder in use."""

    def __init__(
        self,
        folder: Path,
        embedder: Callable[[], str] = lambda: embedders()[0].name,
        import_whisper: WhisperImport | None = None,
    ) -> None:
        self.folder = folder
        self._store = ModelFolder(folder)
        self._installer = Installer(self._store, import_whisper)
        self._embedder = embedder

    def entries(self) -> list[ModelEntry]:
        return list(inventory.entries(self._store))

    def resolve(self, name: str | None) -> ModelFile:
        """Find a chat model by name or path. None means the best one installed."""
        if name is None:
            return self._best_installed()
        key = tidy_name(name) if Path(name).name == name else ""
        stored = self._stored(name)
        if purpose := _other_purpose(stored.name if stored else key):
            raise CoterieError(f"{name} is for {purpose} and cannot chat. Choose a chat model.")
        if stored:
            return ModelFile(stored.name, self._path_of(stored))
        if key in catalog():
            raise _missing(key)
        if path := _gguf_on_disk(name):
            return ModelFile(name_of_file(path), path)
        for found, _, path in inventory.found_files(self._store):
            if found == key:
                return ModelFile(found, path)
        if name.casefold().endswith(".gguf") and "://" not in name:
            # Not "missing": a mistyped path must never be sent to the hub unasked.
            raise CoterieError(f"There is no file {name}. Check the path, or choose another model.")
        raise _missing(name) if HubReference.parse(name) else self._unknown(name)

    def embedder_folder(self, name: str | None = None) -> Path:
        """The folder that holds model.onnx and tokenizer.json. None means the embedder in use."""
        return self.file_of(name or self._embedder()).parent

    def file_of(self, name: str) -> Path:
        """The file to load for a model that is installed under exactly this name."""
        if not (stored := self._store.get(name)):
            raise _missing(name)
        return self._path_of(stored)

    def pull(self, name: str, report: Report, cancel: threading.Event | None = None) -> ModelEntry:
        """Fetch a catalog model or a GGUF from Hugging Face, or repair a damaged copy."""
        job = Job(report, cancel)
        name = self._in_full(name)
        stored = self._stored(name)
        if stored and stored.is_intact(job):
            return self._entry(stored.name)
        if stored and stored.files:
            job.notice(f"{stored.name} is truncated or damaged, so it is being replaced.")
        if offer := catalog().get(tidy_name(name)):
            return self._pull_offer(offer, job)
        if stored and not stored.source.casefold().endswith(".gguf"):
            return self.add(stored.source, report, cancel)
        if reference := HubReference.parse(stored.source if stored else name):
            return self._entry(self._installer.pull_gguf(reference, job))
        return self._present(name)

    def prepare(
        self, names: Sequence[str | None], report: Report, cancel: threading.Event | None = None
    ) -> list[ModelEntry]:
        """The embedder, then these models; whichever is missing is fetched first."""
        ready: list[ModelEntry] = []
        for name in [self._embedder(), *names]:
            try:
                entry = self._present(name)
            except ModelMissingError:
                job = Job(report, cancel)
                entry = self.pull(name, report, cancel) if name else self._pull_recommended(job)
            if entry not in ready:
                ready.append(entry)
        return ready

    def add(self, source: str, report: Report, cancel: threading.Event | None = None) -> ModelEntry:
        """Use a GGUF where it lies, or convert safetensors from a folder or the hub."""
        job = Job(report, cancel)
        path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path's raises for ~nobody.)
        if path.suffix.casefold() == ".safetensors" and path.is_file():
            path = path.parent
        if path.is_dir():
            return self._entry(self._installer.convert(path.resolve(), job))
        if file := _gguf_on_disk(source):
            require_chat_model(file)
            if file.resolve().is_relative_to(self.folder.resolve()):
                return self._present(source)  # Found there anyway, and wherever the folder moves.
            return self._entry(self._installer.link(file, job))
        reference = HubReference.parse(source)
        if not reference or (reference.file and "://" not in source):
            raise CoterieError(
                f"There is no file or folder {source}. Give a GGUF file, a folder of safetensors, "
                "or a Hugging Face repository as owner/name."
            )
        for offer in catalog().values():
            if offer.kind != "voice" and reference in map(
                HubReference, (offer.repository, offer.checkpoint)
            ):
                return self._pull_offer(offer, job)
        return self._entry(self._installer.pull_repository(reference, job))

    def remove(self, name: str) -> None:
        """Delete what Coterie downloaded or made. A file added where it lies is only forgotten."""
        name = self._in_full(name)
        stored = self._stored(name)
        if not stored and tidy_name(name) not in self._store.unfinished():
            if tidy_name(name) in catalog():
                raise CoterieError(f"{name} is not installed. See `coterie models list`.")
            raise CoterieError(
                f"Coterie did not download {self.resolve(name).path}, so it leaves it alone. "
                "Delete it yourself, or in the app that it came with."
            )
        self._store.remove(stored.name if stored else tidy_name(name))

    def unfinished(self) -> list[str]:
        """The names of interrupted downloads, which take up disk until resumed or removed."""
        return self._store.unfinished()

    def verify(self, name: str | None, report: Report) -> ModelEntry:
        """Raise unless this model is whole and, if Coterie fetched it, has its checksum."""
        entry = self._present(name)
        stored = self._store.get(entry.name)
        if stored and entry.removable and not stored.is_intact(Job(report)):
            raise CoterieError(f"{entry.name} is damaged. Run `coterie models pull {entry.name}`.")
        return entry

    def _present(self, name: str | None) -> ModelEntry:
        if name and _other_purpose(name):
            self.file_of(name)
            return self._entry(name)
        file = self.resolve(name)
        require_chat_model(file.path)
        listed = (entry for entry in inventory.entries(self._store) if entry.path == file.path)
        return next(listed, None) or inventory.file_entry(file.name, "file", file.path)

    def _in_full(self, name: str) -> str:
        """An embedder has a short name, unless a model of the user's is called that."""
        embedder = find_embedder(name)
        return embedder.name if embedder and not self._stored(name) else name

    def _stored(self, name: str) -> StoredModel | None:
        reference = HubReference.parse(name)
        for model in self._store.models():
            if Path(name).name == name and model.name == tidy_name(name):
                return model
            source = HubReference.parse(model.source)
            if (
                reference
                and source
                and reference.repository.casefold() == source.repository.casefold()
                and reference.matches(source.file or model.path.name)
            ):
                return model
        return None

    def _path_of(self, stored: StoredModel) -> Path:
        if stored.is_complete():
            return stored.path
        if not stored.files:
            raise CoterieError(f"{stored.path} is gone. Put it back, or choose another model.")
        raise ModelMissingError(
            f"{stored.name} is truncated or has lost a file. "
            f"Run `coterie models pull {stored.name}` to repair it."
        )

    def _best_installed(self) -> ModelFile:
        too_large = None
        for entry in inventory.entries(self._store):
            if entry.kind == "chat" and entry.path:
                if entry.fits:
                    return ModelFile(entry.name, entry.path)
                if entry.removable:  # The user chose it, so the engine may try a shorter context.
                    too_large = ModelFile(entry.name, entry.path)
        if too_large:
            return too_large
        raise ModelMissingError("No chat model is installed yet. Run `coterie models prepare`.")

    def _entry(self, name: str) -> ModelEntry:
        return next(entry for entry in inventory.entries(self._store) if entry.name == name)

    def _unknown(self, name: str) -> CoterieError:
        names = [entry.name for entry in self.entries() if entry.kind == "chat"]
        close = difflib.get_close_matches(tidy_name(name), names, cutoff=0.5)
        way_out = f"Did you mean {' or '.join(close)}?" if close else "See `coterie models list`."
        return CoterieError(f"There is no model called {name!r}. {way_out}")

    def _pull_recommended(self, job: Job) -> ModelEntry:
        from coterie.storage.models.hub import HubRefusedError

        offers = [e for e in self.entries() if e.origin == "catalog" and e.kind == "chat"]
        *better, last = [offer for offer in offers if offer.fits or offer.recommended]
        for offer, following in zip(better, [*better[1:], last], strict=False):
            with suppress(HubRefusedError):
                return self._pull_offer(catalog()[offer.name], job)
            job.notice(f"The model hub refused {offer.title}. Trying {following.title} instead.")
        return self._pull_offer(catalog()[last.name], job)

    def _pull_offer(self, offer: CatalogModel, job: Job) -> ModelEntry:
        return self._entry(self._installer.pull_offer(offer, job))


def _other_purpose(name: str) -> str | None:
    """What a model of the catalog is for, unless that is chat."""
    return PURPOSES.get(catalog()[name].kind) if name in catalog() else None


def _gguf_on_disk(text: str) -> Path | None:
    """The file to load: the first shard, whichever one was named."""
    with suppress(OSError, RuntimeError):  # Too long for a path, or an unknown ~user.
        path = Path(text).expanduser().absolute()
        if path.is_file():
            return path.with_name(shard_names(path.name)[0])
    return None


def _missing(name: str) -> ModelMissingError:
    return ModelMissingError(f"{name} is not downloaded yet. Run `coterie models pull {name}`.")
